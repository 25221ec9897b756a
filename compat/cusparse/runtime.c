/* CUDA's runtime for migrated programs. There is one device, and all streams share its default stream: that
 * is one of the orders that CUDA allows. Each thread reaches it through a queue of its own. */
#include <pthread.h>

#include "runtime.h"

static plait_queue *owner; /* Of the default stream. It lasts as long as the process. */
static pthread_mutex_t owner_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t queue_key;
static _Thread_local rt_error last_error;

static void close_queue(void *q)
{
    plait_queue_destroy(q);
}

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&queue_key, close_queue);
}

plait_status join_default_stream(plait_queue **q)
{
    pthread_mutex_lock(&owner_lock);
    const plait_status status = owner ? PLAIT_OK : plait_queue_create(&owner, "auto");
    pthread_mutex_unlock(&owner_lock);
    return status == PLAIT_OK
               ? plait_queue_adopt(q, plait_queue_device(owner)->name, plait_queue_stream(owner))
               : status;
}

rt_error failure(rt_error error)
{
    return last_error = error;
}

rt_error from_plait(plait_status status)
{
    if (status == PLAIT_OK)
        return plait_rt_Success;
    explain(plait_message());
    return failure(status == PLAIT_NO_MEMORY      ? plait_rt_ErrorMemoryAllocation
                   : status == PLAIT_NO_DEVICE    ? plait_rt_ErrorNoDevice
                   : status == PLAIT_DEVICE_FAULT ? plait_rt_ErrorLaunchFailure
                                                  : plait_rt_ErrorInvalidValue);
}

rt_error thread_queue(plait_queue **q)
{
    if ((*q = pthread_getspecific(queue_key)))
        return plait_rt_Success;
    const rt_error error = from_plait(join_default_stream(q));
    if (error != plait_rt_Success)
        return error == plait_rt_ErrorMemoryAllocation ? error : failure(plait_rt_ErrorNoDevice);
    pthread_setspecific(queue_key, *q);
    return plait_rt_Success;
}

static rt_error give(int *place, int value)
{
    if (!place)
        return failure(plait_rt_ErrorInvalidValue);
    *place = value;
    return plait_rt_Success;
}

/* ---- Errors ---- */

