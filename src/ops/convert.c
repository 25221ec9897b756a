/* A conversion writes out a form. Plain transposition needs none, and moves the values as it sorts. */
#include "ops/convert.h"
#include "ops/form_steps.h"
#include "ops/inspect.h"
#include "ops/regroup.h"

static plait_status transposes_directly(plait_queue *q, const conversion *c, bool *direct)
{
    const operand a = c->request.a;
    const plait_storage *s = &a.matrix->stored, *to = &c->to;
    csr stored;
    *direct = (a.flags & SHAPING) == PLAIT_TRANSPOSED && stored_csr(a.matrix, &stored) && s->entries > 0 &&
              to->format != PLAIT_FORMAT_COO && to->block == 1 && to->offset_type == s->offset_type &&
              to->index_type == s->index_type && to->value_type == s->value_type;
    return *direct && !c->request.keeps_duplicates ? is_sorted(q, a.matrix, direct) : PLAIT_OK;
}

plait_status begin_conversion(plait_queue *q, conversion *c)
{
    c->temporary = NULL;
    c->form = kept_form(&c->request);
    chose(q, "permutation", "the matrix keeps one");
    if (!c->form) {
        bool direct = false;
        TRY(transposes_directly(q, c, &direct));
        if (!direct)
            TRY(make_form(q, &c->request, &c->temporary));
        c->form = c->temporary;
        chose(q, "form", "");
    }
    c->to.entries = c->form ? c->form->pattern.entries : c->request.a.matrix->stored.entries;
    return PLAIT_OK;
}

void end_conversion(plait_queue *q, conversion *c)
{
    if (c->temporary)
        discard_plan(q, &c->temporary->plan);
    c->temporary = NULL;
}

plait_status convert_values(plait_queue *q, const conversion *c)
{
    const operand a = c->request.a;
    const int64_t count = c->form->value_count;
    if (c->to.value_type == a.type)
        return gather_values(q, a, c->form, c->to.values);
    plait_view gathered = plait_vector(NULL, a.type, count, 1);
    TRY(scratch(q, &gathered.data, count, size_of(a.type)));
    TRY(gather_values(q, a, c->form, gathered.data));
    return cast_views(q, gathered, plait_vector(c->to.values, c->to.value_type, count, 1));
}

static plait_status transpose_into(plait_queue *q, operand a, const plait_storage *to, void *indices)
{
    regrouping r = {.item_size = to->values ? size_of(a.type) : 0,
                    .base = to->base,
                    .offsets = to->offsets,
                    .indices = indices,
                    .items = to->values,
                    .names_method = true};
    stored_csr(a.matrix, &r.a);
    TRY(ON_BACKEND(regroup, q, &r));
    const gathering conjugation = {
        .type = a.type, .conjugated = true, .count = to->entries, .from = to->values, .to = to->values};
    return to->values && a.flags & PLAIT_CONJUGATED ? ON_BACKEND(gather, q, &conjugation) : PLAIT_OK;
}

plait_status convert_arrays(plait_queue *q, const conversion *c)
{
    const plait_storage *to = &c->to;
    void *indices = to->format == PLAIT_FORMAT_CSC ? to->row_indices : to->col_indices;
    if (!c->form)
        return transpose_into(q, c->request.a, to, indices);
    const csr *p = &c->form->pattern;
    const index_array offsets = part_of(p, p->offsets);
    if (to->offsets)
        TRY(ON_BACKEND(copy_indices, q, offsets, offsets_in(to, to->offsets), p->rows + 1));
    if (p->entries == 0)
        return PLAIT_OK;
    if (to->format == PLAIT_FORMAT_COO)
        TRY(ON_BACKEND(expand_offsets, q, offsets, p->rows, indices_in(to, to->row_indices), p->entries));
    TRY(ON_BACKEND(copy_indices, q, part_of(p, p->columns), indices_in(to, indices), p->entries));
    return to->values ? convert_values(q, c) : PLAIT_OK;
}

/* ---- Sorting in place ---- */

/* Moves the items at `sources` to `places`, or without places to the start of the array. */
static plait_status rearrange(plait_queue *q, index_array sources, index_array places, int64_t count,
                              void *array, int64_t size, void *buffer)
{
    if (!array)
        return PLAIT_OK;
    const permutation out = {sources, count, size, array, buffer, false};
    const permutation back = {places, count, size, buffer, array, true};
    TRY(ON_BACKEND(permute, q, &out));
    return places.data ? ON_BACKEND(permute, q, &back) : copy_bytes(q, array, buffer, count * size);
}

static void drop_plans(plait_sparse *a)
{
    plait_sparse plans = {.device = a->device, .plans = atomic_exchange(&a->plans, NULL)};
    clear_matrix(&plans);
    a->serial = next_serial();
    a->order = ORDER_UNKNOWN;
    a->optimized = false;
}

plait_status sort_in_place(plait_queue *q, plait_sparse *a)
{
    bool sorted = false;
    TRY(is_sorted(q, a, &sorted));
    if (sorted)
        return PLAIT_OK;
    const plait_storage *s = &a->stored;
    plait_sparse of_blocks = {.stored = *s};
    of_blocks.stored.rows /= s->block;
    of_blocks.stored.cols /= s->block;
    of_blocks.stored.block = 1;
    const operand whole = {&of_blocks, 0, s->value_type, of_blocks.stored.rows, of_blocks.stored.cols};
    entry_list l;
    TRY(list_view(q, &(form_request){.a = whole, .block = 1, .wide = needs_wide(whole)}, false, &l));

    const int64_t count = l.shape.slots, size = index_size(l.wide);
    const int64_t value_size = s->block * s->block * size_of(s->value_type);
    void *offsets = NULL, *columns = NULL, *order = NULL, *buffer = NULL;
    TRY(scratch(q, &offsets, whole.rows + 2, size));
    TRY(scratch(q, &columns, count, size));
    TRY(scratch(q, &order, count, size));
    TRY(scratch(q, &buffer, count, max_of(size, value_size)));
    TRY(ON_BACKEND(sort_entries, q, &l, offsets, columns, order));
    const index_array places = l.arrays.source_of, sources = from_zero(places.data ? columns : order, l.wide);
    const permutation to_places = {from_zero(order, l.wide), count, size, places.data, columns, false};
    if (places.data)
        TRY(ON_BACKEND(permute, q, &to_places));
    drop_plans(a);
    TRY(rearrange(q, sources, places, count, s->row_indices, size_of(s->index_type), buffer));
    TRY(rearrange(q, sources, places, count, s->col_indices, size_of(s->index_type), buffer));
    TRY(rearrange(q, sources, places, count, s->values, value_size, buffer));
    return queue_wait(q);
}
