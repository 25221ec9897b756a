#include "ops/form_steps.h"

static int64_t unit_count(operand a)
{
    return a.flags & PLAIT_UNIT ? min_of(a.rows, a.cols) : 0;
}

int64_t most_slots(operand a)
{
    return value_count(&a.matrix->stored) * (a.flags & MIRRORED ? 2 : 1) + unit_count(a);
}

/* Sets the list's stored rows, and counts the values in them. */
static plait_status spell_out_rows(plait_queue *q, entry_list *l)
{
    const plait_storage *s = l->s;
    const int64_t rows = s->rows / s->block;
    int64_t count = s->entries;
    index_array offsets = offsets_in(s, s->offsets);
    if (s->ends && count > 0) {
        offsets = (index_array){.wide = true};
        TRY(scratch(q, &offsets.data, rows + 1, sizeof(int64_t)));
        TRY(ON_BACKEND(pack_rows, q, s, offsets.data, &count));
        l->packed = offsets.data;
    }
    l->stored = count * s->block * s->block;
    l->stored_rows = indices_in(s, s->row_indices);
    if (s->format == PLAIT_FORMAT_COO || count == 0)
        return PLAIT_OK;
    l->stored_rows = (index_array){.wide = l->wide};
    TRY(scratch(q, &l->stored_rows.data, count, index_size(l->wide)));
    return ON_BACKEND(expand_offsets, q, offsets, rows, l->stored_rows, count);
}

/* What lies left of the diagonal comes first, so that sorted rows give a list whose rows are in order. */
static void place_sections(entry_list *l)
{
    const bool views_upper = !(l->flags & PLAIT_UPPER) != !(l->flags & PLAIT_TRANSPOSED);
    const int64_t mirrored = l->flags & MIRRORED ? l->stored : 0;
    l->slots = l->stored + l->units + mirrored;
    l->units_at = views_upper ? mirrored : l->stored;
    l->stored_at = views_upper ? mirrored + l->units : 0;
    l->mirrored_at = views_upper ? 0 : l->stored + l->units;
}

plait_status list_view(plait_queue *q, const form_request *request, bool sorted, entry_list *l)
{
    const operand a = request->a;
    *l = (entry_list){.s = &a.matrix->stored,
                      .flags = a.flags,
                      .block = request->block,
                      .blocks_by_column = request->blocks_by_column,
                      .units = unit_count(a),
                      .rows = a.rows / request->block,
                      .cols = a.cols * request->block,
                      .in_order = sorted && request->block == 1,
                      .wide = request->wide};
    TRY(spell_out_rows(q, l));
    place_sections(l);
    if (!l->wide && l->slots > INT32_MAX)
        return fail(PLAIT_OVERFLOW, "overlapping rows hold %" PRId64 " entries, too many for 32-bit offsets",
                    l->stored);
    if (l->slots == 0)
        return PLAIT_OK;
    TRY(scratch(q, &l->row_of, l->slots, index_size(l->wide)));
    TRY(scratch(q, &l->col_of, l->slots, index_size(l->wide)));
    if (l->packed || l->slots > l->stored)
        TRY(scratch(q, &l->source_of, l->slots, index_size(l->wide)));
    if (a.flags & (PLAIT_UNIT | PLAIT_HERMITIAN))
        TRY(scratch(q, &l->take_of, l->slots, 1));
    return ON_BACKEND(list_entries, q, l);
}
