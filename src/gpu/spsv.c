/* Triangular solves on GPUs: the shape of the launch, and the copy of the values. */
#include "gpu/spsv.h"

#include "gpu/kernels/spsv_tasks.h"
#include "gpu/levels.h"
#include "ops/indices.h"

/* A level's width is the number of threads that it takes for one column. */
enum {
    CALLS_TO_REPAY_COPY = 4,
    THIN_WIDTH = 1024, /* Up to here, a large block holds more than a level. */
    WIDE_LEVEL_THREADS = 256,
    LEAD_LEVELS = 3,
    CROWDED_LEVELS = 6, /* If the device holds more levels than this, their polling would slow the first. */
    FEWEST_COLUMNS = 8, /* Each launch waits through all the levels, so it takes at least these. */
    MOST_COLUMNS = 256,
    SOLVED_BYTES = 128 << 20, /* The workspace that more of them may fill. */
    PIVOT_THREADS = 256
};

/* ---- The copy of the values ---- */

typedef struct laid_out_values {
    plan plan;
    const layout *layout;
    void *values;
} laid_out_values;

static plait_status refresh_copy(plait_queue *q, plait_sparse *a, plan *p)
{
    const laid_out_values *copy = (laid_out_values *)p;
    const layout *l = copy->layout;
    const permutation gather = {.order = {l->sources, l->wide_positions, 0},
                                .count = l->entries,
                                .size = size_of(a->stored.value_type),
                                .from = a->stored.values,
                                .to = copy->values};
    return l->entries ? gpu_permute(q, &gather) : PLAIT_OK;
}

static plait_status build_copy(plait_queue *q, plan *p, const void *context)
{
    const operand *a = context;
    laid_out_values *copy = (laid_out_values *)p;
    copy->layout = find_plan(a->matrix, &layout_kind, solve_key(*a));
    TRY(plan_alloc(q, p, &copy->values, copy->layout->entries, size_of(a->type)));
    return refresh_copy(q, a->matrix, p);
}

static const plan_kind copy_kind = {sizeof(laid_out_values), build_copy, refresh_copy};

/* ---- Launching ---- */

typedef struct sweep {
    const solve_problem *p;
    const layout *layout;
    const void *sources, *values;
    void *solved;
    int threads, column_shift, lead;
    bool waits;
} sweep;

/* Thin levels are bound by latency: a large block holds several, and each column gets blocks of its own. Wide
 * ones are bound by traffic: small blocks overlap better, and columns share the loads of the entries. */
static void choose_blocks(const plait_queue *q, sweep *w)
{
    const gpu_facts *gpu = gpu_facts_of(q);
    const int64_t width = w->layout->tasks * gpu->warp / w->layout->levels, columns = w->p->x.cols;
    const int most = q->device->info.is_gpu
                         ? (int)min_of(gpu->max_threads, most_solve_threads(size_of(w->p->a.type)))
                         : 256;
    w->threads = width <= THIN_WIDTH ? most : WIDE_LEVEL_THREADS;
    /* Registers leave room for half of a multiprocessor's threads. */
    w->lead =
        gpu->units * gpu->threads_per_unit / 2 / min_of(columns, FEWEST_COLUMNS) > CROWDED_LEVELS * width
            ? LEAD_LEVELS
            : 0;
    w->column_shift = 0;
    while (width > THIN_WIDTH && 1 << w->column_shift < min_of(columns, FEWEST_COLUMNS) &&
           gpu->warp << w->column_shift < w->threads)
        w->column_shift++;
}

static plait_status launch_levels(plait_queue *q, const sweep *w, const plait_view *b, const plait_view *x,
                                  range levels, int64_t blocks)
{
    const layout *l = w->layout;
    const operand a = w->p->a;
    const sweep_shape shape = {.b_row_stride = b->row_stride,
                               .b_col_stride = b->col_stride,
                               .x_row_stride = x->row_stride,
                               .x_col_stride = x->col_stride,
                               .rows = l->rows,
                               .columns = x->cols,
                               .first_level = levels.begin,
                               .end_level = levels.end,
                               .column_shift = w->column_shift,
                               .unit = (a.flags & PLAIT_UNIT) != 0,
                               .conjugate = (a.flags & PLAIT_CONJUGATED) != 0,
                               .conjugate_b = (b->flags & PLAIT_CONJUGATED) != 0,
                               .lead = w->lead,
                               .patience = gpu_patience(q)};
    return gpu_launch(q, GPU_KERNEL("spsv", "substitute", a.type, l->wide_positions),
                      BLOCKS_SHARING(blocks, w->threads, (w->threads + 1) * (int)size_of(a.type)),
                      BY_VALUE(shape), w->p->alpha, l->level_tasks, l->task_slots, l->task_keys, l->slot_rows,
                      l->offsets, l->awaits, w->sources, w->values, b->data, x->data, w->solved,
                      gpu_counters(q), gpu_fault_word(q));
}

