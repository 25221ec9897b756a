/* Incomplete factorizations on a GPU, in the level order of the lower triangle's solves. */
#include "ops/factor.h"

#include "gpu/levels.h"
#include "gpu/spsv.h"

enum {
    THREADS = 256,
    LEAD_LEVELS = 32 /* Rows further ahead than this would only poll. */
};

static int64_t blocks_for(plait_queue *q, const layout *l, int threads)
{
    if (!takes_waiting(q)) {
        chose(q, "levelwise", "blocks are not to wait for each other");
        return 1;
    }
    chose(q, "scheduled", "rows wait for those that they refer to");
    const int64_t rows = min_of(LEAD_LEVELS * divide_up(l->rows, l->levels), l->rows);
    const int64_t wanted = max_of(divide_up(rows * gpu_facts_of(q)->warp, threads), gpu_facts_of(q)->units);
    return min_of(wanted, resident_blocks(q, threads));
}

plait_status gpu_factor(plait_queue *q, const factor_problem *p, int64_t *row)
{
    const csr *f = &p->f;
    const factoring *how = &p->how;
    const operand lower = lower_triangle_of(p);
    const layout *l;
    TRY(obtain_plan(q, p->matrix, &layout_kind, solve_key(lower), &lower, &l));

    const int64_t size = size_of(f->type);
    char *published; /* After a value for each entry comes the first row that broke down. */
    void *diagonals;
    TRY(scratch(q, &published, f->entries + 1, size));
    TRY(scratch(q, &diagonals, f->rows, index_size(f->wide)));
    void *first_broken = published + f->entries * size;
    TRY(set_bytes(q, published, 0xff, (f->entries + 1) * size));
    TRY(gpu_launch(q, GPU_KERNEL("factor", "find_diagonals", f->type, f->wide, how->cholesky),
                   THREADS_FOR(f->rows, 256), f->rows, f->base, f->offsets, f->columns, diagonals));

    const int threads = warpwise_threads(q, THREADS);
    TRY(gpu_launch(q, GPU_KERNEL("factor", "factor_rows", f->type, f->wide, how->cholesky),
                   BLOCKS(blocks_for(q, l, threads), threads), f->rows, f->base, l->slot_rows, f->offsets,
                   f->columns, diagonals, p->from, f->values, published, 1 + how->shift, how->tolerance,
                   how->replacement, first_broken, gpu_counters(q), gpu_fault_word(q), gpu_patience(q)));

    const bool stays = how->breakdown.location == PLAIT_ON_DEVICE;
    TRY(gpu_launch(q, GPU_KERNEL("factor", "report_breakdown", f->type, f->wide, how->cholesky), BLOCKS(1, 1),
                   first_broken, how->breakdown.type == PLAIT_INT64, stays ? how->breakdown.place : NULL,
                   stays ? NULL : gpu_mailbox(q)));
    return stays ? PLAIT_OK : gpu_collect(q, row, sizeof *row);
}
