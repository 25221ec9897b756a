/* The edge cases of Plait's contract, as far as MKL's interface can express them. */
#include "support/contract.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/mkl/include/mkl.h"
#include "library.h"
#include "support/converting.h"
#include "support/files.h"

#define COLUMNS SPARSE_LAYOUT_COLUMN_MAJOR
#define GEMM_BATCH LOOK_UP(PASTE(cblas_, LETTER, gemm_batch, TWIN))
#define TRSM_BATCH LOOK_UP(PASTE(cblas_, LETTER, trsm_batch, TWIN))

static sparse_operation_t operation_of(call_on a)
{
    return a.transposed ? SPARSE_OPERATION_TRANSPOSE : PLAIN;
}

static void multiply(call_on a, number alpha, dense b, number beta, dense c)
{
    sparse_matrix_t h = handle_on(a.a);
    const sparse_operation_t op = operation_of(a);
    const Int n = (Int)b.cols;
    if (a.analysed) {
        assert_mkl(n == 1 ? MKL(set_mv_hint)(h, op, GENERAL, 100000)
                          : MKL(set_mm_hint)(h, op, GENERAL, COLUMNS, n, 100000),
                   SUCCESS);
        assert_mkl(MKL(optimize)(h), SUCCESS);
    }
    assert_mkl(n == 1 ? MKL_T(mv)(op, element(alpha), h, GENERAL, b.view.data, element(beta), c.view.data)
                      : MKL_T(mm)(op, element(alpha), h, GENERAL, COLUMNS, b.view.data, n, (Int)b.rows,
                                  element(beta), c.view.data, (Int)c.rows),
               SUCCESS);
    assert_mkl(MKL(destroy)(h), SUCCESS);
}

static void solve(call_on a, dense x)
{
    const struct matrix_descr d = {SPARSE_MATRIX_TYPE_TRIANGULAR,
                                   a.triangle & PLAIT_LOWER ? SPARSE_FILL_MODE_LOWER : SPARSE_FILL_MODE_UPPER,
                                   a.triangle & PLAIT_UNIT ? SPARSE_DIAG_UNIT : SPARSE_DIAG_NON_UNIT};
    sparse_matrix_t h = handle_on(a.a);
    const sparse_operation_t op = operation_of(a);
    const Int n = (Int)x.cols, ld = (Int)x.rows;
    if (a.analysed) {
        assert_mkl(n == 1 ? MKL(set_sv_hint)(h, op, d, 1000) : MKL(set_sm_hint)(h, op, d, COLUMNS, n, 1000),
                   SUCCESS);
        assert_mkl(MKL(optimize)(h), SUCCESS);
    }
    if (a.doubled)
        double_values(a.a);
    if (a.doubled && a.analysed)
        assert_mkl(MKL_T(update_values)(h, (Int)a.a.storage.entries, NULL, NULL, a.a.storage.values),
                   SUCCESS);
    assert_mkl(n == 1 ? MKL_T(trsv)(op, element(1), h, d, x.view.data, x.view.data)
                      : MKL_T(trsm)(op, element(1), h, d, COLUMNS, x.view.data, n, ld, x.view.data, ld),
               SUCCESS);
    assert_mkl(MKL(destroy)(h), SUCCESS);
}

/* op(a) b, or with `adds` that is a - b. */
static triplets combine(call_on a, sparse b, bool adds)
{
    sparse_matrix_t left = handle_on(a.a), right = handle_on(b), c = NULL;
    int base;
    assert_mkl(adds ? MKL_T(add)(PLAIN, right, element(-1), left, &c)
                    : MKL(spmm)(operation_of(a), left, right, &c),
               SUCCESS);
    const triplets result = exported(c, PLAIT_FORMAT_CSR, &base);
    assert_mkl(MKL(destroy)(left) | MKL(destroy)(right) | MKL(destroy)(c), SUCCESS);
    return result;
}

static triplets product(call_on a, sparse b)
{
    return combine(a, b, false);
}

static triplets difference(sparse a, sparse b)
{
    return combine((call_on){.a = a}, b, true);
}

static void multiply_batch(call_on a, number alpha, dense b, number beta, dense c)
{
    const dense full = spelled_out(a.a);
    const T factors[] = {element(alpha), element(beta)};
    const Int m = (Int)c.rows, k = (Int)b.rows;
    GEMM_BATCH(CblasColMajor, &(CBLAS_TRANSPOSE){a.transposed ? CblasTrans : CblasNoTrans},
               &(CBLAS_TRANSPOSE){CblasNoTrans}, &m, &(Int){(Int)c.cols}, &k, factors,
               (void *)&full.view.data, &(Int){(Int)full.rows}, (void *)&b.view.data, &k, factors + 1,
               (void *)&c.view.data, &m, 1, &(Int){1});
}

