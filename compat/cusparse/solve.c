/* Triangular solves and incomplete factors. */
#include "helper.h"

/* cuSPARSE gives no count of the solves to come. Those who analyse mostly iterate. */
enum { EXPECTED_SOLVES = 100 };

static sp_status restart(context *handle, analysis_info *info, plait_storage s, uint32_t flags)
{
    REQUIRE(info);
    plait_sparse_destroy(info->matrix);
    info->matrix = NULL;
    info->flags = flags;
    info->has_numbers = info->factored = false;
    return open_validated(handle, s, &info->matrix);
}

static plait_sparse_view analysed_view(const analysis_info *info)
{
    return (plait_sparse_view){info->matrix, info->flags, 0};
}

/* ---- The older calls, which read values live from the array that each call is given ---- */

static sp_status solving_flags(plait_sp_Operation_t op, const descr *d, uint32_t *flags)
{
    REQUIRE(d);
    SP_TRY(flags_of_operation(op, flags));
    if (d->type != PLAIT_SP_MATRIX_TYPE_GENERAL && d->type != PLAIT_SP_MATRIX_TYPE_TRIANGULAR)
        return refuse(MATRIX_TYPE_NOT_SUPPORTED, "a solve needs a general or triangular descriptor");
    *flags = plait_compose(triangle_of(d->fill, d->diag), *flags);
    return SP_OK;
}

static sp_status analyse_as(context *handle, csr_arguments a, uint32_t flags, analysis_info *info, int sides)
{
    plait_storage s;
    REQUIRE_HANDLE(handle);
    SP_TRY(storage_of(a, &s));
    SP_TRY(restart(handle, info, s, flags));
    return sides == 0 ? SP_OK
                      : translate(plait_analyse(handle->q, analysed_view(info), PLAIT_FOR_SPSM(sides)));
}

sp_status legacy_analysis(context *handle, plait_sp_Operation_t op, csr_arguments a, analysis_info *info,
                          int sides)
{
    uint32_t flags;
    SP_TRY(solving_flags(op, a.descr, &flags));
    return analyse_as(handle, a, flags, info, sides);
}

sp_status factor_analysis(context *handle, csr_arguments a, analysis_info *info)
{
    SP_TRY(analyse_as(handle, a, PLAIT_LOWER, info, 1));
    return reserve_in_info(handle, info, sizeof(int));
}

/* Points the info's matrix at this call's arrays. The analysis stays if only the values differ. */
static sp_status adopt_arguments(context *handle, csr_arguments a, analysis_info *info)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(info && info->matrix);
    const plait_storage old = plait_sparse_storage(info->matrix);
    plait_storage s;
    a.entries = (int)old.entries;
    SP_TRY(storage_of(a, &s));
    REQUIRE(s.rows == old.rows);
    if (s.offsets != old.offsets || s.col_indices != old.col_indices || s.base != old.base ||
        s.value_type != old.value_type)
        return translate(plait_sparse_replace(handle->q, info->matrix, s));
    return s.values == old.values ? SP_OK
                                  : translate(plait_sparse_set_values(handle->q, info->matrix, s.values));
}

sp_status legacy_solve(context *handle, plait_sp_Operation_t op, csr_arguments a, analysis_info *info,
                       const void *alpha, plait_view b, plait_view x)
{
    SP_TRY(adopt_arguments(handle, a, info));
    SP_TRY(solving_flags(op, a.descr, &info->flags));
    info->has_numbers = true;
    return translate(plait_spsm(handle->q, moded_scalar(handle, alpha, x.type), analysed_view(info), b, x));
}

sp_status plait_sp_Csrsv_analysisEx(context *handle, plait_sp_Operation_t op, int m, int a_entries,
                                    descr *a_descr, const void *a_values, plait_rt_DataType a_type,
                                    PLAIT_SP_ARRAYS(a), analysis_info *info, plait_rt_DataType compute)
{
    if (a_type != compute)
        return refuse(NOT_SUPPORTED, "a solve takes one type");
    return legacy_analysis(handle, op, CSR(a, m, m, type_from_cuda(a_type)), info, 1);
}

