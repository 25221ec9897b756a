/* Threads claim chunks of rows in order, by ticket, so a heavy chunk holds up only the thread that has it.
 *
 * A whole result is made in one pass where its upper bound is affordable as address space. A thread that does
 * not yet know where its chunk starts makes it in a small buffer, publishes its size, and copies it into
 * place once all earlier sizes are known. Until then it carries on with further chunks. */
#include "cpu/spgemm_schedule.h"

#include <sched.h>
#include <string.h>

#include "cpu/memory.h"
#include "cpu/threads.h"

enum {
    THREAD_GRAIN = 3000, /* Terms that repay a thread. */
    STRIP_WORK = 1024,   /* Work is measured in strips of rows with about this many terms, */
    MAX_STRIPS = 16384,  /* but few enough to be grouped into chunks by one thread. */
    CHUNKS_PER_THREAD = 6,
    CHUNK_WORK = 24576, /* A buffered chunk stays in the second-level cache, */
    CHUNK_ROWS = 192,   /* unless it would have too few rows to share their patterns. */
    BUFFERED_CHUNKS = 8,
    LARGEST_BUFFERED = 1 << 20, /* Entries. Behind a larger chunk, others would queue up beyond the caches. */
    NO_CHUNK = -1
};

struct row_chunk {
    range rows;
    int64_t bound;
    _Atomic int64_t size; /* Negative until the chunk is made. */
    int next;             /* The next one in the same thread's buffer. */
};

typedef struct survey {
    const terms *terms;
    term_counter *count_terms;
    row_chunk *strips;
    int count;
} survey;

static void survey_strips(void *context, int part, int parts)
{
    const survey *s = context;
    const range mine = share_of(s->count, part, parts);
    for (int64_t i = mine.begin; i < mine.end; i++) {
        s->strips[i].rows = share_of(s->terms->rows, i, s->count);
        s->strips[i].bound = s->count_terms(s->terms, s->strips[i].rows);
    }
}

/* Joins strips, whose `bound` holds their work, in place. */
static void join_strips(schedule *s, int strips)
{
    const int64_t roomy = max_of(CHUNK_WORK, s->work / max_of(s->terms->rows / CHUNK_ROWS, 1));
    const int64_t target =
        s->threads == 1 ? INT64_MAX : min_of(roomy, s->work / s->threads / CHUNKS_PER_THREAD);
    range rows = {0, 0};
    int64_t work = 0, bound = 0;
    for (int i = 0; i < strips; i++) {
        const row_chunk *strip = &s->chunks[i];
        const int64_t height = strip->rows.end - strip->rows.begin;
        rows.end = strip->rows.end;
        work += strip->bound + height;
        bound += strip->bound / height < s->terms->cols ? strip->bound : height * s->terms->cols;
        if (work < target && i + 1 < strips)
            continue;
        s->chunks[s->count++] = (row_chunk){.rows = rows, .bound = bound, .size = -1, .next = NO_CHUNK};
        s->bound += bound;
        s->chunk_bound = max_of(s->chunk_bound, bound);
        rows.begin = rows.end;
        work = bound = 0;
    }
}

plait_status make_schedule(plait_queue *q, const terms *t, term_counter *count_terms, int64_t guess,
                           int64_t thread_bytes, schedule *s)
{
    const int64_t budget = workspace_budget(q), affordable = budget / 8 / (int64_t)sizeof(row_chunk);
    const int64_t wanted = min_of(16 + (guess + t->rows) / STRIP_WORK, min_of(MAX_STRIPS, affordable));
    survey strips = {t, count_terms, NULL, (int)min_of(wanted, t->rows)};
    TRY(scratch(q, &strips.strips, strips.count, sizeof(row_chunk)));
    run_parts(threads_for(q, t->a.entries, 4 * THREAD_GRAIN), survey_strips, &strips);

    *s = (schedule){.terms = t, .chunks = strips.strips, .budget = budget - budget / 7};
    for (int i = 0; i < strips.count; i++)
        s->work += strips.strips[i].bound;
    const int64_t most = min_of(strips.count, s->budget / max_of(thread_bytes, 1));
    s->threads = (int)max_of(min_of(threads_for(q, s->work + t->rows, THREAD_GRAIN), most), 1);
    join_strips(s, strips.count);
    return PLAIT_OK;
}

