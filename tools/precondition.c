#include "precondition.h"

#include <math.h>
#include <stdlib.h>

/* The inverse of m's diagonal, with ones where that has none. */
static plait_sparse *inverse_diagonal(plait_queue *q, const host_matrix *m, plait_type type)
{
    const int64_t n = m->s.rows;
    int64_t *indices = must_alloc(n, sizeof *indices);
    double complex *values = must_alloc(n, sizeof *values);
    for (int64_t i = 0; i < n; i++) {
        const double complex inverse = 1 / element_of(m, i, i);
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

plait_status make_preconditioner(plait_queue *q, precond_kind kind, const host_matrix *m, plait_sparse *a,
                                 int64_t calls, preconditioner *out)
{
    *out = (preconditioner){0};
    if (kind == PRECOND_NONE)
        return PLAIT_OK;
    out->first = plait_whole(inverse_diagonal(q, m, plait_sparse_storage(a).value_type));
    out->first_is_inverse = true;
    return plait_optimize(q, out->first, PLAIT_FOR_SPMV, calls);
}
