/* Conversions that read or write dense views, whose elements are numbered row after row.
 *
 * Compiled per: type. */
#include "dialect.h"
#include "index_arrays.h"

enum { PIECE = INDEX_THREADS * SIFTED_ITEMS };

/* A division of 32 bits is several times faster. */
static inline int64_t row_of_element(int64_t k, int64_t cols)
{
    return k < cols ? 0 : k <= UINT32_MAX ? (int64_t)((uint32_t)k / (uint32_t)cols) : k / cols;
}

static inline int64_t place_of_element(int64_t k, int64_t cols, int64_t row_stride, int64_t col_stride)
{
    const int64_t i = row_stride == cols * col_stride ? 0 : row_of_element(k, cols);
    return i * row_stride + (k - i * cols) * col_stride;
}

typedef struct element {
    int64_t number, row, col;
} element;

/* Each warp takes a stretch of the piece, so a thread's elements lie WARP apart. */
static inline element first_element(int64_t piece, int64_t cols)
{
    const int64_t k = piece * PIECE + warp_id() * SIFTED_ITEMS * WARP + lane_id(),
                  i = row_of_element(k, cols);
    const element e = {k, i, k - i * cols};
    return e;
}

static inline element next_element(element e, int64_t cols)
{
    e.number += WARP;
    e.col += WARP;
    if (e.col >= cols) {
        const int64_t rows = row_of_element(e.col, cols);
        e.row += rows;
        e.col -= rows * cols;
    }
    return e;
}

/* Loads those of the thread's elements of a piece that have a bit in `wanted`. The others are zero. */
ALWAYS_INLINE void load_piece(GLOBAL const scalar *x, int64_t count, int64_t cols, int64_t row_stride,
                              int64_t col_stride, int64_t piece, uint32_t wanted, scalar *values)
{
    if (col_stride == 1 && (row_stride == cols || count == cols) && (piece + 1) * PIECE <= count) {
        UNROLL
        for (int u = 0; u < SIFTED_ITEMS; u++)
            values[u] = wanted >> u & 1 ? x[first_element(piece, INT64_MAX).number + u * WARP] : ZERO;
    } else {
        element e = first_element(piece, cols);
        UNROLL
        for (int u = 0; u < SIFTED_ITEMS; u++, e = next_element(e, cols))
            values[u] =
                wanted >> u & 1 && e.number < count ? x[e.row * row_stride + e.col * col_stride] : ZERO;
    }
}

KERNEL(INDEX_THREADS)
void count_nonzeros(team t, GLOBAL const scalar *x, int64_t count, int64_t cols, int64_t row_stride,
                    int64_t col_stride, GLOBAL uint8_t *marks, GLOBAL int64_t *counts)
{
    FOR_EACH_BLOCK(piece, divide_up(count, PIECE)) {
        scalar values[SIFTED_ITEMS];
        uint32_t own = 0;
        load_piece(x, count, cols, row_stride, col_stride, piece, UINT32_MAX, values);
        UNROLL
        for (int u = 0; u < SIFTED_ITEMS; u++)
            own |= (uint32_t)!is_zero(values[u]) << u;
        marks[piece * INDEX_THREADS + thread_id()] = (uint8_t)own;
        const int found = block_sum(t, count_bits(own));
        if (thread_id() == 0)
            counts[piece] = found;
        block_sync();
    }
}

/* It reads the entries alone, and starts with the last, which the count has left in the cache. */
KERNEL(INDEX_THREADS)
void collect_nonzeros(team t, GLOBAL const scalar *x, int64_t count, int64_t cols, int64_t row_stride,
                      int64_t col_stride, GLOBAL const uint8_t *marks, GLOBAL const int64_t *starts,
                      GLOBAL void *offsets, int offsets_kind, GLOBAL void *columns, int columns_kind,
                      GLOBAL scalar *entries)
{
    const int64_t pieces = divide_up(count, PIECE);
    if (global_id() == 0)
        write_index(INDICES(offsets), count / cols, starts[pieces]);
    FOR_EACH_BLOCK(turn, pieces) {
        const int64_t piece = pieces - 1 - turn, start = starts[piece];
        const uint32_t own = marks[piece * INDEX_THREADS + thread_id()];
        scalar values[SIFTED_ITEMS];
        load_piece(x, count, cols, row_stride, col_stride, piece, entries ? own : 0, values);
        int total;
        const int before = block_scan(t, count_bits(own), &total);
        int next = warp_shuffle(t, before, 0);
        element e = first_element(piece, cols);
#if !EMULATED_WARPS
        UNROLL
#endif
        for (int u = 0; u < SIFTED_ITEMS; u++, e = next_element(e, cols)) {
            const lane_mask found = ballot(t, own >> u & 1);
            const int64_t at = start + (next + count_bits((lane_mask)(found & lanes_below())));
            next += count_bits(found);
            if (e.col == 0 && e.number < count)
                write_index(INDICES(offsets), e.row, at);
            if (own >> u & 1 && columns)
                write_index(INDICES(columns), at, e.col);
            if (own >> u & 1 && entries)
                entries[at] = values[u];
            warp_sync(t);
        }
        block_sync();
    }
}

KERNEL(INDEX_THREADS)
void spread(int64_t count, GLOBAL void *rows, int kind, GLOBAL void *columns, GLOBAL const scalar *values,
            GLOBAL scalar *y, int64_t row_stride, int64_t col_stride)
{
    FOR_EACH_THREAD(k, count)
        y[read_index(index_array_at(rows, kind), k) * row_stride +
          read_index(index_array_at(columns, kind), k) * col_stride] = values[k];
}

/* `real` is the more precise of the two sides' parts, or float for integers. */
static inline real load_part(GLOBAL const void *array, int size, int64_t i)
{
    return size == 4 ? (real)((GLOBAL const float *)array)[i] : ((GLOBAL const real *)array)[i];
}

static inline void store_part(GLOBAL void *array, int size, int64_t i, real value)
{
    if (size == 4)
        ((GLOBAL float *)array)[i] = (float)value;
    else
        ((GLOBAL real *)array)[i] = value;
}

/* Each side's elements have `parts` reals of `size` bytes, or with no parts are integers of that size. */
KERNEL(INDEX_THREADS)
void cast(int64_t count, int64_t cols, GLOBAL void *RESTRICT x, int64_t x_row_stride, int64_t x_col_stride,
          int x_parts, int x_size, int conjugated, GLOBAL void *RESTRICT y, int64_t y_row_stride,
          int64_t y_col_stride, int y_parts, int y_size)
{
    FOR_EACH_THREAD(k, count) {
        const int64_t from = place_of_element(k, cols, x_row_stride, x_col_stride);
        const int64_t to = place_of_element(k, cols, y_row_stride, y_col_stride);
        if (x_parts == 0) {
            write_index(index_array_at(y, y_size == 8), to, read_index(index_array_at(x, x_size == 8), from));
            continue;
        }
        const real re = load_part(x, x_size, from * x_parts),
                   im = x_parts == 2 ? load_part(x, x_size, from * 2 + 1) : 0;
        store_part(y, y_size, to * y_parts, re);
        if (y_parts == 2)
            store_part(y, y_size, to * 2 + 1, conjugated ? -im : im);
    }
}
