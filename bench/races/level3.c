/* Dense level 3 and gemv against MKL, OpenBLAS and cuBLAS. Everything lies by columns. */
#include "race.h"

enum { GEMM, SYMM, HEMM, SYRK, HERK, SYR2K, HER2K, TRMM, TRSM, GEMV };
enum { CUBLAS_LOWER = 0, CUBLAS_LEFT = 0, CUBLAS_RIGHT = 1, CUBLAS_NON_UNIT = 0 };

/* c is m x n and the depth is k. A mirrored or triangular a is a lower triangle. */
typedef struct operation {
    int kind;
    int64_t m, n, k;
    uint32_t a_op, b_op; /* 0, or a transposition, conjugated for herk and her2k. */
    bool right;          /* For a triangle. */
    const dense *a, *b, *c;
} operation;

static bool is_hermitian(const operation *o)
{
    return o->kind == HEMM || o->kind == HERK || o->kind == HER2K;
}

static bool is_update(const operation *o)
{
    return o->kind >= SYRK && o->kind <= HER2K;
}

static number operand_element(const dense *a, uint32_t op, int64_t i, int64_t j)
{
    const number x = op ? element(a, j, i) : element(a, i, j);
    return op & PLAIT_CONJUGATED ? conj(x) : x;
}

static number term_of(const operation *o, int64_t i, int64_t j, int64_t k)
{
    if (o->kind == SYMM || o->kind == HEMM) {
        const number x = i >= k ? element(o->a, i, k) : element(o->a, k, i);
        return (o->kind == SYMM || i > k ? x : i == k ? creal(x) : conj(x)) * element(o->b, k, j);
    }
    if (!is_update(o))
        return operand_element(o->a, o->a_op, i, k) * operand_element(o->b, o->b_op, k, j);
    const number aj = operand_element(o->a, o->a_op, j, k), bj = operand_element(o->b, o->a_op, j, k);
    const number first = operand_element(o->a, o->a_op, i, k) * (is_hermitian(o) ? conj(bj) : bj);
    return o->kind < SYR2K ? first
                           : first + operand_element(o->b, o->a_op, i, k) * (is_hermitian(o) ? conj(aj) : aj);
}

static expected product_element(const void *context, int64_t i, int64_t j)
{
    const operation *o = context;
    if (is_update(o) && i < j)
        return (expected){element(o->c, i, j), 0};
    expected sum = {0, 0};
    for (int64_t k = 0; k < o->k; k++) {
        const number term = term_of(o, i, j, k);
        sum.value += term;
        sum.scale += magnitude(term);
    }
    sum.scale *= 1 + sqrt((double)o->k) / 64; /* Squares on the diagonal pile up rounding errors. */
    return sum;
}

static plait_status plait_product(bench *b, const operation *o)
{
    const plait_scalar one = plait_real(1), zero = plait_real(0);
    const plait_view x = plait_view_as(o->a->view, o->a_op), c = o->c->view;
    const plait_view y = plait_view_as(o->b->view, is_update(o) ? o->a_op : o->b_op);
    switch (o->kind) {
    case GEMM:
        return plait_gemm(b->q, one, x, y, zero, c);
    case GEMV:
        return plait_gemv(b->q, one, x, y, zero, c);
    case SYMM:
        return plait_symm(b->q, one, plait_symmetric(plait_lower(x)), y, zero, c);
    case HEMM:
        return plait_hemm(b->q, one, plait_hermitian(plait_lower(x)), y, zero, c);
    case SYRK:
    case HERK:
        return (o->kind == SYRK ? plait_syrk : plait_herk)(b->q, one, x, zero, plait_lower(c));
    default:
        return (o->kind == SYR2K ? plait_syr2k : plait_her2k)(b->q, one, x, y, zero, plait_lower(c));
    }
}

static int cblas_operation(uint32_t op)
{
    return !op ? CBLAS_NO_TRANS : op & PLAIT_CONJUGATED ? CBLAS_CONJ_TRANS : CBLAS_TRANS;
}

#define MATRIX(x) o->x->data, o->x->ld
#define CBLAS(name, ...) TYPED(b, PEER_AS(void, b, name, CBLAS_COL_MAJOR, __VA_ARGS__))

