/* Gets a factor its pattern and its first values, and reports how the factorization went. */
#include "ops/factor.h"

#include "ops/form.h"
#include "ops/indices.h"
#include "ops/inspect.h"
#include "ops/levels.h"

/* ---- Factoring the arrays of a handle ---- */

static plait_status report(const factoring *how, int64_t row)
{
    const plait_scalar place = how->breakdown;
    if (place.location == PLAIT_BY_VALUE && row >= 0)
        return fail(PLAIT_SINGULAR, "the pivot of row %" PRId64 " is %s or not stored", row,
                    how->cholesky ? "not positive" : "zero");
    if (place.location != PLAIT_BY_VALUE)
        write_index((index_array){place.place, place.type == PLAIT_INT64, 0}, 0, row);
    return PLAIT_OK;
}

/* `from` holds the values to factor, or is null if `f` does. */
static plait_status factor_values(plait_queue *q, plait_sparse *f, const void *from, const factoring *how)
{
    factor_problem p = {.how = *how, .matrix = f, .from = from ? from : f->stored.values};
    stored_csr(f, &p.f);
    const bool stays_on_gpu = !q->on_cpu && how->breakdown.location == PLAIT_ON_DEVICE;
    int64_t row = p.f.rows > 0 ? 0 : -1;
    if (p.f.entries > 0)
        TRY(q->on_cpu ? cpu_factor(q, &p, &row) : gpu_factor(q, &p, &row));
    else if (stays_on_gpu)
        TRY(set_bytes(q, how->breakdown.place, (int)(row & 0xff), size_of(how->breakdown.type)));
    TRY(refresh_plans(q, f));
    return stays_on_gpu ? PLAIT_OK : report(how, row);
}

plait_status factor_in_place(plait_queue *q, plait_sparse *a, const factoring *how)
{
    csr rows;
    bool sorted;
    if (a->given_format == PLAIT_FORMAT_CSC || !stored_csr(a, &rows))
        return fail(PLAIT_UNSUPPORTED, "a is not CSR with one index type and no ends: make a new factor");
    TRY(check_row_count(rows.rows));
    TRY(is_sorted(q, a, &sorted));
    if (!sorted)
        return fail(PLAIT_BAD_STRUCTURE, "a has unsorted rows or duplicates: make a new factor");
    return factor_values(q, a, NULL, how);
}

/* ---- Factors of their own ---- */

/* A plan with no content, whose key says whether its matrix is a Cholesky factor. */
static plait_status build_mark(plait_queue *q, plan *p, const void *context)
{
    (void)q, (void)p, (void)context;
    return PLAIT_OK;
}

static const plan_kind mark_kind = {sizeof(plan), build_mark, NULL};

static plait_status cut_to_lower(operand *a)
{
    const uint32_t lower = a->flags & PLAIT_TRANSPOSED ? PLAIT_UPPER : PLAIT_LOWER;
    const bool is_upper = (a->flags & PLAIT_DIAGONAL) == (lower ^ PLAIT_DIAGONAL);
    if (is_upper && !(a->flags & MIRRORED))
        return fail(PLAIT_BAD_ARGUMENT, "a is an upper triangle: mirror it with plait_hermitian");
    if (is_upper)
        a->flags ^= PLAIT_TRANSPOSED | (a->flags & PLAIT_HERMITIAN ? PLAIT_CONJUGATED : 0);
    else
        a->flags |= lower;
    a->flags &= ~(uint32_t)MIRRORED;
    return PLAIT_OK;
}

/* The pattern of what is to be factored, and the form that gives its values. Without one they lie in place.
 */
typedef struct source {
    operand a;
    csr pattern;
    const form *form;
} source;

static plait_status find_source(plait_queue *q, operand a, bool cholesky, source *s)
{
    bool sorted = false;
    TRY(check_row_count(a.rows));
    if (cholesky)
        TRY(cut_to_lower(&a));
    *s = (source){.a = a};
    if (a.flags == 0 && stored_csr(a.matrix, &s->pattern) && s->pattern.entries > 0)
        TRY(is_sorted(q, a.matrix, &sorted));
    if (sorted)
        return PLAIT_OK;
    TRY(find_form(q, a, 0, &s->form));
    s->pattern = s->form->pattern;
    return PLAIT_OK;
}

static plait_status factor_source(plait_queue *q, plait_sparse *f, const source *s, const factoring *how)
{
    if (s->form && !s->form->sources && !s->form->runs && !s->form->takes && !(s->a.flags & PLAIT_CONJUGATED))
        return factor_values(q, f, s->a.matrix->stored.values, how);
    if (s->form && s->pattern.entries > 0)
        TRY(gather_values(q, s->a, s->form, f->stored.values));
    return factor_values(q, f, s->form ? NULL : s->pattern.values, how);
}

static plait_status copy_array(plait_queue *q, const csr *a, const void *from, void **to, int64_t count)
{
    TRY(device_alloc(q, to, count, index_size(a->wide)));
    if (a->entries == 0)
        return set_bytes(q, *to, 0, count * index_size(a->wide));
    return ON_BACKEND(copy_indices, q, (index_array){(void *)from, a->wide, a->base},
                      (index_array){*to, a->wide, 0}, count);
}

static plait_status fill_arrays(plait_queue *q, const csr *a, plait_storage *s)
{
    TRY(copy_array(q, a, a->offsets, &s->offsets, a->rows + 1));
    TRY(copy_array(q, a, a->columns, &s->col_indices, a->entries));
    return device_alloc(q, &s->values, a->entries, size_of(s->value_type));
}

static plait_status copy_pattern(plait_queue *q, plait_sparse **f, const csr *a, plait_type type)
{
    const plait_type index = a->wide ? PLAIT_INT64 : PLAIT_INT32;
    plait_storage s = plait_compressed(PLAIT_FORMAT_CSR, a->rows, a->cols, a->entries, 1, NULL, index, NULL,
                                       index, NULL, type);
    s.flags = PLAIT_TRUSTED | PLAIT_SORTED;
    const plait_status status = fill_arrays(q, a, &s);
    if (status == PLAIT_OK)
        return adopt_arrays(q, f, s);
    device_free(q, s.offsets);
    device_free(q, s.col_indices);
    return status;
}

plait_status new_factor(plait_queue *q, plait_sparse **f, operand a, const factoring *how)
{
    source s;
    const plan *mark;
    TRY(find_source(q, a, how->cholesky, &s));
    TRY(copy_pattern(q, f, &s.pattern, a.type));
    plait_status status = obtain_plan(q, *f, &mark_kind, how->cholesky, NULL, &mark);
    if (status == PLAIT_OK)
        status = factor_source(q, *f, &s, how);
    if (status != PLAIT_OK) {
        plait_sparse_destroy(*f);
        *f = NULL;
    }
    return status;
}

plait_status refactor(plait_queue *q, plait_sparse *f, operand a, factoring how)
{
    source s;
    how.cholesky = find_plan(f, &mark_kind, true);
    if (!how.cholesky && !find_plan(f, &mark_kind, false))
        return fail(PLAIT_BAD_ARGUMENT, "f was not made by plait_ilu0 or plait_ic0");
    TRY(find_source(q, a, how.cholesky, &s));
    if (a.rows != f->stored.rows || s.pattern.entries != f->stored.entries)
        return fail(PLAIT_BAD_SHAPE,
                    "a gives %" PRId64 " rows and %" PRId64 " entries but f has %" PRId64 " and %" PRId64,
                    a.rows, s.pattern.entries, f->stored.rows, f->stored.entries);
    return factor_source(q, f, &s, &how);
}
