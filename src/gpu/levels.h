/* What GPU algorithms that follow a triangle's levels share. kernels/waiting.h is the kernels' half. */
#ifndef GPU_LEVELS_H
#define GPU_LEVELS_H

#include "gpu/gpu.h"
#include "ops/levels.h"

/* Whether blocks are to wait for each other. If not, launch one block, or a kernel for each level. */
static inline bool takes_waiting(plait_queue *q)
{
    return gpu_facts_of(q)->blocks_can_wait && !takes(q, "levelwise", false);
}

/* For start_watch: some tens of seconds. A poll takes a GPU 300 ns, and a CPU behind OpenCL a few. */
static inline int gpu_patience(const plait_queue *q)
{
    return q->device->info.is_gpu ? 1 << 6 : 1 << 14;
}

/* The level of each row, in workspace, and the number of levels. `a` is square, with fewer than 2^31 rows
 * whose columns ascend. `lengths` gets how many entries of each lie in the triangle, in a's index width. It
 * waits. */
plait_status gpu_row_levels(plait_queue *q, const csr *a, side s, int32_t **row_levels, void *lengths,
                            int64_t *levels);

#endif
