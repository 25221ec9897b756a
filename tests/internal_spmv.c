/* What plait_spmv and its analyses allocate. */
#include "support/multiplying.h"
#include "support/ration.h"

/* On a new queue and handle, so that nothing kept hides a leak. */
static plait_status multiply_within(int allocations, sparse given, uint32_t flags, analysis_level level,
                                    dense x, dense y)
{
    plait_queue *q = NULL;
    plait_sparse *a = NULL;
    assert_ok(plait_queue_create(&q, "cpu"));
    assert_ok(plait_sparse_create(q, &a, given.storage));
    const plait_sparse_view view = {a, flags, 0};
    plait_status status = PLAIT_OK;
    begin_ration(allocations);
    if (level != NO_ANALYSIS)
        status = level == WITH_VALUES ? plait_optimize(q, view, PLAIT_FOR_SPMV, 1000)
                                      : plait_analyse(q, view, PLAIT_FOR_SPMV);
    if (status == PLAIT_OK && level != NO_ANALYSIS) {
        budget = 0;
        assert_ok(plait_spmv(q, plait_real(1), view, x.view, plait_real(0), y.view));
        assert_int_equal(budget, 0);
    } else if (status == PLAIT_OK) {
        status = plait_spmv(q, plait_real(1), view, x.view, plait_real(0), y.view);
    }
    plait_sparse_destroy(a);
    plait_queue_destroy(q);
    end_ration();
    return status;
}

DEFINE_TEST(every_allocation_may_fail_and_none_follows_an_analysis)
{
    static const uint32_t views[] = {PLAIT_CONJUGATED, PLAIT_TRANSPOSED, PLAIT_HERMITIAN | PLAIT_LOWER};
    const triplets t = triplets_random(PLAIT_COMPLEX_DOUBLE, 3000, 3000, 7, BANDED);
    const dense x = dense_random(t.type, t.cols, 1, BY_STRIDES),
                y = dense_random(t.type, t.rows, 1, BY_STRIDES);
    for (int n = 0; n < 2 * COUNT(views) * ANALYSIS_LEVELS; n++) {
        const sparse a = sparse_store(t, all_storings[n % 2 * 3]);
        const uint32_t flags = views[n / 2 % COUNT(views)];
        plait_status status = PLAIT_NO_MEMORY;
        describe_case("case %d", n);
        for (int allocations = 0; status == PLAIT_NO_MEMORY; allocations++)
            status = multiply_within(allocations, a, flags, (analysis_level)(n / 2 / COUNT(views)), x, y);
        assert_ok(status);
        assert_dense(y, expect_sparse_product(1, triplets_viewed(t, flags), x, 0, y));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(every_allocation_may_fail_and_none_follows_an_analysis)};
    return RUN_TESTS(tests, argc, argv);
}
