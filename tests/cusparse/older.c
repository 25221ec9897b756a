/* The calls that name a precision, most of which CUDA has removed. */
#include "typed.h"

enum { M = 9, N = 4, K = 7, TRIALS = 12 };

#define ARRAYS(a) (a).storage.offsets, (a).storage.col_indices
#define VALUES(a) (a).storage.values, ARRAYS(a)
#define ENTRIES(a) (int)(a).storage.entries
#define LD(x) (x).view.data, (int)(x).view.col_stride
#define POLICY PLAIT_SP_SOLVE_POLICY_USE_LEVEL

/* A descriptor that the fixtures free. */
static plait_sp_MatDescr_t described(sparse a, plait_sp_MatrixType_t type, uint32_t triangle)
{
    plait_sp_MatDescr_t d = host_array(4, sizeof(int));
    assert_fine(plait_sp_SetMatType(d, type));
    assert_fine(plait_sp_SetMatIndexBase(d, (plait_sp_IndexBase_t)a.storage.base));
    assert_fine(plait_sp_SetMatFillMode(d, triangle & PLAIT_UPPER ? PLAIT_SP_FILL_MODE_UPPER
                                                                  : PLAIT_SP_FILL_MODE_LOWER));
    assert_fine(plait_sp_SetMatDiagType(d, triangle & PLAIT_UNIT ? PLAIT_SP_DIAG_TYPE_UNIT
                                                                 : PLAIT_SP_DIAG_TYPE_NON_UNIT));
    return d;
}

static plait_sp_MatDescr_t general(sparse a)
{
    return described(a, PLAIT_SP_MATRIX_TYPE_GENERAL, 0);
}

TYPED_TEST(older_products)
{
    static const uint32_t by_type[] = {0, PLAIT_SYMMETRIC | PLAIT_UPPER, PLAIT_HERMITIAN | PLAIT_LOWER,
                                       PLAIT_UPPER | PLAIT_UNIT};
    const plait_rt_DataType t = cuda_type(TYPE);
    for (int trial = 0; trial < 2 * TRIALS; trial++, free_fixtures(0)) {
        const int call = trial % 5, type = trial < 20 ? 0 : trial % 4, k = type ? M : K, n = call < 3 ? 1 : N;
        const plait_sp_Operation_t op = draw_operation(), op_b = call == 4 ? draw_operation() : PLAIN;
        const sparse a = draw_csr(TYPE, M, k, PLAIN);
        const dense x = draw_dense(TYPE, op == PLAIN ? k : M, n, op_b),
                    y = draw_dense(TYPE, op == PLAIN ? M : k, n, PLAIN);
        const number alpha = random_number(TYPE), beta = random_number(TYPE);
        plait_sp_MatDescr_t d = described(a, (plait_sp_MatrixType_t)type, by_type[type]);
        describe_case("trial %d", trial);
        draw_pointer_mode();
        const T *pa = place(TYPE, alpha), *pb = place(TYPE, beta);
        size_t bytes = 0;
#define EX_ARGUMENTS                                                                                       \
    sp, PLAIT_SP_ALG0, op, M, k, ENTRIES(a), pa, t, d, a.storage.values, t, ARRAYS(a), x.view.data, t, pb, \
        t, y.view.data, t, t
        if (call < 2)
            assert_fine((call ? SP(csrmv_mp) : SP(csrmv))(sp, op, M, k, ENTRIES(a), pa, d, VALUES(a),
                                                          x.view.data, pb, y.view.data));
        else if (call == 2)
            assert_fine(plait_sp_CsrmvEx_bufferSize(EX_ARGUMENTS, &bytes) ||
                        plait_sp_CsrmvEx(EX_ARGUMENTS, NULL) || !bytes);
        else if (call == 3)
            assert_fine(SP(csrmm)(sp, op, M, n, k, ENTRIES(a), pa, d, VALUES(a), LD(x), pb, LD(y)));
        else
            assert_fine(SP(csrmm2)(sp, op, op_b, M, n, k, ENTRIES(a), pa, d, VALUES(a), LD(x), pb, LD(y)));
        assert_dense(y, expect_sparse_product(alpha, triplets_viewed(a.model, under(op, by_type[type])),
                                              dense_viewed(x, under(op_b, 0)), beta, y));
    }
}

