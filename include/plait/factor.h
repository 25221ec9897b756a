/* Incomplete factorizations with no fill and no pivoting, for preconditioners.
 *
 *     plait_ilu0(q, &f, plait_whole(a), NULL);
 *     plait_spsv(q, plait_real(1), plait_unit(plait_lower(f)), r, z);
 *     plait_spsv(q, plait_real(1), plait_upper(f), z, z);
 *
 * They follow the analysis of a solve with the factor's lower triangle, and share it with such solves. On a
 * GPU the first two factorizations of a pattern add to it, which waits; the second leaves that to a later one
 * if it is captured in a graph. Their bits do not depend on the analysis or on the threads. */
#ifndef PLAIT_FACTOR_H
#define PLAIT_FACTOR_H

#include "sparse.h"

/** How to treat pivots. All zero, like a null pointer to it, is the default. The pivot of IC(0) is the real
 * number whose square root becomes the diagonal element. */
typedef struct plait_pivoting {
    /** Factors a + shift diag(a) in place of a. A small positive shift often saves IC(0) from breaking down.
     */
    double shift;
    /** Unless `replacement` is zero, it stands in for every pivot of magnitude `tolerance` or less, and in
     * IC(0), which takes its real part, for negative ones too. The tolerance has the matrix's real type. */
    plait_scalar tolerance, replacement;
    /** A factorization breaks down in the first row whose pivot is not stored, is zero or, in IC(0), is not
     * positive. The factor's values from that row on are then of no use. By default the call waits, and
     * returns PLAIT_SINGULAR with the row in its message. If this is a 32- or 64-bit place, it gets that row,
     * counted from 0, or -1, and the call succeeds; with a place on the device it does not wait. */
    plait_scalar breakdown;
    int64_t reserved[4];
} plait_pivoting;

/** ILU(0) of a square view: a new sorted CSR matrix with a's pattern, such that plait_unit(plait_lower(f))
 * times plait_upper(f) equals a on that pattern. On failure *f is null. */
PLAIT_API plait_status plait_ilu0(plait_queue *q, plait_sparse **f, plait_sparse_view a,
                                  const plait_pivoting *pivoting);

/** IC(0) of the Hermitian matrix whose lower triangle is a's: a new sorted CSR matrix with that triangle's
 * pattern, such that plait_lower(f) times its adjoint equals a on that pattern. On failure *f is null. */
PLAIT_API plait_status plait_ic0(plait_queue *q, plait_sparse **f, plait_sparse_view a,
                                 const plait_pivoting *pivoting);

/** Computes a factor from either call again, for an `a` with new values in the pattern that it had then. It
 * keeps f's analyses and refreshes its private copies. Only the number of entries is compared. */
PLAIT_API plait_status plait_refactor(plait_queue *q, plait_sparse *f, plait_sparse_view a,
                                      const plait_pivoting *pivoting);

/** These overwrite a's values with its factor, and refresh its private copies. a is sorted CSR with no
 * duplicates, no `ends` and one index type. IC(0) neither reads nor writes its strict upper triangle. */
PLAIT_API plait_status plait_ilu0_in_place(plait_queue *q, plait_sparse *a, const plait_pivoting *pivoting);
PLAIT_API plait_status plait_ic0_in_place(plait_queue *q, plait_sparse *a, const plait_pivoting *pivoting);

#endif
