/* How a block finds its own tile of one or two CSR matrices, whose items are, row after row, the entries and
 * then a mark that ends the row. That spares a small operation the launch that would place the tiles. */
#ifndef GPU_KERNELS_MERGE_PATH_H
#define GPU_KERNELS_MERGE_PATH_H

#include "dialect.h"

/* Either matrix may be absent, and then has base 0. */
typedef struct item_rows {
    GLOBAL const idx *first, *second;
    int bases; /* Their sum. */
} item_rows;

ALWAYS_INLINE int64_t first_item(item_rows m, int64_t row)
{
    const idx first = m.first ? m.first[row] : 0, second = m.second ? m.second[row] : 0;
    return row + first + second - m.bases;
}

/* The last of `count` rows that starts at or before an item. A warp narrows them WARP times a step. */
ALWAYS_INLINE int64_t warp_finds_row(team t, item_rows m, int64_t count, int64_t item)
{
    int64_t row = 0;
    for (int64_t left = count; left > 1;) {
        left = (int64_t)divide_up((uint64_t)left, WARP);
        const int64_t tried = row + (lane_id() + 1) * left;
        row += left * count_bits(ballot(t, tried < count && first_item(m, tried) <= item));
        warp_sync(t);
    }
    return row;
}

#endif
