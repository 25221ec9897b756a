/* Products and sums of sparse matrices. A lap frees the result of the one before. cuSPARSE, whose caller
 * allocates, gets all its buffers and its result's arrays off the clock. */
#include <string.h>

#include "race.h"

enum { WHOLE, VALUES }; /* Variants. */

enum { MKL_FULL_PRODUCT = 90, MKL_FINISH_PRODUCT = 92, CUSPARSE_ANY_ORDER = 2, MOST_DENSE_ROWS = 4096 };

/* left right, or left + right. */
typedef struct problem {
    const matrix *left, *right;
    bool is_sum;
    int64_t entries;
    plait_storage result; /* Of the latest lap. */
    bool may_be_unsorted;
} problem;

/* ---- Inputs ---- */

static int64_t count_products(const matrix *x, const matrix *y)
{
    int64_t count = 0;
    for (int64_t k = 0; k < x->entries; k++)
        count += y->offsets[x->columns[k] + 1] - y->offsets[x->columns[k]];
    return count;
}

/* The input, smaller if need be to keep its square's products to the large size, or to 25 times another. */
static const matrix *input_to_square(bench *b)
{
    const double most = b->size == LARGE ? (double)b->entries : fmin(25.0 * (double)b->entries, 1e7);
    double scale = fmin(1, sqrt(most) * 4 / (double)b->entries), power = 1;
    const matrix *m = input_matrix(b, GENERAL, scale);
    for (int tries = 0; m->rows == m->cols && tries < 4; tries++) {
        const double products = (double)count_products(m, m);
        const double next = fmin(1, scale * fmin(pow(most / products, 1 / power), tries ? 1e3 : 2));
        if (fabs(log(next / scale)) < 0.05)
            break;
        const matrix *resized = input_matrix(b, GENERAL, next);
        power = fmax(1, log((double)count_products(resized, resized) / products) / log(next / scale));
        scale = next;
        m = resized;
    }
    return m;
}

typedef struct derived {
    const matrix *x, *y;
    const int64_t *starts;
    const int32_t *labels;
    uint64_t seed;
} derived;

static int64_t listed_row(const void *context, int64_t i, int32_t *columns)
{
    const derived *d = context;
    memcpy(columns, d->labels + d->starts[i], (d->starts[i + 1] - d->starts[i]) * sizeof *columns);
    return d->starts[i + 1] - d->starts[i];
}

static const matrix *placed(bench *b, int64_t rows, int64_t cols, row_function *row_of, derived from)
{
    matrix *m = build_matrix(b, rows, cols, row_of, &from);
    place_matrix(b, m);
    return m;
}

/* With new values. */
static const matrix *transposed(bench *b, const matrix *m)
{
    int64_t *starts = memset(host_memory(b, m->cols + 2, sizeof *starts), 0, (m->cols + 2) * sizeof *starts);
    int32_t *rows = host_memory(b, m->entries, sizeof *rows);
    for (int64_t k = 0; k < m->entries; k++)
        starts[m->columns[k] + 2]++;
    for (int64_t j = 0; j < m->cols; j++)
        starts[j + 2] += starts[j + 1];
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++)
            rows[starts[m->columns[k] + 1]++] = (int32_t)i;
    return placed(b, m->cols, m->rows, listed_row, (derived){.starts = starts, .labels = rows});
}

/* About half of the entries move to a column nearby. */
static int64_t shaken_row(const void *context, int64_t i, int32_t *columns)
{
    const derived *d = context;
    const matrix *m = d->x;
    for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++) {
        const uint64_t bits = random_bits(d->seed, k);
        columns[k - m->offsets[i]] = (int32_t)((m->columns[k] + (bits & 1 ? bits >> 60 : 0)) % m->cols);
    }
    return m->offsets[i + 1] - m->offsets[i];
}

static int64_t relabelled_row(const void *context, int64_t i, int32_t *columns)
{
    const derived *d = context;
    const int64_t count = d->x->offsets[i + 1] - d->x->offsets[i];
    for (int64_t k = 0; k < count && k < 256; k++)
        columns[k] = d->labels[d->x->columns[d->x->offsets[i] + k]];
    return count < 256 ? count : 256;
}

