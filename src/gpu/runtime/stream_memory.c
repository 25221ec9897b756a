/* Memory under CUDA and HIP. */
#include "gpu/runtime/stream.h"

/* Retired arrays share one wait for the device, until they hold this much. */
enum { RETIRED_BYTES = 64 << 20 };

/* What a graph allocates is not mapped until it runs, so an unknown address may be sound during a capture. */
bool stream_reaches(plait_queue *q, const void *address)
{
    const stream_device *d = stream_device_of(q);
    const residence where = d->vendor->locate(address);
    return where == THIS_DEVICE || where == PINNED_HOST || (where == ORDINARY_HOST && d->reaches_host) ||
           stream_is_capturing(q);
}

/* Adds an array, unless it is null, to the retired ones. If they are then due, it hands them all over. */
static bool retire(stream_device *d, void *memory, retired_arrays *due)
{
    int asked = POINTER_RANGE_SIZE;
    size_t bytes = 0;
    if (memory)
        d->api->pointer_attributes(1, &asked, (void *[]){&bytes}, memory);
    retired_arrays *r = &d->retired;
    pthread_mutex_lock(&d->vendor->state->lock);
    if (memory)
        r->arrays[r->count++] = memory;
    r->bytes += bytes;
    const bool is_due = bytes == 0 || r->bytes > RETIRED_BYTES || r->count == MOST_RETIRED;
    if (is_due) {
        *due = *r;
        r->count = 0;
        r->bytes = 0;
    }
    pthread_mutex_unlock(&d->vendor->state->lock);
    return is_due;
}

/* Waiting fails during a capture. The arrays may then be in use, and stay. */
static void free_when_idle(const stream_device *d, const retired_arrays *due)
{
    if (d->api->finish_device() != 0)
        return;
    for (int i = 0; i < due->count; i++)
        if (d->pool)
            d->api->release_pooled(due->arrays[i], d->chores);
        else
            d->api->release(due->arrays[i]);
}

static void give_back_spare_memory(stream_device *d)
{
    retired_arrays due;
    if (retire(d, NULL, &due))
        free_when_idle(d, &due);
    if (d->pool) {
        d->api->finish_stream(d->chores);
        d->api->trim_pool(d->pool, 0);
    }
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
    stream_device *d = stream_device_of(q);
    if (stream_is_capturing(q))
        return fail(PLAIT_UNSUPPORTED, "memory cannot be allocated while a graph is being captured");
    int error = try_allocating(q, kind, bytes, memory);
    if (error == STREAM_OUT_OF_MEMORY) {
        give_back_spare_memory(d);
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
    stream_device *d = (stream_device *)base;
    intptr_t restore = 0;
    retired_arrays due;
    if (q && d->pool) {
        d->api->release_pooled(memory, q->stream);
    } else if (d->vendor->enter(d, &restore) == 0) {
        if (retire(d, memory, &due))
            free_when_idle(d, &due);
        d->vendor->leave(d, restore);
    }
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
