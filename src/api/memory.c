/* The caller's allocations and copies. */
#include <string.h>

#include "api/call.h"

static plait_status allocate(plait_queue *q, memory_kind kind, void *pointer, size_t bytes)
{
    if (!pointer)
        return fail(PLAIT_BAD_ARGUMENT, "pointer is null");
    void *memory = NULL;
    memcpy(pointer, &memory, sizeof memory);
    if (bytes > INT64_MAX / 4)
        return fail(PLAIT_NO_MEMORY, "no memory holds %zu bytes", bytes);
    if (bytes > 0)
        TRY(q->device->runtime->allocate(q, kind, bytes, &memory));
    memcpy(pointer, &memory, sizeof memory);
    return PLAIT_OK;
}

plait_status plait_alloc(plait_queue *q, void *pointer, size_t bytes)
{
    TRY(begin_service(q, "alloc"));
    return end_service(q, "alloc", allocate(q, USER_MEMORY, pointer, bytes));
}

plait_status plait_alloc_pinned(plait_queue *q, void *pointer, size_t bytes)
{
    TRY(begin_service(q, "alloc_pinned"));
    return end_service(q, "alloc_pinned", allocate(q, PINNED_MEMORY, pointer, bytes));
}

plait_status plait_free(plait_queue *q, void *memory)
{
    TRY(begin_service(q, "free"));
    return end_service(q, "free", memory ? q->device->runtime->release_user(q, memory) : PLAIT_OK);
}

static plait_status copy_lines(plait_queue *q, transfer t)
{
    if (t.bytes == 0 || t.lines == 0)
        return PLAIT_OK;
    if (!t.to || !t.from)
        return fail(PLAIT_BAD_ARGUMENT, "%s is null", t.to ? "from" : "to");
    if (t.lines > 1 && (t.to_pitch < t.bytes || t.from_pitch < t.bytes))
        return fail(PLAIT_BAD_SHAPE, "lines of %zu bytes do not fit pitches of %zu and %zu", t.bytes,
                    t.to_pitch, t.from_pitch);
    if (t.lines == 1 || (t.to_pitch == t.bytes && t.from_pitch == t.bytes)) {
        t.to_pitch = t.from_pitch = t.bytes *= t.lines;
        t.lines = 1;
    }
    return q->device->runtime->copy(q, &t);
}

plait_status plait_memcpy(plait_queue *q, void *to, const void *from, size_t bytes)
{
    TRY(begin_service(q, "memcpy"));
    return end_service(q, "memcpy", copy_lines(q, (transfer){to, from, bytes, bytes, bytes, 1}));
}

plait_status plait_memcpy_2d(plait_queue *q, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                             size_t bytes, size_t lines)
{
    TRY(begin_service(q, "memcpy_2d"));
    return end_service(q, "memcpy_2d",
                       copy_lines(q, (transfer){to, from, to_pitch, from_pitch, bytes, lines}));
}

static plait_status fill_bytes(plait_queue *q, void *to, int byte, size_t bytes)
{
    const runtime *r = q->device->runtime;
    if (bytes == 0)
        return PLAIT_OK;
    if (!to)
        return fail(PLAIT_BAD_ARGUMENT, "to is null");
    if (r->reaches && !r->reaches(q, to))
        return fail(PLAIT_BAD_DEVICE, "to (%p) is not memory that %s can reach", to, q->device->info.name);
    return r->set_bytes(q, to, byte, bytes);
}

plait_status plait_memset(plait_queue *q, void *to, int byte, size_t bytes)
{
    TRY(begin_service(q, "memset"));
    return end_service(q, "memset", fill_bytes(q, to, byte, bytes));
}
