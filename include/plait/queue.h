/* Devices, queues, memory and events. A queue is one device and one in-order stream of work on it. One thread
 * uses a queue at a time; different queues are independent. No call changes the thread's current device. */
#ifndef PLAIT_QUEUE_H
#define PLAIT_QUEUE_H

#include <stdbool.h>

#include "status.h"
#include "view.h"

typedef struct plait_queue plait_queue;
typedef struct plait_event plait_event;

/* ---- Queues ---- */

/** `name` is "cpu", "cuda", "hip" or "opencl", the last three with an optional number as in "cuda:1".
 * "auto" (or null) is the device that PLAIT_DEVICE names, else the best GPU that works, else the CPU; it is
 * never OpenCL on a CPU. A named device never silently becomes another. */
PLAIT_API plait_status plait_queue_create(plait_queue **q, const char *name);

/** A queue on the caller's cudaStream_t or hipStream_t (null is the default stream) or cl_command_queue,
 * which must outlive its use here. With no number in `name`, it is the stream's own device. */
PLAIT_API plait_status plait_queue_adopt(plait_queue **q, const char *name, void *stream);

/** Sends later calls to another stream of the same device. It does not wait. */
PLAIT_API plait_status plait_queue_rebind(plait_queue *q, void *stream);

/** The native stream that calls go to; null on the CPU. */
PLAIT_API void *plait_queue_stream(const plait_queue *q);

/** Returns once all work on the queue has finished. */
PLAIT_API plait_status plait_wait(plait_queue *q);

/** Waits, then frees the queue. Memory, matrices and events that it made stay valid. Null is ignored. */
PLAIT_API void plait_queue_destroy(plait_queue *q);

typedef enum plait_setting {
    /** The most CPU threads that a call uses. The default, 0, follows OpenMP's count at each call. */
    PLAIT_THREADS = 1,
    /** Bytes of workspace that products split their work to stay under. The default is 1 GiB. */
    PLAIT_WORKSPACE_LIMIT = 2,
    /** 1, the default, gives the same bits on every run. 0 admits faster methods that sum in any order. */
    PLAIT_REPEATABLE = 3,
    /** The most workspace bytes in use at once since the queue was made or this was set to 0. */
    PLAIT_WORKSPACE_PEAK = 4
} plait_setting;

PLAIT_API plait_status plait_queue_set(plait_queue *q, plait_setting setting, int64_t value);
PLAIT_API plait_status plait_queue_get(const plait_queue *q, plait_setting setting, int64_t *value);

/* ---- Devices ---- */

typedef struct plait_device_info {
    char name[32];    /**< What plait_queue_create takes, such as "cuda:0". */
    char model[128];  /**< The maker's name for it. */
    char detail[128]; /**< Its instruction set, architecture or driver. */
    int64_t memory;   /**< Bytes. */
    int32_t units;    /**< Threads or multiprocessors. */
    bool is_gpu;      /**< False for the CPU, also when OpenCL drives it. */
    bool has_double;
    int64_t reserved[8];
} plait_device_info;

/** Sets *count to the number of devices and describes up to `capacity` of them, the CPU first. */
PLAIT_API plait_status plait_devices(plait_device_info *list, int capacity, int *count);

/** The queue's device. The description lasts as long as the process. */
PLAIT_API const plait_device_info *plait_queue_device(const plait_queue *q);

/* ---- Memory. Operations take the caller's own allocations too: from malloc on the CPU, from cudaMalloc or
 * hipMalloc, and SVM or USM on OpenCL. ---- */

/** Memory on the queue's device, for any queue of that device. `pointer` is the address of a pointer of any
 * type. Zero bytes give null. */
PLAIT_API plait_status plait_alloc(plait_queue *q, void *pointer, size_t bytes);

/** Host memory that plait_memcpy moves to and from the device without waiting. */
PLAIT_API plait_status plait_alloc_pinned(plait_queue *q, void *pointer, size_t bytes);

/** Frees either kind, through any queue of its device, once earlier work is done with it. Null is ignored. */
PLAIT_API plait_status plait_free(plait_queue *q, void *memory);

/** Copies between any two of host, pinned and device memory, which may not overlap. When it returns, ordinary
 * host memory has been read or written; copies of the other two kinds may still be running. */
PLAIT_API plait_status plait_memcpy(plait_queue *q, void *to, const void *from, size_t bytes);

/** The same for `lines` runs of `bytes` each, which start `to_pitch` and `from_pitch` bytes apart. */
PLAIT_API plait_status plait_memcpy_2d(plait_queue *q, void *to, size_t to_pitch, const void *from,
                                       size_t from_pitch, size_t bytes, size_t lines);

/** Sets every byte of device memory to `byte`. plait_fill sets elements to a number. */
PLAIT_API plait_status plait_memset(plait_queue *q, void *to, int byte, size_t bytes);

/* ---- Events ---- */

/** An event for the queues of q's device. Until it is recorded it counts as reached. */
PLAIT_API plait_status plait_event_create(plait_queue *q, plait_event **event);

/** Moves the event to the end of the work now on the queue. */
PLAIT_API plait_status plait_event_record(plait_queue *q, plait_event *event);

/** Later work on q starts after the event. The host waits only if the event is another device's. */
PLAIT_API plait_status plait_queue_after(plait_queue *q, plait_event *event);

/** Returns once the event is reached. */
PLAIT_API plait_status plait_event_wait(plait_event *event);

/** Waits for two recorded events of one device, and gives the time from the first to the second. */
PLAIT_API plait_status plait_event_seconds(plait_event *start, plait_event *stop, double *seconds);

PLAIT_API void plait_event_destroy(plait_event *event);

/* ---- Watching and steering. PLAIT_TRACE=1 prints a line for each call, and an attached NVTX profiler sees a
 * range for each. ---- */

/** A call, as the hooks see it. The strings last as long as the process. */
typedef struct plait_call {
    const char *operation; /**< The function's name without "plait_". */
    const char *method;    /**< The algorithm that served it; "none" if there was nothing to choose. */
    const char *why;       /**< The reason for that method; may be empty. */
    plait_type type;
    plait_status status;
    int64_t reserved[4];
} plait_call;

typedef void plait_hook(void *context, plait_queue *q, const plait_call *call);

/** `begin` and `end` run on the calling thread around each later operation on q. At `begin` only `operation`
 * is known. Either may be null. They may record events. */
PLAIT_API plait_status plait_queue_hooks(plait_queue *q, plait_hook *begin, plait_hook *end, void *context);

/** The latest operation on q, until the next one. */
PLAIT_API const plait_call *plait_last_call(const plait_queue *q);

/** For experiments and tests: later calls take the methods named in a list such as "sliced,blocked" wherever
 * those can serve, and the most general one elsewhere. Null restores Plait's own choice. */
PLAIT_API plait_status plait_prefer_methods(plait_queue *q, const char *names);

/** The index-th method that could have served since plait_prefer_methods last set a list, or null. After a
 * call under the empty list, these are all its alternatives. */
PLAIT_API const char *plait_offered_method(const plait_queue *q, int index);

#endif
