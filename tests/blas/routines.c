/* The routines of one precision, which -DPRECISION_s or the like chooses. Each turns BLAS's options into
 * views.
 *
 * Lint with: -DPRECISION_z */
#include <complex.h>
#include <stdbool.h>

#include "shim.h"

#if defined(PRECISION_s)
typedef float real, scalar;
#define LETTER s
#define REAL_RESULT s
#elif defined(PRECISION_d)
typedef double real, scalar;
#define LETTER d
#define REAL_RESULT d
#elif defined(PRECISION_c)
typedef float real;
typedef float complex scalar;
#define LETTER c
#define REAL_RESULT sc
#define REAL_FACTOR cs
#else
typedef double real;
typedef double complex scalar;
#define LETTER z
#define REAL_RESULT dz
#define REAL_FACTOR zd
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define NAMED(prefix, name) JOIN(JOIN(prefix, name), _)
#define BLAS(name) NAMED(LETTER, name)
#define EXPORT __attribute__((visibility("default")))

/* Only Fortran calls these, so no header declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

typedef const int *size;
typedef const char *option;

/* BLAS finds element 0 at the far end when the increment is negative. */
static plait_view vector(const scalar *x, int n, int increment)
{
    n = n > 0 ? n : 0;
    return shim_operand(PLAIT_STRIDED(x + (increment < 0 && n > 0 ? (1 - n) * increment : 0), n, increment));
}

/* A view that is rows x cols after the operation. */
static plait_view matrix(const scalar *a, int rows, int cols, size ld, char operation)
{
    if (operation == 'N')
        return shim_operand(PLAIT_COLMAJOR(a, rows, cols, *ld));
    const plait_view transposed = shim_operand(PLAIT_ROWMAJOR(a, rows, cols, *ld));
    return operation == 'C' ? plait_conj(transposed) : transposed;
}

static plait_view triangle(const scalar *a, int n, size ld, option uplo)
{
    return plait_view_as(matrix(a, n, n, ld, 'N'), *uplo == 'L' ? PLAIT_LOWER : PLAIT_UPPER);
}

/* ---- Level 1 ---- */

EXPORT void BLAS(axpy)(size n, const scalar *alpha, const scalar *x, size incx, scalar *y, size incy)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_axpy(q, PLAIT_HOST(alpha), vector(x, *n, *incx), vector(y, *n, *incy)));
}

/* Plait refuses an output that repeats one element, where BLAS leaves the last value copied. */
EXPORT void BLAS(copy)(size n, const scalar *x, size incx, scalar *y, size incy)
{
    plait_queue *q = shim_begin(__func__);
    const plait_view from = vector(x, *n, *incx), to = vector(y, *n, *incy);
    const int64_t first = *incy == 0 && *n > 0 ? *n - 1 : 0, count = to.rows - first;
    shim_end(plait_copy(q, plait_block(from, first, 0, count, 1), plait_block(to, first, 0, count, 1)));
}

EXPORT void BLAS(swap)(size n, scalar *x, size incx, scalar *y, size incy)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_swap(q, vector(x, *n, *incx), vector(y, *n, *incy)));
}

EXPORT void BLAS(scal)(size n, const scalar *alpha, scalar *x, size incx)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_scal(q, PLAIT_HOST(alpha), vector(x, *n, *incx)));
}

static scalar dot(plait_queue *q, bool conjugate, size n, const scalar *x, size incx, const scalar *y,
                  size incy)
{
    scalar result = 0;
    shim_end((conjugate ? plait_dot : plait_dotu)(q, vector(x, *n, *incx), vector(y, *n, *incy),
                                                  PLAIT_HOST(&result)));
    return result;
}

#ifdef REAL_FACTOR
EXPORT void NAMED(REAL_FACTOR, scal)(size n, const real *alpha, scalar *x, size incx)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_scal(q, PLAIT_HOST(alpha), vector(x, *n, *incx)));
}

EXPORT scalar BLAS(dotc)(size n, const scalar *x, size incx, const scalar *y, size incy)
{
    return dot(shim_begin(__func__), true, n, x, incx, y, incy);
}

EXPORT scalar BLAS(dotu)(size n, const scalar *x, size incx, const scalar *y, size incy)
{
    return dot(shim_begin(__func__), false, n, x, incx, y, incy);
}
#else
EXPORT scalar BLAS(dot)(size n, const scalar *x, size incx, const scalar *y, size incy)
{
    return dot(shim_begin(__func__), true, n, x, incx, y, incy);
}
#endif

EXPORT real NAMED(REAL_RESULT, nrm2)(size n, const scalar *x, size incx)
{
    plait_queue *q = shim_begin(__func__);
    real result = 0;
    shim_end(plait_nrm2(q, vector(x, *n, *incx), PLAIT_HOST(&result)));
    return result;
}

EXPORT real NAMED(REAL_RESULT, asum)(size n, const scalar *x, size incx)
{
    plait_queue *q = shim_begin(__func__);
    real result = 0;
    shim_end(plait_asum(q, vector(x, *n, *incx), PLAIT_HOST(&result)));
    return result;
}

EXPORT int NAMED(JOIN(i, LETTER), amax)(size n, const scalar *x, size incx)
{
    plait_queue *q = shim_begin(__func__);
    int result = 0;
    shim_end(plait_iamax(q, vector(x, *n, *incx), PLAIT_HOST(&result)));
    return result + 1;
}

/* ---- Levels 2 and 3 ---- */

