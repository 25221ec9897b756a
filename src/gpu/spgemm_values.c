/* The values of sparse products on a GPU, into a known pattern or a dense matrix. */
#include "gpu/spgemm.h"

/* ---- Giants: the longest rows of a, which are kept on it. ---- */

typedef struct giant_plan {
    plan plan;
    int64_t *rows, count;
} giant_plan;

static plait_status find_long_rows(plait_queue *q, plan *p, const void *context)
{
    const terms *t = context;
    giant_plan *giants = (giant_plan *)p;
    spgemm_shape shape = shape_of(t, &(sparse_result){0});
    shape.giant_spans = giant_spans(t);
    int32_t *count;
    TRY(scratch(q, &count, 1, sizeof *count));
    TRY(set_bytes(q, count, 0, sizeof *count));
    TRY(plan_alloc(q, p, &giants->rows, t->a.entries / shape.giant_spans, sizeof(int64_t)));
    TRY(gpu_launch(q, GPU_KERNEL("spgemm_tasks", "find_giants", t->type, t->wide),
                   THREADS_FOR(t->rows, SPGEMM_THREADS), BY_VALUE(shape), t->a.offsets, count, giants->rows));
    return fetch_index(q, count, false, 0, &giants->count);
}

static const plan_kind giant_kind = {sizeof(giant_plan), find_long_rows, NULL};

/* The part of the giants' entries that one round of launches serves. */
typedef struct giant_round {
    const terms *terms;
    const sparse_result *c;
    const giant_plan *giants;
    int64_t *starts, *words;
    range entries;
} giant_round;

static plait_status pass_over_giants(plait_queue *q, const giant_round *r, int pass)
{
    const terms *t = r->terms;
    const spgemm_shape shape = shape_of(t, r->c);
    const int parts = giant_parts(q, r->giants->count);
    return gpu_launch(q, GPU_KERNEL("spgemm_giant_values", "sum_giants", t->type, t->wide),
                      BLOCKS(r->giants->count * parts, SPGEMM_THREADS), BY_VALUE(shape), FACTOR_ARRAYS(t),
                      t->a.values, t->b.values, t->d.values, t->alpha, t->beta, r->giants->rows, parts,
                      r->starts, r->entries.begin, r->entries.end, pass, r->words, r->c->offsets.data,
                      r->c->columns.data, r->c->values);
}

/* Where each giant's entries start among those of all giants. A handle keeps this, so later calls do not
 * wait. */
typedef struct numbering {
    plan plan;
    int64_t *starts, total;
} numbering;

static plait_status number_entries(plait_queue *q, const giant_round *r, numbering *n)
{
    const spgemm_shape shape = shape_of(r->terms, r->c);
    TRY(gpu_launch(q, GPU_KERNEL("spgemm_giant_values", "number_entries", r->terms->type, r->terms->wide),
                   BLOCKS(1, SPGEMM_THREADS), BY_VALUE(shape), r->giants->rows, r->giants->count,
                   r->c->offsets.data, n->starts, gpu_mailbox(q)));
    return gpu_collect(q, &n->total, sizeof n->total);
}

static plait_status plan_numbering(plait_queue *q, plan *p, const void *context)
{
    const giant_round *r = context;
    numbering *n = (numbering *)p;
    TRY(plan_alloc(q, p, &n->starts, r->giants->count, sizeof *n->starts));
    return number_entries(q, r, n);
}

static const plan_kind numbering_kind = {sizeof(numbering), plan_numbering, NULL};

static plait_status find_numbering(plait_queue *q, const giant_round *r, numbering *n)
{
    const numbering *kept;
    if (!r->c->matrix) {
        TRY(scratch(q, &n->starts, r->giants->count, sizeof *n->starts));
        return number_entries(q, r, n);
    }
    /* Each view of a lists its giants in an order of its own. */
    TRY(obtain_plan(q, r->c->matrix, &numbering_kind, r->terms->structure + r->terms->a_key, r, &kept));
    *n = (numbering){.starts = kept->starts, .total = kept->total};
    return PLAIT_OK;
}

