/* Makes the CPU's allocations fail, for tests that see the library's internals. */
#ifndef SUPPORT_RATION_H
#define SUPPORT_RATION_H

#include "support/harness.h"
#undef fail

#include "core/queue.h"

static int budget, live;

static inline plait_status rationed_allocate(plait_queue *q, memory_kind kind, size_t bytes, void **memory)
{
    if (budget-- <= 0)
        return fail(PLAIT_NO_MEMORY, "out of memory");
    live++;
    return cpu_runtime.allocate(q, kind, bytes, memory);
}

static inline void counted_release(device *d, plait_queue *q, void *memory)
{
    live--;
    cpu_runtime.release(d, q, memory);
}

/* Only this many more succeed. */
static inline void begin_ration(int allocations)
{
    static runtime rationed;
    rationed = cpu_runtime;
    rationed.allocate = rationed_allocate;
    rationed.release = counted_release;
    queue->device->runtime = &rationed;
    budget = allocations;
}

/* Asserts that all of them were freed. */
static inline void end_ration(void)
{
    queue->device->runtime = &cpu_runtime;
    assert_int_equal(live, 0);
}

#endif
