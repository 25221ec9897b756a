/* A program in the style of CUDA 10: BiCGStab with an ILU(0) preconditioner, on calls that CUDA 11 removed.
 *
 * Recompile it:  cc bicgstab.c $(pkg-config --cflags --libs plait-cusparse) -I$CUDA_HOME/include -lcublas
 * -lcudart Or migrate it: plait migrate bicgstab.c --out new && cc new/bicgstab.c $(pkg-config --cflags
 * --libs plait-cusparse)
 *
 * Lint with: -Icompat/cusparse/include */
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cusparse_v2.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check((int)(call), __LINE__)

enum { SIDE = 20, N = SIDE * SIDE, MAX_ITERATIONS = 100 };

static const double one = 1, zero = 0;
static const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
static cusparseHandle_t sparse;
static cublasHandle_t blas;
static cusparseMatDescr_t general, triangle;
static cusparseSolveAnalysisInfo_t lower, upper;
static int entries, *offsets, *columns;
static double *values, *factors;

static void check(int status, int line)
{
    if (status != 0) {
        fprintf(stderr, "status %d at line %d\n", status, line);
        exit(EXIT_FAILURE);
    }
}

static void *on_device(const void *host, size_t bytes)
{
    void *copy;
    CHECK(cudaMalloc(&copy, bytes));
    CHECK(host ? cudaMemcpy(copy, host, bytes, cudaMemcpyHostToDevice) : cudaMemset(copy, 0, bytes));
    return copy;
}

/* Diffusion with a wind, on a square grid. */
static void make_matrix(void)
{
    static int host_offsets[N + 1], host_columns[5 * N];
    static double host_values[5 * N];
    const int steps[5] = {-SIDE, -1, 0, 1, SIDE};
    const double weights[5] = {-1, -1.5, 4, -0.5, -1};
    for (int i = 0; i < N; host_offsets[++i] = entries)
        for (int k = 0; k < 5; k++) {
            const int j = i + steps[k];
            if (j >= 0 && j < N && (j / SIDE == i / SIDE || j % SIDE == i % SIDE)) {
                host_columns[entries] = j;
                host_values[entries++] = weights[k];
            }
        }
    offsets = (int *)on_device(host_offsets, sizeof host_offsets);
    columns = (int *)on_device(host_columns, sizeof host_columns);
    values = (double *)on_device(host_values, sizeof host_values);
    factors = (double *)on_device(host_values, sizeof host_values);
}

static cusparseMatDescr_t half(cusparseFillMode_t mode)
{
    CHECK(cusparseSetMatFillMode(triangle, mode));
    CHECK(cusparseSetMatDiagType(triangle, mode == CUSPARSE_FILL_MODE_LOWER ? CUSPARSE_DIAG_TYPE_UNIT
                                                                            : CUSPARSE_DIAG_TYPE_NON_UNIT));
    return triangle;
}

static void factor(void)
{
    CHECK(cusparseCreateSolveAnalysisInfo(&lower));
    CHECK(cusparseCreateSolveAnalysisInfo(&upper));
    CHECK(cusparseDcsrsv_analysis(sparse, plain, N, entries, half(CUSPARSE_FILL_MODE_LOWER), values, offsets,
                                  columns, lower));
    CHECK(cusparseDcsrsv_analysis(sparse, plain, N, entries, half(CUSPARSE_FILL_MODE_UPPER), values, offsets,
                                  columns, upper));
    CHECK(cusparseDcsrilu0(sparse, plain, N, general, factors, offsets, columns, lower));
}

/* z = the preconditioned r, and product = A z. */
static void apply(const double *r, double *z, double *product)
{
    CHECK(cusparseDcsrsv_solve(sparse, plain, N, &one, half(CUSPARSE_FILL_MODE_LOWER), factors, offsets,
                               columns, lower, r, product));
    CHECK(cusparseDcsrsv_solve(sparse, plain, N, &one, half(CUSPARSE_FILL_MODE_UPPER), factors, offsets,
                               columns, upper, product, z));
    CHECK(cusparseDcsrmv(sparse, plain, N, N, entries, &one, general, values, offsets, columns, z, &zero,
                         product));
}

static double dot(const double *x, const double *y)
{
    double result;
    CHECK(cublasDdot(blas, N, x, 1, y, 1, &result));
    return result;
}

static void axpy(double alpha, const double *x, double *y)
{
    CHECK(cublasDaxpy(blas, N, &alpha, x, 1, y, 1));
}

static int iterate(const double *b, double *x, double *work)
{
    double *r = work, *p = r + N, *v = p + N, *t = v + N, *z = t + N, rho = 1, alpha = 1, omega = 1;
    CHECK(cublasDcopy(blas, N, b, 1, r, 1));
    int iterations = 0;
    for (; iterations < MAX_ITERATIONS && dot(r, r) > 1e-22 * dot(b, b); iterations++) {
        const double next_rho = dot(b, r), beta = next_rho / rho * alpha / omega;
        rho = next_rho;
        axpy(-omega, v, p);
        CHECK(cublasDscal(blas, N, &beta, p, 1));
        axpy(1, r, p);
        apply(p, z, v);
        alpha = rho / dot(b, v);
        axpy(alpha, z, x);
        axpy(-alpha, v, r);
        apply(r, z, t);
        omega = dot(t, r) / dot(t, t);
        axpy(omega, z, x);
        axpy(-omega, t, r);
    }
    return iterations;
}

int main(void)
{
    static double host_b[N];
    for (int i = 0; i < N; i++)
        host_b[i] = 1 + i % 7;
    CHECK(cusparseCreate(&sparse));
    CHECK(cublasCreate(&blas));
    CHECK(cusparseCreateMatDescr(&general));
    CHECK(cusparseCreateMatDescr(&triangle));
    make_matrix();
    factor();
    double *b = (double *)on_device(host_b, sizeof host_b), *x = (double *)on_device(NULL, 6 * sizeof host_b);
    const int iterations = iterate(b, x, x + N);

    const double size = dot(b, b), minus_one = -1;
    CHECK(cusparseDcsrmv(sparse, plain, N, N, entries, &minus_one, general, values, offsets, columns, x, &one,
                         b));
    const double squared_residual = dot(b, b) / size;
    printf("%d iterations; the squared relative residual is %.1e\n", iterations, squared_residual);

    void *arrays[] = {offsets, columns, values, factors, b, x};
    for (int i = 0; i < 6; i++)
        CHECK(cudaFree(arrays[i]));
    CHECK(cusparseDestroySolveAnalysisInfo(lower));
    CHECK(cusparseDestroySolveAnalysisInfo(upper));
    CHECK(cusparseDestroyMatDescr(general));
    CHECK(cusparseDestroyMatDescr(triangle));
    CHECK(cublasDestroy(blas));
    CHECK(cusparseDestroy(sparse));
    return squared_residual < 1e-20 && iterations < 30 ? EXIT_SUCCESS : EXIT_FAILURE;
}
