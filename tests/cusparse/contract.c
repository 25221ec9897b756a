/* The edge cases of Plait's contract, through cuSPARSE's generic and older calls and through cuBLAS's. */
#include "support/contract.h"

#include "fixtures.h"
#include "support/converting.h"
#include "support/files.h"
#include "support/graph.h"

#define ENTRIES(a) (int)(a).storage.entries
#define ARRAYS(a) (a).storage.offsets, (a).storage.col_indices
#define VALUES(a) (a).storage.values, ARRAYS(a)
#define LD(x) (x).view.data, (x).rows > 0 ? (int)(x).view.col_stride : 1
#define POLICY PLAIT_SP_SOLVE_POLICY_USE_LEVEL

static char buffer[1];

static plait_sp_Operation_t operation_of(call_on a)
{
    return a.transposed ? PLAIT_SP_OPERATION_TRANSPOSE : PLAIN;
}

/* ---- The generic calls ---- */

static plait_sp_SpMatDescr_t generic(plait_storage s)
{
    plait_sp_SpMatDescr_t a;
    assert_fine(plait_sp_CreateCsr(&a, s.rows, s.cols, s.entries, s.offsets, s.col_indices, s.values,
                                   PLAIT_SP_INDEX_32I, PLAIT_SP_INDEX_32I, PLAIT_SP_INDEX_BASE_ZERO,
                                   cuda_type(s.value_type)));
    return a;
}

static plait_sp_DnMatDescr_t generic_dense(dense x)
{
    plait_sp_DnMatDescr_t d;
    assert_fine(x.cols == 1 ? plait_sp_CreateDnVec(&d, x.rows, x.view.data, cuda_type(x.type))
                            : plait_sp_CreateDnMat(&d, x.rows, x.cols, x.rows > 0 ? x.rows : 1, x.view.data,
                                                   cuda_type(x.type), PLAIT_SP_ORDER_COL));
    return d;
}

static void multiply(call_on a, number alpha, dense b, number beta, dense c)
{
    plait_sp_SpMatDescr_t da = generic(a.a.storage);
    plait_sp_DnMatDescr_t db = generic_dense(b), dc = generic_dense(c);
    draw_pointer_mode();
    const void *pa = place(c.type, alpha), *pb = place(c.type, beta);
#define VECTORS sp, operation_of(a), pa, da, db, pb, dc, cuda_type(c.type), 0, buffer
#define MATRICES sp, operation_of(a), PLAIN, pa, da, db, pb, dc, cuda_type(c.type), 0, buffer
    if (a.analysed)
        assert_fine(c.cols == 1 ? plait_sp_SpMV_preprocess(VECTORS) : plait_sp_SpMM_preprocess(MATRICES));
    assert_fine(c.cols == 1 ? plait_sp_SpMV(VECTORS) : plait_sp_SpMM(MATRICES));
    assert_fine(plait_sp_DestroySpMat(da) || plait_sp_DestroyDnMat(db) || plait_sp_DestroyDnMat(dc));
}