static const char *error_text(rt_error error, bool name)
{
    static const struct {
        rt_error error;
        const char *name, *text;
    } known[] = {
        {plait_rt_Success, "cudaSuccess", "no error"},
        {plait_rt_ErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
        {plait_rt_ErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
        {plait_rt_ErrorInvalidMemcpyDirection, "cudaErrorInvalidMemcpyDirection",
         "invalid copy direction for memcpy"},
        {plait_rt_ErrorNoDevice, "cudaErrorNoDevice", "the device that PLAIT_DEVICE names cannot be opened"},
        {plait_rt_ErrorInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
        {plait_rt_ErrorInitializationError, "cudaErrorInitializationError", "initialization error"},
        {plait_rt_ErrorInvalidPitchValue, "cudaErrorInvalidPitchValue", "invalid pitch argument"},
        {plait_rt_ErrorInvalidDevicePointer, "cudaErrorInvalidDevicePointer", "invalid device pointer"},
        {plait_rt_ErrorInsufficientDriver, "cudaErrorInsufficientDriver", "the driver is too old"},
        {plait_rt_ErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
        {plait_rt_ErrorNotReady, "cudaErrorNotReady", "device not ready"},
        {plait_rt_ErrorNotSupported, "cudaErrorNotSupported", "operation not supported"},
        {plait_rt_ErrorUnknown, "cudaErrorUnknown", "unknown error"},
        {plait_rt_ErrorLaunchFailure, "cudaErrorLaunchFailure", "unspecified launch failure"},
    };
    for (size_t i = 0; i < sizeof known / sizeof known[0]; i++)
        if (known[i].error == error)
            return name ? known[i].name : known[i].text;
    return "unrecognized error code";
}

const char *plait_rt_GetErrorName(rt_error error)
{
    return error_text(error, true);
}

const char *plait_rt_GetErrorString(rt_error error)
{
    return error_text(error, false);
}

rt_error plait_rt_PeekAtLastError(void)
{
    return last_error;
}

rt_error plait_rt_GetLastError(void)
{
    const rt_error error = last_error;
    last_error = plait_rt_Success;
    return error;
}

/* ---- The device ---- */

rt_error plait_rt_GetDeviceCount(int *count)
{
    plait_queue *q;
    const rt_error error = thread_queue(&q);
    return give(count, error == plait_rt_Success) == plait_rt_Success ? error : last_error;
}

rt_error plait_rt_GetDevice(int *device)
{
    return give(device, 0);
}

rt_error plait_rt_SetDevice(int device)
{
    plait_queue *q;
    return device == 0 ? thread_queue(&q) : failure(plait_rt_ErrorInvalidDevice);
}

rt_error plait_rt_GetDeviceProperties(plait_rt_DeviceProp *properties, int device)
{
    WITH_QUEUE;
    if (device != 0 || !properties)
        return failure(device ? plait_rt_ErrorInvalidDevice : plait_rt_ErrorInvalidValue);
    const plait_device_info *info = plait_queue_device(q);
    *properties = (plait_rt_DeviceProp){.totalGlobalMem = (size_t)info->memory,
                                        .multiProcessorCount = info->units,
                                        .major = 9,
                                        .warpSize = 32,
                                        .maxThreadsPerBlock = 1024,
                                        .maxThreadsPerMultiProcessor = 2048,
                                        .regsPerBlock = 65536,
                                        .l2CacheSize = 50 << 20,
                                        .maxThreadsDim = {1024, 1024, 64},
                                        .maxGridSize = {INT32_MAX, 65535, 65535},
                                        .sharedMemPerBlock = 48 << 10,
                                        .totalConstMem = 64 << 10};
    snprintf(properties->name, sizeof properties->name, "%s", info->model);
    return plait_rt_Success;
}

rt_error plait_rt_DeviceGetAttribute(int *value, plait_rt_DeviceAttr attribute, int device)
{
    plait_rt_DeviceProp p = {0};
    if (plait_rt_GetDeviceProperties(&p, device) != plait_rt_Success)
        return last_error;
    switch (attribute) {
    case plait_rt_DevAttrMaxThreadsPerBlock:
        return give(value, p.maxThreadsPerBlock);
    case plait_rt_DevAttrWarpSize:
        return give(value, p.warpSize);
    case plait_rt_DevAttrMultiProcessorCount:
        return give(value, p.multiProcessorCount);
    case plait_rt_DevAttrComputeCapabilityMajor:
        return give(value, p.major);
    case plait_rt_DevAttrComputeCapabilityMinor:
        return give(value, p.minor);
    }
    return failure(plait_rt_ErrorInvalidValue);
}

/* They only say how the host waits. */
rt_error plait_rt_SetDeviceFlags(unsigned flags)
{
    return plait_rt_SetDevice(0);
}

rt_error plait_rt_RuntimeGetVersion(int *version)
{
    return give(version, PLAIT_RT_VERSION);
}

rt_error plait_rt_DeviceSynchronize(void)
{
    WITH_QUEUE;
    return from_plait(plait_wait(q));
}

rt_error plait_rt_DriverGetVersion(int *version) RT_SAME_AS(RuntimeGetVersion);
rt_error plait_rt_ThreadSynchronize(void) RT_SAME_AS(DeviceSynchronize);
rt_error plait_rt_DeviceReset(void) RT_SAME_AS(DeviceSynchronize);

/* ---- Streams, which differ only in their address, and events ---- */

rt_error plait_rt_StreamCreate(plait_rt_Stream_t *stream)
{
    if (!stream)
        return failure(plait_rt_ErrorInvalidValue);
    *stream = malloc(1);
    return *stream ? plait_rt_Success : failure(plait_rt_ErrorMemoryAllocation);
}

rt_error plait_rt_StreamCreateWithFlags(plait_rt_Stream_t *stream, unsigned flags)
{
    return plait_rt_StreamCreate(stream);
}

rt_error plait_rt_StreamCreateWithPriority(plait_rt_Stream_t *stream, unsigned flags, int priority)
{
    return plait_rt_StreamCreate(stream);
}

rt_error plait_rt_DeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = 0;
    return plait_rt_Success;
}

rt_error plait_rt_StreamDestroy(plait_rt_Stream_t stream)
{
    if ((uintptr_t)stream <= (uintptr_t)plait_rt_StreamPerThread)
        return failure(plait_rt_ErrorInvalidValue);
    free(stream);
    return plait_rt_Success;
}

rt_error plait_rt_StreamSynchronize(plait_rt_Stream_t stream)
{
    return plait_rt_DeviceSynchronize();
}

rt_error plait_rt_StreamWaitEvent(plait_rt_Stream_t stream, plait_event *event, unsigned flags)
{
    WITH_QUEUE;
    return from_plait(plait_queue_after(q, event));
}

rt_error plait_rt_EventCreate(plait_event **event)
{
    WITH_QUEUE;
    return from_plait(plait_event_create(q, event));
}

rt_error plait_rt_EventCreateWithFlags(plait_event **event, unsigned flags)
{
    return plait_rt_EventCreate(event);
}

rt_error plait_rt_EventRecord(plait_event *event, plait_rt_Stream_t stream)
{
    WITH_QUEUE;
    return from_plait(plait_event_record(q, event));
}

rt_error plait_rt_EventSynchronize(plait_event *event)
{
    return from_plait(plait_event_wait(event));
}

rt_error plait_rt_EventElapsedTime(float *milliseconds, plait_event *start, plait_event *stop)
{
    double seconds;
    const rt_error error = from_plait(plait_event_seconds(start, stop, milliseconds ? &seconds : NULL));
    if (error == plait_rt_Success && milliseconds)
        *milliseconds = (float)(1e3 * seconds);
    return error;
}

rt_error plait_rt_EventDestroy(plait_event *event)
{
    plait_event_destroy(event);
    return plait_rt_Success;
}

rt_error plait_rt_StreamQuery(plait_rt_Stream_t stream) RT_SAME_AS(StreamSynchronize);
rt_error plait_rt_EventQuery(plait_event *event) RT_SAME_AS(EventSynchronize);
