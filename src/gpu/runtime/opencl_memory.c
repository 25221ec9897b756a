/* Memory under OpenCL. The API cannot say what an address is, so each device lists its own allocations. */
#include <stdlib.h>
#include <string.h>

#include "gpu/runtime/opencl.h"

/* A driver takes a millisecond to allocate, so freed pooled memory is kept, up to this many bytes and blocks.
 * Its queue may take it again at once. No event marks when others may, since one costs as much as a launch.
 */
enum { ALIGNMENT = 128, MOST_SPARE_BYTES = 512 << 20, MOST_SPARES = 256 };

/* ---- The list. These run under the memory lock. ---- */

/* The number of allocations that start at or before the address. */
static size_t rank_of(const opencl_device *d, const void *address)
{
    size_t low = 0, high = d->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if ((uintptr_t)d->allocations[middle].start <= (uintptr_t)address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static allocation *holder_of(const opencl_device *d, const void *address)
{
    const size_t rank = rank_of(d, address);
    allocation *a = rank ? &d->allocations[rank - 1] : NULL;
    return a && (uintptr_t)address - (uintptr_t)a->start < a->bytes ? a : NULL;
}

static bool insert(opencl_device *d, allocation a)
{
    if (d->count == d->capacity) {
        const size_t capacity = 2 * d->capacity + 64;
        allocation *grown = realloc(d->allocations, capacity * sizeof *grown);
        if (!grown)
            return false;
        d->allocations = grown;
        d->capacity = capacity;
    }
    const size_t rank = rank_of(d, a.start);
    memmove(d->allocations + rank + 1, d->allocations + rank, (d->count++ - rank) * sizeof a);
    d->allocations[rank] = a;
    return true;
}

static void free_memory(const opencl_device *d, const allocation *a)
{
    if (a->on_heap)
        free(a->start);
    else
        cl.release(d->context, a->start);
}

static void set_spare(opencl_device *d, allocation *a, bool is_spare)
{
    if (a->is_spare == is_spare)
        return;
    a->is_spare = is_spare;
    d->spare_bytes = is_spare ? d->spare_bytes + a->bytes : d->spare_bytes - a->bytes;
    d->spare_count = is_spare ? d->spare_count + 1 : d->spare_count - 1;
}

static void erase(opencl_device *d, allocation *a)
{
    free_memory(d, a);
    set_spare(d, a, false);
    memmove(a, a + 1, (size_t)(d->allocations + --d->count - a) * sizeof *a);
}

/* ---- Allocation ---- */

/* A copy of the entry that holds the address, whose start is null if none does. */
static allocation look_up(opencl_device *d, const void *address)
{
    pthread_mutex_lock(&d->memory_lock);
    const allocation *a = holder_of(d, address), found = a ? *a : (allocation){0};
    pthread_mutex_unlock(&d->memory_lock);
    return found;
}

static allocation *oldest_idle_spare(opencl_device *d)
{
    allocation *oldest = NULL;
    for (allocation *a = d->allocations; a < d->allocations + d->count; a++)
        if (a->is_spare && !a->user && (!oldest || a->freed_at < oldest->freed_at))
            oldest = a;
    return oldest;
}

/* Frees idle spares, and says whether the rest are within the limits. The oldest go first, or what an earlier
 * job left would crowd out the blocks of the present one. */
static bool trim_spares(opencl_device *d, size_t most_bytes)
{
    bool within;
    allocation *a;
    pthread_mutex_lock(&d->memory_lock);
    while (!(within = d->spare_bytes <= most_bytes && d->spare_count <= MOST_SPARES) &&
           (a = oldest_idle_spare(d)))
        erase(d, a);
    pthread_mutex_unlock(&d->memory_lock);
    return within;
}

static bool trim_to_limits(opencl_device *d)
{
    return trim_spares(d, (size_t)min_of(MOST_SPARE_BYTES, d->gpu.base.info.memory / 16));
}

void reclaim_memory(const plait_queue *q)
{
    opencl_device *d = opencl_device_of(q);
    pthread_mutex_lock(&d->memory_lock);
    for (allocation *a = d->allocations; d->spare_count > 0 && a < d->allocations + d->count; a++)
        if (a->user == q)
            a->user = NULL;
    pthread_mutex_unlock(&d->memory_lock);
    trim_to_limits(d);
}

/* The smallest spare that is large enough and wastes at most a fifth, or null. */
static void *take_spare(const plait_queue *q, size_t bytes)
{
    opencl_device *d = opencl_device_of(q);
    allocation *best = NULL;
    pthread_mutex_lock(&d->memory_lock);
    for (allocation *a = d->allocations; d->spare_bytes > 0 && a < d->allocations + d->count; a++)
        if (a->is_spare && (!a->user || a->user == q) && a->bytes >= bytes && a->bytes - bytes <= bytes / 4 &&
            (!best || a->bytes < best->bytes))
            best = a;
    void *start = best ? best->start : NULL;
    if (best)
        set_spare(d, best, false);
    pthread_mutex_unlock(&d->memory_lock);
    return start;
}

static void *try_allocating(const opencl_device *d, const allocation *a)
{
    if (a->on_heap)
        return aligned_alloc(ALIGNMENT, (size_t)round_up((int64_t)a->bytes, ALIGNMENT));
    const uint64_t flags =
        OCL_MEM_READ_WRITE | (a->kind == PINNED_MEMORY ? OCL_MEM_SVM_FINE_GRAIN_BUFFER : 0);
    return cl.allocate(d->context, flags, a->bytes, 0);
}

plait_status opencl_allocate(plait_queue *q, memory_kind kind, size_t bytes, void **memory)
{
    opencl_device *d = opencl_device_of(q);
    allocation a = {.bytes = bytes, .kind = kind, .on_heap = kind == PINNED_MEMORY && !d->has_fine_grain};
    if (kind == POOLED_MEMORY && (*memory = take_spare(q, bytes)))
        return PLAIT_OK;
    if (!trim_to_limits(d))
        TRY(opencl_finish(q));
    if (!(a.start = try_allocating(d, &a))) {
        TRY(opencl_finish(q));
        trim_spares(d, 0);
        a.start = try_allocating(d, &a);
    }
    pthread_mutex_lock(&d->memory_lock);
    const bool listed = a.start && insert(d, a);
    pthread_mutex_unlock(&d->memory_lock);
    if (!listed) {
        if (a.start)
            free_memory(d, &a);
        return fail(PLAIT_NO_MEMORY, "out of memory on %s for %zu bytes", q->device->info.name, bytes);
    }
    *memory = a.start;
    return PLAIT_OK;
}

void opencl_release(device *base, plait_queue *q, void *memory)
{
    opencl_device *d = (opencl_device *)base;
    if (!q)
        finish_every_queue(d);
    pthread_mutex_lock(&d->memory_lock);
    allocation *a = holder_of(d, memory);
    if (a && a->kind == POOLED_MEMORY) {
        set_spare(d, a, true);
        a->user = q;
        a->freed_at = d->releases++;
    } else if (a) {
        erase(d, a);
    }
    pthread_mutex_unlock(&d->memory_lock);
    if (!q)
        trim_to_limits(d);
}

plait_status opencl_release_user(plait_queue *q, void *memory)
{
    const allocation a = look_up(opencl_device_of(q), memory);
    if (a.start != memory || a.kind == POOLED_MEMORY)
        return fail(PLAIT_BAD_ARGUMENT, "%p is no allocation of %s", memory, q->device->info.name);
    opencl_release(q->device, NULL, memory);
    return PLAIT_OK;
}

/* ---- Use ---- */

bool is_usm(opencl_device *d, const void *address)
{
    unsigned type = OCL_MEM_TYPE_UNKNOWN_INTEL;
    return d->usm.info && !look_up(d, address).start &&
           d->usm.info(d->context, address, OCL_MEM_ALLOC_TYPE_INTEL, sizeof type, &type, NULL) == 0 &&
           type != OCL_MEM_TYPE_UNKNOWN_INTEL;
}

/* Whoever has seen the context may have allocated in it. */
static bool knows_all_memory(const opencl_device *d)
{
    return d->is_ours && !d->gpu.base.exposed;
}

bool opencl_reaches(plait_queue *q, const void *address)
{
    opencl_device *d = opencl_device_of(q);
    const allocation a = look_up(d, address);
    return a.start ? !a.on_heap : !knows_all_memory(d);
}

plait_status admit_addresses(opencl_device *d, void *kernel)
{
    static const unsigned usm_kinds[] = {OCL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                                         OCL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                                         OCL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL};
    for (int i = 0; d->usm.info && i < COUNT_OF(usm_kinds); i++)
        cl.set_kernel(kernel, usm_kinds[i], sizeof(unsigned), &(unsigned){1});
    void **starts;
    size_t count = 0;
    pthread_mutex_lock(&d->memory_lock);
    plait_status status = host_alloc(&starts, d->count * sizeof *starts);
    for (size_t i = 0; status == PLAIT_OK && i < d->count; i++)
        if (!d->allocations[i].on_heap && !d->allocations[i].is_spare)
            starts[count++] = d->allocations[i].start;
    if (count > 0)
        status = opencl_status(
            cl.set_kernel(kernel, OCL_KERNEL_EXEC_INFO_SVM_PTRS, count * sizeof *starts, starts),
            "admit a batch's pointers");
    pthread_mutex_unlock(&d->memory_lock);
    free(starts);
    return status;
}

/* An address that is not known may be ordinary memory, so the copy then waits. */
plait_status opencl_copy(plait_queue *q, const transfer *t)
{
    opencl_device *d = opencl_device_of(q);
    const bool to_usm = is_usm(d, t->to), from_usm = is_usm(d, t->from);
    const bool known = (to_usm || look_up(d, t->to).start) && (from_usm || look_up(d, t->from).start);
    int error = keep_order(q);
    for (size_t line = 0; line < t->lines && error == 0; line++)
        error = (to_usm || from_usm ? d->usm.copy : cl.copy)(
            q->stream, false, (char *)t->to + line * t->to_pitch,
            (const char *)t->from + line * t->from_pitch, t->bytes, NO_EVENTS);
    if (error == 0)
        error = keep_order(q);
    const plait_status status = known ? opencl_status(cl.flush(q->stream), "copy") : gpu_wait(q);
    return error != 0 ? opencl_status(error, "copy") : status;
}

plait_status opencl_set_bytes(plait_queue *q, void *to, int byte, size_t bytes)
{
    opencl_device *d = opencl_device_of(q);
    const unsigned char pattern = (unsigned char)byte;
    int error = keep_order(q);
    if (error == 0)
        error = (is_usm(d, to) ? d->usm.fill : cl.fill)(q->stream, to, &pattern, 1, bytes, NO_EVENTS);
    return opencl_status(error == 0 ? keep_order(q) : error, "set memory");
}
