/* The plans of an incomplete factorization on a GPU. None changes the bits of the result. */
#include "gpu/factor.h"
#include "gpu/indices.h"
#include "gpu/levels.h"
#include "gpu/scan.h"
#include "gpu/sort.h"

#include "gpu/kernels/factor_tasks.h"

/* Steps cost the square of a row's length, so a row is a hub if it has many entries left of the diagonal, and
 * several times the mean. Hubs need a schedule and a transposition, which only a row far past that repays. */
enum { HUB_LENGTH = 32, HUB_RATIO = 3, HUB_MARGIN = 3 };

/* Rows share a warp only if a level would otherwise take more threads than this of each multiprocessor. */
enum { LEVEL_THREADS = 128 };

#define LAYOUT_KERNEL(name, f) GPU_KERNEL("factor_layout", name, (f)->type, (f)->wide)

/* ---- The rows ---- */

typedef struct row_plan {
    plan plan;
    void *diagonals; /* See find_diagonals. */
    struct {
        uint32_t longest, widest, mean, close;
    } counts; /* See factor_tasks.h. */
} row_plan;

static plait_status build_row_plan(plait_queue *q, plan *base, const void *context)
{
    const csr *f = context;
    row_plan *made = (row_plan *)base;
    TRY(plan_alloc(q, base, &made->diagonals, f->rows, index_size(f->wide)));
    TRY(gpu_launch(q, LAYOUT_KERNEL("find_diagonals", f), grid_over(q, f->rows), f->rows, f->base, f->offsets,
                   f->columns, made->diagonals, gpu_counters(q)));
    TRY(gpu_launch(q, LAYOUT_KERNEL("report_rows", f), BLOCKS(1, 1), gpu_counters(q), gpu_mailbox(q)));
    return gpu_collect(q, &made->counts, sizeof made->counts);
}

static const plan_kind row_kind = {sizeof(row_plan), build_row_plan, NULL};

/* Rows with more entries left of the diagonal are hubs. */
static int64_t hub_length(plait_queue *q, const row_plan *rows)
{
    const int64_t length = max_of(HUB_LENGTH, HUB_RATIO * (int64_t)rows->counts.mean / MEAN_SCALE);
    if (takes(q, "hubs", false))
        return 2;
    return rows->counts.longest > HUB_MARGIN * length ? length : INT64_MAX;
}

/* ---- Their order ---- */

typedef struct order_plan {
    plan plan;
    schedule order;
    int64_t levels;
    const form *upper; /* The upper triangle by columns, if ILU(0) meets hubs. */
} order_plan;

static plait_status build_order_plan(plait_queue *q, plan *base, const void *context)
{
    const factor_problem *p = context;
    const csr *f = &p->f;
    order_plan *made = (order_plan *)base;
    const row_plan *rows = find_plan(p->matrix, &row_kind, 0);
    const leveling *v;
    TRY(gpu_find_levels(q, &(triangle){.view = lower_triangle_of(p), .pattern = *f, .side = BELOW}, &v));
    if (rows->counts.longest > hub_length(q, rows) && !p->how.cholesky) {
        const operand by_columns = {p->matrix, PLAIT_UPPER | PLAIT_TRANSPOSED, f->type, f->rows, f->rows};
        TRY(find_form(q, by_columns, f->wide ? NEED_WIDE : 0, &made->upper));
    }
    int least_shift = bits_for(gpu_facts_of(q)->warp - 1);
    while (least_shift > 0 && (f->rows << least_shift) / v->levels > gpu_facts_of(q)->units * LEVEL_THREADS)
        least_shift--;
    made->levels = v->levels;
    keyed_rows r = {.rows = f->rows, .stage_bits = bits_for(v->levels - 1)};
    TRY(scratch(q, &r.keys, f->rows, sizeof *r.keys));
    TRY(scratch(q, &r.parts, f->rows, sizeof *r.parts));
    TRY(gpu_launch(q, LAYOUT_KERNEL("make_keys", f), grid_over(q, f->rows), f->rows, f->base, p->how.cholesky,
                   least_shift, hub_length(q, rows), f->offsets, rows->diagonals, v->row_levels, r.keys,
                   r.parts));
    return gpu_schedule(q, base, &r, &made->order);
}

static const plan_kind order_kind = {sizeof(order_plan), build_order_plan, NULL};

/* ---- Their partners ---- */

typedef struct map_plan {
    plan plan;
    int32_t *task_maps; /* Null if the maps would have been too large. */
    uint16_t *maps;
} map_plan;

typedef struct map_request {
    const factor_problem *p;
    const row_plan *rows;
    const schedule *order;
} map_request;

