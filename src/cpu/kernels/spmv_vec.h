/* Vector steps that the products with a vector share. */
#ifndef CPU_KERNELS_SPMV_VEC_H
#define CPU_KERNELS_SPMV_VEC_H

#include "cpu/kernels/simd.h"
#include "cpu/kernels/spmv.h"

/* `v` with this lane loaded from memory. A vector is gathered lane by lane, because gather instructions are
 * slower than that on AMD's processors and on many of Intel's. Lanes above it may change. */
ALWAYS_INLINE vec vec_load_lane(vec v, int lane, const scalar *from)
{
#if VEC_BYTES >= 32 && (REAL_BITS == 64) != IS_COMPLEX
    typedef double doubles __attribute__((vector_size(VEC_BYTES)));
    double bits;
    memcpy(&bits, from, sizeof bits);
    const vec repeated = (vec)(bits - (doubles){0});
#elif VEC_BYTES == 64 && IS_COMPLEX
    const vec repeated = _mm512_broadcast_f64x2(_mm_loadu_pd(&from->re));
#elif VEC_BYTES == 32 && IS_COMPLEX
    const vec repeated = _mm256_broadcast_pd((const __m128d *)from);
#else
    const vec repeated = vec_of(*from);
#endif
    if (lane == 0)
        return repeated;
#if VEC_BYTES == 64 && REAL_BITS == 32 && IS_COMPLEX
    return (vec)_mm512_mask_mov_pd((__m512d)v, 1U << lane, (__m512d)repeated);
#elif VEC_BYTES == 64
    return INTRINSIC(_mm512_mask_mov)(v, (IS_COMPLEX ? 3U : 1U) << (lane * REALS_PER_SCALAR), repeated);
#else
#define BLENDED_LANE(i) ((i) / REALS_PER_SCALAR == lane ? repeated[i] : v[i])
    return (vec){EACH_LANE(BLENDED_LANE)};
#endif
}

/* y = alpha sums + beta y for the first `count` lanes. y is not read if beta is zero. */
ALWAYS_INLINE void vec_finish(scalar alpha, vec sums, scalar beta, scalar *y, int64_t count)
{
    vec result = vec_scaled(alpha, sums);
    if (!is_zero(beta))
        result += vec_scaled(beta, count >= LANES ? vec_load(y) : vec_load_first(y, count));
    if (count >= LANES)
        vec_store(y, result);
    else
        vec_store_first(y, result, count);
}

#endif
