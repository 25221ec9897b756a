/* The product of a dense matrix and a vector on the CPU. It is bound by memory, so no vendor is asked. */
#include "cpu/kernels/gemv.h"

#include "cpu/kernels/gemm.h"
#include "cpu/threads.h"
#include "cpu/variants.h"
#include "ops/level1.h"

KERNEL_VARIANTS(gemv_kernels, BY_TYPE, ANY_INDEX, BY_ISA);

enum {
    THREAD_BYTES = 128 << 10, /* Of a, to repay a thread. */
    SHARE_BYTES = 4096        /* Threads that share a column each want a page of it. */
};

typedef struct gemv_job {
    const gemm_problem *p;
    gemv_kernel *kernel;
    char *partials;
} gemv_job;

static void multiply_rows(void *context, int part, int parts)
{
    const gemv_job *job = context;
    job->kernel(job->p, share_of(job->p->a.rows, part, parts), (range){0, job->p->a.cols});
}

static void multiply_slice(void *context, int part, int parts)
{
    const gemv_job *job = context;
    gemm_problem p = *job->p;
    p.alpha = real_factor(1);
    p.beta = real_factor(0);
    p.c = plait_vector(job->partials + part * p.c.rows * size_of(p.c.type), p.c.type, p.c.rows, 1);
    job->kernel(&p, (range){0, p.a.rows}, share_of(p.a.cols, part, parts));
}

static plait_status make_x_adjacent(plait_queue *q, plait_view *x)
{
    plait_view copy = plait_matrix(NULL, x->type, x->rows, 1, 1, x->rows);
    TRY(scratch(q, &copy.data, x->rows, size_of(x->type)));
    TRY(map_views(q, MAP_COPY, real_factor(1), x, real_factor(0), &copy));
    *x = copy;
    return PLAIT_OK;
}

plait_status cpu_gemv(plait_queue *q, const gemm_problem *p)
{
    const gemv_kernels *kernels = KERNELS(gemv_kernels, q, p->c.type, false);
    const int64_t size = size_of(p->c.type), rows = p->a.rows, cols = p->a.cols, mark = scratch_mark(q);
    const int threads = threads_for(q, product_work(PLAIT_FLOAT, rows, cols, size), THREAD_BYTES);
    const bool by_rows = p->a.col_stride == 1 && cols > 1 && (p->a.row_stride != 1 || rows == 1);
    gemv_job job = {p, by_rows ? kernels->by_rows : kernels->by_columns, NULL};
    gemm_problem adjacent;
    if (by_rows && p->b.row_stride != 1) {
        adjacent = *p;
        job.p = &adjacent;
        TRY(make_x_adjacent(q, &adjacent.b));
    }
    /* With few rows, threads take slices of the columns instead. */
    if (threads > 1 && cols > rows && (by_rows ? rows < 8 * threads : rows * size < SHARE_BYTES * threads)) {
        TRY(scratch(q, &job.partials, threads * rows, size));
        run_parts(threads, multiply_slice, &job);
        gemm_kernels_for(q, p->c.type)
            ->combine(&(gemm_target){p->alpha, p->beta, p->c, 0}, job.partials, threads);
    } else {
        run_parts(threads, multiply_rows, &job);
    }
    scratch_release(q, mark);
    chose(q, "gemv", by_rows ? "a lies by rows" : "a lies by columns");
    return PLAIT_OK;
}
