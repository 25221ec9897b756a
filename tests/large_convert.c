/* Conversions whose counts pass 2^31. */
#include "support/sparse.h"

enum { SIDE = 46341 }; /* The least whose square does. */

DEFINE_TEST(a_count_that_does_not_fit_is_refused)
{
    const dense one = dense_filled(PLAIT_FLOAT, 1, 1, BY_ROWS, 1);
    plait_sparse *b = NULL;
    assert_refused(plait_from_dense(queue, &b, plait_matrix(one.view.data, PLAIT_FLOAT, SIDE, SIDE, 0, 0),
                                    (plait_target){.offset_type = PLAIT_INT32}),
                   PLAIT_OVERFLOW, "2147488281 entries");
}

DEFINE_TEST(values_of_blocks_are_placed_in_64_bits)
{
    const int64_t count = (int64_t)SIDE * SIDE;
    if (plait_queue_device(queue)->memory < 2 * count * (int64_t)sizeof(float))
        skip();
    triplets t = triplets_empty(PLAIT_FLOAT, SIDE, SIDE);
    triplets_add(&t, SIDE - 1, SIDE - 2, 7);
    plait_sparse *b = NULL;
    assert_ok(
        plait_convert(queue, &b, plait_whole(sparse_store(t, all_storings[0]).handle), PLAIT_AS_BSR(SIDE)));
    const float *last =
        host_copy((float *)plait_sparse_storage(keep_matrix(b)).values + count - 3, 3, sizeof *last);
    assert_true(last[0] == 0 && last[1] == 7 && last[2] == 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(a_count_that_does_not_fit_is_refused),
                                       TEST(values_of_blocks_are_placed_in_64_bits)};
    return RUN_TESTS(tests, argc, argv);
}
