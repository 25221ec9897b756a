/* OpenCL's queues and events. */
#include <stdlib.h>
#include <string.h>

#include "gpu/runtime/opencl.h"

typedef struct queue_memory {
    queue_words words;
    signals signals;
} queue_memory;

static opencl_queue *state_of(const plait_queue *q)
{
    return q->backend;
}

int keep_order(const plait_queue *q)
{
    return state_of(q)->out_of_order ? cl.barrier(q->stream, NO_EVENTS) : 0;
}

plait_status opencl_finish(plait_queue *q)
{
    TRY(opencl_status(cl.finish(q->stream), "finish its work"));
    reclaim_memory(q);
    return PLAIT_OK;
}

void finish_every_queue(opencl_device *d)
{
    pthread_mutex_lock(&d->queue_lock);
    for (const opencl_queue *s = d->queues; s; s = s->next)
        cl.finish(s->stream);
    pthread_mutex_unlock(&d->queue_lock);
}

static void bind_stream(plait_queue *q, void *stream)
{
    opencl_device *d = opencl_device_of(q);
    opencl_queue *s = state_of(q);
    uint64_t properties = 0;
    cl.queue_info(stream, OCL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    s->out_of_order = properties & OCL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl.retain_queue(stream);
    pthread_mutex_lock(&d->queue_lock);
    if (s->stream) {
        cl.release_queue(s->stream);
    } else {
        s->next = d->queues;
        d->queues = s;
    }
    q->stream = s->stream = stream;
    pthread_mutex_unlock(&d->queue_lock);
}

static void close_queue(plait_queue *q)
{
    opencl_device *d = opencl_device_of(q);
    opencl_queue *s = state_of(q);
    if (s->stream) {
        if (s->signal_buffer && s->gpu.signals)
            cl.unmap(s->stream, s->signal_buffer, s->gpu.signals, NO_EVENTS);
        cl.finish(s->stream);
        reclaim_memory(q);
        pthread_mutex_lock(&d->queue_lock);
        opencl_queue **link = &d->queues;
        while (*link != s)
            link = &(*link)->next;
        *link = s->next;
        pthread_mutex_unlock(&d->queue_lock);
        cl.release_queue(s->stream);
    }
    if (s->own_stream)
        cl.release_queue(s->own_stream);
    if (s->signal_buffer)
        cl.release_buffer(s->signal_buffer);
    if (s->gpu.words)
        cl.release(d->context, s->gpu.words);
    free(s);
}

/* NVIDIA's driver has no fine-grained SVM, but its buffers can lie on the host, at one address for both
 * sides. */
static plait_status pin_signals(plait_queue *q)
{
    const opencl_device *d = opencl_device_of(q);
    opencl_queue *s = state_of(q);
    int error = 0;
    s->signal_buffer = d->create_buffer(d->context, OCL_MEM_READ_WRITE, NVIDIA_MEM_LOCATION_HOST,
                                        sizeof(signals), NULL, &error);
    TRY(opencl_status(error, "pin memory"));
    s->gpu.signals = cl.map(q->stream, s->signal_buffer, true, OCL_MAP_READ | OCL_MAP_WRITE, 0,
                            sizeof(signals), NO_EVENTS, &error);
    TRY(opencl_status(error, "map memory"));
    memset(s->gpu.signals, 0, sizeof(signals));
    return PLAIT_OK;
}

static plait_status equip_queue(plait_queue *q, void *const *stream)
{
    const opencl_device *d = opencl_device_of(q);
    opencl_queue *s = state_of(q);
    if (!stream) {
        const uint64_t properties[] = {OCL_QUEUE_PROPERTIES, OCL_QUEUE_PROFILING_ENABLE, 0};
        int error = 0;
        s->own_stream = cl.create_queue(d->context, d->id, properties, &error);
        TRY(opencl_status(error, "create a queue"));
    }
    bind_stream(q, stream ? *stream : s->own_stream);
    queue_memory *memory = cl.allocate(d->context, OCL_MEM_READ_WRITE, sizeof *memory, 0);
    if (!memory)
        return fail(PLAIT_NO_MEMORY, "out of memory on %s", q->device->info.name);
    s->gpu.words = &memory->words;
    if (d->create_buffer)
        TRY(pin_signals(q));
    else
        s->gpu.signals = &memory->signals;
    return opencl_set_bytes(q, memory, 0, sizeof *memory);
}

static plait_status open_queue(plait_queue *q, int ordinal, void *const *stream)
{
    opencl_device *d;
    TRY(obtain_opencl_device(ordinal, stream, &d));
    TRY(host_alloc(&q->backend, sizeof(opencl_queue)));
    q->device = &d->gpu.base;
    const plait_status status = equip_queue(q, stream);
    if (status != PLAIT_OK) {
        close_queue(q);
        q->stream = q->backend = NULL;
    }
    return status;
}

/* Another queue can only wait for an event that was flushed. */
static plait_status mark(plait_queue *q, void **event)
{
    TRY(opencl_status(cl.marker(q->stream, 0, NULL, event), "record an event"));
    cl.flush(q->stream);
    return PLAIT_OK;
}

static plait_status rebind(plait_queue *q, void *stream)
{
    opencl_device *d;
    TRY(obtain_opencl_device(ANY_ORDINAL, &stream, &d));
    if (d != opencl_device_of(q))
        return fail(PLAIT_BAD_DEVICE, "the cl_command_queue has another device or context than the queue");
    void *event;
    TRY(mark(q, &event));
    const int error = cl.barrier(stream, 1, &event, NULL);
    cl.release_event(event);
    TRY(opencl_status(error, "order the new queue"));
    bind_stream(q, stream);
    return PLAIT_OK;
}

static void destroy_event(plait_event *event)
{
    cl.release_event(event->native);
}

static plait_status record(plait_queue *q, plait_event *event)
{
    void *native;
    TRY(mark(q, &native));
    if (event->native)
        destroy_event(event);
    event->native = native;
    return PLAIT_OK;
}

static plait_status order_after(plait_queue *q, plait_event *event)
{
    return opencl_status(cl.barrier(q->stream, 1, &event->native, NULL), "wait for an event");
}

static plait_status wait_for(plait_event *event)
{
    return opencl_status(cl.wait_for(1, &event->native), "reach an event");
}

static plait_status time_of(const plait_event *event, uint64_t *nanoseconds)
{
    const int error =
        cl.event_time(event->native, OCL_PROFILING_COMMAND_END, sizeof *nanoseconds, nanoseconds, NULL);
    if (error == OCL_PROFILING_INFO_NOT_AVAILABLE)
        return fail(PLAIT_UNSUPPORTED, "timing needs a cl_command_queue made with CL_QUEUE_PROFILING_ENABLE");
    return opencl_status(error, "time an event");
}

static plait_status elapsed(plait_event *start, plait_event *stop, double *seconds)
{
    uint64_t from = 0, to = 0;
    TRY(time_of(start, &from));
    TRY(time_of(stop, &to));
    *seconds = 1e-9 * (double)(int64_t)(to - from);
    return PLAIT_OK;
}

const runtime opencl_runtime = {.name = "opencl",
                                .count = opencl_count,
                                .describe = opencl_describe,
                                .open_queue = open_queue,
                                .close_queue = close_queue,
                                .rebind = rebind,
                                .reaches = opencl_reaches,
                                .wait = gpu_wait,
                                .allocate = opencl_allocate,
                                .release = opencl_release,
                                .release_user = opencl_release_user,
                                .copy = opencl_copy,
                                .set_bytes = opencl_set_bytes,
                                .record = record,
                                .order_after = order_after,
                                .wait_for = wait_for,
                                .elapsed = elapsed,
                                .destroy_event = destroy_event};
