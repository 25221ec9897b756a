/* What Plait assumes of cuBLAS and rocBLAS, which differ only in names and constants. */
#ifndef GPU_BLAS_VENDORS_H
#define GPU_BLAS_VENDORS_H

#include <stdbool.h>

/* Every function returns a status, which is 0 for success. The first parameter is a handle. */
typedef int blas_create(void **);
typedef int blas_destroy(void *);
typedef int blas_set_stream(void *, void *);
typedef int blas_set_mode(void *, int);

/* Parameters after the handle, for elements T, factors A and B, and options of types X and Y. */
#define BLAS_GEMM_PARAMETERS(T, X) \
    X, X, int, int, int, const T *, const T *, int, const T *, int, const T *, T *, int
#define BLAS_SPACED_GEMM_PARAMETERS(T, X, Stride)                                                        \
    X, X, int, int, int, const T *, const T *, int, Stride, const T *, int, Stride, const T *, T *, int, \
        Stride, int
#define BLAS_LISTED_GEMM_PARAMETERS(T, X)                                                                \
    X, X, int, int, int, const T *, const T *const *, int, const T *const *, int, const T *, T *const *, \
        int, int
#define BLAS_SYMM_PARAMETERS(T, B, X, Y) /* Also of hemm, syr2k and her2k. */ \
    X, Y, int, int, const T *, const T *, int, const T *, int, const B *, T *, int
#define BLAS_SYRK_PARAMETERS(T, A, X, Y) X, Y, int, int, const A *, const T *, int, const A *, T *, int
#define BLAS_GEMV_PARAMETERS(T, X) X, int, int, const T *, const T *, int, const T *, int, const T *, T *, int

typedef struct blas_vendor {
    const char *name;
    const char *files[4]; /* Newest first. */
    const char *prefix, *letters,
        *suffix;            /* A routine is the prefix, a type's letter, its name and the suffix. */
    const char *batched[2]; /* What follows "gemm" for spaced and for listed members. */
    const char *create, *destroy, *set_stream, *set_atomics;
    int plain, transpose, adjoint, lower, upper, left, right, no_atomics, no_memory;
} blas_vendor;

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
    .plain = 0,
    .transpose = 1,
    .adjoint = 2,
    .lower = 0,
    .upper = 1,
    .left = 0,
    .right = 1,
    .no_atomics = 0,
    .no_memory = 3,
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