/* Where blocks cannot wait for each other, each level is a launch, or one block takes all if they are thin.
 */
static plait_status solve_columns(plait_queue *q, const sweep *w, int64_t first, int64_t count)
{
    const layout *l = w->layout;
    const plait_view b = plait_block(w->p->b, 0, first, l->rows, count);
    const plait_view x = plait_block(w->p->x, 0, first, l->rows, count);
    const int64_t padded = round_up(count, 1 << w->column_shift), resident = resident_blocks(q, w->threads);
    const int64_t chunks = divide_up(l->tasks * padded * gpu_facts_of(q)->warp, w->threads);
    TRY(set_bytes(q, w->solved, 0xff, l->rows * padded * size_of(x.type)));
    if (w->waits || chunks < 2 * l->levels)
        return launch_levels(q, w, &b, &x, (range){0, l->levels}, w->waits ? min_of(chunks, resident) : 1);
    for (int64_t level = 0; level < l->levels; level++)
        TRY(launch_levels(q, w, &b, &x, (range){level, level + 1}, min_of(2 * chunks / l->levels, resident)));
    return PLAIT_OK;
}

plait_status gpu_spsv(plait_queue *q, const solve_problem *p)
{
    const operand a = p->a;
    sweep w = {.p = p, .waits = takes_waiting(q)};
    TRY(obtain_plan(q, a.matrix, &layout_kind, solve_key(a), &a, &w.layout));
    const laid_out_values *copy = find_plan(a.matrix, &copy_kind, solve_key(a));
    const bool copied = copy && takes(q, "reordered", true);
    w.sources = copied ? NULL : w.layout->sources;
    w.values = copied ? copy->values : a.matrix->stored.values;
    if (!w.waits)
        chose(q, "levelwise", "blocks are not to wait for each other");
    else
        chose(q, copied ? "reordered" : "scheduled",
              copied ? "the view is optimized" : "values are read live");
    choose_blocks(q, &w);

    const int64_t group = 1 << w.column_shift, column_bytes = max_of(a.rows * size_of(a.type), 1);
    const int64_t fitting = SOLVED_BYTES / column_bytes / FEWEST_COLUMNS * FEWEST_COLUMNS;
    const int64_t at_once = min_of(max_of(fitting, FEWEST_COLUMNS), MOST_COLUMNS);
    TRY(scratch(q, &w.solved, round_up(min_of(p->x.cols, at_once), group), column_bytes));
    for (int64_t first = 0; first < p->x.cols; first += at_once)
        TRY(solve_columns(q, &w, first, min_of(at_once, p->x.cols - first)));
    return PLAIT_OK;
}

static plait_status rehearse_solve(plait_queue *q, const void *problem)
{
    return gpu_spsv(q, problem);
}

plait_status gpu_analyse_solve(plait_queue *q, const analysis *request)
{
    const operand a = request->a;
    const void *made;
    TRY(obtain_plan(q, a.matrix, &layout_kind, solve_key(a), &a, &made));
    if (request->calls >= CALLS_TO_REPAY_COPY)
        TRY(obtain_plan(q, a.matrix, &copy_kind, solve_key(a), &a, &made));
    const plait_view x =
        plait_matrix(NULL, a.type, a.rows, min_of(request->columns, MOST_COLUMNS), 1, a.rows);
    return rehearse(q, rehearse_solve, &(solve_problem){a, real_factor(1), x, x});
}

plait_status gpu_zero_pivot(plait_queue *q, const pivot_problem *p)
{
    const csr *a = &p->a;
    const int64_t blocks = min_of(divide_up(a->rows, PIVOT_THREADS), resident_blocks(q, PIVOT_THREADS));
    int64_t *firsts, row;
    TRY(scratch(q, &firsts, blocks, sizeof *firsts));
    TRY(gpu_launch(q, GPU_KERNEL("spsv_pivot", "find_zero_pivots", a->type, a->wide),
                   BLOCKS(blocks, PIVOT_THREADS), a->rows, a->base, a->sorted, a->entries ? a->offsets : NULL,
                   a->columns, a->values, firsts));
    TRY(gpu_launch(q, GPU_KERNEL("spsv_pivot", "report_zero_pivot", a->type, a->wide),
                   BLOCKS(1, PIVOT_THREADS), blocks, firsts, p->wide_result,
                   p->result_on_host ? NULL : p->result, p->result_on_host ? gpu_mailbox(q) : NULL));
    if (!p->result_on_host)
        return PLAIT_OK;
    TRY(gpu_collect(q, &row, sizeof row));
    write_index((index_array){p->result, p->wide_result, 0}, 0, row);
    return PLAIT_OK;
}
