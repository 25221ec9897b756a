#include "support/batches.h"

#include <inttypes.h>

#include "support/graph.h"

static operand random_operand(plait_type type, int64_t rows, int64_t cols, int64_t count, bool is_output)
{
    const arrangement how = random_below(8) == 0 && !is_output ? REPEATED : (arrangement)random_below(2);
    dense all = dense_random(type, rows, cols * count, random_layout());
    const size_t excess = (uintptr_t)all.memory & (plait_type_size(type) - 1);
    if (how == LISTED && has_graphs() && all.view.data) { /* There, listed members must be wholly aligned. */
        all.memory -= excess;
        all.view.data = (char *)all.view.data - excess;
        dense_upload(all);
    }
    return (operand){all, rows, cols, count, how, is_output || random_below(2) ? 0 : PLAIT_CONJUGATED};
}

/* A list names the members backwards. */
static int64_t first_column(const operand *x, int64_t member)
{
    return (x->how == SPACED ? member : x->how == LISTED ? x->count - 1 - member : 0) * x->cols;
}

static plait_batch batch_of(const operand *x)
{
    plait_view first = plait_view_as(x->all.view, x->flags);
    first.cols = x->cols;
    if (x->how != LISTED)
        return plait_spaced(first, first_column(x, 1) * first.col_stride);
    void **list = host_array(x->count, sizeof *list);
    for (int64_t i = 0; i < x->count; i++)
        list[i] = plait_block(x->all.view, 0, first_column(x, i), x->rows, x->cols).data;
    return plait_listed(first, device_copy(list, x->count, sizeof *list));
}

/* The model of a member of `all`, which is x's or a download of it. */
static dense member_model(const operand *x, dense all, int64_t member)
{
    dense d = {.type = all.type,
               .rows = x->rows,
               .cols = x->cols,
               .values = host_array(x->rows * x->cols, sizeof(number))};
    for (int64_t i = 0; i < x->rows; i++)
        for (int64_t j = 0; j < x->cols; j++)
            AT(d, i, j) = AT(all, i, first_column(x, member) + j);
    return dense_viewed(d, x->flags);
}

static void poison(const operand *x)
{
    for (int64_t k = 0; k < x->all.rows * x->all.cols; k++)
        x->all.values[k] = NAN;
    dense_upload(x->all);
}

group random_products(plait_type type, int64_t m, int64_t n, int64_t k, int64_t count)
{
    const group g = {random_operand(type, m, k, count, false),  random_operand(type, k, n, count, false),
                     random_operand(type, m, n, count, true),   random_factor(type),
                     random_below(2) ? 0 : random_factor(type), (plait_location)random_below(3)};
    if (g.alpha == 0)
        poison(&g.a);
    if (g.beta == 0)
        poison(&g.c);
    return g;
}

group random_solves(plait_type type, int64_t n, int64_t sides, int64_t count)
{
    group g = {.a = random_operand(type, n, n, count, false),
               .c = random_operand(type, n, sides, count, true),
               .alpha = random_factor(type),
               .where = (plait_location)random_below(3)};
    const bool lower = random_below(2), unit = random_below(3) == 0;
    g.a.flags |= (lower ? PLAIT_LOWER : PLAIT_UPPER) | (unit ? PLAIT_UNIT : 0);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n * count; j++) {
            const number z = AT(g.a.all, i, j);
            AT(g.a.all, i, j) = i == j % n             ? (unit ? NAN : 2 + z)
                                : (i > j % n) == lower ? z / (double)n
                                                       : NAN;
        }
    dense_upload(g.a.all);
    if (g.alpha == 0) {
        poison(&g.a);
        poison(&g.c);
    }
    return g;
}

static void assert_model(dense got, expectation e, int64_t member)
{
    for (int64_t k = 0; k < got.rows * got.cols; k++)
        if (!is_close(got.type, got.values[k], e.values[k], e.bounds[k]))
            fail_test("member %" PRId64 ", element %" PRId64 ": %g%+gi, not %g%+gi", member, k,
                      creal(got.values[k]), cimag(got.values[k]), creal(e.values[k]), cimag(e.values[k]));
}

/* A solve is judged by its residual: alpha b against a x. */
static void check_group(const group *g, bool solves)
{
    const dense all = dense_download(g->c.all);
    for (int64_t member = 0; member < g->c.count; member++) {
        const int mark = fixture_mark();
        const dense a = member_model(&g->a, g->a.all, member), before = member_model(&g->c, g->c.all, member);
        const dense after = member_model(&g->c, all, member);
        if (!solves) {
            assert_model(
                after,
                expect_dense_product(g->alpha, a, member_model(&g->b, g->b.all, member), g->beta, before),
                member);
        } else if (g->alpha == 0) {
            assert_model(after, expect_zeros(after.rows, after.cols), member);
        } else {
            const expectation e = expect_dense_product(1, a, after, 0, after);
            for (int64_t k = 0; k < e.rows * e.cols; k++) {
                before.values[k] *= g->alpha;
                e.bounds[k] *= 4;
            }
            assert_model(before, e, member);
        }
        free_fixtures(mark);
    }
}

static plait_status run_groups(const group *groups, int count, bool solves)
{
    plait_gemm_group *products = host_array(count, sizeof *products);
    plait_trsm_group *triangles = host_array(count, sizeof *triangles);
    for (int i = 0; i < count; i++) {
        const group *g = &groups[i];
        const plait_scalar alpha = scalar_at(g->where, g->c.all.type, g->alpha);
        dense_upload(g->c.all);
        if (solves)
            triangles[i] = (plait_trsm_group){g->c.count, alpha, batch_of(&g->a), batch_of(&g->c)};
        else
            products[i] = (plait_gemm_group){g->c.count,
                                             alpha,
                                             batch_of(&g->a),
                                             batch_of(&g->b),
                                             scalar_at(g->where, g->c.all.type, g->beta),
                                             batch_of(&g->c)};
    }
    if (count > 1)
        return solves ? plait_trsm_groups(queue, count, triangles)
                      : plait_gemm_groups(queue, count, products);
    return solves ? plait_trsm_batch(queue, triangles->count, triangles->alpha, triangles->a, triangles->b)
                  : plait_gemm_batch(queue, products->count, products->alpha, products->a, products->b,
                                     products->beta, products->c);
}

void check_groups(const group *groups, int count, bool solves)
{
    const operand *c = &groups->c;
    describe_case("%c, %d groups, the first with %" PRId64 " of %" PRId64 " x %" PRId64 " x %" PRId64,
                  type_letter(c->all.type), count, c->count, c->rows, c->cols, groups->a.cols);
    for (method_walk w = {0}; next_method(&w);) {
        assert_ok(run_groups(groups, count, solves));
        for (int i = 0; i < count; i++)
            check_group(&groups[i], solves);
    }
}
