#ifndef CPU_KERNELS_LEVEL1_H
#define CPU_KERNELS_LEVEL1_H

#include "ops/level1.h"

/* A reduction over part of a vector: a sum, or for iamax the largest magnitude (`re`) and where it first is.
 */
typedef struct partial {
    double re, im;
    int64_t index;
} partial;

typedef struct map_kernels {
    /* The given elements of the given lines. */
    void (*map)(const map_problem *p, range lines, range elements);
} map_kernels;

/* Each reduces the given elements, which are not none. All but dot multiply magnitudes by `scale` first. */
typedef partial reduce_kernel(const reduce_problem *p, range elements, double scale);

typedef struct reduce_kernels {
    reduce_kernel *by_kind[REDUCE_IAMAX + 1]; /* nrm2 gives the sum of squares. */
} reduce_kernels;

#endif
