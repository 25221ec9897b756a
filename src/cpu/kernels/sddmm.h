/* What the CPU's kernels for sampled products offer. */
#ifndef CPU_KERNELS_SDDMM_H
#define CPU_KERNELS_SDDMM_H

#include "ops/sddmm.h"

typedef struct sddmm_kernels {
    /* Both dense operands have contiguous rows, and the first of the entries lies in `row`. */
    void (*sample)(const sddmm_problem *p, range entries, int64_t row, bool prefetch);
} sddmm_kernels;

#endif
