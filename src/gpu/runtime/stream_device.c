/* The devices and queues of CUDA and HIP. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/runtime/stream.h"

/* The pool keeps up to this fraction of the device's memory for reuse, and returns the rest at a wait. */
enum { POOL_SHARE = 8 };

plait_status stream_failure(const vendor *v, int error, const char *doing)
{
    return fail(error == STREAM_OUT_OF_MEMORY ? PLAIT_NO_MEMORY : PLAIT_DEVICE_FAULT,
                "%s cannot %s: %s (error %d)", v->runtime->name, doing, v->error_text(error), error);
}

int stream_attribute(const stream_device *d, int attribute)
{
    int value = 0;
    return d->api->device_attribute(&value, attribute, d->ordinal) == 0 ? value : 0;
}

plait_status stream_count(const vendor *v, int *count)
{
    vendor_state *s = v->state;
    pthread_mutex_lock(&s->lock);
    if (!s->tried) {
        s->tried = true;
        remember(&s->loading, v->load(&s->api));
        if (s->loading.status != PLAIT_OK || s->api.device_count(&s->count) != 0)
            s->count = 0;
    }
    pthread_mutex_unlock(&s->lock);
    *count = (int)min_of(s->count, MAX_STREAM_DEVICES);
    return recall(&s->loading);
}

/* Runs under the vendor's lock. Describing a device makes no context on it. */
static plait_status obtain_device(const vendor *v, int ordinal, stream_device **found)
{
    if (ordinal < 0 || ordinal >= MAX_STREAM_DEVICES)
        return fail(PLAIT_NO_DEVICE, "there is no %s:%d", v->runtime->name, ordinal);
    if ((*found = v->state->devices[ordinal]))
        return PLAIT_OK;
    stream_device *d;
    TRY(host_alloc(&d, sizeof *d));
    d->gpu.base.runtime = v->runtime;
    d->gpu.driver = &stream_driver;
    d->vendor = v;
    d->api = &v->state->api;
    d->ordinal = ordinal;
    d->gpu.facts = (gpu_facts){
        .independent_warps = true, .blocks_can_wait = true, .has_atomics64 = true, .has_real_atomics = true};
    v->inspect(d);
    /* A team's slots take a word for each warp. */
    d->gpu.facts.shared_bytes -= 32 * (int)sizeof(uint64_t);

    plait_device_info *info = &d->gpu.base.info;
    size_t memory = 0;
    snprintf(info->name, sizeof info->name, "%s:%d", v->runtime->name, ordinal);
    d->api->device_name(info->model, sizeof info->model - 1, ordinal);
    d->api->device_memory(&memory, ordinal);
    info->memory = (int64_t)memory;
    info->units = d->gpu.facts.units;
    info->is_gpu = info->has_double = true;
    *found = v->state->devices[ordinal] = d;
    return PLAIT_OK;
}

plait_status stream_describe(const vendor *v, int ordinal, plait_device_info *info)
{
    stream_device *d;
    pthread_mutex_lock(&v->state->lock);
    const plait_status status = obtain_device(v, ordinal, &d);
    pthread_mutex_unlock(&v->state->lock);
    if (status == PLAIT_OK)
        *info = d->gpu.base.info;
    return status;
}

/* The pool is our own, so that the settings of the caller's default one stay as they are. */
static plait_status equip_device(stream_device *d)
{
    if (d->chores)
        return PLAIT_OK;
    TRY(stream_status(d, d->api->create_stream(&d->chores, STREAM_NON_BLOCKING), "create a stream"));
    const pool_properties properties = {
        .allocation_type = POOL_PINNED, .location_type = POOL_ON_DEVICE, .location = d->ordinal};
    uint64_t kept = (uint64_t)d->gpu.base.info.memory / POOL_SHARE;
    if (d->has_pools && d->api->create_pool(&d->pool, &properties) == 0)
        d->api->set_pool(d->pool, POOL_RELEASE_THRESHOLD, &kept);
    else
        d->pool = NULL;
    return PLAIT_OK;
}

