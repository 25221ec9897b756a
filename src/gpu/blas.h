/* The GPU vendor's BLAS, if there is one: cuBLAS or rocBLAS. */
#ifndef GPU_BLAS_H
#define GPU_BLAS_H

#include "ops/blas.h"

/* Whether q has a vendor to call. The first use opens the library, and makes the queue's handle. */
bool has_gpu_blas(plait_queue *q);

/* The vendors align a complex number to its whole size, where C aligns it to one part. */
static inline bool is_vendor_aligned(const void *data, plait_type type)
{
    return ((uintptr_t)data & (plait_type_size(type) - 1)) == 0;
}

/* Whether the factors are on the host, the sizes fit 32 bits, and the arrays are aligned. */
bool suits_gpu_blas(const blas_call *call);

/* Any such call but trmm and trsm. */
plait_status run_gpu_blas(plait_queue *q, const blas_call *call);

#endif
