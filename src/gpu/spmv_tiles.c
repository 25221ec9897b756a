/* Tiles of about equal work, which kernels/spmv_tiles.cl multiplies. A bare plan is their table, a narrow one
 * adds 16-bit columns, and a copied one has the values of a view that is not stored as CSR. */
#include "gpu/spmv.h"
#include "ops/form.h"
#include "ops/inspect.h"
#include "ops/level1.h"
#include <stdlib.h>

typedef struct tiling {
    int64_t count;
    void *table;
    uint16_t *narrow;
    bool cuts_rows;
} tiling;

struct tiles_plan {
    plan plan;
    operand a;
    tiling tiles;
    csr pattern;      /* With the values, if they were copied. */
    const form *form; /* Null if the pattern is the stored one, or the copy's own. */
};

/* What spmv_tiling.cl counts. */
typedef struct tile_counts {
    uint32_t cuts, wide_tiles;
} tile_counts;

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
    return tile_count(q, a) <= 4 * gpu_facts_of(q)->units ? 8192 : tile_capacity(a->type);
}

static plait_status fill_table(plait_queue *q, const csr *a, const tiling *t, uint32_t *counts)
{
    return gpu_launch(q, GPU_KERNEL("spmv_tiling", "find_tiles", a->type, a->wide),
                      THREADS_FOR(t->count + 1, 64), a->offsets, a->rows, a->base, t->count, step_of(q, a),
                      longest_whole_row(q, a), t->table, counts);
}

static plait_status make_tiling(plait_queue *q, tiles_plan *t, bool narrows, tile_counts *counts)
{
    const csr *a = &t->pattern;
    tiling *tiles = &t->tiles;
    tiles->count = tile_count(q, a);
    TRY(plan_alloc(q, &t->plan, &tiles->table, (tiles->count + 1) * TILE_WORDS, index_size(a->wide)));
    if (narrows)
        TRY(plan_alloc(q, &t->plan, &tiles->narrow, a->entries, sizeof(uint16_t)));
    /* The counters must be cleared again, so nothing may be left to fail once they count. */
    const gpu_kernel post = GPU_KERNEL("spmv_tiling", "post_counts", a->type, a->wide);
    const gpu_kernel narrow = GPU_KERNEL("spmv_tiling", "narrow_tiles", a->type, a->wide);
    TRY(gpu_launch(q, post, BLOCKS(0, 1), NULL, NULL));
    TRY(gpu_launch(q, narrow, BLOCKS(0, SPMV_THREADS), NULL, NULL, NULL, NULL));
    TRY(fill_table(q, a, tiles, gpu_counters(q)));
    TRY(gpu_launch(q, narrow, BLOCKS(narrows ? tiles->count : 0, SPMV_THREADS), tiles->table, a->columns,
                   tiles->narrow, gpu_counters(q)));
    TRY(gpu_launch(q, post, BLOCKS(1, 1), gpu_counters(q), gpu_mailbox(q)));
    TRY(gpu_collect(q, counts, sizeof *counts));
    tiles->cuts_rows = counts->cuts > 0;
    return PLAIT_OK;
}

static plait_status drop_narrow(plait_queue *q, tiles_plan *t)
{
    plan_free(q, &t->plan, t->tiles.narrow);
    t->tiles.narrow = NULL;
    return fill_table(q, &t->pattern, &t->tiles, NULL);
}

static plait_status refresh(plait_queue *q, plait_sparse *matrix, plan *p)
{
    const tiles_plan *t = (const tiles_plan *)p;
    const csr *copy = &t->pattern;
    csr s = {0};
    if (!copy->values)
        return PLAIT_OK;
    if (t->form)
        return gather_values(q, t->a, t->form, (void *)copy->values);
    stored_csr(matrix, &s);
    return gpu_launch(q, GPU_KERNEL("spmv_copy", "look_up_values", s.type, s.wide),
                      BLOCKS(t->tiles.count, SPMV_THREADS), t->tiles.table, copy->offsets, copy->columns,
                      t->tiles.narrow, copy->values, t->a.flags, s.offsets, s.columns, s.values, s.base);
}

static plait_status keep_indices(plait_queue *q, tiles_plan *t, const void **array, int64_t count)
{
    const void *from = *array;
    TRY(plan_alloc(q, &t->plan, array, count, index_size(t->pattern.wide)));
    return copy_bytes(q, (void *)*array, from, count * index_size(t->pattern.wide));
}

