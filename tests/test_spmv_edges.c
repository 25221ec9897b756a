/* The edge cases of plait_spmv, each at its own size and repeated until it reaches vectors, threads and
 * tiles. */
#include <inttypes.h>

#include "support/graph.h"
#include "support/multiplying.h"

enum { MANY_COPIES = 4500 };

/* A small case with exact answers. Matrices are listed by rows. */
typedef struct example {
    triplets a;
    uint32_t flags;
    number alpha, beta, x[3], y[3], expected[3];
} example;

static dense repeated_vector(const number *values, int64_t length, int64_t copies)
{
    const dense d = dense_filled(PLAIT_DOUBLE, length * copies, 1, BY_COLUMNS, 0);
    for (int64_t i = 0; i < d.rows; i++)
        d.values[i] = values[i % length];
    dense_upload(d);
    return d;
}

static void check_example(example e)
{
    const int64_t rows = e.flags ? e.a.cols : e.a.rows, cols = e.flags ? e.a.rows : e.a.cols;
    for (int n = 0; n < 2 * ANALYSIS_LEVELS; n++) {
        const int64_t copies = n % 2 ? MANY_COPIES : 1;
        const int mark = fixture_mark();
        const sparse a = sparse_store(triplets_repeated(e.a, copies), all_storings[0]);
        const dense x = repeated_vector(e.x, cols, copies), y = repeated_vector(e.y, rows, copies);
        const expectation wanted = expect_exactly(repeated_vector(e.expected, rows, copies));
        describe_case("%" PRId64 " copies, level %d", copies, n / 2);
        for (method_walk w = {0}; next_method(&w);) {
            assert_ok(plait_sparse_replace(queue, a.handle, a.storage));
            prepare_spmv(sparse_view(a, e.flags), (analysis_level)(n / 2));
            dense_upload(y);
            spmv_by_value(e.alpha, sparse_view(a, e.flags), x, e.beta, y);
            assert_dense(y, wanted);
        }
        free_fixtures(mark);
    }
}

static triplets upper_example(void)
{
    return triplets_of(PLAIT_DOUBLE, 2, 2, (const number[]){1, 2, 0, 3});
}

DEFINE_TEST(zero_beta_never_reads_y)
{
    check_example((example){upper_example(), 0, 1, 0, {1, 1}, {NAN, INFINITY}, {3, 3}});
    check_example((example){upper_example(), PLAIT_TRANSPOSED, 1, 0, {1, 1}, {NAN, INFINITY}, {1, 5}});
}

DEFINE_TEST(zero_alpha_never_reads_a_or_x)
{
    const triplets t = triplets_of(PLAIT_DOUBLE, 1, 1, (const number[]){NAN});
    check_example((example){t, 0, 0, 2, {NAN}, {3}, {6}});
    const sparse a = sparse_store(triplets_repeated(t, MANY_COPIES), all_storings[0]);
    const dense x = dense_filled(PLAIT_DOUBLE, MANY_COPIES, 1, BY_COLUMNS, NAN);
    const dense y = dense_filled(PLAIT_DOUBLE, MANY_COPIES, 1, BY_COLUMNS, 3);
    for (method_walk w = {0}; next_method(&w);) {
        assert_ok(plait_sparse_replace(queue, a.handle, a.storage));
        prepare_spmv(sparse_view(a, PLAIT_TRANSPOSED), w.done % 2 ? WITH_VALUES : NO_ANALYSIS);
        dense_upload(y);
        assert_ok(plait_spmv(queue, scalar_at(PLAIT_ON_DEVICE, PLAIT_DOUBLE, 0),
                             sparse_view(a, PLAIT_TRANSPOSED), x.view, plait_real(2), y.view));
        assert_dense(y, expect_exactly(dense_filled(PLAIT_DOUBLE, MANY_COPIES, 1, BY_COLUMNS, 6)));
    }
}

