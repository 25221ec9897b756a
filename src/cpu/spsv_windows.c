/* Divides the rows of a triangle into windows and stages.
 *
 * In their own order most rows wait for the one before. So neighbouring rows are gathered into a window,
 * whose cells stay in cache, and which is solved level by level.
 *
 * Threads take windows in turn, and run them as a pipeline. A row's time is its level, if waits that leave
 * its window count for nothing. Windows are cut into stages by time, and a stage starts once the window
 * before has passed the same time, which all earlier ones then have too. */
#include <string.h>

#include "cpu/spsv_planner.h"

/* Work is counted in entries, which take about a cycle each. */
enum {
    ROW_WORK = 2,           /* What a row costs beside its entries. */
    MIN_WINDOW = 4096,      /* Rows. Smaller ones have too few of each shape in a level, */
    SHARED_WINDOW = 16384,  /* and threads need this many to keep out of each other's cache lines. */
    MIN_LEVEL_WORK = 96,    /* Enough to hide the wait for the level before. */
    MIN_STAGE_WORK = 16384, /* Enough to hide a synchronisation. */
    HANDOVER_WORK = 2000,   /* Until a core on another die sees a stage's results. */
    THREAD_GRAIN = 200000,  /* Less than this stays in one core's cache, which is worth more than a thread. */
    TIME_BUCKETS = 1024     /* Stages end between these slices of a window's time. */
};

/* ---- Levels and windows. Each pass marks the rows that it has met with a number that grows along every
 * chain of waits. ---- */

static inline int64_t work_of(const bundle *b)
{
    return b->entries + ROW_WORK * b->height;
}

static inline void mark_rows(const planner *p, const bundle *b, int32_t *marks, int32_t mark)
{
    marks[b->row] = mark;
    for (int r = 1; r < b->height; r++)
        marks[b->row + r * p->step] = mark;
}

/* The highest mark among the rows that b waits for, or 0. It notes which row that is, if b is a lone row. */
static inline int32_t highest_mark(const planner *p, bundle *b, const int32_t *marks)
{
    if (b->kind == LINES || b->kind == CHAINED_LINES) {
        const range row = first_entries(p, b->row, b->singles);
        const int64_t step = p->step, last = (b->height - 1) * step;
        int32_t highest = b->kind == CHAINED_LINES ? marks[b->row - step] : 0;
        /* The ends of a vector, and the rows next to them, are all of its rows. */
        for (int64_t k = row.begin; k < row.end; k++) {
            const int32_t *mark = marks + p->columns[k];
            highest =
                max_of(highest, max_of(max_of(mark[0], mark[step]), max_of(mark[last - step], mark[last])));
        }
        return highest;
    }
    const range row = first_entries(p, b->row, b->entries);
    int64_t highest = 0;
    for (int64_t k = row.begin; k < row.end; k++)
        highest = max_of(highest, (int64_t)marks[p->columns[k]] << 32 | p->columns[k]);
    b->newest = (int32_t)(highest & INT32_MAX);
    return (int32_t)(highest >> 32);
}
_Static_assert(MOST_LANES <= 4, "highest_mark looks at four rows of a line");

static void clear_marks(const window *w, int32_t *marks)
{
    memset(marks + w->rows.begin, 0, (size_t)(w->rows.end - w->rows.begin) * sizeof *marks);
}

/* A window grows until its levels are wide enough. Each is one stage, until cut_stages divides it. */
static void cut_windows(planner *into, int32_t *marks, int64_t min_window, int64_t level_work)
{
    planner p = *into;
    for (int64_t n = 0; n < p.bundle_count; p.window_count++) {
        const int64_t first = p.bundles[n].row, number = p.window_count;
        int64_t size = 0, work = 0, levels = 0;
        p.first_bundles[number] = n;
        while (n < p.bundle_count && size + MOST_LANES <= MAX_WINDOW &&
               (size < min_window || work < levels * level_work)) {
            bundle *b = p.bundles + n++;
            b->stage = number;
            b->level = highest_mark(&p, b, marks) + 1;
            mark_rows(&p, b, marks, b->level);
            size += b->height;
            work += work_of(b);
            levels = max_of(levels, b->level);
        }
        const int64_t begin = p.side == ABOVE ? first + 1 - size : first;
        p.windows[number] = (window){{begin, begin + size}, {number, number + 1}};
        clear_marks(p.windows + number, marks);
    }
    p.first_bundles[p.window_count] = p.bundle_count;
    *into = p;
}

/* ---- Stages ---- */

/* Leaves each row's time as its mark. While its window is open, that is one more. */
static range time_rows(const planner *p, int64_t number, int32_t *marks)
{
    range times = {INT32_MAX, 0};
    for (int64_t n = p->first_bundles[number]; n < p->first_bundles[number + 1]; n++) {
        bundle b = p->bundles[n];
        const int32_t time = highest_mark(p, &b, marks);
        mark_rows(p, &b, marks, time + 1);
        times = (range){min_of(times.begin, time), max_of(times.end, time + 1)};
    }
    for (int64_t i = p->windows[number].rows.begin; i < p->windows[number].rows.end; i++)
        marks[i]--;
    return times;
}

