/* What the transposition kernels and their host agree on. */
#ifndef TRANSPOSE_SIZES_H
#define TRANSPOSE_SIZES_H

enum { TRANSPOSE_THREADS = 256, PIECE_BYTES = 1024, MOST_PANELS = 31 };

/* The usual tile for elements of a given size. It has 16 KB, so that a multiprocessor holds several. */
#define TILE_ROWS(size) ((size) == 16 ? 32 : 64)
#define TILE_COLS(size) ((size) == 4 ? 64 : 32)

/* The elements of shared memory for any tile. Its rows lie an odd number apart, to spread a column over the
 * banks. */
#define TILE_ROOM(size) ((17 << 10) / (size))

/* n / value is n * magic >> shift, for n below 2^31 and magic taken as unsigned. */
typedef struct divisor {
    int32_t value, magic, shift;
} divisor;

static inline int32_t divided(int32_t n, divisor d)
{
    return (int32_t)((uint64_t)(uint32_t)n * (uint32_t)d.magic >> d.shift);
}

/* A matrix has `count` tiles, of which `down` go across its lines. The spans are the threads along a row or a
 * column of one. */
typedef struct tile_shape {
    int64_t down, count;
    int32_t rows, cols;
    divisor row_span, column_span;
} tile_shape;

/* A panel_cut of ops/transpose_in_place.h. The wide matrix has far fewer than 2^25 `lines`, so slot numbers
 * fit 31 bits. Bit p of `rising` says that group p starts no earlier than panel p; bit 0 is clear. */
typedef struct run_grid {
    int64_t pitch, tall_pitch, run, left, rising;
    divisor lines, panels;
} run_grid;

#endif
