/* mkl_sparse_?_*, compiled for each element type and integer width.
 * Lint with: -DLETTER=z -DINT_BITS=64 */
#include "variant.h"

static sparse_status_t create_compressed(sparse_matrix_t *a, plait_format format, sparse_index_base_t base,
                                         sparse_layout_t block_layout, Int rows, Int cols, Int block,
                                         Int *starts, Int *ends, Int *indices, T *values)
{
    plait_storage s = plait_compressed(format, rows, cols, 0, block, starts, INDEX_TYPE, indices, INDEX_TYPE,
                                       values, VALUE_TYPE);
    s.base = (int32_t)base;
    s.ends = ends;
    return create_handle(a, s, block_layout);
}

ENTRY(create_csr)
(sparse_matrix_t *a, sparse_index_base_t base, Int rows, Int cols, Int *starts, Int *ends, Int *indices,
 T *values)
{
    return create_compressed(a, PLAIT_FORMAT_CSR, base, SPARSE_LAYOUT_ROW_MAJOR, rows, cols, 1, starts, ends,
                             indices, values);
}

ENTRY(create_csc)
(sparse_matrix_t *a, sparse_index_base_t base, Int rows, Int cols, Int *starts, Int *ends, Int *indices,
 T *values)
{
    return create_compressed(a, PLAIT_FORMAT_CSC, base, SPARSE_LAYOUT_ROW_MAJOR, rows, cols, 1, starts, ends,
                             indices, values);
}

ENTRY(create_bsr)
(sparse_matrix_t *a, sparse_index_base_t base, sparse_layout_t block_layout, Int block_rows, Int block_cols,
 Int block, Int *starts, Int *ends, Int *indices, T *values)
{
    return create_compressed(a, PLAIT_FORMAT_BSR, base, block_layout, block_rows, block_cols, block, starts,
                             ends, indices, values);
}

ENTRY(create_coo)
(sparse_matrix_t *a, sparse_index_base_t base, Int rows, Int cols, Int entries, Int *row_indices,
 Int *col_indices, T *values)
{
    plait_storage s =
        plait_coordinates(rows, cols, entries, row_indices, col_indices, INDEX_TYPE, values, VALUE_TYPE);
    s.base = (int32_t)base;
    return create_handle(a, s, SPARSE_LAYOUT_ROW_MAJOR);
}

/* The part that every format exports. The arrays are the offsets and ends, or COO's rows and columns. */
static sparse_status_t export_as(sparse_matrix_t a, plait_format format, plait_storage *s,
                                 sparse_index_base_t *base, Int *rows, Int *cols, Int **first, Int **second,
                                 T **values)
{
    if (!base || !rows || !cols || !first || !second || !values)
        return refuse(NOT_INITIALIZED, "a result's address is null");
    MKL_TRY(export_handle(FLAVOUR, a, format, s));
    *base = (sparse_index_base_t)s->base;
    *rows = (Int)s->rows;
    *cols = (Int)s->cols;
    *first = format == PLAIT_FORMAT_COO ? s->row_indices : s->offsets;
    *second = format == PLAIT_FORMAT_COO ? s->col_indices : s->ends;
    *values = s->values;
    return SPARSE_STATUS_SUCCESS;
}

static sparse_status_t export_compressed(sparse_matrix_t a, plait_format format, sparse_index_base_t *base,
                                         Int *rows, Int *cols, Int **starts, Int **ends, Int **indices,
                                         T **values)
{
    plait_storage s;
    MKL_TRY(export_as(a, format, &s, base, rows, cols, starts, ends, indices ? values : NULL));
    *indices = format == PLAIT_FORMAT_CSC ? s.row_indices : s.col_indices;
    return SPARSE_STATUS_SUCCESS;
}

ENTRY(export_csr)
(sparse_matrix_t a, sparse_index_base_t *base, Int *rows, Int *cols, Int **starts, Int **ends, Int **indices,
 T **values)
{
    return export_compressed(a, PLAIT_FORMAT_CSR, base, rows, cols, starts, ends, indices, values);
}

ENTRY(export_csc)
(sparse_matrix_t a, sparse_index_base_t *base, Int *rows, Int *cols, Int **starts, Int **ends, Int **indices,
 T **values)
{
    return export_compressed(a, PLAIT_FORMAT_CSC, base, rows, cols, starts, ends, indices, values);
}

