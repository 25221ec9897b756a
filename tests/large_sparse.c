/* A sparse matrix with more than 2^31 entries. It is built on the device from short arrays, and its small
 * integers make every sum exact. Each test runs on a small matrix of the same kind first. */
#include <inttypes.h>

#include "support/harness.h"

enum { GIB = 1 << 30, SAMPLES = 3000, SIDES = 2 };

/* Entry j of row i is seeds[i + 3 j], in column i + gap + j. Empty rows make it square. */
typedef struct band {
    int64_t full_rows, width, gap, side;
    const float *seeds;
    plait_sparse *a;
} band;

static void *arrays[16];
static int array_count;

static void *device_array(int64_t count, size_t size)
{
    assert_ok(plait_alloc(queue, &arrays[array_count], (size_t)count * size));
    return arrays[array_count++];
}

static int finish_large_test(void **state)
{
    free_fixtures(0);
    while (array_count > 0)
        plait_free(queue, arrays[--array_count]);
    return finish_test(state);
}

static float *small_integers(int64_t count)
{
    float *x = host_array(count, sizeof *x);
    for (int64_t k = 0; k < count; k++)
        x[k] = (float)(random_below(5) - 2);
    return x;
}

static band make_band(int64_t entries, int64_t width, plait_type index_type)
{
    band b = {.full_rows = entries / width + 1000, .width = width};
    b.gap = b.full_rows / 3 + 1;
    b.side = b.full_rows + b.gap + width;
    b.seeds = small_integers(b.full_rows + 3 * width);
    int64_t *offsets = host_array(b.side + 1, sizeof *offsets);
    int32_t *counting = host_array(b.side, sizeof *counting);
    for (int64_t i = 0; i < b.side; i++) {
        offsets[i + 1] = offsets[i] + (i < b.full_rows ? width : 0);
        counting[i] = (int32_t)i;
    }
    const int64_t count = offsets[b.side];
    void *columns = device_array(count, plait_type_size(index_type));
    float *values = device_array(count, sizeof *values);
    counting = device_copy(counting, b.side, sizeof *counting);
    const float *seeds = device_copy(b.seeds, b.full_rows + 3 * width, sizeof *seeds);
    assert_ok(plait_cast(queue, plait_matrix(counting + b.gap, PLAIT_INT32, b.full_rows, width, 1, 1),
                         plait_matrix(columns, index_type, b.full_rows, width, width, 1)));
    assert_ok(plait_copy(queue, plait_matrix(seeds, PLAIT_FLOAT, b.full_rows, width, 1, 3),
                         PLAIT_ROWMAJOR(values, b.full_rows, width, width)));
    assert_ok(plait_sparse_create(queue, &b.a,
                                  plait_compressed(PLAIT_FORMAT_CSR, b.side, b.side, count, 1,
                                                   device_copy(offsets, b.side + 1, sizeof *offsets),
                                                   PLAIT_INT64, columns, index_type, values, PLAIT_FLOAT)));
    assert_true(plait_sparse_storage(keep_matrix(b.a)).flags & PLAIT_SORTED);
    describe_case("%" PRId64 " entries, %" PRId64 " a row", count, width);
    return b;
}

/* The large matrix is left out unless the device has `gib` of memory. */
static void on_both_sizes(void (*check)(band), int64_t width, plait_type index_type, int64_t gib)
{
    check(make_band(1 << 20, width, index_type));
    if (plait_queue_device(queue)->memory < gib * GIB)
        skip();
    check(make_band(INT64_C(1) << 31, width, index_type));
}

/* The last full rows, which lie on both sides of entry 2^31, and then any. */
static int64_t sampled_row(band b, int sample)
{
    return sample < 1100 && sample < b.full_rows ? b.full_rows - sample : random_below(b.side);
}

/* Row i of the matrix or of its transpose, times a vector with the given stride. */
static float row_times(band b, bool transposed, int64_t i, const float *x, int64_t stride)
{
    float sum = 0;
    for (int64_t j = 0; j < b.width; j++) {
        const int64_t row = transposed ? i - b.gap - j : i;
        if (row >= 0 && row < b.full_rows)
            sum += b.seeds[row + 3 * j] * x[(transposed ? row : i + b.gap + j) * stride];
    }
    return sum;
}

/* `a` is `factor` times the band, or its transpose. */
static void assert_product(band b, plait_sparse_view a, float factor, bool transposed, int64_t columns)
{
    const int mark = fixture_mark();
    const float *x = small_integers(b.side * columns);
    float *given = device_copy(x, b.side * columns, sizeof *x),
          *y = device_copy(x, b.side * columns, sizeof *x);
    assert_ok((columns == 1 ? plait_spmv : plait_spmm)(
        queue, plait_real(1), a, PLAIT_ROWMAJOR(given, b.side, columns, columns), plait_real(0),
        PLAIT_ROWMAJOR(y, b.side, columns, columns)));
    y = host_copy(y, b.side * columns, sizeof *y);
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int64_t i = (sampled_row(b, sample) + (transposed ? b.gap : 0)) % b.side, j = sample % columns;
        const float wanted = factor * row_times(b, transposed, i, x + j, columns);
        if (y[i * columns + j] != wanted)
            fail_test("row %" PRId64 " is %g, not %g", i, y[i * columns + j], wanted);
    }
    free_fixtures(mark);
}