/* Smoothed aggregation: a node that is still free takes up to 26 free neighbours, and then each node is
 * interpolated from the aggregates of all its neighbours. */
static const matrix *prolongator(bench *b, const matrix *a)
{
    int32_t *labels = memset(host_memory(b, a->rows, sizeof *labels), 0xff, a->rows * sizeof *labels),
            count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < a->rows; i++) {
            int32_t neighbouring = -1;
            for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
                neighbouring = labels[a->columns[k]] < 0 ? neighbouring : labels[a->columns[k]];
            if (labels[i] >= 0 || neighbouring >= 0) {
                labels[i] = labels[i] < 0 && pass ? neighbouring : labels[i];
                continue;
            }
            for (int64_t k = a->offsets[i]; k < a->offsets[i + 1] && k < a->offsets[i] + 27 * a->block; k++)
                labels[a->columns[k]] = count;
            labels[i] = count++;
        }
    return placed(b, a->rows, count, relabelled_row, (derived){.x = a, .labels = labels});
}

/* Lists the pattern of the result as it counts it, if `columns` is not null. */
static int64_t count_result(bench *b, const problem *p, int64_t *starts, int32_t *columns)
{
    const matrix *x = p->left, *y = p->right;
    int32_t *seen_in = memset(host_memory(b, y->cols, sizeof *seen_in), 0xff, y->cols * sizeof *seen_in);
    int64_t count = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        for (int64_t k = p->is_sum ? 0 : x->offsets[i]; k < (p->is_sum ? 2 : x->offsets[i + 1]); k++) {
            const matrix *m = p->is_sum && k == 0 ? x : y;
            const int64_t row = p->is_sum ? i : x->columns[k];
            for (int64_t e = m->offsets[row]; e < m->offsets[row + 1]; e++) {
                if (columns)
                    columns[count] = m->columns[e];
                count += seen_in[m->columns[e]] != i;
                seen_in[m->columns[e]] = (int32_t)i;
            }
        }
        if (columns)
            starts[i + 1] = count;
    }
    return count;
}

/* With new values. */
static const matrix *product_pattern(bench *b, const problem *p)
{
    int64_t *starts = host_memory(b, p->left->rows + 1, sizeof *starts);
    int32_t *columns = host_memory(b, count_result(b, p, NULL, NULL) + 1, sizeof *columns);
    starts[0] = 0;
    count_result(b, p, starts, columns);
    return placed(b, p->left->rows, p->right->cols, listed_row,
                  (derived){.starts = starts, .labels = columns});
}

/* ---- Judging: the count, the order, and the product with a random vector ---- */

static int64_t index_at(bench *b, const void *array, int64_t i)
{
    return b->wide ? ((const int64_t *)array)[i] : ((const int32_t *)array)[i];
}

static const expected *probe(bench *b, const problem *p, expected **x)
{
    *x = host_memory(b, p->right->cols, sizeof **x);
    for (int64_t j = 0; j < p->right->cols; j++)
        (*x)[j] = (expected){1 + creal(random_number(PLAIT_DOUBLE, b->seed, j)) / 2, 1.5};
    const expected *right = reference_product(b, p->right, 0, *x);
    expected *y = reference_product(b, p->left, 0, p->is_sum ? *x : right);
    for (int64_t i = 0; p->is_sum && i < p->left->rows; i++)
        y[i] = (expected){y[i].value + right[i].value, y[i].scale + right[i].scale};
    return y;
}

