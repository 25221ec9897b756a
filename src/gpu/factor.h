/* What an incomplete factorization on a GPU knows about its pattern. kernels/factor_tasks.h explains tasks.
 */
#ifndef GPU_FACTOR_H
#define GPU_FACTOR_H

#include "gpu/schedule.h"
#include "ops/factor.h"
#include "ops/form.h"

typedef struct factor_guide {
    const void *diagonals; /* See find_diagonals. */
    int64_t levels; /* Zero if rows are to be taken in their own order, with no more of a schedule than their
                       number. */
    schedule order;
    form upper;               /* The upper triangle by columns, if ILU(0) meets hubs. */
    const int32_t *task_maps; /* Where each task's map starts, and one more; or null. */
    const uint16_t *maps;
} factor_guide;

/* Gathers the matrix's plans, after making those that pay by now. */
plait_status gpu_guide_factor(plait_queue *q, const factor_problem *p, factor_guide *guide);

#endif
