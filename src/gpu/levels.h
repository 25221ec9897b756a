/* What GPU algorithms that follow a triangle's levels share. kernels/waiting.h is the kernels' half. */
#ifndef GPU_LEVELS_H
#define GPU_LEVELS_H

#include "gpu/gpu.h"
#include "gpu/kernels/levels_survey.h"
#include "ops/spsv.h"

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

/* The analysis that solves and factorizations share. */
typedef struct leveling {
    plan plan;
    int64_t levels;
    int32_t *row_levels;
    void *lengths; /* How many entries of each row lie in the triangle, in its pattern's index width. */
    survey survey;
} leveling;

/* The triangle's columns ascend. Unless its matrix has the plan already, it waits. */
plait_status gpu_find_levels(plait_queue *q, const triangle *t, const leveling **found);

bool has_levels(operand a);

#endif
