/* What the host and the kernels of y = alpha a x + beta y agree on. */
#ifndef SPMV_SHAPES_H
#define SPMV_SHAPES_H

enum { SPMV_THREADS = 256 };

/* Bits of a kernel's `options`. */
enum {
    CONJUGATE_A = 1 << 0,
    CONJUGATE_X = 1 << 1,
    /* Complex values and x are aligned to their whole size, so that one load fetches both parts. */
    ALIGNED = 1 << 2,
    /* Blocks go from the last row to the first, and so start on what the previous call left in the cache. */
    BACKWARDS = 1 << 3,
    /* Set by kernels themselves, for what is read once. */
    STREAMING = 1 << 4
};

/* An operand's flags, as plait/view.h numbers them. */
enum {
    VIEW_TRANSPOSED = 1 << 0,
    VIEW_LOWER = 1 << 2,
    VIEW_UPPER = 1 << 3,
    VIEW_UNIT = 1 << 4,
    VIEW_SYMMETRIC = 1 << 5,
    VIEW_HERMITIAN = 1 << 6
};

/* The numbers of a plait_storage, and the view of it. */
typedef struct storage_shape {
    int64_t walks; /* Its rows, or the entries of COO. */
    int64_t block;
    int32_t base, wide_offsets, wide_indices, by_column, view;
} storage_shape;

/* ---- Tiles. A table has these words for the start of each tile, and for the end of the last. ---- */

enum {
    TILE_ROW,
    TILE_POSITION,
    TILE_CUTS_ROW, /* Whether the tile starts inside its first row. */
    TILE_ORIGIN,   /* The column that its 16-bit columns count from; negative if it has none. */
    TILE_WORDS
};

enum { CUT_ROWS, LONGEST_CUT_ROW, WIDE_TILES, TILING_COUNTS };

/* Products that a thread forms at once, for scalars of this size. */
#define TILE_ITEMS(bytes) ((bytes) > 8 ? 4 : 8)

/* ---- Slices. The rows of each window are sorted by length, and a warp takes a few adjacent ones. Each gets
 * enough lanes to finish in a few steps, and a very long one is cut into pieces of a warp each. A step has a
 * slot for every lane, side by side in memory. ---- */

enum { WINDOW_BITS = 9, WINDOW_ROWS = 1 << WINDOW_BITS };
enum { PIECE_STEPS = 16 };
enum { IS_PIECE = 1, IS_WIDE = 2 };
enum { SLICE_COUNT, STEP_COUNT, CUT_ROW_COUNT, SLICING_COUNTS };

typedef struct slice {
    uint32_t start;   /* Steps before it. */
    int32_t position; /* Of its first row, in the sorted order. */
    int32_t origin;   /* Its columns count from here, in 16 bits, or 24 if it IS_WIDE. */
    uint8_t steps;
    uint8_t shift; /* A row has 2^shift lanes. */
    uint8_t rows, flags;
} slice;

typedef struct cut_row {
    int32_t row, first_slice, pieces;
} cut_row;

/* ---- Diagonals ---- */

/* With their count they fill the mailbox. */
enum { MAX_DIAGONALS = 31 };

/* Column minus row, for each stored diagonal. It has room for whole batches. */
typedef struct diagonal_list {
    int32_t count;
    int32_t offsets[MAX_DIAGONALS + 5];
} diagonal_list;

#endif
