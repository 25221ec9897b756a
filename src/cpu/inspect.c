/* With packed offsets the indices are one flat array: rows are sorted if all its descents lie at their
 * starts.
 */
#include "ops/inspect.h"
#include "cpu/kernels/indices.h"
#include "cpu/ranges.h"

enum { GRAIN = 1 << 14 };

typedef struct inspection {
    const plait_storage *s;
    const index_kernels *offset_kernels, *index_kernels;
    _Atomic int64_t bad_row, bad_row_index, bad_col_index, disorder;
} inspection;

static void note_fault(_Atomic int64_t *first, int64_t at)
{
    int64_t known = atomic_load(first);
    while (at < known && !atomic_compare_exchange_weak(first, &known, at))
        ;
}

/* Checks indices against `limit`, and returns their descents. */
static int64_t check_indices(const inspection *in, void *array, range piece, int64_t limit,
                             _Atomic int64_t *first)
{
    if (piece.begin == piece.end)
        return 0;
    const plait_storage *s = in->s;
    const index_survey found = in->index_kernels->survey(array, piece);
    if (found.least < s->base || found.most - s->base >= limit) {
        const index_array raw = {array, s->index_type == PLAIT_INT64, 0};
        int64_t k = piece.begin;
        while (read_index(raw, k) >= s->base && read_index(raw, k) - s->base < limit)
            k++;
        note_fault(first, k);
    }
    return found.descents;
}

static void check_offsets(void *context, range piece)
{
    inspection *in = context;
    const int64_t at = in->offset_kernels->first_decrease(in->s->offsets, piece);
    if (at < piece.end)
        note_fault(&in->bad_row, at);
}

static void check_columns(void *context, range piece)
{
    inspection *in = context;
    const plait_storage *s = in->s;
    piece.begin -= piece.begin > 0;
    in->disorder += check_indices(in, s->col_indices, piece, s->cols / s->block, &in->bad_col_index);
}

static void excuse_row_starts(void *context, range rows)
{
    inspection *in = context;
    const plait_storage *s = in->s;
    in->disorder -= in->index_kernels->descents_at_starts(s->col_indices, offsets_in(s, s->offsets), rows);
}

static void check_packed(plait_queue *q, inspection *in)
{
    const plait_storage *s = in->s;
    const int64_t rows = s->rows / s->block;
    const bool wide = s->offset_type == PLAIT_INT64;
    if (index_at(s->offsets, wide, 0) != s->base)
        note_fault(&in->bad_row, 0);
    if (index_at(s->offsets, wide, rows) != s->entries + s->base)
        note_fault(&in->bad_row, rows);
    for_ranges(q, rows + 1, GRAIN, check_offsets, in);
    if (in->bad_row != NO_FAULT || !s->col_indices)
        return;
    for_ranges(q, s->entries, GRAIN, check_columns, in);
    for_ranges(q, rows, GRAIN / 4, excuse_row_starts, in);
}

/* What lies between rows with separate ends is not read. */
static void check_loose_rows(void *context, range rows)
{
    inspection *in = context;
    const plait_storage *s = in->s;
    const bool wide = s->offset_type == PLAIT_INT64;
    const int64_t cols = s->cols / s->block;
    int64_t descents = 0;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const int64_t start = index_at(s->offsets, wide, i), end = index_at(s->ends, wide, i);
        if (start < s->base || end < start || end - s->base > s->entries) {
            note_fault(&in->bad_row, i);
            return;
        }
        descents += check_indices(in, s->col_indices, (range){start - s->base, end - s->base}, cols,
                                  &in->bad_col_index);
    }
    in->disorder += descents;
}

static void check_coordinates(void *context, range piece)
{
    inspection *in = context;
    const plait_storage *s = in->s;
    const bool wide = s->index_type == PLAIT_INT64;
    check_indices(in, s->row_indices, piece, s->rows, &in->bad_row_index);
    if (s->col_indices)
        check_indices(in, s->col_indices, piece, s->cols, &in->bad_col_index);
    bool descends = false;
    for (int64_t k = max_of(piece.begin, 1); k < piece.end && !descends; k++) {
        const int64_t row = index_at(s->row_indices, wide, k), above = index_at(s->row_indices, wide, k - 1);
        const bool leftwards =
            s->col_indices && index_at(s->col_indices, wide, k) <= index_at(s->col_indices, wide, k - 1);
        descends = (row < above) | ((row == above) & leftwards);
    }
    in->disorder += descends;
}

plait_status cpu_inspect(plait_queue *q, const plait_storage *s, findings *found)
{
    inspection in = {s,
                     index_kernels_for(q, s->offset_type == PLAIT_INT64),
                     index_kernels_for(q, s->index_type == PLAIT_INT64),
                     NO_FAULT,
                     NO_FAULT,
                     NO_FAULT,
                     0};
    if (s->format == PLAIT_FORMAT_COO)
        for_ranges(q, s->entries, GRAIN, check_coordinates, &in);
    else if (s->ends)
        for_ranges(q, s->rows / s->block, GRAIN / 16, check_loose_rows, &in);
    else
        check_packed(q, &in);
    *found = (findings){in.bad_row, in.bad_row_index, in.bad_col_index, in.disorder};
    return PLAIT_OK;
}
