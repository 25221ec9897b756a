/* Any form comes from listing the view's entries, sorting the list and merging duplicates. Sorted input,
 * plain transposition and triangles of sorted rows have shorter ways. */
#include <string.h>

#include "ops/form_steps.h"
#include "ops/inspect.h"
#include "ops/regroup.h"

bool needs_wide(operand a)
{
    const plait_storage *s = &a.matrix->stored;
    return s->index_type == PLAIT_INT64 || (s->format != PLAIT_FORMAT_COO && s->offset_type == PLAIT_INT64) ||
           max_of(max_of(a.rows, a.cols), most_slots(a)) > INT32_MAX;
}

static index_array own_indices(const form *f, const void *array)
{
    return from_zero(array, f->pattern.wide);
}

static plait_status alloc_indices(plait_queue *q, form *f, void *pointer, int64_t count)
{
    return plan_alloc(q, &f->plan, pointer, count, index_size(f->pattern.wide));
}

static plait_status form_of_nothing(plait_queue *q, form *f)
{
    TRY(alloc_indices(q, f, &f->pattern.offsets, f->pattern.rows + 1));
    return set_bytes(q, (void *)f->pattern.offsets, 0, (f->pattern.rows + 1) * index_size(f->pattern.wide));
}

/* The stored array itself if it has the form's width and base, else a copy. */
static plait_status share_indices(plait_queue *q, form *f, index_array stored, int64_t count,
                                  const void **out)
{
    *out = stored.data;
    if (stored.wide == f->pattern.wide && stored.base == 0)
        return PLAIT_OK;
    TRY(alloc_indices(q, f, out, count));
    return ON_BACKEND(copy_indices, q, stored, own_indices(f, *out), count);
}

static plait_status form_of_sorted(plait_queue *q, form *f, const plait_storage *s)
{
    csr *p = &f->pattern;
    p->entries = s->entries;
    TRY(share_indices(q, f, indices_in(s, s->col_indices), s->entries, &p->columns));
    if (s->format != PLAIT_FORMAT_COO)
        return share_indices(q, f, offsets_in(s, s->offsets), s->rows + 1, &p->offsets);
    TRY(alloc_indices(q, f, &p->offsets, s->rows + 1));
    return ON_BACKEND(compress_indices, q, indices_in(s, s->row_indices), s->entries,
                      own_indices(f, p->offsets), s->rows);
}

static plait_status form_of_transposed(plait_queue *q, form *f, csr stored)
{
    regrouping r = {.a = stored, .item_size = index_size(stored.wide)};
    r.a.values = NULL;
    TRY(alloc_indices(q, f, &r.offsets, stored.cols + 1));
    TRY(alloc_indices(q, f, &r.indices, stored.entries));
    TRY(alloc_indices(q, f, &r.items, stored.entries));
    f->pattern.entries = stored.entries;
    f->pattern.offsets = r.offsets;
    f->pattern.columns = r.indices;
    f->sources = r.items;
    return ON_BACKEND(regroup, q, &r);
}

static plait_status form_of_triangle(plait_queue *q, form *f, operand a, csr stored)
{
    cutting c = {.from = stored, .view = rules_of(a)};
    TRY(scratch(q, &c.firsts, stored.rows, index_size(stored.wide)));
    TRY(alloc_indices(q, f, &c.offsets, stored.rows + 1));
    TRY(ON_BACKEND(count_cut, q, &c));
    if (c.entries == stored.entries && !c.view.unit) {
        plan_free(q, &f->plan, c.offsets);
        return form_of_sorted(q, f, &a.matrix->stored);
    }
    f->pattern.offsets = c.offsets;
    f->pattern.entries = c.entries;
    if (c.entries == 0)
        return PLAIT_OK;
    TRY(alloc_indices(q, f, &c.columns, c.entries));
    TRY(alloc_indices(q, f, &c.sources, c.entries));
    if (c.view.unit)
        TRY(plan_alloc(q, &f->plan, &c.takes, c.entries, 1));
    f->pattern.columns = c.columns;
    f->sources = c.sources;
    f->takes = c.takes;
    return ON_BACKEND(cut_entries, q, &c);
}

