/* The CPU's private layout for products with a vector.
 *
 * Rows are grouped in windows, and windows in panels. An entry lies in one of four places:
 *
 * - A diagonal that most rows of its window have. It needs no index, and x is loaded as a vector. Where most
 *   pieces of the diagonals hold one value each, as with constant coefficients, a summary is read instead.
 * - A slice: a line of rows of like length, one to a lane, with 16-bit columns. Up to MAX_HEIGHT adjacent
 *   rows with the same columns share a lane, and so share their indices and their loads of x. A window that
 *   would have many far entries in a cached x takes 32-bit columns.
 * - A long row, which keeps all of its entries, as in CSR.
 * - The far list of its panel, if 16 bits do not reach its column. The list is nearly in order of columns, so
 *   it streams through x while the panel's part of y stays in the cache.
 *
 * A panel of doubles that floats hold exactly, as the weights of most graphs are, keeps floats in the first
 * half of its values and of its far values. It gives the same bits from fewer bytes.
 *
 * A slot with no entry holds -0, which a stored value never does here, and takes no part. Nothing depends on
 * the instruction set. */
#ifndef CPU_KERNELS_SPMV_PACKED_H
#define CPU_KERNELS_SPMV_PACKED_H

#include "cpu/kernels/scalar.h"
#include "cpu/kernels/spmv.h"

enum {
    LINE_BYTES = 64,
    /* Enough rows to sort by length, with sums that fit the first-level cache. Common heights divide it. */
    WINDOW_ROWS = 960,
    WINDOW_DIAGONALS = 128,
    /* Diagonals are interleaved in pieces of this many lines. */
    DIAGONAL_LINES = 4,
    MAX_HEIGHT = 4,
    /* A window's sums: a line of zeros, its rows, and the idle lanes in the last slice of each height. */
    WINDOW_SUMS = WINDOW_ROWS + LINE_BYTES / 4 * (1 + MAX_HEIGHT * (MAX_HEIGHT + 1) / 2),
    NARROW_BITS = 16,
    NARROW_SPAN = 1 << NARROW_BITS,
    CHUNK_COLUMNS = 64,
    CHUNK_WORDS = NARROW_SPAN / CHUNK_COLUMNS / 64
};

/* At each step a slice has a line of columns and `height` lines of values. A long row has height 0, and at
 * each step a line of values and of 32-bit columns. */
typedef struct slice {
    uint32_t steps;
    uint8_t height;
    bool is_straight; /* The columns of each step are consecutive, as along a line of a grid. */
} slice;

typedef struct window {
    int32_t first_row, rows;
    int32_t origin, reach; /* Slices take the columns in [origin, origin + reach). */
    int32_t panel, slice_count, diagonal_count;
    /* Where its parts of the arrays start. Its diagonals' values come before its slices'. */
    int64_t first_value, first_column, first_slice, first_piece;
    int32_t *diagonals; /* Column minus row, ascending. */
} window;

typedef struct panel {
    int64_t first_window;
    int64_t work_before;
    bool has_floats;
} panel;

/* A piece of a diagonal whose entries are all `value`, in the reals that `lanes` names. Without lanes it says
 * nothing. Summaries lie end to end, each as long as its type needs. */
static inline int64_t summary_bytes(int64_t scalar_bytes)
{
    return (int64_t)sizeof(uint64_t) + round_up(scalar_bytes, sizeof(uint64_t));
}

#ifdef REAL_BITS
typedef struct summary {
    uint64_t lanes;
    scalar value;
} summary;
#endif

typedef struct packed {
    int64_t rows, cols, window_count, panel_count;
    int lanes;        /* Scalars in a line. */
    bool may_widen;   /* Windows may take 32-bit columns. */
    bool is_uncached; /* Far larger than the threads' own caches. */
    window *windows;  /* These two have one more, as an end. */
    panel *panels;
    slice *slices;
    uint16_t *places; /* Which of its window's sums belongs to each row. */
    uint16_t *columns;
    void *values;
    void *summaries; /* One for each piece of a diagonal, or null. */

    /* For each window, a bit for each chunk of its reach that it uses much. Null if x is small enough to stay
     * in the cache. */
    uint64_t *busy_chunks;

    /* Each panel's far entries are in buckets of 2^bucket_bits columns. Null if there are none. */
    int64_t *bucket_starts, buckets;
    int bucket_bits;
    uint32_t *far_indices; /* The row in the panel, then the low 16 bits of the column. */
    void *far_values;
} packed;

