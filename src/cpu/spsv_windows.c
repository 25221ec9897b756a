/* Divides the rows of a triangle into windows and stages.
 *
 * In their own order most rows wait for the one before. So neighbouring rows are gathered into a window,
 * whose cells stay in cache, and which is solved level by level.
 *
 * Threads take windows in turn, and run them as a pipeline. A row's time is its level, if waits that leave
 * its window count for nothing. Windows are cut into stages by time, and a stage starts once the window
 * before has passed the same time, which all earlier ones then have too. */
#include "cpu/spsv_planner.h"

/* Work is counted in entries, which take about a cycle each. */
enum {
    ROW_WORK = 2,           /* What a row costs beside its entries. */
    MIN_WINDOW = 4096,      /* Rows. Smaller ones have too few of each shape in a level, */
    SHARED_WINDOW = 16384,  /* and threads need this many to keep out of each other's cache lines. */
    MIN_LEVEL_WORK = 64,    /* Enough to hide the wait for the level before. */
    MIN_STAGE_WORK = 16384, /* Enough to hide a synchronisation. */
    HANDOVER_WORK = 2000,   /* Until a core on another die sees a stage's results. */
    THREAD_GRAIN = 200000,  /* Less than this stays in one core's cache, which is worth more than a thread. */
    TIME_BUCKETS = 1024     /* Stages end between these slices of a window's time. */
};

/* ---- Windows ---- */

static inline int64_t work_of(const planner *p, int64_t i)
{
    return p->shapes[i].entries + ROW_WORK;
}

/* The lowest level for row i, as far as row j is concerned. A span loads cells beyond its end too, and stalls
 * if one was stored a moment ago, which in a stencil it would always be. */
static inline int32_t level_after(const planner *p, int64_t i, int64_t j)
{
    const int32_t next = p->facts[j].level + 1;
    return next + (p->shapes[i].spans && j < i - SPAN_DISTANCE && p->facts[j + 1].level == next);
}

/* The facts of row i, whose window starts with row `first`. */
static inline row_facts facts_of(const planner *p, int64_t i, int64_t first)
{
    const range row = row_range(&p->a, i);
    row_facts found = {0, 0};
    for (int64_t k = row.begin; k < row.end; k++) {
        const int64_t j = column_at(&p->a, k);
        if (!is_beside(p->side, i, j))
            continue;
        const bool is_near = !is_beside(p->side, first, j);
        found.level = max_of(found.level, level_after(p, i, j) * is_near);
        found.time = max_of(found.time, p->facts[j].time + is_near);
    }
    return found;
}

/* A window grows until its levels are wide enough. */
static void cut_windows(planner *p, int64_t min_window, int64_t level_work)
{
    const side s = p->side;
    for (int64_t step = 0; step < p->a.rows;) {
        const int64_t first = row_at_step(s, p->a.rows, step);
        int64_t size = 0, work = 0, levels = 0;
        while (step < p->a.rows && size < MAX_WINDOW && (size < min_window || work < levels * level_work)) {
            const int64_t i = row_at_step(s, p->a.rows, step++);
            p->facts[i] = facts_of(p, i, first);
            size++;
            work += work_of(p, i);
            levels = max_of(levels, p->facts[i].level + 1);
        }
        const int64_t begin = s == ABOVE ? first + 1 - size : first;
        p->windows[p->window_count++].rows = (range){begin, begin + size};
    }
}

/* ---- Stages ---- */

static void cut_stages(planner *p, window *w, int64_t min_work)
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
        work[(p->facts[i].time - earliest) >> shift] += work_of(p, i);

    int32_t stage_of[TIME_BUCKETS];
    w->stages.begin = p->stage_count;
    for (int64_t b = 0, last = (latest - earliest) >> shift, gathered = 0; b <= last; b++) {
        stage_of[b] = p->stage_count;
        gathered += work[b];
        if (gathered >= min_work || b == last) {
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
    int64_t *stage_ends, *window_ends, best = p->entries + ROW_WORK * p->a.rows;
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
    const csr *a = &p->a;
    for (int64_t step = 0; step < p->a.rows; step++) {
        const int64_t i = row_at_step(p->side, p->a.rows, step);
        const range row = row_range(a, i);
        int32_t level = 0;
        for (int64_t k = row.begin; k < row.end; k++) {
            const int64_t j = column_at(a, k);
            if (is_beside(p->side, i, j))
                level = max_of(level, level_after(p, i, j) * (p->stage_of[j] == p->stage_of[i]));
        }
        p->facts[i].level = level;
    }
}

plait_status divide_rows(plait_queue *q, planner *p)
{
    /* Asked for by name, the pipeline is scaled down to any matrix. */
    const bool insisted = takes(q, "pipelined", false);
    const int64_t work = p->entries + ROW_WORK * p->a.rows, scale = insisted ? 128 : 1;
    const int64_t min_window = (work < 2 * THREAD_GRAIN ? MIN_WINDOW : SHARED_WINDOW) / scale;
    TRY(scratch(q, &p->facts, p->a.rows, sizeof *p->facts));
    TRY(scratch(q, &p->stage_of, p->a.rows, sizeof *p->stage_of));
    TRY(scratch(q, &p->windows, divide_up(p->a.rows, min_window), sizeof *p->windows));
    cut_windows(p, min_window, MIN_LEVEL_WORK / scale);

    const int64_t stage_work = MIN_STAGE_WORK / scale, most_stages = work / stage_work + p->window_count;
    TRY(scratch(q, &p->stages, most_stages, sizeof *p->stages));
    TRY(scratch(q, &p->stage_work, most_stages, sizeof *p->stage_work));
    for (int64_t w = 0; w < p->window_count; w++)
        cut_stages(p, &p->windows[w], stage_work);
    TRY(count_threads(q, p, &p->threads));
    if (insisted)
        p->threads = (int)min_of(p->window_count, INT16_MAX);
    if (p->threads > 1)
        level_stages(p);
    else
        merge_stages(p);
    return PLAIT_OK;
}
