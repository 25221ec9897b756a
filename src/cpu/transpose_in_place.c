/* Transposition in place on the CPU: lines that change their pitch, and rectangles. */
#include "ops/transpose_in_place.h"

#include <stdatomic.h>
#include <string.h>

#include "cpu/kernels/transpose.h"
#include "cpu/threads.h"

enum {
    PANEL_BYTES = 512 << 10, /* A panel stays in L2, */
    RUN_BYTES = 1024,        /* unless its runs would be too short to stream. */
    TICKETS_A_THREAD = 64
};

plait_status cpu_change_pitch(plait_queue *q, const move *m)
{
    const int64_t size = size_of(m->type);
    const plait_view y = piece_of_lines(m, &m->to, 0, 0, m->to.count, m->to.length),
                     x = plait_view_as(y, m->flags);
    for (int64_t i = 0; i < y.rows; i++) {
        const int64_t line = m->to.pitch > m->from.pitch ? y.rows - 1 - i : i;
        memmove(m->data + line * m->to.pitch * size, m->data + line * m->from.pitch * size, y.cols * size);
    }
    return m->flags || !is_known(m->alpha, 1) ? assign(q, m->alpha, &x, &y) : PLAIT_OK;
}

/* ---- Runs ---- */

typedef struct run_job {
    const panel_cut *g;
    char *data;
    int64_t lines, size;
    int64_t panel, width;
    bool to_slots, leftovers;
    _Atomic int64_t ticket;
} run_job;

static char *slot_address(const run_job *job, int64_t slot)
{
    return job->data + slot_start(job->g, slot) * job->size;
}

static void move_part(void *context, int part, int parts)
{
    const run_job *job = context;
    const int64_t run = job->g->run;
    const range mine = share_of(job->lines * run, part, parts);
    for (int64_t at = mine.begin, count; at < mine.end; at += count) {
        char *slot = slot_address(job, job->panel * job->lines + at / run) + at % run * job->size;
        char *buffer = (char *)job->g->buffer + at * job->size;
        count = min_of(run - at % run, mine.end - at);
        memcpy(job->to_slots ? slot : buffer, job->to_slots ? buffer : slot, count * job->size);
    }
}

static run_job job_for(const move *m, const panel_cut *g)
{
    return (run_job){.g = g, .data = m->data, .lines = g->wide->count, .size = size_of(m->type)};
}

/* Copies the buffer's runs to the panel's group of slots, or back. */
static void move_runs(plait_queue *q, const move *m, const panel_cut *g, int64_t panel, bool to_slots)
{
    run_job job = job_for(m, g);
    job.panel = panel;
    job.to_slots = to_slots;
    run_parts(threads_for(q, job.lines * g->run * job.size, TRANSPOSE_GRAIN_BYTES), move_part, &job);
}

/* The slot whose run belongs in this one. */
static int64_t source_of(const run_job *job, int64_t slot)
{
    return slot % job->width * (job->lines + job->g->panels - job->width) + slot / job->width;
}

/* Pulls some bytes of each run along a cycle from `slot`, until the source is `last` or one of the first
 * slots. Returns the slot that is still to be filled. */
static int64_t pull_along(const run_job *job, int64_t slot, int64_t last, range bytes)
{
    enum { PREFETCHED_BYTES = 1024 };
    const int64_t count = bytes.end - bytes.begin;
    for (int64_t source = source_of(job, slot); source != last && source >= job->lines;) {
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
    const panel_cut *g = job->g;
    const range slots = job->leftovers ? (range){job->lines, job->lines * g->panels} : (range){0, job->lines};
    const int64_t step = divide_up(slots.end - slots.begin, TICKETS_A_THREAD * parts);
    (void)part;
    for (int64_t first; (first = slots.begin + atomic_fetch_add(&job->ticket, step)) < slots.end && step > 0;)
        for (int64_t slot = first; slot < min_of(first + step, slots.end); slot++)
            if (!job->leftovers)
                follow_chain(job, slot);
            else if (!g->marks[slot])
                follow_cycle(job, slot);
}

/* Transposes the slots, taken as a packed matrix. */
static void permute_runs(plait_queue *q, const move *m, const panel_cut *g)
{
    run_job job = job_for(m, g);
    const int threads = threads_for(q, job.lines * g->panels * g->run * job.size, TRANSPOSE_GRAIN_BYTES);
    job.width = g->to_wide ? g->panels : job.lines;
    move_runs(q, m, g, 0, false);
    memset(g->marks, 0, job.lines * g->panels);
    run_parts(threads, permute_part, &job);
    job.leftovers = true;
    job.ticket = 0;
    run_parts(threads, permute_part, &job);
}

/* ---- Panels ---- */

/* A panel goes through the buffer, which stays in the cache, to or from the group with its own number. */
static plait_status move_panel(plait_queue *q, const move *m, const panel_cut *g, int64_t panel)
{
    const plait_view tall = piece_of_lines(m, g->tall, panel * g->run, 0, g->run, g->wide->count);
    plait_view buffer = plait_matrix(g->buffer, m->type, g->run, g->wide->count, 1, g->run);
    if (g->to_wide) {
        TRY(assign(q, m->alpha, &tall, &buffer));
        move_runs(q, m, g, panel, true);
        return PLAIT_OK;
    }
    buffer.flags = m->flags;
    move_runs(q, m, g, panel, false);
    return assign(q, m->alpha, &buffer, &tall);
}

/* Where targets start after their sources, each may overwrite the next source, so they go backwards. */
static plait_status move_panels(plait_queue *q, const move *m, const panel_cut *g)
{
    for (int64_t begin = 0, end; begin < g->panels; begin = end) {
        for (end = begin + 1; end < g->panels && group_lead(g, end) * (g->to_wide ? 1 : -1) > 0;)
            end++;
        for (int64_t panel = end - 1; panel >= begin; panel--)
            TRY(move_panel(q, m, g, panel));
    }
    return PLAIT_OK;
}

plait_status cpu_by_panels(plait_queue *q, const move *m)
{
    const int64_t count = min_of(m->from.count, m->to.count), length = max_of(m->from.count, m->to.count);
    const int64_t cached = length * size_of(m->type) / max_of(PANEL_BYTES / count, RUN_BYTES);
    panel_cut g;
    TRY(cut_into_panels(q, m, fitting_run(m, (range){max_of(WORKSPACE_SHARE, cached), length}, 1), &g));
    const plait_view tall_end = piece_of_lines(m, g.tall, length - g.left, 0, g.left, count);
    const plait_view wide_end = plait_trans(piece_of_lines(m, g.wide, 0, length - g.left, count, g.left));
    const plait_view end = plait_matrix(g.end, m->type, g.left, count, 1, g.left);

    TRY(assign(q, m->alpha, g.to_wide ? &tall_end : &wide_end, &end));
    if (!g.to_wide)
        permute_runs(q, m, &g);
    TRY(move_panels(q, m, &g));
    if (g.to_wide)
        permute_runs(q, m, &g);
    return assign(q, real_factor(1), &end, g.to_wide ? &wide_end : &tall_end);
}
