#include "gpu/runtime/rtc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/trace.h"
#include "gpu/runtime/loader.h"
#include "gpu/runtime/rtc_symbols.h"

enum { MAX_ARCHS = 64 };

#define RTC_SYMBOL(field, name) {#name, offsetof(rtc_api, field)},
#define ARCH_SYMBOL(field, name) {#name, offsetof(nvrtc_archs, field)},

static plait_status open_nvrtc_version(int major, int arch, compiler *c)
{
    static const symbol common[] = {NVRTC_SYMBOLS(RTC_SYMBOL){0}}, ptx[] = {NVRTC_PTX_SYMBOLS(RTC_SYMBOL){0}};
    static const symbol listing[] = {NVRTC_ARCH_SYMBOLS(ARCH_SYMBOL){0}};
    char name[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d", major);
    void *library;
    nvrtc_archs archs;
    *c = (compiler){.name = "NVRTC", .options = {"", "-default-device", "-std=c++17"}};
    TRY(open_library((const char *const[]){name, NULL}, cuda_homes, &library));
    TRY(bind_symbols(library, common, &c->api));
    TRY(bind_symbols(library, listing, &archs));
    int known[MAX_ARCHS], count = 0, best = 0;
    if (archs.count(&count) != 0 || count > MAX_ARCHS || archs.list(known) != 0)
        count = 0;
    for (int i = 0; i < count; i++)
        if (known[i] <= arch && known[i] > best)
            best = known[i];
    if (!best)
        return fail(PLAIT_NO_DEVICE, "%s cannot compile for sm_%d", name, arch);
    c->cuda_arch = best;
    /* A GPU newer than the compiler gets PTX, which its driver finishes. */
    snprintf(c->options[0], sizeof c->options[0], "-arch=%s_%d", best == arch ? "sm" : "compute", best);
    return best == arch ? PLAIT_OK : bind_symbols(library, ptx, &c->api);
}

plait_status open_nvrtc(int driver_major, int arch, compiler *c)
{
    /* CUDA 13 dropped the GPUs before Turing. */
    const int newest = driver_major >= 13 && arch >= 75 ? 13 : 12;
    outcome first;
    remember(&first, open_nvrtc_version(newest, arch, c));
    if (first.status == PLAIT_OK || (newest == 13 && open_nvrtc_version(12, arch, c) == PLAIT_OK))
        return PLAIT_OK;
    return fail(
        PLAIT_NO_DEVICE,
        "NVRTC, which compiles the kernels, is missing or broken (%s): install NVRTC %d from the CUDA "
        "toolkit or conda-forge's cuda-nvrtc, and set CUDA_HOME if it is off the library path",
        first.message, newest);
}

plait_status open_hip(void **library)
{
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", NULL};
    if (open_library(names, rocm_homes, library) != PLAIT_OK)
        return fail(
            PLAIT_NO_DEVICE,
            "HIP is missing or broken (%s): install ROCm 5.2 or later, and set ROCM_PATH if it is off the "
            "library path",
            plait_message());
    return PLAIT_OK;
}

plait_status open_hiprtc(void *hip, const char *target, compiler *c)
{
    static const symbol symbols[] = {HIPRTC_SYMBOLS(RTC_SYMBOL){0}};
    static const char *const names[] = {"libhiprtc.so.7", "libhiprtc.so.6", "libhiprtc.so.5", NULL};
    *c = (compiler){.name = "hipRTC", .options = {"", "-O3", "-std=c++17"}};
    snprintf(c->options[0], sizeof c->options[0], "--gpu-architecture=%s", target);
    void *library;
    if (bind_symbols(hip, symbols, &c->api) == PLAIT_OK ||
        (open_library(names, rocm_homes, &library) == PLAIT_OK &&
         bind_symbols(library, symbols, &c->api) == PLAIT_OK))
        return PLAIT_OK;
    return fail(
        PLAIT_NO_DEVICE,
        "hipRTC, which compiles the kernels, is missing or broken (%s): install ROCm's HIP runtime, and "
        "set ROCM_PATH if it is off the library path",
        plait_message());
}

cache_key rtc_key(const compiler *c, const char *text)
{
    int major = 0, minor = 0;
    c->api.version(&major, &minor);
    char identity[sizeof c->options + 64];
    snprintf(identity, sizeof identity, "%s %d.%d %s %s %s %s", c->name, major, minor, c->options[0],
             c->options[1], c->options[2], c->options[3]);
    return cache_key_of(identity, text);
}

const char *first_error(const char *log)
{
    const char *at = log ? strstr(log, "error") : NULL;
    while (at && at > log && at[-1] != '\n')
        at--;
    return at ? at : log ? log : "";
}

/* Null if there is none, or no memory for it. */
static char *fetch_log(const rtc_api *api, void *program)
{
    size_t size = 0;
    char *log = api->log_size(program, &size) == 0 ? calloc(size + 1, 1) : NULL;
    if (log && size > 0)
        api->log(program, log);
    return log;
}

static plait_status fetch_code(const compiler *c, void *program, binary *code)
{
    int error = c->api.code_size(program, &code->size);
    if (error == 0) {
        TRY(host_alloc(&code->data, code->size));
        error = c->api.code(program, code->data);
        if (error == 0)
            return PLAIT_OK;
        free(code->data);
    }
    return fail(PLAIT_DEVICE_FAULT, "%s gave no code: %s", c->name, c->api.error_text(error));
}

plait_status rtc_compile(const compiler *c, const char *name, const char *text, binary *code, char **log)
{
    const char *options[COUNT_OF(c->options)];
    int count = 0;
    for (; count < COUNT_OF(options) && c->options[count][0]; count++)
        options[count] = c->options[count];
    trace("compiling %s with %s", name, c->name);
    void *program = NULL;
    int error = c->api.create(&program, text, "plait.cu", 0, NULL, NULL);
    if (error != 0)
        return fail(PLAIT_DEVICE_FAULT, "%s cannot start: %s", c->name, c->api.error_text(error));
    error = c->api.compile(program, count, options);
    char *said = error != 0 || log ? fetch_log(&c->api, program) : NULL;
    const plait_status status = error == 0
                                    ? fetch_code(c, program, code)
                                    : fail(error == RTC_OUT_OF_MEMORY ? PLAIT_NO_MEMORY : PLAIT_DEVICE_FAULT,
                                           "%s cannot compile %s (%s): %.700s", c->name, name,
                                           c->api.error_text(error), first_error(said));
    c->api.destroy(&program);
    if (log)
        *log = said;
    else
        free(said);
    return status;
}
