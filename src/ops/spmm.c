/* Ends the products that need no matrix or have one column, and gives the others plain CSR. */
#include "ops/spmm.h"

#include "ops/form.h"
#include "ops/level1.h"
#include "ops/spmv.h"

/* ---- What plait_optimize keeps for an operand that cannot be read in place: its values in its form's order.
 */

typedef struct gathered {
    plan plan;
    operand a;
    const form *form;
    void *values;
} gathered;

static plait_status refresh_gathered(plait_queue *q, plait_sparse *a, plan *p)
{
    const gathered *g = (const gathered *)p;
    operand source = g->a;
    source.matrix = a;
    return gather_values(q, source, g->form, g->values);
}

static plait_status build_gathered(plait_queue *q, plan *p, const void *context)
{
    gathered *g = (gathered *)p;
    g->a = *(const operand *)context;
    TRY(find_form(q, g->a, 0, &g->form));
    TRY(plan_alloc(q, p, &g->values, g->form->value_count, size_of(g->a.type)));
    return refresh_gathered(q, g->a.matrix, p);
}

static const plan_kind gathered_kind = {sizeof(gathered), build_gathered, refresh_gathered};

/* ---- Products ---- */

static spmm_problem problem_of(factor alpha, operand a, const plait_view *b, factor beta, const plait_view *c)
{
    spmm_problem p = {.conjugate_a = a.flags & PLAIT_CONJUGATED, .source = a, .alpha = alpha, .beta = beta};
    p.source.flags &= ~(uint32_t)PLAIT_CONJUGATED;
    p.b = *b;
    p.c = *c;
    return p;
}

static plait_status find_csr(plait_queue *q, spmm_problem *p)
{
    if (p->source.flags == 0 && stored_csr(p->source.matrix, &p->a))
        return PLAIT_OK;
    const gathered *g = find_plan(p->source.matrix, &gathered_kind, p->source.flags);
    if (!g)
        return plain_csr(q, p->source, 0, &p->a);
    p->a = g->form->pattern;
    p->a.values = g->values;
    return PLAIT_OK;
}

static plait_status scale_only(plait_queue *q, const void *problem)
{
    const spmm_problem *p = problem;
    return scale_output(q, p->beta, &p->c);
}

static plait_status multiply(plait_queue *q, const void *problem)
{
    spmm_problem p = *(const spmm_problem *)problem;
    if (is_known(p.alpha, 0) || is_zero_matrix(p.source))
        return scale_only(q, &p);
    TRY(find_csr(q, &p));
    if (p.a.entries == 0)
        return scale_only(q, &p);
    return q->on_cpu ? cpu_spmm(q, &p) : gpu_spmm(q, &p);
}

static vector column_of(const plait_view *v, int64_t j)
{
    return (vector){plait_column(*v, j).data, v->rows, v->row_stride, v->flags & PLAIT_CONJUGATED};
}

plait_status spmm(plait_queue *q, factor alpha, operand a, const plait_view *b, factor beta,
                  const plait_view *c)
{
    if (c->rows == 0 || c->cols == 0)
        return PLAIT_OK;
    if (!q->on_cpu && !is_known(alpha, 0) && gpu_multiplies_once(q, a, c->cols))
        return gpu_multiply_once(q, alpha, a, b, beta, c);
    const spmm_problem p = problem_of(alpha, a, b, beta, c);
    /* A graph's capture can make no plan and take no new workspace, which a vector's product does without. */
    if (c->cols > 1 && (!is_capturing(q) || gpu_spmm_is_analysed(p.source, c->cols)))
        return multiply(q, &p);
    for (int64_t j = 0; j < c->cols; j++)
        TRY(spmv(q, &(spmv_problem){a, alpha, beta, column_of(b, j), column_of(c, j)}));
    return PLAIT_OK;
}

/* ---- Analysis ---- */

/* The CPU has no rehearsal, but its methods stop short of operands with no data. */
static plait_status reserve_on_cpu(plait_queue *q, const spmm_problem *given, bool gathers)
{
    const int64_t mark = scratch_mark(q);
    void *values;
    TRY(scratch(q, &values, gathers ? given->a.entries : 0, size_of(given->a.type)));
    TRY(cpu_spmm(q, given));
    const int64_t taken = scratch_mark(q) - mark;
    scratch_release(q, mark);
    return scratch_reserve(q, taken);
}

/* Strides that reach each kind of kernel: by rows, by rows that are not aligned, and by columns. */
static plait_view sample_layout(plait_type type, int64_t rows, int64_t cols, int layout)
{
    if (layout == 2)
        return plait_matrix(NULL, type, rows, cols, 1, rows);
    return plait_matrix(NULL, type, rows, cols, layout == 0 ? round_up(cols, 4) : cols | 1, 1);
}

plait_status analyse_spmm(plait_queue *q, const analysis *request)
{
    const operand a = request->a;
    const plait_view c = sample_layout(a.type, a.rows, request->columns, 0);
    spmm_problem p = problem_of(real_factor(1), a, &c, real_factor(2), &c);
    if (!q->on_cpu)
        TRY(rehearse(q, scale_only, &p));
    if (is_zero_matrix(a))
        return PLAIT_OK;
    const bool in_place = p.source.flags == 0 && stored_csr(a.matrix, &p.a);
    const gathered *g = NULL;
    if (!in_place && request->calls > 1)
        TRY(obtain_plan(q, a.matrix, &gathered_kind, p.source.flags, &p.source, &g));
    TRY(plain_csr(q, p.source, NEED_PATTERN, &p.a));
    if (p.a.entries == 0)
        return PLAIT_OK;
    if (!q->on_cpu)
        TRY(gpu_analyse_spmm(q, &p));
    for (int layouts = 0; layouts < 9; layouts++) {
        p.b = sample_layout(a.type, a.cols, c.cols, layouts / 3);
        p.c = sample_layout(a.type, a.rows, c.cols, layouts % 3);
        /* A pack of one element is aligned at any stride, so it takes an address to spoil that. */
        if (!q->on_cpu && layouts / 3 == 1)
            p.b.data = (void *)(uintptr_t)size_of(real_type_of(a.type));
        TRY(q->on_cpu ? reserve_on_cpu(q, &p, !in_place && !g) : rehearse(q, multiply, &p));
    }
    return PLAIT_OK;
}
