/* The cases of sparse products, solves and factorizations. */
#include "property.h"
#include "support/factoring.h"
#include "support/graph.h"
#include "support/multiplying.h"
#include "support/spgemm.h"

static operand_view draw_operand(plait_type type, int64_t rows, int64_t cols, int64_t work)
{
    const triplets t = draw_pattern(type, rows, cols, work);
    return draw_stored(t, draw_view(rows == cols));
}

static operand_view draw_any_operand(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sparse_sides(work, 2, s);
    return draw_operand(type, s[0], s[1], work);
}

/* Makes the handle as new, and prepares it at any level, now and then for another number of columns too.
 * The first call after the right preparation is captured. True if it has to be told of new values. */
static bool draw_preparation(operand_view a, plait_purpose purpose, int64_t columns)
{
    bool optimized = false;
    captures_next_call = false;
    assert_ok(plait_sparse_replace(queue, a.stored.handle, a.stored.storage));
    for (int64_t turns = one_in(4) ? 0 : 1 + one_in(4); turns > 0; turns--) {
        const plait_use use = plait_use_for(purpose, one_in(8) ? draw_between(1, 40) : at_least_1(columns));
        const bool optimizes = !one_in(3);
        const int64_t calls = one_in(4) ? draw_between(1, 100) : 100000;
        assert_ok(optimizes ? plait_optimize(queue, a.view, use, calls) : plait_analyse(queue, a.view, use));
        optimized |= optimizes;
        captures_next_call = use.columns == columns;
    }
    return optimized;
}

/* Changes the values in a way that keeps a diagonal dominant: in place, or as a new array. */
static void change_values(operand_view *a, bool optimized)
{
    sparse *s = &a->stored;
    for (int64_t k = 0; k < s->model.count; k++)
        s->model.at[k].value *= s->model.at[k].row == s->model.at[k].col ? 2 : -1;
    const bool moves = one_in(3);
    const int64_t count = s->storage.entries * s->storage.block * s->storage.block;
    const size_t size = plait_type_size(s->model.type);
    if (moves)
        s->storage.values = device_copy(host_array(count, size), count, size);
    sparse_upload(*s);
    if (moves)
        assert_ok(plait_sparse_set_values(queue, s->handle, s->storage.values));
    else if (optimized)
        assert_ok(plait_values_changed(queue, s->handle));
}

/* Now and then b has a NaN, which must reach only the rows that store its column. */
static void check_products(multiplier *call, operand_view a, int64_t columns)
{
    triplets viewed = model_of(a);
    const dense b = draw_input(viewed.type, viewed.cols, columns);
    if (one_in(4) && b.rows * b.cols > 0 && b.view.row_stride != 0 && b.view.col_stride != 0) {
        b.values[one_in(2) ? random_below(2) * (b.rows * b.cols - 1) : random_below(b.rows * b.cols)] = NAN;
        dense_upload(b);
    }
    for (method_walk w = {0}; next_method(&w);) {
        const bool optimized = draw_preparation(a, PLAIT_MULTIPLY, columns);
        check_multiply(call, a.view, viewed, b, random_layout());
        if (one_in(3)) {
            change_values(&a, optimized);
            viewed = model_of(a);
            check_multiply(call, a.view, viewed, b, random_layout());
        }
    }
}

void spmv_case(plait_type type, int64_t work)
{
    check_products(plait_spmv, draw_any_operand(type, work), 1);
}

static int64_t draw_columns(void)
{
    return draw_side(one_in(10) ? 300 : draw_between(2, 40));
}

void spmm_case(plait_type type, int64_t work)
{
    const int64_t columns = draw_columns();
    check_products(plait_spmm, draw_any_operand(type, 1 + 4 * work / (columns + 4)), columns);
}

void sddmm_case(plait_type type, int64_t work)
{
    const int64_t depth = draw_columns();
    const operand_view c = draw_any_operand(type, 1 + 4 * work / (depth + 4));
    const triplets viewed = model_of(c);
    const dense a = draw_input(type, viewed.rows, depth), b = draw_input(type, depth, viewed.cols);
    for (method_walk w = {0}; next_method(&w);) {
        const number alpha = random_factor(type), beta = random_factor(type);
        assert_ok(plait_sparse_replace(queue, c.stored.handle, c.stored.storage));
        check_sampled(c.stored, c.flags, alpha, a, b, beta, (uint32_t)random_below(4));
    }
}