/* The 16-bit words in a column of the window's slices. */
static inline int column_words(const window *w)
{
    return w->reach > NARROW_SPAN ? 2 : 1;
}

static inline int64_t far_before(const packed *p, int64_t panel_number)
{
    return p->bucket_starts ? p->bucket_starts[panel_number * p->buckets] : 0;
}

static inline int64_t diagonal_slots(const packed *p, const window *w)
{
    return round_up(w->rows, DIAGONAL_LINES * p->lanes) * w->diagonal_count;
}

/* The number of the window's diagonal at this column minus row, or -1. *hint is tried first, and moves on. */
static inline int find_diagonal(const window *w, int64_t offset, int *hint)
{
    int d = *hint;
    if (d >= w->diagonal_count || w->diagonals[d] != offset) {
        d = 0;
        for (int count = w->diagonal_count; count > 1; count -= count / 2)
            d += w->diagonals[d + count / 2] <= offset ? count / 2 : 0;
        if (w->diagonal_count == 0 || w->diagonals[d] != offset)
            return -1;
    }
    *hint = d + 1;
    return d;
}

static inline bool is_near(const window *w, int64_t column)
{
    return (uint64_t)(column - w->origin) < (uint64_t)w->reach;
}

/* A view of CSR has the stored rows, or their transpose, or if it is mirrored a triangle of each. What it
 * does not have is zeroed. */
typedef struct view_rows {
    csr stored, transposed;
} view_rows;

/* The rows that give a view its entries up to the diagonal, or if it is mirrored and `is_right` those past
 * it. */
static inline const csr *side_of(const view_rows *rows, uint32_t flags, bool is_right)
{
    const bool starts_transposed = flags & (PLAIT_TRANSPOSED | PLAIT_UPPER);
    return starts_transposed != is_right ? &rows->transposed : &rows->stored;
}

typedef struct spmv_shape_kernels {
    /* Lays out a window whose rows and panel are set, from the pattern of the view. It writes the places,
     * lists the slices from slices[first_row], counts far entries one bucket up, and leaves the sizes of its
     * parts in first_value and first_column. Rows share lanes only if `may_share`. */
    void (*shape)(const packed *p, window *w, const csr *pattern, bool may_share, slice *slices);
    /* Lists the pattern of a mirrored view, in the order that packing meets its entries, and counts them. */
    int64_t (*mirror)(const view_rows *rows, uint32_t flags, void *offsets, void *columns);
} spmv_shape_kernels;

/* Where a row's next entry goes. */
typedef struct row_cursor {
    int64_t value, column;
    int32_t window;
    int16_t height, hint;
} row_cursor;

typedef struct packing {
    const packed *layout;
    const plait_storage *stored;
    view_rows rows;
    uint32_t flags;       /* An operand's. */
    int64_t *far_cursors; /* A copy of bucket_starts. */
    row_cursor *cursors;  /* One for each row; null if the view has `rows`. */
} packing;

typedef struct spmv_pack_kernels {
    /* Writes the values and indices of these windows. */
    void (*pack)(const packing *job, range windows);
} spmv_pack_kernels;

/* These read values as they were packed. */
typedef struct spmv_compress_kernels {
    /* Counts the window's pieces that hold one value, and writes the summaries if there is an array for them.
     */
    int64_t (*summarize)(const packed *p, const window *w);
    /* Turns the panel's doubles into floats if that loses nothing, and says whether it did. */
    bool (*narrow)(const packed *p, int64_t number);
} spmv_compress_kernels;

typedef struct spmv_packed_kernels {
    void (*multiply_panel)(const packed *p, int64_t number, bool backwards, const spmv_vectors *v);
} spmv_packed_kernels;

#endif
