/* Two scalars, for sums over short sparse rows. Real ones share a register, so that two values take one load
 * and one product, and little is left to sum across. */
#ifndef CPU_KERNELS_PAIRS_H
#define CPU_KERNELS_PAIRS_H

#include "cpu/kernels/scalar.h"

#if IS_COMPLEX
typedef struct pair {
    scalar first, second;
} pair;

ALWAYS_INLINE pair pair_mul_add(pair a, pair b, pair c)
{
    return (pair){mul_add(a.first, b.first, c.first), mul_add(a.second, b.second, c.second)};
}

ALWAYS_INLINE pair pair_divide(pair a, scalar b)
{
    return (pair){divide(a.first, b), divide(a.second, b)};
}

ALWAYS_INLINE scalar pair_sum(pair a)
{
    return add(a.first, a.second);
}
#else
typedef real pair __attribute__((vector_size(2 * sizeof(real))));

ALWAYS_INLINE pair pair_mul_add(pair a, pair b, pair c)
{
    return a * b + c;
}

ALWAYS_INLINE pair pair_divide(pair a, scalar b)
{
    return a / b;
}

ALWAYS_INLINE scalar pair_sum(pair a)
{
    return a[0] + a[1];
}
#endif

#endif
