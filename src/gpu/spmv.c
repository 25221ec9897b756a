/* y = alpha a x + beta y on a GPU: the choice of a method, and those that need no plan. */
#include "gpu/spmv.h"

#include <stdlib.h>

#include "core/block_rows.h"
#include "ops/level1.h"

_Static_assert(VIEW_TRANSPOSED == (int)PLAIT_TRANSPOSED && VIEW_LOWER == (int)PLAIT_LOWER &&
                   VIEW_UPPER == (int)PLAIT_UPPER && VIEW_UNIT == (int)PLAIT_UNIT &&
                   VIEW_SYMMETRIC == (int)PLAIT_SYMMETRIC && VIEW_HERMITIAN == (int)PLAIT_HERMITIAN,
               "kernels read an operand's flags");

enum {
    /* No row of a matrix with so few entries can hold up a launch, so it needs no plan. */
    FEW_ENTRIES = 1024,
    /* Up to so many values, BSR is read as fast in place as from a copy. */
    FEW_IN_BLOCKS = 1 << 18,
    /* Expected calls that repay a private copy, one of BSR, and the sorting of one into panels. */
    CALLS_FOR_COPY = 20,
    CALLS_FOR_BLOCKS = 100,
    CALLS_FOR_PANELS = 200,
    /* Elements of a row that one lane may have before the row gets more lanes. */
    LANE_SHARE = 6,
    /* Blocks up to this side have kernels of their own. */
    FIXED_SIDES = 6
};

int sweep_options(plait_queue *q, const spmv_problem *p, const void *values, int64_t bytes)
{
    const uintptr_t addresses = (uintptr_t)values | (uintptr_t)p->x.data;
    int options = (p->a.flags & PLAIT_CONJUGATED ? CONJUGATE_A : 0) | (p->x.conjugated ? CONJUGATE_X : 0) |
                  (addresses & (size_of(p->a.type) - 1) ? 0 : ALIGNED);
    if (bytes > gpu_facts_of(q)->cache_bytes / 4)
        options |= (next_sweep(p->a.matrix) % 2 ? BACKWARDS : 0);
    return options;
}

plait_status with_short_stride(plait_queue *q, const spmv_problem *p, vector *x)
{
    const plait_type type = p->a.type;
    *x = p->x;
    if (llabs(x->stride) * size_of(type) <= INT32_MAX)
        return PLAIT_OK;
    TRY(scratch(q, &x->data, x->length, size_of(type)));
    x->stride = 1;
    const plait_view from = plait_vector(p->x.data, type, x->length, p->x.stride),
                     to = plait_vector(x->data, type, x->length, 1);
    return map_views(q, MAP_COPY, real_factor(1), &from, real_factor(0), &to);
}

static plait_status post_counts(plait_queue *q, int count)
{
    return gpu_launch(q, GPU_KERNEL("spmv_counts", "post_counts", PLAIT_NO_TYPE, false), BLOCKS(count > 0, 1),
                      count, gpu_counters(q), gpu_mailbox(q));
}

plait_status prepare_to_collect_counts(plait_queue *q)
{
    return post_counts(q, 0);
}

plait_status collect_counts(plait_queue *q, uint32_t *counts, int count)
{
    TRY(post_counts(q, count));
    return gpu_collect(q, counts, count * sizeof *counts);
}

static plait_status multiply_by_lanes(plait_queue *q, const spmv_problem *p, const block_rows *a,
                                      const char *why)
{
    const csr *g = &a->grid;
    const int64_t mean = g->entries * a->block / g->rows, rows = p->a.rows;
    const int64_t resident = resident_blocks(q, SPMV_THREADS) * SPMV_THREADS;
    /* A lane gets several elements, unless that leaves the device idle. */
    int shift = 0;
    while (1 << shift < gpu_facts_of(q)->warp && mean > (rows << shift < resident / 2 ? 2 : LANE_SHARE)
                                                            << shift)
        shift++;
    const int side = a->block <= FIXED_SIDES ? (int)a->block : 0;
    const int64_t bytes = value_count(&p->a.matrix->stored) * size_of(g->type);
    chose(q, "lanes", why);
    return gpu_launch(q, GPU_KERNEL("spmv_lanes", "multiply_rows", g->type, g->wide, side),
                      BLOCKS(divide_up(rows << shift, SPMV_THREADS), SPMV_THREADS), rows, a->block,
                      a->by_column, shift, g->offsets, g->columns, g->values, g->base, p->x.data, p->x.stride,
                      p->y.data, p->y.stride, p->alpha, p->beta, sweep_options(q, p, g->values, bytes));
}

