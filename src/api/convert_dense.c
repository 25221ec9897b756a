/* Conversions that read or write dense views. */
#include "api/call.h"
#include "api/check.h"
#include "api/convert.h"
#include "ops/convert.h"
#include "ops/inspect.h"

static plait_status check_same_shape(const char *name, int64_t rows, int64_t cols, const plait_view *y)
{
    if (rows == y->rows && cols == y->cols)
        return PLAIT_OK;
    return fail(PLAIT_BAD_SHAPE, "%s is %" PRId64 " x %" PRId64 " but y is %" PRId64 " x %" PRId64, name,
                rows, cols, y->rows, y->cols);
}

/* The elements are collected in the order of x's memory. Unless that is the result wanted, converting them
 * applies x's flags and the target. */
static plait_status from_dense(plait_queue *q, plait_sparse **b, plait_view *x, plait_target *target)
{
    if (!b)
        return fail(PLAIT_BAD_ARGUMENT, "b is null");
    TRY(check_type(q, "x", x->type));
    TRY(check_input(q, "x", x, x->type, PLAIT_CONJUGATED | PLAIT_DIAGONAL | PLAIT_UNIT | MIRRORED));
    sifting sift;
    TRY(count_elements(q, x, &sift));
    chose(q, "sift", "");
    const plait_type integer =
        max_of(sift.entries, max_of(x->rows, x->cols)) < INT32_MAX ? PLAIT_INT32 : PLAIT_INT64;
    plait_storage found =
                      plait_compressed(sift.transposed ? PLAIT_FORMAT_CSC : PLAIT_FORMAT_CSR, x->rows,
                                       x->cols, sift.entries, 1, NULL, integer, NULL, integer, NULL, x->type),
                  wanted;
    target->format = target->format ? target->format : PLAIT_FORMAT_CSR;
    TRY(describe_result(q, target, &found, &wanted));
    const bool is_final = wanted.format == found.format && wanted.value_type == x->type && !x->flags &&
                          !(target->flags & PLAIT_PATTERN_ONLY);
    if (is_final) {
        found = wanted;
        found.entries = sift.entries;
        TRY(check_storage_sizes(q, &found));
    }
    found.flags = PLAIT_SORTED;
    plait_sparse *elements = NULL;
    TRY(allocate_matrix(q, &found, false, true, &elements));
    plait_status status = collect_elements(q, &sift, &found);
    if (status == PLAIT_OK && is_final) {
        *b = elements;
        return PLAIT_OK;
    }
    if (status == PLAIT_OK)
        status = convert_to_target(q, b, (plait_sparse_view){elements, x->flags, 0}, target);
    plait_sparse_destroy(elements);
    return status;
}

plait_status plait_from_dense(plait_queue *q, plait_sparse **b, plait_view x, plait_target target)
{
    call c;
    TRY(begin_call(&c, q, "from_dense"));
    return end_call(&c, from_dense(q, b, &x, &target));
}

static plait_status to_dense(plait_queue *q, plait_sparse_view view, plait_view *y)
{
    operand a;
    TRY(check_sparse(q, "a", view, &a));
    TRY(check_output(q, "y", y, a.type, 0));
    TRY(check_same_shape("a", a.rows, a.cols, y));
    TRY(check_apart_from("y", y, a.matrix));
    return is_empty(y) ? PLAIT_OK : sparse_to_dense(q, a, *y);
}

plait_status plait_to_dense(plait_queue *q, plait_sparse_view a, plait_view y)
{
    call c;
    TRY(begin_call(&c, q, "to_dense"));
    return end_call(&c, to_dense(q, a, &y));
}

static plait_status cast(plait_queue *q, plait_view *x, plait_view *y)
{
    if (is_integer(x->type) != is_integer(y->type))
        return fail(PLAIT_BAD_TYPE, "x is %s and y is %s, but both must be floating or both integers",
                    type_name(x->type), type_name(y->type));
    if (!is_integer(x->type)) {
        TRY(check_type(q, "x", x->type));
        TRY(check_type(q, "y", y->type));
    }
    TRY(check_input(q, "x", x, x->type, PLAIT_CONJUGATED));
    TRY(check_output(q, "y", y, y->type, 0));
    TRY(check_same_shape("x", x->rows, x->cols, y));
    TRY(check_disjoint("y", y, "x", x));
    return cast_views(q, *x, *y);
}

