#include "core/runtime.h"

extern const runtime cuda_runtime, hip_runtime, opencl_runtime;

const runtime *const gpu_runtimes[] = {&cuda_runtime, &hip_runtime, &opencl_runtime, NULL};
