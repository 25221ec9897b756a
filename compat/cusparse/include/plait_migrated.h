/* What `plait migrate` puts in place of CUDA's headers: cuSPARSE, the runtime's host calls and the core of
 * cuBLAS, under Plait's names and with their own argument lists, on the device that PLAIT_DEVICE names. Build
 * with `pkg-config --cflags --libs plait-cusparse`. */
#ifndef PLAIT_MIGRATED_H
#define PLAIT_MIGRATED_H

/* CUDA's headers bring these in, and programs rely on it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plait_rules/common.h"
#include "plait_rules/complex.h"

#define PLAIT_RT_VERSION 13000
#define plait_rt_StreamLegacy ((plait_rt_Stream_t)1)
#define plait_rt_StreamPerThread ((plait_rt_Stream_t)2)

/* The first three describe the device. The others are those of a recent NVIDIA GPU. */
typedef struct plait_rt_DeviceProp {
    char name[256];
    size_t totalGlobalMem;
    int multiProcessorCount;
    int major, minor, warpSize, maxThreadsPerBlock, maxThreadsPerMultiProcessor, regsPerBlock, l2CacheSize;
    int maxThreadsDim[3], maxGridSize[3];
    size_t sharedMemPerBlock, totalConstMem;
} plait_rt_DeviceProp;

/* clang-format off */
#define PLAIT_ROW_TYPE(old, new, definition) typedef definition new;
#define PLAIT_ROW_ENUM(old, new, ...) typedef enum new { __VA_ARGS__ } new;
#define PLAIT_ROW_CONSTANT(old, new, value) new = value,
#define PLAIT_ROW_CALL(old, new, native, result, parameters) PLAIT_EXPORTED result new parameters;
#define PLAIT_ROW_NAME(old, new)
#define PLAIT_ROW_LACKING(old)
#define PLAIT_ROWS_OF_RUNTIME
#include "plait_rules/table.h"
/* clang-format on */

PLAIT_EXPORTED plait_sp_Status_t plait_sp_Create(plait_sp_Handle_t *handle);

#ifdef __cplusplus
static inline plait_rt_Error_t plait_rt_MallocHost(void *pointer, size_t bytes, unsigned flags)
{
    return plait_rt_HostAlloc(pointer, bytes, flags);
}

static inline plait_rt_Error_t plait_rt_EventCreate(plait_rt_Event_t *event, unsigned flags)
{
    return plait_rt_EventCreateWithFlags(event, flags);
}
#endif

#endif