static void solve(call_on a, dense x)
{
    plait_sp_FillMode_t fill = a.triangle & PLAIT_LOWER ? PLAIT_SP_FILL_MODE_LOWER : PLAIT_SP_FILL_MODE_UPPER;
    plait_sp_DiagType_t diag =
        a.triangle & PLAIT_UNIT ? PLAIT_SP_DIAG_TYPE_UNIT : PLAIT_SP_DIAG_TYPE_NON_UNIT;
    plait_sp_SpMatDescr_t da = generic(a.a.storage);
    plait_sp_DnMatDescr_t dx = generic_dense(x);
    plait_sp_SpSVDescr_t info;
    draw_pointer_mode();
    const void *one = place(x.type, 1);
    assert_fine(plait_sp_SpMatSetAttribute(da, PLAIT_SP_SPMAT_FILL_MODE, &fill, sizeof fill) ||
                plait_sp_SpMatSetAttribute(da, PLAIT_SP_SPMAT_DIAG_TYPE, &diag, sizeof diag) ||
                plait_sp_SpSV_createDescr(&info));
#define ONE_SIDE sp, operation_of(a), one, da, dx, dx, cuda_type(x.type), 0, info
#define MANY_SIDES sp, operation_of(a), PLAIN, one, da, dx, dx, cuda_type(x.type), 0, info
    assert_fine(x.cols == 1 ? plait_sp_SpSV_analysis(ONE_SIDE, buffer)
                            : plait_sp_SpSM_analysis(MANY_SIDES, buffer));
    if (a.doubled) {
        double_values(a.a);
        assert_fine(plait_sp_SpSV_updateMatrix(sp, info, a.a.storage.values, PLAIT_SP_SPSV_UPDATE_GENERAL));
    }
    captures_next_call = a.analysed;
    before_checked_call();
    const bool failed = x.cols == 1 ? plait_sp_SpSV_solve(ONE_SIDE) : plait_sp_SpSM_solve(MANY_SIDES);
    after_checked_call(PLAIT_OK);
    assert_fine(failed);
    assert_fine(plait_sp_SpSV_destroyDescr(info) || plait_sp_DestroySpMat(da) || plait_sp_DestroyDnMat(dx));
}

static plait_storage no_arrays(plait_type type, int64_t rows, int64_t cols)
{
    return plait_compressed(PLAIT_FORMAT_CSR, rows, cols, 0, 1, NULL, PLAIT_INT32, NULL, PLAIT_INT32, NULL,
                            type);
}

/* The result stays in `c` only if it returns success. */
static plait_sp_Status_t try_product(call_on a, sparse b, plait_storage *c)
{
    const plait_type type = b.model.type;
    *c = no_arrays(type, a.transposed ? a.a.model.cols : a.a.model.rows, b.model.cols);
    plait_sp_SpMatDescr_t da = generic(a.a.storage), db = generic(b.storage), dc = generic(*c);
    plait_sp_SpGEMMDescr_t info;
    size_t bytes = 1;
    const void *one = place(type, 1), *zero = place(type, 0);
#define FACTORS sp, operation_of(a), PLAIN, one, da, db, zero, dc, cuda_type(type), 0, info
    assert_fine(plait_sp_SpGEMM_createDescr(&info) ||
                plait_sp_SpGEMM_workEstimation(FACTORS, &bytes, buffer));
    const plait_sp_Status_t status = plait_sp_SpGEMM_compute(FACTORS, &bytes, buffer);
    if (status == PLAIT_SP_STATUS_SUCCESS) {
        assert_fine(plait_sp_SpMatGetSize(dc, &c->rows, &c->cols, &c->entries));
        *c = with_arrays(*c);
        assert_fine(plait_sp_CsrSetPointers(dc, c->offsets, c->col_indices, c->values) ||
                    plait_sp_SpGEMM_copy(FACTORS));
    }
    assert_fine(plait_sp_SpGEMM_destroyDescr(info) || plait_sp_DestroySpMat(da) ||
                plait_sp_DestroySpMat(db) || plait_sp_DestroySpMat(dc));
    return status;
}

static triplets product(call_on a, sparse b)
{
    plait_storage c;
    assert_fine(try_product(a, b, &c));
    return triplets_download(borrowing(c));
}

DEFINE_TEST(the_generic_calls_keep_the_contract)
{
    for (int t = is_emulated_gpu() ? 3 : 0; t < 4; t++)
        check_contract(
            &(interface){all_types[t], .multiply = multiply, .solve_in_place = solve, .product = product});
}

/* ---- The older calls, in double precision ---- */

/* All zero is a general matrix with base 0. */
static plait_sp_MatDescr_t described(uint32_t triangle)
{
    plait_sp_MatDescr_t d = host_array(4, sizeof(int));
    assert_fine(plait_sp_SetMatFillMode(d, (plait_sp_FillMode_t) !!(triangle & PLAIT_UPPER)) ||
                plait_sp_SetMatDiagType(d, (plait_sp_DiagType_t) !!(triangle & PLAIT_UNIT)));
    return d;
}

#define PATTERN_OF(a) described(0), ENTRIES(a), ARRAYS(a)
#define MATRIX_OF(a) described(0), ENTRIES(a), VALUES(a)
#define DOUBLE(z) place(PLAIT_DOUBLE, z)

