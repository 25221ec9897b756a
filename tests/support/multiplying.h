/* What the tests of products between sparse and dense operands share. */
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

typedef plait_status multiplier(plait_queue *, plait_scalar, plait_sparse_view, plait_view, plait_scalar,
                                plait_view);

/* plait_spmv or plait_spmm, with random factors in random places, and now and then a conjugated b. */
void check_multiply(multiplier *call, plait_sparse_view a, triplets viewed, dense b, layout result);

/* Samples, and compares every stored value. c's model is then what the device holds. Bits 0 and 1 of
 * `conjugates` are for a and b. */
void check_sampled(sparse c, uint32_t flags, number alpha, dense a, dense b, number beta,
                   uint32_t conjugates);

#endif
