/* What Plait assumes of cuBLAS and rocBLAS, which differ only in names and constants. */
#ifndef GPU_BLAS_VENDORS_H
#define GPU_BLAS_VENDORS_H

#include <stdint.h>

/* Every function takes a handle first, and returns a status that is 0 for success. Options come before sizes,
 * and each matrix or vector is followed by its leading dimension or increment. */
typedef struct blas_services {
    int (*create)(void **);
    int (*destroy)(void *);
    int (*set_stream)(void *, void *);
    int (*set_atomics)(void *, int);
} blas_services;

typedef union blas_function {
    int (*gemm)(void *, int, int, int, int, int, const void *, const void *, int, const void *, int,
                const void *, void *, int);
    int (*spaced_gemm)(void *, int, int, int, int, int, const void *, const void *, int, int64_t,
                       const void *, int, int64_t, const void *, void *, int, int64_t, int);
    int (*listed_gemm)(void *, int, int, int, int, int, const void *, const void *const *, int,
                       const void *const *, int, const void *, void *const *, int, int);
    /* Also hemm, syr2k and her2k. */
    int (*symm)(void *, int, int, int, int, const void *, const void *, int, const void *, int, const void *,
                void *, int);
    int (*syrk)(void *, int, int, int, int, const void *, const void *, int, const void *, void *, int);
    int (*gemv)(void *, int, int, int, const void *, const void *, int, const void *, int, const void *,
                void *, int);
} blas_function;

typedef struct blas_vendor {
    const char *name;
    const char *files[4]; /* Newest first. */
    /* A routine is the prefix, a type's letter, its name and the suffix. */
    const char *prefix, *letters, *suffix;
    const char *batched[2]; /* What follows "gemm" for spaced and for listed members. */
    const char *create, *destroy, *set_stream, *set_atomics;
    int plain, transpose, adjoint, lower, upper, left, right, no_atomics, no_memory;
} blas_vendor;

enum {
    CU_BLAS_PLAIN = 0,
    CU_BLAS_TRANSPOSE = 1,
    CU_BLAS_ADJOINT = 2,
    CU_BLAS_LOWER = 0,
    CU_BLAS_UPPER = 1,
    CU_BLAS_LEFT = 0,
    CU_BLAS_RIGHT = 1,
    CU_BLAS_NO_ATOMICS = 0,
    CU_BLAS_NO_MEMORY = 3
};

static const blas_vendor cublas_vendor = {
    .name = "cuBLAS",
    .files = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"},
    .prefix = "cublas",
    .letters = "SDCZ",
    .suffix = "_v2",
    .batched = {"StridedBatched", "Batched"},
    .create = "cublasCreate_v2",
    .destroy = "cublasDestroy_v2",
    .set_stream = "cublasSetStream_v2",
    .set_atomics = "cublasSetAtomicsMode",
    .plain = CU_BLAS_PLAIN,
    .transpose = CU_BLAS_TRANSPOSE,
    .adjoint = CU_BLAS_ADJOINT,
    .lower = CU_BLAS_LOWER,
    .upper = CU_BLAS_UPPER,
    .left = CU_BLAS_LEFT,
    .right = CU_BLAS_RIGHT,
    .no_atomics = CU_BLAS_NO_ATOMICS,
    .no_memory = CU_BLAS_NO_MEMORY,
};

static const blas_vendor rocblas_vendor = {
    .name = "rocBLAS",
    .files = {"librocblas.so.5", "librocblas.so.4", "librocblas.so.3", "librocblas.so"},
    .prefix = "rocblas_",
    .letters = "sdcz",
    .suffix = "",
    .batched = {"_strided_batched", "_batched"},
    .create = "rocblas_create_handle",
    .destroy = "rocblas_destroy_handle",
    .set_stream = "rocblas_set_stream",
    .set_atomics = "rocblas_set_atomics_mode",
    .plain = 111,
    .transpose = 112,
    .adjoint = 113,
    .lower = 122,
    .upper = 121,
    .left = 141,
    .right = 142,
    .no_atomics = 0,
    .no_memory = 5,
};

#endif
