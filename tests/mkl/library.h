/* Calls MKL's interface in either the drop-in or the real library. These files are compiled for one element
 * type and integer width at a time. */
#ifndef TESTS_MKL_LIBRARY_H
#define TESTS_MKL_LIBRARY_H

#ifndef LETTER
#define LETTER z
#define INT_BITS 32
#define DROP_IN "libplait_mkl.so"
#endif

#include "compat/mkl/variant.h"
#include "support/sparse.h"

/* The library that calls go to. Each test starts with the drop-in. */
void use_drop_in(void);
/* Looks in MKLROOT, then where the system does. It skips the test if MKL is absent. */
void use_real_mkl(void);
void *symbol(const char *name);

#define QUOTE_EXPANDED(name) #name
#define QUOTE(name) QUOTE_EXPANDED(name)
#define LOOK_UP(name) ((__typeof__(&name))symbol(QUOTE(name)))
#define MKL(name) LOOK_UP(PASTE(mkl_sparse_, name, TWIN, ))
#define MKL_T(name) LOOK_UP(PASTE(mkl_sparse_, LETTER, _##name, TWIN))

#define assert_mkl(call, status) assert_mkl_at(__FILE__, __LINE__, call, SPARSE_STATUS_##status)
void assert_mkl_at(const char *file, int line, sparse_status_t actual, sparse_status_t expected);

#define PLAIN SPARSE_OPERATION_NON_TRANSPOSE
#define GENERAL ((struct matrix_descr){.type = SPARSE_MATRIX_TYPE_GENERAL})

T element(number z);

typedef void out_of_place(char, char, size_t, size_t, T, const T *, size_t, T *, size_t);
typedef void in_place(char, char, size_t, size_t, T, T *, size_t, size_t);
/* This type's omatcopy or imatcopy, by its first letter. */
void *copy_symbol(char letter);

/* In this variant's integer width. */
sparse stored_for_mkl(triplets t, plait_format format, int base, uint32_t flags, bool with_ends);
sparse_matrix_t handle_on(sparse a);
/* The entries of a handle of the given format, in the order stored. */
triplets exported(sparse_matrix_t a, plait_format format, int *base);

/* The view flags of an operation, applied after `flags`. */
uint32_t under(sparse_operation_t op, uint32_t flags);
sparse_operation_t random_operation(void);

static inline Int leading(dense d, sparse_layout_t order)
{
    return (Int)(order == SPARSE_LAYOUT_ROW_MAJOR ? d.view.row_stride : d.view.col_stride);
}

static inline layout padded_as(sparse_layout_t order)
{
    return order == SPARSE_LAYOUT_ROW_MAJOR ? BY_PADDED_ROWS : BY_PADDED_COLUMNS;
}

/* The tests, in the other files here. */
void products_and_solves_match_the_oracle(void **state);
void products_and_solves_agree_with_mkl(void **state);
void sums_and_products_match_the_oracle(void **state);
void sums_and_products_agree_with_mkl(void **state);
void stages_reveal_the_result_step_by_step(void **state);
void handles_borrow_copy_sort_and_convert(void **state);
void changed_values_reach_an_optimized_handle(void **state);
void bad_arguments_get_the_documented_statuses(void **state);
void mkl_gives_the_same_statuses(void **state);
void what_mkl_lets_pass_is_refused(void **state);
void copies_and_batches_match_the_oracle(void **state);
void mkl_copies_and_batches_alike(void **state);
void the_examples_of_the_contract_hold(void **state);
void dense_calls_keep_the_contract(void **state);
void leading_dimensions_reach_past_32_bits(void **state);
void threads_and_forks_share_a_handle(void **state);
void checking_refuses_bad_structure(void **state);
void billions_of_products_are_counted(void **state);

#endif