typedef plait_sp_Status_t pivot_query(plait_sp_Handle_t, struct plait_sp_info *, int *);

static void assert_pivot(pivot_query *query, struct plait_sp_info *info, int row)
{
    const plait_scalar found = result_place(draw_pointer_mode(), PLAIT_INT32);
    assert_is(query(sp, info, found.place), row < 0 ? PLAIT_SP_STATUS_SUCCESS : PLAIT_SP_STATUS_ZERO_PIVOT);
    assert_true(result_in(found) == row);
}

/* Each family analyses with one array of values and solves with another. */
static void check_solve(int family, struct plait_sp_info *info)
{
    const plait_sp_Operation_t op = draw_operation(), op_b = family == 3 ? draw_operation() : PLAIN;
    const uint32_t triangle =
        (random_below(2) ? PLAIT_LOWER : PLAIT_UPPER) | (random_below(2) ? PLAIT_UNIT : 0);
    const sparse a = draw_csr(TYPE, M, M, PLAIN);
    const T *other = device_copy(host_array(ENTRIES(a), sizeof(T)), ENTRIES(a), sizeof(T));
    const dense b = draw_dense(TYPE, M, family == 3 ? N : 1, op_b),
                x = family == 3 ? b : draw_dense(TYPE, M, 1, PLAIN);
    const number alpha = random_number(TYPE);
    const plait_rt_DataType t = cuda_type(TYPE);
    plait_sp_MatDescr_t d = described(
        a, random_below(2) ? PLAIT_SP_MATRIX_TYPE_TRIANGULAR : PLAIT_SP_MATRIX_TYPE_GENERAL, triangle);
    draw_pointer_mode();
    const T *pa = place(TYPE, alpha);
    size_t bytes = 0;
    int small_bytes = 0;
    if (family == 0) {
        assert_fine(SP(csrsv_analysis)(sp, op, M, ENTRIES(a), d, other, ARRAYS(a), info));
        assert_fine(SP(csrsv_solve)(sp, op, M, pa, d, VALUES(a), info, b.view.data, x.view.data));
    } else if (family == 1) {
        assert_fine(plait_sp_Csrsv_analysisEx(sp, op, M, ENTRIES(a), d, other, t, ARRAYS(a), info, t));
        assert_fine(plait_sp_Csrsv_solveEx(sp, op, M, pa, t, d, a.storage.values, t, ARRAYS(a), info,
                                           b.view.data, t, x.view.data, t, t));
    } else if (family == 2) {
        assert_fine(SP(csrsv2_bufferSize)(sp, op, M, ENTRIES(a), d, VALUES(a), info, &small_bytes) ||
                    !small_bytes);
        assert_fine(SP(csrsv2_bufferSizeExt)(sp, op, M, ENTRIES(a), d, VALUES(a), info, &bytes) || !bytes);
        assert_fine(SP(csrsv2_analysis)(sp, op, M, ENTRIES(a), d, other, ARRAYS(a), info, POLICY, NULL));
        assert_fine(SP(csrsv2_solve)(sp, op, M, ENTRIES(a), pa, d, VALUES(a), info, b.view.data, x.view.data,
                                     POLICY, NULL));
        assert_pivot(plait_sp_Xcsrsv2_zeroPivot, info, -1);
    } else {
        assert_fine(SP(csrsm2_bufferSizeExt)(sp, 0, op, op_b, M, N, ENTRIES(a), pa, d, VALUES(a), LD(b), info,
                                             POLICY, &bytes) ||
                    !bytes);
        assert_fine(SP(csrsm2_analysis)(sp, 0, op, op_b, M, N, ENTRIES(a), pa, d, other, ARRAYS(a), LD(b),
                                        info, POLICY, NULL));
        assert_unchanged(b);
        assert_fine(
            SP(csrsm2_solve)(sp, 0, op, op_b, M, N, ENTRIES(a), pa, d, VALUES(a), LD(b), info, POLICY, NULL));
        assert_pivot(plait_sp_Xcsrsm2_zeroPivot, info, -1);
    }
    assert_solved(triplets_viewed(a.model, under(op, triangle)),
                  dense_viewed(dense_download(x), under(op_b, 0)), alpha, dense_viewed(b, under(op_b, 0)));
}

