#include <stdlib.h>

#include "api/call.h"

plait_status plait_event_create(plait_queue *q, plait_event **event)
{
    if (!q || !event)
        return fail(PLAIT_BAD_ARGUMENT, "event_create: %s is null", q ? "event" : "the queue");
    TRY(host_alloc(event, sizeof **event));
    (*event)->device = q->device;
    return PLAIT_OK;
}

static plait_status record(plait_queue *q, plait_event *event)
{
    if (!event)
        return fail(PLAIT_BAD_ARGUMENT, "event is null");
    if (event->device != q->device)
        return fail(PLAIT_BAD_DEVICE, "the event is for %s but the queue is on %s", event->device->info.name,
                    q->device->info.name);
    TRY(q->device->runtime->record(q, event));
    event->recorded = true;
    return PLAIT_OK;
}

plait_status plait_event_record(plait_queue *q, plait_event *event)
{
    TRY(begin_service(q, "event_record"));
    return end_service(q, "event_record", record(q, event));
}

plait_status plait_event_wait(plait_event *event)
{
    if (!event)
        return fail(PLAIT_BAD_ARGUMENT, "event_wait: event is null");
    return event->recorded ? event->device->runtime->wait_for(event) : PLAIT_OK;
}

plait_status plait_queue_after(plait_queue *q, plait_event *event)
{
    if (!q || !event)
        return fail(PLAIT_BAD_ARGUMENT, "queue_after: %s is null", q ? "event" : "the queue");
    if (!event->recorded || event->device != q->device)
        return plait_event_wait(event);
    TRY(begin_service(q, "queue_after"));
    return end_service(q, "queue_after", q->device->runtime->order_after(q, event));
}

plait_status plait_event_seconds(plait_event *start, plait_event *stop, double *seconds)
{
    if (!start || !stop || !seconds)
        return fail(PLAIT_BAD_ARGUMENT, "event_seconds: %s is null",
                    !start  ? "start"
                    : !stop ? "stop"
                            : "seconds");
    if (!start->recorded || !stop->recorded)
        return fail(PLAIT_BAD_ARGUMENT, "event_seconds: %s was never recorded",
                    start->recorded ? "stop" : "start");
    if (start->device != stop->device)
        return fail(PLAIT_BAD_DEVICE, "event_seconds: start is on %s but stop is on %s",
                    start->device->info.name, stop->device->info.name);
    TRY(plait_event_wait(start));
    TRY(plait_event_wait(stop));
    return start->device->runtime->elapsed(start, stop, seconds);
}

void plait_event_destroy(plait_event *event)
{
    if (event && event->native)
        event->device->runtime->destroy_event(event);
    free(event);
}
