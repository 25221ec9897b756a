/* Orders the rows of a triangle for substitution.
 *
 * In their own order most rows wait for the one before, and branch on their lengths. So neighbouring rows are
 * gathered into windows, whose cells stay in cache, and each window is solved level by level, with rows of
 * one length together.
 *
 * Threads take windows in turn, and run them as a pipeline. A row's time is its level, if waits that leave
 * its window count for nothing. Windows are cut into stages by time, and a stage starts once the window
 * before has passed the same time, which all earlier ones then have too. */
#include <string.h>

#include "cpu/spsv.h"
#include "cpu/threads.h"
#include "ops/indices.h"

/* Work is counted in entries, which take about a cycle each. */
enum {
    ROW_WORK = 2,          /* What a row costs beside its entries. */
    MIN_WINDOW = 4096,     /* Rows. Smaller ones have too few of each length in a level. */
    MIN_LEVEL_WORK = 64,   /* Enough to hide the wait for the level before. */
    MIN_STAGE_WORK = 2048, /* Enough to hide a synchronisation. */
    THREAD_GRAIN = 16384,
    MAX_WINDOW = 1 << 16, /* Its cells fit a level-2 cache. */
    HANDOVER_WORK = 500,  /* Until another core sees a stage's results. */
    TIME_BUCKETS = 1024,  /* Stages end between these slices of a window's time. */
    SORTED_LENGTHS = 64   /* Longer rows gain nothing from neighbours of their own length. */
};

typedef struct row_facts {
    int32_t level, time;
} row_facts;

typedef struct planner {
    const triangle *t;
    int64_t rows;
    row_facts *facts;
    int64_t *lengths;  /* Of each row's strict triangle. */
    int32_t *stage_of; /* Each row's. */
    window *windows;
    stage *stages;
    int64_t *stage_work;
    int64_t window_count, stage_count, entries, pivot_terms;
    bool has_plain_pivots;
} planner;

static int64_t row_in(const planner *p, range rows, int64_t step)
{
    return rows.begin + row_at_step(p->t->side, rows.end - rows.begin, step);
}

/* ---- Windows ---- */

/* Finds the facts of row i, whose window starts with row `first`. */
static void study_row(planner *p, int64_t i, int64_t first)
{
    const csr *a = &p->t->pattern;
    const side s = p->t->side;
    const range row = row_range(a, i);
    int32_t level = 0, time = 0;
    int64_t length = 0, terms = 0;
    for (int64_t k = row.begin; k < row.end; k++) {
        const int64_t j = column_at(a, k);
        terms += j == i;
        if (!is_beside(s, i, j))
            continue;
        const bool is_near = !is_beside(s, first, j);
        level = max_of(level, (p->facts[j].level + 1) * is_near);
        time = max_of(time, p->facts[j].time + is_near);
        length++;
    }
    p->facts[i] = (row_facts){level, time};
    p->lengths[i] = length;
    p->entries += length;
    p->pivot_terms += terms;
    p->has_plain_pivots &= terms == 1;
}

/* A window grows until its levels are wide enough. */
static void cut_windows(planner *p)
{
    const side s = p->t->side;
    const int64_t min_window = MIN_WINDOW, min_level_work = MIN_LEVEL_WORK;
    for (int64_t step = 0; step < p->rows;) {
        const int64_t first = row_at_step(s, p->rows, step);
        int64_t size = 0, work = 0, levels = 0;
        while (step < p->rows && size < MAX_WINDOW && (size < min_window || work < levels * min_level_work)) {
            const int64_t i = row_at_step(s, p->rows, step++);
            study_row(p, i, first);
            size++;
            work += p->lengths[i] + ROW_WORK;
            levels = max_of(levels, p->facts[i].level + 1);
        }
        const int64_t begin = s == ABOVE ? first + 1 - size : first;
        p->windows[p->window_count++].rows = (range){begin, begin + size};
    }
}

