/* Dense level 3 on unusual memory: offsets past 32 bits, the least alignment, and captured graphs. */
#include <stdlib.h>

#include "support/dense.h"
#include "support/graph.h"

enum { SIDE = 4, LENGTH = 40 };

/* Runs gemm, syrk, gemv, trmm, trsm and laswp on b, a SIDE x LENGTH matrix that is copied from `model` first.
 * trsm undoes trmm, and the interchanges undo each other. */
static void check_operations_on(plait_view b, dense model)
{
    const plait_scalar one = plait_real(1), zero = plait_real(0);
    const dense a = dense_random(b.type, SIDE, SIDE, BY_COLUMNS),
                x = dense_random(b.type, LENGTH, 1, BY_COLUMNS);
    const dense product = dense_random(b.type, SIDE, LENGTH, BY_ROWS),
                y = dense_random(b.type, SIDE, 1, BY_COLUMNS);
    const dense square = dense_filled(b.type, SIDE, SIDE, BY_COLUMNS, 0);
    const dense crossed = dense_random(b.type, SIDE, LENGTH, BY_COLUMNS);
    const plait_view pivots = dense_of(PLAIT_INT32, 2, 1, BY_COLUMNS, (number[]){3, 1}).view;
    expectation gram = expect_dense_product(1, model, dense_viewed(model, PLAIT_TRANSPOSED), 0, square);
    expectation restored = expect_exactly(model);
    for (int64_t at = 0; at < SIDE * SIDE; at++)
        gram.values[at] = at % SIDE > at / SIDE ? 0 : gram.values[at];
    for (int64_t at = 0; at < SIDE * LENGTH; at++)
        restored.bounds[at] = rounding_bound(b.type, SIDE, 100);
    for (method_walk w = {0}; next_method(&w);) {
        assert_ok(plait_copy(queue, model.view, b));
        assert_ok(plait_gemm(queue, one, a.view, b, zero, product.view));
        assert_dense(product, expect_dense_product(1, a, model, 0, product));
        assert_ok(plait_syrk(queue, one, b, zero, plait_lower(square.view)));
        assert_dense(square, gram);
        assert_ok(plait_gemv(queue, one, b, x.view, zero, y.view));
        assert_dense(y, expect_dense_product(1, model, x, 0, y));
        for (int turn = 0; turn < 2; turn++)
            assert_ok(plait_transpose(queue, one, plait_block(b, 0, 0, SIDE, SIDE),
                                      plait_block(b, 0, 0, SIDE, SIDE)));
        assert_ok(plait_copy(queue, b, crossed.view));
        assert_dense(crossed, expect_exactly(model));

        assert_ok(plait_trmm(queue, one, plait_unit(plait_lower(a.view)), b));
        assert_ok(plait_laswp(queue, b, pivots, PLAIT_PIVOTS_RELATIVE));
        assert_ok(plait_laswp(queue, b, pivots, PLAIT_PIVOTS_RELATIVE | PLAIT_PIVOTS_BACKWARDS));
        assert_ok(plait_trsm(queue, one, plait_unit(plait_lower(a.view)), b));
        assert_ok(plait_copy(queue, b, product.view));
        assert_dense(product, restored);

        assert_ok(plait_gemm(queue, one, a.view, model.view, zero, b));
        assert_ok(plait_copy(queue, b, product.view));
        assert_dense(product, expect_dense_product(1, a, model, 0, product));
    }
}

/* The second leading dimension is also past the vendors' integers. Only the rows themselves are touched. */
DEFINE_TEST(offsets_have_64_bits)
{
    for (int64_t ld = INT64_C(1) << 30; ld <= INT64_C(1) << 31; ld *= 2) {
        float *memory = vast_array((SIDE - 1) * ld + LENGTH, sizeof *memory);
        check_operations_on(PLAIT_ROWMAJOR(memory, SIDE, LENGTH, ld),
                            dense_random(PLAIT_FLOAT, SIDE, LENGTH, BY_ROWS));
        free_fixtures(0);
    }
}

DEFINE_TEST(a_complex_number_needs_only_the_alignment_of_its_parts)
{
    if (is_emulated_gpu())
        skip();
    for (int t = 2; t < 4; t++) {
        const plait_type type = all_types[t];
        char *memory = dense_random(type, SIDE + 1, LENGTH, BY_ROWS).view.data;
        check_operations_on(plait_matrix(memory + plait_type_size(type) / 2, type, SIDE, LENGTH, LENGTH, 1),
                            dense_random(type, SIDE, LENGTH, BY_ROWS));
    }
}

/* x = inverse(a) alpha a b, where alpha is read at each replay. */
static void multiply_and_solve(plait_scalar alpha, dense a, dense b, dense x)
{
    assert_ok(plait_gemm(queue, alpha, a.view, b.view, plait_real(0), x.view));
    assert_ok(plait_trsm(queue, plait_real(1), plait_lower(a.view), x.view));
}

DEFINE_TEST(products_and_solves_replay_in_a_graph)
{
    if (!has_graphs())
        skip();
    const int64_t n = 300;
    const dense a = dense_random(PLAIT_DOUBLE, n, n, BY_COLUMNS),
                alpha = dense_filled(PLAIT_DOUBLE, 1, 1, BY_ROWS, 1);
    const plait_scalar place = plait_place(alpha.view.data, PLAIT_DOUBLE, PLAIT_ON_DEVICE);
    for (int64_t at = 0; at < n * n; at++)
        a.values[at] = at % n > at / n ? 0 : (at % n == at / n) + a.values[at] / (double)n;
    dense_upload(a);
    for (int64_t cols = 1; cols < 100; cols += 49) {
        const dense b = dense_random(PLAIT_DOUBLE, n, cols, BY_COLUMNS),
                    x = dense_random(PLAIT_DOUBLE, n, cols, BY_COLUMNS);
        multiply_and_solve(place, a, b, x);
        begin_capture();
        multiply_and_solve(place, a, b, x);
        const graph g = end_capture();
        for (int turn = 2; turn < 5; turn++) {
            const expectation e = expect_zeros(n, cols);
            for (int64_t at = 0; at < n * cols; at++) {
                e.values[at] = turn * b.values[at];
                e.bounds[at] = rounding_bound(PLAIT_DOUBLE, n, 4 * turn);
            }
            alpha.values[0] = turn;
            dense_upload(alpha);
            replay(g);
            assert_dense(x, e);
        }
        destroy_graph(g);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(offsets_have_64_bits),
        TEST(a_complex_number_needs_only_the_alignment_of_its_parts),
        TEST(products_and_solves_replay_in_a_graph),
    };
    setenv("OPENBLAS_NUM_THREADS", "1", 0); /* With more threads than the queue, it would not be offered. */
    return RUN_TESTS(tests, argc, argv);
}
