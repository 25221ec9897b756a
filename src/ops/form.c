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

static plait_status merge_duplicates(plait_queue *q, form *f, int64_t area)
{
    csr *p = &f->pattern;
    merging m = {.from = *p, .area = area};
    TRY(ON_BACKEND(count_merged, q, &m));
    if (area == 1 && m.merged == p->entries)
        return PLAIT_OK;
    if (m.merged > INT64_MAX / area - 1)
        return fail(PLAIT_OVERFLOW, "%" PRId64 " blocks of %" PRId64 " values are too many", m.merged, area);
    TRY(alloc_indices(q, f, &m.offsets, p->rows + 1));
    TRY(alloc_indices(q, f, &m.columns, m.merged));
    TRY(alloc_indices(q, f, &m.runs, m.merged * area + 1));
    TRY(ON_BACKEND(merge_entries, q, &m));
    plan_free(q, &f->plan, p->offsets);
    plan_free(q, &f->plan, p->columns);
    p->offsets = m.offsets;
    p->columns = m.columns;
    p->entries = m.merged;
    f->runs = m.runs;
    return PLAIT_OK;
}

/* The form with its duplicates still apart. */
static plait_status sort_view(plait_queue *q, form *f, const form_request *request, bool sorted)
{
    const plait_storage *s = &request->a.matrix->stored;
    const uint32_t flags = request->a.flags & SHAPING;
    const bool scalar = request->block == 1 && s->block == 1 && !s->ends && s->entries > 0;
    csr stored = {0};
    const bool in_place = scalar && stored_csr(request->a.matrix, &stored) && stored.wide == request->wide;
    if (scalar && sorted && !flags)
        return form_of_sorted(q, f, s);
    if (in_place && flags == PLAIT_TRANSPOSED)
        return form_of_transposed(q, f, stored);
    if (in_place && sorted && (flags & PLAIT_DIAGONAL) && !(flags & (PLAIT_TRANSPOSED | MIRRORED)))
        return form_of_triangle(q, f, request->a, stored);
    entry_list l;
    TRY(list_view(q, request, sorted, &l));
    return l.shape.slots ? form_of_list(q, f, &l) : form_of_nothing(q, f);
}

static plait_status build_form(plait_queue *q, plan *p, const void *context)
{
    const form_request *request = context;
    const operand a = request->a;
    const int64_t area = request->block * request->block;
    form *f = (form *)p;
    bool sorted = atomic_load_explicit(&a.matrix->order, memory_order_relaxed) == ORDER_SORTED;
    if (!request->keeps_duplicates)
        TRY(is_sorted(q, a.matrix, &sorted));
    f->pattern = (csr){.rows = a.rows / request->block,
                       .cols = a.cols / request->block,
                       .type = a.type,
                       .wide = request->wide,
                       .sorted = sorted || !request->keeps_duplicates};
    const int64_t mark = scratch_mark(q);
    TRY(sort_view(q, f, request, sorted));
    scratch_release(q, mark);
    if (f->pattern.entries > 0 && (area > 1 || (!sorted && !request->keeps_duplicates)))
        TRY(merge_duplicates(q, f, area));
    f->value_count = f->pattern.entries * area;
    return PLAIT_OK;
}

static const plan_kind form_kind = {sizeof(form), build_form, NULL};

/* Requests that give one form become one request. */
static form_request settled(form_request r)
{
    r.wide = r.wide || needs_wide(r.a) || r.a.cols > INT32_MAX / r.block;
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

plait_status gather_values(plait_queue *q, operand a, const form *f, void *values)
{
    const gathering g = {a.type,     f->pattern.wide, a.flags & PLAIT_CONJUGATED, f->value_count, f->runs,
                         f->sources, f->takes,        a.matrix->stored.values,    values};
    return g.count ? ON_BACKEND(gather, q, &g) : PLAIT_OK;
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
    out->values = needs & NEED_PATTERN ? NULL : a.matrix->stored.values;
    if ((needs & NEED_PATTERN) || !(f->runs || f->sources || f->takes || (a.flags & PLAIT_CONJUGATED)))
        return PLAIT_OK;
    TRY(scratch(q, &out->values, f->value_count, size_of(a.type)));
    return gather_values(q, a, f, (void *)out->values);
}
