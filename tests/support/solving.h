/* What the tests of triangular solves share. */
#ifndef SUPPORT_SOLVING_H
#define SUPPORT_SOLVING_H

#include <inttypes.h>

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

#endif
