/* The part of rocBLAS that Plait calls, done by cuBLAS. The constants are those of rocblas-types.h. */
#include <cublas_v2.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

enum { NONE = 111, TRANSPOSE, ADJOINT, UPPER = 121, LOWER, LEFT = 141, RIGHT };
enum { MEMORY_ERROR = 5, INTERNAL_ERROR = 6, INVALID = -1 };

static int status_of(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_SUCCESS        ? 0
           : status == CUBLAS_STATUS_ALLOC_FAILED ? MEMORY_ERROR
                                                  : INTERNAL_ERROR;
}

/* cuBLAS refuses INVALID, so a constant of the wrong vendor does not pass. */
static cublasOperation_t op(int v)
{
    return v == NONE ? CUBLAS_OP_N : v == TRANSPOSE ? CUBLAS_OP_T : v == ADJOINT ? CUBLAS_OP_C : INVALID;
}

static cublasFillMode_t fill(int v)
{
    return v == UPPER ? CUBLAS_FILL_MODE_UPPER : v == LOWER ? CUBLAS_FILL_MODE_LOWER : INVALID;
}

static cublasSideMode_t side(int v)
{
    return v == LEFT ? CUBLAS_SIDE_LEFT : v == RIGHT ? CUBLAS_SIDE_RIGHT : INVALID;
}

int rocblas_create_handle(cublasHandle_t *handle)
{
    return status_of(cublasCreate(handle));
}

int rocblas_destroy_handle(cublasHandle_t handle)
{
    return status_of(cublasDestroy(handle));
}

int rocblas_set_stream(cublasHandle_t handle, cudaStream_t stream)
{
    return status_of(cublasSetStream(handle, stream));
}

int rocblas_set_atomics_mode(cublasHandle_t handle, int allowed)
{
    return status_of(
        cublasSetAtomicsMode(handle, allowed ? CUBLAS_ATOMICS_ALLOWED : CUBLAS_ATOMICS_NOT_ALLOWED));
}

/* One macro for each shape of parameter list: FORM(rocBLAS's name, cuBLAS's name). */
/* clang-format off */
#define FORWARD(name, parameters, call) int rocblas_##name parameters { return status_of(call); }
#define INPUT(a) const void *a, int ld##a
#define OUTPUT const void *beta, void *c, int ldc
#define GEMM(name, f) \
    FORWARD(name, (cublasHandle_t h, int x, int y, int m, int n, int k, const void *alpha, INPUT(a), INPUT(b), OUTPUT), \
            f(h, op(x), op(y), m, n, k, alpha, a, lda, b, ldb, beta, c, ldc))
#define SPACED_GEMM(name, f) \
    FORWARD(name##_strided_batched, \
            (cublasHandle_t h, int x, int y, int m, int n, int k, const void *alpha, INPUT(a), int64_t sa, INPUT(b), \
             int64_t sb, OUTPUT, int64_t sc, int count), \
            f##StridedBatched(h, op(x), op(y), m, n, k, alpha, a, lda, sa, b, ldb, sb, beta, c, ldc, sc, count))
#define LISTED_GEMM(name, f) \
    FORWARD(name##_batched, \
            (cublasHandle_t h, int x, int y, int m, int n, int k, const void *alpha, INPUT(a), INPUT(b), OUTPUT, \
             int count), \
            f##Batched(h, op(x), op(y), m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count))
#define GEMV(name, f) \
    FORWARD(name, (cublasHandle_t h, int x, int m, int n, const void *alpha, INPUT(a), INPUT(b), OUTPUT), \
            f(h, op(x), m, n, alpha, a, lda, b, ldb, beta, c, ldc))
#define SYMM(name, f) \
    FORWARD(name, (cublasHandle_t h, int x, int y, int m, int n, const void *alpha, INPUT(a), INPUT(b), OUTPUT), \
            f(h, side(x), fill(y), m, n, alpha, a, lda, b, ldb, beta, c, ldc))
#define SYRK(name, f) \
    FORWARD(name, (cublasHandle_t h, int x, int y, int n, int k, const void *alpha, INPUT(a), OUTPUT), \
            f(h, fill(x), op(y), n, k, alpha, a, lda, beta, c, ldc))
#define SYR2K(name, f) \
    FORWARD(name, (cublasHandle_t h, int x, int y, int n, int k, const void *alpha, INPUT(a), INPUT(b), OUTPUT), \
            f(h, fill(x), op(y), n, k, alpha, a, lda, b, ldb, beta, c, ldc))
#define COMPLEX_TYPES(form, name) form(c##name, cublasC##name) form(z##name, cublasZ##name)
#define ALL_TYPES(form, name) form(s##name, cublasS##name) form(d##name, cublasD##name) COMPLEX_TYPES(form, name)

ALL_TYPES(GEMM, gemm)
ALL_TYPES(SPACED_GEMM, gemm)
ALL_TYPES(LISTED_GEMM, gemm)
ALL_TYPES(GEMV, gemv)
ALL_TYPES(SYMM, symm)
ALL_TYPES(SYRK, syrk)
ALL_TYPES(SYR2K, syr2k)
COMPLEX_TYPES(SYMM, hemm)
COMPLEX_TYPES(SYRK, herk)
COMPLEX_TYPES(SYR2K, her2k)
/* clang-format on */
