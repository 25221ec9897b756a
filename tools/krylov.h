/* Preconditioned Krylov solvers over the public API, in any of the four types and on any device. */
#ifndef TOOLS_KRYLOV_H
#define TOOLS_KRYLOV_H

#include <plait.h>

typedef enum krylov_method {
    KRYLOV_CG,   /* For a Hermitian matrix, or a real symmetric one. */
    KRYLOV_COCG, /* CG without conjugation, for a complex symmetric one. */
    KRYLOV_BICGSTAB,
    KRYLOV_CGNR /* CG on a* a x = a* b, which the preconditioner is for. Slow, but the residual never grows.
                 */
} krylov_method;

/* Applying it solves with `first`, then with `second`. Either is skipped if its matrix is null. */
typedef struct preconditioner {
    plait_sparse_view first, second;
    bool first_is_inverse; /* Multiply by `first` instead. */
} preconditioner;

typedef struct krylov_problem {
    krylov_method method;
    plait_sparse_view a;
    preconditioner m;
    plait_view b, x;  /* Columns. x starts from zero. */
    double tolerance; /* For |b - a x| / |b|. */
    int64_t max_iterations;
    /* Optional; called after each iteration with the estimated relative residual. */
    void (*progress)(int64_t iterations, double residual);
    /* Optional: it stops if the residual has not halved in this many iterations, unless `a` looks definite.
     */
    int64_t patience;
} krylov_problem;

typedef struct krylov_result {
    int64_t iterations;
    double residual;     /* Relative, and recomputed from x. */
    const char *failure; /* Why it did not converge; null if it did. */
} krylov_result;

/* Not converging is a result, not a failure of the call. */
plait_status krylov_solve(plait_queue *q, const krylov_problem *p, krylov_result *result);

#endif