plait_status plait_cast(plait_queue *q, plait_view x, plait_view y)
{
    call c;
    TRY(begin_call(&c, q, "cast"));
    return end_call(&c, cast(q, &x, &y));
}

/* ---- Offsets and row indices, which are checked as a matrix without columns. ---- */

static plait_status check_integers(plait_queue *q, const char *name, plait_view *v, vector *out)
{
    if (!is_integer(v->type))
        return fail(PLAIT_BAD_TYPE, "%s are %s, not int32 or int64", name, type_name(v->type));
    TRY(check_input(q, name, v, v->type, 0));
    TRY(check_vector(name, v, out));
    if (out->length > 1 && out->stride != 1)
        return fail(PLAIT_BAD_SHAPE, "%s have stride %" PRId64 ", not 1", name, out->stride);
    return PLAIT_OK;
}

static plait_status check_rows(plait_queue *q, plait_view *offsets, plait_view *indices, int base,
                               uint32_t flags, plait_storage *s)
{
    vector starts, rows;
    TRY(check_integers(q, "offsets", offsets, &starts));
    TRY(check_integers(q, "indices", indices, &rows));
    if (starts.length == 0)
        return fail(PLAIT_BAD_SHAPE, "offsets are empty, but n rows have n + 1");
    if (flags & ~(uint32_t)PLAIT_TRUSTED)
        return fail(PLAIT_BAD_ARGUMENT, "flags are 0x%x, not 0 or PLAIT_TRUSTED", flags);
    TRY(check_disjoint("offsets", offsets, "indices", indices));
    *s = plait_compressed(PLAIT_FORMAT_CSR, starts.length - 1, 1, rows.length, 1, starts.data, offsets->type,
                          NULL, indices->type, NULL, PLAIT_FLOAT);
    s->row_indices = rows.data;
    s->base = base;
    return check_storage_sizes(q, s);
}

static bool wants_validation(plait_queue *q, uint32_t flags)
{
    return !(flags & PLAIT_TRUSTED) || (checks_enabled() && !is_capturing(q));
}

static plait_status expand(plait_queue *q, plait_view *offsets, plait_view *indices, int base, uint32_t flags)
{
    plait_sparse a = {.given_format = PLAIT_FORMAT_CSR};
    const plait_storage *s = &a.stored;
    TRY(check_rows(q, offsets, indices, base, flags, &a.stored));
    if (wants_validation(q, flags))
        TRY(inspect(q, &a));
    if (s->entries == 0)
        return PLAIT_OK;
    return ON_BACKEND(expand_offsets, q, offsets_in(s, s->offsets), s->rows, indices_in(s, s->row_indices),
                      s->entries);
}

plait_status plait_expand_offsets(plait_queue *q, plait_view offsets, plait_view indices, int base,
                                  uint32_t flags)
{
    call c;
    TRY(begin_call(&c, q, "expand_offsets"));
    return end_call(&c, expand(q, &offsets, &indices, base, flags));
}

static plait_status compress(plait_queue *q, plait_view *indices, plait_view *offsets, int base,
                             uint32_t flags)
{
    plait_sparse a = {.given_format = PLAIT_FORMAT_COO};
    const plait_storage *s = &a.stored;
    TRY(check_rows(q, offsets, indices, base, flags, &a.stored));
    a.stored.format = PLAIT_FORMAT_COO;
    if (wants_validation(q, flags))
        TRY(inspect(q, &a));
    if (a.order == ORDER_UNSORTED)
        return fail(PLAIT_BAD_STRUCTURE, "the indices do not ascend: sort the matrix, or convert it");
    return ON_BACKEND(compress_indices, q, indices_in(s, s->row_indices), s->entries,
                      offsets_in(s, s->offsets), s->rows);
}

plait_status plait_compress_indices(plait_queue *q, plait_view indices, plait_view offsets, int base,
                                    uint32_t flags)
{
    call c;
    TRY(begin_call(&c, q, "compress_indices"));
    return end_call(&c, compress(q, &indices, &offsets, base, flags));
}
