#include "ops/inspect.h"

static const char *line_name(const plait_sparse *a)
{
    return a->given_format == PLAIT_FORMAT_CSC ? "column" : a->stored.block > 1 ? "block row" : "row";
}

static plait_status name_bad_bounds(plait_queue *q, const plait_sparse *a, int64_t row)
{
    const plait_storage *s = &a->stored;
    const bool wide = s->offset_type == PLAIT_INT64;
    int64_t start = 0, end = 0;
    TRY(fetch_index(q, s->offsets, wide, row, &start));
    TRY(fetch_index(q, s->ends, wide, row, &end));
    if (start < s->base)
        return fail(PLAIT_BAD_STRUCTURE, "offsets[%" PRId64 "] is %" PRId64 ", below the base %d", row, start,
                    s->base);
    if (end < start)
        return fail(PLAIT_BAD_STRUCTURE,
                    "ends[%" PRId64 "] is %" PRId64 ", but that %s starts at offsets[%" PRId64 "] = %" PRId64,
                    row, end, line_name(a), row, start);
    return fail(PLAIT_BAD_STRUCTURE,
                "ends[%" PRId64 "] is %" PRId64 ", past the %" PRId64 " entries (base %d)", row, end,
                s->entries, s->base);
}

static plait_status name_bad_offset(plait_queue *q, const plait_sparse *a, int64_t at)
{
    const plait_storage *s = &a->stored;
    const bool wide = s->offset_type == PLAIT_INT64;
    int64_t value = 0, before = 0;
    TRY(fetch_index(q, s->offsets, wide, at, &value));
    if (at == 0 && value != s->base)
        return fail(PLAIT_BAD_STRUCTURE, "offsets[0] is %" PRId64 ", but the base is %d", value, s->base);
    TRY(fetch_index(q, s->offsets, wide, max_of(at - 1, 0), &before));
    if (before - s->base > s->entries) {
        value = before;
        at--;
    } else if (value < before) {
        return fail(PLAIT_BAD_STRUCTURE,
                    "%s offsets decrease: offsets[%" PRId64 "] is %" PRId64 " after %" PRId64, line_name(a),
                    at, value, before);
    }
    return fail(PLAIT_BAD_STRUCTURE,
                "offsets[%" PRId64 "] is %" PRId64 ", but the offsets of %" PRId64 " entries end at %" PRId64,
                at, value, s->entries, s->entries + s->base);
}

static plait_status name_bad_index(plait_queue *q, const plait_sparse *a, bool of_rows, int64_t at)
{
    const plait_storage *s = &a->stored;
    const bool given_as_rows = of_rows || a->given_format == PLAIT_FORMAT_CSC;
    int64_t value = 0;
    TRY(fetch_index(q, of_rows ? s->row_indices : s->col_indices, s->index_type == PLAIT_INT64, at, &value));
    return fail(PLAIT_BAD_STRUCTURE,
                "%s[%" PRId64 "] is %" PRId64 ", but the matrix has %" PRId64 " %s%s, counted from %d",
                given_as_rows ? "row_indices" : "col_indices", at, value,
                (of_rows ? s->rows : s->cols) / s->block, s->block > 1 ? "block " : "",
                given_as_rows ? "rows" : "columns", s->base);
}

plait_status inspect(plait_queue *q, plait_sparse *a)
{
    const plait_storage *s = &a->stored;
    findings found = {NO_FAULT, NO_FAULT, NO_FAULT, 0};
    if (s->entries > 0 || s->offsets)
        TRY(ON_BACKEND(inspect, q, s, &found));
    if (found.bad_row != NO_FAULT)
        return s->ends ? name_bad_bounds(q, a, found.bad_row) : name_bad_offset(q, a, found.bad_row);
    if (found.bad_row_index != NO_FAULT || found.bad_col_index != NO_FAULT)
        return name_bad_index(q, a, found.bad_row_index <= found.bad_col_index,
                              min_of(found.bad_row_index, found.bad_col_index));
    atomic_store_explicit(&a->order, found.disorder ? ORDER_UNSORTED : ORDER_SORTED, memory_order_relaxed);
    return PLAIT_OK;
}

plait_status is_sorted(plait_queue *q, plait_sparse *a, bool *sorted)
{
    if (atomic_load_explicit(&a->order, memory_order_relaxed) == ORDER_UNKNOWN) {
        if (is_capturing(q))
            return fail(PLAIT_UNSUPPORTED, "the matrix must be analysed before a graph is captured");
        const bool rehearsing = q->rehearsing;
        q->rehearsing = false;
        const plait_status status = inspect(q, a);
        q->rehearsing = rehearsing;
        TRY(status);
    }
    *sorted = atomic_load_explicit(&a->order, memory_order_relaxed) == ORDER_SORTED;
    return PLAIT_OK;
}