static bool is_right(bench *b, const void *context)
{
    const problem *p = context;
    const int64_t rows = p->left->rows, width = b->wide ? 8 : 4;
    const void *offsets = on_host(b, p->result.offsets, (rows + 1) * width);
    if (index_at(b, offsets, 0) != 0 || index_at(b, offsets, rows) != p->entries)
        return false;
    const void *columns = on_host(b, p->result.col_indices, p->entries * width);
    const void *values = on_host(b, p->result.values, p->entries * (int64_t)plait_type_size(b->type));
    expected *x;
    const expected *y = probe(b, p, &x);
    bool right = true;
#pragma omp parallel for schedule(dynamic, 256) reduction(&& : right)
    for (int64_t i = 0; i < rows; i++) {
        number sum = 0;
        for (int64_t k = index_at(b, offsets, i), last = -1; right && k < index_at(b, offsets, i + 1); k++) {
            const int64_t column = index_at(b, columns, k);
            right = column > (p->may_be_unsorted ? -1 : last) && column < p->right->cols;
            sum += right ? load(values, b->type, k) * creal(x[column].value) : 0;
            last = column;
        }
        right = right && is_close(b, sum, y[i]);
    }
    return right;
}

/* ---- Plait ---- */

static void plait_laps(bench *b, problem *p, bool values_only, bool repeatable)
{
    const plait_sparse_view x = plait_whole(plait_handle(b, p->left->storage));
    const plait_sparse_view y = plait_whole(plait_handle(b, p->right->storage));
    const plait_scalar one = plait_real(1);
    const plait_terms terms =
        p->is_sum ? plait_sum_terms(one, x, one, y) : plait_product_terms(one, x, y, one, PLAIT_ABSENT);
    plait_sparse *c = NULL;
    ok(b, plait_queue_set(b->q, PLAIT_REPEATABLE, repeatable));
    if (values_only && ok(b, plait_spgemm(b->q, &c, plait_real(0), x, y, one, PLAIT_ABSENT, PLAIT_AS_CSR)))
        p->result = plait_sparse_storage(c);
    while (lap(b)) {
        if (values_only) {
            ok(b, plait_terms_values(b->q, terms, c));
            continue;
        }
        plait_sparse_destroy(c);
        c = NULL;
        ok(b, p->is_sum ? plait_spadd(b->q, &c, one, x, one, y, PLAIT_AS_CSR)
                        : plait_spgemm(b->q, &c, one, x, y, one, PLAIT_ABSENT, PLAIT_AS_CSR));
        p->result = plait_sparse_storage(c);
    }
    plait_sparse_destroy(c);
    ok(b, plait_queue_set(b->q, PLAIT_REPEATABLE, 1));
}

/* ---- MKL ---- */

static void mkl_export(bench *b, void *c, plait_storage *s)
{
    int64_t base, rows, cols;
    void *ends;
    PEER(b, "mkl_sparse_?_export_csr", c, &base, &rows, &cols, &s->offsets, &ends, &s->col_indices,
         &s->values);
}

static void mkl_laps(bench *b, problem *p, bool values_only, bool sorts)
{
    void *x = mkl_handle(b, p->left->storage), *y = mkl_handle(b, p->right->storage), *c = NULL;
    const int plain = mkl_operation(0);
    const mkl_descr general = mkl_description(0);
    p->may_be_unsorted = !sorts && !p->is_sum;
    if (values_only)
        PEER(b, "mkl_sparse_sp2m", plain, general, x, plain, general, y, MKL_FULL_PRODUCT, &c);
    while (lap(b)) {
        if (c && !values_only)
            PEER(b, "mkl_sparse_destroy", c);
        if (values_only)
            PEER(b, "mkl_sparse_sp2m", plain, general, x, plain, general, y, MKL_FINISH_PRODUCT, &c);
        else if (p->is_sum)
            TYPED(b, PEER(b, "mkl_sparse_?_add", plain, x, (scalar)1, y, &c));
        else
            PEER(b, "mkl_sparse_spmm", plain, x, y, &c);
        if (sorts)
            PEER(b, "mkl_sparse_order", c);
        mkl_export(b, c, &p->result);
    }
}

/* ---- cuSPARSE ---- */

typedef struct cusparse_product {
    void *x, *y, *c, *plan, *buffers[5];
    size_t sizes[5];
    int algorithm;
} cusparse_product;

static void allocate_result(bench *b, problem *p)
{
    const int64_t width = b->wide ? 8 : 4, value_size = (int64_t)plait_type_size(b->type);
    p->result = p->left->storage;
    p->result.cols = p->right->cols;
    p->result.offsets = device_memory(b, p->left->rows + 1, width);
    p->result.col_indices = device_memory(b, p->entries, width);
    p->result.values = device_memory(b, p->entries, value_size);
    ok(b, plait_memset(b->q, p->result.values, 0, p->entries * value_size));
}