/* Row 1 stores a zero pivot, and row 2 stores none. The base is 1. */
static sparse singular_matrix(void)
{
    triplets t = triplets_of(TYPE, 3, 3, (number[]){2, 0, 0, 1, 9, 0, 0, 1, 0});
    t.at[2].value = 0;
    return sparse_store(t, (storing){.base = 1});
}

TYPED_TEST(older_solves)
{
    struct plait_sp_info *infos[3];
    assert_fine(plait_sp_CreateSolveAnalysisInfo(&infos[0]) || plait_sp_CreateCsrsv2Info(&infos[1]) ||
                plait_sp_CreateCsrsm2Info(&infos[2]));
    for (int trial = 0; trial < TRIALS; trial++) {
        describe_case("trial %d", trial);
        check_solve(trial % 4, infos[trial % 4 ? trial % 4 - 1 : 0]);
    }
    const sparse a = singular_matrix();
    T *x = draw_dense(TYPE, 3, 1, PLAIN).view.data;
    assert_fine(SP(csrsv2_analysis)(sp, PLAIN, 3, 4, general(a), VALUES(a), infos[1], POLICY, NULL));
    assert_pivot(plait_sp_Xcsrsv2_zeroPivot, infos[1], 3);
    assert_fine(SP(csrsv2_solve)(sp, PLAIN, 3, 4, place(TYPE, 1), general(a), VALUES(a), infos[1], x, x,
                                 POLICY, NULL));
    assert_pivot(plait_sp_Xcsrsv2_zeroPivot, infos[1], 2);
    assert_is(SP(csrsv_analysis)(sp, PLAIN, 3, 4, described(a, PLAIT_SP_MATRIX_TYPE_SYMMETRIC, 0), VALUES(a),
                                 infos[0]),
              PLAIT_SP_STATUS_MATRIX_TYPE_NOT_SUPPORTED);
    assert_fine(plait_sp_DestroySolveAnalysisInfo(infos[0]) || plait_sp_DestroyCsrsv2Info(infos[1]) ||
                plait_sp_DestroyCsrsm2Info(infos[2]));
}

static void assert_values(sparse a, const number *values)
{
    assert_sparse(a.storage, expect_exactly(dense_of(TYPE, 2, 2, BY_ROWS, values)));
}

TYPED_TEST(older_factors)
{
    const triplets t = triplets_of(TYPE, 2, 2, (number[]){4, 2, 2, 10});
    struct plait_sp_info *old, *lu, *cholesky;
    size_t bytes[2] = {0};
    int small_bytes[2] = {0};
    assert_fine(plait_sp_CreateSolveAnalysisInfo(&old) || plait_sp_CreateCsrilu02Info(&lu) ||
                plait_sp_CreateCsric02Info(&cholesky));
    sparse a = sparse_store(t, (storing){0});
    assert_fine(SP(csrsv_analysis)(sp, PLAIN, 2, 4, described(a, PLAIT_SP_MATRIX_TYPE_GENERAL, PLAIT_UNIT),
                                   VALUES(a), old));
    a = sparse_store(t, (storing){0});
    assert_fine(SP(csrilu0)(sp, PLAIN, 2, general(a), VALUES(a), old));
    assert_values(a, (number[]){4, 2, 0.5, 9});

#define FACTORING(info) sp, 2, 4, general(a), VALUES(a), info
    a = sparse_store(t, (storing){.base = 1});
    assert_fine(SP(csric02_bufferSize)(FACTORING(cholesky), &small_bytes[0]) ||
                SP(csric02_bufferSizeExt)(FACTORING(cholesky), &bytes[0]));
    assert_fine(SP(csric02_analysis)(FACTORING(cholesky), POLICY, NULL) ||
                SP(csric02)(FACTORING(cholesky), POLICY, NULL));
    assert_pivot(plait_sp_Xcsric02_zeroPivot, cholesky, -1);
    assert_values(a, (number[]){2, 2, 1, 3});

    for (int boost = 0; boost < 2; boost++) {
        a = sparse_store(triplets_of(TYPE, 2, 2, (number[]){4, 2, 2, 1}), (storing){.base = 1});
        assert_fine(SP(csrilu02_bufferSize)(FACTORING(lu), &small_bytes[1]) ||
                    SP(csrilu02_bufferSizeExt)(FACTORING(lu), &bytes[1]));
        assert_fine(SP(csrilu02_numericBoost)(sp, lu, boost, place(PLAIT_DOUBLE, 1e-3), place(TYPE, 7)));
        assert_fine(SP(csrilu02_analysis)(FACTORING(lu), POLICY, NULL));
        assert_pivot(plait_sp_Xcsrilu02_zeroPivot, lu, -1);
        assert_fine(SP(csrilu02)(FACTORING(lu), POLICY, NULL));
        assert_pivot(plait_sp_Xcsrilu02_zeroPivot, lu, boost ? -1 : 2);
    }
    assert_values(a, (number[]){4, 2, 0.5, 7});
    assert_true(bytes[0] && bytes[1] && small_bytes[0] && small_bytes[1]);
    assert_fine(plait_sp_DestroySolveAnalysisInfo(old) || plait_sp_DestroyCsrilu02Info(lu) ||
                plait_sp_DestroyCsric02Info(cholesky));
}