/* Accumulators take two bytes for each entry of the whole result, which has no more entries than products. */
static plait_status sum_giants_in_order(plait_queue *q, giant_round r)
{
    const terms *t = r.terms;
    const spgemm_shape shape = shape_of(t, r.c);
    const int64_t count = r.giants->count, entry_bytes = 2 * size_of(t->type) + (int64_t)sizeof(int32_t);
    const int parts = giant_parts(q, count);
    numbering numbered = {0};
    TRY(find_numbering(q, &r, &numbered));
    const int64_t total = numbered.total;
    r.starts = numbered.starts;
    const int64_t wanted = max_of(2 * max_of(r.c->entries, guess_products(t)), 128 << 10);
    const int64_t room = min_of(total, min_of(workspace_budget(q) / 2, wanted) / entry_bytes);
    TRY(scratch(q, &r.words, room, entry_bytes));
    for (int64_t from = 0; from < total; from += room) {
        r.entries = (range){from, min_of(from + room, total)};
        TRY(set_bytes(q, r.words, 0, (r.entries.end - from) * entry_bytes));
        TRY(pass_over_giants(q, &r, FIND_LARGEST));
        TRY(pass_over_giants(q, &r, ADD_FIXED));
        TRY(gpu_launch(q, GPU_KERNEL("spgemm_giant_values", "round_giants", t->type, t->wide),
                       BLOCKS(count * parts, SPGEMM_THREADS), BY_VALUE(shape), t->a.offsets, t->d.offsets,
                       t->alpha, t->beta, r.giants->rows, parts, r.starts, from, r.entries.end, r.words,
                       r.c->offsets.data, r.c->values));
    }
    return PLAIT_OK;
}

/* ---- All other rows ---- */

typedef struct values_job {
    const terms *terms;
    const sparse_result *c;
    spgemm_shape shape;
    spgemm_grading grading;
} values_job;

/* A handle keeps its tasks, as one panel. */
typedef struct task_plan {
    plan plan;
    task_list list;
    int64_t count;
} task_plan;

static plait_status plan_tasks(plait_queue *q, plan *p, const void *context)
{
    const values_job *job = context;
    task_plan *kept = (task_plan *)p;
    int32_t tally[TALLY_WORDS];
    TRY(plan_alloc(q, p, &kept->list.tally, TALLY_WORDS, sizeof(int32_t)));
    TRY(plan_alloc(q, p, &kept->list.order, job->shape.panel, sizeof(int32_t)));
    TRY(plan_alloc(q, p, &kept->list.tasks, job->shape.task_room, sizeof(spgemm_task)));
    TRY(make_tasks(q, job->terms, job->shape, job->grading, job->c->offsets.data, NULL, kept->list));
    TRY(copy_bytes(q, tally, kept->list.tally, sizeof tally));
    kept->count = tally[HEAVY_TASKS] + tally[LIGHT_TASKS];
    return PLAIT_OK;
}

static const plan_kind task_kind = {sizeof(task_plan), plan_tasks, NULL};

static plait_status sum_panel(plait_queue *q, const values_job *job, task_list list, int64_t blocks)
{
    const terms *t = job->terms;
    return gpu_launch(q, GPU_KERNEL("spgemm_values", "sum_values", t->type, t->wide), grid_for(q, blocks),
                      BY_VALUE(job->shape), FACTOR_ARRAYS(t), t->a.values, t->b.values, t->d.values, t->alpha,
                      t->beta, list.tally, list.tasks, list.order, job->c->offsets.data, job->c->columns.data,
                      job->c->values);
}

