/* What the GPU's methods for y = alpha a x + beta y share. */
#ifndef GPU_SPMV_H
#define GPU_SPMV_H

#include "gpu/gpu.h"
#include "gpu/kernels/spmv_shapes.h"
#include "ops/spmv.h"

/* Plans are keyed by this, since kernels conjugate as they go. */
static inline uint32_t shape_flags(operand a)
{
    return a.flags & ~(uint32_t)PLAIT_CONJUGATED;
}

/* The kernels' `options` for a sweep over `bytes` of matrix with these values. */
int sweep_options(plait_queue *q, const spmv_problem *p, const void *values, int64_t bytes);

/* ---- Diagonals: a private copy of stored CSR that has few of them. ---- */

typedef struct diagonals_plan diagonals_plan;

/* Null if the view was not optimized, or the layout did not suit it. */
const diagonals_plan *find_diagonals(operand a);
plait_status plan_diagonals(plait_queue *q, operand a);
plait_status multiply_diagonals(plait_queue *q, const spmv_problem *p, const diagonals_plan *d);

/* ---- Tiles: any view, as stored CSR, as its form or as a private copy. ---- */

typedef enum tiling_level { TILES_BARE, TILES_NARROW, TILES_COPIED, TILING_LEVELS } tiling_level;
typedef struct tiles_plan tiles_plan;

/* The highest that the view has, or null. */
const tiles_plan *find_tiles(operand a);
plait_status plan_tiles(plait_queue *q, operand a, tiling_level level, const tiles_plan **tiles);

/* Without a plan it tiles the matrix in workspace, to the same bits. */
plait_status multiply_tiles(plait_queue *q, const spmv_problem *p, const tiles_plan *tiles);

#endif