bool sums_in_any_order(const plait_queue *q, plait_type type)
{
    return !q->repeatable && (gpu_facts_of(q)->has_atomics64 || real_type_of(type) == PLAIT_FLOAT);
}

static storage_shape shape_of(operand a)
{
    const plait_storage *s = &a.matrix->stored;
    const int64_t walks = s->format == PLAIT_FORMAT_COO || s->entries == 0 ? s->entries : s->rows;
    return (storage_shape){walks,
                           s->block,
                           s->base,
                           s->offset_type == PLAIT_INT64,
                           s->index_type == PLAIT_INT64,
                           (s->flags & PLAIT_BLOCKS_BY_COLUMN) != 0,
                           (int32_t)a.flags};
}

static plait_status start_sums(plait_queue *q, const spmv_problem *p, int options)
{
    return gpu_launch(q, GPU_KERNEL("spmv_walk", "start_sums", p->a.type, false),
                      THREADS_FOR(p->a.rows, SPMV_THREADS), p->a.rows,
                      p->a.flags & PLAIT_UNIT ? p->a.cols : 0, p->x.data, p->x.stride, p->y.data, p->y.stride,
                      p->alpha, p->beta, options);
}

static bool can_scatter(const plait_queue *q, operand a)
{
    csr stored;
    return sums_in_any_order(q, a.type) && shape_flags(a) == PLAIT_TRANSPOSED &&
           stored_csr(a.matrix, &stored);
}

static plait_status multiply_by_walking(plait_queue *q, const spmv_problem *p)
{
    const plait_storage *s = &p->a.matrix->stored;
    const storage_shape shape = shape_of(p->a);
    const void *ends = s->ends || !s->offsets ? s->ends : (const char *)s->offsets + size_of(s->offset_type);
    const int64_t span = sums_in_any_order(q, p->a.type)
                             ? 0
                             : round_up(divide_up(p->a.rows, gpu_facts_of(q)->units), SPMV_THREADS);
    const int64_t blocks = span ? divide_up(p->a.rows, span) : divide_up(shape.walks, SPMV_THREADS);
    const int options = sweep_options(q, p, NULL, 0);
    chose(q, "walk", "a graph is being captured, and the view was not analysed");
    TRY(start_sums(q, p, options));
    return gpu_launch(q, GPU_KERNEL("spmv_walk", "add_terms", p->a.type, false),
                      BLOCKS_UP_TO(blocks, SPMV_THREADS), BY_VALUE(shape), span, s->offsets, ends,
                      s->format == PLAIT_FORMAT_COO ? s->row_indices : NULL, s->col_indices, s->values,
                      p->x.data, p->x.stride, p->y.data, p->y.stride, p->alpha, options);
}

static bool reads_in_place(operand a, block_rows *stored)
{
    return !shape_flags(a) && stored_blocks(a.matrix, stored);
}

static bool suits_lanes(const block_rows *a)
{
    return a->block > 1 || a->grid.entries <= FEW_ENTRIES;
}

/* Atomic sums, where they are allowed, are as fast as panels and take no memory. */
static plait_status plan_live_panels(plait_queue *q, operand a)
{
    return can_scatter(q, a) && gpu_facts_of(q)->has_real_atomics ? PLAIT_OK : plan_panels(q, a, false);
}