static void check_products(band b)
{
    const plait_sparse_view a = plait_whole(b.a);
    assert_product(b, a, 1, false, 1);
    assert_product(b, a, 1, false, SIDES);
    assert_ok(plait_analyse(queue, a, PLAIT_FOR_SPMV));
    assert_product(b, a, 1, false, 1);
    assert_ok(plait_optimize(queue, a, PLAIT_FOR_SPMV, 100000));
    assert_product(b, a, 1, false, 1);
}

DEFINE_TEST(short_rows_multiply)
{
    on_both_sizes(check_products, 101, PLAIT_INT64, 64);
}

DEFINE_TEST(long_rows_with_narrow_indices_multiply)
{
    on_both_sizes(check_products, 5003, PLAIT_INT32, 64);
}

/* x + a x = b is checked, which is exact while the few levels keep x small. */
static void check_solve(band b)
{
    const float *given = small_integers(b.side);
    float *x = device_copy(given, b.side, sizeof *x);
    assert_ok(plait_spsv(queue, plait_real(1), plait_unit(plait_upper(b.a)), PLAIT_VEC(x, b.side),
                         PLAIT_VEC(x, b.side)));
    x = host_copy(x, b.side, sizeof *x);
    for (int sample = 0; sample < SAMPLES; sample++) {
        const int64_t i = sampled_row(b, sample);
        assert_true(x[i] + row_times(b, false, i, x, 1) == given[i]);
    }
}

DEFINE_TEST(a_triangle_solves)
{
    on_both_sizes(check_solve, 301, PLAIT_INT64, 72);
}

/* Sampling a product of ones with beta 3 makes each value 3 v + 1. */
static void check_sampling(band b)
{
    const float *one = device_copy(&(float){1}, 1, sizeof *one);
    const plait_view ones = PLAIT_STRIDED(one, b.side, 0);
    assert_ok(plait_sddmm(queue, plait_real(1), ones, plait_trans(ones), plait_real(3), plait_whole(b.a)));
    float *seeds = host_array(b.full_rows + 3 * b.width, sizeof *seeds);
    for (int64_t k = 0; k < b.full_rows + 3 * b.width; k++)
        seeds[k] = 3 * b.seeds[k] + 1;
    b.seeds = seeds;
    assert_product(b, plait_whole(b.a), 1, false, 1);
}

DEFINE_TEST(a_product_is_sampled)
{
    on_both_sizes(check_sampling, 1001, PLAIT_INT64, 40);
}

static void check_sum(band b)
{
    plait_sparse *sum;
    assert_ok(plait_spadd(queue, &sum, plait_real(1), plait_whole(b.a), plait_real(2), plait_whole(b.a),
                          PLAIT_AS_CSR));
    assert_int_equal(plait_sparse_storage(keep_matrix(sum)).entries, plait_sparse_storage(b.a).entries);
    assert_product(b, plait_whole(sum), 3, false, 1);
}

DEFINE_TEST(two_matrices_add)
{
    on_both_sizes(check_sum, 1001, PLAIT_INT64, 64);
}

static void check_transposition(band b)
{
    plait_sparse *t;
    assert_ok(plait_convert(queue, &t, plait_trans(b.a), PLAIT_AS_CSR));
    assert_product(b, plait_whole(keep_matrix(t)), 1, true, 1);
}

DEFINE_TEST(the_matrix_transposes)
{
    on_both_sizes(check_transposition, 5003, PLAIT_INT64, 128);
}

static void check_transposed_product(band b)
{
    assert_product(b, plait_trans(b.a), 1, true, 1);
}

DEFINE_TEST(the_transpose_multiplies_with_narrow_indices)
{
    on_both_sizes(check_transposed_product, 5003, PLAIT_INT32, 128);
}

#define LARGE_TEST(name) cmocka_unit_test_setup_teardown(name, start_test, finish_large_test)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        LARGE_TEST(short_rows_multiply),
        LARGE_TEST(long_rows_with_narrow_indices_multiply),
        LARGE_TEST(a_triangle_solves),
        LARGE_TEST(a_product_is_sampled),
        LARGE_TEST(two_matrices_add),
        LARGE_TEST(the_matrix_transposes),
        LARGE_TEST(the_transpose_multiplies_with_narrow_indices),
    };
    return RUN_TESTS(tests, argc, argv);
}
