/* The drop-in for cuSPARSE, and its runtime and BLAS, against the oracle. */
#include "fixtures.h"

#define EACH_PRECISION(name) \
    DROP_IN_TEST(S_##name), DROP_IN_TEST(D_##name), DROP_IN_TEST(C_##name), DROP_IN_TEST(Z_##name)

int main(int argc, char **argv)
{
    setenv("PLAIT_DEVICE", "cpu", 0);
    const struct CMUnitTest tests[] = {
        EACH_PRECISION(older_products),
        EACH_PRECISION(older_solves),
        EACH_PRECISION(older_factors),
        EACH_PRECISION(older_algebra),
        EACH_PRECISION(blas),
        DROP_IN_TEST(generic_products_match_the_oracle),
        DROP_IN_TEST(only_preprocessing_keeps_a_structure),
        DROP_IN_TEST(mixed_types_are_served_or_refused),
        DROP_IN_TEST(generic_solves_follow_updates),
        DROP_IN_TEST(spgemm_goes_through_its_steps),
        DROP_IN_TEST(conversions_match_the_oracle),
        DROP_IN_TEST(descriptors_give_back_their_arguments),
        DROP_IN_TEST(handles_and_bad_arguments),
        DROP_IN_TEST(the_runtime_moves_memory),
        DROP_IN_TEST(the_runtime_has_one_device_streams_and_events),
        DROP_IN_TEST(blas_handles_and_complex_numbers),
    };
    return RUN_TESTS(tests, argc, argv);
}
