/* What the tests of triangular solves share. */
#ifndef SUPPORT_SOLVING_H
#define SUPPORT_SOLVING_H

#include <inttypes.h>

#include "support/graph.h"
#include "support/sparse.h"

typedef enum preparation { UNPREPARED, ANALYSED, OPTIMIZED, PREPARATIONS } preparation;

static inline void prepare_solve(sparse a, uint32_t flags, preparation p, int64_t columns)
{
    if (p == ANALYSED)
        assert_ok(plait_analyse(queue, sparse_view(a, flags), PLAIT_FOR_SPSM(columns)));
    if (p == OPTIMIZED)
        assert_ok(plait_optimize(queue, sparse_view(a, flags), PLAIT_FOR_SPSM(columns), 1000));
}

/* Downloads x and checks that a x = alpha b, to within the backward error of substitution. */
static inline void assert_solves(triplets a, number alpha, dense b, dense x)
{
    const dense solution = dense_download(x);
    const expectation product = expect_sparse_product(1, a, solution, 0, solution);
    for (int64_t k = 0; k < b.rows * b.cols; k++) {
        const number wanted = alpha * b.values[k];
        const double bound = 2 * product.bounds[k] + rounding_bound(b.type, 2, magnitude(wanted));
        if (!(isfinite(bound) && is_close(b.type, product.values[k], wanted, bound)))
            fail_test("(a x)(%" PRId64 ", %" PRId64 ") is %g%+gi, not %g%+gi", k / b.cols, k % b.cols,
                      creal(product.values[k]), cimag(product.values[k]), creal(wanted), cimag(wanted));
    }
}

/* One solve with a random alpha, which is in place or has a conjugated b now and then. */
static inline void check_solve(sparse a, uint32_t flags, triplets viewed, int64_t columns, layout from,
                               layout to)
{
    const int mark = fixture_mark();
    const plait_type type = a.model.type;
    const number alpha = random_below(2) ? 1 : rounded_to(type, 1.5 + random_number(type));
    const uint32_t b_flags = random_below(4) ? 0 : PLAIT_CONJUGATED;
    const bool in_place = from == to && random_below(2);
    const dense b = dense_random(type, viewed.rows, columns, from);
    const dense x = in_place ? b : dense_filled(type, viewed.rows, columns, to, NAN);
    const plait_scalar factor = scalar_anywhere(type, alpha);
    before_checked_call();
    after_checked_call((columns == 1 ? plait_spsv : plait_spsm)(queue, factor, sparse_view(a, flags),
                                                                plait_view_as(b.view, b_flags), x.view));
    assert_solves(viewed, alpha, dense_viewed(b, b_flags), x);
    if (!in_place)
        assert_unchanged(b);
    free_fixtures(mark);
}

#endif