DEFINE_TEST(duplicates_add_up_in_any_order)
{
    triplets t = triplets_empty(PLAIT_DOUBLE, 2, 2);
    triplets_add(&t, 0, 1, 7);
    triplets_add(&t, 0, 0, 2);
    triplets_add(&t, 0, 0, 3);
    check_example((example){t, 0, 1, 0, {1, 10}, {0, 0}, {75, 0}});
    check_example((example){t, PLAIT_TRANSPOSED, 1, 0, {1, 10}, {0, 0}, {5, 7}});
}

DEFINE_TEST(a_stored_zero_of_either_sign_takes_part)
{
    triplets t = triplets_empty(PLAIT_DOUBLE, 3, 3);
    for (int i = 0; i < 3; i++)
        triplets_add(&t, i, i, i == 0 ? 1 : i == 1 ? 0.0 : number_of(-0.0, 0));
    check_example((example){t, 0, 1, 0, {INFINITY, INFINITY, INFINITY}, {0, 0, 0}, {INFINITY, NAN, NAN}});
}

DEFINE_TEST(empty_matrices_are_legal)
{
    check_example((example){triplets_empty(PLAIT_DOUBLE, 2, 2), 0, 1, 2, {1, 1}, {7, 8}, {14, 16}});
    static const int64_t shapes[][2] = {{0, 3}, {3, 0}, {0, 0}, {2, 2}};
    for (int n = 0; n < 2 * COUNT(shapes); n++) {
        const triplets t = triplets_empty(PLAIT_DOUBLE, shapes[n / 2][0], shapes[n / 2][1]);
        const uint32_t flags = n == 7 ? PLAIT_LOWER | PLAIT_UNIT : n % 2 ? PLAIT_TRANSPOSED : 0;
        plait_sparse *a;
        assert_ok(plait_sparse_create(
            queue, &a, PLAIT_CSR(t.rows, t.cols, 0, (int *)NULL, (int *)NULL, (double *)NULL)));
        const plait_sparse_view view = {keep_matrix(a), flags, 0};
        for (int level = 0; level < ANALYSIS_LEVELS; level++) {
            prepare_spmv(view, (analysis_level)level);
            assert_multiplies(view, triplets_viewed(t, flags));
        }
    }
}

DEFINE_TEST(padding_takes_no_part)
{
    for (int n = 0; n < 2 * PATTERN_KINDS; n++) {
        const int mark = fixture_mark();
        const uint32_t flags = n % 2 ? PLAIT_SYMMETRIC | PLAIT_LOWER : 0;
        const sparse a = sparse_store(
            triplets_random(PLAIT_DOUBLE, 501, 501, 27 - 20 * (n / 2 % 2), (pattern_kind)(n / 2)),
            all_storings[0]);
        const dense x = dense_random(PLAIT_DOUBLE, 501, 1, BY_COLUMNS),
                    y = dense_random(PLAIT_DOUBLE, 501, 1, BY_COLUMNS);
        x.values[0] = INFINITY;
        x.values[250] = NAN;
        x.values[500] = -INFINITY;
        dense_upload(x);
        const expectation wanted = expect_sparse_product(1, triplets_viewed(a.model, flags), x, 0, y);
        for (method_walk w = {0}; next_method(&w);) {
            assert_ok(plait_sparse_replace(queue, a.handle, a.storage));
            for (int level = 0; level < ANALYSIS_LEVELS; level++) {
                describe_case("case %d, level %d", n, level);
                prepare_spmv(sparse_view(a, flags), (analysis_level)level);
                spmv_by_value(1, sparse_view(a, flags), x, 0, y);
                assert_dense(y, wanted);
            }
        }
        free_fixtures(mark);
    }
}

DEFINE_TEST(a_stride_of_zero_repeats_x)
{
    const sparse a = sparse_store(triplets_random(PLAIT_DOUBLE, 400, 300, 6, SCATTERED), all_storings[0]);
    const dense x = dense_filled(PLAIT_DOUBLE, 300, 1, BY_COLUMNS, 5),
                y = dense_random(PLAIT_DOUBLE, 400, 1, BY_COLUMNS);
    const dense one = dense_filled(PLAIT_DOUBLE, 1, 1, BY_COLUMNS, 5);
    for (int level = 0; level < ANALYSIS_LEVELS; level++) {
        prepare_spmv(sparse_view(a, 0), (analysis_level)level);
        assert_ok(plait_spmv(queue, plait_real(1), sparse_view(a, 0),
                             plait_vector(one.view.data, PLAIT_DOUBLE, 300, 0), plait_real(0), y.view));
        assert_dense(y, expect_sparse_product(1, a.model, x, 0, y));
    }
}

