/* Stands in for the drivers of CUDA, HIP and OpenCL, each with one GPU that computes nothing, or for their
 * compilers. MOCK_FAULT is a function and the error that it returns, as in "cuInit=100", and MOCK_VERSION the
 * driver's version. Every function is taken to have pointers or integers for arguments. */
#include <stdlib.h>
#include <string.h>

#include "gpu/runtime/opencl_api.h"
#include "gpu/runtime/rtc_symbols.h"
#include "gpu/runtime/stream_api.h"

typedef union argument {
    intptr_t number;
    int *integer;
    size_t *size;
    void **handle;
    char *text;
} argument;

static _Alignas(256) char memory[1 << 20];

static int fault_of(const char *function)
{
    const char *fault = getenv("MOCK_FAULT");
    const size_t length = strlen(function);
    return fault && strncmp(fault, function, length) == 0 && fault[length] == '='
               ? (int)strtol(fault + length + 1, NULL, 10)
               : 0;
}

static int attribute(int name)
{
    switch (name) {
    case CUDA_MAJOR:
        return 8;
    case CUDA_MINOR:
        return 0;
    case CUDA_WARP:
    case HIP_WARP:
        return 32;
    case CUDA_SHARED_BYTES:
    case HIP_SHARED_BYTES:
        return 1 << 16;
    default:
        return 1024;
    }
}

#define IS(name) (strcmp(field, #name) == 0)

static intptr_t stream_answer(const char *field, const argument *a)
{
    const char *version = getenv("MOCK_VERSION");
    if (IS(driver_version))
        *a[0].integer = version ? (int)strtol(version, NULL, 10) : 13000;
    else if (IS(device_count))
        *a[0].integer = 1;
    else if (IS(device_attribute))
        *a[0].integer = attribute((int)a[1].number);
    else if (IS(allocate) || IS(allocate_host) || IS(allocate_pooled) || IS(create_stream))
        *a[0].handle = memory;
    return 0;
}

static intptr_t compiler_answer(const char *field, const argument *a)
{
    if (IS(count))
        *a[0].integer = 1;
    else if (IS(list))
        *a[0].integer = 80;
    else if (IS(code_size))
        *a[1].size = 1;
    return IS(error_text) ? (intptr_t) "mock error" : 0;
}

static intptr_t opencl_answer(const char *field, const argument *a)
{
    const unsigned name = (unsigned)a[1].number;
    if (IS(platforms))
        *a[2].integer = 1;
    else if (IS(devices))
        *a[4].integer = name == OCL_DEVICE_TYPE_GPU;
    else if (IS(device_info) && (name == OCL_DEVICE_TYPE || name == OCL_DEVICE_SVM_CAPABILITIES))
        *a[3].size = name == OCL_DEVICE_TYPE ? OCL_DEVICE_TYPE_GPU : !getenv("MOCK_NO_SVM");
    else if (IS(device_info) && a[3].text)
        *a[3].text = '\0';
    return IS(create_context) || IS(create_queue) || IS(allocate) || IS(program_of_text) ? (intptr_t)memory
                                                                                         : 0;
}

intptr_t answer(char family, const char *field, const char *function, const argument *a);

intptr_t answer(char family, const char *field, const char *function, const argument *a)
{
    if (fault_of(function))
        return fault_of(function);
    if (strcmp(function, "hipGetErrorString") == 0)
        return (intptr_t) "mock error";
    return (family == 's' ? stream_answer : family == 'c' ? compiler_answer : opencl_answer)(field, a);
}

/* clang-format off */
#define MOCK(family, field, name)                                              \
    intptr_t name(argument a, argument b, argument c, argument d, argument e); \
    intptr_t name(argument a, argument b, argument c, argument d, argument e)  \
    { return answer(family, #field, #name, (argument[]){a, b, c, d, e}); }
#define STREAM(field, name) MOCK('s', field, name)
#define BOTH(field, cuda_name, hip_name) STREAM(field, cuda_name) STREAM(field, hip_name)
#define COMPILER(field, name) MOCK('c', field, name)
#define OPENCL(field, name) MOCK('o', field, name)

#ifdef OFFERS_DRIVERS
STREAM_SYMBOLS(BOTH) CUDA_SYMBOLS(STREAM) HIP_SYMBOLS(STREAM) OPENCL_SYMBOLS(OPENCL)
#endif
#ifdef OFFERS_COMPILERS
NVRTC_SYMBOLS(COMPILER) NVRTC_ARCH_SYMBOLS(COMPILER) HIPRTC_SYMBOLS(COMPILER)
#endif
    /* clang-format on */
