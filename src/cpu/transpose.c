/* Transposition on the CPU: how threads share it, and the moves of whole runs. */
#include "cpu/kernels/transpose.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "cpu/threads.h"
#include "cpu/variants.h"

KERNEL_VARIANTS(transpose_kernels, BY_TYPE, ANY_INDEX, BY_ISA);

enum {
    GRAIN_BYTES = 192 << 10,    /* For a thread to repay its start. */
    STREAMING_BYTES = 16 << 20, /* A result this large would not stay in cache. */
    TICKETS_A_THREAD = 64
};

typedef struct transpose_job {
    const transpose_problem *p;
    const transpose_kernels *kernels;
    bool streams;
} transpose_job;

static range band_share(int64_t n, int part, int parts)
{
    const range r = share_of(divide_up(n, TRANSPOSE_BAND), part, parts);
    return (range){min_of(r.begin * TRANSPOSE_BAND, n), min_of(r.end * TRANSPOSE_BAND, n)};
}

/* Threads own whole lines of the result, unless it has too few. */
static void transpose_part(void *context, int part, int parts)
{
    const transpose_job *job = context;
    const transpose_problem *p = job->p;
    if (p->length >= 4 * TRANSPOSE_BAND * parts || p->length >= p->lines)
        job->kernels->copy(p, (range){0, p->lines}, band_share(p->length, part, parts), job->streams);
    else
        job->kernels->copy(p, band_share(p->lines, part, parts), (range){0, p->length}, job->streams);
}

/* A band's work grows with its distance from the top, so equal shares end at square roots. */
static void square_part(void *context, int part, int parts)
{
    const transpose_job *job = context;
    const int64_t bands = divide_up(job->p->lines, TRANSPOSE_BAND);
    const int64_t begin = (int64_t)((double)bands * sqrt((double)part / parts) + 0.5);
    const int64_t end = (int64_t)((double)bands * sqrt((part + 1.0) / parts) + 0.5);
    job->kernels->swap(job->p, (range){begin * TRANSPOSE_BAND, min_of(end * TRANSPOSE_BAND, job->p->lines)},
                       job->streams);
}

plait_status cpu_transpose(plait_queue *q, const transpose_problem *p)
{
    const int64_t bytes = p->lines * p->length * size_of(p->type);
    transpose_job job = {p, KERNELS(transpose_kernels, q, p->type, false), false};
    job.streams = takes(q, "streamed", bytes >= STREAMING_BYTES);
    chose(q, job.streams ? "streamed" : "tiles", job.streams ? "the result is too large for the cache" : "");
    run_parts(threads_for(q, bytes, GRAIN_BYTES), p->from == p->to ? square_part : transpose_part, &job);
    return PLAIT_OK;
}

/* ---- Runs ---- */

typedef struct run_job {
    const run_grid *g;
    int64_t size;
    int64_t panel, width;
    bool to_slots, leftovers;
    _Atomic int64_t ticket;
} run_job;

static char *slot_address(const run_job *job, int64_t slot)
{
    return (char *)job->g->data + slot_start(job->g, slot) * job->size;
}

static void move_part(void *context, int part, int parts)
{
    const run_job *job = context;
    const int64_t run = job->g->run;
    const range mine = share_of(job->g->lines * run, part, parts);
    for (int64_t at = mine.begin, count; at < mine.end; at += count) {
        char *slot = slot_address(job, job->panel * job->g->lines + at / run) + at % run * job->size;
        char *buffer = (char *)job->g->buffer + at * job->size;
        count = min_of(run - at % run, mine.end - at);
        memcpy(job->to_slots ? slot : buffer, job->to_slots ? buffer : slot, count * job->size);
    }
}

plait_status cpu_move_runs(plait_queue *q, const run_grid *g, int64_t panel, bool to_slots)
{
    run_job job = {.g = g, .size = size_of(g->type), .panel = panel, .to_slots = to_slots};
    run_parts(threads_for(q, g->lines * g->run * job.size, GRAIN_BYTES), move_part, &job);
    return PLAIT_OK;
}

/* The slot whose run belongs in this one. */
static int64_t source_of(const run_job *job, int64_t slot)
{
    return slot % job->width * (job->g->lines + job->g->panels - job->width) + slot / job->width;
}

/* Pulls some bytes of each run along a cycle from `slot`, until the source is `last` or one of the first
 * slots. Returns the slot that is still to be filled. */
static int64_t pull_along(const run_job *job, int64_t slot, int64_t last, range bytes)
{
    enum { PREFETCHED_BYTES = 1024 };
    const int64_t count = bytes.end - bytes.begin;
    for (int64_t source = source_of(job, slot); source != last && source >= job->g->lines;) {
        const int64_t next = source_of(job, source);
        const char *coming = slot_address(job, next) + bytes.begin;
        for (int64_t at = 0; at < min_of(count, PREFETCHED_BYTES); at += 64)
            __builtin_prefetch(coming + at, 1);
        memcpy(slot_address(job, slot) + bytes.begin, slot_address(job, source) + bytes.begin, count);
        if (!job->leftovers)
            job->g->marks[source] = true;
        slot = source;
        source = next;
    }
    return slot;
}

/* The first slots have copies in the buffer, so they cut the cycles into chains that are independent. */
static void follow_chain(const run_job *job, int64_t slot)
{
    const int64_t bytes = job->g->run * job->size, end = pull_along(job, slot, slot, (range){0, bytes});
    memcpy(slot_address(job, end), (char *)job->g->buffer + source_of(job, end) * bytes, bytes);
}

/* A cycle through none of them is turned from its least slot. */
static void follow_cycle(const run_job *job, int64_t slot)
{
    char held[4096];
    const int64_t bytes = job->g->run * job->size;
    int64_t other = source_of(job, slot);
    if (other == slot)
        return;
    while (other > slot)
        other = source_of(job, other);
    for (int64_t at = 0; other == slot && at < bytes; at += sizeof held) {
        const range piece = {at, min_of(at + (int64_t)sizeof held, bytes)};
        memcpy(held, slot_address(job, slot) + at, piece.end - at);
        memcpy(slot_address(job, pull_along(job, slot, slot, piece)) + at, held, piece.end - at);
    }
}

static void permute_part(void *context, int part, int parts)
{
    run_job *job = context;
    const run_grid *g = job->g;
    const range slots = job->leftovers ? (range){g->lines, g->lines * g->panels} : (range){0, g->lines};
    const int64_t step = divide_up(slots.end - slots.begin, TICKETS_A_THREAD * parts);
    (void)part;
    for (int64_t first; (first = slots.begin + atomic_fetch_add(&job->ticket, step)) < slots.end && step > 0;)
        for (int64_t slot = first; slot < min_of(first + step, slots.end); slot++)
            if (!job->leftovers)
                follow_chain(job, slot);
            else if (!g->marks[slot])
                follow_cycle(job, slot);
}

plait_status cpu_permute_runs(plait_queue *q, const run_grid *g, int64_t width)
{
    run_job job = {.g = g, .size = size_of(g->type), .width = width};
    const int threads = threads_for(q, g->lines * g->panels * g->run * job.size, GRAIN_BYTES);
    memset(g->marks, 0, g->lines * g->panels);
    run_parts(threads, permute_part, &job);
    job.leftovers = true;
    job.ticket = 0;
    run_parts(threads, permute_part, &job);
    return PLAIT_OK;
}
