/* What the tests of the drop-in for cuSPARSE share. */
#ifndef TESTS_CUSPARSE_FIXTURES_H
#define TESTS_CUSPARSE_FIXTURES_H

#include "compat/cusparse/include/plait_migrated.h"
#include "support/sparse.h"

/* Statuses of all three families are 0 for success. */
#define assert_is(call, status) assert_is_at(__FILE__, __LINE__, (int)(call), (int)(status))
#define assert_fine(call)                                     \
    do {                                                      \
        if (call)                                             \
            fail_test("a call failed (%s)", plait_message()); \
    } while (0)
void assert_is_at(const char *file, int line, int actual, int expected);

#define PLAIN PLAIT_SP_OPERATION_NON_TRANSPOSE

/* Each test has a handle, and its queue is on the handle's stream. */
extern plait_sp_Handle_t sp;
#define DROP_IN_TEST(name) cmocka_unit_test_setup_teardown(name, start_with_handle, finish_with_handle)
int start_with_handle(void **state);
int finish_with_handle(void **state);

/* Sets the pointer mode at random. `place` then gives a scalar where that says. */
plait_location draw_pointer_mode(void);
void *place(plait_type type, number z);

plait_sp_Operation_t draw_operation(void);
uint32_t under(plait_sp_Operation_t op, uint32_t flags);
plait_rt_DataType cuda_type(plait_type type);

/* CSR with 32-bit indices and a random base, which is rows x cols after `op`. Its triangles solve stably. */
sparse draw_csr(plait_type type, int rows, int cols, plait_sp_Operation_t op);
/* The same shape, column-major. */
dense draw_dense(plait_type type, int rows, int cols, plait_sp_Operation_t op);

/* Checks that the arrays hold a sorted matrix with these values. */
void assert_sparse(plait_storage s, expectation e);
/* Checks that a x = alpha b. `x` is a model. */
void assert_solved(triplets a, dense x, number alpha, dense b);

/* The tests. Those that start with a precision are in older.c and blas.c. */
#define TYPED_TESTS(name) \
    void S_##name(void **state), D_##name(void **state), C_##name(void **state), Z_##name(void **state)
TYPED_TESTS(older_products);
TYPED_TESTS(older_solves);
TYPED_TESTS(older_factors);
TYPED_TESTS(older_algebra);
TYPED_TESTS(blas);
void generic_products_match_the_oracle(void **state);
void only_preprocessing_keeps_a_structure(void **state);
void mixed_types_are_served_or_refused(void **state);
void generic_solves_follow_updates(void **state);
void spgemm_goes_through_its_steps(void **state);
void conversions_match_the_oracle(void **state);
void descriptors_give_back_their_arguments(void **state);
void handles_and_bad_arguments(void **state);
void the_runtime_moves_memory(void **state);
void the_runtime_has_one_device_streams_and_events(void **state);
void blas_handles_and_complex_numbers(void **state);

#endif
