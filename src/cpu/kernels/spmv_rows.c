/* y = alpha a x + beta y from CSR arrays in place.
 *
 * A loop over one row's entries ends on a branch that cannot be predicted, and leaves most of a vector idle.
 * So short rows go in two steps: the products of a run of entries, heedless of rows, into a small buffer;
 * then the sums of LANES rows at once, with masks in place of branches.
 *
 * Compiled per: type, index, isa. */
#include "cpu/kernels/spmv_vec.h"

enum {
    /* Products in the buffer, which shares the first-level cache with x. */
    RUN = 8192 / sizeof(scalar),
    /* Vectors summed from every row of a run without asking whether it is that long. */
    MAX_DEPTH = 4,
    /* Entries between a prefetch and its use. */
    AHEAD = 4096 / sizeof(scalar)
};

/* Entries and x, each shifted so that offsets and columns of either base index them. */
typedef struct entries {
    const idx *columns;
    const scalar *values, *x;
} entries;

static inline entries entries_of(const csr *a, const void *x)
{
    return (entries){(const idx *)a->columns - a->base, (const scalar *)a->values - a->base,
                     (const scalar *)x - a->base};
}

ALWAYS_INLINE vec gather(entries e, int64_t k)
{
    __builtin_prefetch(e.values + k + AHEAD);
    __builtin_prefetch(e.columns + k + AHEAD);
    vec v = VEC_ZERO;
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++)
        v = vec_load_lane(v, lane, e.x + e.columns[k + lane]);
    return v;
}

ALWAYS_INLINE scalar short_sum(entries e, int64_t k, int64_t end, scalar sum)
{
    for (; k < end; k++)
        sum = mul_add(e.values[k], e.x[e.columns[k]], sum);
    return sum;
}

static scalar long_sum(entries e, int64_t k, int64_t end)
{
    vec even = VEC_ZERO, odd = VEC_ZERO;
    for (; k + LANES <= end; k += LANES) {
        const vec sum = vec_mul_add(vec_load(e.values + k), gather(e, k), even);
        even = odd;
        odd = sum;
    }
    return short_sum(e, k, end, vec_sum(even + odd));
}

static void multiply_singly(entries e, const idx *offsets, range rows, const spmv_vectors *v)
{
    const scalar alpha = scalar_of(v->alpha), beta = scalar_of(v->beta);
    scalar *y = v->y;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t k = offsets[i], end = offsets[i + 1];
        const scalar sum = end - k < 16 ? short_sum(e, k, end, ZERO) : long_sum(e, k, end);
        y[i] = blend(alpha, sum, beta, y + i);
    }
}

static inline void form_products(entries e, int64_t k, int64_t end, int64_t limit, scalar *products)
{
    for (; k < end && k + LANES <= limit; k += LANES, products += LANES)
        vec_store(products, vec_mul(vec_load(e.values + k), gather(e, k)));
    for (; k < end; k++)
        *products++ = mul(e.values[k], e.x[e.columns[k]]);
}

/* sum + the first `count` scalars, which may be any number. The whole vector must be readable. */
ALWAYS_INLINE vec add_first(vec sum, const scalar *from, vec_mask taken, real_bits count)
{
    const vec v = vec_load(from);
#if VEC_BYTES == 64 && REAL_BITS == 64
    return _mm512_mask_add_pd(sum, _mm512_cmplt_epi64_mask((__m512i)taken, _mm512_set1_epi64(count)), sum, v);
#elif VEC_BYTES == 64
    return _mm512_mask_add_ps(sum, _mm512_cmplt_epi32_mask((__m512i)taken, _mm512_set1_epi32(count)), sum, v);
#else
    return sum + vec_select(taken < count, v, VEC_ZERO);
#endif
}

#define FIRST_OF_PAIR(i) (2 * (i) - (i) % REALS_PER_SCALAR)
#define SECOND_OF_PAIR(i) ((FIRST_OF_PAIR(i) + REALS_PER_SCALAR) % (2 * REAL_LANES))

