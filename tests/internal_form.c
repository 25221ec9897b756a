/* What forms leave out, and what conversions leave behind when memory runs out. */
#include "support/ration.h"
#include "support/sparse.h"

#include "api/call.h"
#include "api/check.h"
#include "ops/form.h"

/* The arrays of the view's form that are not null, as the letters of runs, sources and takes. */
static void assert_recipe(sparse a, uint32_t flags, const char *letters)
{
    call c = {queue, 0};
    operand x;
    const form *f = NULL;
    assert_ok(begin_call(&c, queue, "test"));
    assert_ok(check_pattern(queue, "a", sparse_view(a, flags), &x));
    assert_ok(end_call(&c, find_form(queue, x, 0, &f)));
    const char found[] = {f->runs ? 'r' : '-', f->sources ? 's' : '-', f->takes ? 't' : '-', 0};
    assert_string_equal(found, letters);
}

DEFINE_TEST(a_form_has_only_the_arrays_that_it_needs)
{
    const triplets t = triplets_random(PLAIT_COMPLEX_FLOAT, 60, 60, 6, SCATTERED);
    const triplets lower = triplets_viewed(t, PLAIT_LOWER), doubled = triplets_viewed(t, 0);
    doubled.at[1] = doubled.at[0];
    const sparse a = sparse_store(t, all_storings[0]);
    assert_recipe(a, PLAIT_CONJUGATED, "---");
    assert_int_equal(plait_sparse_plan_bytes(a.handle), 0);
    assert_recipe(a, PLAIT_TRANSPOSED, "-s-");
    assert_recipe(a, PLAIT_SYMMETRIC | PLAIT_LOWER, "-s-");
    assert_recipe(a, PLAIT_HERMITIAN | PLAIT_LOWER, "-st");
    assert_recipe(a, PLAIT_UNIT | PLAIT_UPPER, "-st");
    assert_recipe(sparse_store(t, all_storings[3]), 0, "---");
    assert_recipe(sparse_store(t, all_storings[5]), 0, "---");
    assert_recipe(sparse_store(lower, all_storings[1]), PLAIT_LOWER, "---");
    assert_recipe(sparse_store(lower, all_storings[3]), PLAIT_LOWER, "---");
    assert_recipe(sparse_store(doubled, all_storings[0]), 0, "r--");
}

static plait_status convert_somehow(plait_queue *q, int way, plait_sparse *a, plait_view x, plait_sparse **b)
{
    plait_storage counted;
    switch (way) {
    case 0:
        return plait_convert(q, b, plait_trans(a), PLAIT_AS_CSR);
    case 1:
        return plait_convert(q, b, plait_hermitian(plait_lower(a)), PLAIT_AS_BSR(2));
    case 2:
        return plait_convert(q, b, plait_unit(plait_upper(a)),
                             (plait_target){PLAIT_FORMAT_COO, .value_type = PLAIT_FLOAT});
    case 3:
        return plait_convert_count(q, plait_whole(a), PLAIT_AS_CSC, &counted);
    case 4:
        return plait_from_dense(q, b, x, PLAIT_AS_CSR);
    case 5:
        return plait_to_dense(q, plait_lower(a), x);
    case 6:
        return plait_sparse_copy(q, b, q, a);
    default:
        return plait_sparse_sort(q, a);
    }
}

/* On a new queue and handle, so that nothing kept hides a leak. */
static plait_status convert_within(int allocations, int way, sparse given, plait_view x)
{
    plait_queue *q = NULL;
    plait_sparse *a = NULL, *b = NULL;
    assert_ok(plait_queue_create(&q, "cpu"));
    assert_ok(plait_sparse_create(q, &a, given.storage));
    begin_ration(allocations);
    const plait_status status = convert_somehow(q, way, a, x, &b);
    const bool made = b;
    plait_sparse_destroy(b);
    plait_sparse_destroy(a);
    plait_queue_destroy(q);
    end_ration();
    assert_true(status == PLAIT_OK || !made);
    return status;
}

DEFINE_TEST(every_allocation_may_fail)
{
    const triplets t = triplets_random(PLAIT_COMPLEX_DOUBLE, 30, 30, 5, SCATTERED);
    const dense x = dense_random(t.type, t.rows, t.cols, BY_COLUMNS);
    for (int n = 0; n < 8 * 3; n++) {
        const sparse a = sparse_store(n % 3 ? triplets_jumbled(t) : t, all_storings[n % 3 * 3]);
        plait_status status = PLAIT_NO_MEMORY;
        describe_case("case %d", n);
        for (int allocations = 0; status == PLAIT_NO_MEMORY; allocations++)
            status = convert_within(allocations, n / 3, a, x.view);
        assert_ok(status);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(a_form_has_only_the_arrays_that_it_needs),
                                       TEST(every_allocation_may_fail)};
    return RUN_TESTS(tests, argc, argv);
}
