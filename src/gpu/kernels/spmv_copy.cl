/* Refreshes a tiled copy of a view of sorted CSR. Each entry finds its value by a search in one stored row,
 * so the copy needs no map back to the stored values.
 *
 * Compiled per: type, index. */
#include "spmv_common.h"

/* The last place in [begin, end) that holds `value` or less. There is one. */
ALWAYS_INLINE idx last_up_to(GLOBAL const idx *ascending, idx begin, idx end, idx value)
{
    for (idx count = end - begin; count > 1; count -= count / 2)
        begin += ascending[begin + count / 2] <= value ? count / 2 : 0;
    return begin;
}

KERNEL(SPMV_THREADS)
void look_up_values(GLOBAL const idx *table, GLOBAL const idx *offsets, GLOBAL const idx *columns,
                    GLOBAL const uint16_t *narrow, GLOBAL scalar *values, int view,
                    GLOBAL const idx *stored_offsets, GLOBAL const idx *stored_columns,
                    GLOBAL const scalar *stored_values, int base)
{
    GLOBAL const idx *from = table + block_id() * TILE_WORDS, *to = from + TILE_WORDS;
    for (int64_t k = from[TILE_POSITION] + (int64_t)thread_id(); k < to[TILE_POSITION]; k += SPMV_THREADS) {
        const idx i = last_up_to(offsets, from[TILE_ROW], to[TILE_ROW] + to[TILE_CUTS_ROW], (idx)k);
        const idx j = from[TILE_ORIGIN] >= 0 ? from[TILE_ORIGIN] + narrow[k] : columns[k];
        const bool is_mirror = (view & VIEW_TRANSPOSED) || !is_in_view(view, j - i);
        const idx row = is_mirror ? j : i, column = is_mirror ? i : j;
        scalar v = ONE;
        if (i != j || !(view & VIEW_UNIT))
            v = stored_values[last_up_to(stored_columns, stored_offsets[row] - base,
                                         stored_offsets[row + 1] - base, column + base)];
        if (view & VIEW_HERMITIAN)
            v = i == j ? make_scalar(real_part(v), 0) : conj_if(is_mirror, v);
        values[k] = v;
    }
}
