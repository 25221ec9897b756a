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
    void *diagonals;
    char *dense_rows;
    int64_t dense_bytes;
    milestone *progress;   /* The time that each window has passed, and after them the tickets. */
    int64_t *first_broken; /* For each thread. */
} factor_job;

static int64_t factor_window(const factor_job *job, int64_t n, void *dense_row)
{
    const schedule *order = job->order;
    int64_t passed = n > 0 ? -1 : INT64_MAX, first_broken = INT64_MAX;
    for (int64_t s = order->windows[n].stages.begin; s < order->windows[n].stages.end; s++) {
        const stage *now = &order->stages[s];
        if (passed < now->until)
            passed = await(&job->progress[n - 1], now->until);
        const range slots = {now[0].slot, now[1].slot};
        first_broken = min_of(first_broken, job->kernels->factor_rows(job->p, order->slot_rows, slots,
                                                                      job->diagonals, dense_row));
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
    void *dense_row = memset(job->dense_rows + part * job->dense_bytes, 0, (size_t)job->dense_bytes);
    int64_t first_broken = INT64_MAX;
    if (!job->order)
        first_broken =
            job->kernels->factor_rows(job->p, NULL, (range){0, job->p->f.rows}, job->diagonals, dense_row);
    else
        for (int64_t n;
             (n = take_ticket(&job->progress[job->order->window_count])) < job->order->window_count;)
            first_broken = min_of(first_broken, factor_window(job, n, dense_row));
    job->first_broken[part] = first_broken;
}

static plait_status find_schedule(plait_queue *q, const factor_problem *p, const schedule **order)
{
    const operand lower = lower_triangle_of(p);
    const schedule *kept = find_plan(p->matrix, &schedule_kind, schedule_key(q, lower));
    const bool heavy = p->f.entries >= HEAVY_ROW * p->f.rows && threads_for(q, p->f.entries, 1 << 15) > 1;
    if (!takes(q, "scheduled", kept || heavy)) {
        chose(q, "rows", "the lower triangle is not analysed");
        return PLAIT_OK;
    }
    chose(q, "scheduled", kept ? "the lower triangle is analysed" : "the rows are long");
    return obtain_plan(q, p->matrix, &schedule_kind, schedule_key(q, lower), &lower, order);
}

plait_status cpu_factor(plait_queue *q, const factor_problem *p, int64_t *row)
{
    const csr *f = &p->f;
    factor_job job = {.kernels = KERNELS(factor_kernels, q, f->type, f->wide),
                      .p = p,
                      .dense_bytes = round_up(f->rows * size_of(f->type), 64)};
    TRY(find_schedule(q, p, &job.order));
    const int threads = job.order ? (int)min_of(job.order->threads, thread_limit(q)) : 1;
    const int64_t windows = job.order ? job.order->window_count : 0;
    TRY(scratch(q, &job.diagonals, f->rows, index_size(f->wide)));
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