static void cblas_product(bench *b, const operation *o)
{
    const int op = cblas_operation(o->a_op);
    if (o->kind == GEMM)
        CBLAS("cblas_?gemm", op, cblas_operation(o->b_op), o->m, o->n, o->k, CBLAS_SCALAR(1), MATRIX(a),
              MATRIX(b), CBLAS_SCALAR(0), MATRIX(c));
    else if (o->kind == GEMV)
        CBLAS("cblas_?gemv", op, o->a->view.rows, o->a->view.cols, CBLAS_SCALAR(1), MATRIX(a), o->b->data, 1,
              CBLAS_SCALAR(0), o->c->data, 1);
    else if (!is_update(o))
        CBLAS(o->kind == SYMM ? "cblas_?symm" : "cblas_?hemm", CBLAS_LEFT, CBLAS_LOWER, o->m, o->n,
              CBLAS_SCALAR(1), MATRIX(a), MATRIX(b), CBLAS_SCALAR(0), MATRIX(c));
    else if (o->kind == SYRK)
        CBLAS("cblas_?syrk", CBLAS_LOWER, op, o->n, o->k, CBLAS_SCALAR(1), MATRIX(a), CBLAS_SCALAR(0),
              MATRIX(c));
    else if (o->kind == HERK)
        CBLAS("cblas_?herk", CBLAS_LOWER, op, o->n, o->k, (real)1, MATRIX(a), (real)0, MATRIX(c));
    else if (o->kind == SYR2K)
        CBLAS("cblas_?syr2k", CBLAS_LOWER, op, o->n, o->k, CBLAS_SCALAR(1), MATRIX(a), MATRIX(b),
              CBLAS_SCALAR(0), MATRIX(c));
    else
        CBLAS("cblas_?her2k", CBLAS_LOWER, op, o->n, o->k, CBLAS_SCALAR(1), MATRIX(a), MATRIX(b), (real)0,
              MATRIX(c));
}

/* A real one or zero is the first part of a complex one. */
static void cublas_product(bench *b, const operation *o)
{
    const int op = cuda_operation(o->a_op);
    if (o->kind == GEMM)
        PEER(b, "cublas?gemm_v2", b->handle, op, cuda_operation(o->b_op), o->m, o->n, o->k, b->one, MATRIX(a),
             MATRIX(b), b->zero, MATRIX(c));
    else if (o->kind == GEMV)
        PEER(b, "cublas?gemv_v2", b->handle, op, o->a->view.rows, o->a->view.cols, b->one, MATRIX(a),
             o->b->data, 1, b->zero, o->c->data, 1);
    else if (!is_update(o))
        PEER(b, o->kind == SYMM ? "cublas?symm_v2" : "cublas?hemm_v2", b->handle, CUBLAS_LEFT, CUBLAS_LOWER,
             o->m, o->n, b->one, MATRIX(a), MATRIX(b), b->zero, MATRIX(c));
    else if (o->kind < SYR2K)
        PEER(b, o->kind == SYRK ? "cublas?syrk_v2" : "cublas?herk_v2", b->handle, CUBLAS_LOWER, op, o->n,
             o->k, b->one, MATRIX(a), b->zero, MATRIX(c));
    else
        PEER(b, o->kind == SYR2K ? "cublas?syr2k_v2" : "cublas?her2k_v2", b->handle, CUBLAS_LOWER, op, o->n,
             o->k, b->one, MATRIX(a), MATRIX(b), b->zero, MATRIX(c));
}

static void race_turns(bench *b, const operation *o, plait_status (*ours)(bench *, const operation *),
                       void (*cblas)(bench *, const operation *), void (*cublas)(bench *, const operation *))
{
    while (plait_turn(b, ""))
        while (lap(b))
            ok(b, ours(b, o));
    for (peer who = MKL; who <= OPENBLAS; who++)
        while (peer_turn(b, who, ""))
            while (lap(b))
                cblas(b, o);
    while (peer_turn(b, CUBLAS, ""))
        while (lap(b))
            cublas(b, o);
}

/* `ops` has BLAS's letter for a, and for gemm also for b. The Hermitian routines of real types are the
 * symmetric ones. */
