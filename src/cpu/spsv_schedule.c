/* Writes the schedule of a triangle. Within each stage, rows go by level, and within a level by shape, so
 * that the kernels' branches repeat. */
#include <string.h>

#include "cpu/spsv_planner.h"
#include "ops/indices.h"

enum {
    SHAPE_KEYS = 256,
    REMEMBERED_RUNS = 4096, /* A branch predictor learns this many by heart. */
    SHORT_RUN = 6,          /* Rows. With fewer, a mispredicted branch costs more than ragged rows do, */
    RAGGED_PERCENT = 60     /* provided that no more than this share of the runs remains. */
};

/* ---- The order of the rows ---- */

typedef enum sort_key { BY_SHAPE, BY_LEVEL, BY_STAGE } sort_key;

static inline int64_t key_of(const planner *p, const window *w, sort_key key, int64_t i)
{
    return key == BY_SHAPE   ? (p->shapes[i].singles + 23 * p->shapes[i].spans) % SHAPE_KEYS
           : key == BY_LEVEL ? p->facts[i].level
                             : p->stage_of[i] - w->stages.begin;
}

/* A stable counting sort of the window's rows, whose keys are below `keys`. */
static inline void sort_rows(const planner *p, const window *w, sort_key key, int64_t keys,
                             const int32_t *from, int32_t *to, int32_t *counts)
{
    const int64_t size = w->rows.end - w->rows.begin;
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
    const int64_t largest = min_of(p->a.rows, MAX_WINDOW);
    TRY(scratch(q, &spare, largest, sizeof *spare));
    TRY(scratch(q, &counts, 2 * largest + SHAPE_KEYS + 1, sizeof *counts));
    for (const window *w = p->windows; w < p->windows + p->window_count; w++) {
        const int64_t size = w->rows.end - w->rows.begin;
        int64_t levels = 0;
        for (int64_t step = 0; step < size; step++) {
            spare[step] = w->rows.begin + row_at_step(p->side, size, step);
            levels = max_of(levels, p->facts[spare[step]].level + 1);
        }
        sort_rows(p, w, BY_SHAPE, SHAPE_KEYS, spare, slot_rows, counts);
        sort_rows(p, w, BY_LEVEL, levels, slot_rows, spare, counts);
        sort_rows(p, w, BY_STAGE, w->stages.end - w->stages.begin, spare, slot_rows, counts);
        slot_rows += size;
    }
    return PLAIT_OK;
}

/* ---- Runs ---- */

static inline bool starts_stage(const planner *p, const schedule *s, int64_t slot)
{
    return slot == 0 || p->stage_of[s->slot_rows[slot]] != p->stage_of[s->slot_rows[slot - 1]];
}

/* Whether the slot's row has a single entry that names the row of the slot before, and is alone in its level.
 */
static inline bool is_chained(const planner *p, const schedule *s, int64_t slot)
{
    if (starts_stage(p, s, slot))
        return false;
    const int64_t i = s->slot_rows[slot], before = s->slot_rows[slot - 1];
    const bool is_single = !p->shapes[i].spans || (before - i) * p->side <= SPAN_DISTANCE;
    if (!is_beside(p->side, i, before) || !is_single || p->facts[before].level == p->facts[i].level)
        return false;
    const range row = row_range(&p->a, i);
    for (int64_t n = 0; n < row.end - row.begin; n++)
        if (column_at(&p->a, p->side == ABOVE ? row.begin + n : row.end - 1 - n) == before)
            return true;
    return false;
}

/* A run of this slot alone. */
static inline row_run run_at(const planner *p, const schedule *s, int64_t slot, bool ragged)
{
    const row_shape shape = p->shapes[s->slot_rows[slot]];
    row_run run = {shape.singles, shape.spans, 1, LONG_ROWS};
    if (ragged && shape.spans == 0 && shape.singles <= (uint32_t)p->kernels->lanes) {
        run.singles = 0;
        run.kind = RAGGED_ROWS;
    } else if (is_chained(p, s, slot)) {
        run.kind = CHAINED_ROWS;
    } else if (shape.spans == 0 && shape.singles <= MOST_SHORT) {
        run.kind = shape.singles;
    }
    return run;
}