#define PATTERN_OF(a) general(a), ENTRIES(a), ARRAYS(a)
#define MATRIX_OF(a) general(a), ENTRIES(a), VALUES(a)

/* Room for any rows x cols result, with a random base. */
static sparse room_for(int rows, int cols)
{
    return sparse_store(triplets_of(TYPE, rows, cols, dense_filled(TYPE, rows, cols, BY_ROWS, NAN).values),
                        (storing){.base = (int)random_below(2), .flags = PLAIT_TRUSTED});
}

/* Families 0 to 2 are csrgemm2 with both terms or either, then come csrgemm and csrgeam2. */
static void check_algebra(int family, struct plait_sp_info *info)
{
    const plait_sp_Operation_t op_a = family == 3 ? draw_operation() : PLAIN,
                               op_b = family == 3 ? draw_operation() : PLAIN;
    const sparse a = draw_csr(TYPE, M, family == 4 ? N : K, op_a), b = draw_csr(TYPE, K, N, op_b),
                 d = draw_csr(TYPE, M, N, PLAIN);
    sparse c = room_for(M, N);
    const number alpha = family == 1   ? 0
                         : family == 3 ? 1
                                       : random_number(TYPE),
                 beta = family == 2 || family == 3 ? 0 : random_number(TYPE);
    const plait_scalar count = result_place(draw_pointer_mode(), PLAIT_INT32);
    const T *pa = family == 1 ? NULL : place(TYPE, alpha), *pb = family == 2 ? NULL : place(TYPE, beta);
    size_t bytes = 0;
    if (family < 3) {
        assert_fine(SP(csrgemm2_bufferSizeExt)(sp, M, N, K, pa, PATTERN_OF(a), PATTERN_OF(b), pb,
                                               PATTERN_OF(d), info, &bytes) ||
                    !bytes);
        assert_fine(plait_sp_Xcsrgemm2Nnz(sp, M, N, K, PATTERN_OF(a), PATTERN_OF(b), PATTERN_OF(d),
                                          general(c), c.storage.offsets, count.place, info, NULL));
        assert_fine(SP(csrgemm2)(sp, M, N, K, pa, MATRIX_OF(a), MATRIX_OF(b), pb, MATRIX_OF(d), general(c),
                                 VALUES(c), info, NULL));
    } else if (family == 3) {
        assert_fine(plait_sp_XcsrgemmNnz(sp, op_a, op_b, M, N, K, PATTERN_OF(a), PATTERN_OF(b), general(c),
                                         c.storage.offsets, count.place));
        assert_fine(SP(csrgemm)(sp, op_a, op_b, M, N, K, MATRIX_OF(a), MATRIX_OF(b), general(c), VALUES(c)));
    } else {
        assert_fine(SP(csrgeam2_bufferSizeExt)(sp, M, N, pa, MATRIX_OF(a), pb, MATRIX_OF(d), general(c),
                                               VALUES(c), &bytes) ||
                    !bytes);
        assert_fine(plait_sp_Xcsrgeam2Nnz(sp, M, N, PATTERN_OF(a), PATTERN_OF(d), general(c),
                                          c.storage.offsets, count.place, NULL));
        assert_fine(SP(csrgeam2)(sp, M, N, pa, MATRIX_OF(a), pb, MATRIX_OF(d), general(c), VALUES(c), NULL));
    }
    const dense right =
        family == 4 ? densified(triplets_empty(TYPE, N, N), PLAIT_UNIT) : densified(b.model, under(op_b, 0));
    const expectation e =
        expect_dense_product(alpha, densified(a.model, under(op_a, 0)), right, beta, densified(d.model, 0));
    c.storage.entries = 0;
    for (int k = 0; k < M * N; k++)
        c.storage.entries += e.values[k] != 0;
    assert_true(result_in(count) == c.storage.entries);
    assert_sparse(c.storage, e);
}