/* ---- Stages ---- */

static void cut_stages(planner *p, window *w)
{
    int64_t earliest = INT32_MAX, latest = 0, work[TIME_BUCKETS] = {0};
    for (int64_t i = w->rows.begin; i < w->rows.end; i++) {
        earliest = min_of(earliest, p->facts[i].time);
        latest = max_of(latest, p->facts[i].time);
    }
    int shift = 0;
    while ((latest - earliest) >> shift >= TIME_BUCKETS)
        shift++;
    for (int64_t i = w->rows.begin; i < w->rows.end; i++)
        work[(p->facts[i].time - earliest) >> shift] += p->lengths[i] + ROW_WORK;

    int32_t stage_of[TIME_BUCKETS];
    w->stages.begin = p->stage_count;
    const int64_t min_stage_work = MIN_STAGE_WORK;
    for (int64_t b = 0, last = (latest - earliest) >> shift, gathered = 0; b <= last; b++) {
        stage_of[b] = p->stage_count;
        gathered += work[b];
        if (gathered >= min_stage_work || b == last) {
            p->stages[p->stage_count].until = min_of(latest, earliest + ((b + 1) << shift) - 1);
            p->stage_work[p->stage_count++] = gathered;
            gathered = 0;
        }
    }
    w->stages.end = p->stage_count;
    for (int64_t i = w->rows.begin; i < w->rows.end; i++)
        p->stage_of[i] = stage_of[(p->facts[i].time - earliest) >> shift];
}

/* When the pipeline would end on this many threads. It notes when each stage ends, and each window. */
static int64_t simulate(const planner *p, int threads, int64_t *stage_ends, int64_t *window_ends)
{
    for (int64_t w = 0; w < p->window_count; w++) {
        const range own = p->windows[w].stages, before = w > 0 ? p->windows[w - 1].stages : (range){0, 0};
        const int64_t before_ends = w > 0 ? window_ends[w - 1] : 0;
        int64_t now = w >= threads ? window_ends[w - threads] : 0;
        for (int64_t s = own.begin, awaited = before.begin; s < own.end; s++) {
            while (awaited < before.end && p->stages[awaited].until < p->stages[s].until)
                awaited++;
            now = max_of(now, (awaited < before.end ? stage_ends[awaited] : before_ends) + HANDOVER_WORK);
            stage_ends[s] = now += p->stage_work[s];
        }
        window_ends[w] = max_of(now, before_ends);
    }
    return window_ends[p->window_count - 1];
}

/* Doubles the threads for as long as that would save a quarter of the time. */
static plait_status count_threads(plait_queue *q, const planner *p, int *threads)
{
    int64_t *stage_ends, *window_ends, best = p->entries + ROW_WORK * p->rows;
    TRY(scratch(q, &stage_ends, p->stage_count, sizeof *stage_ends));
    TRY(scratch(q, &window_ends, p->window_count, sizeof *window_ends));
    const int64_t most = best / THREAD_GRAIN;
    for (*threads = 1; *threads * 2 <= most; *threads *= 2) {
        const int64_t time = simulate(p, *threads * 2, stage_ends, window_ends);
        if (time > best - best / 4)
            break;
        best = time;
    }
    return PLAIT_OK;
}

static void merge_stages(planner *p)
{
    p->stage_count = p->window_count;
    for (int64_t w = 0; w < p->window_count; w++) {
        p->windows[w].stages = (range){w, w + 1};
        p->stages[w].until = INT32_MAX;
        for (int64_t i = p->windows[w].rows.begin; i < p->windows[w].rows.end; i++)
            p->stage_of[i] = w;
    }
}

