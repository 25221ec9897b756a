/* What the races of sparse products and sums share. */
#ifndef BENCH_RACES_SPGEMM_H
#define BENCH_RACES_SPGEMM_H

#include "race.h"

/* left right, or left + right. */
typedef struct problem {
    const matrix *left, *right;
    bool is_sum;
    int64_t entries;
    plait_storage result; /* Of the latest lap. */
    bool may_be_unsorted;
} problem;

int64_t count_products(const matrix *x, const matrix *y);

/* Lists the pattern of the result as it counts it, if `columns` is not null. */
int64_t count_result(bench *b, const problem *p, int64_t *starts, int32_t *columns);

/* Judges a problem's result by its count, its order, and its product with a random vector. */
bool is_right_result(bench *b, const void *context);

/* The input, smaller if need be to keep its square's products to the large size, or to 25 times another. */
const matrix *input_to_square(bench *b);

/* These have random values. If `shaken`, about half of the entries move to a column nearby. */
const matrix *with_new_values(bench *b, const matrix *m, bool shaken);
const matrix *transposed_pattern(bench *b, const matrix *m);
const matrix *product_pattern(bench *b, const problem *p);
const matrix *prolongator(bench *b, const matrix *a);

/* The bodies of the peers' turns. cuSPARSE, whose caller allocates, gets its buffers and result off the
 * clock. */
void mkl_sparse_laps(bench *b, problem *p, bool values_only, bool sorts);
void cusparse_whole(bench *b, problem *p);
void cusparse_values(bench *b, problem *p, bool in_any_order);
void removed_csrgemm(bench *b, problem *p);
void cusparse_sum(bench *b, problem *p);

#endif
