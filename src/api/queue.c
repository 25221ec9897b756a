/* Queues and their settings. */
#include <stdlib.h>
#include <string.h>

#include "api/call.h"
#include "api/device.h"
#include "core/trace.h"

enum { DEFAULT_WORKSPACE_LIMIT = 1 << 30, MAX_THREADS = 4096 };

static plait_status make_queue(plait_queue **result, const char *name, void *const *stream)
{
    if (!result)
        return fail(PLAIT_BAD_ARGUMENT, "queue_create: q is null");
    plait_queue *q;
    plait_status status = host_alloc(&q, sizeof *q);
    if (status == PLAIT_OK) {
        q->workspace_limit = DEFAULT_WORKSPACE_LIMIT;
        q->repeatable = true;
        q->watched = is_process_watched();
        q->call = (plait_call){.operation = "", .method = "none", .why = ""};
        status = open_named_device(q, name, stream);
    }
    if (status != PLAIT_OK) {
        free(q);
        q = NULL;
    }
    *result = q;
    return status == PLAIT_OK ? status : fail(status, "queue_create: %s", plait_message());
}

plait_status plait_queue_create(plait_queue **q, const char *name)
{
    return make_queue(q, name, NULL);
}

plait_status plait_queue_adopt(plait_queue **q, const char *name, void *stream)
{
    return make_queue(q, name, &stream);
}

plait_status plait_queue_rebind(plait_queue *q, void *stream)
{
    if (q && q->stream == stream)
        return PLAIT_OK;
    TRY(begin_service(q, "queue_rebind"));
    return end_service(q, "queue_rebind", q->device->runtime->rebind(q, stream));
}

void *plait_queue_stream(const plait_queue *q)
{
    if (q && !q->device->exposed)
        q->device->exposed = true;
    return q ? q->stream : NULL;
}

plait_status plait_wait(plait_queue *q)
{
    TRY(begin_service(q, "wait"));
    return end_service(q, "wait", queue_wait(q));
}

void plait_queue_destroy(plait_queue *q)
{
    if (!q)
        return;
    if (begin_service(q, "queue_destroy") == PLAIT_OK) {
        if (q->blas)
            q->close_blas(q);
        free_workspace(q);
        end_service(q, "queue_destroy", queue_wait(q));
    }
    q->device->runtime->close_queue(q);
    free(q->preferred);
    free(q);
}

const plait_device_info *plait_queue_device(const plait_queue *q)
{
    return q ? &q->device->info : NULL;
}

plait_status plait_queue_set(plait_queue *q, plait_setting setting, int64_t value)
{
    if (!q)
        return fail(PLAIT_BAD_ARGUMENT, "queue_set: the queue is null");
    if (setting == PLAIT_THREADS && value >= 0 && value <= MAX_THREADS)
        q->threads = (int)value;
    else if (setting == PLAIT_WORKSPACE_LIMIT && value > 0)
        q->workspace_limit = value;
    else if (setting == PLAIT_REPEATABLE && (value == 0 || value == 1))
        q->repeatable = value;
    else if (setting == PLAIT_WORKSPACE_PEAK && value == 0)
        q->workspace.peak = 0;
    else
        return fail(PLAIT_BAD_ARGUMENT, "queue_set: setting %d cannot be %" PRId64, (int)setting, value);
    return PLAIT_OK;
}

plait_status plait_queue_get(const plait_queue *q, plait_setting setting, int64_t *value)
{
    if (!q || !value)
        return fail(PLAIT_BAD_ARGUMENT, "queue_get: %s is null", q ? "value" : "the queue");
    if (setting == PLAIT_THREADS)
        *value = q->threads;
    else if (setting == PLAIT_WORKSPACE_LIMIT)
        *value = q->workspace_limit;
    else if (setting == PLAIT_REPEATABLE)
        *value = q->repeatable;
    else if (setting == PLAIT_WORKSPACE_PEAK)
        *value = q->workspace.peak;
    else
        return fail(PLAIT_BAD_ARGUMENT, "queue_get: there is no setting %d", (int)setting);
    return PLAIT_OK;
}

plait_status plait_queue_hooks(plait_queue *q, plait_hook *begin, plait_hook *end, void *context)
{
    if (!q)
        return fail(PLAIT_BAD_ARGUMENT, "queue_hooks: the queue is null");
    q->begin_hook = begin;
    q->end_hook = end;
    q->hook_context = context;
    q->watched = begin || end || is_process_watched();
    return PLAIT_OK;
}

const plait_call *plait_last_call(const plait_queue *q)
{
    return q ? &q->call : NULL;
}

plait_status plait_prefer_methods(plait_queue *q, const char *names)
{
    if (!q)
        return fail(PLAIT_BAD_ARGUMENT, "prefer_methods: the queue is null");
    char *copy = NULL;
    if (names) {
        const size_t bytes = strlen(names) + 1;
        TRY(host_alloc(&copy, bytes));
        memcpy(copy, names, bytes);
        q->offered_count = 0;
    }
    free(q->preferred);
    q->preferred = copy;
    return PLAIT_OK;
}

const char *plait_offered_method(const plait_queue *q, int index)
{
    return q && index >= 0 && index < q->offered_count ? q->offered[index] : NULL;
}
