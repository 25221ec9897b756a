/* HIP, through its module API and hipRTC. */
#include <stdio.h>

#include "gpu/runtime/stream.h"

extern const runtime hip_runtime;
static vendor_state state = {.lock = PTHREAD_MUTEX_INITIALIZER};
static hip_api hip;
static void *library;

#define COMMON_SYMBOL(field, cuda_name, hip_name) {#hip_name, offsetof(stream_api, field)},
#define OWN_SYMBOL(field, name) {#name, offsetof(hip_api, field)},

/* HIP also keeps the error for the thread's next hipGetLastError, which is the caller's. */
static const char *error_text(int error)
{
    hip.take_error();
    return hip.error_text(error);
}

static plait_status load(stream_api *api)
{
    static const symbol common[] = {STREAM_SYMBOLS(COMMON_SYMBOL){0}}, own[] = {HIP_SYMBOLS(OWN_SYMBOL){0}};
    TRY(open_hip(&library));
    if (bind_symbols(library, common, api) != PLAIT_OK || bind_symbols(library, own, &hip) != PLAIT_OK)
        return fail(PLAIT_NO_DEVICE, "HIP is too old (%s): install ROCm 5.2 or later", plait_message());
    const int error = api->init(0);
    if (error != 0)
        return fail(
            PLAIT_NO_DEVICE,
            "HIP finds no GPU (%s, error %d): check rocminfo, the amdgpu driver and access to /dev/kfd",
            error_text(error), error);
    return PLAIT_OK;
}

static void inspect(stream_device *d)
{
    gpu_facts *f = &d->gpu.facts;
    f->api = GPU_HIP;
    f->warp = stream_attribute(d, HIP_WARP);
    f->units = stream_attribute(d, HIP_UNITS);
    f->max_threads = stream_attribute(d, HIP_MAX_THREADS);
    f->threads_per_unit = stream_attribute(d, HIP_THREADS_PER_UNIT);
    f->shared_bytes = stream_attribute(d, HIP_SHARED_BYTES);
    f->cache_bytes = stream_attribute(d, HIP_CACHE_BYTES);
    f->has_real_atomics = false; /* Unless compiled as unsafe, they are loops. */
    d->has_pools = stream_attribute(d, HIP_HAS_POOLS);
    hip_properties properties = {0};
    hip.properties(&properties, d->ordinal);
    snprintf(d->gpu.base.info.detail, sizeof d->gpu.base.info.detail, "%.64s", properties.target);
}

static plait_status prepare(stream_device *d)
{
    return open_hiprtc(library, d->gpu.base.info.detail, &d->compiler);
}

static plait_status device_of(void *stream, int *ordinal, bool *is_default)
{
    *is_default = (uintptr_t)stream <= HIP_LAST_SPECIAL_STREAM;
    *ordinal = 0;
    if (*is_default)
        hip.current_device(ordinal);
    else
        *ordinal = hip.stream_device(stream);
    return *ordinal >= 0 ? PLAIT_OK : fail(PLAIT_BAD_ARGUMENT, "%p is no HIP stream", stream);
}

static int enter(const stream_device *d, intptr_t *restore)
{
    int current = 0;
    const int error = hip.current_device(&current);
    *restore = current;
    return error != 0 || current == d->ordinal ? error : hip.set_device(d->ordinal);
}

static void leave(const stream_device *d, intptr_t restore)
{
    if (restore != d->ordinal)
        hip.set_device((int)restore);
}

/* The memory types were renumbered in ROCm 6, so this asks for addresses instead. Another device's memory
 * passes as this one's, since a peer may be able to use it. */
static residence locate(const void *address)
{
    int asked[] = {POINTER_DEVICE_ADDRESS, POINTER_HOST_ADDRESS};
    void *on_device = NULL, *on_host = NULL, *answers[] = {&on_device, &on_host};
    if (state.api.pointer_attributes(COUNT_OF(asked), asked, answers, address) != 0)
        hip.take_error();
    return on_device != address ? ORDINARY_HOST : on_host ? PINNED_HOST : THIS_DEVICE;
}

static int copy(const transfer *t, residence to, residence from, void *stream)
{
    (void)to, (void)from;
    if (t->lines == 1)
        return hip.copy(t->to, t->from, t->bytes, HIP_COPY_ANYWHERE, stream);
    return hip.copy_lines(t->to, t->to_pitch, t->from, t->from_pitch, t->bytes, t->lines, HIP_COPY_ANYWHERE,
                          stream);
}

static const vendor hip_vendor = {
    .runtime = &hip_runtime,
    .state = &state,
    .host_flags = HOST_PORTABLE_AND_MAPPED | HIP_HOST_COHERENT,
    .max_threads = UINT32_MAX,
    .remedy = "install a ROCm that supports this GPU, with its comgr and device libraries",
    .load = load,
    .error_text = error_text,
    .inspect = inspect,
    .prepare = prepare,
    .device_of = device_of,
    .enter = enter,
    .leave = leave,
    .locate = locate,
    .copy = copy};

static plait_status count(int *found)
{
    return stream_count(&hip_vendor, found);
}

static plait_status describe(int ordinal, plait_device_info *info)
{
    return stream_describe(&hip_vendor, ordinal, info);
}

static plait_status open_queue(plait_queue *q, int ordinal, void *const *stream)
{
    return stream_open(&hip_vendor, q, ordinal, stream);
}

const runtime hip_runtime = {"hip", count, describe, open_queue, STREAM_RUNTIME_ENTRIES};