static cusparse_product cusparse_operands(bench *b, problem *p, int algorithm)
{
    allocate_result(b, p);
    plait_storage empty = p->result;
    empty.entries = 0;
    empty.col_indices = empty.values = NULL;
    return (cusparse_product){cusparse_sparse(b, p->left->storage, 0),
                              cusparse_sparse(b, p->right->storage, 0), cusparse_sparse(b, empty, 0),
                              .algorithm = algorithm};
}

#define NUMERIC(b, s)                                                                                     \
    (b)->handle, 0, 0, (b)->one, (s)->x, (s)->y, (b)->zero, (s)->c, cuda_type((b)->type), (s)->algorithm, \
        (s)->plan
#define SYMBOLIC(b, s) (b)->handle, 0, 0, (s)->x, (s)->y, (s)->c, (s)->algorithm, (s)->plan

/* Made on first use, at the size last asked for. */
static void *buffer(bench *b, cusparse_product *s, int which)
{
    if (!s->buffers[which])
        s->buffers[which] = work_buffer(b, s->sizes[which]);
    return s->buffers[which];
}

static bool set_pointers(bench *b, const cusparse_product *s, const plait_storage *c)
{
    return PEER(b, "cusparseCsrSetPointers", s->c, c->offsets, c->col_indices, c->values);
}

static void cusparse_whole(bench *b, problem *p)
{
    cusparse_product product = cusparse_operands(b, p, 0), *s = &product;
    void *none = NULL;
    while (lap(b) && PEER(b, "cusparseSpGEMM_createDescr", &s->plan)) {
        (void)(PEER(b, "cusparseSpGEMM_workEstimation", NUMERIC(b, s), &s->sizes[0], none) &&
               PEER(b, "cusparseSpGEMM_workEstimation", NUMERIC(b, s), &s->sizes[0], buffer(b, s, 0)) &&
               PEER(b, "cusparseSpGEMM_compute", NUMERIC(b, s), &s->sizes[1], none) &&
               PEER(b, "cusparseSpGEMM_compute", NUMERIC(b, s), &s->sizes[1], buffer(b, s, 1)) &&
               set_pointers(b, s, &p->result) && PEER(b, "cusparseSpGEMM_copy", NUMERIC(b, s)));
        PEER(b, "cusparseSpGEMM_destroyDescr", s->plan);
    }
}

static void cusparse_values(bench *b, problem *p, int algorithm)
{
    cusparse_product product = cusparse_operands(b, p, algorithm), *s = &product;
    size_t *sizes = s->sizes;
    void *none = NULL;
    if (!PEER(b, "cusparseSpGEMM_createDescr", &s->plan))
        return;
    defer_peer(b, "cusparseSpGEMM_destroyDescr", s->plan);
    (void)(PEER(b, "cusparseSpGEMMreuse_workEstimation", SYMBOLIC(b, s), &sizes[0], none) &&
           PEER(b, "cusparseSpGEMMreuse_workEstimation", SYMBOLIC(b, s), &sizes[0], buffer(b, s, 0)) &&
           PEER(b, "cusparseSpGEMMreuse_nnz", SYMBOLIC(b, s), &sizes[1], none, &sizes[2], none, &sizes[3],
                none) &&
           PEER(b, "cusparseSpGEMMreuse_nnz", SYMBOLIC(b, s), &sizes[1], buffer(b, s, 1), &sizes[2],
                buffer(b, s, 2), &sizes[3], buffer(b, s, 3)) &&
           set_pointers(b, s, &p->result) &&
           PEER(b, "cusparseSpGEMMreuse_copy", SYMBOLIC(b, s), &sizes[4], none) &&
           PEER(b, "cusparseSpGEMMreuse_copy", SYMBOLIC(b, s), &sizes[4], buffer(b, s, 4)));
    while (lap(b))
        PEER(b, "cusparseSpGEMMreuse_compute", NUMERIC(b, s));
}

