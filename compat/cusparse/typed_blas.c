/* cuBLAS's level 1, gemv, gemm and trsm for migrated programs, compiled for each precision.
 * Lint with: -DPRECISION=4 */
#include "typed_blas.h"

typedef plait_blas_Operation_t operation;

/* The calls on one vector do nothing unless it runs forwards. */
static plait_view forwards(const T *x, int n, int stride)
{
    return vector(x, stride > 0 ? n : 0, stride);
}

/* A bad operation or leading dimension gives a negative size. */
static plait_view matrix(const T *a, operation op, int rows, int cols, int ld)
{
    plait_view v;
    return column_major(TYPE, a, (plait_sp_Operation_t)op, rows, cols, ld, &v) == SP_OK
               ? v
               : plait_vector(a, TYPE, -1, 1);
}

ENTRY(axpy)(context *handle, int n, const T *alpha, const T *x, int incx, T *y, int incy)
{
    return RUN(plait_axpy(Q, AT(alpha), vector(x, n, incx), vector(y, n, incy)));
}

ENTRY(scal)(context *handle, int n, const T *alpha, T *x, int incx)
{
    return RUN(plait_scal(Q, AT(alpha), forwards(x, n, incx)));
}

ENTRY(copy)(context *handle, int n, const T *x, int incx, T *y, int incy)
{
    return RUN(plait_copy(Q, vector(x, n, incx), vector(y, n, incy)));
}

ENTRY(swap)(context *handle, int n, T *x, int incx, T *y, int incy)
{
    return RUN(plait_swap(Q, vector(x, n, incx), vector(y, n, incy)));
}

#if IS_COMPLEX
blas_status BY_REAL(scal)(context *handle, int n, const R *alpha, T *x, int incx)
{
    return RUN(plait_scal(Q, moded_scalar(handle, alpha, REAL_TYPE), forwards(x, n, incx)));
}

ENTRY(dotu)(context *handle, int n, const T *x, int incx, const T *y, int incy, T *result)
{
    return RUN(plait_dotu(Q, vector(x, n, incx), vector(y, n, incy), AT(result)));
}

#define INNER_PRODUCT ENTRY(dotc)
#else
#define INNER_PRODUCT ENTRY(dot)
#endif

INNER_PRODUCT(context *handle, int n, const T *x, int incx, const T *y, int incy, T *result)
{
    return RUN(plait_dot(Q, vector(x, n, incx), vector(y, n, incy), AT(result)));
}

blas_status TO_REAL(nrm2)(context *handle, int n, const T *x, int incx, R *result)
{
    return RUN(plait_nrm2(Q, forwards(x, n, incx), moded_scalar(handle, result, REAL_TYPE)));
}

blas_status TO_REAL(asum)(context *handle, int n, const T *x, int incx, R *result)
{
    return RUN(plait_asum(Q, forwards(x, n, incx), moded_scalar(handle, result, REAL_TYPE)));
}

blas_status TO_INDEX(amax)(context *handle, int n, const T *x, int incx, int *result)
{
    int index = -1;
    const blas_status status = RUN(plait_iamax(Q, forwards(x, n, incx), PLAIT_HOST(&index)));
    return status == PLAIT_BLAS_STATUS_SUCCESS ? as_blas(give_int(handle, result, index + 1)) : status;
}

/* Plait has no such call, so the host searches. */
static sp_status find_smallest(context *handle, plait_view x, int *result)
{
    enum { PIECE = 2048, PARTS = sizeof(T) / sizeof(R) };
    R piece[PIECE][PARTS], smallest = 0;
    int index = -1;
    REQUIRE_HANDLE(handle);
    for (int64_t i = 0; i < x.rows; i++) {
        if (i % PIECE == 0)
            SP_TRY(translate(plait_memcpy_2d(Q, piece, sizeof(T), plait_row(x, i).data,
                                             (size_t)x.row_stride * sizeof(T), sizeof(T),
                                             (size_t)(x.rows - i < PIECE ? x.rows - i : PIECE))));
        const R size = (R)(fabs(piece[i % PIECE][0]) + (IS_COMPLEX ? fabs(piece[i % PIECE][PARTS - 1]) : 0));
        if (i == 0 || size < smallest) {
            smallest = size;
            index = (int)i;
        }
    }
    return give_int(handle, result, index + 1);
}

blas_status TO_INDEX(amin)(context *handle, int n, const T *x, int incx, int *result)
{
    return as_blas(find_smallest(handle, forwards(x, n, incx), result));
}

ENTRY(gemv)
(context *handle, operation op, int m, int n, const T *alpha, const T *a, int lda, const T *x, int incx,
 const T *beta, T *y, int incy)
{
    const int rows = op == PLAIT_BLAS_OP_N ? m : n, cols = op == PLAIT_BLAS_OP_N ? n : m;
    if (m == 0 || n == 0) /* Unlike gemm, it then leaves y unscaled. */
        return RUN(PLAIT_OK);
    return RUN(plait_gemv(Q, AT(alpha), matrix(a, op, rows, cols, lda), vector(x, cols, incx), AT(beta),
                          vector(y, rows, incy)));
}

ENTRY(gemm)
(context *handle, operation op_a, operation op_b, int m, int n, int k, const T *alpha, const T *a, int lda,
 const T *b, int ldb, const T *beta, T *result, int ld)
{
    return RUN(plait_gemm(Q, AT(alpha), matrix(a, op_a, m, k, lda), matrix(b, op_b, k, n, ldb), AT(beta),
                          matrix(result, PLAIT_BLAS_OP_N, m, n, ld)));
}

ENTRY(trsm)
(context *handle, plait_blas_SideMode_t side, plait_blas_FillMode_t fill, operation op,
 plait_blas_DiagType_t diag, int m, int n, const T *alpha, const T *a, int lda, T *b, int ldb)
{
    if (side > PLAIT_BLAS_SIDE_RIGHT || fill > PLAIT_BLAS_FILL_MODE_UPPER || diag > PLAIT_BLAS_DIAG_UNIT)
        return PLAIT_BLAS_STATUS_INVALID_VALUE;
    const bool left = side == PLAIT_BLAS_SIDE_LEFT,
               lower = (fill == PLAIT_BLAS_FILL_MODE_LOWER) == (op == PLAIT_BLAS_OP_N);
    const plait_view triangle =
        plait_view_as(matrix(a, op, left ? m : n, left ? m : n, lda),
                      (lower ? PLAIT_LOWER : PLAIT_UPPER) | (diag == PLAIT_BLAS_DIAG_UNIT ? PLAIT_UNIT : 0));
    const plait_view x = matrix(b, PLAIT_BLAS_OP_N, m, n, ldb);
    return RUN(plait_trsm(Q, AT(alpha), left ? triangle : plait_trans(triangle), left ? x : plait_trans(x)));
}
