/* Transposition through tiles in shared memory, so that both reads and writes run along lines.
 * Compiled per: type. */
#include "dialect.h"

#include "staging.h"
#include "transpose_sizes.h"

enum { BITS = TILE_BITS(sizeof(scalar)), EACH = (1 << BITS) / TRANSPOSE_THREADS };

/* What happens to each element on its way. An alpha of one keeps the bits, and one of zero keeps the input
 * out of the result. */
typedef struct change {
    scalar alpha;
    bool conjugated, any;
} change;

ALWAYS_INLINE change change_of(scalar alpha, int conjugated)
{
    change c;
    c.alpha = alpha;
    c.conjugated = IS_COMPLEX && conjugated;
    c.any = c.conjugated || !is_one(alpha);
    return c;
}

ALWAYS_INLINE void apply(change c, scalar *x, int count)
{
    if (!c.any)
        return;
    UNROLL
    for (int e = 0; e < count; e++) {
        x[e] = conj_if(c.conjugated, x[e]);
        x[e] = is_one(c.alpha) ? x[e] : is_zero(c.alpha) ? ZERO : scaled(c.alpha, x[e]);
    }
}

/* Skews the tile by one place in every 2^bits, which spreads a walk across its lines over the banks. */
ALWAYS_INLINE int skewed(int place, int bits)
{
    return place + (place >> bits);
}

/* A thread's e-th place in a tile whose lines have 2^bits elements. The two terms are apart, so that a
 * constant `bits` leaves only constant steps. */
ALWAYS_INLINE int line_of(int e, int bits)
{
    return (thread_id() >> bits) + (e * TRANSPOSE_THREADS >> bits);
}

ALWAYS_INLINE int element_of(int e, int bits)
{
    return (thread_id() & ((1 << bits) - 1)) + (e * TRANSPOSE_THREADS & ((1 << bits) - 1));
}

/* A tile has 2^length_bits elements of each of its lines, and there are `down` tiles across the lines. */
ALWAYS_INLINE void move_tiles(LOCAL scalar *tile, int64_t lines, int64_t extent, int length_bits,
                              int64_t down, int64_t tiles, change c, GLOBAL const scalar *from,
                              int64_t from_pitch, GLOBAL scalar *to, int64_t to_pitch)
{
    const int line_bits = BITS - length_bits, skew = max_of(length_bits, 4);
    FOR_EACH_BLOCK(number, tiles) {
        const int64_t across = quotient(number, down), i0 = (number - across * down) << line_bits,
                      j0 = across << length_bits;
        const int rows = (int)min_of(lines - i0, 1 << line_bits),
                  cols = (int)min_of(extent - j0, 1 << length_bits);
        GLOBAL const scalar *source = from + i0 * from_pitch + j0;
        GLOBAL scalar *target = to + j0 * to_pitch + i0;
        UNROLL
        for (int e = 0; e < EACH; e++) {
            const int i = line_of(e, length_bits), j = element_of(e, length_bits);
            if (i < rows && j < cols)
                stage(tile + skewed((i << length_bits) + j, skew), source + i * from_pitch + j);
        }
        finish_staging();
        block_sync();
        scalar held[EACH];
        UNROLL
        for (int e = 0; e < EACH; e++)
            held[e] = tile[skewed((element_of(e, line_bits) << length_bits) + line_of(e, line_bits), skew)];
        apply(c, held, EACH);
        UNROLL
        for (int e = 0; e < EACH; e++) {
            const int j = line_of(e, line_bits), i = element_of(e, line_bits);
            if (i < rows && j < cols)
                target[j * to_pitch + i] = held[e];
        }
        block_sync();
    }
}

