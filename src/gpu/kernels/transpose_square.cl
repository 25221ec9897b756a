/* Transposition of a square in place, through pairs of tiles in shared memory.
 * Compiled per: type.
 * Variants: ALIGNED = 0 1. */
#include "dialect.h"

#include "transpose_tile.h"

/* A block exchanges a tile with its mirror image. Each row of tiles takes half of all the columns, from its
 * diagonal on and wrapping round, which names every pair once. 2^bunch_bits rows take turns. */
KERNEL_FITTING(768, 2)
void transpose_square(team t, int64_t n, tile_shape s, int bunch_bits, FACTOR(alpha), int conjugated,
                      GLOBAL scalar *a, int64_t pitch)
{
    LOCAL scalar *first = (LOCAL scalar *)dynamic_shared(t), *second = first + s.rows * (s.cols | 1);
    const change c = change_of(FACTOR_VALUE(alpha), conjugated);
    const int tiles = (int)s.down, pairs = tiles / 2 + 1;
    FOR_EACH_BLOCK(number, s.count) {
        const int bunch = (int)quotient(number >> bunch_bits, pairs),
                  away = (int)((number >> bunch_bits) - (int64_t)bunch * pairs);
        const int row = (bunch << bunch_bits) + ((int)number & ((1 << bunch_bits) - 1));
        const int col = row + away - (row + away >= tiles ? tiles : 0);
        const int64_t i = (int64_t)row * s.rows, j = (int64_t)col * s.cols;
        const int rows = 2 * away != tiles || row < col ? (int)min_of(n - i, s.rows) : 0;
        const int cols = (int)min_of(n - j, s.cols);
        const spacing own = evenly(a + i * pitch + j, pitch), image = evenly(a + j * pitch + i, pitch);
        walk_patch(LOAD, rows_of(first, s, rows, cols), own, c);
        load_patch(rows_of(second, s, cols, rows), image);
        write_patch(columns_of(first, s, rows, away > 0 ? cols : 0), image, c);
        store_patch(columns_of(second, s, cols, rows), own, c);
    }
}
