/* MKL's inspector-executor Sparse BLAS, served by Plait on the CPU. Link with `pkg-config --libs plait-mkl`.
 * Names, constants and binary interface are MKL's; docs/mkl.md lists what differs. */
#ifndef PLAIT_MKL_SPBLAS_H
#define PLAIT_MKL_SPBLAS_H

#include "mkl_types.h"

typedef enum {
    SPARSE_STATUS_SUCCESS = 0,
    SPARSE_STATUS_NOT_INITIALIZED = 1,
    SPARSE_STATUS_ALLOC_FAILED = 2,
    SPARSE_STATUS_INVALID_VALUE = 3,
    SPARSE_STATUS_EXECUTION_FAILED = 4,
    SPARSE_STATUS_INTERNAL_ERROR = 5,
    SPARSE_STATUS_NOT_SUPPORTED = 6
} sparse_status_t;

typedef enum {
    SPARSE_OPERATION_NON_TRANSPOSE = 10,
    SPARSE_OPERATION_TRANSPOSE = 11,
    SPARSE_OPERATION_CONJUGATE_TRANSPOSE = 12
} sparse_operation_t;

typedef enum {
    SPARSE_MATRIX_TYPE_GENERAL = 20,
    SPARSE_MATRIX_TYPE_SYMMETRIC = 21,
    SPARSE_MATRIX_TYPE_HERMITIAN = 22,
    SPARSE_MATRIX_TYPE_TRIANGULAR = 23,
    SPARSE_MATRIX_TYPE_DIAGONAL = 24,
    SPARSE_MATRIX_TYPE_BLOCK_TRIANGULAR = 25,
    SPARSE_MATRIX_TYPE_BLOCK_DIAGONAL = 26
} sparse_matrix_type_t;

typedef enum { SPARSE_INDEX_BASE_ZERO = 0, SPARSE_INDEX_BASE_ONE = 1 } sparse_index_base_t;

typedef enum {
    SPARSE_FILL_MODE_LOWER = 40,
    SPARSE_FILL_MODE_UPPER = 41,
    SPARSE_FILL_MODE_FULL = 42
} sparse_fill_mode_t;

typedef enum { SPARSE_DIAG_NON_UNIT = 50, SPARSE_DIAG_UNIT = 51 } sparse_diag_type_t;

typedef enum { SPARSE_LAYOUT_ROW_MAJOR = 101, SPARSE_LAYOUT_COLUMN_MAJOR = 102 } sparse_layout_t;

typedef enum {
    SPARSE_VERBOSE_OFF = 70,
    SPARSE_VERBOSE_BASIC = 71,
    SPARSE_VERBOSE_EXTENDED = 72
} verbose_mode_t;

typedef enum { SPARSE_MEMORY_NONE = 80, SPARSE_MEMORY_AGGRESSIVE = 81 } sparse_memory_usage_t;

typedef enum {
    SPARSE_STAGE_FULL_MULT = 90,
    SPARSE_STAGE_NNZ_COUNT = 91,
    SPARSE_STAGE_FINALIZE_MULT = 92,
    SPARSE_STAGE_FULL_MULT_NO_VAL = 93,
    SPARSE_STAGE_FINALIZE_MULT_NO_VAL = 94
} sparse_request_t;

typedef enum {
    SPARSE_SOR_FORWARD = 110,
    SPARSE_SOR_BACKWARD = 111,
    SPARSE_SOR_SYMMETRIC = 112
} sparse_sor_type_t;

typedef struct sparse_matrix *sparse_matrix_t;

struct matrix_descr {
    sparse_matrix_type_t type;
    sparse_fill_mode_t mode;
    sparse_diag_type_t diag;
};

