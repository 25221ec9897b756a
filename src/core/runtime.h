/* What the library asks of the CPU and of each GPU driver. */
#ifndef CORE_RUNTIME_H
#define CORE_RUNTIME_H

#include "core/base.h"
#include "plait/queue.h"

typedef struct runtime runtime;

/* One address space. A runtime embeds this at the start of its own struct, which lasts as long as the
 * process. Queues may share memory and matrices exactly when they point at the same device. */
typedef struct device {
    const runtime *runtime;
    plait_device_info info;
    _Atomic bool exposed; /* Whether the caller was ever given a native stream of it. */
} device;

typedef enum memory_kind {
    POOLED_MEMORY, /* The library's own: cheap to get, and usable in the order of the queue that asked. */
    USER_MEMORY,   /* From plait_alloc: usable on every queue at once. */
    PINNED_MEMORY
} memory_kind;

typedef struct transfer {
    void *to;
    const void *from;
    size_t to_pitch, from_pitch, bytes, lines;
} transfer;

struct plait_event {
    device *device;
    void *native;   /* The runtime's; null until it needs one. */
    double seconds; /* When the CPU reached it. */
    bool recorded;
};

enum { ANY_ORDINAL = -1 };

/* Entries that take a queue run between `enter` and `leave`, unless they say otherwise. */
struct runtime {
    const char *name;
    /* Loads the driver on first use. A failure says what to install. */
    plait_status (*count)(int *count);
    plait_status (*describe)(int ordinal, plait_device_info *info);

    /* Sets q's device, stream and backend. It adopts *stream, or makes one if `stream` is null. Neither of
     * these two is entered. */
    plait_status (*open_queue)(plait_queue *q, int ordinal, void *const *stream);
    void (*close_queue)(plait_queue *q);
    /* Later work must not race with earlier work for q's workspace. */
    plait_status (*rebind)(plait_queue *q, void *stream);

    /* Optional: make q's device current, and restore the thread's own. */
    plait_status (*enter)(plait_queue *q);
    void (*leave)(plait_queue *q);
    /* Optional: whether q's stream is being captured in a graph. */
    bool (*is_capturing)(plait_queue *q);
    /* Optional: false if kernels certainly cannot use this address. */
    bool (*reaches)(plait_queue *q, const void *address);
    plait_status (*wait)(plait_queue *q);

    /* Aligned to 64 bytes or more; `bytes` is positive. */
    plait_status (*allocate)(plait_queue *q, memory_kind kind, size_t bytes, void **memory);
    /* Frees pooled memory after the work now on q. With q null it is not entered, and frees after the work on
     * every queue of the device. */
    void (*release)(device *d, plait_queue *q, void *memory);
    /* Frees user or pinned memory. */
    plait_status (*release_user)(plait_queue *q, void *memory);
    /* As plait_memcpy_2d and plait_memset promise; never empty. */
    plait_status (*copy)(plait_queue *q, const transfer *t);
    plait_status (*set_bytes)(plait_queue *q, void *to, int byte, size_t bytes);

    /* The last four see recorded events only, and the last three are not entered. */
    plait_status (*record)(plait_queue *q, plait_event *event);
    plait_status (*order_after)(plait_queue *q, plait_event *event);
    plait_status (*wait_for)(plait_event *event);
    plait_status (*elapsed)(plait_event *start, plait_event *stop, double *seconds);
    void (*destroy_event)(plait_event *event);
};

extern const runtime cpu_runtime;

/* The GPU runtimes in the order that "auto" tries them, ended by null. */
extern const runtime *const gpu_runtimes[];

#endif
