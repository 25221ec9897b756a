/* The bracket around every public operation:
 *
 *     call c;
 *     TRY(begin_call(&c, q, "scal"));
 *     return end_call(&c, scal(q, alpha, &x));
 *
 * It makes the device current, tells the trace and hooks, gives back workspace, and puts the operation's name
 * in front of a failure's message. Calls may nest; only the outermost is seen. */
#ifndef API_CALL_H
#define API_CALL_H

#include "core/queue.h"

typedef struct call {
    plait_queue *q;
    int64_t mark;
} call;

plait_status begin_unusual_call(plait_queue *q, const char *operation);
plait_status end_unusual_call(const call *c, plait_status status);

static inline void open_call(plait_queue *q, const char *operation)
{
    if (q->depth++ == 0) {
        q->call.operation = operation;
        q->call.method = "none";
        q->call.why = "";
        q->call.type = PLAIT_NO_TYPE;
        q->call.status = PLAIT_OK;
    }
}

/* The inline halves serve an unwatched CPU queue, where a tiny call has 50 ns in all. */
static inline plait_status begin_call(call *c, plait_queue *q, const char *operation)
{
    if (!q)
        return fail(PLAIT_BAD_ARGUMENT, "%s: the queue is null", operation);
    *c = (call){q, scratch_mark(q)};
    if (!q->on_cpu || q->watched)
        return begin_unusual_call(q, operation);
    open_call(q, operation);
    return PLAIT_OK;
}

static inline plait_status end_call(const call *c, plait_status status)
{
    plait_queue *q = c->q;
    if (status != PLAIT_OK || !q->on_cpu || q->watched || q->workspace.needed || q->workspace.untidy)
        return end_unusual_call(c, status);
    q->depth--;
    return PLAIT_OK;
}

/* The bracket around memory, event and waiting calls, which are not operations: nobody watches them, and
 * plait_last_call passes over them. */
plait_status enter_service(plait_queue *q, const char *name);
plait_status end_service(plait_queue *q, const char *name, plait_status status);

static inline plait_status begin_service(plait_queue *q, const char *name)
{
    return q ? enter_service(q, name) : fail(PLAIT_BAD_ARGUMENT, "%s: the queue is null", name);
}

#endif
