/* The calls that CUDA's driver and HIP have in common, declared here so that the build needs no SDK. Handles
 * and device addresses are pointers, and results and enums are ints. A test compares them with both headers.
 */
#ifndef GPU_RUNTIME_STREAM_API_H
#define GPU_RUNTIME_STREAM_API_H

#include <stddef.h>

/* Equal in both. */
enum {
    STREAM_INVALID_VALUE = 1,
    STREAM_OUT_OF_MEMORY = 2,
    STREAM_NO_DEVICE = 100,
    STREAM_NOT_READY = 600,
    STREAM_NON_BLOCKING = 1,
    EVENT_WITHOUT_TIMING = 2,
    CAPTURE_RELAXED = 2,
    POOL_PINNED = 1,
    POOL_ON_DEVICE = 1,
    POOL_RELEASE_THRESHOLD = 4,
    HOST_PORTABLE_AND_MAPPED = 3,
    POINTER_DEVICE_ADDRESS = 3,
    POINTER_HOST_ADDRESS = 4,
    POINTER_RANGE_SIZE = 12
};

typedef struct pool_properties {
    int allocation_type, handle_types, location_type, location;
    void *security;
    unsigned char reserved[64];
} pool_properties;

typedef struct stream_api {
    int (*init)(unsigned flags);
    int (*driver_version)(int *version);
    int (*device_count)(int *count);
    int (*device_name)(char *name, int size, int device);
    int (*device_memory)(size_t *bytes, int device);
    int (*device_attribute)(int *value, int attribute, int device);
    int (*finish_device)(void);

    int (*create_stream)(void **stream, unsigned flags);
    int (*destroy_stream)(void *stream);
    int (*finish_stream)(void *stream);
    int (*query_stream)(void *stream);
    int (*stream_after)(void *stream, void *event, unsigned flags);
    int (*is_capturing)(void *stream, int *status);
    int (*exchange_capture_mode)(int *mode);

    int (*create_event)(void **event, unsigned flags);
    int (*destroy_event)(void *event);
    int (*record_event)(void *event, void *stream);
    int (*finish_event)(void *event);
    int (*elapsed)(float *milliseconds, void *start, void *stop);

    int (*allocate)(void **memory, size_t bytes);
    int (*release)(void *memory);
    int (*allocate_host)(void **memory, size_t bytes, unsigned flags);
    int (*release_host)(void *memory);
    int (*create_pool)(void **pool, const pool_properties *properties);
    int (*set_pool)(void *pool, int attribute, void *value);
    int (*trim_pool)(void *pool, size_t kept);
    int (*allocate_pooled)(void **memory, size_t bytes, void *pool, void *stream);
    int (*release_pooled)(void *memory, void *stream);
    int (*set_bytes)(void *to, unsigned char byte, size_t bytes, void *stream);
    int (*pointer_attributes)(unsigned count, int *attributes, void **values, const void *address);

    int (*load_module)(void **module, const void *code);
    int (*find_function)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                  unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream,
                  void **arguments, void **extra);
} stream_api;

/* X(field, CUDA's function, HIP's function) */
#define STREAM_SYMBOLS(X)                                                                           \
    X(init, cuInit, hipInit)                                                                        \
    X(driver_version, cuDriverGetVersion, hipDriverGetVersion)                                      \
    X(device_count, cuDeviceGetCount, hipGetDeviceCount)                                            \
    X(device_name, cuDeviceGetName, hipDeviceGetName)                                               \
    X(device_memory, cuDeviceTotalMem_v2, hipDeviceTotalMem)                                        \
    X(device_attribute, cuDeviceGetAttribute, hipDeviceGetAttribute)                                \
    X(finish_device, cuCtxSynchronize, hipDeviceSynchronize)                                        \
    X(create_stream, cuStreamCreate, hipStreamCreateWithFlags)                                      \
    X(destroy_stream, cuStreamDestroy_v2, hipStreamDestroy)                                         \
    X(finish_stream, cuStreamSynchronize, hipStreamSynchronize)                                     \
    X(query_stream, cuStreamQuery, hipStreamQuery)                                                  \
    X(stream_after, cuStreamWaitEvent, hipStreamWaitEvent)                                          \
    X(is_capturing, cuStreamIsCapturing, hipStreamIsCapturing)                                      \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, hipThreadExchangeStreamCaptureMode) \
    X(create_event, cuEventCreate, hipEventCreateWithFlags)                                         \
    X(destroy_event, cuEventDestroy_v2, hipEventDestroy)                                            \
    X(record_event, cuEventRecord, hipEventRecord)                                                  \
    X(finish_event, cuEventSynchronize, hipEventSynchronize)                                        \
    X(elapsed, cuEventElapsedTime, hipEventElapsedTime)                                             \
    X(allocate, cuMemAlloc_v2, hipMalloc)                                                           \
    X(release, cuMemFree_v2, hipFree)                                                               \
    X(allocate_host, cuMemHostAlloc, hipHostMalloc)                                                 \
    X(release_host, cuMemFreeHost, hipHostFree)                                                     \
    X(create_pool, cuMemPoolCreate, hipMemPoolCreate)                                               \
    X(set_pool, cuMemPoolSetAttribute, hipMemPoolSetAttribute)                                      \
    X(trim_pool, cuMemPoolTrimTo, hipMemPoolTrimTo)                                                 \
    X(allocate_pooled, cuMemAllocFromPoolAsync, hipMallocFromPoolAsync)                             \
    X(release_pooled, cuMemFreeAsync, hipFreeAsync)                                                 \
    X(set_bytes, cuMemsetD8Async, hipMemsetD8Async)                                                 \
    X(pointer_attributes, cuPointerGetAttributes, hipDrvPointerGetAttributes)                       \
    X(load_module, cuModuleLoadData, hipModuleLoadData)                                             \
    X(find_function, cuModuleGetFunction, hipModuleGetFunction)                                     \
    X(launch, cuLaunchKernel, hipModuleLaunchKernel)

