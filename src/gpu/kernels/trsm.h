/* Substitution with a lower triangle of SIZE rows in shared memory. It is packed by columns, and a smaller
 * one is continued by rows that nothing depends on. */
#ifndef TRSM_H
#define TRSM_H

#include "level3.h"

/* 1 / d, or zero if d has to be divided by. */
ALWAYS_INLINE scalar inverse_or_zero(scalar d)
{
    return has_safe_reciprocal(d) ? divide(ONE, d) : ZERO;
}

/* Later lanes of a group take away their part of lane k's solution x. */
ALWAYS_INLINE scalar eliminate(team t, scalar v, scalar x, LOCAL const scalar *row, int k)
{
    const scalar less = fused(row[k * SIZE], negated(group_shuffle(t, x, k, SIZE)), v);
    return lane_id() % SIZE > k ? less : v;
}

/* In each group of SIZE lanes, lane i brings row i of a right side, and gets its solution. `row` is its row
 * of the triangle. `inverse` is that of its diagonal, and is used unless the whole warp `divides`. */
ALWAYS_INLINE scalar substitute_lanes(team t, scalar v, LOCAL const scalar *row, scalar inverse, bool divides)
{
    if (!EMULATED_WARPS && !divides) {
        UNROLL
        for (int k = 0; k < SIZE - 1; k++)
            v = eliminate(t, v, mul(inverse, v), row, k);
        return mul(inverse, v);
    }
    scalar x = ZERO;
    NO_UNROLL
    for (int k = 0; k < SIZE; k++) {
        x = divides ? divide(v, row[lane_id() % SIZE * SIZE]) : mul(inverse, v);
        v = eliminate(t, v, x, row, k);
        warp_sync(t);
    }
    return x;
}

#endif