static plait_status map_partners(plait_queue *q, const map_request *r, const map_plan *made)
{
    const csr *f = &r->p->f;
    const schedule *o = r->order;
    const int threads = warpwise_threads(q, FACTOR_THREADS);
    return gpu_launch(q, GPU_KERNEL("factor_map", "map_partners", PLAIT_FLOAT, f->wide, r->p->how.cholesky),
                      THREADS_FOR(o->tasks * gpu_facts_of(q)->warp, threads), o->tasks, f->base,
                      o->task_slots, o->task_keys, o->task_parts, o->slot_rows, f->offsets, f->columns,
                      r->rows->diagonals, made->task_maps, made->maps);
}

/* Maps may take half as much again as the entries that are factored. */
static plait_status build_map_plan(plait_queue *q, plan *base, const void *context)
{
    const map_request *r = context;
    const csr *f = &r->p->f;
    map_plan *made = (map_plan *)base;
    const int64_t entries =
        r->p->how.cholesky ? f->rows + f->rows * r->rows->counts.mean / MEAN_SCALE : f->entries;
    const int64_t most_bytes = entries * (size_of(f->type) + index_size(f->wide)) * 3 / 2;
    int64_t size;
    TRY(plan_alloc(q, base, &made->task_maps, r->order->tasks + 1, sizeof *made->task_maps));
    TRY(map_partners(q, r, made));
    TRY(gpu_scan(q, made->task_maps, false, r->order->tasks, from_zero(made->task_maps, false), &size));
    if (size == 0 || size > min_of(most_bytes / (int64_t)sizeof *made->maps, INT32_MAX)) {
        plan_free(q, base, made->task_maps);
        made->task_maps = NULL;
        return PLAIT_OK;
    }
    TRY(plan_alloc(q, base, &made->maps, size, sizeof *made->maps));
    return map_partners(q, r, made);
}

static const plan_kind map_kind = {sizeof(map_plan), build_map_plan, NULL};

/* ---- Which of them pay ---- */

static int64_t resident_warps(const plait_queue *q)
{
    return resident_blocks(q, gpu_facts_of(q)->warp);
}

/* Finding levels takes longer than factoring in their order. A single factorization is better off without, if
 * the rows that the device holds at once leave enough of them ready, and one warp may take all parts of any.
 */
static bool suits_row_order(const plait_queue *q, const csr *f, const row_plan *rows)
{
    enum { MOST_WAVES = 4, FEW_CLOSE = 8, MOST_LENGTH = 512 };
    return rows->counts.widest <= MOST_LENGTH &&
           (f->rows <= MOST_WAVES * resident_warps(q) || rows->counts.close < f->rows / FEW_CLOSE);
}

/* While the device holds all tasks at once, or rows are short, searches hide behind the waits. */
static bool suits_maps(const plait_queue *q, const row_plan *rows, const schedule *order)
{
    enum { SHORT_ROW = 4 };
    return q->device->info.is_gpu && order->tasks > resident_warps(q) &&
           rows->counts.mean > SHORT_ROW * MEAN_SCALE;
}

plait_status gpu_guide_factor(plait_queue *q, const factor_problem *p, factor_guide *guide)
{
    const bool is_repeated = find_plan(p->matrix, &row_kind, 0), may_build = !is_capturing(q);
    const uint64_t key = p->how.cholesky;
    const row_plan *rows;
    TRY(obtain_plan(q, p->matrix, &row_kind, 0, &p->f, &rows));
    *guide = (factor_guide){.diagonals = rows->diagonals, .order.tasks = p->f.rows};

    const order_plan *order = find_plan(p->matrix, &order_kind, key);
    const bool is_single = !is_repeated && !has_levels(lower_triangle_of(p));
    if (!order && rows->counts.longest <= hub_length(q, rows) &&
        (!may_build || takes(q, "unordered", is_single && suits_row_order(q, &p->f, rows))))
        return PLAIT_OK;
    TRY(obtain_plan(q, p->matrix, &order_kind, key, p, &order));
    guide->levels = order->levels;
    guide->order = order->order;
    if (order->upper)
        guide->upper = *order->upper;

    const map_plan *map = find_plan(p->matrix, &map_kind, key);
    if (!map && is_repeated && may_build && takes(q, "mapped", suits_maps(q, rows, &order->order)))
        TRY(obtain_plan(q, p->matrix, &map_kind, key, (&(map_request){p, rows, &order->order}), &map));
    guide->task_maps = map ? map->task_maps : NULL;
    guide->maps = map ? map->maps : NULL;
    return PLAIT_OK;
}
