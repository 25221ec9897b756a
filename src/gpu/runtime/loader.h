/* Opens a vendor's library at run time, and fills a struct of function pointers from it. */
#ifndef GPU_RUNTIME_LOADER_H
#define GPU_RUNTIME_LOADER_H

#include "core/base.h"

/* The first of the null-ended `names` that loads, privately: from the system's path, else from the lib and
 * lib64 folders of the null-ended `homes`, where "$NAME" stands for a variable's value. If none does, the
 * message has the loader's reason. The library is never closed. */
plait_status open_library(const char *const *names, const char *const *homes, void **library);

/* Where the toolkits usually lie. */
extern const char *const cuda_homes[], *const rocm_homes[];

typedef struct symbol {
    const char *name;
    size_t offset;
} symbol;

/* Sets each pointer of `table` that the symbols name. They end with a null name. */
plait_status bind_symbols(void *library, const symbol *symbols, void *table);

/* Passes on how a step of opening a device ended. A fault becomes PLAIT_NO_DEVICE, and its message gains the
 * remedy. */
plait_status advise(plait_status status, const char *remedy);

/* The outcome of something that is tried once in a process, to be told to every later caller. */
typedef struct outcome {
    plait_status status;
    char message[512];
} outcome;

void remember(outcome *o, plait_status status);
plait_status recall(const outcome *o);

#endif
