#include "ops/form_steps.h"

static int64_t unit_count(operand a)
{
    return a.flags & PLAIT_UNIT ? min_of(a.rows, a.cols) : 0;
}

int64_t most_slots(operand a)
{
    return value_count(&a.matrix->stored) * (a.flags & MIRRORED ? 2 : 1) + unit_count(a);
}

view_rules rules_of(operand a)
{
    return (view_rules){!!(a.flags & PLAIT_LOWER), !!(a.flags & PLAIT_UPPER),
                        !!(a.flags & PLAIT_UNIT),  !!(a.flags & PLAIT_TRANSPOSED),
                        !!(a.flags & MIRRORED),    !!(a.flags & PLAIT_HERMITIAN)};
}

/* Sets the list's stored rows, and counts the values in them. */
static plait_status spell_out_rows(plait_queue *q, const plait_storage *s, entry_list *l)
{
    list_arrays *a = &l->arrays;
    const int64_t rows = s->rows / s->block;
    int64_t count = s->entries;
    a->starts = offsets_in(s, s->offsets);
    if (s->ends && count > 0) {
        a->packed.wide = true;
        TRY(scratch(q, &a->packed.data, rows + 1, sizeof(int64_t)));
        TRY(ON_BACKEND(pack_rows, q, s, a->packed.data, &count));
    }
    l->shape.stored = count * s->block * s->block;
    a->stored_columns = indices_in(s, s->col_indices);
    a->stored_rows = indices_in(s, s->row_indices);
    if (s->format == PLAIT_FORMAT_COO || count == 0)
        return PLAIT_OK;
    a->stored_rows = from_zero(NULL, l->wide);
    TRY(scratch(q, &a->stored_rows.data, count, index_size(l->wide)));
    return ON_BACKEND(expand_offsets, q, s->ends ? a->packed : a->starts, rows, a->stored_rows, count);
}

/* What lies left of the diagonal comes first, so that sorted rows give a list whose rows are in order. */
static void place_sections(list_shape *l)
{
    const bool views_upper = l->view.upper != l->view.transposed;
    const int64_t mirrored = l->view.mirrored ? l->stored : 0;
    l->slots = l->stored + l->units + mirrored;
    l->units_at = views_upper ? mirrored : l->stored;
    l->stored_at = views_upper ? mirrored + l->units : 0;
    l->mirrored_at = views_upper ? 0 : l->stored + l->units;
}

static plait_status alloc_slots(plait_queue *q, const entry_list *l, index_array *array)
{
    array->wide = l->wide;
    return scratch(q, &array->data, l->shape.slots, index_size(l->wide));
}

plait_status list_view(plait_queue *q, const form_request *request, bool sorted, entry_list *l)
{
    const operand a = request->a;
    const plait_storage *s = &a.matrix->stored;
    *l = (entry_list){.shape = {.units = unit_count(a),
                                .rows = a.rows,
                                .cols = a.cols,
                                .block = s->block,
                                .by_column = s->flags & PLAIT_BLOCKS_BY_COLUMN,
                                .view = rules_of(a)},
                      .wide = request->wide,
                      .in_order = sorted};
    TRY(spell_out_rows(q, s, l));
    place_sections(&l->shape);
    if (!l->wide && l->shape.slots > INT32_MAX)
        return fail(PLAIT_OVERFLOW, "overlapping rows hold %" PRId64 " entries, too many for 32-bit offsets",
                    l->shape.stored);
    if (l->shape.slots == 0)
        return PLAIT_OK;
    TRY(alloc_slots(q, l, &l->arrays.row_of));
    TRY(alloc_slots(q, l, &l->arrays.col_of));
    if (s->ends || l->shape.slots > l->shape.stored)
        TRY(alloc_slots(q, l, &l->arrays.source_of));
    if (a.flags & (PLAIT_UNIT | PLAIT_HERMITIAN))
        TRY(scratch(q, &l->arrays.take_of, l->shape.slots, 1));
    if (s->ends || s->block > 1 || a.flags & SHAPING & ~(uint32_t)PLAIT_TRANSPOSED)
        return ON_BACKEND(list_entries, q, l);
    const list_arrays *to = &l->arrays;
    const bool transposed = l->shape.view.transposed;
    TRY(ON_BACKEND(copy_indices, q, to->stored_rows, transposed ? to->col_of : to->row_of, s->entries));
    return ON_BACKEND(copy_indices, q, to->stored_columns, transposed ? to->row_of : to->col_of, s->entries);
}
