/* Transposition through tiles in shared memory, so that both reads and writes run along lines.
 * Compiled per: type.
 * Variants: ALIGNED = 0 1. */
#include "dialect.h"

#include "transpose_tile.h"

KERNEL_FITTING(TRANSPOSE_THREADS, 6)
void transpose_tiles(int64_t lines, int64_t extent, tile_shape s, FACTOR(alpha), int conjugated,
                     GLOBAL const scalar *from, int64_t from_pitch, GLOBAL scalar *to, int64_t to_pitch)
{
    SHARED __attribute__((aligned(16))) scalar tile[TILE_SIZE];
    FOR_EACH_BLOCK(number, s.count) {
        const corner at = corner_of(s, number);
        const int rows = (int)min_of(lines - at.i, s.rows), cols = (int)min_of(extent - at.j, s.cols);
        load_patch(rows_of(tile, s, rows, cols), evenly(from + at.i * from_pitch + at.j, from_pitch));
        store_patch(columns_of(tile, s, rows, cols), evenly(to + at.j * to_pitch + at.i, to_pitch),
                    change_of(FACTOR_VALUE(alpha), conjugated));
    }
}
