/* Ends the products that need no matrix, and hands the others to their backend. */
#include "ops/spmv.h"

#include "ops/level1.h"
#include "ops/spmm.h"

static plait_status scale_only(plait_queue *q, const void *problem)
{
    const spmv_problem *p = problem;
    const plait_view y = plait_vector(p->y.data, p->a.type, p->y.length, p->y.stride);
    return scale_output(q, p->beta, &y);
}

plait_status spmv(plait_queue *q, const spmv_problem *p)
{
    if (is_known(p->alpha, 0) || is_zero_matrix(p->a))
        return scale_only(q, p);
    if (q->on_cpu)
        return cpu_spmv(q, p);
    return gpu_multiplies_once(q, p->a, 1) ? gpu_spmv_once(q, p) : gpu_spmv(q, p);
}

plait_status analyse_spmv(plait_queue *q, const analysis *request)
{
    const operand a = request->a;
    if (!q->on_cpu) {
        const spmv_problem no_product = {.a = a, .beta = real_factor(2), .y = {NULL, a.rows, 1, false}};
        TRY(rehearse(q, scale_only, &no_product));
    }
    if (is_zero_matrix(a))
        return PLAIT_OK;
    return q->on_cpu ? cpu_analyse_spmv(q, request) : gpu_analyse_spmv(q, request);
}
