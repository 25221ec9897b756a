/* Tiles of about equal work, which kernels/spmv_tiles.cl multiplies with the caller's own values. A bare plan
 * is their table, and a narrow one adds 16-bit columns. */
#include "gpu/spmv.h"
#include "ops/form.h"

typedef struct tiling {
    int64_t count;
    void *table;
    uint16_t *narrow;
    bool cuts_rows;
} tiling;

struct tiles_plan {
    plan plan;
    tiling tiles;
    csr pattern;
    bool is_scattered;
    const form *form; /* Null if the pattern is the stored one. */
};

static int64_t tile_capacity(plait_type type)
{
    return SPMV_THREADS * TILE_ITEMS(size_of(type));
}

/* The work in a tile. A small matrix gets small ones, to reach every multiprocessor. */
static int64_t step_of(const plait_queue *q, const csr *a)
{
    const int64_t spread = divide_up(a->entries + a->rows, 2 * gpu_facts_of(q)->units);
    return min_of(tile_capacity(a->type), max_of(spread, 2 * SPMV_THREADS));
}

static int64_t tile_count(const plait_queue *q, const csr *a)
{
    return divide_up(a->entries + a->rows, step_of(q, a));
}

/* A longer row is shared between tiles, at the cost of a second launch. That is much of a small product. */
static int64_t longest_whole_row(const plait_queue *q, const csr *a)
{
    enum { LONGEST_IF_SMALL = 8192 };
    return tile_count(q, a) <= 4 * gpu_facts_of(q)->units ? LONGEST_IF_SMALL : tile_capacity(a->type);
}

static plait_status fill_table(plait_queue *q, const csr *a, const tiling *t, uint32_t *counts)
{
    return gpu_launch(q, GPU_KERNEL("spmv_tiling", "find_tiles", a->type, a->wide),
                      THREADS_FOR(t->count + 1, 64), a->offsets, a->rows, a->base, t->count, step_of(q, a),
                      longest_whole_row(q, a), t->table, counts);
}

static plait_status make_tiling(plait_queue *q, tiles_plan *t, bool narrows)
{
    const csr *a = &t->pattern;
    tiling *tiles = &t->tiles;
    /* Atomic sums into one element take about this many times as long as those into different ones. */
    enum { CONTENTION = 128 };
    const bool gathers_far =
        t->form && t->form->sources && a->entries * size_of(a->type) > gpu_facts_of(q)->cache_bytes;
    uint32_t counts[TILING_COUNTS];
    tiles->count = tile_count(q, a);
    TRY(plan_alloc(q, &t->plan, &tiles->table, (tiles->count + 1) * TILE_WORDS, index_size(a->wide)));
    if (narrows)
        TRY(plan_alloc(q, &t->plan, &tiles->narrow, a->entries, sizeof(uint16_t)));
    const gpu_kernel narrow = GPU_KERNEL("spmv_tiling", "narrow_tiles", a->type, a->wide);
    TRY(gpu_launch(q, narrow, BLOCKS(0, SPMV_THREADS), NULL, NULL, NULL, NULL));
    TRY(prepare_to_collect_counts(q));
    TRY(fill_table(q, a, tiles, gpu_counters(q)));
    TRY(gpu_launch(q, narrow, BLOCKS(narrows || gathers_far ? tiles->count : 0, SPMV_THREADS), tiles->table,
                   a->columns, tiles->narrow, gpu_counters(q)));
    TRY(collect_counts(q, counts, TILING_COUNTS));
    tiles->cuts_rows = counts[CUT_ROWS] > 0;
    const bool is_wide = counts[WIDE_TILES] > tiles->count / 2;
    t->is_scattered = gathers_far && is_wide && counts[LONGEST_CUT_ROW] < a->entries / CONTENTION;
    if (!narrows || !is_wide)
        return PLAIT_OK;
    plan_free(q, &t->plan, tiles->narrow);
    tiles->narrow = NULL;
    return fill_table(q, a, tiles, NULL);
}

