/* The queue as the library sees it: its settings, workspace, memory, and choice of methods. */
#ifndef CORE_QUEUE_H
#define CORE_QUEUE_H

#include "core/runtime.h"

typedef struct scratch_block scratch_block;

/* A stack of device memory. It grows by blocks during a call, and becomes one block afterwards. */
typedef struct workspace {
    scratch_block *blocks;   /* The newest first. */
    scratch_block *captured; /* Outgrown, but a graph may still use them. */
    int64_t used;            /* Bytes on the stack. */
    int64_t needed;          /* The most in use during this call. */
    int64_t reserved;        /* What analyses promised to keep. */
    int64_t peak;
    bool untidy; /* Whether this call reserved any. */
} workspace;

enum { MAX_OFFERED = 32 };

struct plait_queue {
    device *device;
    void *stream;
    void *backend; /* The runtime's own. */
    void *blas;    /* The GPU vendor's BLAS handle, once one was needed. */
    void (*close_blas)(plait_queue *q);
    bool on_cpu;
    int isa; /* Which variant of the CPU kernels serves. */

    int threads;
    int64_t workspace_limit;
    bool repeatable;

    /* Set while an analysis runs its operation for show: launches compile but do not run, copies do nothing,
     * and the workspace taken stays reserved. See `rehearse`. */
    bool rehearsing;
    int depth; /* Of public calls, which may nest. */
    plait_call call;
    uintptr_t reached[4]; /* Pages that this call has found the GPU to reach, the latest first. */
    workspace workspace;

    bool watched; /* By the trace, a profiler or hooks. */
    plait_hook *begin_hook, *end_hook;
    void *hook_context;

    char *preferred;
    const char *offered[MAX_OFFERED];
    int offered_count;
};

/* ---- Methods. An operation lists them best first, and takes the first that can serve and that `takes`
 * accepts; the last one is taken without asking. Names and reasons are string literals. ---- */

bool is_preferred(plait_queue *q, const char *method);

/* Whether to take a method that can serve this call. `suited` is what its heuristic says, which
 * plait_prefer_methods overrides. That is how tests find and reach every method. */
static inline bool takes(plait_queue *q, const char *method, bool suited)
{
    return q->preferred ? is_preferred(q, method) : suited;
}

/* Records the method for the trace. The last one recorded by the outermost call stands. */
static inline void chose(plait_queue *q, const char *method, const char *why)
{
    if (q->depth <= 1) {
        q->call.method = method;
        q->call.why = why;
    }
}

/* ---- Memory. `pointer` is the address of a pointer of any type; count * size is checked for overflow. ----
 */

/* Workspace on q's device, aligned to 64 bytes and not cleared. It lasts until the public call returns. */
plait_status scratch(plait_queue *q, void *pointer, int64_t count, int64_t size);

static inline int64_t scratch_mark(const plait_queue *q)
{
    return q->workspace.used;
}

/* Gives back, early, all workspace taken since the mark. Work already queued may still use it. */
void scratch_release(plait_queue *q, int64_t mark);

/* Promises that later calls can take this many bytes without allocating. */
plait_status scratch_reserve(plait_queue *q, int64_t bytes);

/* Runs `operation` so that its kernels are compiled and its workspace is reserved. For GPU queues only; the
 * operands' addresses may be null. */
plait_status rehearse(plait_queue *q, plait_status (*operation)(plait_queue *, const void *),
                      const void *problem);

/* Ends the outermost call, once the stack is empty: sizes the workspace for the next one. */
plait_status settle_workspace(plait_queue *q);
void free_workspace(plait_queue *q);

/* count * size, refused if no memory could hold it. */
plait_status array_bytes(int64_t count, int64_t size, int64_t *bytes);

/* Memory that outlives the call. Never null, even when empty. */
plait_status device_alloc(plait_queue *q, void *pointer, int64_t count, int64_t size);

/* Frees after the work now on q. Null is ignored. */
void device_free(plait_queue *q, void *memory);

/* As plait_memcpy: a copy to ordinary host memory waits. */
plait_status copy_bytes(plait_queue *q, void *to, const void *from, int64_t bytes);
plait_status set_bytes(plait_queue *q, void *to, int byte, int64_t bytes);

/* array[i], from q's device. It waits. */
plait_status fetch_index(plait_queue *q, const void *array, bool wide, int64_t i, int64_t *value);

static inline plait_status queue_wait(plait_queue *q)
{
    return q->device->runtime->wait(q);
}

static inline bool is_capturing(plait_queue *q)
{
    return q->device->runtime->is_capturing && q->device->runtime->is_capturing(q);
}

#endif