typedef struct pass {
    const schedule *schedule;
    result_stage stage;
    row_maker *make;
    const void *context;
    sparse_result result;
    char *buffers; /* For each thread, `capacity` values and then as many columns. */
    int64_t capacity, value_size;
    _Atomic int ticket;
    _Atomic bool failed;
} pass;

static row_chunk *claim_chunk(pass *p)
{
    const int ticket = atomic_fetch_add_explicit(&p->ticket, 1, memory_order_relaxed);
    return ticket < p->schedule->count ? &p->schedule->chunks[ticket] : NULL;
}

static void shift_offsets(const sparse_result *c, range rows, int64_t shift)
{
    const index_array offsets = c->offsets;
    for (int64_t i = rows.begin + 1; i <= rows.end; i++)
        write_index(offsets, i, read_index(offsets, i) + shift);
}

/* ---- Stages whose chunks are independent ---- */

static void make_chunks(void *context, int part, int parts)
{
    (void)parts;
    pass *p = context;
    const sparse_result *c = &p->result;
    for (row_chunk *chunk; (chunk = claim_chunk(p));) {
        row_sink sink = {*c, p->stage, 0, INT64_MAX};
        if (p->stage == STAGE_FILL) {
            sink.used = result_row(c, chunk->rows.begin).begin;
            sink.end = min_of(result_row(c, chunk->rows.end - 1).end, c->entries);
        }
        if (sink.used < 0 || sink.used > sink.end || !p->make(p->context, part, chunk->rows, &sink))
            p->failed = true;
        atomic_store_explicit(&chunk->size, sink.used, memory_order_relaxed);
    }
}

/* Each chunk's `size` now holds its start. */
static void place_offsets(void *context, int part, int parts)
{
    const pass *p = context;
    const range mine = share_of(p->schedule->count, part, parts);
    for (int64_t i = max_of(mine.begin, 1); i < mine.end; i++)
        shift_offsets(&p->result, p->schedule->chunks[i].rows, p->schedule->chunks[i].size);
}

static plait_status run_stage(pass *p, result_stage stage, sparse_result *c)
{
    const schedule *s = p->schedule;
    p->stage = stage;
    p->result = *c;
    p->ticket = 0;
    if (stage == STAGE_FILL &&
        (read_index(c->offsets, 0) != 0 || read_index(c->offsets, s->terms->rows) != c->entries))
        return wrong_offsets();
    run_parts(s->threads, make_chunks, p);
    if (stage != STAGE_COUNT)
        return p->failed ? wrong_offsets() : PLAIT_OK;

    int64_t entries = 0;
    for (int i = 0; i < s->count; i++)
        entries += atomic_exchange_explicit(&s->chunks[i].size, entries, memory_order_relaxed);
    TRY(set_entries(c, entries));
    if (c->offsets.data)
        run_parts(s->terms->rows < 16 * THREAD_GRAIN ? 1 : s->threads, place_offsets, p);
    return PLAIT_OK;
}

/* ---- One pass ---- */

/* A thread's view: the sizes that it has summed, and the chunks that wait in its buffer. */
typedef struct backlog {
    int summed;
    int64_t start; /* Of chunk `summed`. */
    int first, last;
    row_sink buffer;
    int64_t delivered; /* Entries of the buffer that are in place. */
} backlog;

static bool knows_start(const pass *p, backlog *b, int chunk)
{
    for (; b->summed < chunk; b->summed++) {
        const int64_t size = atomic_load_explicit(&p->schedule->chunks[b->summed].size, memory_order_acquire);
        if (size < 0)
            return false;
        b->start += size;
    }
    return true;
}

/* Moves waiting chunks into place, and returns whether none is left. */
static bool deliver(const pass *p, backlog *b)
{
    const sparse_result *to = &p->result, *from = &b->buffer.to;
    const int64_t column_size = index_size(to->columns.wide);
    while (b->first != NO_CHUNK) {
        if (!knows_start(p, b, b->first))
            return false;
        const row_chunk *chunk = &p->schedule->chunks[b->first];
        const int64_t size = chunk->size;
        memcpy((char *)to->columns.data + b->start * column_size,
               (char *)from->columns.data + b->delivered * column_size, size * column_size);
        if (to->values)
            memcpy((char *)to->values + b->start * p->value_size,
                   (char *)from->values + b->delivered * p->value_size, size * p->value_size);
        shift_offsets(to, chunk->rows, b->start - b->delivered);
        b->delivered += size;
        b->first = chunk->next;
    }
    b->delivered = b->buffer.used = 0;
    return true;
}

