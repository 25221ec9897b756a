/* Batches on the CPU. Threads share the members of all groups by their work. */
#include "cpu/kernels/batch.h"

#include <math.h>

#include "cpu/threads.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(batch_gemm_kernels, BY_TYPE, ANY_INDEX, BY_ISA);
KERNEL_VARIANTS(batch_trsm_kernels, BY_TYPE, ANY_INDEX, BY_ISA);

enum {
    THREAD_WORK = 1 << 17,   /* Multiply-adds that repay a thread. */
    SHARED_WORK = 1 << 19,   /* A member with this many can use several threads by itself. */
    CACHED_BYTES = 512 << 10 /* An a that is larger does not stay in L2, and needs blocking. */
};

/* Short columns take as long as whole vectors, and moving an element as long as several multiply-adds. */
static double member_work(const batch_problem *p)
{
    const plait_view *c = &p->c.view;
    return (double)product_work(c->type, c->rows + 4, c->cols, p->a.view.cols + (p->solves ? 24 : 8));
}

typedef struct batch_job {
    const batch_problem *list;
    int64_t count;
    double work;
    batch_kernel *kernel;
    char *buffers;
    int64_t buffer_bytes;
} batch_job;

/* The members that start before `mark`, if the problem starts at `start`. */
static int64_t members_before(const batch_problem *p, double start, double mark)
{
    const double members = (mark - start) / member_work(p);
    return members <= 0 ? 0 : members >= (double)p->count ? p->count : (int64_t)(members + 0.5);
}

static void serve_part(void *context, int part, int parts)
{
    const batch_job *job = context;
    const double begin = job->work * part / parts,
                 end = part + 1 < parts ? job->work * (part + 1) / parts : INFINITY;
    double start = 0;
    for (const batch_problem *p = job->list; p < job->list + job->count && start <= end; p++) {
        const range mine = {members_before(p, start, begin), members_before(p, start, end)};
        if (mine.begin < mine.end)
            job->kernel(p, mine, job->buffers + part * job->buffer_bytes);
        start += member_work(p) * (double)p->count;
    }
}

static int64_t buffer_bytes(const batch_problem *p)
{
    const plait_view *a = &p->a.view;
    if (p->solves)
        return 2 * (BATCH_CHUNK_BYTES + (a->rows + 16) * BATCH_ROW_BYTES);
    return a->row_stride == 1 ? 0 : round_up(BATCH_CHUNK_BYTES + a->rows * a->cols * size_of(a->type), 64);
}

static bool goes_one_by_one(plait_queue *q, const batch_problem *p, int64_t groups)
{
    const plait_view *a = &p->a.view;
    const bool few =
        member_work(p) >= SHARED_WORK && groups < 2 * thread_limit(q) && p->count < thread_limit(q);
    return (double)(a->rows * a->cols) * (double)size_of(a->type) * (p->solves ? 2 : 1) > CACHED_BYTES ||
           takes(q, "one_by_one", few);
}

plait_status cpu_batches(plait_queue *q, batch_problem *list, int64_t count)
{
    const plait_type type = list->c.view.type;
    batch_job job = {.list = list};
    job.kernel = list->solves ? KERNELS(batch_trsm_kernels, q, type, false)->solve
                              : KERNELS(batch_gemm_kernels, q, type, false)->multiply;
    int64_t members = 0;
    for (int64_t i = 0; i < count; i++) {
        if (goes_one_by_one(q, &list[i], count)) {
            TRY(run_one_by_one(q, &list[i]));
            continue;
        }
        batch_problem *p = &list[job.count++];
        if (p != &list[i] || p->solves)
            *p = list[i].solves ? as_lower_batch(&list[i]) : list[i];
        members += p->count;
        job.work += member_work(p) * (double)p->count;
        job.buffer_bytes = max_of(job.buffer_bytes, buffer_bytes(p));
    }
    if (job.count == 0)
        return PLAIT_OK;
    const int threads =
        (int)min_of(members, threads_for(q, job.work < 0x1p62 ? (int64_t)job.work : INT64_MAX, THREAD_WORK));
    TRY(scratch(q, &job.buffers, threads, job.buffer_bytes));
    run_parts(threads, serve_part, &job);
    chose(q, "registers", "the members are small");
    return PLAIT_OK;
}
