/* Vector products in which only the lanes that hold an entry take part. A slot with no entry holds -0. */
#ifndef CPU_KERNELS_SPMV_PRESENT_H
#define CPU_KERNELS_SPMV_PRESENT_H

#include "cpu/kernels/spmv_vec.h"

#define ABSENT ((vec_mask)vec_of_real((real)-0.0))

/* The reals of a vector that belong to entries: from its values, or from bits. */
#if VEC_BYTES == 64
#if REAL_BITS == 64
typedef __mmask8 presence;
#else
typedef __mmask16 presence;
#endif

ALWAYS_INLINE presence presence_in(vec values)
{
    return REAL_BITS == 64 ? _mm512_cmpneq_epi64_mask((__m512i)values, (__m512i)ABSENT)
                           : _mm512_cmpneq_epi32_mask((__m512i)values, (__m512i)ABSENT);
}

ALWAYS_INLINE presence presence_of(uint64_t bits, int first)
{
    return (presence)(bits >> first);
}
#else
typedef vec_mask presence;

ALWAYS_INLINE presence presence_in(vec values)
{
    return ~((vec_mask)values == ABSENT);
}

/* Neighbouring vectors share one broadcast of the bits. */
ALWAYS_INLINE presence presence_of(uint64_t bits, int first)
{
    const vec_mask own = 1 << LANE_NUMBERS << first % 16;
    return ((real_bits)(bits >> first / 16 * 16) & own) == own;
}
#endif

/* sums + values x, in the lanes that are present. */
ALWAYS_INLINE lane_sums add_where(presence lanes, vec values, vec x, lane_sums sums)
{
#if VEC_BYTES == 64
    sums.like = INTRINSIC(_mm512_mask3_fmadd)(values, x, sums.like, lanes);
    if (IS_COMPLEX)
        sums.unlike = INTRINSIC(_mm512_mask3_fmadd)(values, vec_swap_parts(x), sums.unlike, lanes);
    return sums;
#else
    return add_products(values, (vec)((vec_mask)x & lanes), sums);
#endif
}

ALWAYS_INLINE lane_sums add_present(vec values, vec x, lane_sums sums)
{
    return add_where(presence_in(values), values, x, sums);
}

/* x[j] onwards, where the lanes that are not present may lie outside x. */
static inline vec load_at_edge(presence lanes, const scalar *x, int64_t j, int64_t cols)
{
#if VEC_BYTES == 64
    (void)cols;
    return INTRINSIC(_mm512_maskz_loadu)(lanes, x + j);
#elif VEC_BYTES == 32
    (void)cols;
    return INTRINSIC(_mm256_maskload)((const real *)(x + j), (__m256i)lanes);
#else
    (void)lanes;
    if (j >= 0 && j <= cols - LANES)
        return vec_load(x + j);
    scalar inside[LANES];
    for (int lane = 0; lane < LANES; lane++)
        inside[lane] = x[max_of(0, min_of(j + lane, cols - 1))];
    return vec_load(inside);
#endif
}

#endif
