/* Reductions. Each walks its range in blocks: vectors of partial results within a block, doubles across
 * blocks. A strided block is packed first. Compiled per: type, isa. */
#include "cpu/kernels/level1.h"
#include "cpu/kernels/simd.h"

enum {
    BLOCK = 16384 / sizeof(scalar), /* Two packed blocks fit the first cache. */
    CHAINS = 4                      /* Independent sums, to cover the latency of an addition. */
};

static const scalar *packed(const vector *v, int64_t begin, int64_t count, scalar *buffer)
{
    const scalar *from = (const scalar *)v->data + begin * v->stride;
    if (v->stride == 1)
        return from;
    for (int64_t i = 0; i < count; i++)
        buffer[i] = from[i * v->stride];
    return buffer;
}

/* |re| + |im| in both reals of each scalar, as integers: those order as the numbers do, with NaN above all.
 */
static inline vec_mask magnitudes(vec x, real scale)
{
    const vec size = vec_abs(x);
    return (vec_mask)(IS_COMPLEX ? vec_abs(scale * size + vec_swap_parts(scale * size)) : size);
}

static inline vec_mask larger(vec_mask a, vec_mask b)
{
#if VEC_BYTES == 64 && REAL_BITS == 64
    return (vec_mask)_mm512_max_epi64((__m512i)a, (__m512i)b);
#elif VEC_BYTES == 64
    return (vec_mask)_mm512_max_epi32((__m512i)a, (__m512i)b);
#elif VEC_BYTES == 32 && REAL_BITS == 32
    return (vec_mask)_mm256_max_epi32((__m256i)a, (__m256i)b);
#else
    return (vec_mask)vec_select(a > b, (vec)a, (vec)b);
#endif
}

/* A complex dot product sums x y part by part in `direct`, and x with y's parts swapped in `crossed`. */
typedef struct sums {
    vec direct, crossed;
} sums;

ALWAYS_INLINE sums take_in(reduce_kind kind, sums s, const scalar *x, const scalar *y, int64_t count,
                           real scale)
{
    const vec v = vec_load_some(x, count);
    if (kind == REDUCE_DOT) {
        const vec w = vec_load_some(y, count);
        return (sums){s.direct + v * w, IS_COMPLEX ? s.crossed + v * vec_swap_parts(w) : VEC_ZERO};
    }
    if (kind == REDUCE_IAMAX)
        return (sums){(vec)larger((vec_mask)s.direct, magnitudes(v, scale)), VEC_ZERO};
    return (sums){s.direct + (kind == REDUCE_ASUM ? vec_abs(v) : (scale * v) * (scale * v)), VEC_ZERO};
}

ALWAYS_INLINE sums joined(reduce_kind kind, sums a, sums b)
{
    if (kind == REDUCE_IAMAX)
        return (sums){(vec)larger((vec_mask)a.direct, (vec_mask)b.direct), VEC_ZERO};
    return (sums){a.direct + b.direct, a.crossed + b.crossed};
}

ALWAYS_INLINE sums reduce_block(reduce_kind kind, const scalar *x, const scalar *y, int64_t count, real scale)
{
    sums s[CHAINS] = {0};
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES)
        for (int c = 0; c < CHAINS; c++)
            s[c] = take_in(kind, s[c], x + i + c * LANES, y + i + c * LANES, LANES, scale);
    sums all = joined(kind, joined(kind, s[0], s[1]), joined(kind, s[2], s[3]));
    for (; i < count; i += LANES)
        all = take_in(kind, all, x + i, y + i, min_of(count - i, LANES), scale);
    return all;
}

static partial dot(const reduce_problem *p, range elements, double scale)
{
    (void)scale;
    const double x_sign = p->x.conjugated ? -1 : 1, y_sign = p->y.conjugated ? -1 : 1;
    scalar x_buffer[BLOCK], y_buffer[BLOCK];
    partial total = {0};
    for (int64_t i = elements.begin; i < elements.end; i += BLOCK) {
        const int64_t count = min_of(BLOCK, elements.end - i);
        const sums s = reduce_block(REDUCE_DOT, packed(&p->x, i, count, x_buffer),
                                    packed(&p->y, i, count, y_buffer), count, 1);
        const scalar direct = vec_sum(s.direct), crossed = IS_COMPLEX ? vec_sum(s.crossed) : ZERO;
        total.re += real_part(direct) - x_sign * y_sign * imag_part(direct);
        total.im += y_sign * real_part(crossed) + x_sign * imag_part(crossed);
    }
    return total;
}