/* ---- CUDA's own ---- */

enum {
    CUDA_MAX_THREADS = 1,
    CUDA_WARP = 10,
    CUDA_UNITS = 16,
    CUDA_CACHE_BYTES = 38,
    CUDA_THREADS_PER_UNIT = 39,
    CUDA_MAJOR = 75,
    CUDA_MINOR = 76,
    CUDA_SHARED_BYTES = 97,
    CUDA_USES_HOST_PAGES = 100,
    CUDA_HAS_POOLS = 115,
    CUDA_FUNCTION_STATIC_SHARED = 1,
    CUDA_FUNCTION_DYNAMIC_SHARED = 8,
    CUDA_POINTER_MEMORY_TYPE = 2,
    CUDA_HOST_MEMORY = 1,
    CUDA_UNIFIED_MEMORY = 4,
    CUDA_LAST_SPECIAL_STREAM = 2,
    CUDA_LAUNCH_MAY_OVERLAP = 6
};

typedef struct cuda_launch_attribute {
    int id;
    _Alignas(8) int value[16];
} cuda_launch_attribute;

typedef struct cuda_launch {
    unsigned blocks[3], threads[3], shared_bytes;
    void *stream;
    const cuda_launch_attribute *attributes;
    unsigned attribute_count;
} cuda_launch;

typedef struct cuda_copy_side {
    size_t x, y;
    int memory_type;
    const void *host, *device, *array;
    size_t pitch;
} cuda_copy_side;

typedef struct cuda_copy {
    cuda_copy_side from, to;
    size_t bytes, lines;
} cuda_copy;

typedef struct cuda_api {
    int (*error_text)(int error, const char **text);
    int (*retain_primary)(void **context, int device);
    int (*current_context)(void **context);
    int (*push_context)(void *context);
    int (*pop_context)(void **context);
    int (*current_device)(int *device);
    int (*stream_context)(void *stream, void **context);
    int (*copy)(void *to, const void *from, size_t bytes, void *stream);
    int (*copy_lines)(const cuda_copy *copy, void *stream);
    int (*function_attribute)(int *value, int attribute, void *function);
    int (*set_function)(void *function, int attribute, int value);
    int (*launch)(const cuda_launch *launch, void *function, void **arguments, void **extra);
} cuda_api;

#define CUDA_SYMBOLS(X)                         \
    X(error_text, cuGetErrorString)             \
    X(retain_primary, cuDevicePrimaryCtxRetain) \
    X(current_context, cuCtxGetCurrent)         \
    X(push_context, cuCtxPushCurrent_v2)        \
    X(pop_context, cuCtxPopCurrent_v2)          \
    X(current_device, cuCtxGetDevice)           \
    X(stream_context, cuStreamGetCtx)           \
    X(copy, cuMemcpyAsync)                      \
    X(copy_lines, cuMemcpy2DAsync_v2)           \
    X(function_attribute, cuFuncGetAttribute)   \
    X(set_function, cuFuncSetAttribute)         \
    X(launch, cuLaunchKernelEx)

/* ---- HIP's own ---- */

enum {
    HIP_CACHE_BYTES = 19,
    HIP_MAX_THREADS = 56,
    HIP_THREADS_PER_UNIT = 57,
    HIP_UNITS = 63,
    HIP_SHARED_BYTES = 74,
    HIP_WARP = 87,
    HIP_HAS_POOLS = 88,
    HIP_COPY_ANYWHERE = 4,
    HIP_HOST_COHERENT = 0x40000000,
    HIP_LAST_SPECIAL_STREAM = 2
};

/* As before ROCm 6. Later versions keep this layout under the function's plain name. */
typedef struct hip_properties {
    _Alignas(8) char before[396];
    char target[256];
    char after[140];
} hip_properties;

typedef struct hip_api {
    const char *(*error_text)(int error);
    int (*take_error)(void);
    int (*current_device)(int *device);
    int (*set_device)(int device);
    int (*stream_device)(void *stream);
    int (*properties)(hip_properties *properties, int device);
    int (*copy)(void *to, const void *from, size_t bytes, int kind, void *stream);
    int (*copy_lines)(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t bytes,
                      size_t lines, int kind, void *stream);
} hip_api;

#define HIP_SYMBOLS(X)                     \
    X(error_text, hipGetErrorString)       \
    X(take_error, hipGetLastError)         \
    X(current_device, hipGetDevice)        \
    X(set_device, hipSetDevice)            \
    X(stream_device, hipGetStreamDeviceId) \
    X(properties, hipGetDeviceProperties)  \
    X(copy, hipMemcpyAsync)                \
    X(copy_lines, hipMemcpy2DAsync)

#endif
