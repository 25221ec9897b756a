/* Sparse times dense on a GPU. kernels/spmm.cl multiplies tiles of a, which kernels/spmm_cuts.cl finds. An
 * analysis keeps the tiles, and knows whether any row is cut; without one a call finds them again, and still
 * does not wait. */
#include "ops/spmm.h"

#include "gpu/gpu.h"
#include "gpu/kernels/spmm_shape.h"
#include "gpu/spmm_pack.h"

enum {
    THREADS = 256,
    MOST_LANES = 16,
    WIDE_PIECES = 16,
    WIDE_SLOTS = 2,
    BLOCKS_PER_UNIT = 3,
    MOST_STEPS = 1536,
    GROUP_STEPS = 32,
    LONGEST_WHOLE = 256,
    STRIDED_LANES = 2,
    MIXED_LANES = 4,
    PANEL_MAJOR = 0,

    PACKS = 0
};

/* ---- Tiles ---- */

typedef struct tiling {
    plan plan;
    int span, longest_whole;
    int64_t tiles;
    void *cuts;
    int64_t longest_row; /* INT32_MAX if that is unknown or more. */
} tiling;

/* How a panel of columns is spread over threads: `slots` pieces for each of `lanes`. */
typedef struct spread {
    int slots, lanes;
    int64_t panels;
} spread;

static spread spread_of(int64_t pieces, int most_lanes, int slots)
{
    const int64_t panels = divide_up(pieces, most_lanes * slots);
    return (spread){slots, (int)divide_up(divide_up(pieces, panels), slots), panels};
}

static spread spread_by_rows(int64_t pieces)
{
    return spread_of(pieces, MOST_LANES, pieces >= WIDE_PIECES ? WIDE_SLOTS : 1);
}

/* It does not depend on the layouts, so that one analysis serves them all. */
static tiling tiling_for(const plait_queue *q, const csr *a, int64_t columns)
{
    const spread s = spread_by_rows(divide_up(columns, pack_length(a->type)));
    const int64_t steps = a->rows + a->entries, groups = THREADS / s.lanes;
    const int64_t filling = steps * s.panels / (BLOCKS_PER_UNIT * gpu_facts_of(q)->units);
    const int64_t most = a->type == PLAIT_COMPLEX_DOUBLE ? 768 : MOST_STEPS;
    int64_t span = min_of(min_of(max_of(filling, 4 * groups), GROUP_STEPS * groups), most);
    /* Just under a whole number of turns of average rows leaves few groups idle. */
    const double turn = (double)steps / (double)a->rows * (double)groups;
    if (turn <= (double)span)
        span = (int64_t)((double)(int64_t)((double)span / turn) * turn * 0.97);
    return (tiling){.span = (int)span, .longest_whole = LONGEST_WHOLE, .tiles = divide_up(steps, span)};
}

static plait_status cut_tiles(plait_queue *q, const csr *a, const tiling *t)
{
    return gpu_launch(q, GPU_KERNEL("spmm_cuts", "cut_tiles", a->type, a->wide),
                      THREADS_FOR(t->tiles + 1, 64), a->rows, a->base, a->offsets, t->tiles, t->span,
                      t->longest_whole, t->cuts);
}

static plait_status build_tiling(plait_queue *q, plan *built, const void *context)
{
    const spmm_problem *p = context;
    tiling *t = (tiling *)built, wanted = tiling_for(q, &p->a, p->c.cols);
    wanted.plan = *built;
    *t = wanted;
    int32_t *longest;
    TRY(scratch(q, &longest, 1, sizeof *longest));
    TRY(set_bytes(q, longest, 0, sizeof *longest));
    TRY(gpu_launch(q, GPU_KERNEL("spmm_cuts", "find_longest_row", p->a.type, p->a.wide),
                   BLOCKS(min_of(divide_up(p->a.rows, 256), resident_blocks(q, 256)), 256), p->a.rows,
                   p->a.offsets, longest));
    TRY(fetch_index(q, longest, false, 0, &t->longest_row));
    t->longest_whole = (int)min_of(t->longest_whole, t->longest_row);
    TRY(plan_alloc(q, built, &t->cuts, 2 * (t->tiles + 1), index_size(p->a.wide)));
    return cut_tiles(q, &p->a, t);
}

static const plan_kind tiling_kind = {sizeof(tiling), build_tiling, NULL};