/* A new array of the form's, with the slots' items in sorted order. */
static plait_status reorder(plait_queue *q, form *f, const void *order, const void *items, int64_t size,
                            void *pointer)
{
    permutation p = {own_indices(f, order), f->pattern.entries, size, items, NULL, false};
    TRY(plan_alloc(q, &f->plan, &p.to, p.count, size));
    memcpy(pointer, (const void *)&p.to, sizeof p.to);
    return ON_BACKEND(permute, q, &p);
}

/* Moves the start of an array in workspace to the form. */
static plait_status keep_indices(plait_queue *q, form *f, const void *array, const void **kept)
{
    TRY(alloc_indices(q, f, kept, f->pattern.entries));
    return ON_BACKEND(copy_indices, q, own_indices(f, array), own_indices(f, *kept), f->pattern.entries);
}

static plait_status form_of_list(plait_queue *q, form *f, const entry_list *l)
{
    csr *p = &f->pattern;
    const int64_t size = index_size(l->wide);
    const view_rules view = l->shape.view;
    const void *source_of = l->arrays.source_of.data;
    const bool drops_slots = view.lower || view.upper;
    void *columns = NULL, *order = NULL;
    TRY(alloc_indices(q, f, &p->offsets, l->shape.rows + 2));
    TRY(drops_slots ? scratch(q, &columns, l->shape.slots, size)
                    : alloc_indices(q, f, &columns, l->shape.slots));
    TRY(drops_slots || source_of ? scratch(q, &order, l->shape.slots, size)
                                 : alloc_indices(q, f, &order, l->shape.slots));
    TRY(ON_BACKEND(sort_entries, q, l, (void *)p->offsets, columns, order));
    p->entries = l->shape.slots;
    if (drops_slots)
        TRY(fetch_index(q, p->offsets, l->wide, l->shape.rows, &p->entries));
    if (p->entries == 0)
        return PLAIT_OK;
    p->columns = columns;
    f->sources = order;
    if (drops_slots)
        TRY(keep_indices(q, f, columns, &p->columns));
    if (l->arrays.take_of)
        TRY(reorder(q, f, order, l->arrays.take_of, 1, &f->takes));
    if (source_of)
        TRY(reorder(q, f, order, source_of, size, &f->sources));
    else if (drops_slots)
        TRY(keep_indices(q, f, order, &f->sources));

    bool identity = false;
    if (!view.transposed && !view.unit && !view.mirrored)
        TRY(ON_BACKEND(is_identity, q, own_indices(f, f->sources), p->entries, &identity));
    if (identity) {
        plan_free(q, &f->plan, f->sources);
        f->sources = NULL;
    }
    return PLAIT_OK;
}

static void replace_pattern(plait_queue *q, form *f, const void *offsets, const void *columns,
                            int64_t entries)
{
    plan_free(q, &f->plan, f->pattern.offsets);
    plan_free(q, &f->plan, f->pattern.columns);
    f->pattern.offsets = offsets;
    f->pattern.columns = columns;
    f->pattern.entries = entries;
}

static plait_status merge_duplicates(plait_queue *q, form *f)
{
    csr *p = &f->pattern;
    merging m = {.from = *p};
    TRY(ON_BACKEND(count_merged, q, &m));
    if (m.merged == p->entries)
        return PLAIT_OK;
    TRY(alloc_indices(q, f, &m.offsets, p->rows + 1));
    TRY(alloc_indices(q, f, &m.columns, m.merged));
    TRY(alloc_indices(q, f, &m.runs, m.merged + 1));
    TRY(ON_BACKEND(merge_entries, q, &m));
    replace_pattern(q, f, m.offsets, m.columns, m.merged);
    f->runs = m.runs;
    return PLAIT_OK;
}

