# Libraries with the names of HIP, hipRTC and rocBLAS that forward to CUDA, so that Plait's host code for AMD GPUs
# runs on an NVIDIA one. Put lib/hip_on_cuda on LD_LIBRARY_PATH, and use the device "hip". They are never installed.

find_path(CUDA_HEADERS nvrtc.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
find_path(HIP_HEADERS hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
foreach(name cuda nvrtc cublas)
  find_library(${name}_LIBRARY ${name} HINTS ${CUDA_HEADERS}/.. PATH_SUFFIXES lib64 lib lib64/stubs lib/stubs)
endforeach()
if(CMAKE_CROSSCOMPILING OR NOT (CUDA_HEADERS AND HIP_HEADERS AND cuda_LIBRARY AND nvrtc_LIBRARY AND cublas_LIBRARY))
  return()
endif()

set(folder ${PROJECT_BINARY_DIR}/lib/hip_on_cuda)
add_custom_target(hip_on_cuda)
function(add_forwarder source name version library)
  add_library(forward_${name} SHARED ${source})
  target_include_directories(forward_${name} SYSTEM PRIVATE ${CUDA_HEADERS} ${HIP_HEADERS})
  target_compile_definitions(forward_${name} PRIVATE __HIP_PLATFORM_AMD__)
  target_link_libraries(forward_${name} PRIVATE ${library})
  # With no run path, since the driver that they link to may be a stub.
  set_target_properties(forward_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version} SKIP_BUILD_RPATH ON
                        C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(hip_on_cuda forward_${name})
endfunction()
add_forwarder(hip.c amdhip64 7 ${cuda_LIBRARY})
add_forwarder(hiprtc.c hiprtc 7 ${nvrtc_LIBRARY})
add_forwarder(rocblas.c rocblas 5 ${cublas_LIBRARY})

get_filename_component(toolkit ${nvrtc_LIBRARY} DIRECTORY)
foreach(program gpu_dialect gpu_streams test_queue test_level1 test_level3 test_spmv test_spsv)
  plait_test(${program}.hip_on_cuda LABELS hip_on_cuda COMMAND ${program}
             ENVIRONMENT PLAIT_DEVICE=hip LD_LIBRARY_PATH=${folder}:${toolkit}:$ENV{LD_LIBRARY_PATH})
endforeach()