/* `stored` is null unless the view is the stored CSR or BSR. */
static plait_status multiply_live(plait_queue *q, const spmv_problem *p, const block_rows *stored)
{
    const tiles_plan *tiles = find_tiles(p->a);
    const panels_plan *panels = find_panels(p->a, false);
    const bool planned = tiles || panels, captured = !planned && is_capturing(q);
    /* Their bits differ from those of tiles, so they cannot wait for a second call. */
    if (!planned && !captured) {
        TRY(plan_live_panels(q, p->a));
        panels = find_panels(p->a, false);
    }
    if (panels && takes(q, "panels", true))
        return multiply_panels(q, p, panels);
    if (can_scatter(q, p->a) && takes(q, "scatter", tiles ? is_scattered(tiles) : captured))
        return gpu_spmv_once(q, p);
    if (tiles)
        return multiply_tiles(q, p, tiles);
    if (stored && captured)
        return multiply_by_lanes(q, p, stored, "a graph is being captured, and the view was not analysed");
    if (takes(q, "walk", false) || captured)
        return multiply_by_walking(q, p);
    /* A plan costs a wait, which a handle that is made for one call would never win back. */
    if (next_sweep(p->a.matrix) > 0)
        TRY(plan_tiles(q, p->a, !stored, &tiles));
    return multiply_tiles(q, p, tiles);
}

plait_status gpu_spmv(plait_queue *q, const spmv_problem *p)
{
    const diagonals_plan *diagonals = find_diagonals(p->a);
    if (diagonals && takes(q, "diagonals", true))
        return multiply_diagonals(q, p, diagonals);
    const panels_plan *panels = find_panels(p->a, true);
    if (panels && takes(q, "panels", true))
        return multiply_panels(q, p, panels);
    const slices_plan *slices = find_slices(p->a);
    if (slices && takes(q, "slices", true))
        return multiply_slices(q, p, slices);
    block_rows stored;
    const bool in_place = reads_in_place(p->a, &stored);
    if (in_place && takes(q, "lanes", suits_lanes(&stored)))
        return multiply_by_lanes(q, p, &stored,
                                 stored.block > 1 ? "BSR is read in place" : "the matrix is tiny");
    return multiply_live(q, p, in_place ? &stored : NULL);
}

static plait_status run_problem(plait_queue *q, const void *problem)
{
    return gpu_spmv(q, problem);
}

/* Makes the plan of the first method that suits, in the order that gpu_spmv tries them. */
static plait_status plan_method(plait_queue *q, operand a, int64_t calls)
{
    const bool copies = calls >= CALLS_FOR_COPY;
    block_rows stored;
    const bool in_place = reads_in_place(a, &stored), by_lanes = in_place && suits_lanes(&stored);
    const tiles_plan *tiles;
    if (copies)
        TRY(plan_diagonals(q, a));
    if (find_diagonals(a) && takes(q, "diagonals", true))
        return PLAIT_OK;
    if (calls >= CALLS_FOR_PANELS)
        TRY(plan_panels(q, a, true));
    if (find_panels(a, true) && takes(q, "panels", true))
        return PLAIT_OK;
    const int64_t values = value_count(&a.matrix->stored);
    if (copies &&
        takes(q, "slices",
              by_lanes ? calls >= CALLS_FOR_BLOCKS && values > FEW_IN_BLOCKS : values > FEW_ENTRIES))
        TRY(plan_slices(q, a));
    if ((find_slices(a) && takes(q, "slices", true)) || (in_place && takes(q, "lanes", by_lanes)))
        return PLAIT_OK;
    TRY(plan_live_panels(q, a));
    return find_panels(a, false) && takes(q, "panels", true) ? PLAIT_OK : plan_tiles(q, a, true, &tiles);
}

plait_status gpu_analyse_spmv(plait_queue *q, const analysis *request)
{
    const operand a = request->a;
    TRY(plan_method(q, a, request->calls));
    const spmv_problem p = {
        a, real_factor(1), real_factor(0), {NULL, a.cols, 1, false}, {NULL, a.rows, 1, false}};
    return rehearse(q, run_problem, &p);
}