/* Levels again, where only waits inside a stage count. */
static void level_stages(planner *p)
{
    const csr *a = &p->t->pattern;
    for (int64_t step = 0; step < p->rows; step++) {
        const int64_t i = row_at_step(p->t->side, p->rows, step);
        const range row = row_range(a, i);
        int32_t level = 0;
        for (int64_t k = row.begin; k < row.end; k++) {
            const int64_t j = column_at(a, k);
            if (is_beside(p->t->side, i, j))
                level = max_of(level, (p->facts[j].level + 1) * (p->stage_of[j] == p->stage_of[i]));
        }
        p->facts[i].level = level;
    }
}

/* ---- The order ---- */

typedef enum sort_key { BY_LENGTH, BY_LEVEL, BY_STAGE } sort_key;

static inline int64_t key_of(const planner *p, const window *w, sort_key key, int64_t i)
{
    return key == BY_LENGTH  ? min_of(p->lengths[i], SORTED_LENGTHS)
           : key == BY_LEVEL ? p->facts[i].level
                             : p->stage_of[i] - w->stages.begin;
}

/* A stable counting sort of the window's rows. */
static inline void sort_rows(const planner *p, const window *w, sort_key key, const int32_t *from,
                             int32_t *to, int32_t *counts)
{
    const int64_t size = w->rows.end - w->rows.begin;
    const int64_t keys = key == BY_LENGTH  ? SORTED_LENGTHS + 1
                         : key == BY_LEVEL ? size
                                           : w->stages.end - w->stages.begin;
    memset(counts, 0, (size_t)(keys + 1) * sizeof *counts);
    for (int64_t n = 0; n < size; n++)
        counts[key_of(p, w, key, from[n]) + 1]++;
    for (int64_t k = 1; k < keys; k++)
        counts[k] += counts[k - 1];
    for (int64_t n = 0; n < size; n++)
        to[counts[key_of(p, w, key, from[n])]++] = from[n];
}

static plait_status order_rows(plait_queue *q, const planner *p, int32_t *slot_rows)
{
    int32_t *spare, *counts;
    const int64_t largest = min_of(p->rows, MAX_WINDOW);
    TRY(scratch(q, &spare, largest, sizeof *spare));
    TRY(scratch(q, &counts, largest + SORTED_LENGTHS + 2, sizeof *counts));
    for (const window *w = p->windows; w < p->windows + p->window_count; w++) {
        const int64_t size = w->rows.end - w->rows.begin;
        for (int64_t n = 0; n < size; n++)
            spare[n] = row_in(p, w->rows, n);
        sort_rows(p, w, BY_LENGTH, spare, slot_rows, counts);
        sort_rows(p, w, BY_LEVEL, slot_rows, spare, counts);
        sort_rows(p, w, BY_STAGE, spare, slot_rows, counts);
        slot_rows += size;
    }
    return PLAIT_OK;
}

/* Finds where each stage starts, writes the runs unless that is null, and returns their number. */
static int64_t find_runs(const planner *p, const int32_t *slot_rows, row_run *runs)
{
    stage at = {0};
    for (int64_t s = 0; s <= p->stage_count; s++) {
        at.until = s < p->stage_count ? p->stages[s].until : 0;
        p->stages[s] = at;
        while (at.slot < p->rows && p->stage_of[slot_rows[at.slot]] == s) {
            const int64_t first = at.slot++, length = p->lengths[slot_rows[first]];
            while (at.slot < p->rows && p->stage_of[slot_rows[at.slot]] == s &&
                   p->lengths[slot_rows[at.slot]] == length)
                at.slot++;
            if (runs)
                runs[at.run] = (row_run){length, at.slot - first};
            at.run++;
            at.entry += (at.slot - first) * length;
        }
    }
    return at.run;
}

