/* Programs, launches and events under CUDA and HIP. */
#include <stdlib.h>

#include "gpu/runtime/stream.h"

plait_status stream_enter(plait_queue *q)
{
    const stream_device *d = stream_device_of(q);
    return stream_status(d, d->vendor->enter(d, &((stream_queue *)q->backend)->restore), "use the device");
}

void stream_leave(plait_queue *q)
{
    const stream_device *d = stream_device_of(q);
    d->vendor->leave(d, ((stream_queue *)q->backend)->restore);
}

bool stream_is_capturing(plait_queue *q)
{
    int status = 0;
    return stream_device_of(q)->api->is_capturing(q->stream, &status) == 0 && status != 0;
}

/* ---- Programs. A kernel's first use may be in a capture, which the relaxed mode leaves alone. ---- */

static int load_module(const stream_api *api, binary code, void **module)
{
    int mode = CAPTURE_RELAXED;
    api->exchange_capture_mode(&mode);
    const int error = api->load_module(module, code.data);
    api->exchange_capture_mode(&mode);
    return error;
}

/* The code is kept, since a driver may load a module's functions only when they are asked for. */
typedef struct program {
    void *module;
    binary code;
} program;

static plait_status load_program(const stream_device *d, const char *name, const char *text, program *p)
{
    const cache_key key = rtc_key(&d->compiler, text);
    if (cache_read(key, &p->code)) {
        if (load_module(d->api, p->code, &p->module) == 0)
            return PLAIT_OK;
        free(p->code.data);
    }
    TRY(rtc_compile(&d->compiler, name, text, &p->code, NULL));
    const int error = load_module(d->api, p->code, &p->module);
    if (error == 0)
        cache_write(key, p->code);
    else
        free(p->code.data);
    return stream_status(d, error, "load a kernel");
}

plait_status stream_build(const stream_device *d, const char *name, const char *text, void **built)
{
    program *p;
    TRY(host_alloc(&p, sizeof *p));
    const plait_status status = load_program(d, name, text, p);
    if (status == PLAIT_OK)
        *built = p;
    else
        free(p);
    return status;
}

static plait_status build(plait_queue *q, const char *name, const char *text, void **built)
{
    return stream_build(stream_device_of(q), name, text, built);
}

static plait_status find(plait_queue *q, void *built, const char *kernel, void **function)
{
    const stream_device *d = stream_device_of(q);
    int mode = CAPTURE_RELAXED;
    d->api->exchange_capture_mode(&mode);
    int error = d->api->find_function(function, ((program *)built)->module, kernel);
    if (error == 0 && d->vendor->widen)
        error = d->vendor->widen(d, *function);
    d->api->exchange_capture_mode(&mode);
    return stream_status(d, error, "load it");
}

static plait_status run(plait_queue *q, void *function, launch *l)
{
    const stream_device *d = stream_device_of(q);
    if (d->overlaps_launches)
        return stream_status(d, d->vendor->launch_early(function, l, q->stream), "launch it");
    const int error = d->api->launch(function, (unsigned)l->grid.blocks, 1, 1, (unsigned)l->grid.threads, 1,
                                     1, (unsigned)l->grid.shared_bytes, q->stream, l->values, NULL);
    return stream_status(d, error, "launch it");
}

static plait_status finish(plait_queue *q)
{
    const stream_device *d = stream_device_of(q);
    return stream_status(d, d->api->finish_stream(q->stream), "finish its work");
}

static plait_status poll(plait_queue *q, bool *finished)
{
    const stream_device *d = stream_device_of(q);
    const int error = d->api->query_stream(q->stream);
    *finished = error == 0;
    return error == STREAM_NOT_READY ? PLAIT_OK : stream_status(d, error, "finish its work");
}

static int64_t max_blocks(const plait_queue *q, int threads)
{
    return min_of(INT32_MAX, stream_device_of(q)->vendor->max_threads / threads);
}

const gpu_driver stream_driver = {build, find, run, finish, poll, max_blocks};

/* ---- Events. They carry their context, so waiting and timing need none. ---- */

plait_status stream_record(plait_queue *q, plait_event *event)
{
    const stream_device *d = stream_device_of(q);
    if (!event->native)
        TRY(stream_status(d, d->api->create_event(&event->native, 0), "create an event"));
    return stream_status(d, d->api->record_event(event->native, q->stream), "record an event");
}

plait_status stream_order_after(plait_queue *q, plait_event *event)
{
    const stream_device *d = stream_device_of(q);
    return stream_status(d, d->api->stream_after(q->stream, event->native, 0), "wait for an event");
}

plait_status stream_wait_for(plait_event *event)
{
    const stream_device *d = (const stream_device *)event->device;
    return stream_status(d, d->api->finish_event(event->native), "reach an event");
}

plait_status stream_elapsed(plait_event *start, plait_event *stop, double *seconds)
{
    const stream_device *d = (const stream_device *)start->device;
    float milliseconds = 0;
    TRY(stream_status(d, d->api->elapsed(&milliseconds, start->native, stop->native), "time two events"));
    *seconds = 1e-3 * milliseconds;
    return PLAIT_OK;
}

void stream_destroy_event(plait_event *event)
{
    ((const stream_device *)event->device)->api->destroy_event(event->native);
}
