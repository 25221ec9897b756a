/* A libcuda with one GPU of no known kind. MOCK_INIT is the result of starting it, and MOCK_VERSION its
 * version. */
#include <stdlib.h>
#include <string.h>

#include "gpu/runtime/stream_api.h"

static int setting(const char *name)
{
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

static int answer(const char *function, int *result)
{
    if (strcmp(function, "cuInit") == 0)
        return setting("MOCK_INIT");
    if (strcmp(function, "cuDriverGetVersion") == 0)
        *result = setting("MOCK_VERSION");
    else if (strcmp(function, "cuDeviceGetCount") == 0)
        *result = 1;
    else
        return STREAM_INVALID_VALUE;
    return 0;
}

/* clang-format off */
#define OWN(field, name) int name(int *result); int name(int *result) { return answer(#name, result); }
#define COMMON(field, name, hip_name) OWN(field, name)
STREAM_SYMBOLS(COMMON)
#ifndef INCOMPLETE
CUDA_SYMBOLS(OWN)
#endif
/* clang-format on */