static void older_multiply(call_on a, number alpha, dense b, number beta, dense c)
{
    const int m = (int)a.a.model.rows, k = (int)a.a.model.cols;
    draw_pointer_mode();
    assert_fine(c.cols == 1
                    ? plait_sp_Dcsrmv(sp, operation_of(a), m, k, ENTRIES(a.a), DOUBLE(alpha), described(0),
                                      VALUES(a.a), b.view.data, DOUBLE(beta), c.view.data)
                    : plait_sp_Dcsrmm(sp, operation_of(a), m, (int)c.cols, k, ENTRIES(a.a), DOUBLE(alpha),
                                      described(0), VALUES(a.a), LD(b), DOUBLE(beta), LD(c)));
}

/* Returns the row of the first zero pivot, or -1. */
static int older_pivoted_solve(call_on a, dense x)
{
    struct plait_sp_info *info;
    const int m = (int)x.rows, n = (int)x.cols;
    const plait_scalar row = result_place(draw_pointer_mode(), PLAIT_INT32);
#define SIDES                                                                                                \
    sp, 0, operation_of(a), PLAIN, m, n, ENTRIES(a.a), DOUBLE(1), described(a.triangle), VALUES(a.a), LD(x), \
        info, POLICY, NULL
    assert_fine(plait_sp_CreateCsrsv2Info(&info));
    assert_fine(n == 1 ? plait_sp_Dcsrsv2_analysis(sp, operation_of(a), m, ENTRIES(a.a),
                                                   described(a.triangle), VALUES(a.a), info, POLICY, NULL)
                       : plait_sp_Dcsrsm2_analysis(SIDES));
    if (a.doubled)
        double_values(a.a);
    assert_fine(n == 1 ? plait_sp_Dcsrsv2_solve(sp, operation_of(a), m, ENTRIES(a.a), DOUBLE(1),
                                                described(a.triangle), VALUES(a.a), info, x.view.data,
                                                x.view.data, POLICY, NULL)
                       : plait_sp_Dcsrsm2_solve(SIDES));
    const plait_sp_Status_t status = plait_sp_Xcsrsv2_zeroPivot(sp, info, row.place);
    assert_is(status, creal(result_in(row)) < 0 ? PLAIT_SP_STATUS_SUCCESS : PLAIT_SP_STATUS_ZERO_PIVOT);
    assert_fine(plait_sp_DestroyCsrsv2Info(info));
    return (int)creal(result_in(row));
}

static void older_solve(call_on a, dense x)
{
    older_pivoted_solve(a, x);
}

/* op(a) b, a b + d or a - d: csrgemm, csrgemm2 or csrgeam2. */
static triplets older_terms(call_on a, const sparse *b, const sparse *d)
{
    const int m = (int)(a.transposed ? a.a.model.cols : a.a.model.rows), n = (int)(b ? b : d)->model.cols,
              k = b ? (int)b->model.rows : 0;
    const plait_scalar count = result_place(draw_pointer_mode(), PLAIT_INT32);
    const double *one = DOUBLE(1);
    struct plait_sp_info *info;
    size_t bytes;
    sparse c = {.storage = with_arrays(no_arrays(PLAIT_DOUBLE, m, n))};
    void *offsets = c.storage.offsets;
    assert_fine(plait_sp_CreateCsrgemm2Info(&info));
    assert_fine(!d   ? plait_sp_XcsrgemmNnz(sp, operation_of(a), PLAIN, m, n, k, PATTERN_OF(a.a),
                                            PATTERN_OF(*b), described(0), offsets, count.place)
                : !b ? plait_sp_Xcsrgeam2Nnz(sp, m, n, PATTERN_OF(a.a), PATTERN_OF(*d), described(0), offsets,
                                             count.place, NULL)
                     : plait_sp_Dcsrgemm2_bufferSizeExt(sp, m, n, k, one, PATTERN_OF(a.a), PATTERN_OF(*b),
                                                        one, PATTERN_OF(*d), info, &bytes) ||
                           plait_sp_Xcsrgemm2Nnz(sp, m, n, k, PATTERN_OF(a.a), PATTERN_OF(*b), PATTERN_OF(*d),
                                                 described(0), offsets, count.place, info, NULL));
    c.storage.entries = (int64_t)creal(result_in(count));
    c.storage = with_arrays(c.storage);
    c.storage.offsets = offsets;
    assert_fine(!d   ? plait_sp_Dcsrgemm(sp, operation_of(a), PLAIN, m, n, k, MATRIX_OF(a.a), MATRIX_OF(*b),
                                         described(0), VALUES(c))
                : !b ? plait_sp_Dcsrgeam2(sp, m, n, one, MATRIX_OF(a.a), DOUBLE(-1), MATRIX_OF(*d),
                                          described(0), VALUES(c), NULL)
                     : plait_sp_Dcsrgemm2(sp, m, n, k, one, MATRIX_OF(a.a), MATRIX_OF(*b), one, MATRIX_OF(*d),
                                          described(0), VALUES(c), info, NULL));
    assert_fine(plait_sp_DestroyCsrgemm2Info(info));
    return triplets_download(borrowing(c.storage));
}

