/* The analysis of a triangle on a GPU: find the levels, sort the rows by them, and copy the pattern. */
#include <math.h>

#include "gpu/levels.h"
#include "gpu/scan.h"
#include "gpu/sort.h"
#include "gpu/spsv.h"

#include "gpu/kernels/spsv_tasks.h"

enum {
    THREADS = 256,
    HUB_PARTS = 2, /* A row is cut into parts if it has more than this many, */
    HUB_RATIO = 8  /* and is this many times as long as the mean. */
};

/* Microseconds: for a result to reach its own block, and how much longer to reach another; that a task adds
 * to a level of its window, and takes of a multiprocessor whose blocks claim tasks by the few. */
static const double NEAR_TIME = 0.2, FAR_TIME = 0.36, WINDOW_TASK_TIME = 0.08, TASK_TIME = 0.13;

#define LAYOUT_KERNEL(name, l) GPU_KERNEL("spsv_layout", name, PLAIT_FLOAT, (l)->wide_positions)

/* ---- Levels or windows ---- */

static double mean_length(const leveling *v)
{
    return (double)v->survey.lengths / SURVEYED_ROWS;
}

/* In units of a task whose lanes hold all their entries at once. */
static double work_of(const plait_queue *q, double rows, double length)
{
    const double lanes = length <= HELD_ENTRIES ? 1 : 1.4 * length / HELD_ENTRIES;
    return rows * lanes / gpu_facts_of(q)->warp;
}

/* The longest path visits each window once at most, and at each level waits for the tasks that one window has
 * there. Two rows of a window lie, on average, a third of its levels apart. */
static double time_in_windows(const plait_queue *q, const leveling *v, int64_t rows, int cut)
{
    const double windows = 1 << cut, levels = (double)v->levels;
    const double span = fmin(1 + 3.0 * v->survey.gaps[cut] / SURVEYED_ROWS, levels);
    const double crowd = work_of(q, (double)rows, mean_length(v)) / (windows * span);
    return levels * (NEAR_TIME + crowd * WINDOW_TASK_TIME) + fmin(windows - 1, levels) * FAR_TIME;
}

/* A block takes a task for each of its warps, and hands the results on to another. */
static double time_in_levels(const plait_queue *q, const leveling *v, int64_t rows)
{
    const gpu_facts *gpu = gpu_facts_of(q);
    const double levels = (double)v->levels, work = work_of(q, (double)rows, mean_length(v));
    const double tasks =
        fmax(work_of(q, (double)rows, fmin(mean_length(v), HELD_ENTRIES * gpu->warp)), levels);
    return levels * NEAR_TIME + fmin(tasks * gpu->warp / USUAL_THREADS, levels) * FAR_TIME +
           work * TASK_TIME / gpu->units;
}

/* The rows in a window, or 0 to keep whole levels. */
static int64_t choose_window(plait_queue *q, const leveling *v, int64_t rows)
{
    const int unit_bits = bits_for(gpu_facts_of(q)->units >> 1),
              spare_bits = STAGE_BITS - bits_for(v->levels - 1);
    const int most = (int)max_of(min_of(min_of(unit_bits, spare_bits), SURVEYED_CUTS - 1), 0);
    int best = most;
    for (int cut = most - 1; cut >= 0; cut--)
        if (time_in_windows(q, v, rows, cut) < time_in_windows(q, v, rows, best))
            best = cut;
    /* A block looks only a round ahead, which is too little for the early entries of long rows. */
    const bool pays = takes_waiting(q) && v->survey.longest <= HELD_ENTRIES * gpu_facts_of(q)->warp &&
                      time_in_windows(q, v, rows, best) < 0.9 * time_in_levels(q, v, rows);
    return takes(q, "windowed", pays) ? divide_up(rows, 1 << best) : 0;
}

/* ---- Laying out ---- */

/* Parts are longer than the mean row, so there are fewer than rows. Their sums are numbered after the rows.
 */