/* mkl_sparse_NAME, and mkl_sparse_?_NAME for s, d, c and z. Each has a _64 twin. */
#define PLAIT_MKL_CALL(name, parameters) PLAIT_MKL_TWINS(sparse_status_t, mkl_sparse_##name, parameters, void)
#define PLAIT_MKL_TYPED_CALL(name, parameters)                                       \
    PLAIT_MKL_TWINS(sparse_status_t, mkl_sparse_s_##name, parameters, float);        \
    PLAIT_MKL_TWINS(sparse_status_t, mkl_sparse_d_##name, parameters, double);       \
    PLAIT_MKL_TWINS(sparse_status_t, mkl_sparse_c_##name, parameters, MKL_Complex8); \
    PLAIT_MKL_TWINS(sparse_status_t, mkl_sparse_z_##name, parameters, MKL_Complex16)

/* clang-format off */

/* Creation borrows the arrays, and takes constant time if `ends` is `starts` + 1. */
#define PLAIT_MKL_CREATE_COMPRESSED(T, Int) \
    (sparse_matrix_t *a, sparse_index_base_t base, Int rows, Int cols, Int *starts, Int *ends, \
     Int *indices, T *values)
PLAIT_MKL_TYPED_CALL(create_csr, PLAIT_MKL_CREATE_COMPRESSED);
PLAIT_MKL_TYPED_CALL(create_csc, PLAIT_MKL_CREATE_COMPRESSED);
#define PLAIT_MKL_CREATE_COO(T, Int) \
    (sparse_matrix_t *a, sparse_index_base_t base, Int rows, Int cols, Int entries, Int *row_indices, \
     Int *col_indices, T *values)
PLAIT_MKL_TYPED_CALL(create_coo, PLAIT_MKL_CREATE_COO);
#define PLAIT_MKL_CREATE_BSR(T, Int) \
    (sparse_matrix_t *a, sparse_index_base_t base, sparse_layout_t block_layout, Int block_rows, \
     Int block_cols, Int block, Int *starts, Int *ends, Int *indices, T *values)
PLAIT_MKL_TYPED_CALL(create_bsr, PLAIT_MKL_CREATE_BSR);

/* Exporting hands out the handle's own arrays. */
#define PLAIT_MKL_EXPORT_COMPRESSED(T, Int) \
    (sparse_matrix_t a, sparse_index_base_t *base, Int *rows, Int *cols, Int **starts, Int **ends, \
     Int **indices, T **values)
PLAIT_MKL_TYPED_CALL(export_csr, PLAIT_MKL_EXPORT_COMPRESSED);
PLAIT_MKL_TYPED_CALL(export_csc, PLAIT_MKL_EXPORT_COMPRESSED);
#define PLAIT_MKL_EXPORT_COO(T, Int) \
    (sparse_matrix_t a, sparse_index_base_t *base, Int *rows, Int *cols, Int *entries, Int **row_indices, \
     Int **col_indices, T **values)
PLAIT_MKL_TYPED_CALL(export_coo, PLAIT_MKL_EXPORT_COO);
#define PLAIT_MKL_EXPORT_BSR(T, Int) \
    (sparse_matrix_t a, sparse_index_base_t *base, sparse_layout_t *block_layout, Int *block_rows, \
     Int *block_cols, Int *block, Int **starts, Int **ends, Int **indices, T **values)
PLAIT_MKL_TYPED_CALL(export_bsr, PLAIT_MKL_EXPORT_BSR);

/* Whole handles. */
#define PLAIT_MKL_COPY(T, Int) \
    (sparse_matrix_t a, struct matrix_descr descr, sparse_matrix_t *copy)
PLAIT_MKL_CALL(copy, PLAIT_MKL_COPY);
#define PLAIT_MKL_HANDLE(T, Int) \
    (sparse_matrix_t a)
PLAIT_MKL_CALL(destroy, PLAIT_MKL_HANDLE);
PLAIT_MKL_CALL(order, PLAIT_MKL_HANDLE);
PLAIT_MKL_CALL(optimize, PLAIT_MKL_HANDLE);
#define PLAIT_MKL_CONVERT(T, Int) \
    (sparse_matrix_t a, sparse_operation_t op, sparse_matrix_t *b)
PLAIT_MKL_CALL(convert_csr, PLAIT_MKL_CONVERT);
#define PLAIT_MKL_CONVERT_BSR(T, Int) \
    (sparse_matrix_t a, Int block, sparse_layout_t block_layout, sparse_operation_t op, \
     sparse_matrix_t *b)
PLAIT_MKL_CALL(convert_bsr, PLAIT_MKL_CONVERT_BSR);
#define PLAIT_MKL_SET_VALUE(T, Int) \
    (sparse_matrix_t a, Int row, Int col, T value)
PLAIT_MKL_TYPED_CALL(set_value, PLAIT_MKL_SET_VALUE);
#define PLAIT_MKL_UPDATE_VALUES(T, Int) \
    (sparse_matrix_t a, Int count, const Int *rows, const Int *cols, T *values)
PLAIT_MKL_TYPED_CALL(update_values, PLAIT_MKL_UPDATE_VALUES);

/* Hints, which mkl_sparse_optimize acts on. */
#define PLAIT_MKL_VECTOR_HINT(T, Int) \
    (sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, Int calls)
PLAIT_MKL_CALL(set_mv_hint, PLAIT_MKL_VECTOR_HINT);
PLAIT_MKL_CALL(set_dotmv_hint, PLAIT_MKL_VECTOR_HINT);
PLAIT_MKL_CALL(set_sv_hint, PLAIT_MKL_VECTOR_HINT);
PLAIT_MKL_CALL(set_symgs_hint, PLAIT_MKL_VECTOR_HINT);
PLAIT_MKL_CALL(set_lu_smoother_hint, PLAIT_MKL_VECTOR_HINT);
#define PLAIT_MKL_MATRIX_HINT(T, Int) \
    (sparse_matrix_t a, sparse_operation_t op, struct matrix_descr descr, sparse_layout_t layout, \
     Int columns, Int calls)
PLAIT_MKL_CALL(set_mm_hint, PLAIT_MKL_MATRIX_HINT);
PLAIT_MKL_CALL(set_sm_hint, PLAIT_MKL_MATRIX_HINT);
#define PLAIT_MKL_SORV_HINT(T, Int) \
    (sparse_sor_type_t kind, sparse_matrix_t a, struct matrix_descr descr, Int calls)
PLAIT_MKL_CALL(set_sorv_hint, PLAIT_MKL_SORV_HINT);
#define PLAIT_MKL_MEMORY_HINT(T, Int) \
    (sparse_matrix_t a, sparse_memory_usage_t policy)
PLAIT_MKL_CALL(set_memory_hint, PLAIT_MKL_MEMORY_HINT);
#define PLAIT_MKL_VERBOSE(T, Int) \
    (verbose_mode_t mode)
PLAIT_MKL_CALL(set_verbose_mode, PLAIT_MKL_VERBOSE);

/* y = alpha op(a) x + beta y; dotmv also sets *dot to the inner product of x and y. */
#define PLAIT_MKL_MV(T, Int) \
    (sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, const T *x, T beta, \
     T *y)
PLAIT_MKL_TYPED_CALL(mv, PLAIT_MKL_MV);
#define PLAIT_MKL_DOTMV(T, Int) \
    (sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, const T *x, T beta, \
     T *y, T *dot)
PLAIT_MKL_TYPED_CALL(dotmv, PLAIT_MKL_DOTMV);
#define PLAIT_MKL_MM(T, Int) \
    (sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, sparse_layout_t layout, \
     const T *x, Int columns, Int ldx, T beta, T *y, Int ldy)
PLAIT_MKL_TYPED_CALL(mm, PLAIT_MKL_MM);

/* Solves op(a) y = alpha x. */
#define PLAIT_MKL_TRSV(T, Int) \
    (sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, const T *x, T *y)
PLAIT_MKL_TYPED_CALL(trsv, PLAIT_MKL_TRSV);
#define PLAIT_MKL_TRSM(T, Int) \
    (sparse_operation_t op, T alpha, sparse_matrix_t a, struct matrix_descr descr, sparse_layout_t layout, \
     const T *x, Int columns, Int ldx, T *y, Int ldy)
PLAIT_MKL_TYPED_CALL(trsm, PLAIT_MKL_TRSM);

/* c = alpha op(a) + b. This and every other sparse result has sorted rows. */
#define PLAIT_MKL_ADD(T, Int) \
    (sparse_operation_t op, sparse_matrix_t a, T alpha, sparse_matrix_t b, sparse_matrix_t *c)
PLAIT_MKL_TYPED_CALL(add, PLAIT_MKL_ADD);

/* Products of two sparse matrices. The calls that end in d give a dense one. */
#define PLAIT_MKL_SPMM(T, Int) \
    (sparse_operation_t op, sparse_matrix_t a, sparse_matrix_t b, sparse_matrix_t *c)
PLAIT_MKL_CALL(spmm, PLAIT_MKL_SPMM);
#define PLAIT_MKL_SPMMD(T, Int) \
    (sparse_operation_t op, sparse_matrix_t a, sparse_matrix_t b, sparse_layout_t layout, T *c, Int ldc)
PLAIT_MKL_TYPED_CALL(spmmd, PLAIT_MKL_SPMMD);
#define PLAIT_MKL_SP2M(T, Int) \
    (sparse_operation_t op_a, struct matrix_descr descr_a, sparse_matrix_t a, sparse_operation_t op_b, \
     struct matrix_descr descr_b, sparse_matrix_t b, sparse_request_t stage, sparse_matrix_t *c)
PLAIT_MKL_CALL(sp2m, PLAIT_MKL_SP2M);
#define PLAIT_MKL_SP2MD(T, Int) \
    (sparse_operation_t op_a, struct matrix_descr descr_a, sparse_matrix_t a, sparse_operation_t op_b, \
     struct matrix_descr descr_b, sparse_matrix_t b, T alpha, T beta, T *c, sparse_layout_t layout, \
     Int ldc)
PLAIT_MKL_TYPED_CALL(sp2md, PLAIT_MKL_SP2MD);

/* The upper triangle of op(a) times its adjoint; sypr puts a Hermitian b between them. */
#define PLAIT_MKL_SYRK(T, Int) \
    (sparse_operation_t op, sparse_matrix_t a, sparse_matrix_t *c)
PLAIT_MKL_CALL(syrk, PLAIT_MKL_SYRK);
#define PLAIT_MKL_SYRKD(T, Int) \
    (sparse_operation_t op, sparse_matrix_t a, T alpha, T beta, T *c, sparse_layout_t layout, Int ldc)
PLAIT_MKL_TYPED_CALL(syrkd, PLAIT_MKL_SYRKD);
#define PLAIT_MKL_SYPR(T, Int) \
    (sparse_operation_t op, sparse_matrix_t a, sparse_matrix_t b, struct matrix_descr descr_b, \
     sparse_matrix_t *c, sparse_request_t stage)
PLAIT_MKL_CALL(sypr, PLAIT_MKL_SYPR);

/* clang-format on */

#endif
