/* plait_analyse and plait_optimize, which hand over to the operation named. */
#include "ops/analysis.h"

#include "api/call.h"
#include "api/check.h"

static plait_status analyse_for(plait_queue *q, plait_use use, analysis *request)
{
    if ((use.purpose != PLAIT_MULTIPLY && use.purpose != PLAIT_SOLVE) || use.reserved)
        return fail(PLAIT_BAD_ARGUMENT, "use has the unknown purpose %d: use a PLAIT_FOR_ macro",
                    (int)use.purpose);
    if (use.columns < 1)
        return fail(PLAIT_BAD_SHAPE, "use has %" PRId64 " columns", use.columns);
    if (is_capturing(q))
        return fail(PLAIT_UNSUPPORTED, "an analysis waits, so it cannot be captured in a graph");
    request->columns = use.columns;
    if (use.purpose == PLAIT_SOLVE)
        TRY(analyse_solve(q, request));
    else
        TRY(use.columns == 1 ? analyse_spmv(q, request) : analyse_spmm(q, request));
    return queue_wait(q);
}

static plait_status analyse(plait_queue *q, plait_sparse_view a, plait_use use)
{
    analysis request = {0};
    TRY(check_pattern(q, "a", a, &request.a));
    return analyse_for(q, use, &request);
}

plait_status plait_analyse(plait_queue *q, plait_sparse_view a, plait_use use)
{
    call c;
    TRY(begin_call(&c, q, "analyse"));
    return end_call(&c, analyse(q, a, use));
}

static plait_status optimize(plait_queue *q, plait_sparse_view a, plait_use use, int64_t calls)
{
    analysis request = {.calls = calls};
    TRY(check_sparse(q, "a", a, &request.a));
    if (calls < 1)
        return fail(PLAIT_BAD_ARGUMENT, "calls is %" PRId64 " but should be positive", calls);
    TRY(analyse_for(q, use, &request));
    if (checks_enabled()) {
        uint64_t hash;
        TRY(hash_values(q, a.matrix, &hash));
        a.matrix->checksum = hash;
    }
    a.matrix->optimized = true;
    return PLAIT_OK;
}

plait_status plait_optimize(plait_queue *q, plait_sparse_view a, plait_use use, int64_t calls)
{
    call c;
    TRY(begin_call(&c, q, "optimize"));
    return end_call(&c, optimize(q, a, use, calls));
}