ALWAYS_INLINE partial sum_of_sizes(reduce_kind kind, const reduce_problem *p, range elements, real scale)
{
    scalar buffer[BLOCK];
    partial total = {0};
    for (int64_t i = elements.begin; i < elements.end; i += BLOCK) {
        const int64_t count = min_of(BLOCK, elements.end - i);
        const scalar *x = packed(&p->x, i, count, buffer);
        const scalar sum = vec_sum(reduce_block(kind, x, x, count, scale).direct);
        total.re += (double)real_part(sum) + imag_part(sum);
    }
    return total;
}

static partial squares(const reduce_problem *p, range elements, double scale)
{
    return scale == 1 ? sum_of_sizes(REDUCE_NRM2, p, elements, 1)
                      : sum_of_sizes(REDUCE_NRM2, p, elements, (real)scale);
}

static partial asum(const reduce_problem *p, range elements, double scale)
{
    (void)scale;
    return sum_of_sizes(REDUCE_ASUM, p, elements, 1);
}

static inline real_bits largest_lane(vec_mask v)
{
    if (REAL_LANES > 8)
        v = larger(v, __builtin_shufflevector(v, v, EACH_LANE(LANE_8_AWAY)));
    if (REAL_LANES > 4)
        v = larger(v, __builtin_shufflevector(v, v, EACH_LANE(LANE_4_AWAY)));
    if (REAL_LANES > 2)
        v = larger(v, __builtin_shufflevector(v, v, EACH_LANE(LANE_2_AWAY)));
    return larger(v, __builtin_shufflevector(v, v, EACH_LANE(PARTNER_LANE)))[0];
}

/* The first of x's elements whose magnitude is `least` or more. There is one. */
static int64_t first_reaching(const scalar *x, int64_t count, real scale, real_bits least)
{
    enum { GROUP = 2 * CHAINS * LANES };
    int64_t skipped = 0;
    for (; count > GROUP &&
           largest_lane((vec_mask)reduce_block(REDUCE_IAMAX, x, x, GROUP, scale).direct) < least;
         x += GROUP) {
        skipped += GROUP;
        count -= GROUP;
    }
    count = min_of(count, GROUP);
    vec_mask to_end = {0}, left = (real_bits)(count * REALS_PER_SCALAR) - LANE_NUMBERS;
    for (int64_t i = 0; i < count; i += LANES, left -= REAL_LANES)
        to_end = larger(to_end,
                        left & (magnitudes(vec_load_first(x + i, min_of(count - i, LANES)), scale) >= least));
    return skipped + (count * REALS_PER_SCALAR - largest_lane(to_end)) / REALS_PER_SCALAR;
}

/* Each lane notes the first span in which it met its largest magnitude, so only one span is searched. */
static partial iamax(const reduce_problem *p, range elements, double scale)
{
    enum { SPAN = 128 * LANES };
    const vec_mask any_nan = (vec_mask)vec_of_real(INFINITY) + 1;
    const real_bits spans = (real_bits)divide_up(elements.end - elements.begin, SPAN);
    scalar buffer[SPAN];
    vec_mask best = (vec_mask){0} - 1, spans_left = {0};
    real_bits left = spans;
    for (int64_t i = elements.begin; i < elements.end; i += SPAN, left--) {
        const int64_t count = min_of(SPAN, elements.end - i);
        const scalar *x = packed(&p->x, i, count, buffer);
        const sums s = !IS_COMPLEX || scale == 1 ? reduce_block(REDUCE_IAMAX, x, x, count, 1)
                                                 : reduce_block(REDUCE_IAMAX, x, x, count, (real)scale);
        const vec_mask largest = -larger(-(vec_mask)s.direct, -any_nan); /* All NaNs rank alike. */
        spans_left = (vec_mask)vec_select(largest > best, (vec)(left + (vec_mask){0}), (vec)spans_left);
        best = larger(best, largest);
    }
    const real_bits top = largest_lane(best);
    const int64_t start = elements.begin + (int64_t)(spans - largest_lane(spans_left & (best == top))) * SPAN;
    const int64_t count = min_of(SPAN, elements.end - start);
    real size;
    memcpy(&size, &top, sizeof size);
    return (partial){.re = size,
                     .index = start +
                              first_reaching(packed(&p->x, start, count, buffer), count, (real)scale, top)};
}

KERNEL_TABLE(reduce_kernels) = {
    {[REDUCE_DOT] = dot, [REDUCE_NRM2] = squares, [REDUCE_ASUM] = asum, [REDUCE_IAMAX] = iamax}};
