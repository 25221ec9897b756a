/* Incomplete factorizations on a GPU. */
#include "gpu/factor.h"

#include "gpu/levels.h"

#include "gpu/kernels/factor_tasks.h"

/* Warps poll from this many levels before their own, and from more while that makes no more than these tasks.
 */
enum { LEAD_LEVELS = 4, LEAD_TASKS = 128 };

static gpu_grid grid_for(plait_queue *q, const factor_guide *g)
{
    const int threads = warpwise_threads(q, FACTOR_THREADS);
    if (!takes_waiting(q)) {
        chose(q, "levelwise", "blocks are not to wait for each other");
        return BLOCKS(1, threads);
    }
    if (g->maps)
        chose(q, "mapped", "the factorization is repeated");
    else if (g->levels)
        chose(q, "scheduled", "the levels are known, or pay");
    else
        chose(q, "unordered", "finding the levels would not pay");
    return BLOCKS(
        min_of(divide_up(g->order.tasks * gpu_facts_of(q)->warp, threads), resident_blocks(q, threads)),
        threads);
}

static plait_status compute_entries(plait_queue *q, const factor_problem *p, const factor_guide *g)
{
    const csr *f = &p->f;
    const schedule *o = &g->order;
    void *published = (void *)f->values;
    if (p->from == f->values)
        TRY(scratch(q, &published, f->entries, size_of(f->type)));
    TRY(set_bytes(q, published, 0xff, f->entries * size_of(f->type)));
    const factor_shape shape = {.rows = (int32_t)f->rows,
                                .base = f->base,
                                .tasks = (int32_t)o->tasks,
                                .lead = (int32_t)(LEAD_LEVELS + LEAD_TASKS * g->levels / o->tasks),
                                .patience = gpu_patience(q)};
    return gpu_launch(q, GPU_KERNEL("factor", "factor_rows", f->type, f->wide, p->how.cholesky),
                      grid_for(q, g), BY_VALUE(shape), o->task_slots, o->task_keys, o->task_parts,
                      o->slot_rows, g->task_maps, g->maps, f->offsets, f->columns, g->diagonals,
                      g->upper.pattern.offsets, g->upper.pattern.columns, g->upper.sources, p->from,
                      f->values, published, 1 + p->how.shift, p->how.tolerance, p->how.replacement,
                      gpu_counters(q), gpu_fault_word(q));
}

plait_status gpu_factor(plait_queue *q, const factor_problem *p, int64_t *row)
{
    factor_guide guide;
    TRY(gpu_guide_factor(q, p, &guide));
    TRY(compute_entries(q, p, &guide));
    const plait_scalar breakdown = p->how.breakdown;
    const bool stays = breakdown.location == PLAIT_ON_DEVICE;
    TRY(gpu_launch(q, GPU_KERNEL("factor_layout", "report_breakdown", p->f.type, p->f.wide), BLOCKS(1, 1),
                   p->f.rows, gpu_counters(q), breakdown.type == PLAIT_INT64, stays ? breakdown.place : NULL,
                   stays ? NULL : gpu_mailbox(q)));
    return stays ? PLAIT_OK : gpu_collect(q, row, sizeof *row);
}