ENTRY(export_bsr)
(sparse_matrix_t a, sparse_index_base_t *base, sparse_layout_t *block_layout, Int *block_rows,
 Int *block_cols, Int *block, Int **starts, Int **ends, Int **indices, T **values)
{
    MKL_TRY(export_compressed(a, PLAIT_FORMAT_BSR, block_layout && block ? base : NULL, block_rows,
                              block_cols, starts, ends, indices, values));
    *block_layout =
        a->storage.flags & PLAIT_BLOCKS_BY_COLUMN ? SPARSE_LAYOUT_COLUMN_MAJOR : SPARSE_LAYOUT_ROW_MAJOR;
    *block = (Int)a->storage.block;
    return SPARSE_STATUS_SUCCESS;
}

ENTRY(export_coo)
(sparse_matrix_t a, sparse_index_base_t *base, Int *rows, Int *cols, Int *entries, Int **row_indices,
 Int **col_indices, T **values)
{
    plait_storage s;
    MKL_TRY(export_as(a, PLAIT_FORMAT_COO, &s, entries ? base : NULL, rows, cols, row_indices, col_indices,
                      values));
    *entries = (Int)s.entries;
    return SPARSE_STATUS_SUCCESS;
}

ENTRY(set_value)(sparse_matrix_t a, Int row, Int col, T value)
{
    return set_value(FLAVOUR, a, row, col, &value);
}

ENTRY(update_values)(sparse_matrix_t a, Int count, const Int *rows, const Int *cols, T *values)
{
    (void)count;
    return update_values(FLAVOUR, a, rows && cols, values);
}

ENTRY(mv)
(sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, const T *x, T beta, T *y)
{
    const application p = {PLAIT_MULTIPLY, {a, op, descr}, SCALAR(&alpha), SCALAR(&beta), x, y};
    return apply_to_vector(FLAVOUR, &p, NULL);
}

ENTRY(dotmv)
(sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, const T *x, T beta, T *y,
 T *dot)
{
    const application p = {PLAIT_MULTIPLY, {a, op, descr}, SCALAR(&alpha), SCALAR(&beta), x, y};
    return dot ? apply_to_vector(FLAVOUR, &p, dot)
               : refuse(NOT_INITIALIZED, "the dot product's address is null");
}

ENTRY(mm)
(sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, sparse_layout_t layout,
 const T *x, Int columns, Int ldx, T beta, T *y, Int ldy)
{
    const application p = {PLAIT_MULTIPLY, {a, op, descr}, SCALAR(&alpha), SCALAR(&beta), x, y};
    return apply_to_matrix(FLAVOUR, &p, layout, columns, ldx, ldy);
}

ENTRY(trsv)(sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, const T *x, T *y)
{
    const application p = {PLAIT_SOLVE, {a, op, descr}, SCALAR(&alpha), plait_real(0), x, y};
    return apply_to_vector(FLAVOUR, &p, NULL);
}

ENTRY(trsm)
(sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, sparse_layout_t layout,
 const T *x, Int columns, Int ldx, T *y, Int ldy)
{
    const application p = {PLAIT_SOLVE, {a, op, descr}, SCALAR(&alpha), plait_real(0), x, y};
    return apply_to_matrix(FLAVOUR, &p, layout, columns, ldx, ldy);
}

ENTRY(add)(sparse_operation_t op, sparse_matrix_t a, T alpha, sparse_matrix_t b, sparse_matrix_t *c)
{
    return add_handles(FLAVOUR, general(a, op), SCALAR(&alpha), b, c);
}

ENTRY(spmmd)
(sparse_operation_t op, sparse_matrix_t a, sparse_matrix_t b, sparse_layout_t layout, T *c, Int ldc)
{
    return multiply_to_dense(FLAVOUR, general(a, op), general(b, SPARSE_OPERATION_NON_TRANSPOSE),
                             (dense_result){plait_real(1), plait_real(0), c, layout, ldc});
}

ENTRY(sp2md)
(sparse_operation_t op_a, struct matrix_descr descr_a, sparse_matrix_t a, sparse_operation_t op_b,
 struct matrix_descr descr_b, sparse_matrix_t b, T alpha, T beta, T *c, sparse_layout_t layout, Int ldc)
{
    return multiply_to_dense(FLAVOUR, (described){a, op_a, descr_a}, (described){b, op_b, descr_b},
                             (dense_result){SCALAR(&alpha), SCALAR(&beta), c, layout, ldc});
}

ENTRY(syrkd)(sparse_operation_t op, sparse_matrix_t a, T alpha, T beta, T *c, sparse_layout_t layout, Int ldc)
{
    return gram_to_dense(FLAVOUR, general(a, op),
                         (dense_result){SCALAR(&alpha), SCALAR(&beta), c, layout, ldc});
}