/* A copy that holds nothing but the view's CSR, with columns of one width. */
static plait_status copy_alone(plait_queue *q, tiles_plan *t, const form *f)
{
    csr *copy = &t->pattern;
    tile_counts counts;
    *copy = f->pattern;
    TRY(make_tiling(q, t, true, &counts));
    TRY(keep_indices(q, t, &copy->offsets, copy->rows + 1));
    if (counts.wide_tiles) {
        TRY(drop_narrow(q, t));
        TRY(keep_indices(q, t, &copy->columns, copy->entries));
    } else {
        copy->columns = NULL;
    }
    TRY(plan_alloc(q, &t->plan, &copy->values, copy->entries, size_of(copy->type)));
    TRY(gather_values(q, t->a, f, (void *)copy->values));
    q->rehearsing = true;
    const plait_status status = refresh(q, t->a.matrix, &t->plan);
    q->rehearsing = false;
    return status;
}

static plait_status can_look_up(plait_queue *q, operand a, bool *can)
{
    csr s;
    *can = a.flags && stored_csr(a.matrix, &s) && s.entries > 0 && s.wide == needs_wide(a);
    return *can ? is_sorted(q, a.matrix, can) : PLAIT_OK;
}

static bool is_as_stored(const form *f)
{
    return !f || !(f->runs || f->sources || f->takes);
}

static plait_status build(plait_queue *q, plan *p, const void *context)
{
    tiles_plan *t = (tiles_plan *)p;
    const tiling_level level = (tiling_level)(p->key >> 32);
    bool stands_alone = false;
    t->a = *(const operand *)context;
    t->a.flags = shape_flags(t->a);
    if (level == TILES_COPIED)
        TRY(can_look_up(q, t->a, &stands_alone));
    if (stands_alone) {
        form *f;
        TRY(make_form(q, &(form_request){.a = t->a, .block = 1}, &f));
        const plait_status status = copy_alone(q, t, f);
        discard_plan(q, &f->plan);
        return status;
    }
    if (t->a.flags || !stored_csr(t->a.matrix, &t->pattern)) {
        TRY(find_form(q, t->a, 0, &t->form));
        t->pattern = t->form->pattern;
    }
    t->pattern.values = NULL;
    tile_counts counts;
    TRY(make_tiling(q, t, level != TILES_BARE, &counts));
    if (counts.wide_tiles > t->tiles.count / 2)
        TRY(drop_narrow(q, t));
    if (level == TILES_COPIED && !is_as_stored(t->form))
        TRY(plan_alloc(q, p, &t->pattern.values, t->pattern.entries, size_of(t->a.type)));
    return refresh(q, t->a.matrix, p);
}

static const plan_kind tiles_kind = {sizeof(tiles_plan), build, refresh};

static uint64_t key_of(operand a, int level)
{
    return (uint64_t)level << 32 | shape_flags(a);
}

const tiles_plan *find_tiles(operand a)
{
    const tiles_plan *t = NULL;
    for (int level = TILING_LEVELS - 1; level >= 0 && !t; level--)
        t = find_plan(a.matrix, &tiles_kind, key_of(a, level));
    return t;
}

plait_status plan_tiles(plait_queue *q, operand a, tiling_level level, const tiles_plan **tiles)
{
    *tiles = find_tiles(a);
    if (*tiles && (*tiles)->plan.key >= key_of(a, level))
        return PLAIT_OK;
    return obtain_plan(q, a.matrix, &tiles_kind, key_of(a, level), &a, tiles);
}

/* `sources` may be null. */
static plait_status launch_tiles(plait_queue *q, const spmv_problem *p, const csr *a, const void *sources,
                                 const tiling *t)
{
    const int options = sweep_options(q, p, a->values, a->entries * (size_of(a->type) + index_size(a->wide)));
    void *carries = NULL;
    if (t->cuts_rows)
        TRY(scratch(q, &carries, t->count, size_of(a->type)));
    /* The kernel takes a 32-bit step in bytes. */
    vector x = p->x;
    if (llabs(x.stride) > INT32_MAX / size_of(a->type)) {
        TRY(scratch(q, &x.data, x.length, size_of(a->type)));
        const plait_view from = plait_vector(p->x.data, a->type, x.length, x.stride),
                         to = plait_vector(x.data, a->type, x.length, 1);
        TRY(map_views(q, MAP_COPY, real_factor(1), &from, real_factor(0), &to));
        x.stride = 1;
    }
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
    operand plain = p->a;
    csr a;
    plain.flags = shape_flags(plain);
    TRY(plain_csr(q, plain, 0, &a));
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
    if (a.values) {
        chose(q, "tiles", "the view was copied as CSR");
    } else if (f && (f->runs || f->takes)) {
        TRY(scratch(q, &a.values, a.entries, size_of(a.type)));
        TRY(gather_values(q, tiles->a, f, (void *)a.values));
        chose(q, "tiles", "the values are gathered in the order of the view's form");
    } else {
        a.values = p->a.matrix->stored.values;
        sources = f ? f->sources : NULL;
        chose(q, "tiles", "the values are read in place");
    }
    return launch_tiles(q, p, &a, sources, &tiles->tiles);
}
