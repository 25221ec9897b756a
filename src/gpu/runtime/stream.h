/* The runtime of CUDA and of HIP: one logic over stream_api, and a `vendor` for the little that differs. */
#ifndef GPU_RUNTIME_STREAM_H
#define GPU_RUNTIME_STREAM_H

#include <pthread.h>

#include "gpu/driver.h"
#include "gpu/runtime/loader.h"
#include "gpu/runtime/rtc.h"
#include "gpu/runtime/stream_api.h"

typedef struct vendor vendor;
typedef struct stream_queue stream_queue;

enum { MOST_RETIRED = 128 };

/* Arrays that are freed, but that work on any stream may still use. */
typedef struct retired_arrays {
    void *arrays[MOST_RETIRED];
    int count;
    size_t bytes;
} retired_arrays;

typedef struct stream_device {
    gpu_device gpu;
    const vendor *vendor;
    const stream_api *api;
    int ordinal;
    bool has_pools;
    bool reaches_host;      /* Kernels can use ordinary host memory at full speed. */
    bool stages_uploads;    /* A copy from ordinary memory to the device has read it when it returns. */
    bool overlaps_launches; /* Its kernels wait for earlier work themselves, so they may start early. */

    bool ready; /* The rest is set by the first queue. */
    void *context;
    compiler compiler;
    void *trial; /* A program, whose building showed that the compiler and the driver work together. */
    void *pool;
    void *chores;        /* A stream for work that belongs to no queue. */
    stream_queue *spare; /* Of closed queues, since pinned memory is slow to get and to free. */
    retired_arrays retired;
} stream_device;

struct stream_queue {
    gpu_queue gpu;
    void *own_stream;
    void *handover;   /* An event that orders one stream after another. */
    intptr_t restore; /* What `enter` displaced. */
    stream_queue *next;
};

typedef enum residence { ORDINARY_HOST, PINNED_HOST, THIS_DEVICE, OTHER_DEVICE } residence;

enum { MAX_STREAM_DEVICES = 64 };

typedef struct vendor_state {
    pthread_mutex_t lock; /* Of all below, and of each device's setting up, spares and retired arrays. */
    bool tried;
    outcome loading;
    stream_api api;
    int count;
    stream_device *devices[MAX_STREAM_DEVICES];
} vendor_state;

struct vendor {
    const runtime *runtime;
    vendor_state *state;
    unsigned host_flags; /* For pinned memory that the host reads while kernels write it. */
    int64_t max_threads; /* In a launch. */
    const char *remedy;  /* If the trial program cannot be built. */

    /* Fills the api and starts the driver. */
    plait_status (*load)(stream_api *api);
    const char *(*error_text)(int error);
    /* Sets the facts and detail, and the flags of stream_device. */
    void (*inspect)(stream_device *d);
    /* Sets the context and the compiler. */
    plait_status (*prepare)(stream_device *d);
    /* The device of a stream, or of the thread if the stream is a default one. */
    plait_status (*device_of)(void *stream, int *ordinal, bool *is_default);
    int (*enter)(const stream_device *d, intptr_t *restore);
    void (*leave)(const stream_device *d, intptr_t restore);
    residence (*locate)(const void *address);
    int (*copy)(const transfer *t, residence to, residence from, void *stream);
    /* Optional: lets a function have all the shared memory. */
    int (*widen)(const stream_device *d, void *function);
    /* For devices with `overlaps_launches`. */
    int (*launch_early)(void *function, launch *l, void *stream);
};

static inline stream_device *stream_device_of(const plait_queue *q)
{
    return (stream_device *)q->device;
}

plait_status stream_failure(const vendor *v, int error, const char *doing);

/* `doing` completes "cannot ...". */
static inline plait_status stream_status(const stream_device *d, int error, const char *doing)
{
    return error == 0 ? PLAIT_OK : stream_failure(d->vendor, error, doing);
}

/* 0 if the driver does not know it. */
int stream_attribute(const stream_device *d, int attribute);

/* stream_device.c */
plait_status stream_count(const vendor *v, int *count);
plait_status stream_describe(const vendor *v, int ordinal, plait_device_info *info);
plait_status stream_open(const vendor *v, plait_queue *q, int ordinal, void *const *stream);
void stream_close(plait_queue *q);
plait_status stream_rebind(plait_queue *q, void *stream);

/* stream_work.c */
extern const gpu_driver stream_driver;
plait_status stream_build(const stream_device *d, const char *name, const char *text, void **built);
plait_status stream_enter(plait_queue *q);
void stream_leave(plait_queue *q);
bool stream_is_capturing(plait_queue *q);
plait_status stream_record(plait_queue *q, plait_event *event);
plait_status stream_order_after(plait_queue *q, plait_event *event);
plait_status stream_wait_for(plait_event *event);
plait_status stream_elapsed(plait_event *start, plait_event *stop, double *seconds);
void stream_destroy_event(plait_event *event);

/* stream_memory.c */
bool stream_reaches(plait_queue *q, const void *address);
plait_status stream_allocate(plait_queue *q, memory_kind kind, size_t bytes, void **memory);
void stream_release(device *base, plait_queue *q, void *memory);
plait_status stream_release_user(plait_queue *q, void *memory);
plait_status stream_copy(plait_queue *q, const transfer *t);
plait_status stream_set_bytes(plait_queue *q, void *to, int byte, size_t bytes);

/* The entries of a `runtime` that need no vendor. */
#define STREAM_RUNTIME_ENTRIES                                                                          \
    .close_queue = stream_close, .rebind = stream_rebind, .enter = stream_enter, .leave = stream_leave, \
    .is_capturing = stream_is_capturing, .reaches = stream_reaches, .wait = gpu_wait,                   \
    .allocate = stream_allocate, .release = stream_release, .release_user = stream_release_user,        \
    .copy = stream_copy, .set_bytes = stream_set_bytes, .record = stream_record,                        \
    .order_after = stream_order_after, .wait_for = stream_wait_for, .elapsed = stream_elapsed,          \
    .destroy_event = stream_destroy_event

#endif
