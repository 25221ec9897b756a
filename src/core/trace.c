#include "core/trace.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool tracing, checking;
static int (*push_range)(const char *name);
static int (*pop_range)(void);

static bool is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

__attribute__((constructor)) static void read_switches(void)
{
    tracing = is_switched_on("PLAIT_TRACE");
    checking = is_switched_on("PLAIT_CHECK");
}

bool checks_enabled(void)
{
    return checking;
}

void trace(const char *format, ...)
{
    if (!tracing)
        return;
    char line[1280];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "plait: %s\n", line);
}

/* Profilers attach to NVTX through this variable. The library has one name from CUDA 12.9 on, another before.
 */
static void find_profiler(void)
{
    static const char *const names[] = {"libnvtx3interop.so.1", "libnvToolsExt.so.1"};
    if (!getenv("NVTX_INJECTION64_PATH"))
        return;
    void *library = NULL;
    for (int i = 0; i < COUNT_OF(names) && !library; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
    if (library) {
        *(void **)&pop_range = dlsym(library, "nvtxRangePop");
        *(void **)&push_range = pop_range ? dlsym(library, "nvtxRangePushA") : NULL;
    }
}

bool is_process_watched(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_profiler);
    return tracing || push_range;
}

void announce_begin(plait_queue *q)
{
    if (push_range) {
        char name[64];
        snprintf(name, sizeof name, "plait_%s", q->call.operation);
        push_range(name);
    }
    if (q->begin_hook)
        q->begin_hook(q->hook_context, q, &q->call);
}

void announce_end(plait_queue *q)
{
    const plait_call *c = &q->call;
    if (c->status != PLAIT_OK)
        trace("%s on %s failed: %s", c->operation, q->device->info.name, plait_message());
    else
        trace("%s %s on %s: %s%s%s%s", c->operation, type_name(c->type), q->device->info.name, c->method,
              *c->why ? " (" : "", c->why, *c->why ? ")" : "");
    if (q->end_hook)
        q->end_hook(q->hook_context, q, c);
    if (push_range)
        pop_range();
}
