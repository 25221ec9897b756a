/* The part of HIP that Plait and its tests call, declared by HIP's own headers and done by CUDA's driver.
 * Lint with: -D__HIP_PLATFORM_AMD__ */
#include <cuda.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <string.h>

static _Thread_local int current_device;
static _Thread_local hipError_t last_error;

/* The codes that matter here have the same numbers. */
static hipError_t noted(CUresult result)
{
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        last_error = (hipError_t)result;
    return (hipError_t)result;
}

/* HIP needs no context to be made current. */
static void bind_context(void)
{
    CUcontext context = NULL;
    if (cuInit(0) == CUDA_SUCCESS && cuCtxGetCurrent(&context) == CUDA_SUCCESS && !context &&
        cuDevicePrimaryCtxRetain(&context, current_device) == CUDA_SUCCESS)
        cuCtxSetCurrent(context);
}

#define FORWARD(call) (bind_context(), noted(call))

hipError_t hipSetDevice(int deviceId)
{
    current_device = deviceId;
    cuCtxSetCurrent(NULL);
    bind_context();
    return hipSuccess;
}

hipError_t hipGetDevice(int *deviceId)
{
    bind_context();
    *deviceId = current_device;
    return hipSuccess;
}

int hipGetStreamDeviceId(hipStream_t stream)
{
    CUcontext context;
    CUdevice device = -1;
    if (cuStreamGetCtx((CUstream)stream, &context) == CUDA_SUCCESS &&
        cuCtxPushCurrent(context) == CUDA_SUCCESS) {
        cuCtxGetDevice(&device);
        cuCtxPopCurrent(&context);
    }
    return device;
}

hipError_t hipGetLastError(void)
{
    const hipError_t error = last_error;
    last_error = hipSuccess;
    return error;
}

const char *hipGetErrorString(hipError_t hipError)
{
    const char *text = NULL;
    return cuGetErrorString((CUresult)hipError, &text) == CUDA_SUCCESS ? text : "unknown";
}

hipError_t hipDeviceGetAttribute(int *pi, hipDeviceAttribute_t attr, int deviceId)
{
    static const int pairs[][2] = {
        {hipDeviceAttributeL2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
        {hipDeviceAttributeMaxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
        {hipDeviceAttributeMaxThreadsPerMultiProcessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
        {hipDeviceAttributeMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {hipDeviceAttributeMaxSharedMemoryPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
        {hipDeviceAttributeWarpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE},
        {hipDeviceAttributeMemoryPoolsSupported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED}};
    for (size_t i = 0; i < sizeof pairs / sizeof pairs[0]; i++)
        if (pairs[i][0] == (int)attr)
            return noted(cuDeviceGetAttribute(pi, (CUdevice_attribute)pairs[i][1], deviceId));
    return noted(CUDA_ERROR_INVALID_VALUE);
}

/* Headers of ROCm 6 and later rename this function; the one under its plain name has the first layout. */
#ifdef hipGetDeviceProperties
#undef hipGetDeviceProperties
#undef hipDeviceProp_t
#include <hip/hip_deprecated.h>
#define hipDeviceProp_t hipDeviceProp_tR0000
hipError_t hipGetDeviceProperties(hipDeviceProp_t *prop, int deviceId);
#endif

hipError_t hipGetDeviceProperties(hipDeviceProp_t *prop, int deviceId)
{
    memset(prop, 0, sizeof *prop);
    cuDeviceGetAttribute(&prop->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, deviceId);
    cuDeviceGetAttribute(&prop->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, deviceId);
    snprintf(prop->gcnArchName, sizeof prop->gcnArchName, "sm_%d%d", prop->major, prop->minor);
    return hipSuccess;
}

/* As HIP does, it fails on an address that it does not know. */
hipError_t hipDrvPointerGetAttributes(unsigned numAttributes, hipPointer_attribute *attributes, void **data,
                                      hipDeviceptr_t ptr)
{
    CUmemorytype type = 0;
    const hipError_t error =
        FORWARD(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)ptr));
    for (unsigned i = 0; error == hipSuccess && i < numAttributes; i++) {
        if (attributes[i] == HIP_POINTER_ATTRIBUTE_DEVICE_POINTER)
            *(void **)data[i] = ptr;
        else if (attributes[i] == HIP_POINTER_ATTRIBUTE_HOST_POINTER)
            *(void **)data[i] = type == CU_MEMORYTYPE_HOST ? ptr : NULL;
        else
            return noted(CUDA_ERROR_NOT_SUPPORTED);
    }
    return error;
}

hipError_t hipMemPoolCreate(hipMemPool_t *mem_pool, const hipMemPoolProps *pool_props)
{
    if (pool_props->allocType != hipMemAllocationTypePinned ||
        pool_props->location.type != hipMemLocationTypeDevice)
        return noted(CUDA_ERROR_INVALID_VALUE);
    const CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = pool_props->location.id}};
    return FORWARD(cuMemPoolCreate((CUmemoryPool *)mem_pool, &properties));
}

hipError_t hipMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                            size_t height, hipMemcpyKind kind, hipStream_t stream)
{
    const CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .srcDevice = (CUdeviceptr)src,
                                .srcPitch = spitch,
                                .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .dstDevice = (CUdeviceptr)dst,
                                .dstPitch = dpitch,
                                .WidthInBytes = width,
                                .Height = height};
    return FORWARD(kind == hipMemcpyDefault ? cuMemcpy2DAsync(&copy, (CUstream)stream)
                                            : CUDA_ERROR_NOT_SUPPORTED);
}

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind,
                          hipStream_t stream)
{
    return FORWARD(kind == hipMemcpyDefault
                       ? cuMemcpyAsync((CUdeviceptr)dst, (CUdeviceptr)src, sizeBytes, (CUstream)stream)
                       : CUDA_ERROR_NOT_SUPPORTED);
}

