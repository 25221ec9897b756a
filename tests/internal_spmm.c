/* What sparse times dense, sampled products and factorizations allocate. */
#include <limits.h>

#include "support/ration.h"
#include "support/sparse.h"

enum { SIDE = 600, COLUMNS = 20, WAYS = 6 };

static plait_status compute_somehow(plait_queue *q, int way, plait_sparse *a, plait_view x, plait_view y,
                                    plait_sparse **f)
{
    const plait_scalar one = plait_real(1);
    const plait_pivoting lenient = {.breakdown = PLAIT_HOST(&(int64_t){0})};
    switch (way) {
    case 0:
        return plait_spmm(q, one, plait_whole(a), x, one, y);
    case 1:
        return plait_spmm(q, one, plait_trans(a), x, one, y);
    case 2:
        return plait_optimize(q, plait_trans(a), PLAIT_FOR_SPMM(COLUMNS), 100);
    case 3:
        return plait_sddmm(q, one, x, plait_trans(y), one, plait_lower(a));
    case 4:
        return plait_ilu0(q, f, plait_whole(a), &lenient);
    default:
        return plait_ic0(q, f, plait_whole(a), &lenient);
    }
}

/* On a new queue and handle, so that nothing kept hides a leak. */
static plait_status compute_within(int allocations, int way, sparse given, dense x, dense y)
{
    plait_queue *q = NULL;
    plait_sparse *a = NULL, *f = NULL;
    assert_ok(plait_queue_create(&q, "cpu"));
    assert_ok(plait_prefer_methods(q, "scheduled,windows"));
    assert_ok(plait_sparse_create(q, &a, given.storage));
    dense_upload(y);
    begin_ration(allocations);
    const plait_status status = compute_somehow(q, way, a, x.view, y.view, &f);
    const bool made = f;
    plait_sparse_destroy(f);
    plait_sparse_destroy(a);
    plait_queue_destroy(q);
    end_ration();
    assert_true(status == PLAIT_OK || !made);
    if (status != PLAIT_OK)
        assert_unchanged(y);
    return status;
}

DEFINE_TEST(every_allocation_may_fail)
{
    const triplets t = triplets_dominant(triplets_random(PLAIT_FLOAT, SIDE, SIDE, 5, BANDED));
    const dense x = dense_random(t.type, SIDE, COLUMNS, BY_COLUMNS),
                y = dense_random(t.type, SIDE, COLUMNS, BY_COLUMNS);
    for (int n = 0; n < 2 * WAYS; n++) {
        const sparse a = sparse_store(n % 2 ? triplets_jumbled(t) : t, all_storings[n % 2 * 3]);
        int allocations = 0;
        describe_case("case %d", n);
        while (compute_within(allocations, n / 2, a, x, y) == PLAIT_NO_MEMORY)
            allocations++;
        assert_true(allocations > 0);
        assert_ok(compute_within(allocations, n / 2, a, x, y));
    }
}

DEFINE_TEST(an_analysed_product_allocates_nothing)
{
    for (int n = 0; n < 2 * PATTERN_KINDS; n++) {
        const sparse given =
            sparse_store(triplets_random(PLAIT_DOUBLE, 5 * SIDE, 5 * SIDE, 9, n / 2), (storing){0});
        const dense x[] = {dense_random(PLAIT_DOUBLE, 5 * SIDE, COLUMNS, BY_ROWS),
                           dense_random(PLAIT_DOUBLE, 5 * SIDE, COLUMNS, BY_COLUMNS)};
        const dense y = dense_random(PLAIT_DOUBLE, 5 * SIDE, COLUMNS, n % LAYOUT_COUNT);
        plait_queue *q = NULL;
        plait_sparse_view a = {NULL, n % 2 ? PLAIT_TRANSPOSED : 0, 0};
        assert_ok(plait_queue_create(&q, "cpu"));
        assert_ok(plait_sparse_create(q, &a.matrix, given.storage));
        begin_ration(INT_MAX);
        assert_ok(plait_analyse(q, a, PLAIT_FOR_SPMM(COLUMNS)));
        const int left = budget;
        for (int l = 0; l < COUNT(x); l++)
            assert_ok(plait_spmm(q, plait_real(1), a, x[l].view, plait_real(0), y.view));
        assert_int_equal(budget, left);
        plait_sparse_destroy(a.matrix);
        plait_queue_destroy(q);
        end_ration();
        free_fixtures(0);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(every_allocation_may_fail),
                                       TEST(an_analysed_product_allocates_nothing)};
    return RUN_TESTS(tests, argc, argv);
}
