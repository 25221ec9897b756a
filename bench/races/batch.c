/* Batches of small square products and solves, column-major, against MKL's and cuBLAS's batched routines. */
#include "race.h"

enum { SPACED, LISTED, TRANSPOSED };

typedef struct members {
    int64_t n, count; /* Member i is columns i n to (i + 1) n of each operand. */
    const dense *a, *b, *c;
    bool transposed; /* a, and for a solve also the side. */
    void *lists[3];
} members;

static void *member_list(bench *b, const members *m, const dense *x)
{
    char **list = host_memory(b, m->count, sizeof *list);
    for (int64_t i = 0; i < m->count; i++)
        list[i] = (char *)x->data + i * (x->bytes / m->count);
    return on_device(b, list, m->count * (int64_t)sizeof *list);
}

static members members_of(bench *b, int64_t n, bool solves)
{
    members m = {.n = n, .count = b->entries / (n * n) + 1, .transposed = b->variant == TRANSPOSED};
    next_row(b, "n=%" PRId64, n);
    m.a = input(b, n, n * m.count, BY_COLUMN);
    m.b = (solves ? updated : input)(b, n, n * m.count, BY_COLUMN);
    m.c = solves ? m.b : output(b, n, n * m.count, BY_COLUMN);
    m.lists[0] = member_list(b, &m, m.a);
    m.lists[1] = member_list(b, &m, m.b);
    m.lists[2] = member_list(b, &m, m.c);
    return m;
}

static plait_batch batch_of(const bench *b, const members *m, int operand, uint32_t flags)
{
    const dense *x = operand == 0 ? m->a : operand == 1 ? m->b : m->c;
    const plait_view first = plait_view_as(plait_block(x->view, 0, 0, m->n, m->n), flags);
    return b->variant == LISTED ? plait_listed(first, m->lists[operand]) : plait_spaced(first, m->n * m->n);
}

static expected product_element(const void *context, int64_t i, int64_t j)
{
    const members *m = context;
    const int64_t first = j - j % m->n;
    expected sum = {0};
    for (int64_t k = 0; k < m->n; k++) {
        const number a = m->transposed ? element(m->a, k, first + i) : element(m->a, i, first + k);
        sum.value += a * element(m->b, k, j);
        sum.scale += magnitude(a) * magnitude(element(m->b, k, j));
    }
    return sum;
}

static void gemm_row(bench *b, int64_t n)
{
    const members m = members_of(b, n, false);
    const uint32_t flags = m.transposed ? PLAIT_TRANSPOSED : 0;
    const int64_t size = n * n, op = m.transposed ? CBLAS_TRANS : CBLAS_NO_TRANS, plain = CBLAS_NO_TRANS;
    expect_elements(b, m.c, product_element, &m, n);
    set_work(b, 3 * (double)m.c->bytes, 2.0 * (double)(m.c->count * n));

    while (plait_turn(b, ""))
        while (lap(b))
            ok(b, plait_gemm_batch(b->q, m.count, plait_real(1), batch_of(b, &m, 0, flags),
                                   batch_of(b, &m, 1, 0), plait_real(0), batch_of(b, &m, 2, 0)));
    while (b->variant != LISTED && peer_turn(b, MKL, "strided"))
        while (lap(b))
            TYPED(b, PEER_AS(void, b, "cblas_?gemm_batch_strided", CBLAS_COL_MAJOR, op, plain, n, n, n,
                             CBLAS_SCALAR(1), m.a->data, n, size, m.b->data, n, size, CBLAS_SCALAR(0),
                             m.c->data, n, size, m.count));
    /* With one group, an array of either width of integer is the address of a wide one. */
    while (peer_turn(b, MKL, "listed"))
        while (lap(b))
            PEER_AS(void, b, "cblas_?gemm_batch", CBLAS_COL_MAJOR, &op, &plain, &n, &n, &n, b->one,
                    m.lists[0], &n, m.lists[1], &n, b->zero, m.lists[2], &n, 1, &m.count);
    while (b->variant != LISTED && peer_turn(b, CUBLAS, "strided"))
        while (lap(b))
            PEER(b, "cublas?gemmStridedBatched", b->handle, cuda_operation(flags), 0, n, n, n, b->one,
                 m.a->data, n, size, m.b->data, n, size, b->zero, m.c->data, n, size, m.count);
    while (peer_turn(b, CUBLAS, "listed"))
        while (lap(b))
            PEER(b, "cublas?gemmBatched", b->handle, cuda_operation(flags), 0, n, n, n, b->one, m.lists[0], n,
                 m.lists[1], n, b->zero, m.lists[2], n, m.count);
}

