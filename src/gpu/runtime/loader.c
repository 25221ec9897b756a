#include "gpu/runtime/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const cuda_homes[] = {"$CUDA_HOME", "$CUDA_PATH", "$CONDA_PREFIX", "/usr/local/cuda", NULL};
const char *const rocm_homes[] = {"$ROCM_PATH", "/opt/rocm", NULL};

static void *open_under(const char *home, const char *name)
{
    static const char *const folders[] = {"lib64", "lib"};
    const char *root = home[0] == '$' ? secure_getenv(home + 1) : home;
    void *library = NULL;
    for (int i = 0; root && root[0] == '/' && !library && i < COUNT_OF(folders); i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s/%s", root, folders[i], name) < (int)sizeof path)
            library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    }
    return library;
}

plait_status open_library(const char *const *names, const char *const *homes, void **library)
{
    char reason[256] = "";
    for (; *names; names++) {
        *library = dlopen(*names, RTLD_NOW | RTLD_LOCAL);
        if (!*library && !reason[0])
            snprintf(reason, sizeof reason, "%s", dlerror());
        for (const char *const *home = homes; home && *home && !*library; home++)
            *library = open_under(*home, *names);
        if (*library)
            return PLAIT_OK;
    }
    return fail(PLAIT_NO_DEVICE, "%s", reason);
}

plait_status bind_symbols(void *library, const symbol *symbols, void *table)
{
    for (; symbols->name; symbols++) {
        void *function = dlsym(library, symbols->name);
        if (!function)
            return fail(PLAIT_NO_DEVICE, "it lacks %s", symbols->name);
        memcpy((char *)table + symbols->offset, &function, sizeof function);
    }
    return PLAIT_OK;
}

void remember(outcome *o, plait_status status)
{
    o->status = status;
    if (status != PLAIT_OK)
        snprintf(o->message, sizeof o->message, "%s", plait_message());
}

plait_status recall(const outcome *o)
{
    return o->status == PLAIT_OK ? PLAIT_OK : fail(o->status, "%s", o->message);
}