static triplets older_product(call_on a, sparse b)
{
    return older_terms(a, &b, NULL);
}

static triplets older_product_plus(sparse a, sparse b, sparse d)
{
    return older_terms((call_on){.a = a}, &b, &d);
}

static triplets older_difference(sparse a, sparse b)
{
    return older_terms((call_on){.a = a}, NULL, &b);
}

DEFINE_TEST(the_older_calls_keep_the_contract)
{
    check_contract(&(interface){PLAIT_DOUBLE, false, false, older_multiply, older_solve, older_product,
                                older_product_plus, older_difference,
                                .scatters = plait_queue_device(queue)->is_gpu});
    for (int64_t copies = 1; copies <= 5000; copies *= 5000) {
        const triplets t = triplets_repeated(triplets_of(PLAIT_DOUBLE, 2, 2, (number[]){2, 0, 1, 0}), copies);
        const call_on lower = {sparse_store(t, (storing){0}), .triangle = PLAIT_LOWER};
        assert_int_equal(older_pivoted_solve(lower, dense_random(t.type, t.rows, 1, BY_COLUMNS)), 1);
    }
}

/* ---- cuBLAS ---- */

static void blas_multiply(call_on a, number alpha, dense b, number beta, dense c)
{
    const dense full = spelled_out(a.a);
    const plait_blas_Operation_t op = (plait_blas_Operation_t)operation_of(a);
    draw_pointer_mode();
    const void *pa = place(c.type, alpha), *pb = place(c.type, beta);
    assert_fine(c.cols == 1 ? plait_blas_Zgemv(sp, op, (int)full.rows, (int)full.cols, pa, LD(full),
                                               b.view.data, 1, pb, c.view.data, 1)
                            : plait_blas_Zgemm(sp, op, PLAIT_BLAS_OP_N, (int)c.rows, (int)c.cols, (int)b.rows,
                                               pa, LD(full), LD(b), pb, LD(c)));
}

static void blas_solve(call_on a, dense x)
{
    const dense full = spelled_out(a.a);
    assert_fine(plait_blas_Ztrsm(
        sp, PLAIT_BLAS_SIDE_LEFT, (plait_blas_FillMode_t) !!(a.triangle & PLAIT_UPPER),
        (plait_blas_Operation_t)operation_of(a), (plait_blas_DiagType_t) !!(a.triangle & PLAIT_UNIT),
        (int)x.rows, (int)x.cols, place(x.type, 1), LD(full), LD(x)));
}

