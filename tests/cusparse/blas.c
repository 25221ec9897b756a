/* cuBLAS's calls that name a precision. */
#include "typed.h"

enum { M = 7, N = 4, K = 5 };

#define LD(x) (x).view.data, (int)(x).view.col_stride

/* A vector of stride -1, passed as BLAS wants it. */
#define BACK(x) (T *)(x).view.data - ((x).rows - 1), -1
#define FORTH(x) (x).view.data, (int)(x).view.row_stride

static expectation combination(number alpha, dense x, number beta, dense y)
{
    return expect_dense_product(alpha, x, dense_filled(TYPE, 1, 1, BY_ROWS, 1), beta, y);
}

static void check_maps(void)
{
    const number alpha = random_number(TYPE);
    dense x = dense_random(TYPE, M, 1, BACKWARDS), y = dense_random(TYPE, M, 1, BY_STRIDES);
    assert_fine(BLAS(axpy)(sp, M, place(TYPE, alpha), BACK(x), FORTH(y)));
    assert_dense(y, combination(alpha, x, 1, y));
    assert_fine(BLAS(copy)(sp, M, BACK(x), FORTH(y)));
    assert_dense(y, expect_exactly(x));
    assert_fine(BLAS(scal)(sp, M, place(TYPE, alpha), FORTH(y)));
#if IS_COMPLEX
    assert_fine(BY_REAL(scal)(sp, M, place(type_real_part(TYPE), -1), FORTH(y)));
#endif
    assert_dense(y, combination(IS_COMPLEX ? -alpha : alpha, x, 0, y));
    dense_upload(y);
    assert_fine(BLAS(swap)(sp, M, BACK(x), FORTH(y)));
    assert_dense(x, expect_exactly(y));
    assert_dense(y, expect_exactly(x));
    dense_upload(x);
    dense_upload(y);
    assert_fine(BLAS(rot)(sp, M, BACK(x), FORTH(y), place(type_real_part(TYPE), 0.5), place(TYPE, alpha)));
    assert_dense(x, combination(alpha, y, 0.5, x));
    assert_dense(y, combination(-conj(alpha), x, 0.5, y));
}

static number number_at(plait_location where, plait_type type, const void *at)
{
    return result_in(plait_place(at, type, where));
}

static void assert_near(number actual, number expected, double scale)
{
    assert_true(cabs(actual - expected) <= scale * (sizeof(R) == 4 ? 1e-6 : 1e-14));
}

/* The rotation is unitary, and clears b. */
static void check_rotation(plait_location where, number a, number b)
{
    T *r = place(TYPE, a), *z = place(TYPE, b), *sine = place(TYPE, 0);
    R *cosine = place(type_real_part(TYPE), 0);
    assert_fine(BLAS(rotg)(sp, r, z, cosine, sine));
    const number c = number_at(where, type_real_part(TYPE), cosine), s = number_at(where, TYPE, sine);
    assert_near(c * c + s * conj(s), 1, 1);
    assert_near(c * a + s * b, number_at(where, TYPE, r), cabs(a) + cabs(b));
    assert_near(c * b - conj(s) * a, 0, cabs(a) + cabs(b));
#if IS_COMPLEX
    const dense x = dense_random(TYPE, M, 1, BACKWARDS), y = dense_random(TYPE, M, 1, BY_STRIDES);
    assert_fine(BY_REAL(rot)(sp, M, BACK(x), FORTH(y), cosine, place(type_real_part(TYPE), 0.25)));
    assert_dense(x, combination(0.25, y, c, x));
    assert_dense(y, combination(-0.25, x, c, y));
#else
    const number coded = cabs(a) > cabs(b) || b == 0 ? s : a == 0 ? 1 : 1 / c;
    assert_near(number_at(where, TYPE, z), coded, cabs(coded));
#endif
}

#if !IS_COMPLEX
/* The modified rotation clears y, and keeps the weighted length of any vector. */
static void check_modified_rotation(plait_location where, double d1, double d2, double x, double y)
{
    T *e1 = place(TYPE, d1), *e2 = place(TYPE, d2), *r = place(TYPE, x);
    T *h = where == PLAIT_ON_HOST ? host_array(5, sizeof(T)) : device_copy((T[5]){0}, 5, sizeof(T));
    assert_fine(BLAS(rotmg)(sp, e1, e2, r, place(TYPE, y), h));
    const dense u = dense_of(TYPE, 2, 1, BY_STRIDES, (number[]){x, 3}),
                v = dense_of(TYPE, 2, 1, BACKWARDS, (number[]){y, -2});
    assert_fine(BLAS(rotm)(sp, 2, FORTH(u), BACK(v), h));
    const number *first = dense_download(u).values, *second = dense_download(v).values;
    const number w1 = number_at(where, TYPE, e1), w2 = number_at(where, TYPE, e2);
    assert_near(first[0], number_at(where, TYPE, r), cabs(first[0]));
    assert_near(w2 * second[0] * second[0], 0, d1 * x * x + d2 * y * y);
    assert_near(w1 * first[1] * first[1] + w2 * second[1] * second[1], 9 * d1 + 4 * d2, 9 * d1 + 4 * d2);
    assert_true(cabs(w1) < 0x1p24 && cabs(w1) > 0x1p-24 && cabs(w2) < 0x1p24 && cabs(w2) > 0x1p-24);
}
#endif

