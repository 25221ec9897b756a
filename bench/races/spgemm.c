/* Products and sums of sparse matrices. A lap frees the result of the one before. */
#include "spgemm.h"

enum { WHOLE, VALUES }; /* Variants. */

enum { MOST_DENSE_ROWS = 4096 };

/* ---- Plait ---- */

static void destroy_matrix(bench *b, void *handle)
{
    (void)b;
    plait_sparse_destroy(handle);
}

static void plait_whole_laps(bench *b, problem *p, bool repeatable)
{
    const plait_sparse_view x = plait_whole(plait_handle(b, p->left->storage));
    const plait_sparse_view y = plait_whole(plait_handle(b, p->right->storage));
    const plait_scalar one = plait_real(1);
    plait_sparse *c = NULL;
    ok(b, plait_queue_set(b->q, PLAIT_REPEATABLE, repeatable));
    while (lap(b)) {
        plait_sparse_destroy(c);
        c = NULL;
        ok(b, p->is_sum ? plait_spadd(b->q, &c, one, x, one, y, PLAIT_AS_CSR)
                        : plait_spgemm(b->q, &c, one, x, y, one, PLAIT_ABSENT, PLAIT_AS_CSR));
        p->result = plait_sparse_storage(c);
    }
    plait_sparse_destroy(c);
    ok(b, plait_queue_set(b->q, PLAIT_REPEATABLE, 1));
}

static void plait_values_laps(bench *b, problem *p, bool analyses)
{
    const plait_terms t =
        plait_product_terms(plait_real(1), plait_whole(plait_handle(b, p->left->storage)),
                            plait_whole(plait_handle(b, p->right->storage)), plait_real(0), PLAIT_ABSENT);
    plait_sparse *zeros = NULL, *c = NULL;
    ok(b, plait_spgemm(b->q, &zeros, t.beta, t.a, t.b, t.beta, t.d, PLAIT_AS_CSR));
    defer(b, destroy_matrix, zeros);
    p->result = plait_sparse_storage(zeros);
    p->result.flags |= PLAIT_TRUSTED;
    while (analyses && analysing(b)) {
        c = plait_handle(b, p->result);
        ok(b, plait_terms_analyse(b->q, t, c));
    }
    while (lap(b))
        ok(b, plait_terms_values(b->q, t, analyses ? c : zeros));
}

/* ---- Rows ---- */

static void start_row(bench *b, problem *p)
{
    const double index = b->wide ? 8 : 4, value = (double)plait_type_size(b->type);
    p->entries = count_result(b, p, NULL, NULL);
    expect_that(b, is_right_result, p);
    set_work(b,
             (double)(p->left->bytes + (p->left == p->right ? 0 : p->right->bytes)) +
                 (double)p->entries * (index + value),
             2.0 * (double)(p->is_sum ? p->entries : count_products(p->left, p->right)));
}

static void race_product(bench *b, const matrix *left, const matrix *right)
{
    const bool values_only = b->variant == VALUES;
    problem *p = host_memory(b, 1, sizeof *p);
    *p = (problem){.left = left, .right = right};
    start_row(b, p);
    while (plait_turn(b, ""))
        values_only ? plait_values_laps(b, p, true) : plait_whole_laps(b, p, true);
    while (values_only && plait_turn(b, "no analysis"))
        plait_values_laps(b, p, false);
    while (values_only && !b->on_cpu && plait_turn(b, "both unanalysed")) {
        against(b, "whole");
        plait_values_laps(b, p, false);
    }
    while (!values_only && plait_turn(b, b->on_cpu ? "against unsorted" : "any order")) {
        if (b->on_cpu)
            against(b, "unsorted");
        plait_whole_laps(b, p, b->on_cpu);
    }
    while (!values_only && peer_turn(b, MKL, "sorted"))
        mkl_sparse_laps(b, p, false, true);
    while (peer_turn(b, MKL, "unsorted")) {
        if (!values_only)
            aside(b);
        mkl_sparse_laps(b, p, values_only, false);
    }
    while (peer_turn(b, CUSPARSE, "default"))
        values_only ? cusparse_values(b, p, false) : cusparse_whole(b, p);
    while (values_only && peer_turn(b, CUSPARSE, "whole")) {
        aside(b);
        against(b, "whole"); /* For the drop-in. */
        cusparse_whole(b, p);
    }
    while (values_only && peer_turn(b, CUSPARSE, "any order"))
        cusparse_values(b, p, true);
    while (!values_only && drop_in_turn(b, "csrgemm"))
        removed_csrgemm(b, p);
}

static void square(bench *b)
{
    const matrix *a = input_to_square(b);
    race_product(b, a, a->rows == a->cols ? a : transposed_pattern(b, a));
}

/* The two products of a Galerkin operator, at sizes that give them about as many products as a square has. */
static void multigrid(bench *b)
{
    const matrix *a = input_to_square(b);
    a = input_matrix(b, GENERAL, fmin(1, 3.0 * (double)a->entries / (double)b->entries));
    const matrix *p = prolongator(b, a), *r = transposed_pattern(b, p);
    if (count_products(a, p) > 200 * b->entries + 200 * a->entries)
        return; /* Hubs would make the coarse operator dense. */
    const matrix *ap = product_pattern(b, &(problem){.left = a, .right = p});
    next_row(b, "A P");
    race_product(b, a, p);
    if (count_products(r, ap) > 100 * a->entries)
        return;
    next_row(b, "R (A P)");
    race_product(b, r, ap);
}

