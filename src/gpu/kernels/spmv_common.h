/* What the kernels of y = alpha a x + beta y share. */
#ifndef SPMV_COMMON_H
#define SPMV_COMMON_H

#include "dialect.h"
#include "spmv_shapes.h"

/* Left to itself, CUDA's compiler works an address out afresh for every load that uses it. */
#ifdef ON_CUDA
#define KEEP_ADDRESS(p) asm("" : "+l"(p))
#else
#define KEEP_ADDRESS(p) ((void)0)
#endif

/* In a private copy, a slot with no entry holds -0 and takes no part. A stored -0 is copied as 0. */
#define ABSENT_BITS ((real_bits)1 << (REAL_BITS - 1))
#define ABSENT make_scalar(real_from_bits(ABSENT_BITS), 0)

ALWAYS_INLINE bool is_absent(scalar v)
{
    return bits_of(real_part(v)) == ABSENT_BITS;
}

ALWAYS_INLINE scalar present(scalar v)
{
    return make_scalar(is_absent(v) ? 0 : real_part(v), imag_part(v));
}

/* Whether ALIGNED makes a difference. */
#if IS_COMPLEX && !defined(ON_OPENCL)
#define HAS_WHOLE_LOADS 1
#else
#define HAS_WHOLE_LOADS 0
#endif

ALWAYS_INLINE scalar load_scalar(GLOBAL const scalar *p, int options)
{
#if HAS_WHOLE_LOADS
    if ((options & ALIGNED) && REAL_BITS == 64)
        return (options & STREAMING ? load_pack_streaming(p) : load_pack(p)).at[0];
    if (options & ALIGNED) {
        const uint64_t *whole = (const uint64_t *)p;
        const uint64_t bits = options & STREAMING ? load_streaming(whole) : load_readonly(whole);
        return make_scalar(real_from_bits((real_bits)bits), real_from_bits((real_bits)(bits >> 32)));
    }
#endif
    return options & STREAMING ? load_streaming(p) : load_readonly(p);
}

/* x is conjugated if exactly one of a and x is, since `finish` conjugates the sum for a. */
ALWAYS_INLINE bool flips_x(int options)
{
    return ((options & CONJUGATE_A) != 0) != ((options & CONJUGATE_X) != 0);
}

ALWAYS_INLINE scalar load_x(GLOBAL const scalar *x, int64_t stride, int64_t j, int options)
{
    return conj_if(flips_x(options), load_scalar(x + j * stride, options & ALIGNED));
}

/* *y = alpha sum + beta *y. A factor on the device may turn out to be zero, and then the sum is dropped. */
ALWAYS_INLINE void finish(scalar alpha, scalar sum, scalar beta, GLOBAL scalar *y, int options)
{
    *y = blend(alpha, is_zero(alpha) ? ZERO : conj_if(options & CONJUGATE_A, sum), beta, y);
}

ALWAYS_INLINE int64_t block_in_sweep(int options)
{
    return options & BACKWARDS ? block_count() - 1 - block_id() : block_id();
}

/* Whether a view takes the stored entry at this column minus row. */
ALWAYS_INLINE bool is_in_view(int view, int64_t offset)
{
    return offset == 0 ? !(view & VIEW_UNIT) : !(view & (offset > 0 ? VIEW_LOWER : VIEW_UPPER));
}

#endif
