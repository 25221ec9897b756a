/* The blocks of sorted rows. Of a block's entries in one row, the first works for all, and searches the
 * block's other rows. The first entry of the whole block is its head, so a block's number is that of the
 * heads before it.
 *
 * Compiled per: index. */
#include "dialect.h"
#include "index_arrays.h"

#include "core/view_rules.h"

/* Where row i reaches the column `left`. If its blocks are full, that is `earlier` entries in. */
static inline idx reach(GLOBAL const idx *offsets, GLOBAL const idx *columns, idx i, idx left, idx earlier)
{
    const idx start = offsets[i], end = offsets[i + 1];
    if (earlier < end - start && columns[start + earlier] == left)
        return start + earlier;
    const range row = {start, end};
    return (idx)first_at_least(index_array_at(columns, INDEX_BITS == 64 ? WIDE_KIND : 0), row, left);
}

KERNEL(INDEX_THREADS)
void mark_blocks(GLOBAL const idx *RESTRICT offsets, GLOBAL const idx *RESTRICT rows,
                 GLOBAL const idx *RESTRICT columns, int64_t count, idx side, GLOBAL idx *RESTRICT heads)
{
    FOR_EACH_THREAD(t, count) {
        const idx i = rows[t], left = columns[t] / side * side, earlier = (idx)t - offsets[i];
        bool is_head = earlier == 0 || columns[t - 1] < left;
        for (idx above = i - 1, top = i / side * side; is_head && above >= top; above--) {
            const idx at = reach(offsets, columns, above, left, earlier);
            is_head = at == offsets[above + 1] || columns[at] - left >= side;
        }
        heads[t] = is_head;
    }
}

/* `numbers` counts the heads before each entry. */
KERNEL(INDEX_THREADS)
void place_entries(GLOBAL const idx *RESTRICT offsets, int64_t block_rows, GLOBAL const idx *RESTRICT rows,
                   GLOBAL const idx *RESTRICT columns, int64_t count, idx side, int by_column,
                   GLOBAL const idx *RESTRICT numbers, GLOBAL idx *RESTRICT new_offsets,
                   GLOBAL idx *RESTRICT new_columns, GLOBAL void *places, int places_kind)
{
    FOR_EACH_THREAD(i, block_rows + 1)
        new_offsets[i] = numbers[offsets[i * side]];
    FOR_EACH_THREAD(t, count) {
        const idx i = rows[t], column = columns[t] / side, left = column * side,
                  earlier = (idx)t - offsets[i];
        if (earlier > 0 && columns[t - 1] >= left)
            continue;
        const idx top = i / side * side, end = offsets[i + 1];
        idx k = numbers[offsets[top]];
        for (idx row = top; row < top + side; row++) {
            const idx before = numbers[offsets[row]];
            if (numbers[offsets[row + 1]] > before)
                k += numbers[reach(offsets, columns, row, left, earlier)] - before;
        }
        if (numbers[t + 1] > numbers[t])
            new_columns[k] = column;
        for (int64_t own = t; own < end && columns[own] - left < side; own++)
            write_index(INDICES(places), own,
                        (int64_t)k * side * side +
                            place_in_block(side, by_column, i - top, columns[own] - left));
    }
}
