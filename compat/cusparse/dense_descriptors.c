/* Descriptors of dense vectors and matrices. A vector is a matrix of one column. */
#include "helper.h"

sp_status plait_sp_CreateDnMat(dense_descr **x, int64_t rows, int64_t cols, int64_t ld, void *values,
                               plait_rt_DataType type, plait_sp_Order_t order)
{
    const bool by_rows = order == PLAIT_SP_ORDER_ROW;
    REQUIRE(x && rows >= 0 && cols >= 0 && (by_rows || order == PLAIT_SP_ORDER_COL));
    REQUIRE(ld >= (by_rows ? cols : rows));
    if (!(*x = malloc(sizeof **x)))
        return refuse(ALLOC_FAILED, "out of memory for a descriptor");
    **x = (dense_descr){
        plait_matrix(values, type_from_cuda(type), rows, cols, by_rows ? ld : 1, by_rows ? 1 : ld), ld, order,
        type};
    return SP_OK;
}

sp_status plait_sp_CreateConstDnMat(const dense_descr **x, int64_t rows, int64_t cols, int64_t ld,
                                    const void *values, plait_rt_DataType type, plait_sp_Order_t order)
{
    return plait_sp_CreateDnMat((dense_descr **)x, rows, cols, ld, (void *)values, type, order);
}

sp_status plait_sp_CreateDnVec(dense_descr **x, int64_t size, void *values, plait_rt_DataType type)
{
    return plait_sp_CreateDnMat(x, size, 1, size, values, type, PLAIT_SP_ORDER_COL);
}

sp_status plait_sp_CreateConstDnVec(const dense_descr **x, int64_t size, const void *values,
                                    plait_rt_DataType type)
{
    return plait_sp_CreateDnVec((dense_descr **)x, size, (void *)values, type);
}

sp_status plait_sp_DestroyDnMat(const dense_descr *x)
{
    free((void *)x);
    return SP_OK;
}

sp_status plait_sp_ConstDnMatGet(const dense_descr *x, int64_t *rows, int64_t *cols, int64_t *ld,
                                 const void **values, plait_rt_DataType *type, plait_sp_Order_t *order)
{
    REQUIRE(cols && ld && order);
    SP_TRY(plait_sp_ConstDnVecGet(x, rows, values, type));
    *cols = x->view.cols;
    *ld = x->ld;
    *order = x->order;
    return SP_OK;
}

sp_status plait_sp_DnMatGet(dense_descr *x, int64_t *rows, int64_t *cols, int64_t *ld, void **values,
                            plait_rt_DataType *type, plait_sp_Order_t *order)
{
    return plait_sp_ConstDnMatGet(x, rows, cols, ld, (const void **)values, type, order);
}

sp_status plait_sp_ConstDnVecGet(const dense_descr *x, int64_t *size, const void **values,
                                 plait_rt_DataType *type)
{
    REQUIRE(x && size && values && type);
    *size = x->view.rows;
    *values = x->view.data;
    *type = x->type;
    return SP_OK;
}

sp_status plait_sp_DnVecGet(dense_descr *x, int64_t *size, void **values, plait_rt_DataType *type)
{
    return plait_sp_ConstDnVecGet(x, size, (const void **)values, type);
}

sp_status plait_sp_ConstDnMatGetValues(const dense_descr *x, const void **values)
{
    REQUIRE(x && values);
    *values = x->view.data;
    return SP_OK;
}

sp_status plait_sp_DnMatGetValues(dense_descr *x, void **values)
{
    return plait_sp_ConstDnMatGetValues(x, (const void **)values);
}

sp_status plait_sp_DnMatSetValues(dense_descr *x, void *values)
{
    REQUIRE(x);
    x->view.data = values;
    return SP_OK;
}

sp_status plait_sp_DestroyDnVec(const dense_descr *x) SAME_AS(DestroyDnMat);
sp_status plait_sp_ConstDnVecGetValues(const dense_descr *x, const void **values)
    SAME_AS(ConstDnMatGetValues);
sp_status plait_sp_DnVecGetValues(dense_descr *x, void **values) SAME_AS(DnMatGetValues);
sp_status plait_sp_DnVecSetValues(dense_descr *x, void *values) SAME_AS(DnMatSetValues);