static void race_product(bench *b, const char *ops, int64_t m, int64_t n, int64_t k)
{
    operation o = {.kind = b->variant, .m = m, .n = n, .k = k};
    o.kind -= is_hermitian(&o) && !is_complex_type(b->type);
    o.a_op = ops[0] == 'N' ? 0 : PLAIT_TRANSPOSED | (is_hermitian(&o) ? PLAIT_CONJUGATED : 0);
    o.b_op = ops[1] == 'T' ? PLAIT_TRANSPOSED : 0;
    next_row(b, "%s %" PRId64 "x%" PRId64 "x%" PRId64, ops, m, n, k);
    if (!row_is_wanted(b))
        return;
    o.a = input(b, o.a_op ? k : m, o.a_op ? m : k, BY_COLUMN);
    if (is_update(&o))
        o.b = o.kind < SYR2K ? o.a : input(b, o.a->view.rows, o.a->view.cols, BY_COLUMN);
    else
        o.b = input(b, o.b_op ? n : k, o.b_op ? k : n, BY_COLUMN);
    o.c = (is_update(&o) ? updated : output)(b, m, n, BY_COLUMN);
    expect_elements(b, o.c, product_element, &o, 4 * k);
    set_work(b, (double)(o.a->bytes + (o.b == o.a ? 0 : o.b->bytes) + o.c->bytes),
             (o.b == o.a ? 1 : 2) * (double)m * (double)n * (double)k);
    race_turns(b, &o, plait_product, cblas_product, cublas_product);
}

static int64_t square_side(const bench *b)
{
    static const int64_t sides[2][SIZE_CLASSES] = {{512, 2048, 4096}, {48, 320, 2000}};
    return sides[b->on_cpu][b->size];
}

/* The long side of a matrix whose short one is 16. */
static int64_t skinny_length(const bench *b)
{
    return b->entries / (b->on_cpu ? 16 : 4);
}

static void square(bench *b)
{
    const int64_t n = square_side(b);
    race_product(b, b->variant == GEMM ? "NN" : "N", n, n, n);
    if (b->variant != SYMM && b->variant != HEMM)
        race_product(b, b->variant == GEMM ? "TT" : "T", n, n, n);
}

static void skinny_gemm(bench *b)
{
    const int64_t length = skinny_length(b) / 4, n = square_side(b);
    race_product(b, "TN", 16, 16, length);
    race_product(b, "NN", length, 16, 16);
    race_product(b, "NN", n, 8, n);
    race_product(b, "NN", n, n, 8);
}

static void skinny_update(bench *b)
{
    race_product(b, "T", 16, 16, skinny_length(b));
}

static void tall_update(bench *b)
{
    for (int64_t n = 32; n <= 512; n *= 4)
        race_product(b, "T", n, n, b->entries / n);
}

static void gemv(bench *b)
{
    const int64_t n = (int64_t)sqrt((double)b->entries), length = b->entries / 16;
    race_product(b, "N", n, 1, n);
    race_product(b, "T", n, 1, n);
    race_product(b, "N", length, 1, 16);
    race_product(b, "T", 16, 1, length);
}

/* ---- Triangles: c is updated in place ---- */

/* Checks a spread of elements of a x = y, or x a = y, where one of x and y is the result. */
static bool triangle_is_right(bench *b, const void *context)
{
    enum { SAMPLES = 4096 };
    const operation *o = context;
    const void *result = on_host(b, o->c->data, o->c->bytes);
    const void *x = o->kind == TRSM ? result : o->c->host, *y = o->kind == TRSM ? o->c->host : result;
    for (int s = 0; s < SAMPLES; s++) {
        const int64_t at =
            s == 0 ? o->c->count - 1 : (int64_t)(random_bits(b->seed, s) % (uint64_t)o->c->count);
        const int64_t i = at % o->m, j = at / o->m;
        expected sum = {0, 0};
        for (int64_t k = o->right ? j : 0; k < (o->right ? o->n : i + 1); k++) {
            const number term = o->right ? load(x, b->type, i + k * o->m) * element(o->a, k, j)
                                         : element(o->a, i, k) * load(x, b->type, k + j * o->m);
            sum.value += term;
            sum.scale += 2 * magnitude(term);
        }
        if (!is_close(b, load(y, b->type, at), sum))
            return false;
    }
    return true;
}

static plait_status plait_triangle(bench *b, const operation *o)
{
    const uint32_t side = o->right ? PLAIT_TRANSPOSED : 0;
    return (o->kind == TRSM ? plait_trsm : plait_trmm)(
        b->q, plait_real(1), plait_view_as(plait_lower(o->a->view), side), plait_view_as(o->c->view, side));
}

