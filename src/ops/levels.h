/* Levels of a triangle. A row waits for the rows that its entries in the strict triangle name. Its level is
 * the length of the longest chain of waits that ends at it, so the rows of one level are independent. */
#ifndef OPS_LEVELS_H
#define OPS_LEVELS_H

#include "core/csr.h"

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

/* Plans number rows in 32 bits, and a GPU's idle lanes count up to a block past the last. */
enum { MOST_PLANNED_ROWS = INT32_MAX - 4096 };

static inline plait_status check_row_count(int64_t rows)
{
    if (rows > MOST_PLANNED_ROWS)
        return fail(PLAIT_UNSUPPORTED, "a has %" PRId64 " rows, but levels are found for at most %d", rows,
                    MOST_PLANNED_ROWS);
    return PLAIT_OK;
}

#endif
