/* Dense level 3, gemv and row interchanges. What BLAS passes as layouts, sides, triangles, operations and
 * diagonals is in the views here. Every matrix may have any strides, and every input may be conjugated.
 *
 * Large calls go to a vendor's BLAS if there is one: cuBLAS or rocBLAS on a GPU, and on the CPU OpenBLAS,
 * BLIS or an MKL that the program has loaded, where it knows the processor and uses the queue's number of
 * threads. PLAIT_BLAS may be "none", or name the CPU's: "mkl", "openblas", "blis", or the file of one. */
#ifndef PLAIT_LEVEL3_H
#define PLAIT_LEVEL3_H

#include "queue.h"

/* ---- Products ---- */

/** c = alpha a b + beta c. If c is plait_lower or plait_upper of a square, only that triangle is used. */
PLAIT_API plait_status plait_gemm(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b,
                                  plait_scalar beta, plait_view c);

/** y = alpha a x + beta y, for vectors x and y. */
PLAIT_API plait_status plait_gemv(plait_queue *q, plait_scalar alpha, plait_view a, plait_view x,
                                  plait_scalar beta, plait_view y);

/** c = alpha a b + beta c, where either a or b is a view like plait_symmetric(plait_lower(s)). */
PLAIT_API plait_status plait_symm(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b,
                                  plait_scalar beta, plait_view c);

/** The same, where either a or b is a plait_hermitian view. */
PLAIT_API plait_status plait_hemm(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b,
                                  plait_scalar beta, plait_view c);

/* ---- Updates of a symmetric or Hermitian matrix. c is the plait_lower or plait_upper triangle that stores
 * it. Below, ' transposes and * also conjugates; for a* a, pass plait_adjoint(a). ---- */

/** c = alpha a a' + beta c. */
PLAIT_API plait_status plait_syrk(plait_queue *q, plait_scalar alpha, plait_view a, plait_scalar beta,
                                  plait_view c);

/** c = alpha a a* + beta c, with alpha and beta real. Imaginary parts on c's diagonal count as zero, and are
 * set to zero unless there is nothing to add and beta is one. */
PLAIT_API plait_status plait_herk(plait_queue *q, plait_scalar alpha, plait_view a, plait_scalar beta,
                                  plait_view c);

/** c = alpha a b' + alpha b a' + beta c. */
PLAIT_API plait_status plait_syr2k(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b,
                                   plait_scalar beta, plait_view c);

/** c = alpha a b* + conj(alpha) b a* + beta c, with beta real and the diagonal as in plait_herk. */
PLAIT_API plait_status plait_her2k(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b,
                                   plait_scalar beta, plait_view c);

/* ---- Triangles, in place. a is plait_lower or plait_upper of a square, and may be plait_unit. It acts from
 * the left. To act from the right, transpose both views: x a = alpha b is solved by
 *
 *     plait_trsm(q, alpha, plait_trans(a), plait_trans(b));
 */

/** b = alpha a b. */
PLAIT_API plait_status plait_trmm(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b);

/** Overwrites b with the x that solves a x = alpha b. As in BLAS, a zero on the diagonal is divided by, and
 * gives Inf or NaN. */
PLAIT_API plait_status plait_trsm(plait_queue *q, plait_scalar alpha, plait_view a, plait_view b);

/* ---- Row interchanges ---- */

/** How pivots name rows: one of the first three, to which PLAIT_PIVOTS_BACKWARDS may be added. */
enum {
    PLAIT_PIVOTS_RELATIVE = 0, /**< Row i + pivots[i]: what plait_iamax finds in a column from row i down. */
    PLAIT_PIVOTS_FROM_0 = 1,   /**< Row pivots[i]. */
    PLAIT_PIVOTS_FROM_1 = 2,   /**< Row pivots[i] - 1, as in LAPACK. */
    PLAIT_PIVOTS_BACKWARDS = 4 /**< The last pivot goes first, which undoes the interchanges. */
};

/** For each i in turn, swaps row i of a with the row that pivots[i] names. `pivots` is a vector of 32- or
 * 64-bit integers on the device, no longer than a column of a. To swap columns, pass plait_trans(a).
 * A pivot that names no row of a is refused on the CPU; a GPU, where the host cannot see it, skips it. */
PLAIT_API plait_status plait_laswp(plait_queue *q, plait_view a, plait_view pivots, uint32_t how);

#endif
