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
    /* The matrix outgrows the cache, which is better spent on x. */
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

/* Products that a thread forms at once, for scalars of this size. */
#define TILE_ITEMS(bytes) ((bytes) > 8 ? 4 : 8)

/* ---- Diagonals ---- */

enum { MAX_DIAGONALS = 31 };

/* Column minus row, for each stored diagonal. It fills the mailbox. */
typedef struct diagonal_list {
    int32_t count;
    int32_t offsets[MAX_DIAGONALS];
} diagonal_list;

enum { TERM_AS_STORED, TERM_MIRRORED, TERM_CONJUGATED_MIRROR };

/* Term t adds to y[i] the product of x[i + offsets[t]] and a value of stored diagonal number lines[t]. */
typedef struct term_list {
    int32_t count;
    int32_t offsets[2 * MAX_DIAGONALS + 1];
    int32_t lines[2 * MAX_DIAGONALS + 1]; /* Four times that number, plus one of TERM_. */
} term_list;

#endif
