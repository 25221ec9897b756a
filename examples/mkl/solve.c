/* A program written for MKL. Only its build command mentions Plait:
 *
 *     cc solve.c $(pkg-config --cflags --libs plait-mkl)
 *
 * Lint with: -Icompat/mkl/include */
#include <mkl_spblas.h>
#include <stdio.h>

int main(void)
{
    /* L = [2 0; 1 4] */
    MKL_INT offsets[] = {0, 1, 3}, columns[] = {0, 0, 1};
    double values[] = {2, 1, 4}, b[] = {2, 9}, x[2] = {0};
    const struct matrix_descr lower = {SPARSE_MATRIX_TYPE_TRIANGULAR, SPARSE_FILL_MODE_LOWER,
                                       SPARSE_DIAG_NON_UNIT};
    sparse_matrix_t l;
    if (mkl_sparse_d_create_csr(&l, SPARSE_INDEX_BASE_ZERO, 2, 2, offsets, offsets + 1, columns, values))
        return 1;
    const int failed = mkl_sparse_set_sv_hint(l, SPARSE_OPERATION_NON_TRANSPOSE, lower, 1000) ||
                       mkl_sparse_optimize(l) ||
                       mkl_sparse_d_trsv(SPARSE_OPERATION_NON_TRANSPOSE, 1, l, lower, b, x);
    mkl_sparse_destroy(l);
    printf("x = [%g, %g]\n", x[0], x[1]);
    return failed || x[0] != 1 || x[1] != 2;
}