static int64_t diagonal_row(const void *context, int64_t i, int32_t *columns)
{
    (void)context;
    columns[0] = (int32_t)i;
    return 1;
}

/* Three diagonals, and in the middle one row that is full if the context says so. */
static int64_t banded_row(const void *context, int64_t i, int32_t *columns)
{
    const int64_t *shape = context, n = shape[0], reach = shape[1] && i == n / 2 ? n : 1;
    int64_t count = 0;
    for (int64_t j = i < reach ? 0 : i - reach; j <= i + reach && j < n; j++)
        columns[count++] = (int32_t)j;
    return count;
}

/* Shapes on which time must stay in proportion to the entries. */
static void extremes(bench *b)
{
    const int64_t n = b->entries / 8;
    matrix *diagonal = build_matrix(b, n, n, diagonal_row, NULL);
    matrix *band = build_matrix(b, n, n, banded_row, (int64_t[]){n, false});
    matrix *crossed = build_matrix(b, n, n, banded_row, (int64_t[]){n, true});
    place_matrix(b, diagonal);
    place_matrix(b, band);
    place_matrix(b, crossed);
    const matrix *const pairs[][2] = {
        {diagonal, crossed}, {crossed, diagonal}, {band, band}, {crossed, band}};
    static const char *const names[] = {"diagonal, full row", "full row, diagonal", "band, band",
                                        "full row, band"};
    for (int k = 0; k < 4; k++) {
        next_row(b, "%s", names[k]);
        race_product(b, pairs[k][0], pairs[k][1]);
    }
}

static void sum(bench *b)
{
    const matrix *a = input_matrix(b, GENERAL, b->size == LARGE ? 0.5 : 1);
    problem *p = host_memory(b, 1, sizeof *p);
    *p = (problem){.left = a, .is_sum = true};
    p->right = with_new_values(b, a, !b->variant);
    start_row(b, p);
    while (plait_turn(b, ""))
        plait_whole_laps(b, p, true);
    while (peer_turn(b, MKL, ""))
        mkl_sparse_laps(b, p, false, false);
    while (!b->wide && peer_turn(b, CUSPARSE, "csrgeam2"))
        cusparse_sum(b, p);
}

static expected dense_element(const void *context, int64_t i, int64_t j)
{
    const problem *p = context;
    const matrix *x = p->left, *y = p->right;
    expected sum = {0};
    for (int64_t k = x->offsets[i]; k < x->offsets[i + 1]; k++)
        for (int64_t e = y->offsets[x->columns[k]]; e < y->offsets[x->columns[k] + 1] && y->columns[e] <= j;
             e++)
            if (y->columns[e] == j) {
                const number u = load(x->values, x->storage.value_type, k),
                             v = load(y->values, x->storage.value_type, e);
                sum = (expected){sum.value + u * v, sum.scale + magnitude(u) * magnitude(v)};
            }
    return sum;
}

/* A generated input has as many rows as give the dense result the size's number of elements. */
static void into_dense(bench *b)
{
    const double side = sqrt((double)b->entries);
    const matrix *a = input_matrix(b, GENERAL, 8 / side);
    a = input_matrix(b, GENERAL, 8 / (double)a->rows);
    if (a->rows > 2 * MOST_DENSE_ROWS)
        return;
    problem *p = host_memory(b, 1, sizeof *p);
    *p = (problem){.left = a, .right = a->rows == a->cols ? a : transposed_pattern(b, a)};
    for (layout order = BY_COLUMN; order <= BY_ROW; order++) {
        next_row(b, order == BY_ROW ? "row-major" : "column-major");
        const dense *c = output(b, a->rows, a->rows, order);
        expect_elements(b, c, dense_element, p, count_products(a, p->right) / a->rows + 1);
        set_work(b, (double)(a->bytes + c->bytes), 2.0 * (double)count_products(a, p->right));
        while (plait_turn(b, "")) {
            plait_sparse *x = plait_handle(b, a->storage), *y = plait_handle(b, p->right->storage);
            while (lap(b))
                ok(b, plait_spgemm_dense(b->q, plait_real(1), plait_whole(x), plait_whole(y), plait_real(0),
                                         c->view));
        }
        while (peer_turn(b, MKL, "")) {
            void *x = mkl_handle(b, a->storage), *y = mkl_handle(b, p->right->storage);
            while (lap(b))
                PEER(b, "mkl_sparse_?_spmmd", mkl_operation(0), x, y,
                     order == BY_ROW ? MKL_ROW_MAJOR : MKL_COLUMN_MAJOR, c->data, c->ld);
        }
    }
}

RACES({"spgemm", "C = A A, or A A' if A is not square", square, ON_MATRICES | HEADLINE, WHOLE},
      {"spgemm-values", "the values of A A again", square, ON_MATRICES, VALUES},
      {"spgemm-multigrid", "A P and R (A P), for smoothed aggregation", multigrid, ON_MATRICES | SQUARE_ONLY,
       WHOLE},
      {"spgemm-multigrid-values", "the values of A P and R (A P) again", multigrid, ON_MATRICES | SQUARE_ONLY,
       VALUES},
      {"spgemm-extremes", "products with a diagonal factor or one full row", extremes, 0, WHOLE},
      {"spgemm-dense", "A A into a dense matrix", into_dense, ON_MATRICES, 0},
      {"spadd", "C = A + B, with half of B's entries moved", sum, ON_MATRICES, 0},
      {"spadd-alike", "C = A + B, with equal patterns", sum, ON_MATRICES, 1});
