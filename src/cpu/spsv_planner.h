/* The making of a solve's schedule: first the shapes of the rows, then their windows, stages and levels. */
#ifndef CPU_SPSV_PLANNER_H
#define CPU_SPSV_PLANNER_H

#include "cpu/spsv.h"

/* Of a row's strict triangle. */
typedef struct row_shape {
    uint32_t entries, spans, singles;
} row_shape;

typedef struct row_facts {
    int32_t level; /* Within its stage. */
    int32_t time;
} row_facts;

/* Its arrays are workspace. */
typedef struct planner {
    csr a;
    side side;
    const void *sources;
    const spsv_scalar_kernels *kernels;

    /* From find_shapes. */
    row_shape *shapes;
    int span_width;
    int64_t entries, pivot_terms;
    bool has_plain_pivots; /* Each has exactly one term. */

    /* From divide_rows. Of each stage only `until` is set. */
    row_facts *facts;
    int32_t *stage_of; /* Each row's. */
    window *windows;
    stage *stages;
    int64_t *stage_work;
    int64_t window_count, stage_count;
    int threads;
} planner;

plait_status find_shapes(plait_queue *q, planner *p);
plait_status divide_rows(plait_queue *q, planner *p);

/* Spans keep this far from the diagonal, since a vector load stalls on cells that are still being stored. */
enum { SPAN_DISTANCE = 2 };

/* How many entries of row i, from the k-th of the matrix on, go together. */
static inline int width_at(const planner *p, int64_t i, int64_t k, int64_t end)
{
    const int64_t j = column_at(&p->a, k), width = p->span_width;
    const int64_t nearest = p->side == BELOW ? j + width - 1 : j;
    if (end - k < width || (nearest - i) * p->side <= SPAN_DISTANCE || j + p->kernels->lanes > p->a.rows)
        return 1;
    for (int n = 1; n < width; n++)
        if (column_at(&p->a, k + n) != j + n)
            return 1;
    return (int)width;
}

#endif