/* An upper row is listed backwards, so that if it is sorted its newest element of x comes last. */
static void list_entries(const triangle *t, const schedule *s)
{
    const csr a = t->pattern;
    const bool wide = s->wide_positions;
    int64_t entry = 0, term = 0;
    for (int64_t slot = 0; slot < s->rows; slot++) {
        const int64_t i = s->slot_rows[slot];
        const range row = row_range(&a, i);
        if (s->pivot_starts)
            write_index((index_array){s->pivot_starts, wide, 0}, slot, term);
        for (int64_t n = 0; n < row.end - row.begin; n++) {
            const int64_t k = t->side == ABOVE ? row.end - 1 - n : row.begin + n, j = column_at(&a, k);
            const int64_t source = t->sources ? index_at(t->sources, a.wide, k) : k;
            if (is_beside(t->side, i, j)) {
                s->columns[entry] = j;
                write_index((index_array){s->sources, wide, 0}, entry++, source);
            } else if (j == i) {
                write_index((index_array){s->pivot_sources, wide, 0}, term++, source);
            }
        }
    }
    if (s->pivot_starts)
        write_index((index_array){s->pivot_starts, wide, 0}, s->rows, term);
}

static plait_status write_schedule(plait_queue *q, const planner *p, schedule *s)
{
    s->rows = p->rows;
    s->entries = p->entries;
    s->window_count = p->window_count;
    s->wide_positions = p->t->wide_positions;
    TRY(plan_alloc(q, &s->plan, &s->slot_rows, s->rows, sizeof *s->slot_rows));
    TRY(order_rows(q, p, s->slot_rows));
    TRY(plan_alloc(q, &s->plan, &s->runs, find_runs(p, s->slot_rows, NULL), sizeof *s->runs));
    find_runs(p, s->slot_rows, s->runs);

    TRY(plan_alloc(q, &s->plan, &s->windows, p->window_count, sizeof *s->windows));
    TRY(plan_alloc(q, &s->plan, &s->stages, p->stage_count + 1, sizeof *s->stages));
    memcpy(s->windows, p->windows, (size_t)p->window_count * sizeof *s->windows);
    memcpy(s->stages, p->stages, (size_t)(p->stage_count + 1) * sizeof *s->stages);

    const int64_t position = index_size(s->wide_positions);
    TRY(plan_alloc(q, &s->plan, &s->columns, s->entries, sizeof *s->columns));
    TRY(plan_alloc(q, &s->plan, &s->sources, s->entries, position));
    TRY(plan_alloc(q, &s->plan, &s->pivot_sources, p->pivot_terms, position));
    if (!p->has_plain_pivots)
        TRY(plan_alloc(q, &s->plan, &s->pivot_starts, s->rows + 1, position));
    list_entries(p->t, s);
    return PLAIT_OK;
}

static plait_status plan_triangle(plait_queue *q, plan *header, const triangle *t)
{
    schedule *s = (schedule *)header;
    planner p = {.t = t, .rows = t->pattern.rows, .has_plain_pivots = true};
    TRY(scratch(q, &p.facts, p.rows, sizeof *p.facts));
    TRY(scratch(q, &p.lengths, p.rows, sizeof *p.lengths));
    TRY(scratch(q, &p.stage_of, p.rows, sizeof *p.stage_of));
    TRY(scratch(q, &p.windows, divide_up(p.rows, MIN_WINDOW), sizeof *p.windows));
    cut_windows(&p);

    const int64_t most_stages = (p.entries + ROW_WORK * p.rows) / MIN_STAGE_WORK + p.window_count;
    TRY(scratch(q, &p.stages, most_stages + 1, sizeof *p.stages));
    TRY(scratch(q, &p.stage_work, most_stages, sizeof *p.stage_work));
    for (int64_t w = 0; w < p.window_count; w++)
        cut_stages(&p, &p.windows[w]);
    TRY(count_threads(q, &p, &s->threads));
    if (s->threads > 1)
        level_stages(&p);
    else
        merge_stages(&p);
    TRY(write_schedule(q, &p, s));
    return PLAIT_OK;
}

static plait_status build_schedule(plait_queue *q, plan *p, const void *context)
{
    return build_from_triangle(q, p, *(const operand *)context, plan_triangle);
}

const plan_kind schedule_kind = {sizeof(schedule), build_schedule, NULL};
