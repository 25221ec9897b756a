/* mv, dotmv, mm, trsv and trsm, over random formats, bases, descriptors, operations and layouts. */
#include "library.h"

enum { TRIALS = 2500 };

typedef enum call_kind { MV, DOTMV, MM, TRSV, TRSM, CALL_KINDS } call_kind;

typedef struct trial {
    call_kind kind;
    sparse a;
    sparse_operation_t op;
    struct matrix_descr descr;
    sparse_layout_t order;
    bool hinted;
    number alpha, beta;
    dense x, y;
} trial;

static trial draw_trial(int serial)
{
    trial t = {.kind = (call_kind)random_below(CALL_KINDS),
               .op = random_operation(),
               .hinted = random_below(3) == 0};
    t.descr = (struct matrix_descr){SPARSE_MATRIX_TYPE_GENERAL + random_below(7),
                                    SPARSE_FILL_MODE_LOWER + random_below(2),
                                    SPARSE_DIAG_NON_UNIT + random_below(2)};
    t.order = SPARSE_LAYOUT_ROW_MAJOR + random_below(2);
    const bool square = t.descr.type != SPARSE_MATRIX_TYPE_GENERAL || (t.kind != MV && t.kind != MM);
    const int64_t rows = 3 * (1 + random_below(12)), cols = square ? rows : 3 * (1 + random_below(12));
    triplets m = triplets_dominant(triplets_random(VALUE_TYPE, rows, cols, 4, SCATTERED));
    for (int64_t k = 0; t.descr.type == SPARSE_MATRIX_TYPE_HERMITIAN && k < m.count; k++)
        if (m.at[k].row == m.at[k].col) /* Releases of MKL differ on an imaginary part here. */
            m.at[k].value = creal(m.at[k].value);
    t.a = stored_for_mkl(m, PLAIT_FORMAT_CSR + random_below(4), (int)random_below(2),
                         random_below(2) ? PLAIT_BLOCKS_BY_COLUMN : 0, false);
    t.alpha = random_number(VALUE_TYPE);
    t.beta = t.kind >= TRSV || random_below(2) ? 0 : random_number(VALUE_TYPE);
    const bool many = t.kind == MM || t.kind == TRSM;
    const int64_t columns = many ? 1 + random_below(9) : 1;
    t.x = dense_random(VALUE_TYPE, t.op == PLAIN ? cols : rows, columns,
                       many ? padded_as(t.order) : BY_COLUMNS);
    t.y = dense_random(VALUE_TYPE, t.op == PLAIN ? rows : cols, columns,
                       many ? padded_as(t.order) : BY_COLUMNS);
    describe_case(
        "trial %d: call %d, format %d, base %d, flags %u, op %d, descr %d %d %d, layout %d, hinted %d",
        serial, t.kind, t.a.storage.format, t.a.storage.base, t.a.storage.flags, t.op, t.descr.type,
        t.descr.mode, t.descr.diag, t.order, t.hinted);
    return t;
}

static void hint_and_optimize(const trial *t, sparse_matrix_t a)
{
    const Int columns = (Int)t->x.cols;
    if (t->kind == MM || t->kind == TRSM)
        (t->kind == MM ? MKL(set_mm_hint) : MKL(set_sm_hint))(a, t->op, t->descr, t->order, columns, 1000);
    else
        (t->kind == MV      ? MKL(set_mv_hint)
         : t->kind == DOTMV ? MKL(set_dotmv_hint)
                            : MKL(set_sv_hint))(a, t->op, t->descr, 1000);
    assert_mkl(MKL(optimize)(a), SUCCESS);
}

static sparse_status_t run_trial(const trial *t, T *dot)
{
    sparse_matrix_t a = handle_on(t->a);
    if (t->hinted)
        hint_and_optimize(t, a);
    dense_upload(t->y);
    const T alpha = element(t->alpha), beta = element(t->beta), *x = t->x.view.data;
    T *y = t->y.view.data;
    const Int columns = (Int)t->x.cols, ldx = leading(t->x, t->order), ldy = leading(t->y, t->order);
    const sparse_status_t status =
        t->kind == MV      ? MKL_T(mv)(t->op, alpha, a, t->descr, x, beta, y)
        : t->kind == DOTMV ? MKL_T(dotmv)(t->op, alpha, a, t->descr, x, beta, y, dot)
        : t->kind == MM    ? MKL_T(mm)(t->op, alpha, a, t->descr, t->order, x, columns, ldx, beta, y, ldy)
        : t->kind == TRSV  ? MKL_T(trsv)(t->op, alpha, a, t->descr, x, y)
                           : MKL_T(trsm)(t->op, alpha, a, t->descr, t->order, x, columns, ldx, y, ldy);
    assert_mkl(MKL(destroy)(a), SUCCESS);
    return status;
}