static void cblas_triangle(bench *b, const operation *o)
{
    CBLAS(o->kind == TRSM ? "cblas_?trsm" : "cblas_?trmm", o->right ? CBLAS_RIGHT : CBLAS_LEFT, CBLAS_LOWER,
          CBLAS_NO_TRANS, CBLAS_NON_UNIT, o->m, o->n, CBLAS_SCALAR(1), MATRIX(a), MATRIX(c));
}

static void cublas_triangle(bench *b, const operation *o)
{
    const int side = o->right ? CUBLAS_RIGHT : CUBLAS_LEFT;
    if (o->kind == TRSM)
        PEER(b, "cublas?trsm_v2", b->handle, side, CUBLAS_LOWER, cuda_operation(0), CUBLAS_NON_UNIT, o->m,
             o->n, b->one, MATRIX(a), MATRIX(c));
    else
        PEER(b, "cublas?trmm_v2", b->handle, side, CUBLAS_LOWER, cuda_operation(0), CUBLAS_NON_UNIT, o->m,
             o->n, b->one, MATRIX(a), MATRIX(c), MATRIX(c));
}

/* The triangle is so near the identity that repeated calls neither overflow nor underflow. */
static void race_triangle(bench *b, bool right, int64_t m, int64_t n)
{
    operation o = {.kind = b->variant, .m = m, .n = n, .k = right ? n : m, .right = right};
    next_row(b, "%s %" PRId64 "x%" PRId64, right ? "right" : "left", m, n);
    if (!row_is_wanted(b))
        return;
    o.a = input(b, o.k, o.k, BY_COLUMN);
    for (int64_t j = 0; j < o.k; j++)
        for (int64_t i = j; i < o.k; i++)
            store(o.a->host, b->type, i + j * o.k, (i == j) + element(o.a, i, j) / (double)(16 * o.k));
    upload(b, o.a);
    o.c = updated(b, m, n, BY_COLUMN);
    b->restore_after = 1000;
    expect_that(b, triangle_is_right, &o);
    set_work(b, (double)o.a->bytes / 2 + 2 * (double)o.c->bytes, (double)m * (double)n * (double)o.k);
    race_turns(b, &o, plait_triangle, cblas_triangle, cublas_triangle);
}

static void square_triangle(bench *b)
{
    race_triangle(b, false, square_side(b), square_side(b));
    race_triangle(b, true, square_side(b), square_side(b));
}

static void skinny_triangle(bench *b)
{
    race_triangle(b, true, skinny_length(b), 16);
    race_triangle(b, false, 16, skinny_length(b));
}

static void other_triangles(bench *b)
{
    race_triangle(b, false, square_side(b), 1);
    race_triangle(b, false, square_side(b), 32);
    race_triangle(b, false, 128, b->entries / 128);
    race_triangle(b, true, b->entries / 128, 128);
}

RACES({"gemm", "c = a b", square, HEADLINE, GEMM},
      {"gemm-skinny", "c = a b with a short side", skinny_gemm, 0, GEMM},
      {"gemv", "y = a x, dense", gemv, 0, GEMV}, {"symm", "c = a b, a symmetric", square, 0, SYMM},
      {"hemm", "c = a b, a Hermitian", square, 0, HEMM}, {"syrk", "c = a a'", square, 0, SYRK},
      {"herk", "c = a a*", square, 0, HERK}, {"syr2k", "c = a b' + b a'", square, 0, SYR2K},
      {"her2k", "c = a b* + b a*", square, 0, HER2K},
      {"syrk-skinny", "c = a' a, for 16 columns", skinny_update, 0, SYRK},
      {"herk-skinny", "c = a* a, for 16 columns", skinny_update, 0, HERK},
      {"syrk-tall", "c = a' a, for 32 to 512 columns", tall_update, 0, SYRK},
      {"trmm", "b = a b, a triangular", square_triangle, 0, TRMM},
      {"trmm-shapes", "the same with a short side", other_triangles, 0, TRMM},
      {"trsm", "dense triangular solve", square_triangle, 0, TRSM},
      {"trsm-skinny", "the same with a triangle of 16", skinny_triangle, 0, TRSM},
      {"trsm-shapes", "the same with a short side", other_triangles, 0, TRSM});
