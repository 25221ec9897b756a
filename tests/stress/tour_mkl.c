/* The drop-in for MKL. Its calls that return no status are thin covers of those in tour_plait.c. */
#include "compat/mkl/include/mkl.h"
#include "tour.h"

#define MKL(call) REPEAT(#call, call, SPARSE_STATUS_ALLOC_FAILED, false)
#define MKL_UPDATE(call) REPEAT(#call, call, SPARSE_STATUS_ALLOC_FAILED, true)
#define PLAIN SPARSE_OPERATION_NON_TRANSPOSE
#define TRANSPOSED SPARSE_OPERATION_TRANSPOSE
#define BY_COLUMN SPARSE_LAYOUT_COLUMN_MAJOR
#define N ((int)v->x.rows)

enum { MANY_CALLS = 10000 };

static const struct matrix_descr general = {SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_FULL,
                                            SPARSE_DIAG_NON_UNIT},
                                 lower = {SPARSE_MATRIX_TYPE_TRIANGULAR, SPARSE_FILL_MODE_LOWER,
                                          SPARSE_DIAG_NON_UNIT},
                                 symmetric = {SPARSE_MATRIX_TYPE_SYMMETRIC, SPARSE_FILL_MODE_UPPER,
                                              SPARSE_DIAG_NON_UNIT},
                                 lower_blocks = {SPARSE_MATRIX_TYPE_BLOCK_TRIANGULAR, SPARSE_FILL_MODE_LOWER,
                                                 SPARSE_DIAG_NON_UNIT};

/* On the first rows of the scene's matrix. */
static sparse_matrix_t create(visitor *v, int rows)
{
    const plait_storage *s = &v->scene->a.storage;
    sparse_matrix_t a = NULL;
    MKL(mkl_sparse_d_create_csr(&a, SPARSE_INDEX_BASE_ZERO, rows, N, s->offsets, (int *)s->offsets + 1,
                                s->col_indices, s->values));
    return a;
}

/* Adds c x to y, so that y shows whether c is right, and destroys c. */
static void show(visitor *v, sparse_matrix_t c)
{
    MKL_UPDATE(mkl_sparse_d_mv(PLAIN, 1, c, general, v->x.data, 1, v->y.data));
    MKL(mkl_sparse_destroy(c));
}

static void products_and_solves(visitor *v)
{
    sparse_matrix_t a = create(v, N);
    double dot;
    MKL(mkl_sparse_set_mv_hint(a, TRANSPOSED, general, MANY_CALLS));
    MKL(mkl_sparse_set_mm_hint(a, PLAIN, symmetric, BY_COLUMN, COLUMNS, MANY_CALLS));
    MKL(mkl_sparse_set_sv_hint(a, PLAIN, lower, MANY_CALLS));
    MKL(mkl_sparse_optimize(a));
    MKL(mkl_sparse_d_mm(PLAIN, 1, a, symmetric, BY_COLUMN, v->x.data, COLUMNS, N, 0, v->y.data, N));
    MKL_UPDATE(mkl_sparse_d_dotmv(TRANSPOSED, 1, a, general, v->x.data, 1, v->y.data, &dot));
    MKL_UPDATE(mkl_sparse_d_trsv(PLAIN, 1 / dot, a, lower, v->y.data, v->y.data));
    MKL_UPDATE(mkl_sparse_d_trsm(TRANSPOSED, 1, a, lower, BY_COLUMN, v->y.data, COLUMNS, N, v->y.data, N));
    show(v, a);
}

static void copies_and_conversions(visitor *v)
{
    sparse_matrix_t a = create(v, N), copy = NULL, blocks = NULL, rows = NULL;
    MKL(mkl_sparse_convert_bsr(a, 2, BY_COLUMN, TRANSPOSED, &blocks));
    MKL(mkl_sparse_d_mv(PLAIN, 1, blocks, lower_blocks, v->x.data, 0, v->y.data));
    MKL(mkl_sparse_convert_csr(blocks, PLAIN, &rows));
    MKL(mkl_sparse_copy(a, general, &copy));
    MKL(mkl_sparse_set_mv_hint(copy, TRANSPOSED, general, MANY_CALLS));
    MKL(mkl_sparse_optimize(copy));
    MKL(mkl_sparse_d_set_value(copy, 1, 1, 7));
    MKL(mkl_sparse_order(copy));
    MKL_UPDATE(mkl_sparse_d_mv(TRANSPOSED, 1, copy, general, v->x.data, 1, v->y.data));
    const sparse_matrix_t made[] = {a, copy, blocks, rows};
    for (int i = 0; i < COUNT(made); i++)
        show(v, made[i]);
}

static void sparse_results(visitor *v)
{
    sparse_matrix_t a = create(v, N), c[4] = {0};
    MKL(mkl_sparse_d_add(TRANSPOSED, a, 2, a, &c[0]));
    MKL(mkl_sparse_spmm(TRANSPOSED, a, a, &c[1]));
    MKL(mkl_sparse_sp2m(PLAIN, general, a, TRANSPOSED, general, a, SPARSE_STAGE_NNZ_COUNT, &c[2]));
    MKL(mkl_sparse_sp2m(PLAIN, general, a, TRANSPOSED, general, a, SPARSE_STAGE_FINALIZE_MULT_NO_VAL, &c[2]));
    MKL(mkl_sparse_sp2m(PLAIN, general, a, TRANSPOSED, general, a, SPARSE_STAGE_FINALIZE_MULT, &c[2]));
    MKL(mkl_sparse_syrk(PLAIN, a, &c[3]));
    MKL(mkl_sparse_destroy(a));
    for (int i = 0; i < COUNT(c); i++)
        show(v, c[i]);
}

static void small_results(visitor *v)
{
    sparse_matrix_t a = create(v, SIDE), b = create(v, N), t = NULL, c = NULL;
    MKL(mkl_sparse_convert_csr(a, TRANSPOSED, &t));
    MKL(mkl_sparse_d_spmmd(PLAIN, a, t, BY_COLUMN, v->w.data, SIDE));
    MKL_UPDATE(
        mkl_sparse_d_sp2md(PLAIN, general, a, TRANSPOSED, general, a, 1, 2, v->w.data, BY_COLUMN, SIDE));
    MKL_UPDATE(mkl_sparse_d_syrkd(PLAIN, a, 1, 2, v->w.data, BY_COLUMN, SIDE));
    MKL(mkl_sparse_sypr(PLAIN, a, b, symmetric, &c, SPARSE_STAGE_FULL_MULT));
    MKL(mkl_sparse_destroy(t));
    show(v, a);
    show(v, b);
    show(v, c);
}

const stop stops[] = {PLAIN_STOP(products_and_solves),
                      PLAIN_STOP(copies_and_conversions),
                      PLAIN_STOP(sparse_results),
                      PLAIN_STOP(small_results),
                      {0}};
