/* Checks of dense products against the oracle, under each method. */
#ifndef SUPPORT_LEVEL3_H
#define SUPPORT_LEVEL3_H

#include "support/dense.h"

typedef enum routine { GEMM, GEMM_TRIANGLE, SYMM, HEMM, SYRK, HERK, SYR2K, HER2K, ROUTINES } routine;

typedef struct product {
    routine which;
    plait_type type;
    int64_t m, n, k;
    layout layouts[3];
    uint32_t a_flags, b_flags, c_flags;
    number alpha, beta;
    plait_location alpha_at, beta_at;
} product;

/* Half of the cases are ones that BLAS could be given. */
product random_product(routine which, plait_type type, int64_t m, int64_t n, int64_t k);
/* It frees all fixtures. */
void check_dense_product(const product *p);
/* p is a GEMM with one column. */
void check_gemv(const product *p, bool x_is_row, bool y_is_row);

#endif
