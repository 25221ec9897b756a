# Tests of the GPU layer itself.

add_executable(compile_kernels compile_kernels.c)
target_link_libraries(compile_kernels PRIVATE plait_static)
plait_test(compile_kernels.sm_90 LABELS compile COMMAND compile_kernels sm_90)
foreach(target gfx90a gfx1100)
  plait_test(compile_kernels.${target} LABELS compile COMMAND compile_kernels ${target} --sample)
endforeach()

# Its own table of kernel files takes the place of the library's.
file(GLOB dialect ${PROJECT_SOURCE_DIR}/src/gpu/kernels/dialect*.h ${PROJECT_SOURCE_DIR}/src/core/arithmetic.h probe.*)
embed_kernel_files(${CMAKE_CURRENT_BINARY_DIR}/probe_files.c ${dialect})
add_executable(gpu_dialect dialect.c ${CMAKE_CURRENT_BINARY_DIR}/probe_files.c)
target_link_libraries(gpu_dialect PRIVATE test_support plait_static)
add_executable(gpu_streams streams.c)
target_link_libraries(gpu_streams PRIVATE test_support plait)

foreach(device ${PLAIT_TEST_DEVICES})
  plait_test(dialect.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} COMMAND gpu_dialect)
  if(device MATCHES "^opencl")
    foreach(warp 16 64)
      plait_test(dialect.${device}.warp${warp} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} PLAIT_OPENCL_WARP=${warp}
                 COMMAND gpu_dialect "*_right*")
    endforeach()
  else()
    plait_test(streams.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} COMMAND gpu_streams)
  endif()
endforeach()

foreach(api cuda hip opencl)
  plait_test(declarations.${api} LABELS compile
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/declarations/check ${CMAKE_C_COMPILER} ${api})
endforeach()

add_subdirectory(hip_on_cuda)
