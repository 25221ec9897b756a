/* The CPU's paths for operands that outgrow its caches. One thread makes the least size enough. */
#include "support/converting.h"
#include "support/level1.h"
#include "support/multiplying.h"
#include "support/spgemm.h"

DEFINE_TEST(a_long_copy_streams)
{
    const int64_t length = (1 << 20) + 3;
    check_map(COPY, dense_random(PLAIT_COMPLEX_DOUBLE, length, 1, BY_COLUMNS),
              dense_filled(PLAIT_COMPLEX_DOUBLE, length, 1, BY_COLUMNS, NAN), PLAIT_BY_VALUE, false);
    const dense x = dense_random(PLAIT_COMPLEX_FLOAT, 2 * length, 1, BY_COLUMNS);
    check_map(COPY, x, dense_filled(x.type, x.rows, 1, BY_COLUMNS, NAN), PLAIT_BY_VALUE, true);
}

DEFINE_TEST(a_packed_matrix_prefetches_its_columns)
{
    assert_ok(plait_queue_set(queue, PLAIT_THREADS, 1));
    triplets t = triplets_empty(PLAIT_COMPLEX_DOUBLE, 70000, 70000);
    for (int64_t i = 0; i < t.rows; i++)
        for (int64_t k = 0; k < 5; k++)
            triplets_add(&t, i, (i + 300 * k + random_below(300)) % t.cols, random_number(t.type));
    const sparse a = sparse_store(t, (storing){0});
    prepare_spmv(plait_whole(a.handle), WITH_VALUES);
    for (int sweep = 0; sweep < 2; sweep++)
        assert_multiplies(plait_whole(a.handle), t);
}

DEFINE_TEST(a_product_prefetches_its_right_factor)
{
    assert_ok(plait_queue_set(queue, PLAIT_THREADS, 1));
    for (pattern_kind kind = SCATTERED; kind <= BANDED; kind++) {
        const triplets t = triplets_random(PLAIT_DOUBLE, 120000, 120000, 5, kind);
        const plait_sparse_view a = plait_whole(sparse_store(t, (storing){0}).handle);
        assert_terms(
            make_whole(plait_product_terms(plait_real(1), a, a, plait_real(0), PLAIT_ABSENT), PLAIT_AS_CSR),
            .alpha = 1, .a = &t, .b = &t);
    }
}

DEFINE_TEST(scattered_columns_transpose_through_buckets)
{
    triplets t = triplets_empty(PLAIT_COMPLEX_DOUBLE, 150000, 400000);
    for (int64_t k = 0; k < 10 * t.rows; k++)
        triplets_add(&t, k / 10, k % 10 * 40000 + random_below(40000), random_number(t.type));
    const sparse a = sparse_store(t, (storing){.wide_offsets = true, .wide_indices = true});
    plait_sparse *b = converted(plait_trans(a.handle), PLAIT_AS_CSR);
    assert_string_equal(plait_last_call(queue)->method, "buckets");
    assert_true(plait_sparse_storage(borrowing(plait_sparse_storage(b))).flags & PLAIT_SORTED);
    assert_multiplies(plait_trans(b), t);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_long_copy_streams), TEST(a_packed_matrix_prefetches_its_columns),
        TEST(a_product_prefetches_its_right_factor), TEST(scattered_columns_transpose_through_buckets)};
    return RUN_TESTS(tests, argc, argv);
}