static uint64_t key_of(operand source, int64_t columns)
{
    return (uint64_t)columns << 8 | source.flags;
}

plait_status gpu_analyse_spmm(plait_queue *q, const spmm_problem *p)
{
    const tiling *t;
    return obtain_plan(q, p->source.matrix, &tiling_kind, key_of(p->source, p->c.cols), p, &t);
}

bool gpu_spmm_is_analysed(operand source, int64_t columns)
{
    return find_plan(source.matrix, &tiling_kind, key_of(source, columns));
}

static plait_status find_tiling(plait_queue *q, const spmm_problem *p, tiling *t)
{
    const tiling *kept = find_plan(p->source.matrix, &tiling_kind, key_of(p->source, p->c.cols));
    *t = kept ? *kept : tiling_for(q, &p->a, p->c.cols);
    if (kept)
        return PLAIT_OK;
    t->longest_row = INT32_MAX;
    TRY(scratch(q, &t->cuts, 2 * (t->tiles + 1), index_size(p->a.wide)));
    return cut_tiles(q, &p->a, t);
}

/* ---- Products ---- */

static plait_status multiply_tiles(plait_queue *q, const spmm_problem *p, const tiling *t, bool even,
                                   void *carries)
{
    const csr *a = &p->a;
    const bool packed = has_packed_rows(&p->b);
    const int64_t size = size_of(a->type), piece = packed ? pack_length(a->type) : 1,
                  pieces = p->c.cols / piece;
    /* Neighbouring rows of a column-major operand are contiguous, so a warp then takes many rows. */
    const spread s = p->b.col_stride != 1   ? spread_of(pieces, STRIDED_LANES, 4)
                     : p->c.col_stride != 1 ? spread_of(pieces, MIXED_LANES, pieces > 4 ? 2 : 1)
                                            : spread_by_rows(pieces);
    const spmm_shape shape = {
        .b_row_stride = p->b.row_stride,
        .b_col_stride = p->b.col_stride,
        .c_row_stride = p->c.row_stride,
        .c_col_stride = p->c.col_stride,
        .columns = p->c.cols,
        .tiles = t->tiles,
        .panels = s.panels,
        .base = a->base,
        .conjugate_a = p->conjugate_a,
        .conjugate_b = (p->b.flags & PLAIT_CONJUGATED) != 0,
        .lanes = s.lanes,
        .capacity = (int32_t)round_up(t->span + t->longest_whole + 2, 8),
        .c_is_packed = has_packed_rows(&p->c),
        .panel_major = PANEL_MAJOR,

    };
    const int64_t shared =
        max_of(shape.capacity * (size + index_size(a->wide) + 2), THREADS * s.slots * piece * size);
    return gpu_launch(q, GPU_KERNEL("spmm", "multiply_tiles", a->type, a->wide, even, packed, s.slots),
                      BLOCKS_SHARING(t->tiles * s.panels, THREADS, shared), BY_VALUE(shape), t->cuts,
                      a->offsets, a->columns, a->values, p->alpha, p->b.data, p->beta, p->c.data, carries);
}

plait_status gpu_spmm(plait_queue *q, const spmm_problem *given)
{
    spmm_problem p = *given;
    const csr *a = &p.a;
    if (p.b.col_stride != 1 && takes(q, "packed", PACKS))
        TRY(copy_by_rows(q, &p.b));
    tiling t;
    TRY(find_tiling(q, &p, &t));
    const bool cuts_rows = t.longest_row > t.longest_whole;
    const bool even = !cuts_rows && takes(q, "rows", t.longest_row * a->rows <= 3 * a->entries + 8 * a->rows);
    chose(q, even ? "rows" : "stretches",
          even ? "the rows are about equally long" : "the rows may be uneven");
    void *carries = NULL;
    if (cuts_rows)
        TRY(scratch(q, &carries, t.tiles, p.c.cols * size_of(a->type)));
    TRY(multiply_tiles(q, &p, &t, even, carries));
    if (!cuts_rows)
        return PLAIT_OK;
    return gpu_launch(q, GPU_KERNEL("spmm_cuts", "add_carries", a->type, a->wide),
                      BLOCKS(divide_up(t.tiles * p.c.cols * 8, 256), 256), a->base, a->offsets, t.tiles,
                      t.span, t.cuts, p.c.cols, carries, p.alpha, p.c.data, p.c.row_stride, p.c.col_stride);
}