sp_status plait_sp_Csrsv_solveEx(context *handle, plait_sp_Operation_t op, int m, const void *alpha,
                                 plait_rt_DataType alpha_type, descr *a_descr, const void *a_values,
                                 plait_rt_DataType a_type, PLAIT_SP_ARRAYS(a), analysis_info *info,
                                 const void *b, plait_rt_DataType b_type, void *x, plait_rt_DataType x_type,
                                 plait_rt_DataType compute)
{
    if (alpha_type != compute || a_type != compute || b_type != compute || x_type != compute)
        return refuse(NOT_SUPPORTED, "a solve takes one type");
    const plait_type type = type_from_cuda(compute);
    const int a_entries = -1;
    return legacy_solve(handle, op, CSR(a, m, m, type), info, alpha, plait_vector(b, type, m, 1),
                        plait_vector(x, type, m, 1));
}

sp_status legacy_factor(context *handle, csr_arguments a, analysis_info *info, bool cholesky)
{
    SP_TRY(adopt_arguments(handle, a, info));
    SP_TRY(reserve_in_info(handle, info, sizeof(int)));
    info->pivoting.breakdown = PLAIT_DEVICE((int *)info->array.memory);
    SP_TRY(translate(
        (cholesky ? plait_ic0_in_place : plait_ilu0_in_place)(handle->q, info->matrix, &info->pivoting)));
    info->factored = true;
    return SP_OK;
}

/* A null tolerance turns the boost off. Both numbers are read now. */
sp_status set_boost(context *handle, analysis_info *info, const double *tolerance, plait_scalar boost)
{
    REQUIRE(info);
    info->pivoting = (plait_pivoting){0};
    if (!tolerance)
        return SP_OK;
    union {
        float singles[2];
        double doubles[2];
    } parts = {.doubles = {0, 0}};
    SP_TRY(translate(plait_memcpy(handle->q, &info->pivoting.tolerance.re, tolerance, sizeof *tolerance)));
    SP_TRY(translate(plait_memcpy(handle->q, &parts, boost.place, plait_type_size(boost.type))));
    const bool single = boost.type == PLAIT_FLOAT || boost.type == PLAIT_COMPLEX_FLOAT;
    info->pivoting.replacement = single ? plait_complex(parts.singles[0], parts.singles[1])
                                        : plait_complex(parts.doubles[0], parts.doubles[1]);
    return SP_OK;
}

static sp_status first_zero(context *handle, plait_sparse_view a, int *row)
{
    const plait_status status = plait_zero_pivot(handle->q, a, PLAIT_HOST(row));
    return status == PLAIT_SINGULAR ? SP_OK : translate(status);
}

/* An analysis reports only pivots that are not stored, which are the zeros once every value is one. */
static sp_status first_absent(context *handle, const analysis_info *info, int *row)
{
    plait_storage s = plait_sparse_storage(info->matrix);
    SP_TRY(reserve(handle->q, &handle->spare, (size_t)s.entries * sizeof(float)));
    s.values = handle->spare.memory;
    s.value_type = PLAIT_FLOAT;
    s.flags = PLAIT_TRUSTED;
    plait_sparse *ones;
    SP_TRY(translate(plait_fill(handle->q, plait_real(1), PLAIT_VEC((float *)s.values, s.entries))));
    SP_TRY(translate(plait_sparse_create(handle->q, &ones, s)));
    const sp_status status = first_zero(handle, (plait_sparse_view){ones, info->flags, 0}, row);
    plait_sparse_destroy(ones);
    return status;
}

sp_status plait_sp_Xcsrsv2_zeroPivot(context *handle, analysis_info *info, int *row)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(info && info->matrix);
    int found = -1;
    SP_TRY(info->factored      ? translate(plait_memcpy(handle->q, &found, info->array.memory, sizeof found))
           : info->has_numbers ? first_zero(handle, analysed_view(info), &found)
                               : first_absent(handle, info, &found));
    SP_TRY(give_int(handle, row, found < 0 ? -1 : found + plait_sparse_storage(info->matrix).base));
    return found < 0 ? SP_OK : PLAIT_SP_STATUS_ZERO_PIVOT;
}

sp_status plait_sp_Xcsrsm2_zeroPivot(context *handle, analysis_info *info, int *row)
    SAME_AS(Xcsrsv2_zeroPivot);
sp_status plait_sp_Xcsrilu02_zeroPivot(context *handle, analysis_info *info, int *row)
    SAME_AS(Xcsrsv2_zeroPivot);
sp_status plait_sp_Xcsric02_zeroPivot(context *handle, analysis_info *info, int *row)
    SAME_AS(Xcsrsv2_zeroPivot);

/* ---- The generic calls. cuSPARSE's analysis copies the values, so Plait's may too. ---- */

