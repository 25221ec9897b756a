/* Levels of a triangle. A row waits for the rows that its entries in the strict triangle name. Its level is
 * the length of the longest chain of waits that ends at it, so the rows of one level are independent. */
#ifndef OPS_LEVELS_H
#define OPS_LEVELS_H

#include "core/csr.h"
#include "core/queue.h"

/* The sign of column - row in the strict triangle. */
typedef enum side { BELOW = -1, NEITHER = 0, ABOVE = 1 } side;

static inline bool is_beside(side s, int64_t row, int64_t column)
{
    return (column - row) * s > 0;
}

/* The row that substitution reaches after `step` others, and the other way round. */
static inline int64_t row_at_step(side s, int64_t rows, int64_t step)
{
    return s == ABOVE ? rows - 1 - step : step;
}

/* These two are for host memory, and count from 0. */
static inline range row_range(const csr *a, int64_t i)
{
    return (range){index_at(a->offsets, a->wide, i) - a->base,
                   index_at(a->offsets, a->wide, i + 1) - a->base};
}

static inline int64_t column_at(const csr *a, int64_t k)
{
    return index_at(a->columns, a->wide, k) - a->base;
}

/* Level l is rows[starts[l]] to rows[starts[l + 1] - 1]. The caller provides both arrays on q's device, with
 * room for a.rows and a.rows + 1 elements. Rows count from 0. */
typedef struct level_order {
    int32_t *rows, *starts;
    int64_t levels;
} level_order;

/* Refuses a matrix whose rows cannot be numbered in 32 bits. */
static inline plait_status check_row_count(int64_t rows)
{
    if (rows >= INT32_MAX)
        return fail(PLAIT_UNSUPPORTED, "a has %" PRId64 " rows, but levels are found for fewer than %d", rows,
                    INT32_MAX);
    return PLAIT_OK;
}

/* `a` is square and has offsets and rows. These may be unsorted and hold duplicates, and its values and its
 * other triangle are ignored. The GPU's waits. */
plait_status cpu_levels(plait_queue *q, const csr *a, side s, level_order *order);
plait_status gpu_levels(plait_queue *q, const csr *a, side s, level_order *order);

static inline plait_status order_by_level(plait_queue *q, const csr *a, side s, level_order *order)
{
    TRY(check_row_count(a->rows));
    return q->on_cpu ? cpu_levels(q, a, s, order) : gpu_levels(q, a, s, order);
}

#endif
