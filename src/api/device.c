#include "api/device.h"

#include <stdlib.h>
#include <string.h>

#include "core/trace.h"

/* The CPU, then the GPU runtimes, then null. */
static const runtime *runtime_number(int i)
{
    return i == 0 ? &cpu_runtime : gpu_runtimes[i - 1];
}

static plait_status parse_name(const char *name, const runtime **r, int *ordinal)
{
    const size_t length = strcspn(name, ":");
    for (int i = 0; (*r = runtime_number(i)); i++)
        if (strncmp((*r)->name, name, length) == 0 && (*r)->name[length] == '\0')
            break;
    const char *number = name[length] ? name + length + 1 : NULL;
    const size_t digits = number ? strspn(number, "0123456789") : 0;
    if (!*r || (number && (digits == 0 || digits > 6 || number[digits])))
        return fail(
            PLAIT_BAD_ARGUMENT,
            "\"%.64s\" names no device: use auto, cpu, cuda, hip or opencl, with an optional number as in "
            "cuda:1",
            name);
    *ordinal = number ? (int)strtol(number, NULL, 10) : ANY_ORDINAL;
    return PLAIT_OK;
}

static plait_status open_best_device(plait_queue *q)
{
    for (const runtime *const *r = gpu_runtimes; *r; r++) {
        int count = 0;
        if ((*r)->count(&count) != PLAIT_OK)
            trace("auto passes over %s: %s", (*r)->name, plait_message());
        for (int i = 0; i < count; i++) {
            plait_device_info info = {0};
            if ((*r)->describe(i, &info) != PLAIT_OK || !info.is_gpu)
                continue;
            if ((*r)->open_queue(q, i, NULL) == PLAIT_OK)
                return PLAIT_OK;
            trace("auto passes over %s: %s", info.name, plait_message());
        }
    }
    return cpu_runtime.open_queue(q, 0, NULL);
}

static bool is_auto(const char *name)
{
    return !name || !*name || strcmp(name, "auto") == 0;
}

static plait_status open_device(plait_queue *q, const char *name, void *const *stream)
{
    const runtime *r;
    int ordinal, count;
    TRY(parse_name(name, &r, &ordinal));
    TRY(r->count(&count));
    if (count == 0 || ordinal >= count)
        return fail(PLAIT_NO_DEVICE, "there is no %s: this machine has %d %s device%s", name, count, r->name,
                    count == 1 ? "" : "s");
    return r->open_queue(q, ordinal, stream);
}

plait_status open_named_device(plait_queue *q, const char *name, void *const *stream)
{
    if (!is_auto(name))
        return open_device(q, name, stream);
    if (stream)
        return fail(PLAIT_BAD_ARGUMENT, "a stream cannot be adopted as \"auto\": name its kind of device");
    name = getenv("PLAIT_DEVICE");
    if (is_auto(name))
        return open_best_device(q);
    const plait_status status = open_device(q, name, NULL);
    return status == PLAIT_OK ? status : fail(status, "PLAIT_DEVICE is \"%.64s\": %s", name, plait_message());
}

plait_status plait_devices(plait_device_info *list, int capacity, int *count)
{
    if (!count || capacity < 0 || (capacity > 0 && !list))
        return fail(PLAIT_BAD_ARGUMENT, "devices: count is null, or list has no room for %d", capacity);
    *count = 0;
    const runtime *r;
    for (int i = 0; (r = runtime_number(i)); i++) {
        int found = 0;
        if (r->count(&found) != PLAIT_OK)
            continue;
        for (int ordinal = 0; ordinal < found; ordinal++) {
            plait_device_info info = {0};
            const plait_status status = r->describe(ordinal, &info);
            if (status == PLAIT_NO_MEMORY)
                return fail(status, "devices: %s", plait_message());
            if (status != PLAIT_OK)
                continue;
            if (*count < capacity)
                list[*count] = info;
            ++*count;
        }
    }
    return PLAIT_OK;
}
