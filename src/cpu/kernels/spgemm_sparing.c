/* Rows of a sparse product, in ways whose memory does not depend on the number of columns.
 *
 * Compiled per: type, index. */
#include <string.h>

#include "cpu/kernels/spgemm_spans.h"

static int64_t count_products(const terms *t, range rows)
{
    const idx *columns = t->a.columns, *offsets = t->b.offsets;
    const int64_t end = positions_of(&t->a, rows.end - 1).end, base = t->a.base;
    int64_t count = entries_in(&t->d, rows);
    for (int64_t p = positions_of(&t->a, rows.begin).begin; p < end; p++)
        count += offsets[columns[p] - base + 1] - offsets[columns[p] - base];
    return count;
}

/* Ties go to the earlier span, so that sums are taken in the same order as everywhere else. */
static bool comes_before(const merge_cursor *x, const merge_cursor *y)
{
    return x->column < y->column || (x->column == y->column && x->term < y->term);
}

static void sift_down(merge_cursor *heap, int64_t size, int64_t at)
{
    const merge_cursor moved = heap[at];
    for (int64_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Merges the row's spans through a heap of their next columns. */
static bool merge_row(const terms *t, merge_cursor *heap, int64_t row, row_sink *sink)
{
    const sparse_result *c = &sink->to;
    scalar *values = c->values;
    const factors f = factors_of(t, values);
    const span_list list = spans_of(&f, row);
    int64_t size = 0;
    for (int64_t n = list.begin; n < list.end; n++) {
        const span s = span_at(&f, &list, n);
        if (s.length)
            heap[size++] = (merge_cursor){s.columns[0] - s.base, n, 0};
    }
    for (int64_t at = size / 2; at-- > 0;)
        sift_down(heap, size, at);

    for (int64_t column = -1; size > 0; sift_down(heap, size, 0)) {
        const span s = span_at(&f, &list, heap->term);
        const bool is_new = heap->column != column;
        column = heap->column;
        if (!take_entries(sink, is_new))
            return false;
        const int64_t at = sink->used - 1;
        if (c->columns.data)
            write_index(c->columns, at, column);
        if (values && s.values)
            values[at] = mul_add(s.weight, s.values[heap->position], is_new ? ZERO : values[at]);
        if (++heap->position < s.length)
            heap->column = s.columns[heap->position] - s.base;
        else
            *heap = heap[--size];
    }
    return end_row(sink, row, sink->used);
}

/* Finds each product's entry by bisection. */
static void revalue_row(const terms *t, int64_t row, const sparse_result *c)
{
    const factors f = factors_of(t, true);
    const span_list list = spans_of(&f, row);
    const range entries = result_row(c, row);
    scalar *values = c->values;
    for (int64_t at = entries.begin; at < entries.end; at++)
        values[at] = ZERO;
    for (int64_t n = list.begin; n < list.end; n++) {
        const span s = span_at(&f, &list, n);
        int64_t at = entries.begin;
        for (int64_t p = 0; p < s.length; p++) {
            const int64_t column = s.columns[p] - s.base;
            at = first_at_least(c->columns, (range){at, entries.end}, column);
            if (at < entries.end && read_index(c->columns, at) == column)
                values[at] = mul_add(s.weight, s.values[p], values[at]);
        }
    }
}

static void scale_line(scalar *line, int64_t stride, range columns, scalar beta)
{
    if (is_zero(beta) && stride == 1 && columns.begin < columns.end)
        memset(line + columns.begin, 0, (columns.end - columns.begin) * sizeof *line);
    else if (is_zero(beta))
        for (int64_t j = columns.begin; j < columns.end; j++)
            line[j * stride] = ZERO;
    else if (!is_one(beta))
        for (int64_t j = columns.begin; j < columns.end; j++)
            line[j * stride] = scaled(beta, line[j * stride]);
}

ALWAYS_INLINE void add_to_line(span s, scalar *restrict line, int64_t stride)
{
#pragma GCC unroll 2
    for (int64_t p = 0; p < s.length; p++) {
        scalar *sum = &line[(s.columns[p] - s.base) * stride];
        *sum = mul_add(s.weight, s.values[p], *sum);
    }
}

/* Each row of c is scaled just before it is added to, while it is in the cache. */
static void dense_rows(const terms *t, range rows, const plait_view *c)
{
    const factors f = factors_of(t, true);
    const int64_t stride = c->col_stride;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const range columns = {c->flags & PLAIT_UPPER ? i : 0,
                               c->flags & PLAIT_LOWER ? min_of(i + 1, c->cols) : c->cols};
        scalar *line = (scalar *)c->data + i * c->row_stride;
        scale_line(line, stride, columns, f.beta);
        if (!f.a.entries)
            continue;
        const span_list list = spans_of(&f, i);
        for (int64_t n = list.begin; n < list.end; n++) {
            const span whole = span_at(&f, &list, n), s = c->flags ? clipped(whole, columns) : whole;
            stride == 1 ? add_to_line(s, line, 1) : add_to_line(s, line, stride);
        }
    }
}

KERNEL_TABLE(spgemm_sparing_kernels) = {count_products, merge_row, revalue_row, dense_rows};
