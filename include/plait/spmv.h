/* The product of a sparse matrix and a vector. */
#ifndef PLAIT_SPMV_H
#define PLAIT_SPMV_H

#include "sparse.h"

/** y = alpha a x + beta y. `a` is any view of a matrix in any format. The vectors have any stride, and x may
 * be conjugated. An Inf or NaN in x reaches only the rows that store its column.
 *
 * It needs no analysis. plait_analyse and plait_optimize, with PLAIT_FOR_SPMV, make later calls on the same
 * view faster. */
PLAIT_API plait_status plait_spmv(plait_queue *q, plait_scalar alpha, plait_sparse_view a, plait_view x,
                                  plait_scalar beta, plait_view y);

#endif
