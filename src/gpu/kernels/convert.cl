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

/* A piece's first element. Others are counted from it in 32 bits. */
typedef struct origin {
    int64_t row, col;
} origin;

static inline origin origin_of(int64_t piece, int64_t cols)
{
    const int64_t row = row_of_element(piece * PIECE, cols);
    const origin o = {row, piece * PIECE - row * cols};
    return o;
}

static inline origin moved_on(origin o, int by, int64_t cols)
{
    o.col += by;
    const int rows = o.col < cols ? 0 : cols >= PIECE ? 1 : (int)o.col / (int)cols;
    o.row += rows;
    o.col -= rows * cols;
    return o;
}

/* A warp loads a stretch of the piece. A thread's marks are a bit for each of SIFTED_ITEMS neighbours. */
KERNEL(INDEX_THREADS)
void count_nonzeros(team t, GLOBAL const scalar *x, int64_t count, int64_t cols, int64_t row_stride,
                    int64_t col_stride, GLOBAL uint8_t *marks, GLOBAL int64_t *counts)
{
    const int first = warp_id() * SIFTED_ITEMS * WARP + lane_id(), marked = lane_id() * SIFTED_ITEMS;
    FOR_EACH_BLOCK(piece, divide_up(count, PIECE)) {
        scalar values[SIFTED_ITEMS];
        if (col_stride == 1 && (row_stride == cols || count == cols) && (piece + 1) * PIECE <= count) {
            UNROLL
            for (int u = 0; u < SIFTED_ITEMS; u++)
                values[u] = x[piece * PIECE + first + u * WARP];
        } else {
            const origin o = origin_of(piece, cols);
            UNROLL
            for (int u = 0; u < SIFTED_ITEMS; u++) {
                const origin e = moved_on(o, first + u * WARP, cols);
                values[u] = piece * PIECE + first + u * WARP < count
                                ? x[e.row * row_stride + e.col * col_stride]
                                : ZERO;
            }
        }
        lane_mask own = 0;
#if !EMULATED_WARPS
        UNROLL
#endif
        for (int u = 0; u < SIFTED_ITEMS; u++) {
            const lane_mask found = ballot(t, !is_zero(values[u]));
            own = u == marked / WARP ? found : own;
            warp_sync(t);
        }
        const uint32_t bits = (uint32_t)(own >> marked % WARP) & 0xff;
        marks[piece * INDEX_THREADS + thread_id()] = (uint8_t)bits;
        const int found = block_sum(t, count_bits(bits));
        if (thread_id() == 0)
            counts[piece] = found;
        block_sync();
    }
}

/* It reads the entries alone, and starts with the last, which the count has left in the cache. With `columns`
 * it writes nothing unless there is `room` for exactly those. */
KERNEL(INDEX_THREADS)
void collect_nonzeros(team t, GLOBAL const scalar *x, int64_t count, int64_t cols, int64_t row_stride,
                      int64_t col_stride, GLOBAL const uint8_t *marks, GLOBAL const int64_t *starts,
                      GLOBAL void *offsets, int offsets_kind, GLOBAL void *columns, int columns_kind,
                      GLOBAL scalar *RESTRICT entries, int64_t room, GLOBAL uint64_t *mailbox)
{
    SHARED uint16_t listed[PIECE];
    const int64_t pieces = divide_up(count, PIECE);
    const int first = thread_id() * SIFTED_ITEMS;
    const int64_t found = starts[pieces];
    const bool fits = !columns || found == room;
    if (global_id() == 0 && mailbox)
        post(mailbox, found);
    if (global_id() == 0 && fits)
        write_index(INDICES(offsets), count / cols, found);
    FOR_EACH_BLOCK(turn, pieces) {
        const int64_t piece = pieces - 1 - turn, start = starts[piece];
        const uint32_t bits = marks[piece * INDEX_THREADS + thread_id()];
        const origin o = origin_of(piece, cols), own = moved_on(o, first, cols);
        const bool is_needed = columns || o.col == 0 || o.col + PIECE > cols;
        int total = 0, at = 0;
        if (EMULATED_WARPS || is_needed)
            at = block_scan(t, count_bits(bits), &total);
        int64_t row = own.row + (own.col > 0);
        for (int64_t k = own.col ? cols - own.col : 0; fits && k < SIFTED_ITEMS && row * cols < count;
             k += cols)
            write_index(INDICES(offsets), row++, start + at + count_bits(bits & ((1u << k) - 1)));
        for (uint32_t left = columns ? bits : 0; left; left &= left - 1)
            listed[at++] = (uint16_t)(first + lowest_bit(left));
        block_sync();
        UNROLL_BY(2)
        for (int k = thread_id(); columns && fits && k < total; k += INDEX_THREADS) {
            const origin e = moved_on(o, listed[k], cols);
            if (entries)
                entries[start + k] = x[e.row * row_stride + e.col * col_stride];
            write_index(INDICES(columns), start + k, e.col);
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