DEFINE_TEST(dense_products_and_solves_keep_the_contract)
{
    check_contract(&(interface){PLAIT_COMPLEX_DOUBLE, .is_dense = true, .multiply = blas_multiply,
                                .solve_in_place = blas_solve});
    const dense a = dense_of(PLAIT_COMPLEX_DOUBLE, 4, 1, BY_COLUMNS, (number[]){2, 3, 4, 5});
    const void *one = place(a.type, 1);
    void *second = plait_row(a.view, 1).data;
    assert_fine(plait_blas_Zgemm(sp, PLAIT_BLAS_OP_N, PLAIT_BLAS_OP_N, 1, 2, 1, one, a.view.data, 1,
                                 a.view.data, 2, one, second, 2) ||
                plait_blas_Zswap(sp, 2, second, 2, second, 2));
    assert_dense(a, expect_exactly(dense_of(a.type, 4, 1, BY_COLUMNS, (number[]){2, 7, 4, 13})));
}

static int64_t zeros_after;

static dense vector(plait_type type, int count, const number *values)
{
    const dense x = dense_filled(type, count + zeros_after, 1, BY_COLUMNS, 0);
    for (int k = 0; k < count; k++)
        x.values[k] = values[k];
    dense_upload(x);
    return x;
}

#define VECTOR(type, ...) vector(type, COUNT(((number[]){__VA_ARGS__})), (number[]){__VA_ARGS__})
#define WITH(count, type, ...) (count) + (int)zeros_after, VECTOR(type, __VA_ARGS__).view.data, 1
#define assert_gives(call, result, wanted) \
    assert_true(!(call) && is_close(result.type, result_in(result), wanted, 1e-6 * magnitude(wanted)))

/* Indices count from 1 here. */
static void check_reductions(plait_location where)
{
    const plait_type s = PLAIT_FLOAT, z = PLAIT_COMPLEX_DOUBLE;
    const plait_scalar index = result_place(where, PLAIT_INT32), real = result_place(where, s),
                       sum = result_place(where, z);
    assert_gives(plait_blas_Isamax(sp, WITH(3, s, 1, NAN, 7), index.place), index, 2);
    assert_gives(plait_blas_Isamax(sp, WITH(3, s, INFINITY, 4, NAN), index.place), index, 3);
    assert_gives(plait_blas_Isamax(sp, WITH(4, s, 3, -6, 1, 6), index.place), index, 2);
    assert_gives(plait_blas_Isamax(sp, 0, NULL, 1, index.place), index, 0);
    assert_gives(plait_blas_Izamax(sp, WITH(2, z, 5, 3 + 3 * I), index.place), index, 2);
    assert_gives(plait_blas_Izamax(sp, 3, VECTOR(z, 1, 99, 2, 99, 7 * I).view.data, 2, index.place), index,
                 3);
    assert_gives(plait_blas_Snrm2(sp, WITH(2, s, 3e25, 4e25), real.place), real, 5e25);
    assert_gives(plait_blas_Snrm2(sp, WITH(2, s, 3e-30, 4e-30), real.place), real, 5e-30);
    assert_gives(plait_blas_Snrm2(sp, WITH(3, s, INFINITY, 1, -INFINITY), real.place), real, INFINITY);
    assert_gives(plait_blas_Zdotc(sp, WITH(1, z, 1 + 2 * I), VECTOR(z, 3 + 4 * I).view.data, 1, sum.place),
                 sum, 11 - 2 * I);
    assert_gives(plait_blas_Zdotu(sp, WITH(1, z, 1 + 2 * I), VECTOR(z, 3 + 4 * I).view.data, 1, sum.place),
                 sum, -5 + 10 * I);
    assert_gives(
        plait_blas_Sdot(sp, 3, VECTOR(s, 1, 2, 3).view.data, -1, VECTOR(s, 5).view.data, 0, real.place), real,
        30);
}

DEFINE_TEST(level_1_keeps_the_contract)
{
    for (zeros_after = 0; zeros_after <= 70001; zeros_after += 70001) {
        check_reductions(draw_pointer_mode());
        const dense x = VECTOR(PLAIT_FLOAT, NAN, INFINITY, 1), y = VECTOR(PLAIT_FLOAT, 5);
        assert_is(plait_blas_Saxpy(sp, 3, place(x.type, 1), x.view.data, 1, y.view.data, 0),
                  PLAIT_BLAS_STATUS_INVALID_VALUE);
        assert_fine(plait_blas_Saxpy(sp, (int)y.rows, place(x.type, 0), x.view.data, 1, y.view.data, 1));
        assert_unchanged(y);
        assert_fine(plait_blas_Sscal(sp, (int)x.rows, place(x.type, 0), x.view.data, 1));
        assert_dense(x, expect_exactly(VECTOR(x.type, NAN, NAN, 0)));
    }
}

