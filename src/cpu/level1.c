/* Level 1 on the CPU: how work is shared among threads, and what is done about range. */
#include <float.h>
#include <math.h>

#include "cpu/kernels/level1.h"
#include "cpu/threads.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(map_kernels, BY_TYPE, ANY_INDEX, BY_ISA);
KERNEL_VARIANTS(reduce_kernels, BY_TYPE, ANY_INDEX, BY_ISA);

enum {
    GRAIN_BYTES = 128 << 10, /* Of one vector, for a thread to repay its start. */
    PIECE_ALIGNMENT = 64,    /* Elements; it keeps threads off each other's cache lines. */
    MAX_PIECES = 256
};

static range piece_of(int64_t length, int64_t piece, int64_t pieces)
{
    const range r = share_of(divide_up(length, PIECE_ALIGNMENT), piece, pieces);
    return (range){min_of(r.begin * PIECE_ALIGNMENT, length), min_of(r.end * PIECE_ALIGNMENT, length)};
}

typedef struct map_job {
    const map_problem *p;
    const map_kernels *kernels;
} map_job;

static void map_part(void *context, int part, int parts)
{
    const map_job *job = context;
    const map_problem *p = job->p;
    if (p->lines >= 8 * parts)
        job->kernels->map(p, share_of(p->lines, part, parts), (range){0, p->y.length});
    else
        job->kernels->map(p, (range){0, p->lines}, piece_of(p->y.length, part, parts));
}

plait_status cpu_map(plait_queue *q, const map_problem *p)
{
    map_job job = {p, KERNELS(map_kernels, q, p->type, false)};
    const int threads = threads_for(q, p->lines * p->y.length * size_of(p->type), GRAIN_BYTES);
    chose(q, p->x.stride == 1 && p->y.stride == 1 ? "vectors" : "strided", "");
    if (threads == 1)
        job.kernels->map(p, (range){0, p->lines}, (range){0, p->y.length});
    else
        run_threads(threads, map_part, &job);
    return PLAIT_OK;
}

/* The pieces depend on the length alone, and are joined in order, so any number of threads gives the same
 * bits. */
typedef struct reduce_job {
    const reduce_problem *p;
    reduce_kernel *kernel;
    double scale;
    int64_t pieces;
    partial results[MAX_PIECES];
} reduce_job;

static void reduce_part(void *context, int part, int parts)
{
    reduce_job *job = context;
    const range mine = share_of(job->pieces, part, parts);
    for (int64_t i = mine.begin; i < mine.end; i++)
        job->results[i] = job->kernel(job->p, piece_of(job->p->x.length, i, job->pieces), job->scale);
}

static partial reduce_scaled(plait_queue *q, const reduce_problem *p, double scale)
{
    reduce_kernel *kernel = KERNELS(reduce_kernels, q, p->type, false)->by_kind[p->kind];
    const int64_t grains = p->x.length / (GRAIN_BYTES / 16) * size_of(p->type) / 16;
    if (grains < 2)
        return kernel(p, (range){0, p->x.length}, scale);
    reduce_job job;
    job.p = p;
    job.kernel = kernel;
    job.scale = scale;
    job.pieces = (int64_t)1 << (63 - __builtin_clzll(min_of(grains, MAX_PIECES)));
    if (p->kind == REDUCE_IAMAX) /* Each piece ends with a search, and any cut gives the same place. */
        job.pieces = min_of(threads_for(q, grains, 1), MAX_PIECES);
    run_parts(threads_for(q, job.pieces, 1), reduce_part, &job);
    partial total = job.results[0];
    for (int64_t i = 1; i < job.pieces; i++) {
        const partial next = job.results[i];
        if (p->kind != REDUCE_IAMAX)
            total = (partial){.re = total.re + next.re, .im = total.im + next.im};
        else if (!isnan(total.re) && !(next.re <= total.re))
            total = next;
    }
    return total;
}

/* A plain sum of squares is right unless it overflowed, or is so small that underflow may have cost digits.
 * Then it is redone with a power of two that brings every square that matters into range. */
static double norm(plait_queue *q, const reduce_problem *p)
{
    const bool single = real_type_of(p->type) == PLAIT_FLOAT;
    const double smallest = (single ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON) * (double)p->x.length;
    const double sum = reduce_scaled(q, p, 1).re;
    if (!isinf(sum) && !(sum < smallest))
        return sqrt(sum);
    const double lift = single ? 0x1p86 : 0x1p600, scale = isinf(sum) ? 1 / lift : lift;
    chose(q, "rescaled", "the plain sum of squares left the safe range");
    return sqrt(reduce_scaled(q, p, scale).re) / scale;
}

static partial reduce(plait_queue *q, const reduce_problem *p)
{
    if (p->x.length == 0)
        return (partial){.index = -1};
    chose(q, p->x.stride == 1 && p->y.stride == 1 ? "vectors" : "strided", "");
    if (p->kind == REDUCE_NRM2)
        return (partial){.re = norm(q, p)};
    const partial total = reduce_scaled(q, p, 1);
    /* |re| + |im| may have overflowed, which half of it cannot. */
    return p->kind == REDUCE_IAMAX && is_complex(p->type) && isinf(total.re) ? reduce_scaled(q, p, 0.5)
                                                                             : total;
}

plait_status cpu_reduce(plait_queue *q, const reduce_problem *p)
{
    const partial total = reduce(q, p);
    if (p->result_type == PLAIT_INT64)
        *(int64_t *)p->result = total.index;
    else if (p->result_type == PLAIT_INT32)
        *(int32_t *)p->result = (int32_t)total.index;
    else if (real_type_of(p->result_type) == PLAIT_DOUBLE)
        *(double *)p->result = total.re;
    else
        *(float *)p->result = (float)total.re;
    if (p->result_type == PLAIT_COMPLEX_DOUBLE)
        ((double *)p->result)[1] = total.im;
    else if (p->result_type == PLAIT_COMPLEX_FLOAT)
        ((float *)p->result)[1] = (float)total.im;
    return PLAIT_OK;
}