/* The handle has counted another sum into the same offsets, and the caller miscounts an operand. */
static void check_sum_after_another(int miscount)
{
    const sparse a = draw_csr(TYPE, M, N, PLAIN), d = draw_csr(TYPE, M, N, PLAIN);
    const sparse none = sparse_store(triplets_empty(TYPE, M, N), (storing){0});
    sparse c = room_for(M, N), wrong = a;
    wrong.storage.entries += miscount;
    const plait_scalar count = result_place(draw_pointer_mode(), PLAIT_INT32);
    assert_fine(plait_sp_Xcsrgeam2Nnz(sp, M, N, PATTERN_OF(wrong), PATTERN_OF(d), general(c),
                                      c.storage.offsets, count.place, NULL));
    c.storage.entries = (int64_t)creal(result_in(count));
    const void *offsets = host_copy(c.storage.offsets, M + 1, sizeof(int));
    assert_fine(plait_sp_Xcsrgeam2Nnz(sp, M, N, PATTERN_OF(none), PATTERN_OF(d), general(c),
                                      c.storage.offsets, count.place, NULL));
    assert_ok(plait_memcpy(queue, c.storage.offsets, offsets, (M + 1) * sizeof(int)));
    for (int again = 1; again < 3; again++) {
        assert_fine(SP(csrgeam2)(sp, M, N, place(TYPE, again), MATRIX_OF(wrong), place(TYPE, 1), MATRIX_OF(d),
                                 general(c), VALUES(c), NULL));
        assert_sparse(c.storage, expect_dense_product(again, densified(a.model, 0),
                                                      densified(triplets_empty(TYPE, N, N), PLAIT_UNIT), 1,
                                                      densified(d.model, 0)));
    }
}

TYPED_TEST(older_algebra)
{
    for (int miscount = -1; miscount <= 1; miscount++, free_fixtures(0))
        check_sum_after_another(miscount);
    struct plait_sp_info *info;
    assert_fine(plait_sp_CreateCsrgemm2Info(&info));
    for (int trial = 0; trial < 10; trial++, free_fixtures(0)) {
        describe_case("trial %d", trial);
        check_algebra(trial % 5, info);
    }
    assert_fine(plait_sp_DestroyCsrgemm2Info(info));

    const sparse a = draw_csr(TYPE, M, K, PLAIN);
    const plait_sp_IndexBase_t base = (plait_sp_IndexBase_t)a.storage.base;
    for (int newer = 0; newer < 2; newer++) {
        plait_storage t = room_for(K, M).storage;
        t.base = a.storage.base;
        t.entries = a.storage.entries;
        size_t bytes = 0;
#define TRANSPOSING                                                                       \
    sp, M, K, ENTRIES(a), VALUES(a), t.values, t.offsets, t.col_indices, cuda_type(TYPE), \
        PLAIT_SP_ACTION_NUMERIC, base, PLAIT_SP_CSR2CSC_ALG2
        assert_fine(SP(csr2csc)(sp, M, K, ENTRIES(a), VALUES(a), t.values, t.col_indices, t.offsets,
                                newer ? PLAIT_SP_ACTION_SYMBOLIC : PLAIT_SP_ACTION_NUMERIC, base));
        if (newer) {
            assert_true(isnan(*(const R *)host_copy(t.values, 1, sizeof(T))));
            assert_fine(plait_sp_Csr2cscEx2_bufferSize(TRANSPOSING, &bytes) ||
                        plait_sp_Csr2cscEx2(TRANSPOSING, NULL) || !bytes);
        }
        assert_sparse(t, expect_exactly(densified(a.model, PLAIT_TRANSPOSED)));
    }
}
