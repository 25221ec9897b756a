/* A square matrix with sorted rows and a symmetric pattern is transposed by swapping each value with that of
 * its mirror image, which a search finds. This tries that, and sets *failed as soon as it cannot be so.
 *
 * Compiled per: index. */
#include "dialect.h"
#include "index_arrays.h"

enum { TILE = INDEX_THREADS * INDEX_ITEMS };

/* The position of `column` among those from `begin` to `end`, or -1. */
static inline idx position_of(GLOBAL const idx *columns, idx begin, idx end, idx column)
{
    for (idx left = end - begin; left > 1; left -= left >> 1)
        begin += columns[begin + (left >> 1)] <= column ? left >> 1 : 0;
    return begin < end && columns[begin] == column ? begin : -1;
}

/* Each step is taken for all of a thread's entries before the next, so that their loads overlap. */
KERNEL(INDEX_THREADS)
void mirror(int64_t rows, int64_t count, GLOBAL const idx *RESTRICT offsets, GLOBAL const idx *RESTRICT marks,
            GLOBAL const idx *RESTRICT columns, int base, GLOBAL const void *RESTRICT items, int words,
            int word_size, GLOBAL idx *RESTRICT new_offsets, GLOBAL idx *RESTRICT new_columns,
            GLOBAL void *RESTRICT new_items, int new_base, GLOBAL uint32_t *failed)
{
    FOR_EACH_BLOCK(tile, divide_up(count, TILE)) {
        if (load_fresh(failed))
            return;
        idx at[INDEX_ITEMS], i[INDEX_ITEMS], j[INDEX_ITEMS], begin[INDEX_ITEMS], end[INDEX_ITEMS];
        idx image[INDEX_ITEMS], guessed[INDEX_ITEMS];
        bool bad = false;
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++) {
            at[u] = (idx)min_of(tile * TILE + u * INDEX_THREADS + thread_id(), count - 1);
            j[u] = columns[at[u]] - base;
            begin[u] = offsets[j[u]] - base;
            end[u] = offsets[j[u] + 1] - base;
        }
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++)
            i[u] = marked_row(offsets, marks, base, at[u]);
        /* In a stencil the image is as far from its row's end as the entry is from its row's start. */
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++) {
            const idx earlier = at[u] - (offsets[i[u]] - base);
            bad |= earlier > 0 && columns[at[u] - 1] - base >= j[u];
            image[u] = end[u] - 1 - earlier;
            guessed[u] = image[u] >= begin[u] ? columns[image[u]] - base : -1;
        }
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++) {
            if (guessed[u] != i[u])
                image[u] = position_of(columns, begin[u], end[u], i[u] + base);
            bad |= image[u] < 0;
        }
        if (bad) {
            store_fresh(failed, 1u);
            return;
        }
        for (int w = 0; w < words; w++) {
            uint64_t moved[INDEX_ITEMS];
            UNROLL
            for (int u = 0; u < INDEX_ITEMS; u++)
                moved[u] =
                    items ? load_word(items, word_size, (int64_t)image[u] * words + w) : (uint64_t)image[u];
            UNROLL
            for (int u = 0; u < INDEX_ITEMS; u++)
                store_word(new_items, word_size, (int64_t)at[u] * words + w, moved[u]);
        }
        UNROLL
        for (int u = 0; u < INDEX_ITEMS; u++)
            new_columns[at[u]] = j[u] + new_base;
    }
    FOR_EACH_THREAD(row, rows + 1)
        new_offsets[row] = offsets[row] - base + new_base;
}
