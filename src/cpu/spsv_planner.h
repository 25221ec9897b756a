/* The making of a solve's schedule: first the rows' bundles and shapes, then their windows, stages and
 * levels.
 */
#ifndef CPU_SPSV_PLANNER_H
#define CPU_SPSV_PLANNER_H

#include "cpu/spsv.h"
#include "ops/indices.h"

/* One row, or a few that are solved together. */
typedef struct bundle {
    int32_t row;      /* The first that is solved. The others follow it. */
    uint32_t entries; /* In that row's strict triangle. */
    uint32_t singles; /* As in its run, */
    uint16_t spans;
    uint8_t height, kind; /* but a lone row is still of the kind LONG_ROWS. */

    /* From divide_rows. */
    int32_t stage, level; /* The level is within the stage, and counts from 1. */
    int32_t newest;       /* The column among its singles and spans that is solved latest. */
} bundle;

/* Its arrays are workspace, or the matrix's own. */
typedef struct planner {
    int64_t rows;
    side side;
    int step; /* From a row to the next that is solved. */
    const spsv_scalar_kernels *kernels;

    /* From find_shapes. Read in the direction of `step`, a row is its strict triangle, then the terms of its
     * pivot, then anything. All count from 0. */
    index_array offsets, sources; /* With no sources, entry k is the k-th stored value. */
    const int32_t *columns;
    bundle *bundles; /* In the rows' own order of solving. */
    int span_width;
    int64_t bundle_count, entries, pivot_terms;
    bool has_plain_pivots; /* Each has exactly one term. */

    /* From divide_rows. Of each stage only `until` is set. */
    window *windows;
    int64_t *first_bundles; /* Of each window, and one more. */
    stage *stages;
    int64_t *stage_work;
    int64_t window_count, stage_count;
    int threads;
} planner;

plait_status find_shapes(plait_queue *q, planner *p, const triangle *t);
plait_status divide_rows(plait_queue *q, planner *p);

/* Where the reading of row i starts. */
static inline int64_t first_position(const planner *p, int64_t i)
{
    const bool is_backwards = p->step < 0;
    return index_at(p->offsets.data, p->offsets.wide, i + is_backwards) - is_backwards;
}

/* The positions of the first `count` entries that are read of row i. */
static inline range first_entries(const planner *p, int64_t i, int64_t count)
{
    const int64_t begin = first_position(p, i) - (p->step < 0 ? count - 1 : 0);
    return (range){begin, begin + count};
}

/* Spans keep this far from the diagonal, since a vector load stalls on cells that are still being stored. */
enum { SPAN_DISTANCE = 2 };

/* How many entries of row i, from position k on, go together. */
static inline int width_at(const planner *p, int64_t i, int64_t k, int64_t end)
{
    const int64_t j = p->columns[k], width = p->span_width;
    const int64_t nearest = p->side == BELOW ? j + width - 1 : j;
    if (end - k < width || (nearest - i) * p->side <= SPAN_DISTANCE || j + p->kernels->lanes > p->rows)
        return 1;
    for (int n = 1; n < width; n++)
        if (p->columns[k + n] != j + n)
            return 1;
    return (int)width;
}

#endif
