/* Dense products with a dimension past 2^31, which no vendor's 32-bit interface can take whole. A stride of
 * zero keeps them small in memory. */
#include "support/dense.h"

DEFINE_TEST(a_depth_past_32_bits_is_summed_in_full)
{
    const int64_t depth = (INT64_C(1) << 31) + 5;
    const dense a = dense_of(PLAIT_DOUBLE, 2, 1, BY_COLUMNS, (number[]){1, 2});
    const dense c = dense_random(PLAIT_DOUBLE, 2, 2, BY_COLUMNS);
    const plait_view repeated = plait_matrix(a.view.data, PLAIT_DOUBLE, 2, depth, 1, 0);
    const double k = (double)depth;
    const expectation e =
        expect_exactly(dense_of(PLAIT_DOUBLE, 2, 2, BY_ROWS, (number[]){k, 2 * k, 2 * k, 4 * k}));
    for (int turn = 0; turn < (is_cpu() ? 1 : 2); turn++) {
        dense_upload(c);
        assert_ok(plait_prefer_methods(queue, turn ? "vendor,staged" : NULL));
        assert_ok(plait_gemm(queue, plait_real(1), repeated, plait_trans(repeated), plait_real(0), c.view));
        assert_dense(c, e);
    }
    const expectation column = expect_exactly(dense_of(PLAIT_DOUBLE, 2, 1, BY_ROWS, (number[]){k, 2 * k}));
    const dense y = dense_random(PLAIT_DOUBLE, 2, 1, BY_COLUMNS);
    assert_ok(plait_prefer_methods(queue, NULL));
    assert_ok(plait_gemv(queue, plait_real(1), repeated, plait_row(repeated, 0), plait_real(0), y.view));
    assert_dense(y, column);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(a_depth_past_32_bits_is_summed_in_full)};
    return RUN_TESTS(tests, argc, argv);
}
