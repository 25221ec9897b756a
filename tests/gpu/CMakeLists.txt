# Tests of the GPU layer itself.

add_executable(compile_kernels compile_kernels.c)
target_link_libraries(compile_kernels PRIVATE plait_static)
plait_test(compile_kernels.sm_90 LABELS compile COMMAND compile_kernels sm_90)
foreach(target gfx90a gfx1100)
  plait_test(compile_kernels.${target} LABELS compile COMMAND compile_kernels ${target} --sample)
endforeach()
