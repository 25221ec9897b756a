/* Dense operands as the CPU's sparse kernels want them: with contiguous rows. */
#ifndef CPU_SPMM_PACK_H
#define CPU_SPMM_PACK_H

#include "core/queue.h"

/* Elements from one packed row to the next, such that no row lies in more cache lines than it must. */
int64_t packed_stride(int64_t cols, plait_type type);

/* Copies these rows of v to `packed` on the calling thread. It does not conjugate. */
void pack_rows(const plait_queue *q, const plait_view *v, range rows, void *packed, int64_t stride);

/* The same for all rows, on as many threads as pay. */
void pack_view(const plait_queue *q, const plait_view *v, void *packed, int64_t stride);

#endif