static plait_status form_blocks(plait_queue *q, form *f, const form_request *request)
{
    csr *p = &f->pattern;
    blocking b = {.from = *p, .side = request->block, .by_column = request->blocks_by_column};
    p->rows /= b.side;
    p->cols /= b.side;
    if (p->entries == 0)
        return PLAIT_OK;
    TRY(alloc_indices(q, f, &b.offsets, p->rows + 1));
    TRY(ON_BACKEND(count_blocks, q, &b));
    if (__builtin_mul_overflow(b.blocks, b.side * b.side, &f->value_count))
        return fail(PLAIT_OVERFLOW, "%" PRId64 " blocks of side %" PRId64 " have too many values", b.blocks,
                    b.side);
    b.places.wide = f->wide_places = f->value_count > INT32_MAX;
    TRY(alloc_indices(q, f, &b.columns, b.blocks));
    TRY(plan_alloc(q, &f->plan, &b.places.data, p->entries, index_size(b.places.wide)));
    TRY(ON_BACKEND(place_entries, q, &b));
    f->placed = p->entries;
    f->places = b.places.data;
    replace_pattern(q, f, b.offsets, b.columns, b.blocks);
    return PLAIT_OK;
}

/* A stored index array in 64 bits: itself, or a copy in workspace. */
static plait_status widened(plait_queue *q, index_array stored, int64_t count, const void **out)
{
    *out = stored.data;
    if (stored.wide)
        return PLAIT_OK;
    TRY(scratch(q, out, count, sizeof(int64_t)));
    return ON_BACKEND(copy_indices, q, stored, (index_array){(void *)*out, true, stored.base}, count);
}

/* The pattern of packed CSR arrays in the form's width. Widening costs far less than listing and sorting. */
static plait_status stored_pattern(plait_queue *q, const form_request *request, csr *out)
{
    const plait_storage *s = &request->a.matrix->stored;
    *out = stored_arrays(request->a.matrix);
    out->wide = request->wide;
    if (!request->wide)
        return PLAIT_OK;
    TRY(widened(q, offsets_in(s, s->offsets), s->rows + 1, &out->offsets));
    return widened(q, indices_in(s, s->col_indices), s->entries, &out->columns);
}

/* The form with its duplicates still apart. */
static plait_status sort_view(plait_queue *q, form *f, const form_request *request, bool sorted)
{
    const plait_storage *s = &request->a.matrix->stored;
    const uint32_t flags = request->a.flags & SHAPING;
    const bool scalar = s->block == 1 && !s->ends && s->entries > 0;
    if (scalar && sorted && !flags)
        return form_of_sorted(q, f, s);
    const bool cuts = sorted && (flags & PLAIT_DIAGONAL) && !(flags & (PLAIT_TRANSPOSED | MIRRORED));
    if (scalar && s->format == PLAIT_FORMAT_CSR && (cuts || flags == PLAIT_TRANSPOSED)) {
        csr stored;
        TRY(stored_pattern(q, request, &stored));
        return cuts ? form_of_triangle(q, f, request->a, stored) : form_of_transposed(q, f, stored);
    }
    entry_list l;
    TRY(list_view(q, request, sorted, &l));
    return l.shape.slots ? form_of_list(q, f, &l) : form_of_nothing(q, f);
}

static plait_status build_form(plait_queue *q, plan *p, const void *context)
{
    const form_request *request = context;
    const operand a = request->a;

    form *f = (form *)p;
    bool sorted = atomic_load_explicit(&a.matrix->order, memory_order_relaxed) == ORDER_SORTED;
    if (!request->keeps_duplicates)
        TRY(is_sorted(q, a.matrix, &sorted));
    f->pattern = (csr){.rows = a.rows,
                       .cols = a.cols,
                       .type = a.type,
                       .wide = request->wide,
                       .sorted = sorted || !request->keeps_duplicates};
    const int64_t mark = scratch_mark(q);
    TRY(sort_view(q, f, request, sorted));
    scratch_release(q, mark);
    if (f->pattern.entries > 0 && !sorted && !request->keeps_duplicates)
        TRY(merge_duplicates(q, f));
    f->value_count = f->pattern.entries;
    return request->block > 1 ? form_blocks(q, f, request) : PLAIT_OK;
}

