#include <cublas_v2.h>

#include "gpu/blas_vendors.h"
#include "matches.h"

#define REAL(field, name) \
    SAME_CALL(blas_function, field, cublasS##name) SAME_CALL(blas_function, field, cublasD##name)
#define COMPLEX(field, name) \
    SAME_CALL(blas_function, field, cublasC##name) SAME_CALL(blas_function, field, cublasZ##name)

/* clang-format off */
SAME_CALL(blas_services, create, cublasCreate_v2)
SAME_CALL(blas_services, destroy, cublasDestroy_v2)
SAME_CALL(blas_services, set_stream, cublasSetStream_v2)
SAME_CALL(blas_services, set_atomics, cublasSetAtomicsMode)
REAL(gemm, gemm_v2) COMPLEX(gemm, gemm_v2)
REAL(spaced_gemm, gemmStridedBatched) COMPLEX(spaced_gemm, gemmStridedBatched)
REAL(listed_gemm, gemmBatched) COMPLEX(listed_gemm, gemmBatched)
REAL(gemv, gemv_v2) COMPLEX(gemv, gemv_v2)
REAL(symm, symm_v2) COMPLEX(symm, symm_v2) COMPLEX(symm, hemm_v2)
REAL(symm, syr2k_v2) COMPLEX(symm, syr2k_v2) COMPLEX(symm, her2k_v2)
REAL(syrk, syrk_v2) COMPLEX(syrk, syrk_v2) COMPLEX(syrk, herk_v2)

SAME_VALUE(CU_BLAS_PLAIN, CUBLAS_OP_N)
SAME_VALUE(CU_BLAS_TRANSPOSE, CUBLAS_OP_T)
SAME_VALUE(CU_BLAS_ADJOINT, CUBLAS_OP_C)
SAME_VALUE(CU_BLAS_LOWER, CUBLAS_FILL_MODE_LOWER)
SAME_VALUE(CU_BLAS_UPPER, CUBLAS_FILL_MODE_UPPER)
SAME_VALUE(CU_BLAS_LEFT, CUBLAS_SIDE_LEFT)
SAME_VALUE(CU_BLAS_RIGHT, CUBLAS_SIDE_RIGHT)
SAME_VALUE(CU_BLAS_NO_ATOMICS, CUBLAS_ATOMICS_NOT_ALLOWED)
SAME_VALUE(CU_BLAS_NO_MEMORY, CUBLAS_STATUS_ALLOC_FAILED)
    /* clang-format on */