/* Completes d's first spare, adding one if need be. What a failure leaves is completed next time. */
static plait_status equip_spare(stream_device *d)
{
    const stream_api *api = d->api;
    if (!d->spare)
        TRY(host_alloc(&d->spare, sizeof *d->spare));
    stream_queue *s = d->spare;
    if (!s->handover)
        TRY(stream_status(d, api->create_event(&s->handover, EVENT_WITHOUT_TIMING), "create an event"));
    if (!s->gpu.signals)
        TRY(stream_status(
            d, api->allocate_host((void **)&s->gpu.signals, sizeof(signals), d->vendor->host_flags),
            "pin memory"));
    if (!s->gpu.words)
        TRY(stream_status(d, api->allocate((void **)&s->gpu.words, sizeof(queue_words)), "allocate"));
    memset(s->gpu.signals, 0, sizeof(signals));
    s->gpu.may_fault = false;
    s->own_stream = NULL;
    TRY(stream_status(d, api->set_bytes(s->gpu.words, 0, sizeof(queue_words), d->chores), "clear memory"));
    return stream_status(d, api->finish_stream(d->chores), "clear memory");
}

/* A stream of our own stays ordered with the default one, where the caller's copies often are. */
static plait_status equip_queue(stream_device *d, plait_queue *q, void *const *stream)
{
    static const char trial[] = "extern \"C\" __global__ void trial(int *x) { *x = 1; }";
    if (!d->trial)
        TRY(advise(stream_build(d, "a trial", trial, &d->trial), d->vendor->remedy));
    TRY(equip_device(d));
    TRY(equip_spare(d));
    stream_queue *s = d->spare;
    if (!stream)
        TRY(stream_status(d, d->api->create_stream(&s->own_stream, 0), "create a stream"));
    d->spare = s->next;
    q->device = &d->gpu.base;
    q->stream = stream ? *stream : s->own_stream;
    q->backend = s;
    return PLAIT_OK;
}

/* Runs under the vendor's lock. A graph may be being captured, which the relaxed mode leaves alone. */
static plait_status open_on(const vendor *v, plait_queue *q, int ordinal, void *const *stream)
{
    stream_device *d;
    TRY(obtain_device(v, ordinal, &d));
    TRY(create_kernel_table(&d->gpu));
    if (!d->ready)
        TRY(v->prepare(d));
    d->ready = true;
    intptr_t restore;
    int mode = CAPTURE_RELAXED;
    TRY(stream_status(d, v->enter(d, &restore), "use the device"));
    d->api->exchange_capture_mode(&mode);
    const plait_status status = equip_queue(d, q, stream);
    d->api->exchange_capture_mode(&mode);
    v->leave(d, restore);
    return status;
}

/* Checks a stream against *ordinal, or sets that if it is ANY_ORDINAL. */
static plait_status match_stream(const vendor *v, void *stream, int *ordinal)
{
    int actual;
    bool is_default;
    TRY(v->device_of(stream, &actual, &is_default));
    if (*ordinal == ANY_ORDINAL)
        *ordinal = actual;
    if (*ordinal != actual && !is_default)
        return fail(PLAIT_BAD_DEVICE, "the stream belongs to %s:%d, not %s:%d", v->runtime->name, actual,
                    v->runtime->name, *ordinal);
    return PLAIT_OK;
}

plait_status stream_open(const vendor *v, plait_queue *q, int ordinal, void *const *stream)
{
    if (stream)
        TRY(match_stream(v, *stream, &ordinal));
    pthread_mutex_lock(&v->state->lock);
    const plait_status status = open_on(v, q, ordinal == ANY_ORDINAL ? 0 : ordinal, stream);
    pthread_mutex_unlock(&v->state->lock);
    return status;
}

void stream_close(plait_queue *q)
{
    stream_device *d = stream_device_of(q);
    stream_queue *s = q->backend;
    if (s->own_stream && stream_enter(q) == PLAIT_OK) {
        d->api->destroy_stream(s->own_stream);
        stream_leave(q);
    }
    pthread_mutex_lock(&d->vendor->state->lock);
    s->next = d->spare;
    d->spare = s;
    pthread_mutex_unlock(&d->vendor->state->lock);
}

/* A graph cannot wait for work outside it, nor the reverse: whoever launches it orders those. */
plait_status stream_rebind(plait_queue *q, void *stream)
{
    const stream_device *d = stream_device_of(q);
    const stream_queue *s = q->backend;
    int ordinal = d->ordinal, captured = 0;
    TRY(match_stream(d->vendor, stream, &ordinal));
    TRY(stream_status(d, d->api->is_capturing(stream, &captured), "use the stream"));
    if ((captured != 0) == stream_is_capturing(q)) {
        TRY(stream_status(d, d->api->record_event(s->handover, q->stream), "mark the old stream"));
        TRY(stream_status(d, d->api->stream_after(stream, s->handover, 0), "order the new stream"));
    }
    q->stream = stream;
    return PLAIT_OK;
}
