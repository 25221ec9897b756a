#ifndef CPU_KERNELS_GATHER_H
#define CPU_KERNELS_GATHER_H

#include "ops/form_steps.h"

typedef struct gather_kernels {
    void (*gather)(const gathering *g, range piece);
} gather_kernels;

#endif