static void choose_parts(plait_queue *q, const csr *a, const leveling *v, layout *l)
{
    const int64_t mean = a->entries / a->rows;
    l->part_bits = bits_for(mean | (HELD_ENTRIES * gpu_facts_of(q)->warp - 1));
    const int64_t part = INT64_C(1) << l->part_bits;
    l->hub_length = v->survey.longest > part && takes(q, "parted", false)
                        ? part
                        : max_of(HUB_PARTS * part, HUB_RATIO * mean);
    if (v->survey.longest <= l->hub_length || a->rows > INT32_MAX / 2 || !takes_waiting(q))
        l->hub_length = INT64_MAX;
}

static plait_status order_rows(plait_queue *q, const triangle *t, const leveling *v, uint8_t *is_plain,
                               layout *l)
{
    const int64_t window = choose_window(q, v, l->rows);
    const csr *a = &t->pattern;
    choose_parts(q, a, v, l);
    const int level_bits = bits_for(l->levels - 1);
    l->windowed = window > 0;
    l->bands = l->windowed ? divide_up(l->rows, window) : l->levels;
    keyed_rows r = {.rows = l->rows, .bands = l->bands, .band_shift = l->windowed ? level_bits : 0};
    r.stage_bits = r.band_shift + bits_for(l->bands - 1);
    TRY(scratch(q, &r.keys, l->rows, sizeof *r.keys));
    if (l->hub_length < INT64_MAX)
        TRY(scratch(q, &r.parts, l->rows, sizeof *r.parts));
    TRY(gpu_launch(q, LAYOUT_KERNEL("make_keys", l), THREADS_FOR(l->rows, THREADS), l->rows, (int)t->side,
                   a->base, a->wide, a->offsets, a->columns, l->windowed ? window : l->rows, level_bits,
                   l->hub_length, l->part_bits, v->row_levels, v->lengths, r.keys, r.parts, is_plain));
    return gpu_schedule(q, &l->plan, &r, &l->order);
}

static plait_status list_entries(plait_queue *q, const triangle *t, const leveling *v,
                                 const uint8_t *is_plain, layout *l)
{
    const csr *a = &t->pattern;
    int32_t *row_slots;
    TRY(scratch(q, &row_slots, l->rows, sizeof *row_slots));
    TRY(plan_alloc(q, &l->plan, &l->offsets, l->rows + 1, index_size(l->wide_positions)));
    const index_array offsets = from_zero(l->offsets, l->wide_positions);
    TRY(gpu_launch(q, LAYOUT_KERNEL("count_entries", l), THREADS_FOR(l->rows, THREADS), l->rows, a->wide,
                   l->order.slot_rows, v->lengths, is_plain, row_slots, l->offsets));
    TRY(gpu_scan(q, l->offsets, l->wide_positions, l->rows, offsets, &l->entries));
    TRY(plan_alloc(q, &l->plan, &l->awaits, l->entries, sizeof *l->awaits));
    TRY(plan_alloc(q, &l->plan, &l->sources, l->entries, index_size(l->wide_positions)));
    if (l->entries == 0)
        return PLAIT_OK;
    TRY(gpu_expand_offsets(q, offsets, l->rows, from_zero(l->awaits, false), l->entries));
    return gpu_launch(q, LAYOUT_KERNEL("list_entries", l), THREADS_FOR(l->entries, THREADS), l->entries,
                      (int)t->side, a->base, a->wide, a->offsets, a->columns, t->sources, l->order.slot_rows,
                      row_slots, l->offsets, l->awaits, l->sources);
}

static plait_status lay_out(plait_queue *q, plan *p, const triangle *t)
{
    layout *l = (layout *)p;
    const leveling *v;
    TRY(gpu_find_levels(q, t, &v));
    l->rows = t->pattern.rows;
    l->levels = v->levels;
    l->wide_positions = t->wide_positions;
    uint8_t *is_plain;
    TRY(scratch(q, &is_plain, l->rows, 1));
    TRY(order_rows(q, t, v, is_plain, l));
    return list_entries(q, t, v, is_plain, l);
}

static plait_status build_layout(plait_queue *q, plan *p, const void *context)
{
    const operand *a = context;
    TRY(check_row_count(a->rows));
    return build_from_triangle(q, p, *a, lay_out);
}

const plan_kind layout_kind = {sizeof(layout), build_layout, NULL};
