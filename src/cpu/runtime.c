/* The CPU as a device. Its calls finish before they return, so there is never anything to wait for. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/queue.h"
#include "cpu/isa.h"
#include "cpu/memory.h"

static device cpu = {.runtime = &cpu_runtime, .info = {.name = "cpu", .model = "CPU", .has_double = true}};

static void learn_processor(void)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    char line[256];
    while (file && fgets(line, sizeof line, file) &&
           sscanf(line, "model name : %127[^\n]", cpu.info.model) != 1)
        continue;
    if (file)
        fclose(file);
    int isa;
    if (choose_isa(&isa) == PLAIT_OK)
        snprintf(cpu.info.detail, sizeof cpu.info.detail, "%s", isa_name(isa));
    cpu.info.memory = physical_memory();
    cpu.info.units = omp_get_max_threads();
}

static device *the_cpu(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, learn_processor);
    return &cpu;
}

static plait_status count(int *devices)
{
    *devices = 1;
    return PLAIT_OK;
}

static plait_status describe(int ordinal, plait_device_info *info)
{
    (void)ordinal;
    *info = the_cpu()->info;
    return PLAIT_OK;
}

static plait_status rebind(plait_queue *q, void *stream)
{
    (void)q;
    return stream ? fail(PLAIT_BAD_ARGUMENT, "the CPU has no streams, but stream is %p", stream) : PLAIT_OK;
}

static plait_status open_queue(plait_queue *q, int ordinal, void *const *stream)
{
    (void)ordinal;
    TRY(rebind(q, stream ? *stream : NULL));
    TRY(choose_isa(&q->isa));
    q->device = the_cpu();
    q->on_cpu = true;
    pool_count_users(1);
    return PLAIT_OK;
}

static void close_queue(plait_queue *q)
{
    (void)q;
    pool_count_users(-1);
}

static plait_status wait_for_queue(plait_queue *q)
{
    (void)q;
    return PLAIT_OK;
}

static plait_status allocate(plait_queue *q, memory_kind kind, size_t bytes, void **memory)
{
    (void)q, (void)kind;
    *memory = pool_take(bytes);
    return *memory ? PLAIT_OK : fail(PLAIT_NO_MEMORY, "out of host memory for %zu bytes", bytes);
}

static void release(device *d, plait_queue *q, void *memory)
{
    (void)d, (void)q;
    pool_give(memory);
}

static plait_status release_user(plait_queue *q, void *memory)
{
    release(q->device, q, memory);
    return PLAIT_OK;
}

static plait_status copy(plait_queue *q, const transfer *t)
{
    (void)q;
    for (size_t i = 0; i < t->lines; i++)
        memcpy((char *)t->to + i * t->to_pitch, (const char *)t->from + i * t->from_pitch, t->bytes);
    return PLAIT_OK;
}

static plait_status fill_bytes(plait_queue *q, void *to, int byte, size_t bytes)
{
    (void)q;
    memset(to, byte, bytes);
    return PLAIT_OK;
}

static plait_status record(plait_queue *q, plait_event *event)
{
    (void)q;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
    return PLAIT_OK;
}

static plait_status wait_for_event(plait_event *event)
{
    (void)event;
    return PLAIT_OK;
}

static plait_status order_after(plait_queue *q, plait_event *event)
{
    (void)q;
    return wait_for_event(event);
}

static plait_status elapsed(plait_event *start, plait_event *stop, double *seconds)
{
    *seconds = stop->seconds - start->seconds;
    return PLAIT_OK;
}

const runtime cpu_runtime = {
    .name = "cpu",
    .count = count,
    .describe = describe,
    .open_queue = open_queue,
    .close_queue = close_queue,
    .rebind = rebind,
    .wait = wait_for_queue,
    .allocate = allocate,
    .release = release,
    .release_user = release_user,
    .copy = copy,
    .set_bytes = fill_bytes,
    .record = record,
    .order_after = order_after,
    .wait_for = wait_for_event,
    .elapsed = elapsed,
};
