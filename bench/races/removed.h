/* Turns for the calls that CUDA has removed, which only the drop-in has. The race's own turns of cuSPARSE are
 * the nearest calls that are left. */
#ifndef BENCH_RACES_REMOVED_H
#define BENCH_RACES_REMOVED_H

#include "race.h"

/* y = op(a) x by csrmv, or for columns by csrmm; and by the generic call that stands for them. */
void removed_product(bench *b, const matrix *a, uint32_t flags, const dense *x, const dense *y);

/* op(a) x = rhs by csrsv, or for columns by csrsm2. */
void removed_solve(bench *b, const matrix *a, uint32_t flags, const dense *rhs, const dense *x);

/* ILU(0) by csrilu0, in `values`, which start as a's. */
void removed_factor(bench *b, const matrix *a, const dense *values);

/* A cusparseMatDescr_t for the triangle that the flags name, or a general one. */
void *cusparse_description(bench *b, uint32_t flags);

#endif