static void check_rotations(plait_location where)
{
    const number turn = IS_COMPLEX ? 0.5 + I : 1,
                 pairs[][2] = {{3, -4 * turn}, {-4 * turn, 3}, {0, 2}, {2, 0}, {0, 0}, {0x1p100, 0x1p101}};
    for (int k = 0; k < COUNT(pairs); k++)
        check_rotation(where, pairs[k][0], pairs[k][1]);
#if !IS_COMPLEX
    static const double cases[][4] = {
        {2, 1, 3, 1}, {1, 2, -1, 3}, {2, 3, 1, 0}, {0x1p40, 0x1p-30, 1, 2}, {0x1p-60, 1, 1, 2}};
    for (int k = 0; k < COUNT(cases); k++)
        check_modified_rotation(where, cases[k][0], cases[k][1], cases[k][2], cases[k][3]);
#endif
}

static void check_reductions(plait_location where)
{
    const number turn = IS_COMPLEX ? I : 1;
    const dense x = dense_of(TYPE, 4, 1, BY_STRIDES, (number[]){2, -4 * turn, 1, 2});
    const plait_scalar sum = result_place(where, TYPE), size = result_place(where, type_real_part(TYPE)),
                       index = result_place(where, PLAIT_INT32);
#if IS_COMPLEX
    assert_true(!BLAS(dotu)(sp, 4, FORTH(x), FORTH(x), sum.place) && result_in(sum) == -7);
    assert_true(!BLAS(dotc)(sp, 4, FORTH(x), FORTH(x), sum.place) && result_in(sum) == 25);
#else
    assert_true(!BLAS(dot)(sp, 4, FORTH(x), FORTH(x), sum.place) && result_in(sum) == 25);
#endif
    assert_true(!TO_REAL(nrm2)(sp, 4, FORTH(x), size.place) && result_in(size) == 5);
    assert_true(!TO_REAL(asum)(sp, 4, FORTH(x), size.place) && result_in(size) == 9);
    assert_true(!TO_INDEX(amax)(sp, 4, FORTH(x), index.place) && result_in(index) == 2);
    assert_true(!TO_INDEX(amin)(sp, 4, FORTH(x), index.place) && result_in(index) == 3);
    assert_true(!TO_INDEX(amax)(sp, 4, x.view.data, -1, index.place) && result_in(index) == 0);
}

static void check_matrices(void)
{
    const plait_sp_Operation_t op = draw_operation(), op_b = draw_operation();
    const plait_blas_Operation_t a_op = (plait_blas_Operation_t)op, b_op = (plait_blas_Operation_t)op_b;
    const number alpha = random_number(TYPE), beta = random_number(TYPE);
    const dense a = draw_dense(TYPE, M, K, op), b = draw_dense(TYPE, K, N, op_b),
                c = draw_dense(TYPE, M, N, PLAIN);
    assert_fine(
        BLAS(gemm)(sp, a_op, b_op, M, N, K, place(TYPE, alpha), LD(a), LD(b), place(TYPE, beta), LD(c)));
    assert_dense(c, expect_dense_product(alpha, dense_viewed(a, under(op, 0)),
                                         dense_viewed(b, under(op_b, 0)), beta, c));
    assert_is(BLAS(gemm)(sp, a_op, b_op, M, N, K, place(TYPE, alpha), LD(a), LD(b), place(TYPE, beta),
                         c.view.data, M - 1),
              PLAIT_BLAS_STATUS_INVALID_VALUE);

    const dense x = dense_random(TYPE, K, 1, BACKWARDS), y = dense_random(TYPE, M, 1, BY_STRIDES);
    assert_fine(BLAS(gemv)(sp, a_op, (int)a.rows, (int)a.cols, place(TYPE, alpha), LD(a), BACK(x),
                           place(TYPE, beta), FORTH(y)));
    assert_dense(y, expect_dense_product(alpha, dense_viewed(a, under(op, 0)), x, beta, y));

    const bool right = random_below(2), upper = random_below(2), unit = random_below(2);
    const triplets t = draw_csr(TYPE, right ? N : M, right ? N : M, PLAIN).model;
    const dense triangle = dense_of(TYPE, t.rows, t.cols, BY_PADDED_COLUMNS, densified(t, 0).values);
    dense_upload(c);
    assert_fine(BLAS(trsm)(sp, (plait_blas_SideMode_t)right, (plait_blas_FillMode_t)upper, a_op,
                           (plait_blas_DiagType_t)unit, M, N, place(TYPE, alpha), LD(triangle), LD(c)));
    const uint32_t flags = under(op, (upper ? PLAIT_UPPER : PLAIT_LOWER) | (unit ? PLAIT_UNIT : 0)),
                   side = right ? PLAIT_TRANSPOSED : 0;
    assert_solved(triplets_viewed(t, plait_compose(flags, side)), dense_viewed(dense_download(c), side),
                  alpha, dense_viewed(c, side));
}

/* A handle of cuBLAS is one of cuSPARSE. */
TYPED_TEST(blas)
{
    for (int trial = 0; trial < 6; trial++, free_fixtures(0)) {
        check_reductions(draw_pointer_mode());
        check_rotations(draw_pointer_mode());
        check_maps();
        check_matrices();
    }
}
