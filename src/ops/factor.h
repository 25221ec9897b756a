/* ILU(0) and IC(0), checked and normalised. */
#ifndef OPS_FACTOR_H
#define OPS_FACTOR_H

#include "core/matrix.h"

typedef struct factoring {
    bool cholesky;
    double shift;
    factor tolerance, replacement;
    plait_scalar breakdown; /* A checked place, or a value if a breakdown is an error. */
} factoring;

/* `a` is square. Under `cholesky` it is cut to its lower triangle here. */
plait_status new_factor(plait_queue *q, plait_sparse **f, operand a, const factoring *how);
plait_status refactor(plait_queue *q, plait_sparse *f, operand a, factoring how);
plait_status factor_in_place(plait_queue *q, plait_sparse *a, const factoring *how);

/* `f` is sorted and has entries. */
typedef struct factor_problem {
    factoring how;
    plait_sparse *matrix; /* Whose arrays f has, and whose plans serve. */
    csr f;
    const void *from; /* The values to factor, in f's order. They may be f's own. */
} factor_problem;

/* These set *row to the row of the breakdown, or -1, unless the GPU is to write that to a place of its own.
 */
plait_status cpu_factor(plait_queue *q, const factor_problem *p, int64_t *row);
plait_status gpu_factor(plait_queue *q, const factor_problem *p, int64_t *row);

/* The view whose solves a factorization follows. */
static inline operand lower_triangle_of(const factor_problem *p)
{
    return (operand){p->matrix, PLAIT_LOWER, p->f.type, p->f.rows, p->f.cols};
}

#endif