static void solve_members(call_on a, Int m, Int n, void *triangle, void *x, Int ld)
{
    const T one = element(1);
    TRSM_BATCH(CblasColMajor, &(CBLAS_SIDE){CblasLeft},
               &(CBLAS_UPLO){a.triangle & PLAIT_LOWER ? CblasLower : CblasUpper},
               &(CBLAS_TRANSPOSE){a.transposed ? CblasTrans : CblasNoTrans},
               &(CBLAS_DIAG){a.triangle & PLAIT_UNIT ? CblasUnit : CblasNonUnit}, &m, &n, &one,
               (void *)&triangle, &ld, (void *)&x, &ld, 1, &(Int){1});
}

static void solve_batch(call_on a, dense x)
{
    solve_members(a, (Int)x.rows, (Int)x.cols, spelled_out(a.a).view.data, x.view.data, (Int)x.rows);
}

void the_examples_of_the_contract_hold(void **state)
{
    (void)state;
    use_drop_in();
    check_contract(
        &(interface){VALUE_TYPE, INT_BITS == 64, false, multiply, solve, product, .difference = difference});
    check_contract(&(interface){VALUE_TYPE, .is_dense = true, .multiply = multiply_batch,
                                .solve_in_place = solve_batch});
}

static void assert_elements(dense d, const number *values)
{
    assert_dense(d, expect_exactly(dense_of(d.type, d.rows, d.cols, BY_ROWS, values)));
}

static void check_long_batch(void)
{
    enum { MANY = 65537 };
    const dense c = dense_filled(VALUE_TYPE, MANY, 1, BY_COLUMNS, NAN);
    T numbers[] = {element(2), element(3), element(1), element(0)},
      **lists = host_array(3 * MANY, sizeof(T *));
    for (int k = 0; k < 3 * MANY; k++)
        lists[k] = k < 2 * MANY ? &numbers[k / MANY] : (T *)c.view.data + k % MANY;
    const CBLAS_TRANSPOSE plain = CblasNoTrans;
    const Int one = 1;
    GEMM_BATCH(CblasRowMajor, &plain, &plain, &one, &one, &one, &numbers[2], (void *)lists, &one,
               (void *)(lists + MANY), &one, &numbers[3], (void *)(lists + 2 * MANY), &one, 1, &(Int){MANY});
    assert_dense(c, expect_exactly(dense_filled(VALUE_TYPE, MANY, 1, BY_COLUMNS, 6)));
}

void dense_calls_keep_the_contract(void **state)
{
    (void)state;
    use_drop_in();
    check_long_batch();
    const dense blocks = dense_of(VALUE_TYPE, 4, 2, BY_COLUMNS, (number[]){2, 7, 1, 4, 2, 4, 9, 6});
    solve_members((call_on){.triangle = PLAIT_LOWER}, 2, 2, blocks.view.data, (T *)blocks.view.data + 2, 4);
    assert_elements(blocks, (number[]){2, 7, 1, 4, 1, 2, 2, 1});

    const dense a = dense_of(VALUE_TYPE, 1, 6, BY_ROWS, (number[]){1, 2, 3, 4, 5, 6});
    const dense b = dense_filled(VALUE_TYPE, 1, 6, BY_ROWS, NAN);
    ((out_of_place *)copy_symbol('o'))('C', 'T', 3, 2, element(1), a.view.data, 3, b.view.data, 2);
    assert_elements(b, (number[]){1, 4, 2, 5, 3, 6});
    ((in_place *)copy_symbol('i'))('R', 'T', 2, 3, element(1), a.view.data, 3, 2);
    assert_elements(a, (number[]){1, 4, 2, 5, 3, 6});
    const dense square = dense_random(VALUE_TYPE, 150, 150, BY_PADDED_ROWS);
    const size_t ld = (size_t)square.view.row_stride;
    ((in_place *)copy_symbol('i'))('R', 'T', 150, 150, element(1), square.view.data, ld, ld);
    assert_dense(square, expect_exactly(dense_viewed(square, PLAIT_TRANSPOSED)));
}

void leading_dimensions_reach_past_32_bits(void **state)
{
    (void)state;
    use_drop_in();
    const Int ld = 1 << 30;
    T *far = vast_array((int64_t)2 * ld + 2, sizeof *far);
    const triplets t = triplets_random(VALUE_TYPE, 3, 3, 3, BLOCKED);
    const dense b = dense_random(VALUE_TYPE, 3, 2, BY_ROWS), c = dense_random(VALUE_TYPE, 3, 2, BY_ROWS);
    sparse_matrix_t a = handle_on(stored_for_mkl(t, PLAIT_FORMAT_CSR, 0, 0, false));
    assert_ok(plait_copy(queue, b.view, plait_matrix(far, VALUE_TYPE, 3, 2, ld, 1)));
    assert_mkl(MKL_T(mm)(PLAIN, element(1), a, GENERAL, SPARSE_LAYOUT_ROW_MAJOR, far, 2, ld, element(0),
                         c.view.data, 2),
               SUCCESS);
    assert_dense(c, expect_sparse_product(1, t, b, 0, c));
    assert_mkl(MKL(destroy)(a), SUCCESS);
}

