/* What the host and the kernels of a solve agree on, beyond schedule_keys.h. */
#ifndef SPSV_TASKS_H
#define SPSV_TASKS_H

#include "schedule_keys.h"

enum {
    HELD_ENTRIES = 4, /* That a lane keeps in registers while it waits. Longer rows have LONG_SHIFT. */
    RING_ROUNDS = 4,  /* The ring has this many cells for each thread. */
    MOST_PARTS = 512,
};

/* Double complex numbers need more registers than a larger block leaves. */
#define most_solve_threads(scalar_bytes) ((scalar_bytes) > 8 ? 512 : 1024)

/* The log of the length of a row's parts, which is at least `least`. */
static inline int part_bits_for(int64_t length, int least)
{
    while ((length - 1) >> least >= MOST_PARTS)
        least++;
    return least;
}

/* One launch of the solve. */
typedef struct sweep_shape {
    int64_t b_row_stride, b_col_stride, x_row_stride, x_col_stride;
    int64_t cells;      /* In `solved`, for each column. */
    int64_t hub_length; /* Rows with more entries beside the diagonal have parts. */
    int32_t part_bits;
    int32_t rows, columns;
    int32_t first_band, end_band;
    int32_t chunk_tasks;  /* What a block claims at once, or 0 for a band. */
    int32_t column_shift; /* The log of the number of columns that a block solves together. */
    int32_t unit, conjugate, conjugate_b;
    /* Unless 0, a block dozes until the level this far before its own is under way, and so is the task this
     * far. */
    int32_t lead_levels, lead_tasks;
    int32_t slack; /* A warp dozes until the block's job this far before its own is done. */
    int32_t patience;
} sweep_shape;

#endif
