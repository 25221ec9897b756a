#include "precondition.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_SHIFTS = 7 }; /* Each four times the last. */
static const double FIRST_SHIFT = 1e-3;

/* The inverse of the diagonal of m, or with `normal` of m* m, with ones where that has none. */
static plait_sparse *inverse_diagonal(plait_queue *q, const host_matrix *m, bool normal, plait_type type)
{
    const int64_t n = m->s.rows;
    int64_t *indices = must_alloc(n, sizeof *indices);
    double complex *values = must_alloc(n, sizeof *values);
    for (int64_t k = 0; normal && k < m->s.entries; k++)
        values[column_of(m, k)] += creal(value_of(m, k) * conj(value_of(m, k)));
    for (int64_t i = 0; i < n; i++) {
        const double complex inverse = 1 / (normal ? values[i] : element_of(m, i, i));
        indices[i] = i;
        values[i] = isfinite(cabs(inverse)) ? inverse : 1;
    }
    plait_sparse *listed;
    must(plait_sparse_create(m->q, &listed, PLAIT_COO(n, n, n, indices, indices, values)));
    plait_sparse *inverse = send_matrix(q, m, listed, type);
    plait_sparse_destroy(listed);
    free(indices);
    free(values);
    return inverse;
}

/* IC(0) of a definite matrix may still break down. A large enough shift of the diagonal always mends that,
 * and the smallest one that does preconditions best. */
static plait_status shifted_ic0(plait_queue *q, plait_sparse *a, plait_sparse **f)
{
    plait_pivoting pivoting = {0};
    plait_status status = plait_ic0(q, f, plait_whole(a), &pivoting);
    for (int attempt = 0; status == PLAIT_SINGULAR && attempt < MAX_SHIFTS; attempt++) {
        pivoting.shift = ldexp(FIRST_SHIFT, 2 * attempt);
        status = plait_ic0(q, f, plait_whole(a), &pivoting);
    }
    return status;
}

plait_status make_preconditioner(plait_queue *q, precond_kind kind, const host_matrix *m, int64_t calls,
                                 krylov_problem *p)
{
    plait_sparse *a = p->a.matrix;
    preconditioner *out = &p->m;
    *out = (preconditioner){0};
    if (kind == PRECOND_NONE)
        return PLAIT_OK;
    if (kind == PRECOND_JACOBI) {
        out->first = plait_whole(inverse_diagonal(q, m, p->method == KRYLOV_CGNR, p->b.type));
        out->first_is_inverse = true;
        return plait_optimize(q, out->first, PLAIT_FOR_SPMV, calls);
    }
    plait_sparse *f;
    plait_status status =
        kind == PRECOND_IC0 ? shifted_ic0(q, a, &f) : plait_ilu0(q, &f, plait_whole(a), NULL);
    if (status != PLAIT_OK)
        return status;
    out->first = kind == PRECOND_IC0 ? plait_lower(f) : plait_unit(plait_lower(f));
    out->second = kind == PRECOND_IC0 ? plait_adjoint(out->first) : plait_upper(f);
    status = plait_optimize(q, out->first, PLAIT_FOR_SPSV, calls);
    return status == PLAIT_OK ? plait_optimize(q, out->second, PLAIT_FOR_SPSV, calls) : status;
}