static const plan_kind form_kind = {sizeof(form), build_form, NULL};

/* Requests that give one form become one request. */
static form_request settled(form_request r)
{
    r.wide = r.wide || needs_wide(r.a);
    r.blocks_by_column = r.blocks_by_column && r.block > 1;
    r.keeps_duplicates = r.keeps_duplicates && r.block == 1 &&
                         atomic_load_explicit(&r.a.matrix->order, memory_order_relaxed) != ORDER_SORTED;
    return r;
}

static uint64_t key_of(const form_request *r)
{
    return (r->a.flags & SHAPING) | (uint64_t)r->wide << 8 | (uint64_t)r->blocks_by_column << 9 |
           (uint64_t)r->keeps_duplicates << 10 | (uint64_t)r->block << 11;
}

const form *kept_form(const form_request *request)
{
    const form_request r = settled(*request);
    return find_plan(r.a.matrix, &form_kind, key_of(&r));
}

plait_status keep_form(plait_queue *q, const form_request *request, const form **f)
{
    const form_request r = settled(*request);
    return obtain_plan(q, r.a.matrix, &form_kind, key_of(&r), &r, (void *)f);
}

plait_status make_form(plait_queue *q, const form_request *request, form **f)
{
    const form_request r = settled(*request);
    return build_plan(q, &form_kind, &r, (void *)f);
}

plait_status find_form(plait_queue *q, operand a, unsigned needs, const form **f)
{
    return keep_form(q, &(form_request){.a = a, .block = 1, .wide = needs & NEED_WIDE}, f);
}

static plait_status follow_recipe(plait_queue *q, operand a, const form *f, int64_t count, void *values)
{
    const gathering g = {a.type,     f->pattern.wide, a.flags & PLAIT_CONJUGATED, count, f->runs,
                         f->sources, f->takes,        a.matrix->stored.values,    values};
    return count ? ON_BACKEND(gather, q, &g) : PLAIT_OK;
}

plait_status unblocked_values(plait_queue *q, operand a, const form *f, const void **values)
{
    *values = a.matrix->stored.values;
    if (!f->runs && !f->sources && !f->takes && !(a.flags & PLAIT_CONJUGATED))
        return PLAIT_OK;
    const int64_t count = f->places ? f->placed : f->value_count;
    TRY(scratch(q, values, count, size_of(a.type)));
    return follow_recipe(q, a, f, count, (void *)*values);
}

plait_status gather_values(plait_queue *q, operand a, const form *f, void *values)
{
    if (!f->places)
        return follow_recipe(q, a, f, f->value_count, values);
    permutation p = {from_zero(f->places, f->wide_places), f->placed, size_of(a.type), NULL, values, true};
    TRY(unblocked_values(q, a, f, &p.from));
    if (f->placed < f->value_count)
        TRY(set_bytes(q, values, 0, f->value_count * p.size));
    return ON_BACKEND(permute, q, &p);
}

/* Whether the stored arrays have the operand's structure, as `needs` wants it. */
static plait_status stored_serves(plait_queue *q, operand a, unsigned needs, csr *out, bool *serves)
{
    *serves = !(a.flags & SHAPING) && stored_csr(a.matrix, out) && out->offsets &&
              out->wide == ((needs & NEED_WIDE) || needs_wide(a));
    if (*serves && (needs & NEED_SORTED)) {
        TRY(is_sorted(q, a.matrix, &out->sorted));
        *serves = out->sorted;
    }
    return PLAIT_OK;
}

plait_status plain_csr(plait_queue *q, operand a, unsigned needs, csr *out)
{
    bool serves = false;
    TRY(stored_serves(q, a, needs, out, &serves));
    const form as_stored = {.pattern = serves ? *out : (csr){0}, .value_count = a.matrix->stored.entries};
    const form *f = &as_stored;
    if (!serves)
        TRY(find_form(q, a, needs, &f));
    *out = f->pattern;
    out->values = NULL;
    return needs & NEED_PATTERN ? PLAIT_OK : unblocked_values(q, a, f, &out->values);
}
