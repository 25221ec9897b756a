/* Row interchanges on a GPU. */
#include "ops/laswp.h"

#include <stdlib.h>

#include "gpu/gpu.h"

enum { THREADS = 256, BLOCK_COLS = 16 };

plait_status gpu_laswp(plait_queue *q, const laswp_problem *p)
{
    const plait_view *a = &p->a;
    return gpu_launch(q, GPU_KERNEL("laswp", "swap_rows", a->type, false),
                      BLOCKS_UP_TO(divide_up(a->cols, BLOCK_COLS), THREADS), a->rows, a->cols, a->data,
                      a->row_stride, a->col_stride, llabs(a->col_stride) < llabs(a->row_stride),
                      p->pivots.data, p->pivots.length, p->pivots.stride, p->wide, p->base, p->relative,
                      p->backwards);
}