static inline bool continues(row_run run, row_run next)
{
    return run.singles == next.singles && run.spans == next.spans && run.kind == next.kind &&
           run.rows < UINT8_MAX;
}

/* Writes the runs to workspace, and returns their number. */
static int64_t find_runs(const planner *p, const schedule *s, bool ragged, row_run *runs)
{
    int64_t count = 0;
    for (int64_t slot = 0; slot < s->rows; slot++) {
        const row_run own = run_at(p, s, slot, ragged);
        if (!starts_stage(p, s, slot) && continues(runs[count - 1], own))
            runs[count - 1].rows++;
        else
            runs[count++] = own;
    }
    return count;
}

/* Where runs are many and short, rows of nearly one shape are made one run, unless that leaves as many. */
static plait_status list_runs(plait_queue *q, const planner *p, schedule *s)
{
    row_run *runs;
    TRY(scratch(q, &runs, s->rows, sizeof *runs));
    int64_t count = find_runs(p, s, false, runs);
    if (takes(q, "ragged", count > REMEMBERED_RUNS && count > s->rows / SHORT_RUN)) {
        const int64_t fewer = find_runs(p, s, true, runs);
        count =
            takes(q, "ragged", fewer < count * RAGGED_PERCENT / 100) ? fewer : find_runs(p, s, false, runs);
    }
    int64_t widths = 0, columns = 0;
    for (int64_t n = 0; n < count; n++)
        widths += runs[n].kind == RAGGED_ROWS ? runs[n].rows : 0;
    for (int64_t i = 0; i < s->rows; i++)
        columns += (int64_t)p->shapes[i].spans + p->shapes[i].singles;
    TRY(plan_alloc(q, &s->plan, &s->runs, count, sizeof *s->runs));
    memcpy(s->runs, runs, (size_t)count * sizeof *runs);
    TRY(plan_alloc(q, &s->plan, &s->widths, widths, sizeof *s->widths));
    return plan_alloc(q, &s->plan, &s->columns, columns + LOOKAHEAD, sizeof *s->columns);
}

/* ---- The entries ---- */

static inline void put_source(const planner *p, const schedule *s, void *array, int64_t place, int64_t k)
{
    const int64_t source = p->sources ? index_at(p->sources, p->a.wide, k) : k;
    write_index((index_array){array, s->wide_positions, 0}, place, source);
}

/* Lists the row at `at`, and moves that on. `terms` counts those of the pivots. */
static inline void list_row(const planner *p, const schedule *s, const int32_t *slot_of, stage *at,
                            int64_t *terms)
{
    const int64_t i = s->slot_rows[at->slot++];
    const range row = row_range(&p->a, i);
    const row_shape shape = p->shapes[i];
    const int64_t singles = at->column + shape.spans;
    const int64_t to_entry = at->entry + shape.entries - shape.singles - singles;
    int64_t single = singles, newest = -1, newest_slot = -1;
    for (int64_t k = row.begin; k < row.end;) {
        const int64_t j = column_at(&p->a, k);
        const int width = at->column < singles ? width_at(p, i, k, row.end) : 1;
        if (width > 1) {
            s->columns[at->column++] = j;
            for (int n = 0; n < width; n++)
                put_source(p, s, s->sources, at->entry++, k + n);
        } else if (is_beside(p->side, i, j)) {
            newest = slot_of[j] > newest_slot ? single : newest;
            newest_slot = max_of(newest_slot, slot_of[j]);
            s->columns[single] = j;
            put_source(p, s, s->sources, to_entry + single++, k);
        } else if (j == i) {
            put_source(p, s, s->pivot_sources, (*terms)++, k);
        }
        k += width;
    }
    if (newest >= 0) {
        const index_array sources = {s->sources, s->wide_positions, 0};
        const int64_t last = single - 1, source = read_index(sources, to_entry + newest);
        write_index(sources, to_entry + newest, read_index(sources, to_entry + last));
        write_index(sources, to_entry + last, source);
        s->columns[newest] = s->columns[last];
        s->columns[last] = s->slot_rows[newest_slot];
    }
    at->column = single;
    at->entry = to_entry + single;
}

