/* From cuSPARSE's constants and argument lists to Plait's views and storage. */
#include "helper.h"

plait_type type_from_cuda(plait_rt_DataType type)
{
    return type == PLAIT_RT_R_32F   ? PLAIT_FLOAT
           : type == PLAIT_RT_R_64F ? PLAIT_DOUBLE
           : type == PLAIT_RT_C_32F ? PLAIT_COMPLEX_FLOAT
           : type == PLAIT_RT_C_64F ? PLAIT_COMPLEX_DOUBLE
                                    : PLAIT_NO_TYPE;
}

sp_status flags_of_operation(plait_sp_Operation_t op, uint32_t *flags)
{
    static const uint32_t changes[] = {0, PLAIT_TRANSPOSED, PLAIT_TRANSPOSED | PLAIT_CONJUGATED};
    REQUIRE(op <= PLAIT_SP_OPERATION_CONJUGATE_TRANSPOSE);
    *flags = changes[op];
    return SP_OK;
}

uint32_t triangle_of(plait_sp_FillMode_t fill, plait_sp_DiagType_t diag)
{
    return (fill == PLAIT_SP_FILL_MODE_LOWER ? PLAIT_LOWER : PLAIT_UPPER) |
           (diag == PLAIT_SP_DIAG_TYPE_UNIT ? PLAIT_UNIT : 0);
}

sp_status storage_of(csr_arguments a, plait_storage *s)
{
    REQUIRE(a.descr);
    *s = plait_compressed(PLAIT_FORMAT_CSR, a.rows, a.cols, a.entries, 1, a.offsets, PLAIT_INT32, a.columns,
                          PLAIT_INT32, a.values, a.type);
    s->base = (int32_t)a.descr->base;
    s->flags = PLAIT_TRUSTED;
    return SP_OK;
}

sp_status count_entries(context *handle, plait_storage *s)
{
    REQUIRE(s->rows >= 0);
    if (s->format != PLAIT_FORMAT_CSR || s->rows == 0 || !s->offsets)
        return SP_OK;
    union {
        int32_t narrow;
        int64_t wide;
    } end = {.wide = 0};
    const size_t size = plait_type_size(s->offset_type);
    SP_TRY(translate(plait_memcpy(handle->q, &end, (const char *)s->offsets + (size_t)s->rows * size, size)));
    s->entries = (s->offset_type == PLAIT_INT64 ? end.wide : end.narrow) - s->base;
    return SP_OK;
}

sp_status open_validated(context *handle, plait_storage s, plait_sparse **a)
{
    s.flags &= ~(uint32_t)PLAIT_TRUSTED;
    if (plait_sparse_create(handle->q, a, s) == PLAIT_OK)
        return SP_OK;
    SP_TRY(count_entries(handle, &s));
    return translate(plait_sparse_create(handle->q, a, s));
}

sp_status column_major(plait_type type, const void *data, plait_sp_Operation_t op, int rows, int cols, int ld,
                       plait_view *view)
{
    uint32_t change;
    SP_TRY(flags_of_operation(op, &change));
    REQUIRE(ld >= ROWS_BEFORE(op, rows, cols));
    *view = plait_view_as(
        plait_matrix(data, type, ROWS_BEFORE(op, rows, cols), COLS_BEFORE(op, rows, cols), 1, ld), change);
    return SP_OK;
}