/* ---- Solves and factorizations ---- */

static triplets draw_square(plait_type type, int64_t work)
{
    int64_t side;
    draw_sparse_sides(work, 1, &side);
    return draw_pattern(type, side, side, work);
}

/* A unit diagonal dominates too. */
static operand_view draw_triangle(triplets t)
{
    uint32_t flags = draw_view(false) & ~(uint32_t)(PLAIT_DIAGONAL | PLAIT_UNIT);
    flags |= one_in(20) ? PLAIT_DIAGONAL : one_in(2) ? PLAIT_LOWER : PLAIT_UPPER;
    flags |= one_in(4) ? PLAIT_UNIT : 0;
    if (one_in(3))
        t = triplets_viewed(t, flags & PLAIT_DIAGONAL);
    double *pivots = host_array(t.rows, sizeof *pivots);
    for (int64_t k = 0; k < t.count; k++)
        pivots[t.at[k].row] += magnitude(t.at[k].value);
    for (int64_t k = 0; flags & PLAIT_UNIT && k < t.count; k++)
        t.at[k].value /= 1 + pivots[t.at[k].row];
    return draw_stored(t, flags);
}

void solve_case(plait_type type, int64_t work)
{
    const int64_t columns = one_in(2) ? 1 : draw_columns();
    operand_view a = draw_triangle(triplets_dominant(draw_square(type, 1 + 4 * work / (columns + 3))));
    for (method_walk w = {0}; next_method(&w);) {
        const bool optimized = draw_preparation(a, PLAIT_SOLVE, columns);
        const layout from = random_layout(), to = one_in(2) ? from : random_layout();
        check_solve(a.stored, a.flags, model_of(a), columns, from, to);
        if (one_in(3)) {
            change_values(&a, optimized);
            check_solve(a.stored, a.flags, model_of(a), columns, to, from);
        }
    }
}

void pivot_case(plait_type type, int64_t work)
{
    triplets t = draw_square(type, work);
    if (!one_in(4)) {
        t = triplets_dominant(t);
        for (int64_t k = 0; k < t.count; k++)
            t.at[k].value = one_in(t.rows) ? 0 : t.at[k].value;
    }
    const operand_view a = draw_triangle(t);
    const triplets viewed = triplets_merged(model_of(a));
    int64_t row = 0;
    for (int64_t k = 0; k < viewed.count; k++)
        row += viewed.at[k].row == row && viewed.at[k].col == row && viewed.at[k].value != 0;
    draw_preparation(a, PLAIT_SOLVE, 1);
    const plait_location where = one_in(2) ? PLAIT_ON_HOST : PLAIT_ON_DEVICE;
    const plait_scalar place = result_place(where, one_in(2) ? PLAIT_INT32 : PLAIT_INT64);
    assert_refused(plait_zero_pivot(queue, a.view, place),
                   row < t.rows && where == PLAIT_ON_HOST ? PLAIT_SINGULAR : PLAIT_OK, "");
    assert_int_equal((int64_t)creal(result_in(place)), row < t.rows ? row : -1);
}

/* The oracle's time grows as the square of a row's length, so long rows lose their far entries. */
static triplets with_rows_cut(triplets t, int64_t longest)
{
    triplets cut = triplets_empty(t.type, t.rows, t.cols);
    int64_t *lengths = host_array(t.rows, sizeof *lengths);
    for (int64_t k = t.count - 1; k >= 0; k--)
        if (lengths[t.at[k].row]++ < longest)
            triplets_add(&cut, t.at[k].row, t.at[k].col, t.at[k].value);
    return cut;
}

void factor_case(plait_type type, int64_t work)
{
    const bool cholesky = one_in(2);
    const triplets t = definite(with_rows_cut(draw_square(type, 1 + work / 4), draw_between(8, 300)));
    if (one_in(3)) {
        const bool wide = one_in(2);
        const storing s = {.base = (int)random_below(2), .wide_offsets = wide, .wide_indices = wide};
        for (method_walk w = {0}; next_method(&w);)
            check_both_ways(t, s, cholesky);
        return;
    }
    uint32_t flags = draw_view(true) & ~(uint32_t)PLAIT_UNIT;
    if (cholesky && (flags & (PLAIT_DIAGONAL | PLAIT_SYMMETRIC | PLAIT_HERMITIAN)) == PLAIT_UPPER)
        flags ^= PLAIT_DIAGONAL;
    operand_view a = draw_stored(t, flags);
    for (method_walk w = {0}; next_method(&w);) {
        plait_sparse *f = new_factor(a.view, cholesky, NULL);
        if (one_in(3)) {
            change_values(&a, false);
            assert_ok(plait_refactor(queue, f, a.view, NULL));
        }
        assert_factors(triplets_download(f), model_of(a), cholesky);
    }
}

