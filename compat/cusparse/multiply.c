/* Products of a sparse matrix with dense ones: SpMV, SpMM, SDDMM and the older calls. */
#include "helper.h"

static sp_status run_product(context *handle, plait_sparse *a, const product *p)
{
    const plait_scalar alpha = moded_scalar(handle, p->alpha, p->y.type),
                       beta = moded_scalar(handle, p->beta, p->y.type);
    plait_queue_set(handle->q, PLAIT_REPEATABLE, p->repeats);
    const plait_status status = (p->y.cols == 1 ? plait_spmv : plait_spmm)(
        handle->q, alpha, (plait_sparse_view){a, p->flags, 0}, p->x, beta, p->y);
    plait_queue_set(handle->q, PLAIT_REPEATABLE, 1);
    return translate(status);
}

/* The mixed types that are served are a real matrix with complex vectors, and float storage with double
 * arithmetic. */
static sp_status widen_values(context *handle, plait_storage *a, plait_type type)
{
    const plait_type from = a->value_type;
    if (from == type)
        return SP_OK;
    if (!(from == PLAIT_FLOAT && (type == PLAIT_DOUBLE || type == PLAIT_COMPLEX_FLOAT)) &&
        !((from == PLAIT_DOUBLE || from == PLAIT_COMPLEX_FLOAT) && type == PLAIT_COMPLEX_DOUBLE))
        return refuse(NOT_SUPPORTED, "this mix of types is not served");
    const int64_t count = a->entries * a->block * a->block;
    SP_TRY(reserve(handle->q, &handle->spare, (size_t)count * plait_type_size(type)));
    const plait_view narrow = plait_vector(a->values, from, count, 1);
    a->values = handle->spare.memory;
    a->value_type = type;
    return translate(plait_cast(handle->q, narrow, plait_vector(a->values, type, count, 1)));
}

sp_status multiply(context *handle, product p)
{
    plait_sparse *a;
    SP_TRY(widen_values(handle, &p.a, p.y.type));
    SP_TRY(translate(plait_sparse_create(handle->q, &a, p.a)));
    const sp_status status = run_product(handle, a, &p);
    plait_sparse_destroy(a);
    return status;
}

sp_status legacy_product(context *handle, plait_sp_Operation_t op, csr_arguments a, product p)
{
    static const uint32_t mirrors[] = {0, PLAIT_SYMMETRIC, PLAIT_HERMITIAN, 0};
    REQUIRE_HANDLE(handle);
    SP_TRY(storage_of(a, &p.a));
    SP_TRY(flags_of_operation(op, &p.flags));
    if (a.descr->type != PLAIT_SP_MATRIX_TYPE_GENERAL) {
        const uint32_t mirror = mirrors[a.descr->type];
        p.flags = plait_compose(
            triangle_of(a.descr->fill, mirror ? PLAIT_SP_DIAG_TYPE_NON_UNIT : a.descr->diag) | mirror,
            p.flags);
    }
    return multiply(handle, p);
}

sp_status plait_sp_CsrmvEx_bufferSize(PLAIT_SP_CSRMV_EX_ARGUMENTS, size_t *bytes)
{
    return give_size(handle, bytes);
}

sp_status plait_sp_CsrmvEx(PLAIT_SP_CSRMV_EX_ARGUMENTS, void *buffer)
{
    if (alpha_type != compute || beta_type != compute || y_type != compute)
        return refuse(NOT_SUPPORTED, "the scalars and vectors must have the type of the arithmetic");
    const product p = {.alpha = alpha,
                       .beta = beta,
                       .x = plait_vector(x, type_from_cuda(x_type), COLS_BEFORE(op, m, n), 1),
                       .y = plait_vector(y, type_from_cuda(y_type), ROWS_BEFORE(op, m, n), 1)};
    return legacy_product(handle, op, CSR(a, m, n, type_from_cuda(a_type)), p);
}

/* ---- The generic calls ---- */

static sp_status pose(context *handle, plait_sp_Operation_t op_a, plait_sp_Operation_t op_b,
                      const sparse_descr *a, const dense_descr *x, const dense_descr *y,
                      plait_rt_DataType compute, product *p)
{
    uint32_t change;
    REQUIRE_HANDLE(handle);
    REQUIRE(a && x && y);
    SP_TRY(flags_of_operation(op_a, &p->flags));
    SP_TRY(flags_of_operation(op_b, &change));
    if (x->type != compute || y->type != compute || !y->view.type)
        return refuse(NOT_SUPPORTED,
                      "the dense operands must have the type of the arithmetic, which is not half");
    p->a = a->storage;
    p->x = plait_view_as(x->view, change);
    p->y = y->view;
    REQUIRE(p->y.rows == ROWS_BEFORE(op_a, p->a.rows, p->a.cols) &&
            p->x.rows == COLS_BEFORE(op_a, p->a.rows, p->a.cols) && p->x.cols == p->y.cols);
    return SP_OK;
}

static bool was_preprocessed_with(const sparse_descr *a, const void *buffer)
{
    for (unsigned i = 0; i < a->buffer_count && i < REMEMBERED_BUFFERS; i++)
        if (a->buffers[i] == buffer)
            return true;
    return false;
}

