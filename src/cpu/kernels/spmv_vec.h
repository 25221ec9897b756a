/* Vector steps that the products with a vector share. */
#ifndef CPU_KERNELS_SPMV_VEC_H
#define CPU_KERNELS_SPMV_VEC_H

#include "cpu/kernels/rebased.h"
#include "cpu/kernels/simd.h"
#include "cpu/kernels/spmv.h"

enum {
    /* Scalars between a prefetch and its use. */
    AHEAD = 4096 / sizeof(scalar),
    /* So few stay in the second-level cache, and need no prefetching. */
    CACHED_ENTRIES = (512 << 10) / sizeof(scalar)
};

/* Keeps the compiler from loading a vector again for each use, since loads are the scarce resource. */
ALWAYS_INLINE vec in_register(vec v)
{
#if VEC_BYTES >= 32
    __asm__("" : "+v"(v));
#endif
    return v;
}

ALWAYS_INLINE vec vec_load_once(const scalar *from)
{
    return in_register(vec_load(from));
}

/* A float for each real. */
ALWAYS_INLINE vec vec_load_floats(const void *from)
{
#if REAL_BITS == 64 && VEC_BYTES == 64
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif REAL_BITS == 64 && VEC_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    float __attribute__((vector_size(REAL_LANES * sizeof(float)))) floats;
    memcpy(&floats, from, sizeof floats);
    return __builtin_convertvector(floats, vec);
#endif
}

/* The lane-th of some indices, none negative, of this size. Loads are the scarce resource, so on x86 several
 * indices come in one. */
ALWAYS_INLINE uint64_t lane_index(const void *indices, int size, int lane)
{
    uint64_t word = 0;
    if (VEC_BYTES < 32 || LANES * size < 8) {
        const char *at = (const char *)indices + lane * size;
        uint16_t shorter;
        uint32_t longer;
        memcpy(size == 2 ? (void *)&shorter : size == 4 ? (void *)&longer : (void *)&word, at, size);
        return size == 2 ? shorter : size == 4 ? longer : word;
    }
    memcpy(&word, (const char *)indices + lane * size / 8 * 8, sizeof word);
    __asm__("" : "+r"(word));
    word >>= lane * size % 8 * 8;
    return size == 2 ? (uint16_t)word : size == 4 ? (uint32_t)word : word;
}

/* A complex float, to be moved as one. */
ALWAYS_INLINE double pair_of_floats(const void *from)
{
    double both;
    memcpy(&both, from, sizeof both);
    return both;
}

/* vec_gather is x[indices[0]], x[indices[1]] and so on. Gather instructions take twice as long on AMD's
 * processors and on many of Intel's. */
#if VEC_BYTES == 64

/* Every scalar is *from, by one load. */
ALWAYS_INLINE vec vec_load_repeated(const scalar *from)
{
#if IS_COMPLEX && REAL_BITS == 32
    return (vec)_mm512_set1_pd(pair_of_floats(from));
#elif IS_COMPLEX
    return _mm512_broadcast_f64x2(_mm_loadu_pd(&from->re));
#else
    return vec_of(*from);
#endif
}

/* `yes` in the lanes whose bit is set. */
ALWAYS_INLINE vec vec_blend(unsigned lanes, vec yes, vec no)
{
#if REAL_BITS == 32 && !IS_COMPLEX
    return _mm512_mask_mov_ps(no, lanes, yes);
#else
    const unsigned doubled = 3 * ((lanes & 1) | (lanes & 2) << 1 | (lanes & 4) << 2 | (lanes & 8) << 3);
    return (vec)_mm512_mask_mov_pd((__m512d)no, LANES == 4 ? doubled : lanes, (__m512d)yes);
#endif
}

/* Blending by fours needs few mask registers. */
ALWAYS_INLINE vec vec_gather(const scalar *x, const void *indices, int size)
{
    vec all = VEC_ZERO;
#pragma GCC unroll 4
    for (int first = 0; first < LANES; first += 4) {
        vec run = vec_load_repeated(x + lane_index(indices, size, first));
#pragma GCC unroll 4
        for (int n = 1; n < 4; n++)
            run = vec_blend(0x1111U << n & ((1U << LANES) - 1),
                            vec_load_repeated(x + lane_index(indices, size, first + n)), run);
        all = first ? vec_blend(0xfU << first, run, all) : run;
    }
    return all;
}

#else

ALWAYS_INLINE vec vec_gather(const scalar *x, const void *indices, int size)
{
#define PLACE(lane) (x + lane_index(indices, size, lane))
#define ELEMENT(lane) *PLACE(lane)
#define PAIR(lane) pair_of_floats(PLACE(lane))
    typedef double doubles __attribute__((vector_size(VEC_BYTES), unused));
#if !IS_COMPLEX
    return (vec){EACH_LANE(ELEMENT)};
#elif LANES == 1
    return vec_load(PLACE(0));
#elif REAL_BITS == 64
    return _mm256_loadu2_m128d(&PLACE(1)->re, &PLACE(0)->re);
#elif LANES == 2
    return (vec)(doubles){PAIR(0), PAIR(1)};
#else
    return (vec)(doubles){PAIR(0), PAIR(1), PAIR(2), PAIR(3)};
#endif
}

#endif

/* Complex products are summed as the products of like parts and of unlike parts, which takes one shuffle. */
typedef struct lane_sums {
    vec like, unlike;
} lane_sums;

ALWAYS_INLINE lane_sums add_products(vec values, vec x, lane_sums sums)
{
    sums.like += values * x;
    if (IS_COMPLEX)
        sums.unlike += values * vec_swap_parts(x);
    return sums;
}

ALWAYS_INLINE vec total_of(lane_sums sums)
{
    if (!IS_COMPLEX)
        return sums.like;
    return vec_select((LANE_NUMBERS & 1) == 0, sums.like - vec_swap_parts(sums.like),
                      sums.unlike + vec_swap_parts(sums.unlike));
}

/* y = alpha sums + beta y for the first `count` lanes. y is not read if beta is zero. */
ALWAYS_INLINE void vec_finish(scalar alpha, vec sums, scalar beta, scalar *y, int64_t count)
{
    vec result = vec_scaled(alpha, sums);
    if (__builtin_expect(!is_zero(beta), 0))
        result += vec_scaled(beta, count >= LANES ? vec_load(y) : vec_load_first(y, count));
    if (count >= LANES)
        vec_store(y, result);
    else
        vec_store_first(y, result, count);
}

#endif
