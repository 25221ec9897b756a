#include "gpu/runtime/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const cuda_homes[] = {"$CUDA_HOME", "$CUDA_PATH", "$CONDA_PREFIX", "/usr/local/cuda", NULL};
const char *const rocm_homes[] = {"$ROCM_PATH", "/opt/rocm", NULL};

typedef struct reason {
    char text[256];
    bool is_damage; /* Of a file that is there, which says more than that another is absent. */
} reason;

static void *open_file(const char *file, reason *why)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    const char *text = library ? NULL : dlerror();
    if (!text)
        return library;
    /* The loader starts with the file at fault: as it was asked for if it is absent, else as it was found. */
    const bool is_damage = file[0] == '/' ? access(file, F_OK) == 0 : strncmp(text, file, strlen(file)) != 0;
    if (!why->text[0] || (is_damage && !why->is_damage)) {
        snprintf(why->text, sizeof why->text, "%s", text);
        why->is_damage = is_damage;
    }
    return NULL;
}

static void *open_under(const char *home, const char *name, reason *why)
{
    static const char *const folders[] = {"lib64", "lib"};
    const char *root = home[0] == '$' ? secure_getenv(home + 1) : home;
    void *library = NULL;
    for (int i = 0; root && root[0] == '/' && !library && i < COUNT_OF(folders); i++) {
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%s/%s/%s", root, folders[i], name) < (int)sizeof path)
            library = open_file(path, why);
    }
    return library;
}

plait_status open_library(const char *const *names, const char *const *homes, void **library)
{
    reason why = {0};
    for (; *names; names++) {
        *library = open_file(*names, &why);
        for (const char *const *home = homes; home && *home && !*library; home++)
            *library = open_under(*home, *names, &why);
        if (*library)
            return PLAIT_OK;
    }
    return fail(PLAIT_NO_DEVICE, "%s", why.text);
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

plait_status advise(plait_status status, const char *remedy)
{
    return status == PLAIT_DEVICE_FAULT ? fail(PLAIT_NO_DEVICE, "%.600s: %s", plait_message(), remedy)
                                        : status;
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
