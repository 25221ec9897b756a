/* The drop-in for MKL, against the oracle and against the real library. */
#include "library.h"

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(products_and_solves_match_the_oracle),
        TEST(products_and_solves_agree_with_mkl),
        TEST(sums_and_products_match_the_oracle),
        TEST(sums_and_products_agree_with_mkl),
        TEST(stages_reveal_the_result_step_by_step),
        TEST(handles_borrow_copy_sort_and_convert),
        TEST(changed_values_reach_an_optimized_handle),
        TEST(bad_arguments_get_the_documented_statuses),
        TEST(mkl_gives_the_same_statuses),
        TEST(what_mkl_lets_pass_is_refused),
        TEST(copies_and_batches_match_the_oracle),
        TEST(mkl_copies_and_batches_alike),
        TEST(the_examples_of_the_contract_hold),
        TEST(dense_calls_keep_the_contract),
        TEST(leading_dimensions_reach_past_32_bits),
        TEST(threads_and_forks_share_a_handle),
        TEST(checking_refuses_bad_structure),
        TEST(billions_of_products_are_counted),
    };
    return RUN_TESTS(tests, argc, argv);
}
