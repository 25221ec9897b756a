/* add, spmm, sp2m, syrk and sypr, and their dense forms. */
#include "library.h"

enum { TRIALS = 800 };

typedef enum call_kind { ADD, SPMM, SP2M, SYRK, SYPR, SPMMD, SP2MD, SYRKD, CALL_KINDS } call_kind;

typedef struct trial {
    call_kind kind;
    sparse a, b;
    sparse_operation_t op_a, op_b;
    sparse_layout_t order;
    number alpha, beta;
    dense c;
} trial;

static bool is_gram(call_kind kind)
{
    return kind == SYRK || kind == SYPR || kind == SYRKD;
}

static sparse draw_operand(int64_t rows, int64_t cols, sparse_operation_t op, plait_format format, int base)
{
    const triplets t =
        triplets_random(VALUE_TYPE, op == PLAIN ? rows : cols, op == PLAIN ? cols : rows, 3, SCATTERED);
    return stored_for_mkl(triplets_dominant(t), format, base, base ? PLAIT_BLOCKS_BY_COLUMN : 0, false);
}

static trial draw_trial(int serial)
{
    trial t = {
        .kind = (call_kind)random_below(CALL_KINDS), .op_a = random_operation(), .op_b = PLAIN, .alpha = 1};
    t.order = SPARSE_LAYOUT_ROW_MAJOR + random_below(2);
    if (t.kind == SP2M || t.kind == SP2MD)
        t.op_b = random_operation();
    if (t.kind == ADD || t.kind >= SP2MD)
        t.alpha = random_number(VALUE_TYPE);
    if (t.kind >= SP2MD)
        t.beta = random_number(VALUE_TYPE);
    if (is_gram(t.kind) && t.op_a != PLAIN)
        t.op_a =
            type_is_complex(VALUE_TYPE) ? SPARSE_OPERATION_CONJUGATE_TRANSPOSE : SPARSE_OPERATION_TRANSPOSE;
    const plait_format formats[] = {PLAIT_FORMAT_CSR, PLAIT_FORMAT_BSR, PLAIT_FORMAT_CSC};
    const plait_format format = formats[random_below(t.kind == SPMM ? 3 : t.kind == ADD ? 2 : 1)];
    const int base = (int)random_below(2),
              other_base = format == PLAIT_FORMAT_BSR || is_gram(t.kind) ? base : (int)random_below(2);
    const int64_t m = 3 * (1 + random_below(8)), k = 3 * (1 + random_below(8));
    const int64_t n = t.kind == ADD ? k : is_gram(t.kind) ? m : 3 * (1 + random_below(8));
    t.a = draw_operand(m, k, t.op_a, format, base);
    t.b = draw_operand(t.kind == ADD ? m : k, is_gram(t.kind) ? k : n, t.op_b, format, other_base);
    for (int64_t e = 0; t.kind == SYPR && e < t.b.model.count; e++)
        if (t.b.model.at[e].row == t.b.model.at[e].col)
            t.b.model.at[e].value = creal(t.b.model.at[e].value);
    sparse_upload(t.b);
    t.c = dense_random(VALUE_TYPE, m, n, padded_as(t.order));
    describe_case("trial %d: call %d, format %d, bases %d %d, ops %d %d, layout %d", serial, t.kind, format,
                  base, other_base, t.op_a, t.op_b, t.order);
    return t;
}

static expectation expected_result(const trial *t)
{
    const dense a = densified(t->a.model, under(t->op_a, 0)),
                adjoint = dense_viewed(a, PLAIT_TRANSPOSED | PLAIT_CONJUGATED);
    const dense b =
        densified(t->b.model, t->kind == SYPR ? PLAIT_HERMITIAN | PLAIT_LOWER : under(t->op_b, 0));
    if (t->kind == ADD)
        return expect_dense_product(t->alpha, a,
                                    densified(triplets_empty(VALUE_TYPE, a.cols, a.cols), PLAIT_UNIT), 1, b);
    dense left = a;
    if (t->kind == SYPR)
        left.values = expect_dense_product(1, a, b, 0, a).values;
    const expectation e = expect_dense_product(t->alpha, left, is_gram(t->kind) ? adjoint : b, t->beta, t->c);
    for (int64_t k = 0; k < e.rows * e.cols; k++) {
        e.bounds[k] += t->kind == SYPR ? rounding_bound(VALUE_TYPE, a.cols, 1000) : 0;
        if (is_gram(t->kind) && k / e.cols > k % e.cols)
            e.values[k] = t->kind == SYRKD ? t->c.values[k] : 0;
    }
    return e;
}

static sparse_status_t call(const trial *t, sparse_matrix_t a, sparse_matrix_t b, sparse_matrix_t *c)
{
    const struct matrix_descr mirrored = {type_is_complex(VALUE_TYPE) ? SPARSE_MATRIX_TYPE_HERMITIAN
                                                                      : SPARSE_MATRIX_TYPE_SYMMETRIC,
                                          SPARSE_FILL_MODE_LOWER, SPARSE_DIAG_NON_UNIT};
    const T alpha = element(t->alpha), beta = element(t->beta);
    const Int ldc = leading(t->c, t->order);
    switch (t->kind) {
    case ADD:
        return MKL_T(add)(t->op_a, a, alpha, b, c);
    case SPMM:
        return MKL(spmm)(t->op_a, a, b, c);
    case SP2M:
        return MKL(sp2m)(t->op_a, GENERAL, a, t->op_b, GENERAL, b, SPARSE_STAGE_FULL_MULT, c);
    case SYRK:
        return MKL(syrk)(t->op_a, a, c);
    case SYPR:
        return MKL(sypr)(t->op_a, a, b, mirrored, c, SPARSE_STAGE_FULL_MULT);
    case SPMMD:
        return MKL_T(spmmd)(t->op_a, a, b, t->order, t->c.view.data, ldc);
    case SP2MD:
        return MKL_T(sp2md)(t->op_a, GENERAL, a, t->op_b, GENERAL, b, alpha, beta, t->c.view.data, t->order,
                            ldc);
    default:
        return MKL_T(syrkd)(t->op_a, a, alpha, beta, t->c.view.data, t->order, ldc);
    }
}

