#include "ops/spsv.h"

#include "ops/form.h"
#include "ops/inspect.h"

plait_status check_solvable(operand a)
{
    if (a.flags & MIRRORED)
        return fail(PLAIT_BAD_ARGUMENT, "a is a symmetric or Hermitian view, but a solve needs a triangle");
    if (!(a.flags & PLAIT_DIAGONAL))
        return fail(PLAIT_BAD_ARGUMENT, "a is a whole matrix, but a solve needs a triangle: use plait_lower, "
                                        "plait_upper or plait_diagonal");
    if (a.rows != a.cols)
        return fail(PLAIT_BAD_SHAPE, "a is %" PRId64 " x %" PRId64 ", but a solve needs a square matrix",
                    a.rows, a.cols);
    return PLAIT_OK;
}

plait_status build_from_triangle(plait_queue *q, plan *p, operand a,
                                 plait_status (*build)(plait_queue *, plan *, const triangle *))
{
    triangle t = {.view = a, .side = side_of(a)};
    t.wide_positions = takes(q, "wide", false) || value_count(&a.matrix->stored) >= INT32_MAX;
    const bool is_plain = stored_csr(a.matrix, &t.pattern) && t.pattern.entries > 0 && t.side != NEITHER;
    if (is_plain && !(a.flags & PLAIT_TRANSPOSED)) {
        TRY(is_sorted(q, a.matrix, &t.pattern.sorted));
        if (q->on_cpu || t.pattern.sorted)
            return build(q, p, &t);
    }
    /* Transposing plain rows whole is quicker than cutting them on the way. */
    a.flags = is_plain && (a.flags & PLAIT_TRANSPOSED) ? PLAIT_TRANSPOSED : solve_key(a);
    form *f;
    TRY(make_form(q, &(form_request){.a = a, .block = 1, .keeps_duplicates = true}, &f));
    t.pattern = f->pattern;
    t.sources = f->sources;
    const plait_status status = build(q, p, &t);
    discard_plan(q, &f->plan);
    return status;
}

plait_status analyse_solve(plait_queue *q, const analysis *request)
{
    TRY(check_solvable(request->a));
    if (request->a.rows == 0)
        return PLAIT_OK;
    return q->on_cpu ? cpu_analyse_solve(q, request) : gpu_analyse_solve(q, request);
}
