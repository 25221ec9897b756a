/* Problems restated as calls of a vendor's column-major BLAS, for the CPU's adapter and the GPUs'. */
#ifndef OPS_BLAS_H
#define OPS_BLAS_H

#include "ops/trsm.h"

typedef enum blas_routine {
    BLAS_GEMM,
    BLAS_SYMM,
    BLAS_HEMM,
    BLAS_SYRK,
    BLAS_HERK,
    BLAS_SYR2K,
    BLAS_HER2K,
    BLAS_TRMM,
    BLAS_TRSM,
    BLAS_GEMV,
    BLAS_ROUTINES
} blas_routine;

typedef enum blas_op { BLAS_PLAIN, BLAS_TRANSPOSE, BLAS_ADJOINT } blas_op;

/* For a vector, `ld` is the increment. */
typedef struct blas_matrix {
    void *data;
    int64_t ld;
    blas_op op;
} blas_matrix;

/* For a GPU's gemm, `count` members, or 0 for a single call. The data of listed ones are arrays of pointers.
 */
typedef struct blas_batch {
    int64_t count;
    bool listed;
    int64_t a_stride, b_stride, c_stride;
} blas_batch;

/* The arguments under their BLAS names. Each routine uses some of them; gemv's x and y are b and c. */
typedef struct blas_call {
    blas_routine routine;
    plait_type type;
    bool right, lower, unit;
    int64_t m, n, k;
    factor alpha, beta;
    blas_matrix a, b, c;
    blas_batch batch;
} blas_call;

/* A factor as BLAS reads it: `single` or `twice` by the precision, the real part first. */
typedef union blas_scalar {
    float single[2];
    double twice[2];
} blas_scalar;

blas_scalar blas_scalar_of(factor f, plait_type type);

/* The routine's name without its type, such as "gemm". Null if the type has no such routine. */
const char *blas_name(blas_routine routine, plait_type type);

/* Whether BLAS can read the view's elements, with any transposition that takes. */
bool as_blas_matrix(const plait_view *v, blas_matrix *out);

/* Each says whether one call can serve the problem, and if so sets *call. */
bool gemm_as_blas(const gemm_problem *p, blas_call *call);
bool gemv_as_blas(const gemm_problem *p, blas_call *call);
bool trsm_as_blas(const trsm_problem *p, blas_call *call);

bool fits_32_bits(const blas_call *call);

/* What PLAIT_BLAS says; empty if it is not set. */
const char *blas_setting(void);

#endif