/* ---- Refusals and sizes ---- */

/* Like cuSPARSE, the drop-in trusts a structure unless it is asked to check. */
DEFINE_TEST(checking_refuses_bad_structure)
{
    if (!getenv("PLAIT_CHECK"))
        skip();
    const int *good = device_copy((int[]){0, 1, 2, 3}, 4, sizeof(int));
    const dense x = dense_random(PLAIT_DOUBLE, 3, 1, BY_COLUMNS),
                y = dense_random(PLAIT_DOUBLE, 3, 1, BY_COLUMNS);
    const int *offsets[] = {good, device_copy((int[]){0, 2, 1, 3}, 4, sizeof(int)), good};
    const int *columns[] = {device_copy((int[]){0, 7, 2}, 3, sizeof(int)), good, good};
    static const char *const words[] = {"is 7", "is 1 after 2", "shares elements"};
    for (int k = 0; k < 3; k++) {
        assert_is(plait_sp_Dcsrmv(sp, PLAIN, 3, 3, 3, DOUBLE(1), described(0), x.view.data, offsets[k],
                                  columns[k], (k < 2 ? x : y).view.data, DOUBLE(0), y.view.data),
                  PLAIT_SP_STATUS_INVALID_VALUE);
        assert_says(plait_message(), words[k]);
        assert_unchanged(y);
    }
}

DEFINE_TEST(billions_of_products_are_counted)
{
    if (!getenv("PLAIT_TEST_LARGE"))
        skip();
    const sparse square = sparse_store(triplets_filled(PLAIT_FLOAT, 1300, 1300, 1), (storing){0});
    assert_same_entries(product((call_on){.a = square}, square),
                        triplets_filled(PLAIT_FLOAT, 1300, 1300, 1300), true);
    const sparse row = sparse_store(triplets_filled(PLAIT_FLOAT, 1, 46341, 1), (storing){0});
    plait_storage c;
    assert_int_not_equal(try_product((call_on){.a = row, .transposed = true}, row, &c),
                         PLAIT_SP_STATUS_SUCCESS);
    assert_says(plait_message(), "2147488281");
}

/* Only the three columns themselves are touched. */
DEFINE_TEST(leading_dimensions_reach_past_32_bits)
{
    const int ld = 1 << 30;
    float *far = vast_array((int64_t)2 * ld + 3, sizeof *far);
    const sparse a = sparse_store(triplets_random(PLAIT_FLOAT, 3, 3, 3, BLOCKED), (storing){0});
    const dense b = dense_random(PLAIT_FLOAT, 3, 3, BY_ROWS), c = dense_random(PLAIT_FLOAT, 3, 3, BY_COLUMNS);
    assert_ok(plait_copy(queue, b.view, PLAIT_COLMAJOR(far, 3, 3, ld)));
    assert_fine(plait_sp_Scsrmm(sp, PLAIN, 3, 3, 3, ENTRIES(a), place(b.type, 1), described(0), VALUES(a),
                                far, ld, place(b.type, 0), LD(c)));
    assert_dense(c, expect_sparse_product(1, a.model, b, 0, c));
}

int main(int argc, char **argv)
{
    setenv("PLAIT_DEVICE", "cpu", 0);
    const struct CMUnitTest tests[] = {
        DROP_IN_TEST(the_generic_calls_keep_the_contract),
        DROP_IN_TEST(the_older_calls_keep_the_contract),
        DROP_IN_TEST(dense_products_and_solves_keep_the_contract),
        DROP_IN_TEST(level_1_keeps_the_contract),
        DROP_IN_TEST(checking_refuses_bad_structure),
        DROP_IN_TEST(billions_of_products_are_counted),
        DROP_IN_TEST(leading_dimensions_reach_past_32_bits),
    };
    return RUN_TESTS(tests, argc, argv);
}
