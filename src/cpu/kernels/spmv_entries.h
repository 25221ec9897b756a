/* Sums of one row of CSR. */
#ifndef CPU_KERNELS_SPMV_ENTRIES_H
#define CPU_KERNELS_SPMV_ENTRIES_H

#include "cpu/kernels/spmv_vec.h"
#include "cpu/kernels/tiles.h"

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
    return vec_gather(e.x, e.columns + k, sizeof(idx));
}

ALWAYS_INLINE scalar product_at(entries e, int64_t k)
{
    return mul(e.values[k], e.x[e.columns[k]]);
}

ALWAYS_INLINE scalar pair_at(entries e, int64_t k)
{
    const scalar first = mul(e.values[k], e.x[lane_index(e.columns + k, sizeof(idx), 0)]);
    return mul_add(e.values[k + 1], e.x[lane_index(e.columns + k, sizeof(idx), 1)], first);
}

ALWAYS_INLINE scalar sum_row(entries e, int64_t k, int64_t end)
{
    scalar sum = ZERO;
    if (LANES > 1 && end - k >= max_of(LANES, 8)) {
        vec sums = vec_mul(vec_load(e.values + k), gather(e, k));
        for (k += LANES; k + LANES <= end; k += LANES)
            sums += vec_mul(vec_load(e.values + k), gather(e, k));
        sum = vec_sum(sums);
    }
    for (; end - k >= 4; k += 4)
        sum = add(sum, add(pair_at(e, k), pair_at(e, k + 2)));
    if ((end - k) & 2)
        sum = add(sum, pair_at(e, k));
    return (end - k) & 1 ? add(sum, product_at(e, end - 1)) : sum;
}

#endif
