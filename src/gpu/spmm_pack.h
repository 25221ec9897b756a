/* Dense operands as the GPU's sparse kernels like them best: with contiguous rows, aligned to 16 bytes. */
#ifndef GPU_SPMM_PACK_H
#define GPU_SPMM_PACK_H

#include "ops/level1.h"

static inline int64_t pack_length(plait_type type)
{
    return max_of(elements_in(16, type), 1);
}

/* Whether every row consists of whole packs. */
static inline bool has_packed_rows(const plait_view *v)
{
    const int64_t pack = pack_length(v->type);
    return v->col_stride == 1 && (uintptr_t)v->data % 16 == 0 && v->row_stride % pack == 0 &&
           v->cols % pack == 0;
}

/* Replaces v by a row-major copy in workspace, which is conjugated if v was. */
static inline plait_status copy_by_rows(plait_queue *q, plait_view *v)
{
    plait_view from = *v;
    from.flags = 0;
    plait_view to = plait_matrix(NULL, v->type, v->rows, v->cols, v->cols, 1);
    TRY(scratch(q, &to.data, v->rows, v->cols * size_of(v->type)));
    TRY(map_views(q, MAP_COPY, real_factor(1), &from, real_factor(0), &to));
    to.flags = v->flags;
    *v = to;
    return PLAIT_OK;
}

#endif
