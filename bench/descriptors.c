/* Plait's operands as MKL and cuSPARSE describe them. The constants are those of their headers. */
#include "peers.h"

static int operation_number(uint32_t flags)
{
    return !(flags & PLAIT_TRANSPOSED) ? 0 : flags & PLAIT_CONJUGATED ? 2 : 1;
}

/* The vendors name the triangle of the stored matrix, and a view that of the transposed one. */
static bool stores_upper(uint32_t flags)
{
    return flags & (flags & PLAIT_TRANSPOSED ? PLAIT_LOWER : PLAIT_UPPER);
}

int mkl_operation(uint32_t flags)
{
    enum { NON_TRANSPOSE = 10 };
    return NON_TRANSPOSE + operation_number(flags);
}

mkl_descr mkl_description(uint32_t flags)
{
    enum { GENERAL = 20, SYMMETRIC, HERMITIAN, TRIANGULAR, DIAGONAL, LOWER = 40, UPPER, NON_UNIT = 50, UNIT };
    const uint32_t part = flags & PLAIT_DIAGONAL;
    const int type = flags & PLAIT_SYMMETRIC   ? SYMMETRIC
                     : flags & PLAIT_HERMITIAN ? HERMITIAN
                     : part == PLAIT_DIAGONAL  ? DIAGONAL
                     : part                    ? TRIANGULAR
                                               : GENERAL;
    return (mkl_descr){type, stores_upper(flags) ? UPPER : LOWER, flags & PLAIT_UNIT ? UNIT : NON_UNIT};
}

void *mkl_handle(bench *b, plait_storage s)
{
    void *a = NULL,
         *ends = s.ends || !s.offsets ? s.ends : (char *)s.offsets + plait_type_size(s.offset_type);
    const int order = s.flags & PLAIT_BLOCKS_BY_COLUMN ? MKL_COLUMN_MAJOR : MKL_ROW_MAJOR;
    if (s.format == PLAIT_FORMAT_CSR)
        PEER(b, "mkl_sparse_?_create_csr", &a, s.base, s.rows, s.cols, s.offsets, ends, s.col_indices,
             s.values);
    else if (s.format == PLAIT_FORMAT_CSC)
        PEER(b, "mkl_sparse_?_create_csc", &a, s.base, s.rows, s.cols, s.offsets, ends, s.row_indices,
             s.values);
    else if (s.format == PLAIT_FORMAT_COO)
        PEER(b, "mkl_sparse_?_create_coo", &a, s.base, s.rows, s.cols, s.entries, s.row_indices,
             s.col_indices, s.values);
    else
        PEER(b, "mkl_sparse_?_create_bsr", &a, s.base, order, s.rows / s.block, s.cols / s.block, s.block,
             s.offsets, ends, s.col_indices, s.values);
    defer_peer(b, "mkl_sparse_destroy", a);
    return a;
}

int cuda_type(plait_type type)
{
    return (is_complex_type(type) ? 4 : 0) + !is_single_type(type);
}

int cuda_operation(uint32_t flags)
{
    return operation_number(flags);
}

enum { ORDER_COL = 1, ORDER_ROW, INDEX_32I = 2, INDEX_64I, FILL_MODE = 0, DIAG_TYPE };

void *cusparse_sparse(bench *b, plait_storage s, uint32_t flags)
{
    const int offset = s.offset_type == PLAIT_INT64 ? INDEX_64I : INDEX_32I;
    const int index = s.index_type == PLAIT_INT64 ? INDEX_64I : INDEX_32I, value = cuda_type(s.value_type);
    const int upper = stores_upper(flags), unit = !!(flags & PLAIT_UNIT);
    void *a = NULL;
    if (s.format == PLAIT_FORMAT_CSR)
        PEER(b, "cusparseCreateCsr", &a, s.rows, s.cols, s.entries, s.offsets, s.col_indices, s.values,
             offset, index, s.base, value);
    else if (s.format == PLAIT_FORMAT_CSC)
        PEER(b, "cusparseCreateCsc", &a, s.rows, s.cols, s.entries, s.offsets, s.row_indices, s.values,
             offset, index, s.base, value);
    else if (s.format == PLAIT_FORMAT_COO)
        PEER(b, "cusparseCreateCoo", &a, s.rows, s.cols, s.entries, s.row_indices, s.col_indices, s.values,
             index, s.base, value);
    else
        PEER(b, "cusparseCreateBsr", &a, s.rows / s.block, s.cols / s.block, s.entries, s.block, s.block,
             s.offsets, s.col_indices, s.values, offset, index, s.base, value,
             s.flags & PLAIT_BLOCKS_BY_COLUMN ? ORDER_COL : ORDER_ROW);
    defer_peer(b, "cusparseDestroySpMat", a);
    if (a && flags & PLAIT_DIAGONAL) {
        PEER(b, "cusparseSpMatSetAttribute", a, FILL_MODE, &upper, sizeof upper);
        PEER(b, "cusparseSpMatSetAttribute", a, DIAG_TYPE, &unit, sizeof unit);
    }
    return a;
}

void *cusparse_vector(bench *b, const dense *x)
{
    void *v = NULL;
    PEER(b, "cusparseCreateDnVec", &v, x->count, x->data, cuda_type(b->type));
    defer_peer(b, "cusparseDestroyDnVec", v);
    return v;
}

void *cusparse_dense(bench *b, const dense *x)
{
    void *a = NULL;
    PEER(b, "cusparseCreateDnMat", &a, x->view.rows, x->view.cols, x->ld, x->data, cuda_type(b->type),
         x->order == BY_ROW ? ORDER_ROW : ORDER_COL);
    defer_peer(b, "cusparseDestroyDnMat", a);
    return a;
}
