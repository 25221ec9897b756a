/* Writes the schedule of a triangle. Within each stage, bundles go by level, and within a level by shape, so
 * that the kernels' branches repeat. */
#include <string.h>

#include "cpu/spsv_planner.h"

enum {
    SHAPE_KEYS = 256,
    SHORT_RUN = 6, /* Rows. With fewer, starting a run costs more than counting each row's entries. */
    REMEMBERED_RUNS = 4096, /* A branch predictor learns this many by heart. */
    FITTING_PERCENT = 70 /* With this share of rows that fit a vector, those are worth kinds of their own. */
};

/* ---- The order of the bundles ---- */

typedef enum sort_key { BY_SHAPE, BY_LEVEL, BY_STAGE } sort_key;

static inline int64_t key_of(const window *w, sort_key key, const bundle *b)
{
    return key == BY_SHAPE   ? (b->singles + 23 * b->spans + 67 * b->height + 37 * b->kind) % SHAPE_KEYS
           : key == BY_LEVEL ? b->level
                             : b->stage - w->stages.begin;
}

/* A stable counting sort of a window's bundles, whose keys are below `keys`. */
static inline void sort_by(sort_key key, int64_t keys, const window *w, const bundle *from, int64_t size,
                           bundle *to, int32_t *counts)
{
    memset(counts, 0, (size_t)(keys + 1) * sizeof *counts);
    for (int64_t n = 0; n < size; n++)
        counts[key_of(w, key, from + n) + 1]++;
    for (int64_t k = 1; k < keys; k++)
        counts[k] += counts[k - 1];
    for (int64_t n = 0; n < size; n++)
        to[counts[key_of(w, key, from + n)]++] = from[n];
}

static plait_status order_bundles(plait_queue *q, const planner *p)
{
    bundle *spare;
    int32_t *counts;
    const int64_t largest = min_of(p->bundle_count, MAX_WINDOW);
    TRY(scratch(q, &spare, largest, sizeof *spare));
    TRY(scratch(q, &counts, max_of(largest, p->stage_count) + SHAPE_KEYS + 2, sizeof *counts));
    for (int64_t n = 0; n < p->window_count; n++) {
        const window *w = p->windows + n;
        const int64_t size = p->first_bundles[n + 1] - p->first_bundles[n],
                      stages = w->stages.end - w->stages.begin;
        bundle *own = p->bundles + p->first_bundles[n];
        int64_t levels = 0;
        for (int64_t k = 0; k < size; k++)
            levels = max_of(levels, own[k].level);
        sort_by(BY_SHAPE, SHAPE_KEYS, w, own, size, spare, counts);
        sort_by(BY_LEVEL, levels + 1, w, spare, size, own, counts);
        if (stages > 1) {
            sort_by(BY_STAGE, stages, w, own, size, spare, counts);
            memcpy(own, spare, (size_t)size * sizeof *own);
        }
    }
    return PLAIT_OK;
}

/* ---- Runs ---- */

static inline bool starts_stage(const planner *p, const bundle *b)
{
    return b == p->bundles || b->stage != b[-1].stage;
}

/* Whether the lone row b has a single entry that names the row before it, which is alone in its level. */
static inline bool is_chained(const planner *p, const bundle *b)
{
    return !starts_stage(p, b) &&
           ((b->newest == b[-1].row) & (b->entries > 0) & (b[-1].height == 1) &
            (starts_stage(p, b - 1) || b[-2].level != b[-1].level)) &&
           (!b->spans || (b->newest - b->row) * p->side <= SPAN_DISTANCE);
}

/* A run of this bundle alone. The shortest rows get the kind `shortest`, unless that is 0. */
static inline row_run run_of(const planner *p, const bundle *b, run_kind shortest)
{
    row_run run = {b->singles, {b->height > 1 ? b->height : b->spans}, b->height, b->kind};
    if (b->height > 1)
        return run;
    if (shortest == RAGGED_ROWS && b->entries <= (uint32_t)p->kernels->lanes)
        run.kind = RAGGED_ROWS;
    else if (is_chained(p, b))
        run.kind = CHAINED_ROWS;
    else if (!b->spans && b->singles <= MOST_MIXED)
        run.kind = shortest || b->singles > MOST_SHORT ? MIXED_ROWS : b->singles;
    run.singles = has_widths(run) ? 0 : run.singles;
    return run;
}

/* Writes the runs to workspace, and returns their number. Where they end is not worth a branch. */
static int64_t find_runs(planner p, run_kind shortest, row_run *runs)
{
    int64_t count = 0;
    row_run run = {0};
    for (const bundle *b = p.bundles; b < p.bundles + p.bundle_count; b++) {
        const row_run own = run_of(&p, b, shortest);
        const int continues = !starts_stage(&p, b) & (run.singles == own.singles) & (run.spans == own.spans) &
                              (run.kind == own.kind) & (run.rows + own.rows <= UINT8_MAX);
        const int rows = (run.rows & -continues) + own.rows;
        run = own;
        run.rows = rows;
        count += !continues;
        runs[count - 1] = run;
    }
    return count;
}

