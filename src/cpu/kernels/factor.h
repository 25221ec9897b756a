/* What the CPU's kernels for incomplete factorizations offer. */
#ifndef CPU_KERNELS_FACTOR_H
#define CPU_KERNELS_FACTOR_H

#include "ops/factor.h"

/* ILU(0) takes three rows with the same columns at once, in the lanes of a wider dense row. */
enum { NODE_ROWS = 3, NODE_LANES = 4 };

typedef struct factor_workspace {
    void *diagonals;      /* An index for each row, shared by the threads. */
    uint8_t *starts_node; /* Likewise a flag, or null if nodes are not sought. */
    /* The thread's own. For each column a scalar, or NODE_LANES if nodes are sought. It starts as zero. */
    void *dense_row;
} factor_workspace;

typedef struct factor_kernels {
    /* Factors the rows order[slots], or with no order the rows `slots`, once all that they refer to are done.
     * Returns the least of them that broke down, or INT64_MAX. */
    int64_t (*factor_rows)(const factor_problem *p, const int32_t *order, range slots, factor_workspace w);
    /* Whether a sample of the rows shows nodes. */
    bool (*has_nodes)(const csr *f);
} factor_kernels;

#endif