/* Lane r of the result is the sum of the lanes of v[r]. */
ALWAYS_INLINE vec sum_each(vec v[LANES])
{
#pragma GCC unroll 4
    for (int count = LANES / 2; count > 0; count /= 2)
#pragma GCC unroll 8
        for (int r = 0; r < count; r++)
            v[r] = __builtin_shufflevector(v[2 * r], v[2 * r + 1], EACH_LANE(FIRST_OF_PAIR)) +
                   __builtin_shufflevector(v[2 * r], v[2 * r + 1], EACH_LANE(SECOND_OF_PAIR));
    return v[0];
}

/* The sums of LANES rows, whose products are indexed by their offsets. */
ALWAYS_INLINE vec sum_rows(const scalar *products, const idx *offsets, int depth)
{
    vec sums[LANES];
#pragma GCC unroll 16
    for (int r = 0; r < LANES; r++) {
        const scalar *row = products + offsets[r];
        const real_bits length = offsets[r + 1] - offsets[r];
        vec_mask taken = LANE_NUMBERS / REALS_PER_SCALAR;
        sums[r] = add_first(VEC_ZERO, row, taken, length);
        for (int k = LANES, end = max_of(length, depth * LANES); k < end; k += LANES)
            sums[r] = add_first(sums[r], row + k, taken += LANES, length);
    }
    return sum_each(sums);
}

static void multiply_run(entries e, const idx *offsets, range rows, int64_t limit, const spmv_vectors *v)
{
    _Alignas(VEC_BYTES) scalar products[RUN + MAX_DEPTH * LANES];
    const scalar alpha = scalar_of(v->alpha), beta = scalar_of(v->beta);
    const int64_t first = offsets[rows.begin], count = offsets[rows.end] - first;
    const int depth =
        min_of(MAX_DEPTH, (uint32_t)(count + count / 4) / (uint32_t)(rows.end - rows.begin) / LANES + 1);
    scalar *y = v->y;
    form_products(e, first, first + count, limit, products);
    for (int64_t i = rows.begin; i < rows.end; i += LANES)
        vec_finish(alpha, sum_rows(products - first, offsets + i, depth), beta, y + i, LANES);
}

static void multiply(const csr *a, range rows, const spmv_vectors *v)
{
    const entries e = entries_of(a, v->x);
    const idx *offsets = a->offsets;
    int64_t i = rows.begin;
    while (LANES >= 4 && i + LANES <= rows.end) {
        const int64_t last = min_of(rows.end, i + RUN) - LANES;
        int64_t end = i;
        while (end <= last && offsets[end + LANES] - offsets[i] <= RUN)
            end += LANES;
        if (end > i)
            multiply_run(e, offsets, (range){i, end}, a->entries + a->base, v);
        else
            multiply_singly(e, offsets, (range){i, end += LANES}, v);
        i = end;
    }
    multiply_singly(e, offsets, (range){i, rows.end}, v);
}

static void sum_piece(const csr *a, range positions, const void *x, row_piece *piece)
{
    const scalar sum = long_sum(entries_of(a, x), positions.begin + a->base, positions.end + a->base);
    memcpy(piece->sum, &sum, sizeof sum);
}

static void join_pieces(const row_piece *pieces, int count, const spmv_vectors *v)
{
    for (int p = 0; p < count;) {
        const int64_t row = pieces[p].row;
        scalar sum = ZERO, part;
        for (; p < count && (pieces[p].row == row || pieces[p].row < 0); p++) {
            memcpy(&part, pieces[p].sum, sizeof part);
            sum = add(sum, part);
        }
        if (row >= 0) {
            scalar *y = (scalar *)v->y + row;
            *y = blend(scalar_of(v->alpha), sum, scalar_of(v->beta), y);
        }
    }
}

KERNEL_TABLE(spmv_rows_kernels) = {multiply, sum_piece, join_pieces};