/* From how often the shapes of short rows change. */
static run_kind kind_of_shortest(plait_queue *q, const planner *p)
{
    int64_t lone = 0, fitting = 0, changes = 0;
    for (const bundle *b = p->bundles + 1; b < p->bundles + p->bundle_count; b++) {
        const bool fits = (b->height == 1) & (b->entries <= (uint32_t)p->kernels->lanes);
        lone += b->height == 1;
        fitting += fits;
        changes += fits & (b->entries != b[-1].entries);
    }
    const bool varies = changes * SHORT_RUN > fitting, are_most = 100 * fitting > FITTING_PERCENT * lone;
    if (takes(q, "ragged", varies && are_most && changes > REMEMBERED_RUNS))
        return RAGGED_ROWS;
    return varies && !are_most ? MIXED_ROWS : 0;
}

static plait_status list_runs(plait_queue *q, const planner *p, schedule *s)
{
    row_run *runs;
    TRY(scratch(q, &runs, p->bundle_count, sizeof *runs));
    const int64_t count = find_runs(*p, kind_of_shortest(q, p), runs);
    int64_t columns = 0, widths = 0;
    for (const bundle *b = p->bundles; b < p->bundles + p->bundle_count; b++)
        columns += (int64_t)b->spans + b->singles;
    for (int64_t n = 0; n < count; n++)
        widths += has_widths(runs[n]) ? runs[n].rows : 0;
    s->has_bundles = p->bundle_count < s->rows / 2;
    TRY(plan_alloc(q, &s->plan, &s->runs, count, sizeof *s->runs));
    memcpy(s->runs, runs, (size_t)count * sizeof *runs);
    TRY(plan_alloc(q, &s->plan, &s->widths, widths, sizeof *s->widths));
    return plan_alloc(q, &s->plan, &s->columns, columns + LOOKAHEAD, sizeof *s->columns);
}

/* ---- The entries. Sources are first positions in the planner's rows. ---- */

typedef struct listing {
    int32_t *columns;
    index_array sources;
    stage at;
    int64_t terms; /* Of the pivots. */
} listing;

static inline void put_source(listing *l, int64_t k)
{
    write_index(l->sources, l->at.entry++, k);
}

static inline void list_lone_row(const planner *p, listing *l, const bundle *b)
{
    const range row = first_entries(p, b->row, b->entries);
    const int64_t singles = l->at.column + b->spans;
    const int64_t to_entry = l->at.entry + b->entries - b->singles - singles;
    int64_t single = singles, last = singles + b->singles - 1, newest = last, k = row.begin;
    for (int width; l->at.column < singles; k += width) {
        width = width_at(p, b->row, k, row.end);
        if (width == 1)
            write_index(l->sources, to_entry + single, k);
        newest = width == 1 && p->columns[k] == b->newest ? single : newest;
        l->columns[width == 1 ? single++ : l->at.column++] = p->columns[k];
        for (int n = 0; width > 1 && n < width; n++)
            put_source(l, k + n);
    }
#pragma GCC unroll 1
    for (; k < row.end; k++, single++) {
        l->columns[single] = p->columns[k];
        write_index(l->sources, to_entry + single, k);
        newest = p->columns[k] == b->newest ? single : newest;
    }
    if (b->singles > 0) {
        const int64_t source = read_index(l->sources, to_entry + newest), column = l->columns[newest];
        write_index(l->sources, to_entry + newest, read_index(l->sources, to_entry + last));
        write_index(l->sources, to_entry + last, source);
        l->columns[newest] = l->columns[last];
        l->columns[last] = column;
    }
    l->at.column = single;
    l->at.entry = to_entry + single;
}

/* Lanes hold a node's rows in the order of solving, and a line's in that of x. */
static inline void list_bundle(const planner *p, listing *l, const bundle *b)
{
    const int64_t step = p->step, height = b->height, singles = b->singles;
    const int64_t lowest = step > 0 ? b->row : b->row - (height - 1), first = first_position(p, b->row);
    for (int64_t n = 0; n < singles; n++)
        l->columns[l->at.column++] = p->columns[first + n * step] + (b->kind == NODES ? 0 : lowest - b->row);
    for (int64_t lane = 0; lane < height; lane++)
        for (int64_t n = 0, k = first_position(p, b->kind == NODES ? b->row + lane * step : lowest + lane);
             n < singles; n++, k += step)
            write_index(l->sources, l->at.entry + n * height + lane, k);
    l->at.entry += singles * height;
    for (int64_t r = 0; r < height; r++)
        for (int64_t n = 0; n < (b->kind == NODES ? r : b->kind == CHAINED_LINES); n++)
            put_source(l, first_position(p, b->row + r * step) + (singles + n) * step);
}