/* ---- Products and sums ---- */

typedef struct drawn_terms {
    plait_terms terms;
    terms_model model;
    int64_t rows, cols;
} drawn_terms;

static const triplets *kept_model(operand_view a)
{
    triplets *t = host_array(1, sizeof *t);
    *t = model_of(a);
    return t;
}

static int64_t products_of(const triplets *a, const triplets *b)
{
    int64_t *lengths = host_array(b->rows, sizeof *lengths), products = 0;
    for (int64_t k = 0; k < b->count; k++)
        lengths[b->at[k].row]++;
    for (int64_t k = 0; k < a->count; k++)
        products += lengths[a->at[k].col];
    return products;
}

/* Factors are drawn again, and smaller, until their product is in proportion to the work. */
static drawn_terms draw_terms(plait_type type, int64_t work, bool is_product)
{
    for (int64_t entries = work;; entries = 1 + entries / 3) {
        int64_t s[3];
        draw_sparse_sides(entries, 3, s);
        const operand_view a = draw_operand(type, s[0], s[1], entries);
        drawn_terms t = {
            .terms.a = a.view, .model.a = kept_model(a), .rows = s[0], .cols = s[1 + is_product]};
        if (is_product) {
            const operand_view b =
                s[0] == s[1] && s[1] == s[2] && one_in(4) ? a : draw_operand(type, s[1], s[2], entries);
            t.terms.b = b.view;
            t.model.b = kept_model(b);
            if (products_of(t.model.a, t.model.b) > 12 * work + 1000)
                continue;
        }
        if (!is_product || one_in(3)) {
            const operand_view d =
                t.cols == s[1] && one_in(6) ? a : draw_operand(type, t.rows, t.cols, entries);
            t.terms.d = d.view;
            t.model.d = kept_model(d);
        }
        t.terms.alpha = scalar_anywhere(type, t.model.alpha = random_factor(type));
        t.terms.beta = scalar_anywhere(type, t.model.beta = random_factor(type));
        return t;
    }
}

static storing draw_result(void)
{
    storing kind = {.format = one_in(4) ? PLAIT_FORMAT_CSC : PLAIT_FORMAT_CSR};
    kind.base = (int)random_below(2);
    kind.wide_indices = one_in(2);
    kind.wide_offsets = kind.wide_indices != one_in(4);
    return kind;
}

static void check_terms(drawn_terms t)
{
    for (method_walk w = {0}; next_method(&w);)
        check_stages(t.terms, t.model, draw_result());
}

void spgemm_case(plait_type type, int64_t work)
{
    check_terms(draw_terms(type, 1 + work / 4, true));
}

void spadd_case(plait_type type, int64_t work)
{
    check_terms(draw_terms(type, 1 + work / 2, false));
}

void masked_case(plait_type type, int64_t work)
{
    drawn_terms t = draw_terms(type, 1 + work / 4, !one_in(4));
    const triplets mask = draw_pattern(type, t.rows, t.cols, work);
    plait_sparse *c = sparse_store(mask, draw_result()).handle;
    t.model.masked = true;
    for (method_walk w = {0}; next_method(&w);) {
        if (t.model.b && one_in(2))
            assert_ok(plait_terms_analyse(queue, t.terms, c));
        poison_values(c);
        assert_ok(plait_terms_values(queue, t.terms, c));
        assert_terms_at(__FILE__, __LINE__, c, t.model);
    }
}

void dense_result_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sides(work, 2, s);
    const int64_t inner = draw_side(1 + work / at_least_1(s[1])), entries = 1 + 8 * work / (8 + s[1]);
    const operand_view a = draw_operand(type, s[0], inner, entries),
                       b = draw_operand(type, inner, s[1], 1 + work / 4);
    const uint32_t part = one_in(3) ? (one_in(2) ? PLAIT_LOWER : PLAIT_UPPER) : 0;
    for (method_walk w = {0}; next_method(&w);)
        check_dense_result(a.view, b.view, model_of(a), model_of(b), random_layout(), part);
}
