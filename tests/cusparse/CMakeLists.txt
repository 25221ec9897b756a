# The drop-in for cuSPARSE. Its tests are written with Plait's names for the calls, and run on every device.
foreach(precision 1 2 3 4)
  add_library(cusparse_tests_${precision} OBJECT older.c blas.c)
  target_compile_definitions(cusparse_tests_${precision} PRIVATE PRECISION=${precision})
  target_include_directories(cusparse_tests_${precision} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(cusparse_tests_${precision} PRIVATE test_support)
  list(APPEND typed_tests $<TARGET_OBJECTS:cusparse_tests_${precision}>)
endforeach()
add_executable(cusparse_calls main.c fixtures.c generic.c descriptors.c runtime.c ${typed_tests})
target_include_directories(cusparse_calls PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cusparse_calls PRIVATE test_support plait_cusparse plait)
foreach(device cpu ${PLAIT_TEST_DEVICES})
  plait_test(cusparse.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} COMMAND cusparse_calls)
endforeach()

add_executable(cusparse_contract contract.c fixtures.c)
target_include_directories(cusparse_contract PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cusparse_contract PRIVATE test_support plait_cusparse plait OpenMP::OpenMP_C)
foreach(device cpu ${PLAIT_TEST_DEVICES})
  plait_test(cusparse_contract.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} COMMAND cusparse_contract)
  plait_test(cusparse_checking.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} PLAIT_CHECK=1
             COMMAND cusparse_contract checking_*)
endforeach()
foreach(device cpu cuda hip)
  plait_test(large_cusparse.${device} LABELS large ENVIRONMENT PLAIT_DEVICE=${device} PLAIT_TEST_LARGE=1
             COMMAND cusparse_contract billions_*)
endforeach()
if(CMAKE_CROSSCOMPILING)
  return()
endif()

plait_test(cusparse.coverage LABELS once
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/coverage $<TARGET_FILE:plait_cusparse> $<TARGET_FILE:cusparse_calls>
                   $<TARGET_FILE:plait_command> ${PROJECT_SOURCE_DIR}/docs/cusparse-names.md)

# The example, migrated.
set(example ${PROJECT_SOURCE_DIR}/examples/cusparse/bicgstab.c)
add_custom_command(OUTPUT migrated/bicgstab.c COMMAND plait_command migrate ${example} --out migrated
                   DEPENDS plait_command ${example})
add_executable(example_bicgstab_migrated migrated/bicgstab.c)
target_link_libraries(example_bicgstab_migrated PRIVATE Plait::cusparse)
foreach(device cpu ${PLAIT_TEST_DEVICES})
  plait_test(example_bicgstab_migrated.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} PLAIT_CHECK=1
             COMMAND example_bicgstab_migrated)
  if(NOT device STREQUAL cpu)
    set_tests_properties(example_bicgstab_migrated.${device} PROPERTIES SKIP_REGULAR_EXPRESSION "queue_create: ")
  endif()
endforeach()

# With CUDA's toolkit: the example recompiled, and the drop-in beside the real library.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND AND cuda IN_LIST PLAIT_TEST_DEVICES)
  add_executable(example_bicgstab_recompiled ${example})
  target_link_libraries(example_bicgstab_recompiled PRIVATE Plait::cusparse CUDA::cublas CUDA::cudart)
  plait_test(example_bicgstab_recompiled LABELS cuda ENVIRONMENT PLAIT_CHECK=1 COMMAND example_bicgstab_recompiled)
  set_tests_properties(example_bicgstab_recompiled PROPERTIES SKIP_REGULAR_EXPRESSION "queue_create: ")

  add_executable(cusparse_beside_real beside_real.c)
  target_link_libraries(cusparse_beside_real PRIVATE test_support Plait::cusparse plait CUDA::cudart)
  plait_test(cusparse.beside_real LABELS cuda ENVIRONMENT PLAIT_DEVICE=cuda COMMAND cusparse_beside_real)

  plait_test(cusparse.header LABELS once COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/header
             ${PROJECT_SOURCE_DIR}/compat/cusparse/include ${CUDAToolkit_BIN_DIR}/../include)
endif()
