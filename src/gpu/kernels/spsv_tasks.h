/* How the host and the kernels of a solve divide rows among lanes.
 *
 * Rows are sorted by their key: the level, then the log of the number of lanes that share the row. A row's
 * place in that order is its slot. A task is a run of slots with one key that fills at most a warp. */
#ifndef SPSV_TASKS_H
#define SPSV_TASKS_H

enum {
    HELD_ENTRIES = 4, /* That a lane keeps in registers while it waits. */
    SHIFT_BITS = 3,
};

/* Double complex numbers need more registers than a larger block leaves. */
#define most_solve_threads(scalar_bytes) ((scalar_bytes) > 8 ? 512 : 1024)

#define level_in(key) ((int)((key) >> SHIFT_BITS))
#define shift_in(key) ((int)((key) & ((1 << SHIFT_BITS) - 1)))

/* One launch of the solve. */
typedef struct sweep_shape {
    int64_t b_row_stride, b_col_stride, x_row_stride, x_col_stride;
    int32_t rows, columns;
    int32_t first_level, end_level;
    int32_t column_shift; /* The log of the number of columns that a block solves together. */
    int32_t unit, conjugate, conjugate_b;
    int32_t lead; /* Unless 0, a block starts polling when the level this far before its own is under way. */
    int32_t patience;
} sweep_shape;

#endif