/* Only the two elements of x are touched. */
DEFINE_TEST(a_stride_may_pass_32_bits_of_bytes)
{
    const int64_t stride = (INT64_C(1) << 28) + 1;
    double *far = vast_array(stride + 1, sizeof *far);
    const sparse a = sparse_store(triplets_random(PLAIT_DOUBLE, 3000, 2, 2, SCATTERED), all_storings[0]);
    const dense x = dense_random(PLAIT_DOUBLE, 2, 1, BY_COLUMNS),
                y = dense_random(PLAIT_DOUBLE, 3000, 1, BY_COLUMNS);
    assert_ok(plait_copy(queue, x.view, PLAIT_STRIDED(far, 2, stride)));
    for (method_walk w = {0}; next_method(&w);) {
        assert_ok(plait_sparse_replace(queue, a.handle, a.storage));
        prepare_spmv(sparse_view(a, 0), WITH_VALUES);
        assert_ok(plait_spmv(queue, plait_real(1), sparse_view(a, 0), PLAIT_STRIDED(far, 2, stride),
                             plait_real(0), y.view));
        assert_dense(y, expect_sparse_product(1, a.model, x, 0, y));
    }
}

DEFINE_TEST(the_same_call_gives_the_same_bits)
{
    const plait_type type = is_emulated_gpu() ? PLAIT_DOUBLE : PLAIT_FLOAT;
    const double large = type == PLAIT_FLOAT ? 1e8 : 1e17;
    const triplets t = triplets_random(type, 9000, 9000, 9, SKEWED);
    for (int64_t k = 0; k < t.count; k++)
        t.at[k].value = k % 3 == 1 ? 1 : k % 3 ? -large : large;
    const sparse a = sparse_store(t, all_storings[0]);
    const dense x = dense_random(type, t.cols, 1, BY_COLUMNS), y = dense_random(type, t.rows, 1, BY_COLUMNS);
    for (int n = 0; n < 2 * ANALYSIS_LEVELS; n++) {
        const plait_sparse_view view = sparse_view(a, n % 2 ? PLAIT_TRANSPOSED : 0);
        prepare_spmv(view, (analysis_level)(n / 2));
        spmv_by_value(1, view, x, 0, y);
        const dense first = dense_download(y);
        for (int run = 0; run < (is_emulated_gpu() ? 4 : 100); run++) {
            const int mark = fixture_mark();
            spmv_by_value(1, view, x, 0, y);
            assert_true(same_bits(first, dense_download(y)));
            free_fixtures(mark);
        }
    }
}

DEFINE_TEST(optimizing_takes_at_most_one_more_copy)
{
    for (int n = 0; n < 2 * PATTERN_KINDS; n++) {
        const int mark = fixture_mark();
        const sparse a = sparse_store(triplets_random(PLAIT_DOUBLE, 3000, 3000, 9, (pattern_kind)(n / 2)),
                                      all_storings[0]);
        prepare_spmv(sparse_view(a, n % 2 ? PLAIT_TRANSPOSED : 0), WITH_VALUES);
        assert_in_range(plait_sparse_plan_bytes(a.handle), 0, 12 * a.model.count + 4 * 3001);
        free_fixtures(mark);
    }
}

DEFINE_TEST(a_copy_is_made_only_if_the_calls_repay_it)
{
    const sparse a = sparse_store(triplets_random(PLAIT_DOUBLE, 3000, 3000, 9, BANDED), all_storings[0]);
    assert_ok(plait_optimize(queue, sparse_view(a, 0), PLAIT_FOR_SPMV, 2));
    assert_in_range(plait_sparse_plan_bytes(a.handle), 0, 3 * a.model.count);
    prepare_spmv(sparse_view(a, 0), WITH_VALUES);
    assert_multiplies(sparse_view(a, 0), a.model);
    assert_string_equal(plait_last_call(queue)->method, is_cpu() ? "packed" : "diagonals");
}

