/* Turns any view of any format into CSR whose entries know where their values are stored. */
#include "ops/sddmm.h"

#include "ops/form.h"

static plait_status find_pattern(plait_queue *q, operand c, sddmm_problem *p)
{
    const plait_storage *s = &c.matrix->stored;
    const operand part = {c.matrix, c.flags & (PLAIT_DIAGONAL | PLAIT_UNIT), c.type, s->rows, s->cols};
    p->source = part;
    if (part.flags == 0 && stored_csr(c.matrix, &p->pattern))
        return PLAIT_OK;
    const form *f;
    TRY(keep_form(q, &(form_request){.a = part, .block = 1, .keeps_duplicates = true}, &f));
    p->pattern = f->pattern;
    p->sources = f->sources;
    p->takes = f->takes;
    return PLAIT_OK;
}

plait_status sddmm(plait_queue *q, factor alpha, const plait_view *a, const plait_view *b, factor beta,
                   operand c)
{
    if (c.matrix->stored.entries == 0)
        return PLAIT_OK;
    const bool transposed = c.flags & PLAIT_TRANSPOSED;
    sddmm_problem p = {
        .values = c.matrix->stored.values,
        .conjugated = c.flags & PLAIT_CONJUGATED,
        .alpha = a->cols == 0 ? real_factor(0) : alpha,
        .beta = beta,
        .left = transposed ? plait_trans(*b) : *a,
        .right = transposed ? *a : plait_trans(*b),
    };
    if (is_known(p.alpha, 0))
        p.left.cols = p.right.cols = 0;
    TRY(find_pattern(q, c, &p));
    if (p.pattern.entries == 0)
        return PLAIT_OK;
    TRY(q->on_cpu ? cpu_sddmm(q, &p) : gpu_sddmm(q, &p));
    return refresh_plans(q, c.matrix);
}
