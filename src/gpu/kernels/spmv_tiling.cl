/* Cuts a CSR matrix into tiles of about equal work, in which a row counts as one more entry.
 *
 * Compiled per: index. */
#include "dialect.h"
#include "spmv_shapes.h"

/* A tile has the rows that start in its `step` of the work, but a row longer than `longest` is cut wherever a
 * step ends. `counts` may be null. */
KERNEL(SPMV_THREADS)
void find_tiles(GLOBAL const idx *offsets, int64_t rows, int base, int64_t tiles, int64_t step,
                int64_t longest, GLOBAL idx *table, GLOBAL uint32_t *counts)
{
    FOR_EACH_THREAD(n, tiles + 1) {
        const int64_t work = n * step;
        /* The first row that starts there or later. Four-way steps halve the chain of dependent loads. */
        int64_t row = 0;
        for (int64_t end = rows; row < end;) {
            const int64_t quarter = (end - row) / 4, a = row + quarter, b = a + quarter, c = b + quarter;
            const bool past_a = offsets[a] - base + a < work, past_b = offsets[b] - base + b < work;
            const bool past_c = offsets[c] - base + c < work;
            end = past_c ? end : past_b ? c : past_a ? b : a;
            row = past_c ? c + 1 : past_b ? b + 1 : past_a ? a + 1 : row;
        }
        const int64_t start = offsets[row] - base, previous = row > 0 ? offsets[row - 1] - base : start;
        const bool cuts = start - previous > longest && work - (row - 1) < start;
        GLOBAL idx *words = table + n * TILE_WORDS;
        words[TILE_ROW] = (idx)(row - cuts);
        words[TILE_POSITION] = (idx)(cuts ? work - (row - 1) : start);
        words[TILE_CUTS_ROW] = cuts;
        words[TILE_ORIGIN] = -1;
        if (cuts && counts) {
            fetch_add(counts + CUT_ROWS, 1);
            fetch_max(counts + LONGEST_CUT_ROW, (uint32_t)min_of(start - previous, (int64_t)INT32_MAX));
        }
    }
}

/* Gives 16-bit columns to each tile whose columns lie that close together, and counts the others.
 * Without `narrow` it only counts. */
KERNEL(SPMV_THREADS)
void narrow_tiles(team t, GLOBAL idx *table, GLOBAL const idx *columns, GLOBAL uint16_t *narrow,
                  GLOBAL uint32_t *counts)
{
    GLOBAL idx *words = table + block_id() * TILE_WORDS;
    const int64_t first = words[TILE_POSITION] + (int64_t)thread_id(),
                  end = words[TILE_WORDS + TILE_POSITION];
    idx least = IDX_MAX, most = 0;
    UNROLL_BY(4)
    for (int64_t k = first; k < end; k += SPMV_THREADS) {
        const idx column = columns[k];
        least = min_of(least, column);
        most = max_of(most, column);
    }
    least = block_min(t, least);
    const bool fits = block_max(t, most) - least <= 0xffff;
    UNROLL_BY(4)
    for (int64_t k = first; narrow && fits && k < end; k += SPMV_THREADS)
        narrow[k] = (uint16_t)(columns[k] - least);
    if (thread_id() == 0 && fits && narrow)
        words[TILE_ORIGIN] = least;
    if (thread_id() == 0 && !fits)
        fetch_add(counts + WIDE_TILES, 1);
}