static plait_status sum_rows(plait_queue *q, values_job *job)
{
    const terms *t = job->terms;
    const int64_t window = job->grading.per_thread * SPGEMM_THREADS, mark = scratch_mark(q);
    if (job->c->matrix && t->rows <= 1 << 28) {
        const task_plan *kept;
        job->shape.task_room = t->rows + job->c->entries / window;
        /* Which rows are short depends on the terms. */
        const uint64_t key = job->shape.has_solo ? t->structure : (uint64_t)job->grading.lowest_rank;
        TRY(obtain_plan(q, job->c->matrix, &task_kind, key, job, &kept));
        return sum_panel(q, job, kept->list, kept->count);
    }
    /* Rows have a further task for each further window, which a smaller panel makes room for if need be. */
    const int64_t further = job->c->entries / window, most_each = t->cols / window;
    const bool is_roomy = further <= workspace_budget(q) / 4 / (int64_t)sizeof(spgemm_task);
    const int64_t panel =
        max_of(panel_rows(q, t, is_roomy ? 0 : most_each * (int64_t)sizeof(spgemm_task)), 1);
    job->shape.task_room = panel + (is_roomy ? further : min_of(further, panel * most_each));
    task_list list = {0};
    TRY(scratch(q, &list.tally, TALLY_WORDS, sizeof(int32_t)));
    TRY(scratch(q, &list.order, panel, sizeof(int32_t)));
    TRY(scratch(q, &list.tasks, job->shape.task_room, sizeof(spgemm_task)));
    for (int64_t row = 0; row < t->rows; row += panel) {
        job->shape.first_row = row;
        job->shape.panel = min_of(panel, t->rows - row);
        const int64_t squads = job->shape.panel >> (BLOCK_RANK - job->grading.lowest_rank);
        TRY(make_tasks(q, t, job->shape, job->grading, job->c->offsets.data, NULL, list));
        TRY(sum_panel(q, job, list, 1 + squads + 2 * further * job->shape.panel / t->rows));
    }
    scratch_release(q, mark);
    return PLAIT_OK;
}

plait_status gpu_spgemm_values(plait_queue *q, const terms *t, const sparse_result *c, known_rows known)
{
    values_job job = {
        t,
        c,
        shape_of(t, c),
        {.lanes = 1, .lowest_rank = lowest_rank(q, t), .per_thread = SUMS_PER_THREAD(size_of(t->type))}};
    job.shape.has_solo = known.solo_are_done;
    giant_round all = {.terms = t, .c = c, .entries = {0, c->entries}};
    if (gpu_facts_of(q)->has_atomics64 && !known.has_no_giants && t->a.entries > giant_spans(t)) {
        TRY(obtain_plan(q, t->a_plans, &giant_kind, (uint64_t)giant_spans(t) << 8 | t->a_key, t,
                        &all.giants));
        job.shape.giant_spans = giant_spans(t);
    }
    TRY(sum_rows(q, &job));
    if (!all.giants || !all.giants->count)
        return PLAIT_OK;
    return q->repeatable || !takes(q, "atomic", true) ? sum_giants_in_order(q, all)
                                                      : pass_over_giants(q, &all, ADD_REAL);
}

plait_status gpu_spgemm_dense(plait_queue *q, const terms *t, const plait_view *c)
{
    const spgemm_shape shape = shape_of(t, &(sparse_result){0});
    const int64_t per_thread = SUMS_PER_THREAD(size_of(t->type));
    const int64_t windows = divide_up(t->cols, per_thread * SPGEMM_THREADS);
    int rank = lowest_rank(q, t);
    while (rank < BLOCK_RANK && per_thread << rank < t->cols)
        rank++;
    chose(q, "squads", "");
    return gpu_launch(q, GPU_KERNEL("spgemm_dense", "sum_dense", t->type, t->wide),
                      grid_for(q, divide_up(t->rows, SPGEMM_THREADS >> rank) * windows), BY_VALUE(shape),
                      t->a.offsets, t->a.columns, t->b.offsets, t->b.columns, t->a.values, t->b.values,
                      t->alpha, t->beta, rank, windows, c->data, c->row_stride, c->col_stride,
                      (c->flags & PLAIT_LOWER) != 0, (c->flags & PLAIT_UPPER) != 0);
}
