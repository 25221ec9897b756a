#include "support/triangles.h"

#include <inttypes.h>

static bool is_used(uint32_t flags, int64_t i, int64_t j)
{
    return i == j ? !(flags & PLAIT_UNIT) : (i > j) == ((flags & PLAIT_LOWER) != 0);
}

dense dense_triangle(plait_type type, int64_t n, layout l, uint32_t flags)
{
    const dense a = dense_random(type, n, n, l);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++)
            AT(a, i, j) = !is_used(flags, i, j) ? NAN
                          : i == j              ? 2 + AT(a, i, j)
                                                : AT(a, i, j) / sqrt((double)n);
    dense_upload(a);
    return a;
}

/* A solution is judged by its residual, element by element: a x = alpha b to within the rounding of a x. */
static void assert_solves(dense a, dense x, number alpha, dense b)
{
    const expectation e = expect_dense_product(1, a, x, 0, b);
    for (int64_t at = 0; at < b.rows * b.cols; at++)
        if (!is_close(b.type, e.values[at], alpha * b.values[at], 2 * e.bounds[at]))
            fail_test("row %" PRId64 " of right side %" PRId64 " is off by %g", at / b.cols, at % b.cols,
                      magnitude(e.values[at] - alpha * b.values[at]));
}

void check_triangle(plait_type type, int64_t n, int64_t sides, bool multiply)
{
    const uint32_t flags = (random_below(2) ? PLAIT_LOWER : PLAIT_UPPER) |
                           (random_below(3) ? 0 : PLAIT_UNIT) | (random_below(3) ? 0 : PLAIT_CONJUGATED);
    const layout a_layout = (layout)random_below(LAYOUT_COUNT), b_layout = (layout)random_below(LAYOUT_COUNT);
    const number alpha = random_below(3) ? random_number(type) : 1;
    const plait_scalar factor = scalar_at((plait_location)random_below(3), type, alpha);
    describe_case("%s, %c, %" PRId64 " x %" PRId64 ", flags %x, layouts %d %d", multiply ? "trmm" : "trsm",
                  type_letter(type), n, sides, flags, a_layout, b_layout);
    const dense a = dense_triangle(type, n, a_layout, flags), b = dense_random(type, n, sides, b_layout);
    const dense model = dense_viewed(a, flags);
    const expectation product = multiply ? expect_dense_product(alpha, model, b, 0, b) : expect_zeros(0, 0);
    for (method_walk w = {0}; next_method(&w);) {
        dense_upload(b);
        assert_ok((multiply ? plait_trmm : plait_trsm)(queue, factor, plait_view_as(a.view, flags), b.view));
        if (multiply)
            assert_dense(b, product);
        else
            assert_solves(model, dense_download(b), alpha, b);
    }
    free_fixtures(0);
}

void swap_model_rows(expectation e, int64_t i, int64_t other)
{
    for (int64_t j = 0; j < e.cols; j++) {
        const number held = AT(e, i, j);
        AT(e, i, j) = AT(e, other, j);
        AT(e, other, j) = held;
    }
}

void check_laswp(dense a, int64_t count)
{
    const uint32_t how = (uint32_t)random_below(3);
    const dense pivots = dense_filled(random_below(2) ? PLAIT_INT32 : PLAIT_INT64, count, 1,
                                      (layout)random_below(LAYOUT_COUNT), 0);
    describe_case("%" PRId64 " x %" PRId64 ", how %d", a.rows, a.cols, (int)how);
    const expectation e = expect_exactly(a);
    for (int64_t i = 0; i < count; i++) {
        const int64_t other = random_below(4) ? random_below(a.rows) : i;
        pivots.values[i] = (double)(other + (how == PLAIT_PIVOTS_RELATIVE ? -i : how == PLAIT_PIVOTS_FROM_1));
        swap_model_rows(e, i, other);
    }
    dense_upload(pivots);
    assert_ok(plait_laswp(queue, a.view, pivots.view, how));
    assert_dense(a, e);
    assert_ok(plait_laswp(queue, a.view, pivots.view, how | PLAIT_PIVOTS_BACKWARDS));
    assert_unchanged(a);
}
