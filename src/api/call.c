#include "api/call.h"

#include <string.h>

#include "core/trace.h"

static plait_status name_failure(const char *name, plait_status status)
{
    return status == PLAIT_OK ? status : fail(status, "%s: %s", name, plait_message());
}

static plait_status enter_device(plait_queue *q, const char *name)
{
    const runtime *r = q->device->runtime;
    return q->depth == 0 && r->enter ? name_failure(name, r->enter(q)) : PLAIT_OK;
}

static void leave_device(plait_queue *q)
{
    if (--q->depth == 0 && q->device->runtime->leave)
        q->device->runtime->leave(q);
}

plait_status begin_unusual_call(plait_queue *q, const char *operation)
{
    TRY(enter_device(q, operation));
    open_call(q, operation);
    if (q->depth == 1)
        memset(q->reached, 0, sizeof q->reached);
    if (q->depth == 1 && q->watched)
        announce_begin(q);
    return PLAIT_OK;
}

plait_status end_unusual_call(const call *c, plait_status status)
{
    plait_queue *q = c->q;
    scratch_release(q, c->mark);
    if (q->depth == 1) {
        status = name_failure(q->call.operation, status);
        if (status != PLAIT_OK) /* Growing for a failed call could only lose its message. */
            q->workspace.needed = 0;
        const plait_status settled = settle_workspace(q);
        if (status == PLAIT_OK)
            status = name_failure(q->call.operation, settled);
        q->call.status = status;
        if (q->watched)
            announce_end(q);
    }
    leave_device(q);
    return status;
}

plait_status enter_service(plait_queue *q, const char *name)
{
    TRY(enter_device(q, name));
    q->depth++;
    return PLAIT_OK;
}

plait_status end_service(plait_queue *q, const char *name, plait_status status)
{
    leave_device(q);
    return q->depth == 0 ? name_failure(name, status) : status;
}
