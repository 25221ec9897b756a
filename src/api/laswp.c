/* Row interchanges. */
#include "ops/laswp.h"

#include "api/call.h"
#include "api/check.h"
#include "plait/level3.h"

static plait_status laswp(plait_queue *q, plait_view *a, plait_view *pivots, uint32_t how)
{
    const uint32_t naming = how & ~(uint32_t)PLAIT_PIVOTS_BACKWARDS;
    TRY(check_type(q, "a", a->type));
    if (naming > PLAIT_PIVOTS_FROM_1)
        return fail(PLAIT_BAD_ARGUMENT, "how is %" PRIu32 ", which is no way to read pivots", how);
    if (!is_integer(pivots->type))
        return fail(PLAIT_BAD_TYPE, "pivots must hold 32- or 64-bit integers, not %s",
                    type_name(pivots->type));
    TRY(check_output(q, "a", a, a->type, 0));
    TRY(check_input(q, "pivots", pivots, pivots->type, 0));
    TRY(check_disjoint("a", a, "pivots", pivots));
    laswp_problem p = {.a = *a,
                       .wide = pivots->type == PLAIT_INT64,
                       .relative = naming == PLAIT_PIVOTS_RELATIVE,
                       .backwards = naming != how,
                       .base = naming == PLAIT_PIVOTS_FROM_1};
    TRY(check_vector("pivots", pivots, &p.pivots));
    if (p.pivots.length > a->rows)
        return fail(PLAIT_BAD_SHAPE, "there are %" PRId64 " pivots but a has %" PRId64 " rows",
                    p.pivots.length, a->rows);
    if (p.pivots.length == 0 || a->cols == 0)
        return PLAIT_OK;
    return q->on_cpu ? cpu_laswp(q, &p) : gpu_laswp(q, &p);
}

plait_status plait_laswp(plait_queue *q, plait_view a, plait_view pivots, uint32_t how)
{
    call c;
    TRY(begin_call(&c, q, "laswp"));
    return end_call(&c, laswp(q, &a, &pivots, how));
}