static inline void list_slots(const planner *p, const schedule *s, listing *l, const bundle *b)
{
    const index_array sources = {s->pivot_sources, l->sources.wide, 0};
    for (int64_t r = 0; r < b->height; r++) {
        const int64_t i = b->row + r * p->step;
        int64_t n = b->entries + (b->kind == NODES ? r : 0);
        s->slot_rows[l->at.slot++] = i;
        if (p->has_plain_pivots) {
            write_index(sources, l->terms++, first_position(p, i) + n * p->step);
            continue;
        }
        const int64_t length = read_index(p->offsets, i + 1) - read_index(p->offsets, i);
        for (int64_t k = first_position(p, i) + n * p->step; n < length && p->columns[k] == i;
             n++, k += p->step)
            write_index(sources, l->terms++, k);
        write_index((index_array){s->pivot_starts, sources.wide, 0}, l->at.slot, l->terms);
    }
}

static inline __attribute__((always_inline)) void list_rows(planner p, schedule s, bool wide)
{
    listing l = {.columns = s.columns, .sources = {s.sources, wide, 0}};
    for (const bundle *b = p.bundles; l.at.slot < s.rows; l.at.run++) {
        const row_run run = s.runs[l.at.run];
        if (starts_stage(&p, b)) {
            l.at.until = p.stages[b->stage].until;
            s.stages[b->stage] = l.at;
        }
        for (const int64_t end = l.at.slot + run.rows; l.at.slot < end; b++) {
            if (b->height == 1)
                list_lone_row(&p, &l, b);
            else
                list_bundle(&p, &l, b);
            list_slots(&p, &s, &l, b);
            if (has_widths(run))
                s.widths[l.at.width++] = b->singles;
        }
    }
    s.stages[p.stage_count] = l.at;
}

/* From positions in the planner's rows to those among the stored values, followed by zeros. */
static void finish_sources(const planner *p, index_array sources, int64_t count)
{
    for (int64_t k = 0; p->sources.data && k < count; k++)
        write_index(sources, k, read_index(p->sources, read_index(sources, k)));
    for (int64_t k = count; k < count + LOOKAHEAD; k++)
        write_index(sources, k, 0);
}

static plait_status list_entries(plait_queue *q, const planner *p, schedule *s)
{
    const bool wide = s->wide_positions;
    TRY(plan_alloc(q, &s->plan, &s->slot_rows, s->rows, sizeof *s->slot_rows));
    TRY(plan_alloc(q, &s->plan, &s->stages, p->stage_count + 1, sizeof *s->stages));
    TRY(plan_alloc(q, &s->plan, &s->sources, s->entries + LOOKAHEAD, index_size(wide)));
    TRY(plan_alloc(q, &s->plan, &s->pivot_sources, p->pivot_terms + LOOKAHEAD, index_size(wide)));
    if (!p->has_plain_pivots) {
        TRY(plan_alloc(q, &s->plan, &s->pivot_starts, s->rows + 1, index_size(wide)));
        write_index((index_array){s->pivot_starts, wide, 0}, 0, 0);
    }
    if (wide)
        list_rows(*p, *s, true);
    else
        list_rows(*p, *s, false);
    memset(s->columns + s->stages[p->stage_count].column, 0, LOOKAHEAD * sizeof *s->columns);
    finish_sources(p, (index_array){s->sources, wide, 0}, s->entries);
    finish_sources(p, (index_array){s->pivot_sources, wide, 0}, p->pivot_terms);
    return PLAIT_OK;
}

static plait_status plan_triangle(plait_queue *q, plan *header, const triangle *t)
{
    schedule *s = (schedule *)header;
    planner p = {.rows = t->pattern.rows,
                 .side = t->side,
                 .step = t->side == ABOVE ? -1 : 1,
                 .kernels = scalar_kernels_for(q, t->pattern.type)};
    TRY(find_shapes(q, &p, t));
    TRY(divide_rows(q, &p));
    s->span_width = p.span_width;
    s->step = p.step;
    s->has_rows_in_runs = t->pattern.sorted && !t->sources;
    s->rows = p.rows;
    s->entries = p.entries;
    s->window_count = p.window_count;
    s->is_large = takes(q, "prefetching", s->entries + s->rows >= LARGE_ENTRIES);
    s->threads = p.threads;
    s->wide_positions = t->wide_positions;
    TRY(plan_alloc(q, &s->plan, &s->windows, s->window_count, sizeof *s->windows));
    memcpy(s->windows, p.windows, (size_t)s->window_count * sizeof *s->windows);
    TRY(order_bundles(q, &p));
    TRY(list_runs(q, &p, s));
    return list_entries(q, &p, s);
}

static plait_status build_schedule(plait_queue *q, plan *p, const void *context)
{
    return build_from_triangle(q, p, *(const operand *)context, plan_triangle);
}

const plan_kind schedule_kind = {sizeof(schedule), build_schedule, NULL};
