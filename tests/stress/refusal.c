#include "refusal.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#undef fail /* cmocka has one too. */
#include "gpu/runtime/opencl.h"
#include "gpu/runtime/stream.h"

static _Atomic int64_t budget = INT64_MAX, refused, live;
static _Atomic bool refuses_rest;

void refuse_after(int64_t allowed, bool lasting)
{
    refuses_rest = lasting;
    budget = allowed;
}

void refuse_none(void)
{
    budget = INT64_MAX;
}

int64_t refusals(void)
{
    return refused;
}

int64_t live_allocations(void)
{
    return live;
}

static bool refuses(void)
{
    const int64_t left = budget--;
    if (left > 0 || (left < 0 && !refuses_rest))
        return false;
    refused++;
    errno = ENOMEM;
    return true;
}

/* ---- The C library. The linker sends the calls of this program's own objects here. ---- */

#define WRAP(result, name, parameters)                      \
    result real_##name parameters __asm__("__real_" #name); \
    result own_##name parameters __asm__("__wrap_" #name);  \
    result own_##name parameters

static void *counted(void *memory)
{
    live += memory != NULL;
    return memory;
}

WRAP(void *, malloc, (size_t bytes))
{
    return refuses() ? NULL : counted(real_malloc(bytes));
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return refuses() ? NULL : counted(real_calloc(count, size));
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t bytes))
{
    return refuses() ? NULL : counted(real_aligned_alloc(alignment, bytes));
}

WRAP(void *, realloc, (void *old, size_t bytes))
{
    void *memory = refuses() ? NULL : real_realloc(old, bytes);
    return old ? memory : counted(memory);
}

WRAP(int, posix_memalign, (void **memory, size_t alignment, size_t bytes))
{
    const int error = refuses() ? ENOMEM : real_posix_memalign(memory, alignment, bytes);
    live += error == 0;
    return error;
}

WRAP(FILE *, open_memstream, (char **text, size_t *bytes))
{
    return refuses() ? NULL : counted(real_open_memstream(text, bytes));
}

WRAP(void, free, (void *memory))
{
    live -= memory != NULL;
    real_free(memory);
}

/* ---- The runtime. Its pools hide what is live from the C library and the driver. ---- */

static runtime real_runtime;

static plait_status allocate(plait_queue *q, memory_kind kind, size_t bytes, void **memory)
{
    if (refuses())
        return fail(PLAIT_NO_MEMORY, "out of memory");
    TRY(real_runtime.allocate(q, kind, bytes, memory));
    live++;
    return PLAIT_OK;
}

static void release(device *d, plait_queue *q, void *memory)
{
    live--;
    real_runtime.release(d, q, memory);
}

static plait_status release_user(plait_queue *q, void *memory)
{
    TRY(real_runtime.release_user(q, memory));
    live--;
    return PLAIT_OK;
}

/* ---- CUDA and HIP ---- */

static stream_api real_api;

static int created(int error)
{
    live += error == 0;
    return error;
}

static int create_stream(void **stream, unsigned flags)
{
    return refuses() ? STREAM_OUT_OF_MEMORY : created(real_api.create_stream(stream, flags));
}

static int destroy_stream(void *stream)
{
    live--;
    return real_api.destroy_stream(stream);
}

static int create_event(void **event, unsigned flags)
{
    return refuses() ? STREAM_OUT_OF_MEMORY : created(real_api.create_event(event, flags));
}

static int destroy_event(void *event)
{
    live--;
    return real_api.destroy_event(event);
}

static int allocate_plain(void **memory, size_t bytes)
{
    return refuses() ? STREAM_OUT_OF_MEMORY : real_api.allocate(memory, bytes);
}

static int allocate_pinned(void **memory, size_t bytes, unsigned flags)
{
    return refuses() ? STREAM_OUT_OF_MEMORY : real_api.allocate_host(memory, bytes, flags);
}

static int allocate_pooled(void **memory, size_t bytes, void *pool, void *stream)
{
    return refuses() ? STREAM_OUT_OF_MEMORY : real_api.allocate_pooled(memory, bytes, pool, stream);
}

static int load_module(void **module, const void *code)
{
    return refuses() ? STREAM_OUT_OF_MEMORY : real_api.load_module(module, code);
}

static int find_function(void **function, void *module, const char *name)
{
    return refuses() ? STREAM_OUT_OF_MEMORY : real_api.find_function(function, module, name);
}

static void watch_stream_driver(stream_api *api)
{
    real_api = *api;
    api->create_stream = create_stream;
    api->destroy_stream = destroy_stream;
    api->create_event = create_event;
    api->destroy_event = destroy_event;
    api->allocate = allocate_plain;
    api->allocate_host = allocate_pinned;
    api->allocate_pooled = allocate_pooled;
    api->load_module = load_module;
    api->find_function = find_function;
}

/* ---- OpenCL ---- */

static opencl_api real_cl;

static void *allocate_svm(void *context, uint64_t flags, size_t bytes, unsigned alignment)
{
    return refuses() ? NULL : counted(real_cl.allocate(context, flags, bytes, alignment));
}

static void release_svm(void *context, void *memory)
{
    live--;
    real_cl.release(context, memory);
}

static int create_marker(void *stream, EVENTS)
{
    return refuses() ? OCL_OUT_OF_HOST_MEMORY : created(real_cl.marker(stream, wait_count, wait_list, event));
}

static int release_event(void *event)
{
    live--;
    return real_cl.release_event(event);
}

static void *create_queue(void *context, void *id, const uint64_t *properties, int *error)
{
    *error = OCL_OUT_OF_HOST_MEMORY;
    return refuses() ? NULL : real_cl.create_queue(context, id, properties, error);
}

static void *create_kernel(void *program, const char *name, int *error)
{
    *error = OCL_OUT_OF_HOST_MEMORY;
    return refuses() ? NULL : real_cl.create_kernel(program, name, error);
}

static void watch_opencl(void)
{
    real_cl = cl;
    cl.allocate = allocate_svm;
    cl.release = release_svm;
    cl.marker = create_marker;
    cl.release_event = release_event;
    cl.create_queue = create_queue;
    cl.create_kernel = create_kernel;
}

void watch_allocations(void)
{
    static runtime watched;
    if (queue->device->runtime == &watched)
        return;
    watched = real_runtime = *queue->device->runtime;
    watched.allocate = allocate;
    watched.release = release;
    watched.release_user = release_user;
    queue->device->runtime = &watched;
    if (strcmp(watched.name, "opencl") == 0)
        watch_opencl();
    else if (!queue->on_cpu)
        watch_stream_driver(&stream_device_of(queue)->vendor->state->api);
}