static const uint64_t NARROW_KEY = UINT64_C(1) << 32;

static plait_status build(plait_queue *q, plan *p, const void *context)
{
    tiles_plan *t = (tiles_plan *)p;
    const operand a = *(const operand *)context;
    if (shape_flags(a) || !stored_csr(a.matrix, &t->pattern)) {
        TRY(find_form(q, a, 0, &t->form));
        t->pattern = t->form->pattern;
    }
    return make_tiling(q, t, p->key & NARROW_KEY);
}

static const plan_kind tiles_kind = {sizeof(tiles_plan), build, NULL};

const tiles_plan *find_tiles(operand a)
{
    const tiles_plan *narrow = find_plan(a.matrix, &tiles_kind, NARROW_KEY | shape_flags(a));
    return narrow ? narrow : find_plan(a.matrix, &tiles_kind, shape_flags(a));
}

bool is_scattered(const tiles_plan *tiles)
{
    return tiles->is_scattered;
}

plait_status plan_tiles(plait_queue *q, operand a, bool narrows, const tiles_plan **tiles)
{
    return obtain_plan(q, a.matrix, &tiles_kind, (narrows ? NARROW_KEY : 0) | shape_flags(a), &a, tiles);
}

/* `sources` may be null. */
static plait_status launch_tiles(plait_queue *q, const spmv_problem *p, const csr *a, const void *sources,
                                 const tiling *t)
{
    const int options = sweep_options(q, p, a->values, a->entries * (size_of(a->type) + index_size(a->wide)));
    void *carries = NULL;
    if (t->cuts_rows)
        TRY(scratch(q, &carries, t->count, size_of(a->type)));
    vector x;
    TRY(with_short_stride(q, p, &x));
    TRY(gpu_launch(q, GPU_KERNEL("spmv_tiles", "multiply_tiles", a->type, a->wide),
                   BLOCKS(t->count, SPMV_THREADS), t->table, a->offsets, a->columns, t->narrow, sources,
                   a->values, a->base, x.data, x.stride * size_of(a->type), p->y.data, p->y.stride, p->alpha,
                   p->beta, carries, options));
    if (!t->cuts_rows)
        return PLAIT_OK;
    return gpu_launch(q, GPU_KERNEL("spmv_tiles", "add_carries", a->type, a->wide),
                      BLOCKS(divide_up(t->count * gpu_facts_of(q)->warp, SPMV_THREADS), SPMV_THREADS),
                      t->table, t->count, carries, p->y.data, p->y.stride, p->alpha, options);
}

static plait_status multiply_unplanned(plait_queue *q, const spmv_problem *p)
{
    csr a;
    TRY(plain_csr(q, unconjugated(p->a), 0, &a));
    tiling t = {.count = tile_count(q, &a), .cuts_rows = a.entries > longest_whole_row(q, &a)};
    TRY(scratch(q, &t.table, (t.count + 1) * TILE_WORDS, index_size(a.wide)));
    TRY(fill_table(q, &a, &t, NULL));
    chose(q, "tiles", "a first call tiles the matrix in workspace, and does not wait");
    return launch_tiles(q, p, &a, NULL, &t);
}

plait_status multiply_tiles(plait_queue *q, const spmv_problem *p, const tiles_plan *tiles)
{
    if (!tiles)
        return multiply_unplanned(q, p);
    const form *f = tiles->form;
    const void *sources = NULL;
    csr a = tiles->pattern;
    if (f && (f->runs || f->takes)) {
        TRY(scratch(q, &a.values, a.entries, size_of(a.type)));
        TRY(gather_values(q, unconjugated(p->a), f, (void *)a.values));
        chose(q, "tiles", "the values are gathered in the order of the view's form");
    } else {
        a.values = p->a.matrix->stored.values;
        sources = f ? f->sources : NULL;
        chose(q, "tiles", "the values are read in place");
    }
    return launch_tiles(q, p, &a, sources, &tiles->tiles);
}