static void list_rows(const planner *p, const schedule *s, const int32_t *slot_of)
{
    const index_array pivot_starts = {s->pivot_starts, s->wide_positions, 0};
    stage at = {0};
    int64_t terms = 0;
    if (s->pivot_starts)
        write_index(pivot_starts, 0, 0);
    for (; at.slot < s->rows; at.run++) {
        const row_run run = s->runs[at.run];
        if (starts_stage(p, s, at.slot)) {
            const int64_t own = p->stage_of[s->slot_rows[at.slot]];
            at.until = p->stages[own].until;
            s->stages[own] = at;
        }
        for (int64_t n = 0; n < run.rows; n++) {
            const row_shape shape = p->shapes[s->slot_rows[at.slot]];
            list_row(p, s, slot_of, &at, &terms);
            if (run.kind == RAGGED_ROWS)
                s->widths[at.width++] = shape.singles;
            if (s->pivot_starts)
                write_index(pivot_starts, at.slot, terms);
        }
    }
    s->stages[p->stage_count] = at;
    memset(s->columns + at.column, 0, LOOKAHEAD * sizeof *s->columns);
}

static plait_status list_entries(plait_queue *q, const planner *p, schedule *s)
{
    const int64_t position = index_size(s->wide_positions);
    int32_t *slot_of;
    TRY(scratch(q, &slot_of, s->rows, sizeof *slot_of));
    TRY(plan_alloc(q, &s->plan, &s->stages, p->stage_count + 1, sizeof *s->stages));
    TRY(plan_alloc(q, &s->plan, &s->sources, s->entries + LOOKAHEAD, position));
    TRY(plan_alloc(q, &s->plan, &s->pivot_sources, p->pivot_terms + LOOKAHEAD, position));
    memset((char *)s->pivot_sources + p->pivot_terms * position, 0, (size_t)(LOOKAHEAD * position));
    if (!p->has_plain_pivots)
        TRY(plan_alloc(q, &s->plan, &s->pivot_starts, s->rows + 1, position));
    memset((char *)s->sources + s->entries * position, 0, (size_t)(LOOKAHEAD * position));
    for (int64_t slot = 0; slot < s->rows; slot++)
        slot_of[s->slot_rows[slot]] = slot;
    list_rows(p, s, slot_of);
    return PLAIT_OK;
}

static plait_status plan_triangle(plait_queue *q, plan *header, const triangle *t)
{
    schedule *s = (schedule *)header;
    planner p = {.a = t->pattern,
                 .side = t->side,
                 .sources = t->sources,
                 .kernels = scalar_kernels_for(q, t->pattern.type)};
    TRY(find_shapes(q, &p));
    TRY(divide_rows(q, &p));
    s->span_width = p.span_width;
    s->rows = t->pattern.rows;
    s->entries = p.entries;
    s->window_count = p.window_count;
    s->is_large = takes(q, "prefetching", s->entries + s->rows >= LARGE_ENTRIES);
    s->threads = p.threads;
    s->wide_positions = t->wide_positions;
    TRY(plan_alloc(q, &s->plan, &s->windows, s->window_count, sizeof *s->windows));
    memcpy(s->windows, p.windows, (size_t)s->window_count * sizeof *s->windows);
    TRY(plan_alloc(q, &s->plan, &s->slot_rows, s->rows, sizeof *s->slot_rows));
    TRY(order_rows(q, &p, s->slot_rows));
    TRY(list_runs(q, &p, s));
    return list_entries(q, &p, s);
}

static plait_status build_schedule(plait_queue *q, plan *p, const void *context)
{
    return build_from_triangle(q, p, *(const operand *)context, plan_triangle);
}

const plan_kind schedule_kind = {sizeof(schedule), build_schedule, NULL};
