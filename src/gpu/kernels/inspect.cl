/* Searches for faults. Each block writes its findings (ops/inspect.h), and `report` folds them for the host,
 * which needs no 64-bit atomics. Nothing read from an array is followed before it is checked. */
#include "dialect.h"
#include "index_arrays.h"

typedef struct findings {
    int64_t bad_row, bad_row_index, bad_col_index, disorder;
} findings;

#define NO_FINDINGS                        \
    {                                      \
        INT64_MAX, INT64_MAX, INT64_MAX, 0 \
    }

ALWAYS_INLINE findings fold_findings(team t, findings f)
{
    if (EMULATED_WARPS || block_any(t, (f.bad_row & f.bad_row_index & f.bad_col_index) != INT64_MAX)) {
        f.bad_row = block_min(t, f.bad_row);
        f.bad_row_index = block_min(t, f.bad_row_index);
        f.bad_col_index = block_min(t, f.bad_col_index);
    }
    f.disorder = block_sum(t, f.disorder);
    return f;
}

ALWAYS_INLINE void hand_in(team t, findings f, GLOBAL findings *of_blocks)
{
    f = fold_findings(t, f);
    if (thread_id() == 0)
        of_blocks[block_id()] = f;
}

/* Without the base taken off, which could overflow. */
static inline int64_t raw(GLOBAL void *array, int kind, int64_t i)
{
    return read_index(index_array_at(array, kind & WIDE_KIND), i);
}

static inline int64_t first_outside(int64_t first, int64_t at, int64_t value, int base, int64_t limit)
{
    return value < base || value >= limit + base ? min_of(first, at) : first;
}

/* Rows are sorted if all the descents of the columns lie at their starts. A count that the offsets belie may
 * pass the end of the columns, so those are then not read. */
static inline void check_packed(findings *f, GLOBAL void *offsets, int offset_kind, GLOBAL void *columns,
                                int kind, int base, int64_t rows, int64_t cols, int64_t count)
{
    if (raw(offsets, offset_kind, rows) != count + base)
        columns = 0;
    FOR_EACH_THREAD(i, rows + 1) {
        const int64_t start = raw(offsets, offset_kind, i),
                      before = i ? raw(offsets, offset_kind, i - 1) : base;
        if (start < before || (i == 0 && start != base) || (i == rows && start != count + base))
            f->bad_row = min_of(f->bad_row, i);
        if (columns && before < start && before > base && before < count + base)
            f->disorder -= raw(columns, kind, before - base) <= raw(columns, kind, before - base - 1);
    }
    UNROLL_BY(4)
    FOR_EACH_THREAD(k, columns ? count : 0) {
        const int64_t column = raw(columns, kind, k);
        f->bad_col_index = first_outside(f->bad_col_index, k, column, base, cols);
        f->disorder += (column <= raw(columns, kind, max_of(k, 1) - 1)) & (k > 0);
    }
}

static inline void check_loose(findings *f, GLOBAL void *offsets, GLOBAL void *ends, int offset_kind,
                               GLOBAL void *columns, int kind, int base, int64_t rows, int64_t cols,
                               int64_t count, int lane_bits)
{
    FOR_EACH_THREAD(lane, rows << lane_bits) {
        const int64_t i = lane >> lane_bits, start = raw(offsets, offset_kind, i),
                      end = raw(ends, offset_kind, i);
        if (start < base || end < start || end > count + base) {
            f->bad_row = min_of(f->bad_row, i);
            continue;
        }
        for (int64_t k = start - base + lane - (i << lane_bits); k < end - base; k += 1 << lane_bits) {
            const int64_t column = raw(columns, kind, k);
            f->bad_col_index = first_outside(f->bad_col_index, k, column, base, cols);
            f->disorder += k > start - base && column <= raw(columns, kind, k - 1);
        }
    }
}

static inline void check_coordinates(findings *f, GLOBAL void *row_indices, GLOBAL void *columns, int kind,
                                     int base, int64_t rows, int64_t cols, int64_t count)
{
    FOR_EACH_THREAD(k, count) {
        const int64_t previous = max_of(k, 1) - 1;
        const int64_t row = raw(row_indices, kind, k), above = raw(row_indices, kind, previous);
        f->bad_row_index = first_outside(f->bad_row_index, k, row, base, rows);
        f->disorder += row < above;
        if (columns) {
            const int64_t column = raw(columns, kind, k);
            f->bad_col_index = first_outside(f->bad_col_index, k, column, base, cols);
            f->disorder += (column <= raw(columns, kind, previous)) & (row == above) & (k > 0);
        }
    }
}

KERNEL(INDEX_THREADS)
void inspect(team t, GLOBAL void *offsets, int offset_kind, GLOBAL void *ends, GLOBAL void *row_indices,
             GLOBAL void *columns, int kind, int64_t rows, int64_t cols, int64_t count, int lane_bits,
             GLOBAL findings *of_blocks)
{
    const int base = (kind & ONE_BASED_KIND) != 0;
    findings f = NO_FINDINGS;
    if (!offsets)
        check_coordinates(&f, row_indices, columns, kind, base, rows, cols, count);
    else if (ends)
        check_loose(&f, offsets, ends, offset_kind, columns, kind, base, rows, cols, count, lane_bits);
    else
        check_packed(&f, offsets, offset_kind, columns, kind, base, rows, cols, count);
    hand_in(t, f, of_blocks);
}

/* `bad_row` becomes the first element that 32 bits cannot hold, and `disorder` counts those that are not
 * their own number. */
KERNEL(INDEX_THREADS)
void survey(team t, GLOBAL void *x, int x_kind, int64_t rows, int64_t cols, int64_t row_stride,
            int64_t col_stride, GLOBAL findings *of_blocks)
{
    findings f = NO_FINDINGS;
    FOR_EACH_THREAD(k, rows * cols) {
        const int64_t i = rows > 1 ? k / cols : 0,
                      value = raw(x, x_kind, i * row_stride + (k - i * cols) * col_stride);
        f.bad_row = value != (int32_t)value ? min_of(f.bad_row, k) : f.bad_row;
        f.disorder += value != k;
    }
    hand_in(t, f, of_blocks);
}

KERNEL(INDEX_THREADS)
void report(team t, GLOBAL const findings *of_blocks, int64_t blocks, GLOBAL uint64_t *mailbox)
{
    findings f = NO_FINDINGS;
    FOR_EACH_THREAD(b, blocks) {
        const findings own = of_blocks[b];
        f.bad_row = min_of(f.bad_row, own.bad_row);
        f.bad_row_index = min_of(f.bad_row_index, own.bad_row_index);
        f.bad_col_index = min_of(f.bad_col_index, own.bad_col_index);
        f.disorder += own.disorder;
    }
    f = fold_findings(t, f);
    if (thread_id() == 0) {
        post(mailbox, f.bad_row);
        post(mailbox + 2, f.bad_row_index);
        post(mailbox + 4, f.bad_col_index);
        post(mailbox + 6, f.disorder);
    }
}
