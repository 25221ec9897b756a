/* Transposition and conversions. */
#include "helper.h"

sp_status legacy_transpose(context *handle, csr_arguments a, plait_sp_IndexBase_t base,
                           plait_sp_Action_t action, void *values, int *offsets, int *rows)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(action <= PLAIT_SP_ACTION_NUMERIC);
    const descr general = {.base = base};
    a.descr = &general;
    if (action == PLAIT_SP_ACTION_SYMBOLIC)
        a.values = values = NULL;
    plait_storage from, to = plait_compressed(PLAIT_FORMAT_CSC, a.rows, a.cols, a.entries, 1, offsets,
                                              PLAIT_INT32, rows, PLAIT_INT32, values, a.type);
    to.base = (int32_t)base;
    plait_sparse *matrix;
    SP_TRY(storage_of(a, &from));
    SP_TRY(translate(plait_sparse_create(handle->q, &matrix, from)));
    const plait_status status = plait_convert_fill(handle->q, plait_whole(matrix), to);
    plait_sparse_destroy(matrix);
    return translate(status);
}

sp_status plait_sp_Csr2cscEx2_bufferSize(PLAIT_SP_CSR2CSC_ARGUMENTS, size_t *bytes)
{
    return give_size(handle, bytes);
}

sp_status plait_sp_Csr2cscEx2(PLAIT_SP_CSR2CSC_ARGUMENTS, void *buffer)
{
    const descr *a_descr = NULL;
    return legacy_transpose(handle, CSR(a, m, n, type_from_cuda(type)), base, action, values, offsets, rows);
}

sp_status plait_sp_Xcoo2csr(context *handle, const int *rows, int entries, int m, int *offsets,
                            plait_sp_IndexBase_t base)
{
    REQUIRE_HANDLE(handle);
    return translate(plait_compress_indices(handle->q, PLAIT_VEC(rows, entries),
                                            PLAIT_VEC(offsets, (int64_t)m + 1), (int)base, PLAIT_TRUSTED));
}

sp_status plait_sp_Xcsr2coo(context *handle, const int *offsets, int entries, int m, int *rows,
                            plait_sp_IndexBase_t base)
{
    REQUIRE_HANDLE(handle);
    return translate(plait_expand_offsets(handle->q, PLAIT_VEC(offsets, (int64_t)m + 1),
                                          PLAIT_VEC(rows, entries), (int)base, PLAIT_TRUSTED));
}

sp_status plait_sp_SparseToDense_bufferSize(PLAIT_SP_TO_DENSE_ARGUMENTS, size_t *bytes)
{
    return give_size(handle, bytes);
}

sp_status plait_sp_SparseToDense(PLAIT_SP_TO_DENSE_ARGUMENTS, void *buffer)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(a && x);
    plait_sparse *matrix;
    SP_TRY(translate(plait_sparse_create(handle->q, &matrix, a->storage)));
    const plait_status status = plait_to_dense(handle->q, plait_whole(matrix), x->view);
    plait_sparse_destroy(matrix);
    return translate(status);
}

static sp_status check_sifting(const context *handle, const dense_descr *x, const sparse_descr *a)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(x && a && x->view.rows == a->storage.rows && x->view.cols == a->storage.cols);
    return SP_OK;
}

sp_status plait_sp_DenseToSparse_bufferSize(PLAIT_SP_TO_SPARSE_ARGUMENTS, size_t *bytes)
{
    return give_size(handle, bytes);
}

sp_status plait_sp_DenseToSparse_analysis(PLAIT_SP_TO_SPARSE_ARGUMENTS, void *buffer)
{
    SP_TRY(check_sifting(handle, x, a));
    return translate(plait_from_dense_count(handle->q, x->view, &a->storage));
}

sp_status plait_sp_DenseToSparse_convert(PLAIT_SP_TO_SPARSE_ARGUMENTS, void *buffer)
{
    SP_TRY(check_sifting(handle, x, a));
    return translate(plait_from_dense_fill(handle->q, x->view, a->storage));
}
