/* `vec`: the widest vector of the instruction set being compiled, holding LANES scalars. Complex ones stay
 * interleaved, as in memory. Plain + - * act on its reals. Nothing here needs alignment. */
#ifndef CPU_KERNELS_SIMD_H
#define CPU_KERNELS_SIMD_H

#include <string.h>

#include "cpu/kernels/scalar.h"

/* A file whose vectors are short and summed across defines NARROW_VEC first, and gets at most 4 scalars and
 * 32 bytes. */
#if defined(__AVX512F__) && !defined(NARROW_VEC)
#include <immintrin.h>
#define VEC_BYTES 64
#define VEC_REGISTERS 32
#elif defined(__AVX2__) && !(defined(NARROW_VEC) && REAL_BITS == 32 && !IS_COMPLEX)
#include <immintrin.h>
#define VEC_BYTES 32
#define VEC_REGISTERS 16
#elif defined(__aarch64__)
#define VEC_BYTES 16
#define VEC_REGISTERS 32
#else
#define VEC_BYTES 16
#define VEC_REGISTERS 16
#endif

#define REAL_LANES (VEC_BYTES * 8 / REAL_BITS)
#define LANES (REAL_LANES / (IS_COMPLEX ? 2 : 1))

typedef real vec __attribute__((vector_size(VEC_BYTES)));

/* The result of comparing two vecs: all ones or all zeros for each real. */
#if REAL_BITS == 64
typedef int64_t real_bits;
#define INTRINSIC(name) name##_pd
#else
typedef int32_t real_bits;
#define INTRINSIC(name) name##_ps
#endif
typedef real_bits vec_mask __attribute__((vector_size(VEC_BYTES)));

/* f(0), f(1) and so on, for each real of a vec. */
#if REAL_LANES == 2
#define EACH_LANE(f) f(0), f(1)
#elif REAL_LANES == 4
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#elif REAL_LANES == 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
#define EACH_LANE(f) \
    f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#endif
#define OWN_LANE(i) (i)
#define PARTNER_LANE(i) ((i) ^ 1)
#define EVEN_LANE(i) ((i) & ~1)
#define ODD_LANE(i) ((i) | 1)

#define VEC_ZERO ((vec){0})
#define LANE_NUMBERS ((vec_mask){EACH_LANE(OWN_LANE)})

