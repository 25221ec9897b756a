# The reference BLAS testers, run on Plait through a shim. They are not built with a sanitizer, so they cannot
# load a library that is.
if(PLAIT_SANITIZE)
  return()
endif()

set(PLAIT_BLAS_TESTERS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/blas CACHE PATH "A folder holding xblat3d and its kin")

add_library(blas_shim SHARED shim.c)
target_link_libraries(blas_shim PRIVATE plait)
foreach(precision s d c z)
  add_library(blas_routines_${precision} OBJECT routines.c)
  target_compile_definitions(blas_routines_${precision} PRIVATE PRECISION_${precision})
  target_include_directories(blas_routines_${precision} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(blas_shim PRIVATE blas_routines_${precision})
endforeach()

function(blas_test name label sizes)
  plait_test(blas.${name} LABELS ${label} ENVIRONMENT ${ARGN}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PLAIT_BLAS_TESTERS} $<TARGET_FILE:blas_shim> "s d c z" "${sizes}")
endfunction()

set(sizes "0 1 2 3 5 9 31 65")
blas_test(own cpu ${sizes} PLAIT_BLAS=none)
blas_test(vendor cpu "0 1 2 5 9 65" SHIM_METHODS=vendor OPENBLAS_NUM_THREADS=1)
foreach(device ${PLAIT_TEST_DEVICES})
  if(device STREQUAL opencl)
    blas_test(${device} ${device} "0 1 5 65" PLAIT_DEVICE=${device})
  else()
    blas_test(${device} ${device} ${sizes} PLAIT_DEVICE=${device} PLAIT_BLAS=none)
    blas_test(${device}_vendor ${device} ${sizes} PLAIT_DEVICE=${device} SHIM_METHODS=vendor,vendor_gemv,staged)
  endif()
endforeach()