/* ---- Threads and processes ---- */

typedef struct multiplying {
    __typeof__(MKL_T(mv)) mv;
    sparse_matrix_t a;
    dense x, y;
    int failures;
} multiplying;

static void *multiply_often(void *context)
{
    multiplying *m = context;
    for (int run = 0; run < 20; run++)
        m->failures += m->mv(SPARSE_OPERATION_TRANSPOSE, element(1), m->a, GENERAL, m->x.view.data,
                             element(0), m->y.view.data) != 0;
    return NULL;
}

void threads_and_forks_share_a_handle(void **state)
{
    (void)state;
    use_drop_in();
    const triplets t = triplets_random(VALUE_TYPE, 6000, 6000, 7, BANDED);
    sparse_matrix_t a = handle_on(stored_for_mkl(t, PLAIT_FORMAT_CSR, 0, 0, false));
    multiplying jobs[2];
    for (int i = 0; i < 2; i++)
        jobs[i] = (multiplying){MKL_T(mv), a, dense_random(VALUE_TYPE, t.rows, 1, BY_COLUMNS),
                                dense_random(VALUE_TYPE, t.rows, 1, BY_COLUMNS), 0};
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, multiply_often, &jobs[1]), 0);
    multiply_often(&jobs[0]);
    pthread_join(other, NULL);
    const pid_t child = fork();
    if (child == 0)
        alarm(60);
    multiply_often(&jobs[0]);
    if (child == 0)
        _exit(jobs[0].failures);
    int status = -1;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(jobs[i].failures, 0);
        assert_dense(jobs[i].y,
                     expect_sparse_product(1, triplets_viewed(t, PLAIT_TRANSPOSED), jobs[i].x, 0, jobs[i].y));
    }
    assert_mkl(MKL(destroy)(a), SUCCESS);
}

/* ---- Refusals and sizes ---- */

/* Like MKL, the drop-in trusts a structure unless it is asked to check. */
void checking_refuses_bad_structure(void **state)
{
    (void)state;
    if (!getenv("PLAIT_CHECK"))
        skip();
    use_drop_in();
    Int good[] = {0, 1, 2, 3}, decreasing[] = {0, 2, 1, 3}, wild[] = {0, 7, 2};
    T values[3] = {0};
    sparse_matrix_t a = NULL;
    assert_mkl(MKL_T(create_csr)(&a, 0, 3, 3, good, good + 1, wild, values), INVALID_VALUE);
    assert_says(plait_message(), "is 7");
    assert_mkl(MKL_T(create_csr)(&a, 0, 3, 3, decreasing, decreasing + 1, good, values), INVALID_VALUE);
    assert_says(plait_message(), "is 1 after 2");
    assert_null(a);
    assert_mkl(MKL_T(create_csr)(&a, 0, 3, 3, good, good + 1, good, values), SUCCESS);
    const dense y = dense_random(VALUE_TYPE, 4, 1, BY_COLUMNS);
    assert_mkl(MKL_T(mv)(PLAIN, element(1), a, GENERAL, y.view.data, element(0), (T *)y.view.data + 1),
               INVALID_VALUE);
    assert_unchanged(y);
    assert_mkl(MKL(destroy)(a), SUCCESS);
}

void billions_of_products_are_counted(void **state)
{
    (void)state;
    if (!getenv("PLAIT_TEST_LARGE"))
        skip();
    use_drop_in();
    const sparse square =
        stored_for_mkl(triplets_filled(VALUE_TYPE, 1300, 1300, 1), PLAIT_FORMAT_CSR, 0, 0, false);
    assert_same_entries(product((call_on){.a = square}, square),
                        triplets_filled(VALUE_TYPE, 1300, 1300, 1300), true);
    if (INT_BITS == 64)
        return;
    sparse_matrix_t column = handle_on(stored_for_mkl(triplets_filled(VALUE_TYPE, 46341, 1, 1),
                                                      PLAIT_FORMAT_CSR, 0, 0, false)),
                    c = NULL;
    assert_int_not_equal(MKL(sp2m)(PLAIN, GENERAL, column, SPARSE_OPERATION_TRANSPOSE, GENERAL, column,
                                   SPARSE_STAGE_FULL_MULT, &c),
                         SPARSE_STATUS_SUCCESS);
    assert_says(plait_message(), "2147488281");
    assert_null(c);
    assert_mkl(MKL(destroy)(column), SUCCESS);
}