sp_status plait_sp_SpSM_bufferSize(PLAIT_SP_SPSM_ARGUMENTS, size_t *bytes)
{
    return give_size(handle, bytes);
}

sp_status plait_sp_SpSM_analysis(PLAIT_SP_SPSM_ARGUMENTS, void *buffer)
{
    uint32_t change;
    REQUIRE_HANDLE(handle);
    REQUIRE(a);
    SP_TRY(flags_of_operation(op_a, &change));
    if (a->type != compute)
        return refuse(NOT_SUPPORTED, "a solve takes one type");
    SP_TRY(restart(handle, info, a->storage, plait_compose(triangle_of(a->fill, a->diag), change)));
    const int64_t sides = y && y->view.cols > 0 ? y->view.cols : 1;
    return translate(plait_optimize(handle->q, analysed_view(info), PLAIT_FOR_SPSM(sides), EXPECTED_SOLVES));
}

sp_status plait_sp_SpSM_solve(PLAIT_SP_SPSM_ARGUMENTS)
{
    uint32_t change;
    REQUIRE_HANDLE(handle);
    REQUIRE(x && y && info && info->matrix);
    SP_TRY(flags_of_operation(op_b, &change));
    plait_view b = plait_view_as(x->view, change);
    /* In place with a transposed right side, the solution overwrites it in another order. */
    if (change && b.data == y->view.data && y->view.type) {
        SP_TRY(reserve(handle->q, &handle->spare, (size_t)(b.rows * b.cols) * plait_type_size(b.type)));
        const plait_view copy = plait_matrix(handle->spare.memory, b.type, b.rows, b.cols, b.cols, 1);
        SP_TRY(translate(plait_copy(handle->q, b, copy)));
        b = copy;
    }
    return translate(plait_spsm(handle->q, moded_scalar(handle, alpha, type_from_cuda(compute)),
                                analysed_view(info), b, y->view));
}

/* The caller may free the new values at once, so the info keeps them. */
static sp_status update_matrix(context *handle, analysis_info *info, const void *values, bool diagonal_only)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(info && info->matrix && values);
    plait_queue *q = handle->q;
    const plait_storage s = plait_sparse_storage(info->matrix);
    const size_t size = plait_type_size(s.value_type), bytes = (size_t)(s.entries * s.block * s.block) * size;
    SP_TRY(reserve_in_info(handle, info, bytes + size));
    char *own = info->array.memory;
    if (!diagonal_only || s.values != own)
        SP_TRY(translate(plait_memcpy(q, own, diagonal_only ? s.values : values, bytes)));
    SP_TRY(translate(plait_sparse_set_values(q, info->matrix, own)));
    if (!diagonal_only)
        return SP_OK;
    /* The diagonal of the product of a column and a row of ones is that column. */
    SP_TRY(translate(plait_fill(q, plait_real(1), plait_vector(own + bytes, s.value_type, 1, 1))));
    return translate(plait_sddmm(q, plait_real(1), plait_vector(values, s.value_type, s.rows, 1),
                                 plait_matrix(own + bytes, s.value_type, 1, s.cols, 1, 0), plait_real(0),
                                 plait_diagonal(info->matrix)));
}

sp_status plait_sp_SpSM_updateMatrix(context *handle, analysis_info *info, void *values,
                                     plait_sp_SpSMUpdate_t part)
{
    return update_matrix(handle, info, values, part == PLAIT_SP_SPSM_UPDATE_DIAGONAL);
}

sp_status plait_sp_SpSV_updateMatrix(context *handle, analysis_info *info, void *values,
                                     plait_sp_SpSVUpdate_t part)
{
    return update_matrix(handle, info, values, part == PLAIT_SP_SPSV_UPDATE_DIAGONAL);
}

#define AS_SPSM \
    handle, op, PLAIT_SP_OPERATION_NON_TRANSPOSE, alpha, a, x, y, compute, PLAIT_SP_SPSM_ALG_DEFAULT, info

sp_status plait_sp_SpSV_bufferSize(PLAIT_SP_SPSV_ARGUMENTS, size_t *bytes)
{
    return plait_sp_SpSM_bufferSize(AS_SPSM, bytes);
}

sp_status plait_sp_SpSV_analysis(PLAIT_SP_SPSV_ARGUMENTS, void *buffer)
{
    return plait_sp_SpSM_analysis(AS_SPSM, buffer);
}

sp_status plait_sp_SpSV_solve(PLAIT_SP_SPSV_ARGUMENTS)
{
    return plait_sp_SpSM_solve(AS_SPSM);
}
