/* y = alpha a x + beta y from BSR arrays in place. The lines of a block, be they rows or columns, are loaded
 * as vectors, so nothing is gathered.
 *
 * Compiled per: type, isa. */
#include "cpu/kernels/spmv_vec.h"

enum {
    /* Lines of a block that are summed side by side. */
    HEIGHT = 4,

    CACHE_LINE = 64 / sizeof(scalar)
};

/* One row of blocks. x is shifted so that columns of either base index it. */
typedef struct block_row {
    const void *columns;
    bool wide;
    range positions;
    const scalar *values, *x;
    scalar alpha, beta, *y;
} block_row;

/* `count` may exceed LANES. A narrower load, where a constant count allows it, splits fewer cache lines. */
ALWAYS_INLINE vec load_up_to(const scalar *from, int64_t count)
{
#if VEC_BYTES == 64
    if (__builtin_constant_p(count) && count * sizeof(scalar) <= 32) {
        const __mmask8 words = (1U << count * sizeof(scalar) / 4) - 1;
        return (vec)(count * sizeof(scalar) <= 16
                         ? _mm512_zextps128_ps512(_mm_maskz_loadu_ps(words, from))
                         : _mm512_zextps256_ps512(_mm256_maskz_loadu_ps(words, from)));
    }
#endif
    return count >= LANES ? vec_load(from) : vec_load_first(from, count);
}

/* Asks for most of what lies AHEAD of these scalars. The processor fills in the rest. */
ALWAYS_INLINE void prefetch(const scalar *from, int64_t count)
{
    for (int64_t k = 0; k == 0 || k + CACHE_LINE / 2 < count; k += CACHE_LINE)
        __builtin_prefetch(from + k + AHEAD);
}

/* Rows `first` to `first + height` of row-major blocks. */
ALWAYS_INLINE void multiply_across(const block_row *r, int64_t side, int64_t first, int height)
{
    vec sums[HEIGHT] = {0};
    for (int64_t k = r->positions.begin; k < r->positions.end; k++) {
        const scalar *x = r->x + index_at(r->columns, r->wide, k) * side;
        const scalar *values = r->values + (k * side + first) * side;
        prefetch(values, height * side);
        for (int64_t c = 0; c < side; c += LANES) {
            const vec part = load_up_to(x + c, side - c);
#pragma GCC unroll 4
            for (int h = 0; h < height; h++)
                sums[h] = vec_mul_add(load_up_to(values + h * side + c, side - c), part, sums[h]);
        }
    }
#pragma GCC unroll 4
    for (int h = 0; h < height; h++)
        r->y[first + h] = blend(r->alpha, vec_sum(sums[h]), r->beta, r->y + first + h);
}

/* Up to LANES rows, from `first`, of column-major blocks. */
ALWAYS_INLINE void multiply_down(const block_row *r, int64_t side, int64_t first)
{
    vec sums[HEIGHT] = {0};
    for (int64_t k = r->positions.begin; k < r->positions.end; k++) {
        const scalar *x = r->x + index_at(r->columns, r->wide, k) * side;
        const scalar *values = r->values + k * side * side + first;
        if (first == 0)
            prefetch(values, side * side);
        for (int64_t c = 0; c < side; c += HEIGHT)
#pragma GCC unroll 4
            for (int h = 0; h < HEIGHT; h++)
                if (c + h < side)
                    sums[h] = vec_mul_add(vec_of(x[c + h]), load_up_to(values + (c + h) * side, side - first),
                                          sums[h]);
    }
    vec_finish(r->alpha, (sums[0] + sums[1]) + (sums[2] + sums[3]), r->beta, r->y + first, side - first);
}

ALWAYS_INLINE void multiply_sized(const block_rows *a, range rows, const spmv_vectors *v, int64_t side)
{
    const csr g = a->grid;
    block_row r = {.columns = g.columns,
                   .wide = g.wide,
                   .values = g.values,
                   .x = (const scalar *)v->x - g.base * side,
                   .alpha = scalar_of(v->alpha),
                   .beta = scalar_of(v->beta)};
    for (int64_t i = rows.begin; i < rows.end; i++) {
        r.positions =
            (range){index_at(g.offsets, g.wide, i) - g.base, index_at(g.offsets, g.wide, i + 1) - g.base};
        r.y = (scalar *)v->y + i * side;
        int64_t first = 0;
        for (; a->by_column && first < side; first += LANES)
            multiply_down(&r, side, first);
        for (; side - first >= 4; first += 4)
            multiply_across(&r, side, first, 4);
        if (side - first == 3)
            multiply_across(&r, side, first, 3);
        else if (side - first == 2)
            multiply_across(&r, side, first, 2);
        else if (side - first == 1)
            multiply_across(&r, side, first, 1);
    }
}

static void multiply(const block_rows *a, range rows, const spmv_vectors *v)
{
    if (a->block == 2)
        multiply_sized(a, rows, v, 2);
    else if (a->block == 3)
        multiply_sized(a, rows, v, 3);
    else if (a->block == 4)
        multiply_sized(a, rows, v, 4);
    else
        multiply_sized(a, rows, v, a->block);
}

KERNEL_TABLE(spmv_blocks_kernels) = {multiply};
