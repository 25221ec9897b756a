/* Plain references that judge each contestant's result. */
#include <float.h>
#include <string.h>

#include "harness.h"

/* Rounding errors allowed, relative to the sum of the terms' magnitudes. Sums of random terms stay far below
 * this at any length, and one dropped term stays far above it unless a sum is very long. */
enum { ROUNDINGS = 64 };

/* The most steps that an element-wise reference may take. */
static const double reference_steps = 4e7;

enum { PARALLEL_FROM = 10000 };

typedef struct expectation {
    judge *is_right;
    const void *context;
} expectation;

/* Marks an expectation on the stack. */
static void is_expectation(bench *b, void *object)
{
    (void)b;
    (void)object;
}

void expect_that(bench *b, judge *is_right, const void *context)
{
    expectation *e = host_memory(b, 1, sizeof *e);
    *e = (expectation){is_right, context};
    defer(b, is_expectation, e);
}

bool all_expectations_hold(harness *h)
{
    const int mark = h->stack->count;
    int judged = 0;
    for (int i = 0; i < mark; i++) {
        if (h->stack->items[i].release != is_expectation)
            continue;
        const expectation *e = h->stack->items[i].object;
        const bool right = e->is_right(&h->b, e->context);
        release_to(h, h->stack, mark);
        if (!right)
            return false;
        judged++;
    }
    if (!judged)
        give_up(&h->b, "the race does not say what result to expect");
    return judged > 0;
}

bool is_close(const bench *b, number got, expected want)
{
    const bool single = is_single_type(b->type);
    const double rounding = single ? FLT_EPSILON * want.scale + FLT_MIN : DBL_EPSILON * want.scale + DBL_MIN;
    return magnitude(got - want.value) <= ROUNDINGS * rounding;
}

/* ---- Element by element ---- */

typedef struct elementwise {
    const dense *y;
    element_function *f;
    const void *context;
    int64_t cost;
} elementwise;

static bool elements_are_right(bench *b, const void *context)
{
    const elementwise *e = context;
    const dense *y = e->y;
    const void *got = on_host(b, y->data, y->bytes);
    /* One element at random from each group. An element costs a few steps even when it is a copy. */
    const int64_t group = 1 + (int64_t)((double)y->count * (double)(e->cost + 8) / reference_steps);
    bool right = true;
#pragma omp parallel for reduction(&& : right) if (y->count * e->cost > PARALLEL_FROM)
    for (int64_t first = 0; first < y->count; first += group) {
        const int64_t count = y->count - first < group ? y->count - first : group;
        const int64_t at = first + (int64_t)(random_bits(b->seed, first) % count);
        const int64_t across = at / y->ld, along = at % y->ld;
        const expected want =
            y->order == BY_ROW ? e->f(e->context, across, along) : e->f(e->context, along, across);
        double sum = 0;
        for (int64_t i = first; i < first + count; i++)
            sum += magnitude(load(got, b->type, i));
        right = right && isfinite(sum) && is_close(b, load(got, b->type, at), want);
    }
    return right;
}

void expect_elements(bench *b, const dense *y, element_function *f, const void *context, int64_t cost)
{
    elementwise *e = host_memory(b, 1, sizeof *e);
    *e = (elementwise){y, f, context, cost};
    expect_that(b, elements_are_right, e);
}

/* ---- Sparse products ---- */

static void add_term(expected *sum, number a, expected x)
{
    sum->value += a * x.value;
    /* Each addition rounds at the size of the sum so far, which shows when a huge term leads a very long row.
     */
    sum->scale += magnitude(a) * x.scale + magnitude(sum->value) / 4096;
}

/* Adds the terms of stored row i that fall in y[begin, end). */
static void add_row(plait_type type, const matrix *m, uint32_t flags, int64_t i, const expected *x,
                    expected *y, int64_t begin, int64_t end)
{
    const uint32_t part = flags & PLAIT_DIAGONAL;
    const bool mirrored = flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN);
    for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++) {
        const int64_t to = flags & PLAIT_TRANSPOSED ? m->columns[k] : i, from = i + m->columns[k] - to;
        const bool direct = to >= begin && to < end,
                   mirror = mirrored && from != to && from >= begin && from < end;
        if (!(direct || mirror) || (part & PLAIT_LOWER && from > to) || (part & PLAIT_UPPER && from < to) ||
            (flags & PLAIT_UNIT && from == to))
            continue;
        number a = load(m->values, type, k);
        a = flags & PLAIT_HERMITIAN && from == to ? creal(a) : flags & PLAIT_CONJUGATED ? conj(a) : a;
        if (direct)
            add_term(&y[to], a, x[from]);
        if (mirror)
            add_term(&y[from], flags & PLAIT_HERMITIAN ? conj(a) : a, x[to]);
    }
}