hipError_t hipHostMalloc(void **ptr, size_t size, unsigned flags)
{
    return FORWARD(cuMemHostAlloc(ptr, size, flags & ~(unsigned)hipHostMallocCoherent));
}

/* ---- These differ in name alone. Each is SAME(HIP's function, its parameters, CUDA's call). ---- */

#define SAME(name, parameters, call) \
    hipError_t name parameters       \
    {                                \
        return FORWARD(call);        \
    }
#define STREAM ((CUstream)stream)

/* clang-format off */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): those vary with the version of HIP. */
SAME(hipInit, (unsigned flags), cuInit(flags))
SAME(hipDriverGetVersion, (int *driverVersion), cuDriverGetVersion(driverVersion))
SAME(hipGetDeviceCount, (int *count), cuDeviceGetCount(count))
SAME(hipDeviceGetName, (char *name, int len, hipDevice_t device), cuDeviceGetName(name, len, device))
SAME(hipDeviceTotalMem, (size_t *bytes, hipDevice_t device), cuDeviceTotalMem(bytes, device))
SAME(hipDeviceSynchronize, (void), cuCtxSynchronize())

SAME(hipStreamCreateWithFlags, (hipStream_t *stream, unsigned flags), cuStreamCreate((CUstream *)stream, flags))
SAME(hipStreamDestroy, (hipStream_t stream), cuStreamDestroy(STREAM))
SAME(hipStreamSynchronize, (hipStream_t stream), cuStreamSynchronize(STREAM))
SAME(hipStreamQuery, (hipStream_t stream), cuStreamQuery(STREAM))
SAME(hipStreamWaitEvent, (hipStream_t stream, hipEvent_t event, unsigned flags),
     cuStreamWaitEvent(STREAM, (CUevent)event, flags))

SAME(hipEventCreateWithFlags, (hipEvent_t *event, unsigned flags), cuEventCreate((CUevent *)event, flags))
SAME(hipEventDestroy, (hipEvent_t event), cuEventDestroy((CUevent)event))
SAME(hipEventRecord, (hipEvent_t event, hipStream_t stream), cuEventRecord((CUevent)event, STREAM))
SAME(hipEventSynchronize, (hipEvent_t event), cuEventSynchronize((CUevent)event))
SAME(hipEventElapsedTime, (float *ms, hipEvent_t start, hipEvent_t stop),
     cuEventElapsedTime(ms, (CUevent)start, (CUevent)stop))