/* Substitution, for one element: of a x = b, or if transposed of x a' = b. */
static expected solved_element(const void *context, int64_t i, int64_t j)
{
    enum { LARGEST = 256 };
    const members *m = context;
    const int64_t first = j - j % m->n, last = m->transposed ? j - first : i;
    number x[LARGEST];
    x[0] = 0;
    for (int64_t r = 0; r <= last; r++) {
        number sum = m->transposed ? element(m->b, i, first + r) : element(m->b, r, j);
        for (int64_t k = 0; k < r; k++)
            sum -= element(m->a, r, first + k) * x[k];
        x[r] = sum / element(m->a, r, first + r);
    }
    return (expected){x[last], 2};
}

/* Close enough to the identity that thousands of solves in a row stay in range. */
static void tame_triangles(bench *b, const members *m)
{
#pragma omp parallel for
    for (int64_t j = 0; j < m->n * m->count; j++)
        for (int64_t i = 0, diagonal = j % m->n; i < m->n; i++)
            store(m->a->host, b->type, j * m->n + i, (i == diagonal) + element(m->a, i, j) / 1024);
    upload(b, m->a);
    b->restore_after = 4096;
}

static void trsm_row(bench *b, int64_t n)
{
    const members m = members_of(b, n, true);
    const uint32_t flags = m.transposed ? PLAIT_TRANSPOSED : 0;
    const int64_t side = m.transposed ? CBLAS_RIGHT : CBLAS_LEFT,
                  op = m.transposed ? CBLAS_TRANS : CBLAS_NO_TRANS;
    const int64_t size = n * n, lower = CBLAS_LOWER, diagonal = CBLAS_NON_UNIT;
    tame_triangles(b, &m);
    expect_elements(b, m.b, solved_element, &m, n * n / 4);
    set_work(b, (b->on_cpu ? 1.5 : 2.5) * (double)m.b->bytes, (double)(m.b->count * n));

    while (plait_turn(b, ""))
        while (lap(b))
            ok(b, plait_trsm_batch(b->q, m.count, plait_real(1), batch_of(b, &m, 0, PLAIT_LOWER),
                                   batch_of(b, &m, 1, flags)));
    while (b->variant != LISTED && peer_turn(b, MKL, "strided"))
        while (lap(b))
            TYPED(b, PEER_AS(void, b, "cblas_?trsm_batch_strided", CBLAS_COL_MAJOR, side, lower, op, diagonal,
                             n, n, CBLAS_SCALAR(1), m.a->data, n, size, m.b->data, n, size, m.count));
    while (peer_turn(b, MKL, "listed"))
        while (lap(b))
            PEER_AS(void, b, "cblas_?trsm_batch", CBLAS_COL_MAJOR, &side, &lower, &op, &diagonal, &n, &n,
                    b->one, m.lists[0], &n, m.lists[1], &n, 1, &m.count);
    while (peer_turn(b, CUBLAS, "listed"))
        while (lap(b))
            PEER(b, "cublas?trsmBatched", b->handle, side - CBLAS_LEFT, 0, cuda_operation(flags), 0, n, n,
                 b->one, m.lists[0], n, m.lists[1], n, m.count);
}

/* Sides end with 0. */
static void run_rows(bench *b, void (*row)(bench *, int64_t), const int *sides)
{
    for (; *sides; sides++)
        row(b, *sides);
}

static void small_products(bench *b)
{
    run_rows(b, gemm_row,
             b->on_cpu ? (const int[]){4, 5, 8, 12, 16, 23, 32, 0} : (const int[]){3, 4, 6, 8, 11, 16, 0});
}

static void larger_products(bench *b)
{
    run_rows(b, gemm_row, b->on_cpu ? (const int[]){48, 100, 200, 0} : (const int[]){20, 24, 32, 64, 128, 0});
}

static void small_solves(bench *b)
{
    run_rows(b, trsm_row,
             b->on_cpu ? (const int[]){4, 5, 8, 12, 16, 23, 32, 0}
                       : (const int[]){3, 5, 8, 16, 23, 32, 64, 0});
}

static void larger_solves(bench *b)
{
    run_rows(b, trsm_row, (const int[]){b->on_cpu ? 64 : 80, 128, 256, 0});
}

RACES({"batch-gemm", "C = A B for many small members", small_products, 0, SPACED},
      {"batch-gemm-listed", "the same, through lists of pointers", small_products, 0, LISTED},
      {"batch-gemm-transposed", "C = A' B for many small members", small_products, 0, TRANSPOSED},
      {"batch-gemm-larger", "C = A B for members of middling size", larger_products, 0, SPACED},
      {"batch-trsm", "L X = B for many small members", small_solves, 0, SPACED},
      {"batch-trsm-listed", "the same, through lists of pointers", small_solves, 0, LISTED},
      {"batch-trsm-right", "X L' = B for many small members", small_solves, 0, TRANSPOSED},
      {"batch-trsm-larger", "L X = B for members of middling size", larger_solves, 0, SPACED});