/* Each thread owns a piece of y, and reads every row that can reach it. */
expected *reference_product(bench *b, const matrix *m, uint32_t flags, const expected *x)
{
    const bool scatters = flags & (PLAIT_TRANSPOSED | PLAIT_SYMMETRIC | PLAIT_HERMITIAN);
    const int64_t n = flags & PLAIT_TRANSPOSED ? m->cols : m->rows, pieces = scatters ? thread_count() : 256;
    expected *y = host_memory(b, n, sizeof *y);
#pragma omp parallel for schedule(dynamic) if (m->entries > PARALLEL_FROM)
    for (int64_t piece = 0; piece < pieces; piece++) {
        const int64_t begin = n * piece / pieces, end = n * (piece + 1) / pieces;
        for (int64_t i = begin; i < end; i++)
            y[i] = flags & PLAIT_UNIT && i < m->rows && i < m->cols ? x[i] : (expected){0};
        for (int64_t i = scatters ? 0 : begin; i < (scatters ? m->rows : end); i++)
            add_row(b->type, m, flags, i, x, y, begin, end);
    }
    return y;
}

/* A random combination of a's columns, which lets one product judge them all. */
static expected *combine_columns(bench *b, const dense *a, const void *host)
{
    enum { WEIGHTS = 64, BAND = 256 };
    const plait_view *v = &a->view;
    double weights[WEIGHTS];
    for (int j = 0; j < WEIGHTS; j++)
        weights[j] = 1 + creal(random_number(PLAIT_DOUBLE, b->seed, j)) / 2;
    expected *sums = host_memory(b, v->rows, sizeof *sums);
#pragma omp parallel for if (a->count > PARALLEL_FROM)
    for (int64_t first = 0; first < v->rows; first += BAND) {
        const int64_t end = first + BAND < v->rows ? first + BAND : v->rows;
        memset(sums + first, 0, (end - first) * sizeof *sums);
        for (int64_t j = 0; j < v->cols; j++)
            for (int64_t i = first; i < end; i++) {
                const number term =
                    weights[j % WEIGHTS] * load(host, b->type, i * v->row_stride + j * v->col_stride);
                sums[i].value += term;
                sums[i].scale += magnitude(term);
            }
    }
    return sums;
}

static expected *combine_result(bench *b, const dense *a)
{
    return combine_columns(b, a, on_host(b, a->data, a->bytes));
}

static bool all_close(bench *b, const expected *got, const expected *want, int64_t n)
{
    bool right = true;
#pragma omp parallel for reduction(&& : right) if (n > PARALLEL_FROM)
    for (int64_t i = 0; i < n; i++)
        right = right && isfinite(want[i].scale) && is_close(b, got[i].value, want[i]);
    return right;
}

typedef struct equation {
    const matrix *m;
    uint32_t flags;
    const dense *unknown;
    const expected *known;
} equation;

static void expect_equation(bench *b, judge *is_right, equation e)
{
    equation *kept = host_memory(b, 1, sizeof *kept);
    *kept = e;
    expect_that(b, is_right, kept);
}

static bool product_is_right(bench *b, const void *context)
{
    const equation *e = context;
    return all_close(b, combine_result(b, e->unknown), e->known, e->unknown->view.rows);
}

void expect_product(bench *b, const matrix *m, uint32_t flags, const dense *x, const dense *y)
{
    const expected *product = reference_product(b, m, flags, combine_columns(b, x, x->host));
    expect_equation(b, product_is_right, (equation){m, flags, y, product});
}

static bool solution_is_right(bench *b, const void *context)
{
    const equation *e = context;
    return all_close(b, e->known, reference_product(b, e->m, e->flags, combine_result(b, e->unknown)),
                     e->m->rows);
}

void expect_solution(bench *b, const matrix *m, uint32_t flags, const dense *rhs, const dense *x)
{
    expect_equation(b, solution_is_right, (equation){m, flags, x, combine_columns(b, rhs, rhs->host)});
}