/* BLAS leaves y alone when x is empty, where Plait scales it. */
EXPORT void BLAS(gemv)(option op, size m, size n, const scalar *alpha, const scalar *a, size lda,
                       const scalar *x, size incx, const scalar *beta, scalar *y, size incy)
{
    plait_queue *q = shim_begin(__func__);
    const int rows = *op == 'N' ? *m : *n, cols = *op == 'N' ? *n : *m;
    shim_end(plait_gemv(q, PLAIT_HOST(alpha), matrix(a, rows, cols, lda, *op), vector(x, cols, *incx),
                        cols == 0 ? plait_real(1) : PLAIT_HOST(beta), vector(y, rows, *incy)));
}

EXPORT void BLAS(gemm)(option op_a, option op_b, size m, size n, size k, const scalar *alpha, const scalar *a,
                       size lda, const scalar *b, size ldb, const scalar *beta, scalar *c, size ldc)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_gemm(q, PLAIT_HOST(alpha), matrix(a, *m, *k, lda, *op_a), matrix(b, *k, *n, ldb, *op_b),
                        PLAIT_HOST(beta), matrix(c, *m, *n, ldc, 'N')));
}

#define SYMM_PARAMETERS                                                                       \
    option side, option uplo, size m, size n, const scalar *alpha, const scalar *a, size lda, \
        const scalar *b, size ldb, const scalar *beta, scalar *c, size ldc

static void symm(plait_queue *q, uint32_t mirror, SYMM_PARAMETERS)
{
    const bool left = *side == 'L';
    const plait_view s = plait_view_as(triangle(a, left ? *m : *n, lda, uplo), mirror),
                     other = matrix(b, *m, *n, ldb, 'N');
    shim_end((mirror == PLAIT_HERMITIAN ? plait_hemm : plait_symm)(q, PLAIT_HOST(alpha), left ? s : other,
                                                                   left ? other : s, PLAIT_HOST(beta),
                                                                   matrix(c, *m, *n, ldc, 'N')));
}

EXPORT void BLAS(symm)(SYMM_PARAMETERS)
{
    symm(shim_begin(__func__), PLAIT_SYMMETRIC, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
}

EXPORT void BLAS(syrk)(option uplo, option op, size n, size k, const scalar *alpha, const scalar *a, size lda,
                       const scalar *beta, scalar *c, size ldc)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_syrk(q, PLAIT_HOST(alpha), matrix(a, *n, *k, lda, *op), PLAIT_HOST(beta),
                        triangle(c, *n, ldc, uplo)));
}

EXPORT void BLAS(syr2k)(option uplo, option op, size n, size k, const scalar *alpha, const scalar *a,
                        size lda, const scalar *b, size ldb, const scalar *beta, scalar *c, size ldc)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_syr2k(q, PLAIT_HOST(alpha), matrix(a, *n, *k, lda, *op), matrix(b, *n, *k, ldb, *op),
                         PLAIT_HOST(beta), triangle(c, *n, ldc, uplo)));
}

#ifdef REAL_FACTOR
EXPORT void BLAS(hemm)(SYMM_PARAMETERS)
{
    symm(shim_begin(__func__), PLAIT_HERMITIAN, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
}

EXPORT void BLAS(herk)(option uplo, option op, size n, size k, const real *alpha, const scalar *a, size lda,
                       const real *beta, scalar *c, size ldc)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_herk(q, PLAIT_HOST(alpha), matrix(a, *n, *k, lda, *op), PLAIT_HOST(beta),
                        triangle(c, *n, ldc, uplo)));
}

EXPORT void BLAS(her2k)(option uplo, option op, size n, size k, const scalar *alpha, const scalar *a,
                        size lda, const scalar *b, size ldb, const real *beta, scalar *c, size ldc)
{
    plait_queue *q = shim_begin(__func__);
    shim_end(plait_her2k(q, PLAIT_HOST(alpha), matrix(a, *n, *k, lda, *op), matrix(b, *n, *k, ldb, *op),
                         PLAIT_HOST(beta), triangle(c, *n, ldc, uplo)));
}
#endif

#define TRSM_PARAMETERS                                                                        \
    option side, option uplo, option op, option diagonal, size m, size n, const scalar *alpha, \
        const scalar *a, size lda, scalar *b, size ldb

static void trsm(plait_queue *q, bool multiply, TRSM_PARAMETERS)
{
    const uint32_t flip = *side == 'L' ? 0 : PLAIT_TRANSPOSED;
    const uint32_t reading = (*op == 'N' ? 0 : PLAIT_TRANSPOSED) | (*op == 'C' ? PLAIT_CONJUGATED : 0) |
                             (*diagonal == 'U' ? PLAIT_UNIT : 0);
    shim_end((multiply ? plait_trmm : plait_trsm)(
        q, PLAIT_HOST(alpha), plait_view_as(triangle(a, flip ? *n : *m, lda, uplo), reading ^ flip),
        plait_view_as(matrix(b, *m, *n, ldb, 'N'), flip)));
}

EXPORT void BLAS(trmm)(TRSM_PARAMETERS)
{
    trsm(shim_begin(__func__), true, side, uplo, op, diagonal, m, n, alpha, a, lda, b, ldb);
}

EXPORT void BLAS(trsm)(TRSM_PARAMETERS)
{
    trsm(shim_begin(__func__), false, side, uplo, op, diagonal, m, n, alpha, a, lda, b, ldb);
}