/* Checks the values against the oracle. A sparse result's entries and base are returned. MKL's sp2md declines
 * many cases. */
static triplets run_trial(const trial *t, bool may_decline, int *base)
{
    sparse_matrix_t a = handle_on(t->a), b = handle_on(t->b), c = NULL;
    dense_upload(t->c);
    const sparse_status_t status = call(t, a, b, &c);
    if (!(may_decline && status == SPARSE_STATUS_NOT_SUPPORTED))
        assert_mkl(status, SUCCESS);
    triplets result = {0};
    if (c) {
        result = exported(c, t->a.storage.format, base);
        assert_dense(dense_of(VALUE_TYPE, result.rows, result.cols, BY_ROWS, densified(result, 0).values),
                     expected_result(t));
        assert_mkl(MKL(destroy)(c), SUCCESS);
    } else if (status == SPARSE_STATUS_SUCCESS) {
        assert_dense(t->c, expected_result(t));
    }
    assert_mkl(MKL(destroy)(a), SUCCESS);
    assert_mkl(MKL(destroy)(b), SUCCESS);
    return result;
}

void sums_and_products_match_the_oracle(void **state)
{
    (void)state;
    use_drop_in();
    for (int serial = 0; serial < TRIALS; serial++, free_fixtures(0)) {
        const trial t = draw_trial(serial);
        int base;
        const triplets c = run_trial(&t, false, &base), sorted = triplets_merged(c);
        assert_int_equal(c.count, sorted.count);
        for (int64_t k = 0; t.a.storage.format == PLAIT_FORMAT_CSR && k < c.count; k++)
            assert_int_equal(c.at[k].col, sorted.at[k].col);
    }
}

void sums_and_products_agree_with_mkl(void **state)
{
    (void)state;
    for (int serial = 0; serial < TRIALS; serial++, free_fixtures(0)) {
        const trial t = draw_trial(serial);
        /* MKL's transposed syrkd also writes the lower triangle. */
        if (t.kind == SYRKD && t.op_a != PLAIN)
            continue;
        int their_base = 0, our_base = 0;
        use_real_mkl();
        const triplets theirs = triplets_merged(run_trial(&t, t.kind == SP2MD, &their_base));
        use_drop_in();
        const triplets ours = triplets_merged(run_trial(&t, false, &our_base));
        if (ours.count != theirs.count || our_base != their_base)
            fail_test("%d entries with base %d, but MKL has %d with base %d", (int)ours.count, our_base,
                      (int)theirs.count, their_base);
    }
}

static void check_stages(plait_format format)
{
    trial t = {.kind = SPMM,
               .op_a = PLAIN,
               .op_b = PLAIN,
               .alpha = 1,
               .c = dense_random(VALUE_TYPE, 12, 12, BY_ROWS)};
    t.a = t.b = draw_operand(12, 12, PLAIN, format, 0);
    sparse_matrix_t a = handle_on(t.a), c = NULL;
    assert_mkl(MKL(sp2m)(PLAIN, GENERAL, a, PLAIN, GENERAL, a, SPARSE_STAGE_FINALIZE_MULT, &c),
               NOT_INITIALIZED);
    const sparse_request_t stages[] = {SPARSE_STAGE_NNZ_COUNT, SPARSE_STAGE_FINALIZE_MULT_NO_VAL,
                                       SPARSE_STAGE_FINALIZE_MULT, SPARSE_STAGE_FINALIZE_MULT};
    for (int s = 0; s < COUNT(stages); s++) {
        for (int64_t k = 0; k < t.a.model.count; k++)
            t.a.model.at[k].value = random_number(VALUE_TYPE);
        sparse_upload(t.a);
        assert_mkl(MKL(sp2m)(PLAIN, GENERAL, a, PLAIN, GENERAL, a, stages[s], &c), SUCCESS);
        sparse_index_base_t from;
        sparse_layout_t order;
        Int rows, cols, block, *starts, *ends, *indices;
        T *values;
        assert_mkl(
            MKL_T(export_bsr)(c, &from, &order, &rows, &cols, &block, &starts, &ends, &indices, &values),
            SUCCESS);
        assert_true(ends[rows - 1] > 0 && !indices == (s == 0) && !values == (s < 2));
        int base;
        if (values)
            assert_dense(
                dense_of(VALUE_TYPE, 12, 12, BY_ROWS, densified(exported(c, format, &base), 0).values),
                expected_result(&t));
    }
    assert_mkl(MKL(destroy)(a), SUCCESS);
    assert_mkl(MKL(destroy)(c), SUCCESS);
}

void stages_reveal_the_result_step_by_step(void **state)
{
    (void)state;
    use_drop_in();
    check_stages(PLAIT_FORMAT_CSR);
    check_stages(PLAIT_FORMAT_BSR);
}
