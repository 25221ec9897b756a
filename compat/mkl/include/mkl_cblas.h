/* MKL's grouped batches of gemm and trsm, served by Plait. Each argument but the layout and the matrices has
 * one element for each group. The rest of CBLAS is not here: take it from any BLAS, and include its cblas.h
 * first. */
#ifndef PLAIT_MKL_CBLAS_H
#define PLAIT_MKL_CBLAS_H

#include "mkl_types.h"

#ifndef CBLAS_H
typedef enum CBLAS_LAYOUT { CblasRowMajor = 101, CblasColMajor = 102 } CBLAS_LAYOUT;
typedef enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans = 112, CblasConjTrans = 113 } CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower = 122 } CBLAS_UPLO;
typedef enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit = 132 } CBLAS_DIAG;
typedef enum CBLAS_SIDE { CblasLeft = 141, CblasRight = 142 } CBLAS_SIDE;
typedef CBLAS_LAYOUT CBLAS_ORDER;
#endif

/* clang-format off */
#define PLAIT_MKL_GEMM_BATCH(T, Int) \
    (CBLAS_LAYOUT layout, const CBLAS_TRANSPOSE *op_a, const CBLAS_TRANSPOSE *op_b, const Int *m, const Int *n, \
     const Int *k, const T *alpha, const T **a, const Int *lda, const T **b, const Int *ldb, const T *beta, \
     T **c, const Int *ldc, Int groups, const Int *sizes)
#define PLAIT_MKL_TRSM_BATCH(T, Int) \
    (CBLAS_LAYOUT layout, const CBLAS_SIDE *side, const CBLAS_UPLO *uplo, const CBLAS_TRANSPOSE *op, \
     const CBLAS_DIAG *diag, const Int *m, const Int *n, const T *alpha, const T **a, const Int *lda, T **b, \
     const Int *ldb, Int groups, const Int *sizes)
/* clang-format on */

PLAIT_MKL_TWINS(void, cblas_sgemm_batch, PLAIT_MKL_GEMM_BATCH, float);
PLAIT_MKL_TWINS(void, cblas_dgemm_batch, PLAIT_MKL_GEMM_BATCH, double);
PLAIT_MKL_TWINS(void, cblas_cgemm_batch, PLAIT_MKL_GEMM_BATCH, void);
PLAIT_MKL_TWINS(void, cblas_zgemm_batch, PLAIT_MKL_GEMM_BATCH, void);
PLAIT_MKL_TWINS(void, cblas_strsm_batch, PLAIT_MKL_TRSM_BATCH, float);
PLAIT_MKL_TWINS(void, cblas_dtrsm_batch, PLAIT_MKL_TRSM_BATCH, double);
PLAIT_MKL_TWINS(void, cblas_ctrsm_batch, PLAIT_MKL_TRSM_BATCH, void);
PLAIT_MKL_TWINS(void, cblas_ztrsm_batch, PLAIT_MKL_TRSM_BATCH, void);

#endif
