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
    TILE_CUTS_ROW,      /* Whether the tile starts inside its first row. */
    TILE_ORIGIN,        /* The column that its 16-bit columns count from; negative if it has none. */
    TILE_FIRST_CARRIER, /* The first tile of a row that it cuts, */
    TILE_CARRIERS,      /* and the count of those before that row's last. */
    TILE_WORDS = 8
};

/* A tile has the rows that start in its `step` of the work, in which a row counts as `weight` more entries.
 * But a row longer than `longest` is cut wherever a step ends. */
typedef struct tile_shape {
    int64_t rows, tiles, step, weight, longest, base;
} tile_shape;

/* Several columns of x and y, for tiles that search. Neighbouring blocks take one each, of the same tile. */
typedef struct column_shape {
    int64_t count, x_stride, y_stride;
} column_shape;

enum { CUT_ROWS, LONGEST_CUT_ROW, WIDE_TILES, TILING_COUNTS };

/* Products that a thread forms at once, for scalars of this size. */
#define TILE_ITEMS(bytes) ((bytes) > 8 ? 4 : 8)

/* ---- Slices. The rows of each window are sorted by length, and a warp takes a few adjacent ones. Each gets
 * enough lanes to finish in a few steps, and a very long one is cut into pieces of a warp each. A step has a
 * slot for every lane, side by side in memory. If all rows consist of runs of adjacent columns, as with
 * several unknowns a node, a slot has the first column of a run and its step is followed by one of values for
 * each of the others. ---- */

enum { WINDOW_BITS = 9, WINDOW_ROWS = 1 << WINDOW_BITS };
enum { PIECE_STEPS = 16, LONGEST_RUN = 3 };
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

/* ---- Panels. A panel is a tile so large that a multiprocessor keeps the sums of its rows in shared memory.
 * Its entries go by column, so a warp's loads of x share cache lines, and all panels sweep x together. They
 * come in steps, of an entry for each thread, and no two in a step add to one sum. So that a long row holds
 * up no step, its entries take turns among several sums.
 *
 * A transpose with live values has no columns in its panels. A first launch routes each term to its slot in
 * workspace, and the panels only add. ---- */

enum { PANEL_THREADS = 1024, ROUTE_THREADS = 512 };

/* Consecutive entries whose columns tell whether a matrix is scattered. */
enum { SAMPLE_ENTRIES = 2048 };

/* An entry's word has the number of its sum, from 1, or 0 if it is padding. Above that is its column, less
 * the origin of its warp in that step. */
enum { SUM_BITS = 15, SUM_MASK = (1 << SUM_BITS) - 1, COLUMN_SPAN = 1 << (32 - SUM_BITS) };

enum {
    MOST_ROW_SUMS = 2 * PANEL_THREADS,
    LOOKING_BLOCKS = 8, /* That share the refreshing of a panel, so that few are in the cache at once. */
    WAITING = 4         /* Entries for each thread, among which a step is chosen. */
};

typedef struct panel_shape {
    int32_t sums;        /* In a panel, at most. */
    int32_t coarse_bits; /* The lowest of a column, by which entries are not sorted, */
    int32_t key_bits;    /* and the others. */
    int32_t base, skips_diagonal;
} panel_shape;

/* ---- Diagonals ---- */

/* With their count they fill the mailbox. */
enum { MAX_DIAGONALS = 31 };

/* That a thread of spmv_marks.cl takes. */
enum { MARKED_ROWS = 4 };

/* Column minus row, for each stored diagonal. It has room for whole batches. */
typedef struct diagonal_list {
    int32_t count;
    int32_t offsets[MAX_DIAGONALS + 5];
} diagonal_list;

#endif
