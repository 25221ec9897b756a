/* c = alpha a b + beta c for rows of about equal length, with no shared memory. A row has `splits` groups of
 * lanes, which take its entries in turn and then add up their sums.
 *
 * Compiled per: type, index.
 * Variants: FIT = 0 1 2; SLOTS = 1 2 3 4. */
#include "spmm_slices.h"

/* Adds `count` entries, from k on and `splits` apart. Positions count back from the row's end, and with
 * `checks` they may pass it. */
ALWAYS_INLINE void add_entries(const spmm_shape *s, const worker *w, GLOBAL const idx *RESTRICT columns,
                               GLOBAL const scalar *RESTRICT values, idx k, int splits, int count,
                               bool checks, slice *sum)
{
    scalar a[IN_FLIGHT];
    slice x[IN_FLIGHT];
    UNROLL
    for (int u = 0; u < IN_FLIGHT; u++)
        if (u < count) {
            const idx at = checks && u > 0 ? min_of(k + u * splits, -1) : k + u * splits;
            a[u] = values[at];
            x[u] = load_slice(s, w, columns[at]);
        }
    UNROLL
    for (int u = 0; u < IN_FLIGHT; u++)
        if (u < count)
            add_product(s, sum, !checks || u == 0 || k + u * splits < 0, a[u], &x[u]);
}

/* The lanes and `splits` are powers of two, and fit a warp together. */
KERNEL(256)
void multiply_rows(team t, spmm_shape s, int64_t rows, int splits, GLOBAL const idx *RESTRICT offsets,
                   GLOBAL const idx *RESTRICT columns, GLOBAL const scalar *RESTRICT values, FACTOR(alpha),
                   GLOBAL const scalar *RESTRICT b, FACTOR(beta), GLOBAL scalar *RESTRICT c)
{
    const uint32_t block = (uint32_t)block_id(), panels = (uint32_t)s.panels;
    const uint32_t band = panels > 1 ? block / panels : block;
    const int lanes = lanes_of(&s), split = (thread_id() >> highest_bit((uint32_t)lanes)) & (splits - 1);
    const int64_t row =
        ((int64_t)band * block_size() + thread_id()) >> highest_bit((uint32_t)(lanes * splits));
    const worker w = make_worker(&s, block - band * panels, thread_id() & (lanes - 1), b, c,
                                 FACTOR_VALUE(alpha), FACTOR_VALUE(beta));
    const idx begin = offsets[min_of(row, rows)], end = offsets[min_of(row + 1, rows)];
    columns += end - s.base;
    values += end - s.base;

    slice sum = zero_slice();
    idx k = is_zero(w.alpha) ? 0 : begin - end + split;
    NO_UNROLL
    for (; k + (IN_FLIGHT - 1) * splits < 0; k += IN_FLIGHT * splits)
        add_entries(&s, &w, columns, values, k, splits, IN_FLIGHT, false, &sum);
    if (k < 0)
        add_entries(&s, &w, columns, values, k, splits, IN_FLIGHT - 1, true, &sum);
    for (int apart = lanes; apart < lanes * splits; apart *= 2) {
        UNROLL
        for (int h = 0; h < HELD; h++)
            sum.at[h] = add(sum.at[h], warp_shuffle_xor(t, sum.at[h], apart));
        warp_sync(t);
    }
    if (row < rows && split == 0)
        store_row(&s, &w, row, &sum);
}