static void cut_stages(planner *p, int64_t number, int32_t *marks, int64_t min_work)
{
    const range times = time_rows(p, number, marks);
    const int64_t earliest = times.begin, latest = times.end - 1;
    bundle *first = p->bundles + p->first_bundles[number], *end = p->bundles + p->first_bundles[number + 1];
    int64_t work[TIME_BUCKETS] = {0};
    int shift = 0;
    while ((latest - earliest) >> shift >= TIME_BUCKETS)
        shift++;
    for (const bundle *b = first; b < end; b++)
        work[(marks[b->row] - earliest) >> shift] += work_of(b);

    int32_t stage_of[TIME_BUCKETS];
    p->windows[number].stages.begin = p->stage_count;
    for (int64_t b = 0, last = (latest - earliest) >> shift, gathered = 0; b <= last; b++) {
        stage_of[b] = p->stage_count;
        gathered += work[b];
        if (gathered >= min_work || b == last) {
            p->stages[p->stage_count].until = min_of(latest, earliest + ((b + 1) << shift) - 1);
            p->stage_work[p->stage_count++] = gathered;
            gathered = 0;
        }
    }
    p->windows[number].stages.end = p->stage_count;
    for (bundle *b = first; b < end; b++)
        b->stage = stage_of[(marks[b->row] - earliest) >> shift];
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
static plait_status count_threads(plait_queue *q, const planner *p, int64_t best, int *threads)
{
    int64_t *stage_ends, *window_ends;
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
    const bool were_cut = p->stage_count > 0;
    p->stage_count = p->window_count;
    for (int64_t w = 0; w < p->window_count; w++) {
        p->windows[w].stages = (range){w, w + 1};
        p->stages[w].until = INT32_MAX;
        for (int64_t n = p->first_bundles[w]; were_cut && n < p->first_bundles[w + 1]; n++)
            p->bundles[n].stage = w;
    }
}

/* Levels again, where only waits inside a stage count. Marks tell the stage too, above the level. */
static void level_stages(const planner *p, int32_t *marks)
{
    enum { STAGE_STEP = 2 * MAX_WINDOW };
    memset(marks, 0, (size_t)p->rows * sizeof *marks);
    for (int64_t w = 0; w < p->window_count; w++) {
        for (bundle *b = p->bundles + p->first_bundles[w]; b < p->bundles + p->first_bundles[w + 1]; b++) {
            const int32_t floor = (b->stage - p->windows[w].stages.begin) * STAGE_STEP;
            b->level = max_of(highest_mark(p, b, marks) - floor, 0) + 1;
            mark_rows(p, b, marks, floor + b->level);
        }
        clear_marks(p->windows + w, marks);
    }
}

plait_status divide_rows(plait_queue *q, planner *p)
{
    /* Asked for by name, the pipeline is scaled down to any matrix. */
    const bool insisted = takes(q, "pipelined", false);
    const int64_t scale = insisted ? 128 : 1, stage_work = MIN_STAGE_WORK / scale;
    int64_t work = 0;
    for (int64_t n = 0; n < p->bundle_count; n++)
        work += work_of(p->bundles + n);
    const bool may_share = insisted || (work >= 2 * THREAD_GRAIN && q->threads != 1);
    const int64_t min_window = (may_share && !insisted ? SHARED_WINDOW : MIN_WINDOW) / scale;
    const int64_t most_windows = divide_up(p->rows, min_window),
                  most_stages = work / stage_work + most_windows;
    int32_t *marks;
    TRY(scratch(q, &marks, p->rows, sizeof *marks));
    TRY(scratch(q, &p->windows, most_windows, sizeof *p->windows));
    TRY(scratch(q, &p->first_bundles, most_windows + 1, sizeof *p->first_bundles));
    TRY(scratch(q, &p->stages, most_stages, sizeof *p->stages));
    TRY(scratch(q, &p->stage_work, most_stages, sizeof *p->stage_work));
    memset(marks, 0, (size_t)p->rows * sizeof *marks);
    cut_windows(p, marks, min_window, MIN_LEVEL_WORK / scale);

    p->threads = 1;
    for (int64_t w = 0; may_share && w < p->window_count; w++)
        cut_stages(p, w, marks, stage_work);
    if (may_share)
        TRY(count_threads(q, p, work, &p->threads));
    if (insisted)
        p->threads = (int)min_of(p->window_count, INT16_MAX);
    if (p->threads > 1)
        level_stages(p, marks);
    else
        merge_stages(p);
    return PLAIT_OK;
}
