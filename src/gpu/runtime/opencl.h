/* The OpenCL runtime. Device memory is shared virtual memory, or Intel's USM, so it is plain pointers. */
#ifndef GPU_RUNTIME_OPENCL_H
#define GPU_RUNTIME_OPENCL_H

#include <pthread.h>

#include "gpu/driver.h"
#include "gpu/runtime/opencl_api.h"

typedef struct opencl_queue opencl_queue;

typedef struct allocation {
    char *start;
    size_t bytes;
    memory_kind kind;
    bool on_heap;      /* Stands in for pinned memory where the host cannot touch SVM. */
    bool is_spare;     /* Freed, and kept for reuse. */
    uint64_t freed_at; /* The device's count of releases. */
    /* The queue whose unfinished work may still use a spare, and which alone may take it. Or null. */
    const plait_queue *user;
} allocation;

/* A device in one context: ours, or that of an adopted queue. */
typedef struct opencl_device {
    gpu_device gpu;
    struct opencl_device *next;
    void *id, *context;
    bool is_ours;
    bool has_fine_grain;
    bool is_pocl;
    usm_api usm;                           /* Null without the extension. */
    nvidia_buffer_function *create_buffer; /* Likewise. */
    char options[96];

    pthread_mutex_t memory_lock;
    allocation *allocations; /* By address. */
    size_t count, capacity, spare_bytes, spare_count;
    uint64_t releases;

    pthread_mutex_t queue_lock;
    opencl_queue *queues;
} opencl_device;

struct opencl_queue {
    gpu_queue gpu;
    opencl_queue *next;
    void *stream; /* Retained. */
    void *own_stream;
    void *signal_buffer; /* Holds the signals, if they lie on the host. */
    bool out_of_order;
};

extern opencl_api cl;
extern const runtime opencl_runtime;
extern const gpu_driver opencl_driver, polling_opencl_driver;

static inline opencl_device *opencl_device_of(const plait_queue *q)
{
    return (opencl_device *)q->device;
}

/* The local memory of a block's collectives, which dialect_opencl.h lays out. */
static inline int team_bytes(const gpu_facts *f, int threads)
{
    return (int)round_up(f->emulated_warps ? threads : 1024 / f->warp, 2) * (int)sizeof(uint64_t);
}

/* `doing` completes "cannot ...". */
plait_status opencl_status(int error, const char *doing);

/* opencl_device.c */
plait_status opencl_count(int *count);
plait_status opencl_describe(int ordinal, plait_device_info *info);
/* The device with this ordinal in our context, or that of `stream` if there is one. */
plait_status obtain_opencl_device(int ordinal, void *const *stream, opencl_device **d);

/* opencl_program.c */
plait_status opencl_build(const opencl_device *d, const char *name, const char *text, void **built);

/* opencl_queue.c. Every command goes between two of these, which on an out-of-order queue keep it after all
 * earlier work, the caller's included, and before all later work. */
int keep_order(const plait_queue *q);
plait_status opencl_finish(plait_queue *q);
void finish_every_queue(opencl_device *d);

/* opencl_memory.c */
bool opencl_reaches(plait_queue *q, const void *address);
plait_status opencl_allocate(plait_queue *q, memory_kind kind, size_t bytes, void **memory);
void opencl_release(device *base, plait_queue *q, void *memory);
plait_status opencl_release_user(plait_queue *q, void *memory);
plait_status opencl_copy(plait_queue *q, const transfer *t);
plait_status opencl_set_bytes(plait_queue *q, void *to, int byte, size_t bytes);
/* After the queue has finished: others may take what it freed. */
void reclaim_memory(const plait_queue *q);
bool is_usm(opencl_device *d, const void *address);
/* Lets a kernel follow pointers into any memory that is known. */
plait_status admit_addresses(opencl_device *d, void *kernel);

#endif
