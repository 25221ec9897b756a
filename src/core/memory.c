/* Allocation and copies, for the library's own use. */
#include <stdlib.h>
#include <string.h>

#include "core/queue.h"

plait_status host_alloc(void *pointer, size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    memcpy(pointer, &memory, sizeof memory);
    return memory ? PLAIT_OK : fail(PLAIT_NO_MEMORY, "out of host memory for %zu bytes", bytes);
}

plait_status array_bytes(int64_t count, int64_t size, int64_t *bytes)
{
    if (count < 0 || __builtin_mul_overflow(count, size, bytes) || *bytes > INT64_MAX / 4)
        return fail(PLAIT_NO_MEMORY, "no memory holds %" PRId64 " elements of %" PRId64 " bytes", count,
                    size);
    return PLAIT_OK;
}

plait_status device_alloc(plait_queue *q, void *pointer, int64_t count, int64_t size)
{
    void *memory = NULL;
    int64_t bytes;
    plait_status status = array_bytes(count, size, &bytes);
    if (status == PLAIT_OK)
        status = q->device->runtime->allocate(q, POOLED_MEMORY, (size_t)max_of(bytes, 1), &memory);
    if (status != PLAIT_OK)
        memory = NULL;
    memcpy(pointer, &memory, sizeof memory);
    return status;
}

void device_free(plait_queue *q, void *memory)
{
    if (memory)
        q->device->runtime->release(q->device, q, memory);
}

plait_status copy_bytes(plait_queue *q, void *to, const void *from, int64_t bytes)
{
    const transfer t = {to, from, (size_t)bytes, (size_t)bytes, (size_t)bytes, 1};
    return bytes == 0 || q->rehearsing ? PLAIT_OK : q->device->runtime->copy(q, &t);
}

plait_status set_bytes(plait_queue *q, void *to, int byte, int64_t bytes)
{
    return bytes == 0 || q->rehearsing ? PLAIT_OK : q->device->runtime->set_bytes(q, to, byte, (size_t)bytes);
}

plait_status fetch_index(plait_queue *q, const void *array, bool wide, int64_t i, int64_t *value)
{
    union {
        int32_t narrow;
        int64_t wide;
    } copy = {.wide = 0};
    TRY(copy_bytes(q, &copy, (const char *)array + i * index_size(wide), index_size(wide)));
    *value = wide ? copy.wide : copy.narrow;
    return PLAIT_OK;
}
