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
    return (vec_mask)(IS_COMPLEX ? vec_abs(scale * size + scale * vec_swap_parts(size)) : size);
}

static inline vec_mask larger(vec_mask a, vec_mask b)
{
    vec_mask result;
    for (int i = 0; i < REAL_LANES; i++)
        result[i] = a[i] > b[i] ? a[i] : b[i];
    return result;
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
    real_bits largest = v[0];
    for (int i = 1; i < REAL_LANES; i++)
        largest = v[i] > largest ? v[i] : largest;
    return largest;
}

/* The first of x's elements whose magnitude is `least` or more. There is one. */
static int64_t first_reaching(const scalar *x, int64_t count, real scale, real_bits least)
{
    int64_t i = 0;
    while (i + 2 * CHAINS * LANES < count &&
           largest_lane(
               (vec_mask)reduce_block(REDUCE_IAMAX, x + i, x + i, 2 * CHAINS * LANES, scale).direct) < least)
        i += 2 * CHAINS * LANES;
    for (;; i += LANES) {
        const vec_mask reached = magnitudes(vec_load_first(x + i, min_of(count - i, LANES)), scale) >= least;
        const real_bits from_end = largest_lane(reached & (REAL_LANES - LANE_NUMBERS));
        if (from_end > 0)
            return i + (REAL_LANES - from_end) / REALS_PER_SCALAR;
    }
}

/* One pass finds the first block that holds the largest magnitude, and only that block is searched. */
static partial iamax(const reduce_problem *p, range elements, double scale)
{
    const real_bits any_nan = ((vec_mask)vec_of_real(INFINITY))[0] + 1;
    scalar buffer[BLOCK];
    real_bits best = -1;
    int64_t best_block = elements.begin;
    for (int64_t i = elements.begin; i < elements.end && best < any_nan; i += BLOCK) {
        const int64_t count = min_of(BLOCK, elements.end - i);
        const scalar *x = packed(&p->x, i, count, buffer);
        const real_bits largest =
            largest_lane((vec_mask)reduce_block(REDUCE_IAMAX, x, x, count, (real)scale).direct);
        if (largest > best) {
            best = largest < any_nan ? largest : any_nan;
            best_block = i;
        }
    }
    const int64_t count = min_of(BLOCK, elements.end - best_block);
    const int64_t index = first_reaching(packed(&p->x, best_block, count, buffer), count, (real)scale, best);
    real size;
    memcpy(&size, &best, sizeof size);
    return (partial){.re = size, .index = best_block + index};
}

KERNEL_TABLE(reduce_kernels) = {
    {[REDUCE_DOT] = dot, [REDUCE_NRM2] = squares, [REDUCE_ASUM] = asum, [REDUCE_IAMAX] = iamax}};
