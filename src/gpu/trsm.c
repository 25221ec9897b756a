/* Dense triangular solves and products on a GPU. The host cannot see whether a vendor's routine would be safe
 * for these values, and halving on top of the vendor's gemm is faster anyway. */
#include "ops/trsm.h"

#include "gpu/level3.h"

enum { NARROW_THREADS = 64, PANEL_ROWS = 256 };

/* The most rows that a thread can hold in registers. */
static int narrow_limit(plait_type type)
{
    return type == PLAIT_COMPLEX_DOUBLE ? 16 : 32;
}

static plait_status narrow_leaf(plait_queue *q, const trsm_problem *p)
{
    const dense_layout a = layout_of(&p->a), b = layout_of(&p->b);
    const int size = (int)max_of(power_reaching(p->a.rows, 32), 8);
    const int64_t blocks =
        min_of(divide_up(p->b.cols, NARROW_THREADS), 8 * resident_blocks(q, NARROW_THREADS));
    return gpu_launch(q, GPU_KERNEL("trsm_narrow", "apply_narrow", p->b.type, false, p->multiply, size),
                      BLOCKS_UP_TO(blocks, NARROW_THREADS), p->a.rows, p->b.cols, p->alpha, p->a.data,
                      BY_VALUE(a), p->b.data, BY_VALUE(b), llabs(b.down) < llabs(b.across));
}

/* A block takes few right sides while that still leaves multiprocessors idle. */
static plait_status panel_leaf(plait_queue *q, const trsm_problem *p)
{
    const dense_layout a = layout_of(&p->a), b = layout_of(&p->b);
    const int64_t units = gpu_facts_of(q)->units;
    const int cols = p->b.cols <= 2 * units                                        ? 2
                     : p->b.cols <= 8 * units || p->b.type == PLAIT_COMPLEX_DOUBLE ? 8
                                                                                   : 16;
    return gpu_launch(q, GPU_KERNEL("trsm_panel", "apply_panel", p->b.type, false, p->multiply, cols),
                      BLOCKS_UP_TO(divide_up(p->b.cols, cols), (int)round_up(p->a.rows, 64)), p->a.rows,
                      p->b.cols, p->alpha, p->a.data, BY_VALUE(a), p->b.data, BY_VALUE(b));
}

plait_status gpu_trsm(plait_queue *q, const trsm_problem *p)
{
    const int limit = narrow_limit(p->b.type);
    if (takes(q, "narrow", p->a.rows <= limit)) {
        TRY(trsm_by_halves(q, p, narrow_leaf, limit));
        chose(q, "narrow", "a right side fits a thread's registers");
        return PLAIT_OK;
    }
    TRY(trsm_by_halves(q, p, panel_leaf, PANEL_ROWS));
    chose(q, "halves", "");
    return PLAIT_OK;
}
