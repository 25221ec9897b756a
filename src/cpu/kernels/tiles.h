/* Square tiles in registers, and stores that pass the caches by. */
#ifndef CPU_KERNELS_TILES_H
#define CPU_KERNELS_TILES_H

#include "cpu/kernels/simd.h"

#define UNROLLED _Pragma("GCC unroll 16")

/* The scalars of two vectors' lower halves in turn, and likewise their upper halves. */
#define ZIP_LOW(i)                                                                             \
    ((i) / REALS_PER_SCALAR % 2 * REAL_LANES + (i) / REALS_PER_SCALAR / 2 * REALS_PER_SCALAR + \
     (i) % REALS_PER_SCALAR)
#define ZIP_HIGH(i) (ZIP_LOW(i) + LANES / 2 * REALS_PER_SCALAR)

/* Processors shuffle fastest either within segments of 16 bytes, or whole segments. */
enum { SEGMENT = 16 / sizeof(scalar), SEGMENT_REALS = 16 / sizeof(real), SEGMENTS = VEC_BYTES / 16 };

/* ZIP_LOW and ZIP_HIGH within each segment. */
#define SEGMENT_ZIP_LOW(i) ((i) / SEGMENT_REALS * SEGMENT_REALS + ZIP_LOW((i) % SEGMENT_REALS))
#define SEGMENT_ZIP_HIGH(i) (SEGMENT_ZIP_LOW(i) + SEGMENT / 2 * REALS_PER_SCALAR)

/* The even segments of two vectors, and the odd ones. */
#define EVEN_SEGMENTS(i) ((i) / SEGMENT_REALS * 2 * SEGMENT_REALS + (i) % SEGMENT_REALS)
#define ODD_SEGMENTS(i) (EVEN_SEGMENTS(i) + SEGMENT_REALS)

/* Lane j of x[i] changes places with lane i of x[j]: first within the squares of one segment, then those. */
ALWAYS_INLINE void vec_transpose(vec x[LANES])
{
    vec y[LANES + 1];
    UNROLLED
    for (int round = 1; round < SEGMENT; round *= 2) {
        UNROLLED
        for (int i = 0; i < LANES; i += 2) {
            const int from = i / SEGMENT * SEGMENT + i % SEGMENT / 2;
            y[i] = __builtin_shufflevector(x[from], x[from + SEGMENT / 2], EACH_LANE(SEGMENT_ZIP_LOW));
            y[i + 1] = __builtin_shufflevector(x[from], x[from + SEGMENT / 2], EACH_LANE(SEGMENT_ZIP_HIGH));
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            x[i] = y[i];
    }
    UNROLLED
    for (int round = 1; round < SEGMENTS; round *= 2) {
        UNROLLED
        for (int i = 0; i < LANES / 2; i++) {
            const int from = i / SEGMENT * 2 * SEGMENT + i % SEGMENT;
            y[i] = __builtin_shufflevector(x[from], x[from + SEGMENT], EACH_LANE(EVEN_SEGMENTS));
            y[i + LANES / 2] = __builtin_shufflevector(x[from], x[from + SEGMENT], EACH_LANE(ODD_SEGMENTS));
        }
        UNROLLED
        for (int i = 0; i < LANES; i++)
            x[i] = y[i];
    }
}

/* Lane i is the sum of x[i]'s lanes. */
ALWAYS_INLINE vec vec_sums(const vec x[LANES])
{
    vec y[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        y[i] = x[i];
    UNROLLED
    for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLLED
        for (int i = 0; i < half; i++)
            y[i] = __builtin_shufflevector(y[i], y[i + half], EACH_LANE(ZIP_LOW)) +
                   __builtin_shufflevector(y[i], y[i + half], EACH_LANE(ZIP_HIGH));
    }
    return y[0];
}

/* As vec_load_first and vec_store_first, for scalars that fit `bytes`: a constant, 16, 32 or a whole vector.
 */
ALWAYS_INLINE vec vec_load_within(const scalar *from, int64_t count, int bytes)
{
#if VEC_BYTES == 64
    const __mmask8 mask = (1U << (count * sizeof(scalar) / 4)) - 1;
    if (bytes == 16)
        return (vec)_mm512_zextps128_ps512(_mm_maskz_loadu_ps(mask, from));
    if (bytes == 32)
        return (vec)_mm512_zextps256_ps512(_mm256_maskz_loadu_ps(mask, from));
#endif
    (void)bytes;
    return vec_load_first(from, count);
}

ALWAYS_INLINE void vec_store_within(scalar *to, vec v, int64_t count, int bytes)
{
#if VEC_BYTES == 64
    const __mmask8 mask = (1U << (count * sizeof(scalar) / 4)) - 1;
    if (bytes == 16)
        _mm_mask_storeu_ps(to, mask, _mm512_castps512_ps128((__m512)v));
    else if (bytes == 32)
        _mm256_mask_storeu_ps(to, mask, _mm512_castps512_ps256((__m512)v));
    else
#endif
        vec_store_first(to, v, count);
    (void)bytes;
}

/* `to` is aligned to the vector. Other threads see such stores only after end_streaming. */
static inline void vec_stream(void *to, vec v)
{
#if VEC_BYTES == 64
    INTRINSIC(_mm512_stream)(to, v);
#elif VEC_BYTES == 32
    INTRINSIC(_mm256_stream)(to, v);
#else
    vec_store(to, v);
#endif
}

static inline void end_streaming(void)
{
#if VEC_BYTES > 16
    _mm_sfence();
#endif
}

#endif
