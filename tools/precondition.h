/* The preconditioners of `plait solve`. */
#ifndef TOOLS_PRECONDITION_H
#define TOOLS_PRECONDITION_H

#include "host_matrix.h"
#include "krylov.h"

typedef enum precond_kind { PRECOND_NONE, PRECOND_JACOBI, PRECOND_ILU0, PRECOND_IC0 } precond_kind;

/* Sets p->m for p's method and matrix, which is m on q's device, optimized for `calls` uses. The caller
 * destroys p->m.first.matrix. PLAIT_SINGULAR if a factorization breaks down. */
plait_status make_preconditioner(plait_queue *q, precond_kind kind, const host_matrix *m, int64_t calls,
                                 krylov_problem *p);

#endif