SAME(hipMalloc, (void **ptr, size_t size), cuMemAlloc((CUdeviceptr *)ptr, size))
SAME(hipMallocManaged, (void **ptr, size_t size, unsigned flags), cuMemAllocManaged((CUdeviceptr *)ptr, size, flags))
SAME(hipMallocAsync, (void **ptr, size_t size, hipStream_t stream), cuMemAllocAsync((CUdeviceptr *)ptr, size, STREAM))
SAME(hipMallocFromPoolAsync, (void **ptr, size_t size, hipMemPool_t pool, hipStream_t stream),
     cuMemAllocFromPoolAsync((CUdeviceptr *)ptr, size, (CUmemoryPool)pool, STREAM))
SAME(hipFree, (void *ptr), cuMemFree((CUdeviceptr)ptr))
SAME(hipFreeAsync, (void *ptr, hipStream_t stream), cuMemFreeAsync((CUdeviceptr)ptr, STREAM))
SAME(hipHostFree, (void *ptr), cuMemFreeHost(ptr))
SAME(hipMemPoolSetAttribute, (hipMemPool_t pool, hipMemPoolAttr attr, void *value),
     cuMemPoolSetAttribute((CUmemoryPool)pool, (CUmemPool_attribute)attr, value))
SAME(hipMemPoolTrimTo, (hipMemPool_t pool, size_t kept), cuMemPoolTrimTo((CUmemoryPool)pool, kept))
SAME(hipMemsetD8Async, (hipDeviceptr_t dest, unsigned char value, size_t count, hipStream_t stream),
     cuMemsetD8Async((CUdeviceptr)dest, value, count, STREAM))

SAME(hipModuleLoadData, (hipModule_t *module, const void *image), cuModuleLoadData((CUmodule *)module, image))
SAME(hipModuleGetFunction, (hipFunction_t *function, hipModule_t module, const char *name),
     cuModuleGetFunction((CUfunction *)function, (CUmodule)module, name))
SAME(hipModuleLaunchKernel, (hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                             unsigned bz, unsigned shared, hipStream_t stream, void **arguments, void **extra),
     cuLaunchKernel((CUfunction)f, gx, gy, gz, bx, by, bz, shared, STREAM, arguments, extra))

SAME(hipThreadExchangeStreamCaptureMode, (hipStreamCaptureMode *mode),
     cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode))
SAME(hipStreamIsCapturing, (hipStream_t stream, hipStreamCaptureStatus *status),
     cuStreamIsCapturing(STREAM, (CUstreamCaptureStatus *)status))
SAME(hipStreamBeginCapture, (hipStream_t stream, hipStreamCaptureMode mode),
     cuStreamBeginCapture(STREAM, (CUstreamCaptureMode)mode))
SAME(hipStreamEndCapture, (hipStream_t stream, hipGraph_t *graph), cuStreamEndCapture(STREAM, (CUgraph *)graph))
SAME(hipGraphGetNodes, (hipGraph_t graph, hipGraphNode_t *nodes, size_t *count),
     cuGraphGetNodes((CUgraph)graph, (CUgraphNode *)nodes, count))
SAME(hipGraphInstantiateWithFlags, (hipGraphExec_t *made, hipGraph_t graph, unsigned long long flags),
     cuGraphInstantiateWithFlags((CUgraphExec *)made, (CUgraph)graph, flags))
SAME(hipGraphLaunch, (hipGraphExec_t graph, hipStream_t stream), cuGraphLaunch((CUgraphExec)graph, STREAM))
SAME(hipGraphDestroy, (hipGraph_t graph), cuGraphDestroy((CUgraph)graph))
SAME(hipGraphExecDestroy, (hipGraphExec_t graph), cuGraphExecDestroy((CUgraphExec)graph))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
/* clang-format on */