#define ADDEND(b, general, m) (b)->one, general, (m)->entries, (m)->values, (m)->offsets, (m)->col_indices

static void cusparse_sum(bench *b, problem *p)
{
    allocate_result(b, p);
    const plait_storage *x = &p->left->storage, *y = &p->right->storage, *c = &p->result;
    void *general = NULL;
    size_t bytes = 0;
    int entries;
    PEER(b, "cusparseCreateMatDescr", &general);
    defer_peer(b, "cusparseDestroyMatDescr", general);
    PEER(b, "cusparse{S,D,C,Z}csrgeam2_bufferSizeExt", b->handle, x->rows, x->cols, ADDEND(b, general, x),
         ADDEND(b, general, y), general, c->values, c->offsets, c->col_indices, &bytes);
    void *work = work_buffer(b, bytes);
    while (lap(b)) {
        PEER(b, "cusparseXcsrgeam2Nnz", b->handle, x->rows, x->cols, general, x->entries, x->offsets,
             x->col_indices, general, y->entries, y->offsets, y->col_indices, general, c->offsets, &entries,
             work);
        PEER(b, "cusparse{S,D,C,Z}csrgeam2", b->handle, x->rows, x->cols, ADDEND(b, general, x),
             ADDEND(b, general, y), general, c->values, c->offsets, c->col_indices, work);
    }
}

/* ---- Rows ---- */

static void start_row(bench *b, problem *p)
{
    const double index = b->wide ? 8 : 4, value = (double)plait_type_size(b->type);
    p->entries = count_result(b, p, NULL, NULL);
    expect_that(b, is_right, p);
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
        plait_laps(b, p, values_only, true);
    while (!b->on_cpu && plait_turn(b, "any order"))
        plait_laps(b, p, values_only, false);
    while (b->on_cpu && !values_only && plait_turn(b, "against unsorted")) {
        against(b, "unsorted");
        plait_laps(b, p, false, true);
    }
    while (!values_only && peer_turn(b, MKL, "sorted"))
        mkl_laps(b, p, false, true);
    while (peer_turn(b, MKL, "unsorted")) {
        if (!values_only)
            aside(b);
        mkl_laps(b, p, values_only, false);
    }
    while (peer_turn(b, CUSPARSE, "default"))
        values_only ? cusparse_values(b, p, 0) : cusparse_whole(b, p);
    while (values_only && peer_turn(b, CUSPARSE, "any order"))
        cusparse_values(b, p, CUSPARSE_ANY_ORDER);
}

static void square(bench *b)
{
    const matrix *a = input_to_square(b);
    race_product(b, a, a->rows == a->cols ? a : transposed(b, a));
}

/* The two products of a Galerkin operator, at sizes that give them about as many products as a square has. */
static void multigrid(bench *b)
{
    const matrix *a = input_to_square(b);
    a = input_matrix(b, GENERAL, fmin(1, 3.0 * (double)a->entries / (double)b->entries));
    const matrix *p = prolongator(b, a), *r = transposed(b, p);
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

static void sum(bench *b)
{
    const matrix *a = input_matrix(b, GENERAL, b->size == LARGE ? 0.5 : 1);
    problem *p = host_memory(b, 1, sizeof *p);
    *p = (problem){.left = a, .is_sum = true};
    p->right = b->variant ? placed(b, a->rows, a->cols, listed_row,
                                   (derived){.starts = a->offsets, .labels = a->columns})
                          : placed(b, a->rows, a->cols, shaken_row, (derived){.x = a, .seed = b->seed});
    start_row(b, p);
    while (plait_turn(b, ""))
        plait_laps(b, p, false, true);
    while (peer_turn(b, MKL, ""))
        mkl_laps(b, p, false, false);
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
    *p = (problem){.left = a, .right = a->rows == a->cols ? a : transposed(b, a)};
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
      {"spgemm-dense", "A A into a dense matrix", into_dense, ON_MATRICES, 0},
      {"spadd", "C = A + B, with half of B's entries moved", sum, ON_MATRICES, 0},
      {"spadd-alike", "C = A + B, with equal patterns", sum, ON_MATRICES, 1});
