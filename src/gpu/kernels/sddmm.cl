/* A dense product sampled at a pattern. Each thread owns one entry. LANES neighbours share their dot
 * products, so that they read whole sectors, and then hand each sum to its owner.
 *
 * Compiled per: type, index.
 * Variants: PACKED = 0 1; LANES = 1 4 8.
 *
 * If PACKED, the dense rows consist of aligned packs. */
#include "dialect.h"

enum { PIECE = PACKED ? PACK : 1 };

/* The row that holds this stored position, searched outwards from a guess. */
ALWAYS_INLINE idx row_holding(GLOBAL const idx *RESTRICT offsets, idx rows, idx position, idx guess)
{
    idx low = guess, high = guess + 1;
    for (int64_t reach = 2; offsets[low] > position; reach *= 4) {
        high = low;
        low = (idx)max_of(low - reach, 0);
    }
    for (int64_t reach = 2; offsets[high] <= position; reach *= 4) {
        low = high;
        high = (idx)min_of(high + reach, rows);
    }
    for (idx count = high - low; count > 1; count -= count / 2)
        low += offsets[low + count / 2] <= position ? count / 2 : 0;
    return low;
}

ALWAYS_INLINE pack load_piece(GLOBAL const scalar *from)
{
#if PACKED
    return load_pack(from);
#else
    pack v;
    v.at[0] = *from;
    return v;
#endif
}

/* Lane u of a group gets the sum of the group's sums[u]. */
ALWAYS_INLINE scalar hand_over(team t, scalar *sums)
{
    UNROLL
    for (int apart = LANES / 2; apart > 0; apart /= 2) {
        const bool upper = thread_id() & apart;
        UNROLL
        for (int u = 0; u < apart; u++) {
            const scalar given = upper ? sums[u] : sums[u + apart], kept = upper ? sums[u + apart] : sums[u];
            sums[u] = add(kept, warp_shuffle_xor(t, given, apart));
            warp_sync(t);
        }
    }
    return sums[0];
}

/* `flags` has 1 if the left factor is conjugated, 2 for the right one and 4 for the values. */
KERNEL(256)
void sample(team t, idx rows, int64_t entries, int base, GLOBAL const idx *RESTRICT offsets,
            GLOBAL const idx *RESTRICT columns, GLOBAL const idx *RESTRICT sources,
            GLOBAL const uint8_t *RESTRICT takes, GLOBAL scalar *RESTRICT values, int flags, int64_t depth,
            FACTOR(alpha), GLOBAL const scalar *RESTRICT left, int64_t left_stride, int64_t left_step,
            GLOBAL const scalar *RESTRICT right, int64_t right_stride, int64_t right_step, FACTOR(beta))
{
    SHARED idx own_rows[256], own_columns[256];
    const scalar alpha = FACTOR_VALUE(alpha), beta = FACTOR_VALUE(beta);
    const int64_t k = min_of(global_id(), entries - 1);
    const int64_t guess = (int64_t)((float)k * ((float)rows / (float)entries));
    own_columns[thread_id()] = load_streaming(columns + k) - base;
    own_rows[thread_id()] = row_holding(offsets, rows, (idx)(k + base), (idx)min_of(guess, rows - 1));
    warp_sync(t);

    const int first = thread_id() & -LANES;
    scalar sums[LANES];
    UNROLL
    for (int u = 0; u < LANES; u++)
        sums[u] = ZERO;
    for (int64_t l = thread_id() % LANES * PIECE; l < depth && !is_zero(alpha); l += LANES * PIECE) {
        GLOBAL const scalar *x_at = left + (PACKED ? l : l * left_step);
        GLOBAL const scalar *y_at = right + (PACKED ? l : l * right_step);
        pack x;
        UNROLL
        for (int u = 0; u < LANES; u++) {
            const pack y = load_piece(y_at + own_columns[first + u] * right_stride);
            if (u == 0 || own_rows[first + u] != own_rows[first + u - 1])
                x = load_piece(x_at + own_rows[first + u] * left_stride);
            UNROLL
            for (int h = 0; h < PIECE; h++)
                sums[u] = mul_add(conj_if((flags ^ flags >> 1) & 1, x.at[h]), y.at[h], sums[u]);
        }
    }
    const scalar product = scaled(alpha, conj_if(flags & 2, hand_over(t, sums)));
    if (global_id() < entries && !(takes && takes[k])) {
        GLOBAL scalar *to = values + (sources ? sources[k] : k);
        *to = blend(ONE, conj_if(flags & 4, product), conj_if(flags & 4, beta), to);
    }
}
