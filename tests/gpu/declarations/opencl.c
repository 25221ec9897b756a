#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "gpu/runtime/opencl_api.h"
#include "matches.h"

#define CORE(field, function) SAME_CALL(opencl_api, field, function)
#define USM(field, function) SAME_CALL(usm_api, field, function)
#define CONSTANT(name, value) SAME_VALUE(OCL_##name, CL_##name)

OPENCL_SYMBOLS(CORE)
USM_SYMBOLS(USM)
OPENCL_CONSTANTS(CONSTANT)
