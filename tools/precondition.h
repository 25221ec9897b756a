/* The preconditioners of `plait solve`. */
#ifndef TOOLS_PRECONDITION_H
#define TOOLS_PRECONDITION_H

#include "host_matrix.h"
#include "krylov.h"

typedef enum precond_kind {
    PRECOND_NONE,
    PRECOND_JACOBI,
    PRECOND_ILU0,
    PRECOND_IC0,
    PRECOND_AUTO
} precond_kind;

/* Makes one for `a`, which is m on q's device, optimized for `calls` uses. The caller destroys first.matrix.
 * PLAIT_SINGULAR if a factorization breaks down. */
plait_status make_preconditioner(plait_queue *q, precond_kind kind, const host_matrix *m, plait_sparse *a,
                                 int64_t calls, preconditioner *out);

#endif