DEFINE_TEST(every_view_can_be_captured_at_every_level)
{
    if (!has_graphs())
        skip();
    const triplets t = triplets_random(PLAIT_DOUBLE, 3000, 3000, 6, SKEWED);
    const dense x = dense_random(t.type, t.cols, 1, BY_STRIDES),
                y = dense_random(t.type, t.rows, 1, BY_COLUMNS);
    for (int n = 0; n < 6 * ANALYSIS_LEVELS; n++) {
        const int mark = fixture_mark();
        const uint32_t flags = (const uint32_t[]){0, PLAIT_TRANSPOSED, PLAIT_SYMMETRIC | PLAIT_UPPER}[n % 3];
        const sparse a = sparse_store(t, all_storings[n / 3 % 2 ? 3 : 0]);
        describe_case("case %d", n);
        prepare_spmv(sparse_view(a, flags), (analysis_level)(n / 6));
        assert_ok(plait_queue_set(queue, PLAIT_REPEATABLE, n % 2));
        begin_capture();
        if (n / 6 == WITH_VALUES)
            assert_ok(plait_values_changed(queue, a.handle));
        spmv_by_value(2, sparse_view(a, flags), x, 3, y);
        const graph g = end_capture();
        for (int run = 0; run < 2; run++) {
            dense_upload(y);
            replay(g);
            assert_dense(y, expect_sparse_product(2, triplets_viewed(t, flags), x, 3, y));
        }
        destroy_graph(g);
        free_fixtures(mark);
    }
}

DEFINE_TEST(bad_operands_are_refused_by_name)
{
    const sparse a = sparse_store(triplets_random(PLAIT_DOUBLE, 4, 3, 2, SCATTERED), all_storings[0]);
    const dense x = dense_random(PLAIT_DOUBLE, 3, 1, BY_COLUMNS),
                y = dense_random(PLAIT_DOUBLE, 4, 1, BY_COLUMNS);
    const dense single = dense_random(PLAIT_FLOAT, 3, 1, BY_COLUMNS);
    const plait_sparse_view whole = sparse_view(a, 0);
    const plait_scalar one = plait_real(1);
    assert_refused(plait_spmv(queue, one, plait_trans(whole), x.view, one, y.view), PLAIT_BAD_SHAPE,
                   "a has 4 columns but x has 3");
    assert_refused(plait_spmv(queue, one, whole, x.view, one, plait_block(y.view, 0, 0, 2, 1)),
                   PLAIT_BAD_SHAPE, "a has 4 rows but y has 2");
    assert_refused(plait_spmv(queue, one, whole, single.view, one, y.view), PLAIT_BAD_TYPE, "x");
    assert_refused(plait_spmv(queue, one, whole, plait_block(y.view, 1, 0, 3, 1), one, y.view), PLAIT_OVERLAP,
                   "y");
    assert_refused(plait_spmv(queue, one, whole, x.view, one, plait_vector(y.view.data, PLAIT_DOUBLE, 4, 0)),
                   PLAIT_OVERLAP, "y");
    assert_refused(plait_spmv(queue, one, plait_symmetric(plait_lower(whole)), x.view, one, y.view),
                   PLAIT_BAD_SHAPE, "a");
    assert_unchanged(y);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(zero_beta_never_reads_y),
                                       TEST(zero_alpha_never_reads_a_or_x),
                                       TEST(duplicates_add_up_in_any_order),
                                       TEST(a_stored_zero_of_either_sign_takes_part),
                                       TEST(empty_matrices_are_legal),
                                       TEST(padding_takes_no_part),
                                       TEST(a_stride_of_zero_repeats_x),
                                       TEST(a_stride_may_pass_32_bits_of_bytes),
                                       TEST(the_same_call_gives_the_same_bits),
                                       TEST(optimizing_takes_at_most_one_more_copy),
                                       TEST(a_copy_is_made_only_if_the_calls_repay_it),
                                       TEST(every_view_can_be_captured_at_every_level),
                                       TEST(bad_operands_are_refused_by_name)};
    return RUN_TESTS(tests, argc, argv);
}
