/* CUDA, through the driver alone. Work goes to each device's primary context, which the CUDA runtime and all
 * that is built on it share. */
#include <stdio.h>

#include "gpu/runtime/stream.h"

/* Before the second, a graph cannot capture a launch that may overlap the one before it. */
enum { OLDEST_DRIVER = 12000, OVERLAPPING_DRIVER = 12030 };

extern const runtime cuda_runtime;
static vendor_state state = {.lock = PTHREAD_MUTEX_INITIALIZER};
static cuda_api cuda;
static int version;

#define COMMON_SYMBOL(field, cuda_name, hip_name) {#cuda_name, offsetof(stream_api, field)},
#define OWN_SYMBOL(field, name) {#name, offsetof(cuda_api, field)},

static const char *error_text(int error)
{
    const char *text = NULL;
    return cuda.error_text(error, &text) == 0 && text ? text : "unknown error";
}

static plait_status load(stream_api *api)
{
    static const symbol common[] = {STREAM_SYMBOLS(COMMON_SYMBOL){0}}, own[] = {CUDA_SYMBOLS(OWN_SYMBOL){0}};
    void *library;
    if (open_library((const char *const[]){"libcuda.so.1", NULL}, NULL, &library) != PLAIT_OK)
        return fail(PLAIT_NO_DEVICE,
                    "the NVIDIA driver is missing or broken (%s): install version 525 or later",
                    plait_message());
    if (bind_symbols(library, common, api) != PLAIT_OK || bind_symbols(library, own, &cuda) != PLAIT_OK)
        return fail(PLAIT_NO_DEVICE, "the NVIDIA driver is too old (%s): install version 525 or later",
                    plait_message());
    const int error = api->init(0);
    if (error == STREAM_NO_DEVICE)
        return fail(PLAIT_NO_DEVICE,
                    "the NVIDIA driver finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES");
    if (error != 0)
        return fail(
            PLAIT_NO_DEVICE,
            "the NVIDIA driver cannot start (%s, error %d): check nvidia-smi, and reinstall the driver or "
            "restart if that fails too",
            error_text(error), error);
    if (api->driver_version(&version) != 0 || version < OLDEST_DRIVER)
        return fail(PLAIT_NO_DEVICE, "the NVIDIA driver is for CUDA %d.%d: install version 525 or later",
                    version / 1000, version % 1000 / 10);
    return PLAIT_OK;
}

static void inspect(stream_device *d)
{
    gpu_facts *f = &d->gpu.facts;
    f->api = GPU_CUDA;
    f->warp = stream_attribute(d, CUDA_WARP);
    f->units = stream_attribute(d, CUDA_UNITS);
    f->max_threads = stream_attribute(d, CUDA_MAX_THREADS);
    f->threads_per_unit = stream_attribute(d, CUDA_THREADS_PER_UNIT);
    f->shared_bytes = stream_attribute(d, CUDA_SHARED_BYTES);
    f->cache_bytes = stream_attribute(d, CUDA_CACHE_BYTES);
    f->cuda_arch = 10 * stream_attribute(d, CUDA_MAJOR) + stream_attribute(d, CUDA_MINOR);
    f->has_real_atomics = f->cuda_arch >= 60;
    d->has_pools = stream_attribute(d, CUDA_HAS_POOLS);
    d->reaches_host = stream_attribute(d, CUDA_USES_HOST_PAGES);
    d->stages_uploads = !d->reaches_host;
    snprintf(d->gpu.base.info.detail, sizeof d->gpu.base.info.detail, "sm_%d, driver for CUDA %d.%d",
             f->cuda_arch, version / 1000, version % 1000 / 10);
}

static plait_status prepare(stream_device *d)
{
    TRY(open_nvrtc(version / 1000, d->gpu.facts.cuda_arch, &d->compiler));
    d->overlaps_launches = version >= OVERLAPPING_DRIVER && d->compiler.cuda_arch >= 90;
    const plait_status status =
        stream_status(d, cuda.retain_primary(&d->context, d->ordinal), "start on the device");
    return advise(status, "see whether nvidia-smi shows it full, faulty or held by another process");
}

