# Every race runs once on tiny inputs and checks its own results; the headline ones meet any peers too.
set(briefly bench --size 2000 --budget 1e-5 --brief)
plait_test(bench.races LABELS once COMMAND plait_command ${briefly} --race all --family mesh-3dof --peers none)
plait_test(bench.peers LABELS once COMMAND plait_command ${briefly} --family mesh)
plait_test(bench.complex LABELS once
           COMMAND plait_command ${briefly} --race all --family power-law --type c --index 64 --peers none)
plait_test(bench.families LABELS once
           COMMAND plait_command ${briefly} --race spmv-symmetric,spsv --family all --type z --peers none)
plait_test(bench.opencl LABELS opencl ENVIRONMENT PLAIT_DEVICE=opencl COMMAND plait_command ${briefly} --race axpy)
set_tests_properties(bench.opencl PROPERTIES SKIP_REGULAR_EXPRESSION "queue_create: ")
plait_test(bench.chart LABELS once COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/chart $<TARGET_FILE:plait_command>)

# The harness itself, through a program that has races with known faults.
add_executable(faulty_bench faulty_races.c $<FILTER:$<TARGET_OBJECTS:plait_bench>,EXCLUDE,/races/>)
target_include_directories(faulty_bench PRIVATE ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(faulty_bench PRIVATE plait OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
add_executable(bench_harness harness.c)
target_link_libraries(bench_harness PRIVATE test_support plait)
target_compile_definitions(bench_harness PRIVATE PROGRAM="$<TARGET_FILE:plait_command>"
                                                 FAULTY_PROGRAM="$<TARGET_FILE:faulty_bench>")
add_dependencies(bench_harness faulty_bench plait_command)
plait_test(bench.harness LABELS once COMMAND bench_harness)
