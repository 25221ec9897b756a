/* What the GPU layer asks of a runtime beyond core/runtime.h, and what it gives to all of them. */
#ifndef GPU_DRIVER_H
#define GPU_DRIVER_H

#include "gpu/gpu.h"

/* A factor is three values. */
enum { MAX_LAUNCH_VALUES = 3 * MAX_KERNEL_ARGUMENTS + 1 };

/* A launch in the form that drivers take. */
typedef struct launch {
    gpu_grid grid;
    bool has_team; /* Then values[0] is the team's: an int, which OpenCL replaces. */
    bool follows_addresses;
    int count;
    void *values[MAX_LAUNCH_VALUES];
    int sizes[MAX_LAUNCH_VALUES]; /* 0 for a device pointer. */
} launch;

typedef struct gpu_driver {
    /* A program and a function last as long as the process. `name` is for messages. */
    plait_status (*build)(plait_queue *q, const char *name, const char *text, void **program);
    plait_status (*find)(plait_queue *q, void *program, const char *kernel, void **function);
    plait_status (*launch)(plait_queue *q, void *function, launch *l);
    /* Waits for q's work. */
    plait_status (*finish)(plait_queue *q);
    /* Null unless the host can read `signals` while kernels run. It says whether q's work has ended. */
    plait_status (*poll)(plait_queue *q, bool *finished);
    /* The most blocks of this size in one launch. */
    int64_t (*max_blocks)(const plait_queue *q, int threads);
} gpu_driver;

/* What kernels tell the host. */
typedef struct signals {
    uint64_t mailbox[MAILBOX_WORDS];
    uint32_t fault;
} signals;

/* What kernels tell each other. */
typedef struct queue_words {
    uint32_t counters[GPU_COUNTERS];
    uint64_t notepad[NOTEPAD_WORDS];
} queue_words;

/* What a GPU runtime's q->backend starts with. The runtime provides both structs, zeroed. */
typedef struct gpu_queue {
    queue_words *words;
    signals *signals;
    bool may_fault; /* Whether a kernel was ever given the fault word. */
} gpu_queue;

static inline const gpu_driver *driver_of(const plait_queue *q)
{
    return ((const gpu_device *)q->device)->driver;
}

/* Gives a device its table of kernels. */
plait_status create_kernel_table(gpu_device *d);

/* The `wait` of every GPU runtime: it finishes, then reports a kernel that gave up. */
plait_status gpu_wait(plait_queue *q);

#endif
