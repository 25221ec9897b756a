/* Products from the lines of spmv_diagonals.cl where most entries repeat those of one typical row, as with
 * constant coefficients. Each row has a word of marks, with a bit for each diagonal on which it repeats that
 * row. If it has other entries, the bit HAS_OTHERS is set, and a second word names them.
 *
 * Compiled per: type. */
#include "spmv_common.h"

enum { HAS_OTHERS = MAX_DIAGONALS };

ALWAYS_INLINE bool is_same_entry(scalar a, scalar b)
{
    return !is_absent(a) && bits_of(real_part(a)) == bits_of(real_part(b)) &&
           bits_of(imag_part(a)) == bits_of(imag_part(b));
}

/* Steps of the golden ratio do not fall in with the period of a grid. */
ALWAYS_INLINE int sampled_row(int rows, int number)
{
    return (int)((uint64_t)((uint32_t)(number + 1) * 0x9e3779b9u) * (uint32_t)rows >> 32);
}

/* Each thread compares a row with a few others. It posts the row that shares the most entries with them, or
 * -1 unless that is most of the lines. */
KERNEL(SPMV_THREADS)
void find_typical_row(team t, int rows, int count, GLOBAL const scalar *lines, int64_t pitch,
                      GLOBAL uint64_t *mailbox)
{
    enum { OTHERS = 8 };
    const int row = sampled_row(rows, thread_id());
    int shared = 0;
    UNROLL_BY(2)
    for (int d = 0; d < count; d++) {
        const scalar own = lines[d * pitch + row];
        UNROLL
        for (int n = 0; n < OTHERS; n++)
            shared += is_same_entry(own, lines[d * pitch + sampled_row(rows, SPMV_THREADS + n)]);
    }
    const int best = block_max(t, shared * SPMV_THREADS + thread_id());
    if (thread_id() == best % SPMV_THREADS)
        post(mailbox, 2 * shared > OTHERS * count ? row : -1);
}

KERNEL(SPMV_THREADS)
void mark_rows(int64_t rows, int count, GLOBAL const scalar *lines, int64_t pitch, int typical_row,
               GLOBAL uint32_t *marks)
{
    FOR_EACH_THREAD(i, rows) {
        uint32_t repeats = 0, others = 0;
        UNROLL_BY(4)
        for (int d = 0; d < count; d++) {
            const scalar own = lines[d * pitch + i];
            if (is_same_entry(own, lines[d * pitch + typical_row]))
                repeats |= 1u << d;
            else if (!is_absent(own))
                others |= 1u << d;
        }
        marks[i] = repeats | (others ? 1u << HAS_OTHERS : 0);
        marks[pitch + i] = others;
    }
}

#define EACH_ROW(u) \
    UNROLL          \
    for (int u = 0; u < MARKED_ROWS; u++)

ALWAYS_INLINE bool any_of(const uint32_t *words)
{
    uint32_t all = 0;
    EACH_ROW(u)
        all |= words[u];
    return all != 0;
}

/* A thread's rows are a warp apart, so that each term costs a test, a load at a fixed distance and a product.
 */
KERNEL_FITTING(SPMV_THREADS, sizeof(scalar) > 8 ? 2 : 4)
void multiply_marked(int rows, int cols, diagonal_list list, GLOBAL const scalar *lines, int64_t pitch,
                     GLOBAL const uint32_t *marks, int typical_row, GLOBAL const scalar *x, GLOBAL scalar *y,
                     int64_t y_stride, FACTOR(alpha), FACTOR(beta), int options)
{
    enum { BATCH = sizeof(scalar) > 8 ? 2 : 3 };
    const int64_t i = (block_in_sweep(options) * warp_count() + warp_id()) * (MARKED_ROWS * WARP) + lane_id();
    uint32_t word[MARKED_ROWS], other[MARKED_ROWS];
    scalar sum[MARKED_ROWS];
    EACH_ROW(u) {
        word[u] = i + u * WARP < rows ? load_streaming(marks + i + u * WARP) : 0;
        sum[u] = ZERO;
        /* Else x would wait for the marks. */
        if (i + u * WARP < cols)
            load_soon(x + i + u * WARP);
    }
    EACH_ROW(u) {
        other[u] = word[u] >> HAS_OTHERS ? load_streaming(marks + pitch + i + u * WARP) : 0;
        word[u] &= ~(1u << HAS_OTHERS);
    }
    NO_UNROLL
    for (int done = 0; done < list.count; done += BATCH) {
        scalar value[BATCH], factor[BATCH][MARKED_ROWS];
        UNROLL
        for (int n = 0; n < BATCH; n++) {
            GLOBAL const scalar *from = x + i + list.offsets[done + n];
            value[n] = load_scalar(lines + min_of(done + n, list.count - 1) * pitch + typical_row, ALIGNED);
            EACH_ROW(u)
                factor[n][u] = word[u] >> n & 1 ? load_x(from, 1, u * WARP, options) : ZERO;
        }
        EACH_ROW(u) {
            UNROLL
            for (int n = 0; n < BATCH; n++)
                sum[u] = word[u] >> n & 1 ? mul_add(value[n], factor[n][u], sum[u]) : sum[u];
            word[u] >>= BATCH;
        }
    }
    while (any_of(other)) {
        EACH_ROW(u) {
            const int d = other[u] ? lowest_bit(other[u]) : 0;
            const scalar value = other[u] ? load_scalar(lines + d * pitch + i + u * WARP, ALIGNED) : ZERO;
            const scalar factor = other[u] ? load_x(x, 1, i + u * WARP + list.offsets[d], options) : ZERO;
            sum[u] = mul_add(value, factor, sum[u]);
            other[u] &= other[u] - 1;
        }
    }
    EACH_ROW(u)
        if (i + u * WARP < rows)
            finish(FACTOR_VALUE(alpha), sum[u], FACTOR_VALUE(beta), y + (i + u * WARP) * y_stride, options);
}
