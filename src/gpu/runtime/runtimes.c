#include "core/runtime.h"

const runtime *const gpu_runtimes[] = {NULL};