/* For `length_bits` of BITS / 2, as a constant. */
KERNEL_FITTING(TRANSPOSE_THREADS, 6)
void transpose_tiles(int64_t lines, int64_t extent, int length_bits, int64_t down, int64_t tiles,
                     FACTOR(alpha), int conjugated, GLOBAL const scalar *from, int64_t from_pitch,
                     GLOBAL scalar *to, int64_t to_pitch)
{
    SHARED scalar tile[(1 << BITS) + (1 << BITS) / 16];
    move_tiles(tile, lines, extent, BITS / 2, down, tiles, change_of(FACTOR_VALUE(alpha), conjugated), from,
               from_pitch, to, to_pitch);
}

KERNEL_FITTING(TRANSPOSE_THREADS, 4)
void transpose_thin(int64_t lines, int64_t extent, int length_bits, int64_t down, int64_t tiles,
                    FACTOR(alpha), int conjugated, GLOBAL const scalar *from, int64_t from_pitch,
                    GLOBAL scalar *to, int64_t to_pitch)
{
    SHARED scalar tile[(1 << BITS) + (1 << BITS) / 16];
    move_tiles(tile, lines, extent, length_bits, down, tiles, change_of(FACTOR_VALUE(alpha), conjugated),
               from, from_pitch, to, to_pitch);
}

enum {
    SIDE = SQUARE_SIDE(sizeof(scalar)),
    PITCH = SIDE + 1,
    SKIP = TRANSPOSE_THREADS / SIDE,
    TURNS = SIDE / SKIP
};

ALWAYS_INLINE void stage_square(LOCAL scalar *tile, GLOBAL const scalar *from, int64_t pitch, int rows,
                                int cols)
{
    const int x = thread_id() % SIDE, y = thread_id() / SIDE;
    UNROLL
    for (int e = 0; e < TURNS; e++)
        if (y + e * SKIP < rows && x < cols)
            stage(tile + (y + e * SKIP) * PITCH + x, from + (y + e * SKIP) * pitch + x);
}

/* Writes the rows x cols tile at `to` from the transpose of one in shared memory. */
ALWAYS_INLINE void store_transposed(LOCAL const scalar *tile, change c, GLOBAL scalar *to, int64_t pitch,
                                    int rows, int cols)
{
    const int x = thread_id() % SIDE, y = thread_id() / SIDE;
    scalar held[TURNS];
    UNROLL
    for (int e = 0; e < TURNS; e++)
        held[e] = tile[x * PITCH + y + e * SKIP];
    apply(c, held, TURNS);
    UNROLL
    for (int e = 0; e < TURNS; e++)
        if (y + e * SKIP < rows && x < cols)
            to[(y + e * SKIP) * pitch + x] = held[e];
}

/* A block exchanges a tile with its mirror image. Each row of tiles takes half of all the columns, from its
 * diagonal on and wrapping round, which names every pair once. */
KERNEL_FITTING(TRANSPOSE_THREADS, 6)
void transpose_square(int64_t n, FACTOR(alpha), int conjugated, GLOBAL scalar *a, int64_t pitch)
{
    SHARED scalar first[SIDE * PITCH];
    SHARED scalar second[SIDE * PITCH];
    const change c = change_of(FACTOR_VALUE(alpha), conjugated);
    const int tiles = (int)divide_up(n, SIDE), pairs = tiles / 2 + 1;
    FOR_EACH_BLOCK(number, (int64_t)tiles * pairs) {
        const int row = (int)quotient(number, pairs), away = (int)(number - (int64_t)row * pairs);
        const int col = row + away - (row + away >= tiles ? tiles : 0);
        const int64_t i0 = (int64_t)row * SIDE, j0 = (int64_t)col * SIDE;
        const int rows = 2 * away != tiles || row < col ? (int)min_of(n - i0, SIDE) : 0;
        const int cols = (int)min_of(n - j0, SIDE);
        GLOBAL scalar *own = a + i0 * pitch + j0, *image = a + j0 * pitch + i0;
        stage_square(first, own, pitch, rows, cols);
        stage_square(second, image, pitch, cols, rows);
        finish_staging();
        block_sync();
        store_transposed(first, c, image, pitch, away > 0 ? cols : 0, rows);
        store_transposed(second, c, own, pitch, rows, cols);
        block_sync();
    }
}