/* As in cuSPARSE, preprocessing marks a descriptor even if it is const. */
static sp_status remember(context *handle, const sparse_descr *described, const void *buffer)
{
    sparse_descr *a = (sparse_descr *)described;
    if (!was_preprocessed_with(a, buffer))
        a->buffers[a->buffer_count++ % REMEMBERED_BUFFERS] = buffer;
    /* The structure may be new. Plans for other operations are made again when they are next used. */
    return translate(a->preprocessed ? plait_sparse_replace(handle->q, a->preprocessed, a->storage)
                                     : plait_sparse_create(handle->q, &a->preprocessed, a->storage));
}

/* The preprocessed matrix with the descriptor's present values, or null if this call is not entitled to it.
 */
static plait_sparse *recall(context *handle, const sparse_descr *a, const void *buffer)
{
    if (!a->preprocessed || !was_preprocessed_with(a, buffer))
        return NULL;
    const bool current = plait_sparse_storage(a->preprocessed).values == a->storage.values;
    return current || plait_sparse_set_values(handle->q, a->preprocessed, a->storage.values) == PLAIT_OK
               ? a->preprocessed
               : NULL;
}

sp_status plait_sp_SpMM_bufferSize(PLAIT_SP_SPMM_ARGUMENTS, size_t *bytes)
{
    product p;
    SP_TRY(pose(handle, op_a, op_b, a, x, y, compute, &p));
    return give_size(handle, bytes);
}

sp_status plait_sp_SpMM_preprocess(PLAIT_SP_SPMM_ARGUMENTS, void *buffer)
{
    product p;
    SP_TRY(pose(handle, op_a, op_b, a, x, y, compute, &p));
    if (a->type != compute || p.y.cols == 0)
        return SP_OK;
    SP_TRY(remember(handle, a, buffer));
    const plait_status status =
        plait_analyse(handle->q, (plait_sparse_view){a->preprocessed, p.flags, 0}, PLAIT_FOR_SPMM(p.y.cols));
    return status == PLAIT_UNSUPPORTED ? SP_OK : translate(status); /* A graph is being captured. */
}

sp_status plait_sp_SpMM(PLAIT_SP_SPMM_ARGUMENTS, void *buffer)
{
    product p = {.alpha = alpha, .beta = beta};
    SP_TRY(pose(handle, op_a, op_b, a, x, y, compute, &p));
    plait_sparse *preprocessed = a->type == compute ? recall(handle, a, buffer) : NULL;
    p.repeats = (preprocessed && !p.flags) || algorithm == PLAIT_SP_SPMM_COO_ALG2;
    return preprocessed ? run_product(handle, preprocessed, &p) : multiply(handle, p);
}

#define AS_SPMM                                                                  \
    handle, op, PLAIT_SP_OPERATION_NON_TRANSPOSE, alpha, a, x, beta, y, compute, \
        algorithm == PLAIT_SP_SPMV_COO_ALG2 ? PLAIT_SP_SPMM_COO_ALG2 : PLAIT_SP_SPMM_ALG_DEFAULT

sp_status plait_sp_SpMV_bufferSize(PLAIT_SP_SPMV_ARGUMENTS, size_t *bytes)
{
    return plait_sp_SpMM_bufferSize(AS_SPMM, bytes);
}

sp_status plait_sp_SpMV_preprocess(PLAIT_SP_SPMV_ARGUMENTS, void *buffer)
{
    return plait_sp_SpMM_preprocess(AS_SPMM, buffer);
}

sp_status plait_sp_SpMV(PLAIT_SP_SPMV_ARGUMENTS, void *buffer)
{
    return plait_sp_SpMM(AS_SPMM, buffer);
}

sp_status plait_sp_SDDMM_bufferSize(PLAIT_SP_SDDMM_ARGUMENTS, size_t *bytes)
{
    return give_size(handle, bytes);
}

sp_status plait_sp_SDDMM_preprocess(PLAIT_SP_SDDMM_ARGUMENTS, void *buffer)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(result);
    return remember(handle, result, buffer);
}

sp_status plait_sp_SDDMM(PLAIT_SP_SDDMM_ARGUMENTS, void *buffer)
{
    uint32_t change_a, change_b;
    REQUIRE_HANDLE(handle);
    REQUIRE(a && b && result);
    SP_TRY(flags_of_operation(op_a, &change_a));
    SP_TRY(flags_of_operation(op_b, &change_b));
    plait_sparse *c = recall(handle, result, buffer), *fresh = NULL;
    if (!c)
        SP_TRY(translate(plait_sparse_create(handle->q, &fresh, result->storage)));
    const plait_type type = type_from_cuda(compute);
    plait_queue_set(handle->q, PLAIT_REPEATABLE, !fresh); /* Its bits repeat all the same. */
    const plait_status status = plait_sddmm(
        handle->q, moded_scalar(handle, alpha, type), plait_view_as(a->view, change_a),
        plait_view_as(b->view, change_b), moded_scalar(handle, beta, type), plait_whole(c ? c : fresh));
    plait_queue_set(handle->q, PLAIT_REPEATABLE, 1);
    plait_sparse_destroy(fresh);
    return translate(status);
}
