if(NOT TARGET plait_petsc OR NOT MPIEXEC_EXECUTABLE OR PLAIT_SANITIZE)
  plait_test(petsc LABELS petsc COMMAND sh -c "exit 77")
  return()
endif()

add_library(petsc_support STATIC support.c oracle.c)
target_link_libraries(petsc_support PUBLIC PkgConfig::PETSc m)
foreach(name products changes ilu app benchmark)
  add_executable(petsc_${name} ${name}.c)
  target_link_libraries(petsc_${name} PRIVATE petsc_support)
  add_dependencies(petsc_${name} plait_petsc)
endforeach()

# Ranks spin while they wait for each other, so each needs a core. A program exits with its PETSc error, which may be 77.
function(petsc_test name ranks)
  plait_test(petsc.${name} LABELS petsc ENVIRONMENT OMP_NUM_THREADS=4 OPENBLAS_NUM_THREADS=1 COMMAND ${ARGN})
  set_tests_properties(petsc.${name} PROPERTIES PROCESSORS ${ranks} SKIP_RETURN_CODE -1)
endfunction()

function(petsc_program_test name ranks)
  petsc_test(${name}.${ranks} ${ranks} ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:petsc_${name}>
             -dll_append $<TARGET_FILE:plait_petsc> ${ARGN})
  # -malloc_dump lists leaks. PETSc's MatLUFactorNumeric has its own when it raises an error.
  set_tests_properties(petsc.${name}.${ranks} PROPERTIES FAIL_REGULAR_EXPRESSION "] [0-9]+ bytes ([^M]|Mat[^L])")
endfunction()

petsc_program_test(products 1 -malloc_dump -plait_threads 2)
petsc_program_test(products 2 -malloc_dump)
petsc_program_test(changes 1 -malloc_dump)
petsc_program_test(changes 2 -malloc_dump)
petsc_program_test(ilu 1 -malloc_dump)
petsc_test(iterations 2 ${CMAKE_CURRENT_SOURCE_DIR}/iterations ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:petsc_app>
           $<TARGET_FILE:plait_petsc>)
petsc_test(manual 2 ${CMAKE_CURRENT_SOURCE_DIR}/manual ${MPIEXEC_EXECUTABLE} ${PROJECT_SOURCE_DIR}/docs/petsc.md
           ${PROJECT_BINARY_DIR})
