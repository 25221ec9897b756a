/* A square matrix with sorted rows and a symmetric pattern is transposed by swapping each value with that of
 * its mirror image, which a search finds. This tries that, and sets *failed if it cannot be so.
 *
 * Compiled per: index. */
#include "dialect.h"
#include "index_arrays.h"

enum { ITEMS = MIRROR_ITEMS, TILE = INDEX_THREADS * ITEMS };

/* The column `wanted` lies in [begin, end) if anywhere. It is at `probe` once that range is empty, if found.
 */
typedef struct search {
    idx wanted, begin, end, probe;
    bool found;
} search;

/* Columns strictly increase, so the one seen also bounds how far away the wanted one is. The first probe is
 * usually close, so the next go at most `reach` from the last. */
ALWAYS_INLINE search narrowed(search s, idx seen, idx reach)
{
    s.found = seen == s.wanted;
    if (s.found) {
        s.end = s.begin;
    } else if (seen < s.wanted) {
        s.begin = s.probe + 1;
        s.end = s.begin + min_of(s.end - s.begin, s.wanted - seen);
        s.probe = s.begin + min_of((s.end - s.begin) >> 1, reach);
    } else {
        s.end = s.probe;
        s.begin = s.end - min_of(s.end - s.begin, seen - s.wanted);
        s.probe = s.end - 1 - min_of((s.end - s.begin) >> 1, reach);
    }
    return s;
}

/* All of a thread's searches advance together, so that their loads overlap. */
ALWAYS_INLINE void run_searches(GLOBAL const idx *columns, search *s)
{
    bool open = true;
    for (int round = 0; open; round++) {
        idx seen[ITEMS];
        UNROLL
        for (int u = 0; u < ITEMS; u++)
            seen[u] = s[u].begin < s[u].end ? columns[s[u].probe] : 0;
        open = false;
        UNROLL
        for (int u = 0; u < ITEMS; u++) {
            if (s[u].begin < s[u].end)
                s[u] = narrowed(s[u], seen[u], round < 2 ? round + 1 : IDX_MAX);
            open |= s[u].begin < s[u].end;
        }
    }
}

/* Marks the rows, and starts *failed from a sample of them, which the first block takes. */
KERNEL(INDEX_THREADS)
void prepare(team t, GLOBAL void *offsets, int offsets_kind, int64_t rows, int64_t count,
             GLOBAL void *columns, GLOBAL void *marks, GLOBAL uint32_t *failed)
{
    const index_array starts = INDICES(offsets), indices = index_array_at(columns, offsets_kind);
    mark_rows_of(starts, rows, count, marks);
    bool lonely = false;
    if (block_id() == 0) {
        const int64_t i = rows * thread_id() / INDEX_THREADS, k = read_index(starts, i + 1) - 1;
        if (k >= read_index(starts, i)) {
            const int64_t j = read_index(indices, k);
            const range row = {read_index(starts, j), read_index(starts, j + 1)};
            const int64_t image = first_at_least(indices, row, i);
            lonely = image == row.end || read_index(indices, image) != i;
        }
    }
    lonely = block_any(t, lonely);
    if (global_id() == 0)
        *failed = lonely;
}

/* Blocks take neighbouring tiles and start in order, so that the rows searched are still in the cache.
 * Reading a stale *failed only costs time. */
KERNEL(INDEX_THREADS)
void mirror(int64_t rows, int64_t count, int tiles, GLOBAL const idx *RESTRICT offsets,
            GLOBAL const idx *RESTRICT marks, GLOBAL const idx *RESTRICT columns, int base,
            GLOBAL const void *RESTRICT items, int words, int word_size, GLOBAL idx *RESTRICT new_offsets,
            GLOBAL idx *RESTRICT new_columns, GLOBAL void *RESTRICT new_items, int new_base,
            GLOBAL uint32_t *failed)
{
    if (*failed)
        return;
    const int64_t end = min_of((block_id() + 1) * tiles * TILE, count);
    for (int64_t first = block_id() * tiles * TILE + thread_id(); first < end; first += TILE) {
        idx at[ITEMS], j[ITEMS];
        search s[ITEMS];
        bool bad = false;
        UNROLL
        for (int u = 0; u < ITEMS; u++) {
            at[u] = (idx)(first + u * INDEX_THREADS < end ? first + u * INDEX_THREADS : first);
            j[u] = columns[at[u]] - base;
            s[u].begin = offsets[j[u]] - base;
            s[u].end = offsets[j[u] + 1] - base;
        }
        UNROLL
        for (int u = 0; u < ITEMS; u++) {
            const idx i = marked_row(offsets, marks, base, at[u]), earlier = at[u] - (offsets[i] - base);
            bad |= earlier > 0 && columns[at[u] - 1] - base >= j[u];
            /* In a stencil the image is as far from its row's end as the entry is from its row's start. */
            s[u].probe = j[u] == i ? at[u] : max_of(s[u].end - 1 - earlier, s[u].begin);
            s[u].wanted = i + base;
            s[u].found = false;
            new_columns[at[u]] = j[u] + new_base;
        }
        run_searches(columns, s);
        UNROLL
        for (int u = 0; u < ITEMS; u++)
            bad |= !s[u].found;
        if (bad) {
            store_fresh(failed, 1u);
            return;
        }
        for (int w = 0; w < words; w++) {
            uint64_t moved[ITEMS];
            UNROLL
            for (int u = 0; u < ITEMS; u++)
                moved[u] = items ? load_word(items, word_size, (int64_t)s[u].probe * words + w)
                                 : (uint64_t)s[u].probe;
            UNROLL
            for (int u = 0; u < ITEMS; u++)
                store_word(new_items, word_size, (int64_t)at[u] * words + w, moved[u]);
        }
    }
    FOR_EACH_THREAD(row, rows + 1)
        new_offsets[row] = offsets[row] - base + new_base;
}
