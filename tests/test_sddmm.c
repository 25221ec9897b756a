/* Sampled products against the oracle. */
#include <inttypes.h>

#include "support/multiplying.h"

static void check_random(sparse c, uint32_t flags, int64_t depth, layout left, layout right)
{
    const plait_type type = c.model.type;
    const bool transposed = flags & PLAIT_TRANSPOSED;
    check_sampled(c, flags, random_number(type),
                  dense_random(type, transposed ? c.model.cols : c.model.rows, depth, left),
                  dense_random(type, depth, transposed ? c.model.rows : c.model.cols, right),
                  random_below(2) ? random_number(type) : 0, (uint32_t)random_below(4));
}

/* Where kernels compile slowly, the type follows the index width. */
static plait_type sampled_type(int turn, bool wide)
{
    return all_types[is_emulated_gpu() ? 1 + wide : turn % 4];
}

DEFINE_TEST(every_format_and_view_is_sampled)
{
    for (int turn = 0; turn < COUNT(all_storings) * COUNT(all_view_flags);
         turn += is_emulated_gpu() ? 3 : 1) {
        const int s = turn / COUNT(all_view_flags), v = turn % COUNT(all_view_flags);
        const plait_type type = sampled_type(turn + s, all_storings[s].wide_indices);
        describe_case("%c, storing %d, view %d", type_letter(type), s, v);
        const triplets t = triplets_random(type, 36, v < 2 ? 24 : 36, 5, random_below(PATTERN_KINDS));
        check_random(sparse_store(random_below(2) ? t : triplets_jumbled(t), all_storings[s]),
                     all_view_flags[v], 5, random_below(LAYOUT_COUNT), random_below(LAYOUT_COUNT));
        free_fixtures(0);
    }
}

DEFINE_TEST(every_depth_and_method_samples)
{
    static const int64_t depths[] = {0, 1, 2, 3, 8, 12, 16, 17, 40, 67};
    for (method_walk w = {0}; next_method(&w);)
        for (int turn = 0; turn < COUNT(depths) * (is_emulated_gpu() ? 1 : 4); turn++) {
            const bool wide = random_below(2);
            const plait_type type = sampled_type(turn / COUNT(depths), wide);
            const int64_t depth = depths[turn % COUNT(depths)];
            describe_case("%c, depth %" PRId64 ", wide %d", type_letter(type), depth, wide);
            const sparse c =
                sparse_store(triplets_random(type, 330, 270, 6, turn % PATTERN_KINDS),
                             (storing){.base = turn % 2, .wide_offsets = wide, .wide_indices = wide});
            check_random(c, 0, depth, BY_ROWS, BY_COLUMNS);
            check_random(c, 0, depth, BY_COLUMNS, BY_ROWS);
            free_fixtures(0);
        }
}

DEFINE_TEST(runs_of_empty_rows_are_passed)
{
    triplets t = triplets_empty(PLAIT_DOUBLE, 20000, 30000);
    for (int64_t k = 0; k < 6000; k++)
        triplets_add(&t, k < 3000 ? 9000 : 9000 + (k - 3000) / 100 * 300, random_below(t.cols), 1);
    check_random(sparse_store(t, (storing){0}), 0, 8, BY_ROWS, BY_COLUMNS);
}

DEFINE_TEST(large_operands_are_sampled)
{
    const int64_t n = is_emulated_gpu() ? 500 : 30000;
    check_random(sparse_store(triplets_random(PLAIT_DOUBLE, n, n, 2, SCATTERED), (storing){0}), 0, 75,
                 BY_ROWS, BY_COLUMNS);
}

DEFINE_TEST(zero_factors_read_nothing)
{
    for (int run = 0; run < 6; run++) {
        const sparse c = sparse_store(triplets_random(PLAIT_DOUBLE, 300, 300, 9, SKEWED), (storing){0});
        const dense poison = dense_filled(PLAIT_DOUBLE, 300, 300, run % 2, NAN);
        check_sampled(c, 0, 0, poison, poison, 2, 0);
        check_sampled(c, 0, 1, poison, poison, 0, 0);
        check_sampled(c, 0, 1, dense_random(PLAIT_DOUBLE, 300, 3, BY_ROWS),
                      dense_random(PLAIT_DOUBLE, 3, 300, BY_ROWS), 0, 0);
    }
}

DEFINE_TEST(private_copies_are_refreshed)
{
    const sparse c = sparse_store(triplets_random(PLAIT_DOUBLE, 90, 90, 5, BANDED), (storing){0});
    assert_ok(plait_optimize(queue, plait_trans(c.handle), PLAIT_FOR_SPMM(3), 1000));
    check_random(c, 0, 4, BY_ROWS, BY_COLUMNS);
    const dense x = dense_random(PLAIT_DOUBLE, 90, 3, BY_ROWS),
                y = dense_random(PLAIT_DOUBLE, 90, 3, BY_ROWS);
    assert_ok(plait_spmm(queue, plait_real(1), plait_trans(c.handle), x.view, plait_real(0), y.view));
    assert_dense(y, expect_sparse_product(1, triplets_viewed(c.model, PLAIT_TRANSPOSED), x, 0, y));
}

DEFINE_TEST(empty_patterns_are_legal)
{
    for (int sides = 0; sides < 4; sides++)
        check_random(sparse_store(triplets_empty(PLAIT_DOUBLE, sides % 2, sides / 2), (storing){0}), 0, 2,
                     BY_ROWS, BY_ROWS);
}

DEFINE_TEST(bad_operands_are_refused)
{
    const sparse c =
        sparse_store(triplets_of(PLAIT_DOUBLE, 2, 2, (const number[]){1, 2, 0, 3}), (storing){0});
    const plait_view a = dense_random(PLAIT_DOUBLE, 2, 3, BY_ROWS).view,
                     own = PLAIT_VEC((double *)c.storage.values, 2);
    const plait_scalar one = plait_real(1);
    assert_refused(plait_sddmm(queue, one, a, a, one, plait_whole(c.handle)), PLAIT_BAD_SHAPE, "3 columns");
    assert_refused(plait_sddmm(queue, one, plait_trans(a), a, one, plait_whole(c.handle)), PLAIT_BAD_SHAPE,
                   "3 x 3");
    assert_refused(plait_sddmm(queue, one, own, plait_trans(own), one, plait_whole(c.handle)), PLAIT_OVERLAP,
                   "c");
    assert_true(triplets_download(c.handle).at[1].value == 2);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_format_and_view_is_sampled), TEST(every_depth_and_method_samples),
        TEST(runs_of_empty_rows_are_passed),    TEST(large_operands_are_sampled),
        TEST(zero_factors_read_nothing),        TEST(private_copies_are_refreshed),
        TEST(empty_patterns_are_legal),         TEST(bad_operands_are_refused),
    };
    return RUN_TESTS(tests, argc, argv);
}
