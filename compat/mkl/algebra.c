/* Sums and products of sparse matrices. */
#include "dropin.h"

/* The views of two general operands, and the kind of result that MKL gives for them. */
static sparse_status_t pair_up(flavour f, described a, described b, plait_terms *terms, plait_target *target)
{
    *terms = plait_product_terms(plait_real(1), PLAIT_ABSENT, PLAIT_ABSENT, plait_real(0), PLAIT_ABSENT);
    MKL_TRY(view_of(f, a, PLAIT_MULTIPLY, &terms->a));
    MKL_TRY(view_of(f, b, PLAIT_MULTIPLY, &terms->b));
    const plait_storage *first = &a.handle->storage, *second = &b.handle->storage;
    if (a.descr.type != SPARSE_MATRIX_TYPE_GENERAL || b.descr.type != SPARSE_MATRIX_TYPE_GENERAL)
        return refuse(NOT_SUPPORTED, "both descriptors must be general");
    if (first->format == PLAIT_FORMAT_COO || second->format == PLAIT_FORMAT_COO ||
        (first->format == PLAIT_FORMAT_BSR) != (second->format == PLAIT_FORMAT_BSR) ||
        first->block != second->block)
        return refuse(NOT_SUPPORTED, "MKL does not combine these formats");
    *target = plait_target_of(first->format, first->block);
    target->offset_type = target->index_type = f.index_type;
    target->base = first->base && second->base;
    target->flags = first->flags & PLAIT_BLOCKS_BY_COLUMN;
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t add_handles(flavour f, described a, plait_scalar alpha, sparse_matrix_t b, sparse_matrix_t *c)
{
    plait_terms t;
    plait_target target;
    if (!c)
        return refuse(NOT_INITIALIZED, "the result's address is null");
    MKL_TRY(pair_up(f, a, general(b, SPARSE_OPERATION_NON_TRANSPOSE), &t, &target));
    if (a.handle->storage.format == PLAIT_FORMAT_CSC || b->storage.format == PLAIT_FORMAT_CSC)
        return refuse(NOT_SUPPORTED, "MKL adds CSR or BSR");
    plait_sparse *sum;
    return wrap_result(plait_spadd(thread_queue(), &sum, alpha, t.a, plait_real(1), t.b, target), &sum, c);
}

static plait_status product_of(plait_terms t, plait_target target, plait_sparse **c)
{
    return plait_spgemm(thread_queue(), c, t.alpha, t.a, t.b, t.beta, t.d, target);
}

/* The product, or with `upper_only` that triangle of it. */
static plait_status part_of_product(plait_terms t, plait_target target, bool upper_only, plait_sparse **c)
{
    if (!upper_only)
        return product_of(t, target, c);
    plait_sparse *whole;
    plait_status status = product_of(t, target, &whole);
    if (status == PLAIT_OK) {
        status = plait_convert(thread_queue(), c, plait_upper(whole), target);
        plait_sparse_destroy(whole);
    }
    return status;
}

/* Plait recomputes values in CSR and CSC. Blocks are computed afresh, and moved to where the caller expects
 * them. */
static plait_status recompute_blocks(plait_terms t, plait_target target, bool upper_only, sparse_matrix_t c)
{
    plait_sparse *fresh;
    plait_status status = part_of_product(t, target, upper_only, &fresh);
    if (status != PLAIT_OK)
        return status;
    const plait_storage from = plait_sparse_storage(fresh), to = c->storage;
    const plait_view old_values = plait_vector(to.values, to.value_type, to.entries * to.block * to.block, 1);
    status = plait_copy(thread_queue(),
                        plait_vector(from.values, from.value_type, from.entries * from.block * from.block, 1),
                        old_values);
    plait_sparse_destroy(fresh);
    c->stale = c->optimized;
    return status;
}

static sparse_status_t finish_values(plait_terms t, plait_target target, bool upper_only, sparse_matrix_t c)
{
    plait_queue *q = thread_queue();
    plait_storage *s = &c->storage;
    if (!s->values && s->entries > 0) {
        const size_t bytes = (size_t)(s->entries * s->block * s->block) * plait_type_size(s->value_type);
        MKL_TRY(translate(plait_alloc(q, &c->staged_values, bytes)));
        s->values = c->staged_values;
        MKL_TRY(translate(plait_sparse_set_values(q, c->matrix, s->values)));
    }
    MKL_TRY(translate(s->format == PLAIT_FORMAT_BSR ? recompute_blocks(t, target, upper_only, c)
                                                    : plait_terms_values(q, t, c->matrix)));
    c->stage = COMPLETE;
    return SPARSE_STATUS_SUCCESS;
}

/* Counting finds the whole pattern, which the next stage then only has to reveal. */
static sparse_status_t run_stage(flavour f, plait_terms t, plait_target target, bool upper_only,
                                 sparse_request_t stage, sparse_matrix_t *c)
{
    if (!c)
        return refuse(NOT_INITIALIZED, "the result's address is null");
    if (stage < SPARSE_STAGE_FULL_MULT || stage > SPARSE_STAGE_FINALIZE_MULT_NO_VAL)
        return refuse(INVALID_VALUE, "the stage is unknown");
    if (stage == SPARSE_STAGE_FINALIZE_MULT || stage == SPARSE_STAGE_FINALIZE_MULT_NO_VAL) {
        MKL_TRY(check_handle(f, *c));
        if ((*c)->stage == COUNTED)
            (*c)->stage = PATTERN_KNOWN;
        return stage == SPARSE_STAGE_FINALIZE_MULT ? finish_values(t, target, upper_only, *c)
                                                   : SPARSE_STATUS_SUCCESS;
    }
    if (stage != SPARSE_STAGE_FULL_MULT)
        target.flags |= PLAIT_PATTERN_ONLY;
    plait_sparse *result;
    MKL_TRY(wrap_result(part_of_product(t, target, upper_only, &result), &result, c));
    (*c)->stage = stage == SPARSE_STAGE_FULL_MULT   ? COMPLETE
                  : stage == SPARSE_STAGE_NNZ_COUNT ? COUNTED
                                                    : PATTERN_KNOWN;
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t multiply_handles(flavour f, described a, described b, sparse_request_t stage,
                                 sparse_matrix_t *c)
{
    plait_terms t;
    plait_target target;
    MKL_TRY(pair_up(f, a, b, &t, &target));
    return run_stage(f, t, target, false, stage, c);
}

sparse_status_t multiply_to_dense(flavour f, described a, described b, dense_result c)
{
    plait_terms t;
    plait_target unused;
    plait_view out;
    MKL_TRY(pair_up(f, a, b, &t, &unused));
    MKL_TRY(dense_view(f.value_type, c.layout, c.data, rows_of(a), cols_of(b), c.ld, &out));
    return translate(plait_spgemm_dense(thread_queue(), c.alpha, t.a, t.b, c.beta, out));
}

/* op(a) and its adjoint. For a complex matrix, MKL takes either transposition to mean the adjoint. */
static sparse_status_t pair_with_adjoint(flavour f, described a, plait_terms *t, plait_target *target)
{
    if (a.op == SPARSE_OPERATION_TRANSPOSE)
        a.op = SPARSE_OPERATION_CONJUGATE_TRANSPOSE;
    MKL_TRY(pair_up(f, a, a, t, target));
    t->b = plait_adjoint(t->a);
    return SPARSE_STATUS_SUCCESS;
}

sparse_status_t sandwich(flavour f, described a, const described *b, sparse_request_t stage,
                         sparse_matrix_t *c)
{
    plait_terms t;
    plait_target target;
    MKL_TRY(pair_with_adjoint(f, a, &t, &target));
    if (!b)
        return run_stage(f, t, target, true, stage, c);
    plait_terms inner = t;
    MKL_TRY(view_of(f, *b, PLAIT_MULTIPLY, &inner.b));
    if (!(inner.b.flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN)))
        return refuse(NOT_SUPPORTED, "sypr needs a symmetric or Hermitian descriptor");
    target.base = target.base && b->handle->storage.base;
    plait_sparse *left;
    MKL_TRY(translate(product_of(inner, PLAIT_AS_CSR, &left)));
    t.a = plait_whole(left);
    const sparse_status_t status = run_stage(f, t, target, true, stage, c);
    plait_sparse_destroy(left);
    return status;
}

sparse_status_t gram_to_dense(flavour f, described a, dense_result c)
{
    plait_terms t;
    plait_target unused;
    plait_view out;
    MKL_TRY(pair_with_adjoint(f, a, &t, &unused));
    MKL_TRY(dense_view(f.value_type, c.layout, c.data, rows_of(a), rows_of(a), c.ld, &out));
    return translate(plait_spgemm_dense(thread_queue(), c.alpha, t.a, t.b, c.beta, plait_upper(out)));
}
