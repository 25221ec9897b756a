/* Incomplete factorizations on the CPU. With the schedule of the lower triangle's solves, independent rows
 * follow each other and threads share the windows; without one, a single thread takes the rows in order. */
#include "cpu/kernels/factor.h"

#include <string.h>

#include "cpu/spsv.h"
#include "cpu/threads.h"
#include "cpu/variants.h"
#include "cpu/waiting.h"

KERNEL_VARIANTS(factor_kernels, BY_TYPE, BY_INDEX, ANY_ISA);

/* The work in a row grows as the square of its length. From this length on, threads repay a new schedule. */
enum { HEAVY_ROW = 24 };

typedef struct factor_job {
    const factor_kernels *kernels;
    const factor_problem *p;
    const schedule *order;
    factor_workspace shared;
    char *dense_rows;
    int64_t dense_bytes;
    milestone *progress;   /* The time that each window has passed, and after them the tickets. */
    int64_t *first_broken; /* For each thread. */
} factor_job;

static int64_t factor_window(const factor_job *job, int64_t n, factor_workspace w)
{
    const schedule *order = job->order;
    int64_t passed = n > 0 ? -1 : INT64_MAX, first_broken = INT64_MAX;
    for (int64_t s = order->windows[n].stages.begin; s < order->windows[n].stages.end; s++) {
        const stage *now = &order->stages[s];
        if (passed < now->until)
            passed = await(&job->progress[n - 1], now->until);
        const range slots = {now[0].slot, now[1].slot};
        first_broken = min_of(first_broken, job->kernels->factor_rows(job->p, order->slot_rows, slots, w));
        announce(&job->progress[n], now->until);
    }
    if (n > 0)
        await(&job->progress[n - 1], INT64_MAX);
    announce(&job->progress[n], INT64_MAX);
    return first_broken;
}

static void factor_share(void *context, int part, int parts)
{
    (void)parts;
    const factor_job *job = context;
    factor_workspace w = job->shared;
    w.dense_row = memset(job->dense_rows + part * job->dense_bytes, 0, (size_t)job->dense_bytes);
    int64_t first_broken = INT64_MAX;
    if (!job->order)
        first_broken = job->kernels->factor_rows(job->p, NULL, (range){0, job->p->f.rows}, w);
    else
        for (int64_t n;
             (n = take_ticket(&job->progress[job->order->window_count])) < job->order->window_count;)
            first_broken = min_of(first_broken, factor_window(job, n, w));
    job->first_broken[part] = first_broken;
}

static plait_status find_schedule(plait_queue *q, const factor_problem *p, bool has_nodes,
                                  const schedule **order)
{
    const operand lower = lower_triangle_of(p);
    const schedule *kept = find_plan(p->matrix, &schedule_kind, schedule_key(q, lower));
    const bool heavy = p->f.entries >= HEAVY_ROW * p->f.rows && threads_for(q, p->f.entries, 1 << 15) > 1;
    /* Nodes hide their own waits, so one thread does better to read them in order. */
    const bool is_in_order = has_nodes && (kept ? min_of(kept->threads, thread_limit(q)) == 1 : !heavy);
    if (!takes(q, "scheduled", (kept || heavy) && !is_in_order)) {
        chose(q, "rows", is_in_order ? "the rows come in nodes" : "the lower triangle is not analysed");
        return PLAIT_OK;
    }
    chose(q, "scheduled", kept ? "the lower triangle is analysed" : "the rows are long");
    return obtain_plan(q, p->matrix, &schedule_kind, schedule_key(q, lower), &lower, order);
}

plait_status cpu_factor(plait_queue *q, const factor_problem *p, int64_t *row)
{
    const csr *f = &p->f;
    factor_job job = {.kernels = KERNELS(factor_kernels, q, f->type, f->wide), .p = p};
    const bool has_nodes = !p->how.cholesky && job.kernels->has_nodes(f);
    job.dense_bytes = round_up(f->rows * size_of(f->type) * (has_nodes ? NODE_LANES : 1), 64);
    TRY(find_schedule(q, p, has_nodes, &job.order));
    const int threads = job.order ? (int)min_of(job.order->threads, thread_limit(q)) : 1;
    const int64_t windows = job.order ? job.order->window_count : 0;
    if (has_nodes) {
        TRY(scratch(q, &job.shared.starts_node, f->rows, 1));
        memset(job.shared.starts_node, 0, (size_t)f->rows);
    }
    TRY(scratch(q, &job.shared.diagonals, f->rows, index_size(f->wide)));
    TRY(scratch(q, &job.dense_rows, threads, job.dense_bytes));
    TRY(scratch(q, &job.first_broken, threads, sizeof *job.first_broken));
    TRY(scratch(q, &job.progress, windows + 1, sizeof *job.progress));
    for (int64_t n = 0; n <= windows; n++)
        announce(&job.progress[n], n < windows ? -1 : 0);
    run_parts(threads, factor_share, &job);
    int64_t first = INT64_MAX;
    for (int part = 0; part < threads; part++)
        first = min_of(first, job.first_broken[part]);
    *row = first < INT64_MAX ? first : -1;
    return PLAIT_OK;
}