/* The matrix that the trial's descriptor and operation stand for. */
static triplets described_matrix(const trial *t)
{
    const sparse_matrix_type_t type = t->descr.type;
    const bool diagonal = type == SPARSE_MATRIX_TYPE_DIAGONAL || type == SPARSE_MATRIX_TYPE_BLOCK_DIAGONAL;
    const bool lower = t->descr.mode == SPARSE_FILL_MODE_LOWER, unit = t->descr.diag == SPARSE_DIAG_UNIT;
    const int64_t b = type >= SPARSE_MATRIX_TYPE_BLOCK_TRIANGULAR ? t->a.storage.block : 1;
    if (type == SPARSE_MATRIX_TYPE_GENERAL)
        return triplets_viewed(t->a.model, under(t->op, 0));
    triplets kept = triplets_empty(VALUE_TYPE, t->a.model.rows, t->a.model.cols);
    for (int64_t k = 0; k < t->a.model.count; k++) {
        const triplet e = t->a.model.at[k];
        if (e.row / b == e.col / b ? !unit : !diagonal && (e.row > e.col) == lower)
            triplets_add(&kept, e.row, e.col, e.value);
    }
    const uint32_t mirror = type == SPARSE_MATRIX_TYPE_SYMMETRIC   ? PLAIT_SYMMETRIC
                            : type == SPARSE_MATRIX_TYPE_HERMITIAN ? PLAIT_HERMITIAN
                                                                   : 0;
    return triplets_viewed(triplets_viewed(kept, mirror | (unit ? PLAIT_UNIT : 0)), under(t->op, 0));
}

/* A solve is judged by its residual. */
static void check_result(const trial *t, const T *dot)
{
    const triplets a = described_matrix(t);
    if (t->kind >= TRSV) {
        const expectation residual = expect_sparse_product(1, a, dense_download(t->y), -t->alpha, t->x);
        for (int64_t k = 0; k < residual.rows * residual.cols; k++)
            if (!is_close(VALUE_TYPE, residual.values[k], 0, 8 * residual.bounds[k]))
                fail_test("the residual is %g", cabs(residual.values[k]));
        return;
    }
    assert_dense(t->y, expect_sparse_product(t->alpha, a, t->x, t->beta, t->y));
    if (t->kind == DOTMV) {
        const dense none = {.type = VALUE_TYPE, .rows = 1, .cols = 1};
        const expectation e = expect_dense_product(1, dense_viewed(t->x, PLAIT_TRANSPOSED | PLAIT_CONJUGATED),
                                                   dense_download(t->y), 0, none);
        assert_true(is_close(VALUE_TYPE, load_element(dot, VALUE_TYPE, 0), e.values[0], e.bounds[0]));
    }
}

void products_and_solves_match_the_oracle(void **state)
{
    (void)state;
    use_drop_in();
    int served = 0;
    for (int serial = 0; serial < TRIALS; serial++, free_fixtures(0)) {
        const trial t = draw_trial(serial);
        T dot;
        const sparse_status_t status = run_trial(&t, &dot);
        served += status == SPARSE_STATUS_SUCCESS;
        if (status == SPARSE_STATUS_SUCCESS) {
            check_result(&t, &dot);
        } else {
            assert_mkl(status, NOT_SUPPORTED);
            assert_unchanged(t.y);
        }
    }
    assert_true(served > TRIALS / 2);
}

/* Where MKL 2025.3 itself is wrong. */
static bool meets_a_defect(const trial *t)
{
    const plait_format format = t->a.storage.format;
    const sparse_matrix_type_t type = t->descr.type;
    const bool adjoint = t->op == SPARSE_OPERATION_CONJUGATE_TRANSPOSE;
    const bool diagonal = type == SPARSE_MATRIX_TYPE_DIAGONAL || type == SPARSE_MATRIX_TYPE_BLOCK_DIAGONAL;
    const bool triangular = type >= SPARSE_MATRIX_TYPE_TRIANGULAR && !diagonal;
    const bool by_blocks = type >= SPARSE_MATRIX_TYPE_BLOCK_TRIANGULAR;
    if (t->hinted && (by_blocks || (t->kind >= TRSV && type < SPARSE_MATRIX_TYPE_TRIANGULAR)))
        return true;
    if (format == PLAIT_FORMAT_COO)
        return t->kind == MM && (t->order == SPARSE_LAYOUT_COLUMN_MAJOR) != t->a.storage.base;
    if (format == PLAIT_FORMAT_CSC)
        return t->kind <= DOTMV && triangular && adjoint;
    if (format == PLAIT_FORMAT_CSR)
        return t->kind == TRSM && diagonal && t->descr.diag == SPARSE_DIAG_UNIT;
    return (t->hinted && t->kind == TRSM) ||
           (adjoint && type_is_complex(VALUE_TYPE) && (t->kind >= MM || diagonal)) ||
           (t->kind == TRSV && t->op != PLAIN && by_blocks);
}

void products_and_solves_agree_with_mkl(void **state)
{
    (void)state;
    for (int serial = 0; serial < TRIALS; serial++, free_fixtures(0)) {
        const trial t = draw_trial(serial);
        if (meets_a_defect(&t))
            continue;
        T dot;
        use_real_mkl();
        const sparse_status_t theirs = run_trial(&t, &dot);
        const expectation e = expect_exactly(dense_download(t.y));
        double size = 100; /* MKL adds a unit diagonal by subtracting the stored one, at a cost in digits. */
        for (int64_t k = 0; k < e.rows * e.cols; k++)
            size = fmax(size, magnitude(e.values[k]));
        for (int64_t k = 0; k < e.rows * e.cols; k++)
            e.bounds[k] = rounding_bound(VALUE_TYPE, e.rows, size);
        use_drop_in();
        const sparse_status_t ours = run_trial(&t, &dot);
        if (!t.hinted || theirs == SPARSE_STATUS_SUCCESS)
            assert_mkl_at(__FILE__, __LINE__, ours, theirs);
        if (theirs == SPARSE_STATUS_SUCCESS)
            assert_dense(t.y, e);
    }
}
