/* What every device's dense product shares: its trivial cases, its layout, and rank-2k updates. */
#include "ops/gemm.h"

#include <stdlib.h>

#include "ops/level1.h"

bool lies_by_rows(const plait_view *c)
{
    if (c->rows == 1 || c->cols == 1)
        return c->cols > 1;
    return llabs(c->col_stride) < llabs(c->row_stride);
}

plait_status run_gemm(plait_queue *q, const gemm_problem *p)
{
    if (p->c.rows == 0 || p->c.cols == 0)
        return PLAIT_OK;
    const bool scales_only = p->a.cols == 0 || is_known(p->alpha, 0);
    if (!scales_only && !lies_by_rows(&p->c))
        return q->on_cpu ? cpu_gemm(q, p) : gpu_gemm(q, p);
    gemm_problem normal = *p;
    if (scales_only) {
        if (is_known(p->beta, 1))
            return PLAIT_OK;
        if (!is_triangle(&p->c))
            return scale_output(q, p->beta, &p->c);
        normal.alpha = real_factor(0);
        normal.a.cols = normal.b.rows = 0;
    }
    if (lies_by_rows(&p->c)) { /* c' = b' a' */
        const plait_view a = normal.a;
        normal.a = plait_trans(normal.b);
        normal.b = plait_trans(a);
        normal.c = plait_trans(p->c);
    }
    return q->on_cpu ? cpu_gemm(q, &normal) : gpu_gemm(q, &normal);
}

/* A factor on the device is conjugated into workspace. */
static plait_status conjugate_factor(plait_queue *q, plait_type type, factor *f)
{
    f->im = -f->im;
    if (!f->place || f->place_is_real)
        return PLAIT_OK;
    const plait_view from = plait_conj(plait_matrix(f->place, type, 1, 1, 1, 1));
    plait_view to = plait_matrix(NULL, type, 1, 1, 1, 1);
    TRY(scratch(q, &to.data, 1, size_of(type)));
    f->place = to.data;
    return map_views(q, MAP_COPY, real_factor(1), &from, real_factor(0), &to);
}

plait_status gemm_twice(plait_queue *q, const gemm_problem *p)
{
    const gemm_problem first = {p->alpha, p->beta, p->a, p->b, p->c, false};
    gemm_problem second = {p->alpha, real_factor(1), plait_trans(p->b), plait_trans(p->a), p->c, false};
    if (p->c.flags & PLAIT_HERMITIAN) {
        second.a = plait_conj(second.a);
        second.b = plait_conj(second.b);
        TRY(conjugate_factor(q, p->c.type, &second.alpha));
    }
    TRY(run_gemm(q, &first));
    return run_gemm(q, &second);
}

plait_status clean_diagonal(plait_queue *q, const gemm_problem *p)
{
    if (!(p->c.flags & PLAIT_HERMITIAN) || is_known(p->beta, 0))
        return PLAIT_OK;
    const plait_type real = real_type_of(p->c.type);
    const plait_view parts = plait_vector((char *)p->c.data + size_of(real), real, p->c.rows,
                                          2 * (p->c.row_stride + p->c.col_stride));
    return scale_output(q, real_factor(0), &parts);
}
