/* Cuts a CSR matrix into tiles, and finishes the rows that were cut. A step is an entry or the end of a row,
 * and tile t starts after t * span steps, or at the start of the row that it would then cut if that is short.
 *
 * Compiled per: type, index. */
#include "dialect.h"

enum { CARRY_LANES = 8 };

/* *longest starts as zero. */
KERNEL(256) void find_longest_row(team t, int64_t rows, GLOBAL const idx *offsets, GLOBAL int *longest)
{
    int own = 0;
    FOR_EACH_THREAD(i, rows)
        own = max_of(own, (int)min_of(offsets[i + 1] - offsets[i], INT32_MAX));
    own = block_max(t, own);
    if (thread_id() == 0)
        fetch_max(longest, own);
}

KERNEL(256)
void cut_tiles(int64_t rows, int base, GLOBAL const idx *offsets, int64_t tiles, int span, int longest_whole,
               GLOBAL idx *cuts)
{
    FOR_EACH_THREAD(t, tiles + 1) {
        const int64_t steps = t * span + base;
        int64_t row = 0;
        for (int64_t count = rows + 1; count > 1; count -= count / 2)
            row += offsets[row + count / 2] + row + count / 2 <= steps ? count / 2 : 0;
        const idx start = offsets[row];
        const bool inside = row < rows && offsets[row + 1] - start > longest_whole && steps - row > start;
        cuts[2 * t] = (idx)row;
        cuts[2 * t + 1] = (idx)(inside ? steps - row : start) - base;
    }
}

/* The tile in which a cut row ends has stored its own part. A group for each tile and column adds the rest.
 */
KERNEL(256)
void add_carries(team t, int base, GLOBAL const idx *offsets, int64_t tiles, int span, GLOBAL const idx *cuts,
                 int64_t columns, GLOBAL const scalar *carries, FACTOR(alpha), GLOBAL scalar *c,
                 int64_t row_stride, int64_t col_stride)
{
    const scalar alpha = FACTOR_VALUE(alpha);
    const int64_t group = global_id() / CARRY_LANES, tile = min_of(group / columns, tiles - 1);
    const int64_t column = group - tile * columns, row = cuts[2 * tile], start = offsets[row] - base;
    const bool live =
        column < columns && cuts[2 * tile + 1] > start && cuts[2 * tile + 2] > row && !is_zero(alpha);
    scalar sum = ZERO;
    if (live) {
        UNROLL_BY(8)
        for (int64_t from = (start + row) / span + thread_id() % CARRY_LANES; from < tile;
             from += CARRY_LANES)
            sum = add(sum, carries[from * columns + column]);
    }
    sum = group_sum(t, sum, CARRY_LANES);
    if (live && thread_id() % CARRY_LANES == 0) {
        GLOBAL scalar *to = c + row * row_stride + column * col_stride;
        *to = add(*to, scaled(alpha, sum));
    }
}