static plait_status device_of(void *stream, int *ordinal, bool *is_default)
{
    *is_default = (uintptr_t)stream <= CUDA_LAST_SPECIAL_STREAM;
    void *context = NULL, *primary = NULL;
    if (*is_default) {
        *ordinal = 0;
        if (cuda.current_context(&context) == 0 && context)
            cuda.current_device(ordinal);
        return PLAIT_OK;
    }
    int error = cuda.stream_context(stream, &context);
    if (error == 0 && (error = cuda.push_context(context)) == 0) {
        error = cuda.current_device(ordinal);
        cuda.pop_context(&primary);
    }
    if (error == 0)
        error = cuda.retain_primary(&primary, *ordinal); /* It is kept for the life of the process anyway. */
    if (error != 0)
        return fail(PLAIT_BAD_ARGUMENT, "%p is no CUDA stream: %s", stream, error_text(error));
    if (context != primary)
        return fail(PLAIT_UNSUPPORTED, "the stream is not in the primary context of cuda:%d", *ordinal);
    return PLAIT_OK;
}

static int enter(const stream_device *d, intptr_t *pushed)
{
    void *current = NULL;
    cuda.current_context(&current);
    *pushed = current != d->context;
    return *pushed ? cuda.push_context(d->context) : 0;
}

static void leave(const stream_device *d, intptr_t pushed)
{
    (void)d;
    void *popped;
    if (pushed)
        cuda.pop_context(&popped);
}

static residence locate(const void *address)
{
    int asked[] = {CUDA_POINTER_MEMORY_TYPE, POINTER_DEVICE_ADDRESS}, type = 0;
    void *seen_as = NULL, *answers[] = {&type, &seen_as};
    if (state.api.pointer_attributes(COUNT_OF(asked), asked, answers, address) != 0)
        return type ? OTHER_DEVICE : ORDINARY_HOST;
    if (seen_as == address)
        return type == CUDA_HOST_MEMORY ? PINNED_HOST : THIS_DEVICE;
    return type == 0 || type == CUDA_HOST_MEMORY ? ORDINARY_HOST : OTHER_DEVICE;
}

static cuda_copy_side side_of(const void *address, residence where, size_t pitch)
{
    if (where == ORDINARY_HOST)
        return (cuda_copy_side){.memory_type = CUDA_HOST_MEMORY, .host = address, .pitch = pitch};
    return (cuda_copy_side){.memory_type = CUDA_UNIFIED_MEMORY, .device = address, .pitch = pitch};
}

static int copy(const transfer *t, residence to, residence from, void *stream)
{
    if (t->lines == 1)
        return cuda.copy(t->to, t->from, t->bytes, stream);
    const cuda_copy c = {side_of(t->from, from, t->from_pitch), side_of(t->to, to, t->to_pitch), t->bytes,
                         t->lines};
    return cuda.copy_lines(&c, stream);
}

static int widen(const stream_device *d, void *function)
{
    int taken = 0;
    const int error = cuda.function_attribute(&taken, CUDA_FUNCTION_STATIC_SHARED, function);
    return error != 0 ? error
                      : cuda.set_function(function, CUDA_FUNCTION_DYNAMIC_SHARED,
                                          stream_attribute(d, CUDA_SHARED_BYTES) - taken);
}

/* This hides about a microsecond between two kernels. Ours never let the next one start before they end: that
 * gains no more, and spreads its blocks unevenly. */
static int launch_early(void *function, launch *l, void *stream)
{
    static const cuda_launch_attribute may_overlap = {CUDA_LAUNCH_MAY_OVERLAP, {1}};
    const cuda_launch early = {{(unsigned)l->grid.blocks, 1, 1},
                               {(unsigned)l->grid.threads, 1, 1},
                               (unsigned)l->grid.shared_bytes,
                               stream,
                               &may_overlap,
                               1};
    return cuda.launch(&early, function, l->values, NULL);
}

static const vendor cuda_vendor = {.runtime = &cuda_runtime,
                                   .state = &state,
                                   .host_flags = HOST_PORTABLE_AND_MAPPED,
                                   .max_threads = INT64_MAX,
                                   .remedy = "install the whole of an NVRTC that is no newer than the "
                                             "driver's CUDA, with its libnvrtc-builtins on the library path",
                                   .load = load,
                                   .error_text = error_text,
                                   .inspect = inspect,
                                   .prepare = prepare,
                                   .device_of = device_of,
                                   .enter = enter,
                                   .leave = leave,
                                   .locate = locate,
                                   .copy = copy,
                                   .widen = widen,
                                   .launch_early = launch_early};

static plait_status count(int *found)
{
    return stream_count(&cuda_vendor, found);
}

static plait_status describe(int ordinal, plait_device_info *info)
{
    return stream_describe(&cuda_vendor, ordinal, info);
}

static plait_status open_queue(plait_queue *q, int ordinal, void *const *stream)
{
    return stream_open(&cuda_vendor, q, ordinal, stream);
}

const runtime cuda_runtime = {"cuda", count, describe, open_queue, STREAM_RUNTIME_ENTRIES};