static void make_in_order(void *context, int part, int parts)
{
    pass *p = context;
    row_chunk *chunks = p->schedule->chunks;
    backlog b = {.first = NO_CHUNK, .buffer = {p->result, STAGE_WHOLE, 0, p->capacity}};
    if (parts > 1) {
        char *mine = p->buffers + part * p->capacity * (p->value_size + index_size(p->result.columns.wide));
        b.buffer.to.values = p->result.values ? mine : NULL;
        b.buffer.to.columns.data = mine + p->capacity * p->value_size;
    }
    for (row_chunk *chunk; (chunk = claim_chunk(p));) {
        const int number = (int)(chunk - chunks);
        while (!deliver(p, &b) && b.buffer.used + chunk->bound > p->capacity)
            sched_yield();
        const bool in_place = b.first == NO_CHUNK && knows_start(p, &b, number);
        row_sink direct = {p->result, STAGE_WHOLE, b.start, b.start + chunk->bound};
        row_sink *sink = in_place ? &direct : &b.buffer;
        const int64_t before = sink->used;
        p->make(p->context, part, chunk->rows, sink);
        atomic_store_explicit(&chunk->size, sink->used - before, memory_order_release);
        if (!in_place) {
            *(b.first == NO_CHUNK ? &b.first : &chunks[b.last].next) = number;
            b.last = number;
        }
    }
    while (!deliver(p, &b))
        sched_yield();
}

/* Takes the buffers and the oversized result, or nothing if that is not affordable. */
static bool prepare_one_pass(plait_queue *q, pass *p, sparse_result *c)
{
    const schedule *s = p->schedule;
    p->value_size = c->pattern_only ? 0 : size_of(s->terms->type);
    const int64_t entry_size = p->value_size + index_size(c->columns.wide);
    if (s->threads > 1) {
        const int64_t affordable = s->budget / s->threads / entry_size - 64;
        p->capacity = round_up(min_of(min_of(BUFFERED_CHUNKS * s->chunk_bound, s->bound), affordable), 16);
    }
    const bool suits =
        !s->prefers_counting &&
        (s->threads == 1 || s->chunk_bound <= max_of(LARGEST_BUFFERED, 2 * s->bound / s->count));
    if (!offsets_hold(c, s->bound) || s->bound > workspace_budget(q) / entry_size ||
        (s->threads > 1 && p->capacity < s->chunk_bound) || !takes(q, "one pass", suits))
        return false;
    if (scratch(q, &p->buffers, s->threads * p->capacity, entry_size) == PLAIT_OK &&
        allocate_entries(q, c, s->terms->type, s->bound) == PLAIT_OK)
        return true;
    device_free(q, c->columns.data);
    c->columns.data = NULL;
    return false;
}

static void run_one_pass(plait_queue *q, pass *p, sparse_result *c)
{
    p->result = *c;
    run_parts(p->schedule->threads, make_in_order, p);
    c->entries = read_index(c->offsets, p->schedule->terms->rows);
    c->columns.data = pool_trim(c->columns.data, c->entries * index_size(c->columns.wide));
    if (c->values)
        c->values = pool_trim(c->values, c->entries * p->value_size);
    chose(q, "one pass", "the bound on the result is affordable");
}

plait_status run_schedule(plait_queue *q, const schedule *s, result_stage stage, row_maker *make,
                          const void *context, sparse_result *c)
{
    pass p = {.schedule = s, .make = make, .context = context};
    if (stage == STAGE_WHOLE || (stage == STAGE_COUNT && c->offsets.data))
        write_index(c->offsets, 0, 0);
    if (stage != STAGE_WHOLE) {
        chose(q, "rows", "");
        return run_stage(&p, stage, c);
    }
    if (prepare_one_pass(q, &p, c)) {
        run_one_pass(q, &p, c);
        return PLAIT_OK;
    }
    chose(q, "two passes",
          s->prefers_counting ? "counting is cheap" : "the bound on the result is too large");
    TRY(run_stage(&p, STAGE_COUNT, c));
    TRY(allocate_entries(q, c, s->terms->type, c->entries));
    return run_stage(&p, STAGE_FILL, c);
}
