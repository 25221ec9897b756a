#include "plait/spmv.h"

#include "api/call.h"
#include "api/check.h"
#include "ops/spmv.h"

static plait_status check_lengths(const spmv_problem *p)
{
    if (p->x.length != p->a.cols)
        return fail(PLAIT_BAD_SHAPE, "a has %" PRId64 " columns but x has %" PRId64 " elements", p->a.cols,
                    p->x.length);
    if (p->y.length != p->a.rows)
        return fail(PLAIT_BAD_SHAPE, "a has %" PRId64 " rows but y has %" PRId64 " elements", p->a.rows,
                    p->y.length);
    return PLAIT_OK;
}

static plait_status check_and_multiply(plait_queue *q, const plait_scalar *alpha, plait_sparse_view a,
                                       plait_view *x, const plait_scalar *beta, plait_view *y)
{
    spmv_problem p;
    TRY(check_sparse(q, "a", a, &p.a));
    TRY(check_input(q, "x", x, p.a.type, PLAIT_CONJUGATED));
    TRY(check_output(q, "y", y, p.a.type, 0));
    TRY(check_vector("x", x, &p.x));
    TRY(check_vector("y", y, &p.y));
    TRY(check_lengths(&p));
    TRY(check_factor(q, "alpha", alpha, p.a.type, &p.alpha));
    TRY(check_factor(q, "beta", beta, p.a.type, &p.beta));
    TRY(check_disjoint("y", y, "x", x));
    TRY(check_clear_of("y", y, "a", p.a));
    return spmv(q, &p);
}

plait_status plait_spmv(plait_queue *q, plait_scalar alpha, plait_sparse_view a, plait_view x,
                        plait_scalar beta, plait_view y)
{
    call c;
    TRY(begin_call(&c, q, "spmv"));
    return end_call(&c, check_and_multiply(q, &alpha, a, &x, &beta, &y));
}
