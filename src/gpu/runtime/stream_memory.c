/* Memory under CUDA and HIP. */
#include "gpu/runtime/stream.h"

/* What a graph allocates is not mapped until it runs, so an unknown address may be sound during a capture. */
bool stream_reaches(plait_queue *q, const void *address)
{
    const stream_device *d = stream_device_of(q);
    const residence where = d->vendor->locate(address);
    return where == THIS_DEVICE || where == PINNED_HOST || (where == ORDINARY_HOST && d->reaches_host) ||
           stream_is_capturing(q);
}

static int try_allocating(plait_queue *q, memory_kind kind, size_t bytes, void **memory)
{
    const stream_device *d = stream_device_of(q);
    if (kind == PINNED_MEMORY)
        return d->api->allocate_host(memory, bytes, HOST_PORTABLE_AND_MAPPED);
    if (kind == POOLED_MEMORY && d->pool)
        return d->api->allocate_pooled(memory, bytes, d->pool, q->stream);
    return d->api->allocate(memory, bytes);
}

plait_status stream_allocate(plait_queue *q, memory_kind kind, size_t bytes, void **memory)
{
    const stream_device *d = stream_device_of(q);
    if (stream_is_capturing(q))
        return fail(PLAIT_UNSUPPORTED, "memory cannot be allocated while a graph is being captured");
    int error = try_allocating(q, kind, bytes, memory);
    if (error == STREAM_OUT_OF_MEMORY && d->pool) {
        d->api->finish_stream(q->stream);
        d->api->finish_stream(d->chores);
        d->api->trim_pool(d->pool, 0);
        error = try_allocating(q, kind, bytes, memory);
    }
    /* Sizes past the address space are invalid values. */
    if (error == STREAM_OUT_OF_MEMORY || error == STREAM_INVALID_VALUE)
        return fail(PLAIT_NO_MEMORY, "out of %smemory on %s for %zu bytes",
                    kind == PINNED_MEMORY ? "pinned " : "", q->device->info.name, bytes);
    return stream_status(d, error, "allocate");
}

void stream_release(device *base, plait_queue *q, void *memory)
{
    const stream_device *d = (const stream_device *)base;
    intptr_t restore = 0;
    if (!q && d->vendor->enter(d, &restore) != 0)
        return;
    /* Waiting fails during a capture. The memory may then be in use, and stays. */
    const bool idle = (q && d->pool) || d->api->finish_device() == 0;
    if (idle && d->pool)
        d->api->release_pooled(memory, q ? q->stream : d->chores);
    else if (idle)
        d->api->release(memory);
    if (!q)
        d->vendor->leave(d, restore);
}

plait_status stream_release_user(plait_queue *q, void *memory)
{
    const stream_device *d = stream_device_of(q);
    if (stream_is_capturing(q))
        return fail(PLAIT_UNSUPPORTED, "memory cannot be freed while a graph is being captured");
    const residence where = d->vendor->locate(memory);
    int error = STREAM_INVALID_VALUE;
    if (where == PINNED_HOST || where == THIS_DEVICE) {
        TRY(stream_status(d, d->api->finish_device(), "finish its work"));
        error = where == PINNED_HOST ? d->api->release_host(memory) : d->api->release(memory);
    }
    if (error == STREAM_INVALID_VALUE)
        return fail(PLAIT_BAD_ARGUMENT, "%p is no allocation of %s", memory, q->device->info.name);
    return stream_status(d, error, "free memory");
}

plait_status stream_copy(plait_queue *q, const transfer *t)
{
    const stream_device *d = stream_device_of(q);
    const residence to = d->vendor->locate(t->to), from = d->vendor->locate(t->from);
    if ((to == ORDINARY_HOST || from == ORDINARY_HOST) && stream_is_capturing(q))
        return fail(PLAIT_UNSUPPORTED,
                    "ordinary host memory cannot be copied while a graph is being captured");
    /* Drivers limit the pitch to 31 bits. */
    const size_t at_once = t->to_pitch > INT32_MAX || t->from_pitch > INT32_MAX ? 1 : t->lines;
    for (size_t line = 0; line < t->lines; line += at_once) {
        transfer part = *t;
        part.to = (char *)t->to + line * t->to_pitch;
        part.from = (const char *)t->from + line * t->from_pitch;
        part.lines = at_once;
        TRY(stream_status(d, d->vendor->copy(&part, to, from, q->stream), "copy"));
    }
    const bool staged = d->stages_uploads && to == THIS_DEVICE;
    return to == ORDINARY_HOST || (from == ORDINARY_HOST && !staged) ? gpu_wait(q) : PLAIT_OK;
}

plait_status stream_set_bytes(plait_queue *q, void *to, int byte, size_t bytes)
{
    const stream_device *d = stream_device_of(q);
    return stream_status(d, d->api->set_bytes(to, (unsigned char)byte, bytes, q->stream), "set memory");
}
