/* Sparse products with billions of terms. */
#include <inttypes.h>

#include "support/harness.h"

/* All ones, built without a model. */
static plait_sparse_view ones(int32_t rows, int32_t cols)
{
    const int32_t entries = rows * cols;
    int32_t *offsets = host_array(rows + 1, sizeof *offsets), *columns = host_array(entries, sizeof *columns);
    double *values = host_array(entries, sizeof *values);
    for (int32_t k = 0; k < entries; k++) {
        offsets[k / cols + 1] = k + 1;
        columns[k] = k % cols;
        values[k] = 1;
    }
    offsets = device_copy(offsets, rows + 1, sizeof *offsets);
    columns = device_copy(columns, entries, sizeof *columns);
    values = device_copy(values, entries, sizeof *values);
    plait_sparse *a;
    assert_ok(plait_sparse_create(queue, &a, PLAIT_CSR(rows, cols, entries, offsets, columns, values)));
    return plait_whole(keep_matrix(a));
}

static plait_status multiply(plait_sparse **c, plait_sparse_view a, plait_sparse_view b, plait_target target)
{
    return plait_spgemm(queue, c, plait_real(1), a, b, plait_real(0), PLAIT_ABSENT, target);
}

static void check_product_of_ones(int32_t rows, int32_t inner, int32_t cols)
{
    const int64_t limit = 64 << 20;
    int64_t peak;
    plait_sparse *c;
    assert_ok(plait_queue_set(queue, PLAIT_WORKSPACE_LIMIT, limit));
    assert_ok(multiply(&c, ones(rows, inner), ones(inner, cols), PLAIT_AS_CSR));
    const plait_storage s = plait_sparse_storage(keep_matrix(c));
    assert_int_equal(s.entries, rows * cols);
    const int32_t *columns = host_copy(s.col_indices, s.entries, sizeof *columns);
    const double *values = host_copy(s.values, s.entries, sizeof *values);
    for (int64_t k = 0; k < s.entries; k++)
        if (columns[k] != k % cols || values[k] != inner)
            fail_test("entry %" PRId64 " is %g in column %d", k, values[k], columns[k]);
    assert_ok(plait_queue_get(queue, PLAIT_WORKSPACE_PEAK, &peak));
    assert_in_range(peak, 0, limit);
}

DEFINE_TEST(products_are_counted_in_64_bits_in_bounded_workspace)
{
    check_product_of_ones(1300, 1300, 1300);
}

DEFINE_TEST(a_product_may_have_more_than_2_to_the_32_terms)
{
    check_product_of_ones(1700, 1700, 1700);
    check_product_of_ones(2500, 800, 2500);
}

DEFINE_TEST(a_count_that_does_not_fit_is_an_error)
{
    const int32_t n = 46341;
    const plait_sparse_view column = ones(n, 1), row = ones(1, n);
    plait_sparse *c = NULL;
    assert_refused(multiply(&c, column, row, PLAIT_AS_CSR), PLAIT_OVERFLOW, "2147488281");
    assert_null(c);

    const plait_terms terms = plait_product_terms(plait_real(1), column, row, plait_real(0), PLAIT_ABSENT);
    int64_t *offsets = device_copy(host_array(n + 1, sizeof *offsets), n + 1, sizeof *offsets);
    plait_storage narrow = PLAIT_CSR(0, 0, 0, (int32_t *)NULL, (int32_t *)NULL, (double *)NULL);
    plait_storage wide = PLAIT_CSR(0, 0, 0, offsets, (int32_t *)NULL, (double *)NULL);
    assert_refused(plait_terms_count(queue, terms, &narrow), PLAIT_OVERFLOW, "2147488281");
    assert_int_equal(narrow.entries, 2147488281);
    assert_ok(plait_terms_count(queue, terms, &wide));
    assert_int_equal(wide.entries, 2147488281);
    offsets = host_copy(offsets, n + 1, sizeof *offsets);
    for (int64_t i = 0; i <= n; i++)
        assert_int_equal(offsets[i], i * n);
}

/* It takes 8.6 GB. */
DEFINE_TEST(narrow_inputs_may_give_more_than_2_to_the_31_entries)
{
    const int32_t n = 46341;
    if (plait_queue_device(queue)->memory < (int64_t)30 << 30)
        skip();
    plait_sparse *c;
    assert_ok(multiply(&c, ones(n, 1), ones(1, n),
                       (plait_target){.offset_type = PLAIT_INT64, .flags = PLAIT_PATTERN_ONLY}));
    const plait_storage s = plait_sparse_storage(keep_matrix(c));
    assert_true(s.entries == 2147488281 && s.index_type == PLAIT_INT32);
    const int32_t *last_row = host_copy((const int32_t *)s.col_indices + s.entries - n, n, sizeof *last_row);
    for (int32_t j = 0; j < n; j++)
        assert_int_equal(last_row[j], j);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(products_are_counted_in_64_bits_in_bounded_workspace),
        TEST(a_product_may_have_more_than_2_to_the_32_terms),
        TEST(a_count_that_does_not_fit_is_an_error),
        TEST(narrow_inputs_may_give_more_than_2_to_the_31_entries),
    };
    return RUN_TESTS(tests, argc, argv);
}
