# Every file here is found by its name:
#
#   test_*.c      uses the public API, and runs on each instruction set and each GPU runtime
#   once_*.c      uses the public API, and runs once, on the CPU
#   internal_*.c  sees the library's hidden symbols, and runs once
#   large_*.c     is slow or needs much memory: it runs on each device under `make test-large`
#   */            a folder with its own CMakeLists.txt
#
# A test whose device, tool or data is absent exits with 77, which CTest reports as a skip.

find_package(PkgConfig REQUIRED)
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

set(PLAIT_TEST_DEVICES "opencl;cuda;hip" CACHE STRING "The devices to test beside the CPU")
set(PLAIT_TEST_DATA "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH "A folder holding matrices/ and mtx-forms/")
get_property(isas GLOBAL PROPERTY PLAIT_ISAS)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_support PUBLIC PkgConfig::cmocka Threads::Threads m ${CMAKE_DL_LIBS})
set_source_files_properties(support/data.c PROPERTIES COMPILE_DEFINITIONS DATA_FOLDER="${PLAIT_TEST_DATA}")
# Tests spend their time in the library, so they are built for a quick compile.
add_compile_options(-O1)

# plait_test(NAME LABELS labels... ENVIRONMENT name=value... COMMAND words...)
function(plait_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "LABELS;ENVIRONMENT;COMMAND")
  add_test(NAME ${name} COMMAND ${test_COMMAND})
  # Tests run side by side, so idle threads sleep. Compiled kernels stay in the build folder.
  list(PREPEND test_ENVIRONMENT PLAIT_DEVICE=cpu OMP_WAIT_POLICY=passive
       PLAIT_CACHE_DIR=${PROJECT_BINARY_DIR}/cache/plait POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/cache/pocl)
  set_tests_properties(${name} PROPERTIES LABELS "${test_LABELS}" ENVIRONMENT "${test_ENVIRONMENT}"
                                          SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS test_*.c once_*.c internal_*.c large_*.c)
foreach(source ${sources})
  get_filename_component(program ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "" name ${program})
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE test_support OpenMP::OpenMP_C
                                           $<IF:$<BOOL:$<FILTER:${program},INCLUDE,^internal_>>,plait_static,plait>)
  if(program MATCHES "^test_")
    foreach(isa ${isas})
      plait_test(${name}.${isa} LABELS cpu ${isa} ENVIRONMENT PLAIT_ISA=${isa} COMMAND ${program})
    endforeach()
    foreach(device ${PLAIT_TEST_DEVICES})
      plait_test(${name}.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} COMMAND ${program})
    endforeach()
  elseif(program MATCHES "^large_")
    foreach(device cpu cuda hip)
      plait_test(${name}.${device} LABELS large ENVIRONMENT PLAIT_DEVICE=${device} COMMAND ${program})
    endforeach()
  else()
    plait_test(${name} LABELS once COMMAND ${program})
  endif()
endforeach()

foreach(device ${PLAIT_TEST_DEVICES})
  plait_test(command_contract.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} COMMAND once_command_contract)
endforeach()

# Each example checks its own result, and runs on the device that PLAIT_DEVICE names.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE plait m)
  foreach(device cpu ${PLAIT_TEST_DEVICES})
    plait_test(example_${name}.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} COMMAND example_${name})
    if(NOT device STREQUAL cpu)
      set_tests_properties(example_${name}.${device} PROPERTIES SKIP_REGULAR_EXPRESSION "queue_create: ")
    endif()
  endforeach()
endforeach()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
