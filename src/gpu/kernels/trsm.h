/* A lower triangle of SIZE rows in shared memory, applied to one column in a thread's registers. It is packed
 * by columns, and a smaller one is continued by the identity. */
#ifndef TRSM_H
#define TRSM_H

#include "level3.h"

/* 1 / d, or zero if d has to be divided by. */
ALWAYS_INLINE scalar inverse_or_zero(scalar d)
{
    return has_safe_reciprocal(d) ? divide(ONE, d) : ZERO;
}

/* For the rare diagonal that cannot be inverted. It indexes a copy, so that x can stay in registers. */
ALWAYS_INLINE void substitute_by_dividing(scalar *x, LOCAL const scalar *triangle)
{
    scalar y[SIZE];
    UNROLL
    for (int i = 0; i < SIZE; i++)
        y[i] = x[i];
    NO_UNROLL
    for (int j = 0; j < SIZE; j++) {
        y[j] = divide(y[j], triangle[j * SIZE + j]);
        NO_UNROLL
        for (int i = j + 1; i < SIZE; i++)
            y[i] = fused(triangle[j * SIZE + i], negated(y[j]), y[i]);
    }
    UNROLL
    for (int i = 0; i < SIZE; i++)
        x[i] = y[i];
}

/* x = inverse(triangle) x. `inverses` are those of its diagonal, and are used unless `divides`. */
ALWAYS_INLINE void substitute(scalar *x, LOCAL const scalar *triangle, LOCAL const scalar *inverses,
                              bool divides)
{
    if (divides) {
        substitute_by_dividing(x, triangle);
        return;
    }
    UNROLL
    for (int j = 0; j < SIZE; j++) {
        x[j] = mul(inverses[j], x[j]);
        UNROLL
        for (int i = j + 1; i < SIZE; i++)
            x[i] = fused(triangle[j * SIZE + i], negated(x[j]), x[i]);
    }
}

#endif
