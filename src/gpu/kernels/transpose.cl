/* Transposition through tiles in shared memory, so that both reads and writes run along lines.
 * Compiled per: type. */
#include "dialect.h"

#include "transpose_sizes.h"

enum { BITS = TILE_BITS(sizeof(scalar)), EACH = (1 << BITS) / TRANSPOSE_THREADS };

/* An alpha of one keeps the bits, and one of zero the input out of the result. */
ALWAYS_INLINE scalar finished(scalar alpha, int conjugated, scalar x)
{
    x = conj_if(IS_COMPLEX && conjugated, x);
    return is_one(alpha) ? x : is_zero(alpha) ? ZERO : scaled(alpha, x);
}

/* Skews the tile by one place in every 2^bits, which spreads a walk across its lines over the banks. */
ALWAYS_INLINE int skewed(int place, int bits)
{
    return place + (place >> bits);
}

/* A tile has 2^length_bits elements of each of its lines, and there are `down` tiles across the lines. */
KERNEL(TRANSPOSE_THREADS)
void transpose_tiles(int64_t lines, int64_t extent, int length_bits, int64_t down, int64_t tiles,
                     FACTOR(alpha), int conjugated, GLOBAL const scalar *RESTRICT from, int64_t from_pitch,
                     GLOBAL scalar *RESTRICT to, int64_t to_pitch)
{
    SHARED scalar tile[(1 << BITS) + (1 << BITS) / 16];
    const scalar alpha = FACTOR_VALUE(alpha);
    const int line_bits = BITS - length_bits, skew = max_of(length_bits, 4);
    FOR_EACH_BLOCK(number, tiles) {
        const int64_t across = tiles <= INT32_MAX ? (uint32_t)number / (uint32_t)down : number / down;
        const int64_t i0 = (number - across * down) << line_bits, j0 = across << length_bits;
        const int rows = (int)min_of(lines - i0, 1 << line_bits),
                  cols = (int)min_of(extent - j0, 1 << length_bits);
        GLOBAL const scalar *source = from + i0 * from_pitch + j0;
        GLOBAL scalar *target = to + j0 * to_pitch + i0;
        scalar held[EACH];
        UNROLL
        for (int e = 0; e < EACH; e++) {
            const int at = e * TRANSPOSE_THREADS + thread_id(), i = at >> length_bits,
                      j = at - (i << length_bits);
            held[e] = i < rows && j < cols ? source[i * from_pitch + j] : ZERO;
        }
        UNROLL
        for (int e = 0; e < EACH; e++)
            tile[skewed(e * TRANSPOSE_THREADS + thread_id(), skew)] = held[e];
        block_sync();
        UNROLL
        for (int e = 0; e < EACH; e++) {
            const int at = e * TRANSPOSE_THREADS + thread_id(), j = at >> line_bits,
                      i = at - (j << line_bits);
            if (i < rows && j < cols)
                target[j * to_pitch + i] =
                    finished(alpha, conjugated, tile[skewed((i << length_bits) + j, skew)]);
        }
        block_sync();
    }
}

enum { SQUARE_STEP = TRANSPOSE_THREADS / SQUARE_SIDE, SQUARE_EACH = SQUARE_SIDE / SQUARE_STEP };

/* A block exchanges a tile with its mirror image. Each tile row takes half of all the columns, from its
 * diagonal on and wrapping round, which names every pair once. */
KERNEL(TRANSPOSE_THREADS)
void transpose_square(int64_t n, FACTOR(alpha), int conjugated, GLOBAL scalar *a, int64_t pitch)
{
    SHARED scalar tile[SQUARE_SIDE][SQUARE_SIDE + 1];
    const scalar alpha = FACTOR_VALUE(alpha);
    const int tiles = (int)divide_up(n, SQUARE_SIDE), turns = tiles / 2 + 1;
    const int x = thread_id() % SQUARE_SIDE, y = thread_id() / SQUARE_SIDE;
    FOR_EACH_BLOCK(number, (int64_t)tiles * turns) {
        const int row = (int)(number / turns), turn = (int)(number - (int64_t)row * turns);
        const int col = row + turn - (row + turn >= tiles ? tiles : 0);
        const bool live = 2 * turn != tiles || row < col;
        const int64_t i0 = (int64_t)row * SQUARE_SIDE, j0 = (int64_t)col * SQUARE_SIDE;
        const int rows = live ? (int)min_of(n - i0, SQUARE_SIDE) : 0, cols = (int)min_of(n - j0, SQUARE_SIDE);
        GLOBAL scalar *own = a + (i0 + y) * pitch + j0 + x, *image = a + (j0 + y) * pitch + i0 + x;
        scalar from_own[SQUARE_EACH], from_image[SQUARE_EACH];
        UNROLL
        for (int e = 0; e < SQUARE_EACH; e++) {
            const int skip = e * SQUARE_STEP;
            from_own[e] = y + skip < rows && x < cols ? own[skip * pitch] : ZERO;
            from_image[e] = y + skip < cols && x < rows ? image[skip * pitch] : ZERO;
        }
        UNROLL
        for (int e = 0; e < SQUARE_EACH; e++)
            tile[y + e * SQUARE_STEP][x] = from_own[e];
        block_sync();
        UNROLL
        for (int e = 0; e < SQUARE_EACH; e++) {
            const int skip = e * SQUARE_STEP;
            if (y + skip < cols && x < rows && turn > 0)
                image[skip * pitch] = finished(alpha, conjugated, tile[x][y + skip]);
            tile[x][y + skip] = from_image[e];
        }
        block_sync();
        UNROLL
        for (int e = 0; e < SQUARE_EACH; e++) {
            const int skip = e * SQUARE_STEP;
            if (y + skip < rows && x < cols)
                own[skip * pitch] = finished(alpha, conjugated, tile[y + skip][x]);
        }
        block_sync();
    }
}
