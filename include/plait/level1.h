/* Level 1: operations on vectors of any stride. An input may be conjugated. */
#ifndef PLAIT_LEVEL1_H
#define PLAIT_LEVEL1_H

#include "queue.h"

/* ---- Element by element. These also take matrices of one shape. x and y may be the very same view. ---- */

/** y += alpha x. */
PLAIT_API plait_status plait_axpy(plait_queue *q, plait_scalar alpha, plait_view x, plait_view y);

/** y = alpha x + beta y. */
PLAIT_API plait_status plait_axpby(plait_queue *q, plait_scalar alpha, plait_view x, plait_scalar beta,
                                   plait_view y);

/** x *= alpha. It multiplies even by zero, so NaN stays NaN; plait_fill clears. */
PLAIT_API plait_status plait_scal(plait_queue *q, plait_scalar alpha, plait_view x);

/** x /= alpha, without overflow where the quotient is finite. */
PLAIT_API plait_status plait_rscal(plait_queue *q, plait_scalar alpha, plait_view x);

/** y = x, bit for bit. */
PLAIT_API plait_status plait_copy(plait_queue *q, plait_view x, plait_view y);

PLAIT_API plait_status plait_swap(plait_queue *q, plait_view x, plait_view y);

/** Sets every element of x to alpha. */
PLAIT_API plait_status plait_fill(plait_queue *q, plait_scalar alpha, plait_view x);

/* ---- Reductions. `result` is a place: PLAIT_HOST(p) or PLAIT_DEVICE(p). Their bits do not depend on the
 * number of threads. ---- */

/** The sum of conj(x[i]) y[i], in the vectors' type. */
PLAIT_API plait_status plait_dot(plait_queue *q, plait_view x, plait_view y, plait_scalar result);

/** The sum of x[i] y[i]. */
PLAIT_API plait_status plait_dotu(plait_queue *q, plait_view x, plait_view y, plait_scalar result);

/** The Euclidean norm, in x's real type. It overflows or underflows only if the norm itself does. */
PLAIT_API plait_status plait_nrm2(plait_queue *q, plait_view x, plait_scalar result);

/** The sum of |re| + |im|, in x's real type. */
PLAIT_API plait_status plait_asum(plait_queue *q, plait_view x, plait_scalar result);

/** The index, from 0, of the first NaN, else of the first element with the largest |re| + |im|; -1 if x is
 * empty. The result is a 32- or 64-bit integer. PLAIT_OVERFLOW if x has indices that it cannot hold. */
PLAIT_API plait_status plait_iamax(plait_queue *q, plait_view x, plait_scalar result);

#endif
