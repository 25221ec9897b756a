/* What the CPU's kernels for incomplete factorizations offer. */
#ifndef CPU_KERNELS_FACTOR_H
#define CPU_KERNELS_FACTOR_H

#include "ops/factor.h"

typedef struct factor_kernels {
    /* Factors the rows order[slots], or with no order the rows `slots`, once all that they refer to are done.
     * Returns the least of them that broke down, or INT64_MAX. `diagonals` has an index for each row, and is
     * shared; `dense_row` has a scalar for each column, starts as zero, and is the thread's own. */
    int64_t (*factor_rows)(const factor_problem *p, const int32_t *order, range slots, void *diagonals,
                           void *dense_row);
} factor_kernels;

#endif
