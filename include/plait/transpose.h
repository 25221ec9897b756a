/* Dense transposition, out of place and in place. */
#ifndef PLAIT_TRANSPOSE_H
#define PLAIT_TRANSPOSE_H

#include "queue.h"

/** b = alpha a', for any strides. For the adjoint pass plait_conj(a); for b = alpha a pass plait_trans(a).
 * With alpha one, bits are kept.
 *
 * It works in place if b starts where a does. The two may then differ in leading dimension:
 *
 *     plait_transpose(q, plait_real(1), PLAIT_ROWMAJOR(p, m, n, lda), PLAIT_ROWMAJOR(p, n, m, ldb));
 *
 * Elements of a that are not in b are left undefined, and memory that is in neither is not touched.
 *
 * In place, no workspace is needed by a square or by any matrix that keeps its leading dimension. Another
 * takes at most 5% of its own size, or its whole size if that is under 4 MiB (16 MiB on a GPU). But a change
 * of shape or strides goes through a whole copy unless each view has one stride of 1 and another that is
 * positive. */
PLAIT_API plait_status plait_transpose(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b);

#endif
