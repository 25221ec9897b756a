/* What the tests of products with a vector share. */
#ifndef SUPPORT_MULTIPLYING_H
#define SUPPORT_MULTIPLYING_H

#include "support/sparse.h"

typedef enum analysis_level { NO_ANALYSIS, STRUCTURE_ONLY, WITH_VALUES, ANALYSIS_LEVELS } analysis_level;

static inline void prepare_spmv(plait_sparse_view a, analysis_level level)
{
    if (level == STRUCTURE_ONLY)
        assert_ok(plait_analyse(queue, a, PLAIT_FOR_SPMV));
    if (level == WITH_VALUES)
        assert_ok(plait_optimize(queue, a, PLAIT_FOR_SPMV, 100000));
}

static inline void spmv_by_value(number alpha, plait_sparse_view a, dense x, number beta, dense y)
{
    assert_ok(plait_spmv(queue, plait_complex(creal(alpha), cimag(alpha)), a, x.view,
                         plait_complex(creal(beta), cimag(beta)), y.view));
}

/* Multiplies by a random x into a y full of NaN, and compares with `viewed`. */
static inline void assert_multiplies(plait_sparse_view a, triplets viewed)
{
    const dense x = dense_random(viewed.type, viewed.cols, 1, BY_COLUMNS);
    const dense y = dense_filled(viewed.type, viewed.rows, 1, BY_COLUMNS, NAN);
    spmv_by_value(1, a, x, 0, y);
    assert_dense(y, expect_sparse_product(1, viewed, x, 0, y));
}

#endif