static inline vec vec_load(const void *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline void vec_store(void *to, vec v)
{
    memcpy(to, &v, sizeof v);
}

/* The first `count` scalars, 0 to LANES of them; the other lanes are zero, and their memory is not touched.
 */
static inline vec vec_load_first(const scalar *from, int64_t count)
{
#if VEC_BYTES == 64
    return INTRINSIC(_mm512_maskz_loadu)((1U << (count * REALS_PER_SCALAR)) - 1, from);
#elif VEC_BYTES == 32
    const vec_mask wanted = LANE_NUMBERS < (real_bits)(count * REALS_PER_SCALAR);
    return INTRINSIC(_mm256_maskload)((const real *)from, (__m256i)wanted);
#else
    vec v = VEC_ZERO;
    for (int i = 0; i < REAL_LANES; i++)
        if (i < count * REALS_PER_SCALAR)
            v[i] = ((const real *)from)[i];
    return v;
#endif
}

static inline void vec_store_first(scalar *to, vec v, int64_t count)
{
#if VEC_BYTES == 64
    INTRINSIC(_mm512_mask_storeu)(to, (1U << (count * REALS_PER_SCALAR)) - 1, v);
#elif VEC_BYTES == 32
    const vec_mask wanted = LANE_NUMBERS < (real_bits)(count * REALS_PER_SCALAR);
    INTRINSIC(_mm256_maskstore)((real *)to, (__m256i)wanted, v);
#else
    for (int i = 0; i < REAL_LANES; i++)
        if (i < count * REALS_PER_SCALAR)
            ((real *)to)[i] = v[i];
#endif
}

/* The same for a count that is often the constant LANES, which then costs no mask. */
ALWAYS_INLINE vec vec_load_some(const scalar *from, int64_t count)
{
    return __builtin_constant_p(count) && count == LANES ? vec_load(from) : vec_load_first(from, count);
}

ALWAYS_INLINE void vec_store_some(scalar *to, vec v, int64_t count)
{
    if (__builtin_constant_p(count) && count == LANES)
        vec_store(to, v);
    else
        vec_store_first(to, v, count);
}

static inline vec vec_select(vec_mask mask, vec yes, vec no)
{
    return (vec)((mask & (vec_mask)yes) | (~mask & (vec_mask)no));
}

/* Every real is a. Subtracting zero keeps the sign of a zero. */
static inline vec vec_of_real(real a)
{
    return a - VEC_ZERO;
}

/* Every scalar is a. */
static inline vec vec_of(scalar a)
{
    const vec re = vec_of_real(real_part(a));
    return IS_COMPLEX ? vec_select((LANE_NUMBERS & 1) == 0, re, vec_of_real(imag_part(a))) : re;
}

static inline vec vec_abs(vec v)
{
    return (vec)((vec_mask)v & ~(vec_mask)vec_of_real((real)-0.0));
}

/* Each (re, im) becomes (im, re). */
static inline vec vec_swap_parts(vec v)
{
    return __builtin_shufflevector(v, v, EACH_LANE(PARTNER_LANE));
}

/* Each (re, im) becomes (re, re). */
static inline vec vec_real_parts(vec v)
{
    return __builtin_shufflevector(v, v, EACH_LANE(EVEN_LANE));
}

/* Each (re, im) becomes (im, im). */
static inline vec vec_imag_parts(vec v)
{
    return __builtin_shufflevector(v, v, EACH_LANE(ODD_LANE));
}

static inline vec vec_conj_if(bool conjugate, vec v)
{
    if (!IS_COMPLEX || !conjugate)
        return v;
    return (vec)((vec_mask)v ^ (vec_mask)vec_of(make_scalar(0, (real)-0.0)));
}

/* i v. A loop of complex products is faster if it sums re(a) b and im(a) b apart, and applies this once. */
static inline vec vec_times_i(vec v)
{
    return vec_swap_parts(vec_conj_if(true, v));
}

/* a b + c, scalar by scalar. */
static inline vec vec_mul_add(vec a, vec b, vec c)
{
    return IS_COMPLEX ? vec_real_parts(a) * b + (vec_imag_parts(a) * vec_times_i(b) + c) : a * b + c;
}

static inline vec vec_mul(vec a, vec b)
{
    return IS_COMPLEX ? vec_real_parts(a) * b + vec_imag_parts(a) * vec_times_i(b) : a * b;
}

/* alpha v, as `scaled` does it. */
static inline vec vec_scaled(scalar alpha, vec v)
{
    return imag_part(alpha) == 0 ? real_part(alpha) * v : vec_mul(vec_of(alpha), v);
}

#define LANE_2_AWAY(i) (((i) ^ 2) % REAL_LANES)
#define LANE_4_AWAY(i) (((i) ^ 4) % REAL_LANES)
#define LANE_8_AWAY(i) (((i) ^ 8) % REAL_LANES)

/* The sum of the LANES scalars, by halves. */
static inline scalar vec_sum(vec v)
{
    if (REAL_LANES > 8)
        v += __builtin_shufflevector(v, v, EACH_LANE(LANE_8_AWAY));
    if (REAL_LANES > 4)
        v += __builtin_shufflevector(v, v, EACH_LANE(LANE_4_AWAY));
    if (REAL_LANES > 2)
        v += __builtin_shufflevector(v, v, EACH_LANE(LANE_2_AWAY));
    return IS_COMPLEX ? make_scalar(v[0], v[1]) : make_scalar(v[0] + v[1], 0);
}

#endif
