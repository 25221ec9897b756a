/* Sparse sums on a GPU: count each tile of the merge, scan, and merge again into place. */
#include "gpu/scan.h"
#include "gpu/spgemm.h"

enum { FEW_TILES = 1024 }; /* Each block then reads all their counts. */

typedef struct tiling {
    int64_t tiles;
    bool are_few;
    sum_cut *cuts;
    int64_t *counts;
    int32_t *wrong;
} tiling;

static plait_status place_tiles(plait_queue *q, const terms *t, spgemm_shape shape, const void *c_offsets,
                                const tiling *p)
{
    return gpu_launch(q, GPU_KERNEL("spadd", "place_tiles", t->type, t->wide), THREADS_FOR(p->tiles + 1, 64),
                      BY_VALUE(shape), t->a.offsets, t->a.columns, t->d.offsets, t->d.columns, c_offsets,
                      p->tiles, p->cuts);
}

static plait_status revalue(plait_queue *q, const terms *t, const sparse_result *c)
{
    const spgemm_shape shape = shape_of(t, c);
    tiling p = {.tiles = divide_up(c->entries, REVALUE_TILE)};
    TRY(scratch(q, &p.cuts, p.tiles + 1, sizeof *p.cuts));
    TRY(place_tiles(q, t, shape, c->offsets.data, &p));
    return gpu_launch(q, GPU_KERNEL("spadd", "revalue_tiles", t->type, t->wide),
                      THREADS_FOR(c->entries, SUM_THREADS), BY_VALUE(shape), t->a.offsets, t->a.columns,
                      t->d.offsets, t->d.columns, t->a.values, t->d.values, t->alpha, t->beta, p.cuts,
                      c->offsets.data, c->columns.data, c->values);
}

static bool is_unchecked(const csr *m)
{
    return m->entries && !m->sorted;
}

/* Operands that are not in order give a count past all their entries. */
static plait_status count_tiles(plait_queue *q, const terms *t, spgemm_shape shape, tiling *p)
{
    const int64_t unsorted = is_unchecked(&t->a) || is_unchecked(&t->d) ? t->a.entries + t->d.entries + 1 : 0;
    p->tiles = divide_up(t->a.entries + t->d.entries + t->rows, SUM_STEP);
    TRY(scratch(q, &p->cuts, p->tiles + 1, sizeof *p->cuts));
    TRY(scratch(q, &p->counts, p->tiles + 2, sizeof *p->counts));
    p->wrong = (int32_t *)(p->counts + p->tiles + 1);
    p->are_few = p->tiles <= FEW_TILES && takes(q, "few_tiles", true);
    if (!p->are_few)
        TRY(place_tiles(q, t, shape, NULL, p));
    TRY(gpu_launch(q, GPU_KERNEL("spadd", "count_tiles", t->type, t->wide),
                   BLOCKS_UP_TO(p->tiles, SUM_THREADS), BY_VALUE(shape), t->a.offsets, t->a.columns,
                   t->d.offsets, t->d.columns, p->tiles, p->are_few, unsorted, p->cuts, p->counts, p->wrong));
    return p->are_few ? PLAIT_OK : gpu_scan(q, p->counts, true, p->tiles, from_zero(p->counts, true), NULL);
}

static plait_status merge_tiles(plait_queue *q, result_stage stage, const terms *t, const tiling *p,
                                const sparse_result *c)
{
    const spgemm_shape shape = shape_of(t, c);
    return gpu_launch(q, GPU_KERNEL("spadd", "merge_tiles", t->type, t->wide),
                      BLOCKS_UP_TO(p->tiles, SUM_THREADS), BY_VALUE(shape), t->a.offsets, t->a.columns,
                      t->d.offsets, t->d.columns, t->a.values, t->d.values, t->alpha, t->beta, p->tiles,
                      p->are_few, p->cuts, p->counts, c->offsets.data, c->columns.data, c->values,
                      stage == STAGE_FILL ? p->wrong : NULL, stage == STAGE_COUNT ? gpu_mailbox(q) : NULL);
}

plait_status gpu_spadd(plait_queue *q, result_stage stage, const terms *t, sparse_result *c)
{
    chose(q, "merge path", "");
    if (stage == STAGE_VALUES)
        return revalue(q, t, c);
    tiling p;
    int64_t entries; /* Negative if c's offsets are wrong. */
    TRY(count_tiles(q, t, shape_of(t, c), &p));
    if (stage != STAGE_WHOLE && c->offsets.data)
        TRY(merge_tiles(q, stage, t, &p, c));
    if (stage != STAGE_COUNT || !c->offsets.data)
        TRY(gpu_launch(q, GPU_KERNEL("spadd", "report_sum", t->type, t->wide), BLOCKS(1, SUM_THREADS),
                       p.tiles, p.are_few, p.counts, p.wrong, gpu_mailbox(q)));
    TRY(gpu_collect(q, &entries, sizeof entries));
    c->needs_sorting = entries > t->a.entries + t->d.entries;
    if (c->needs_sorting)
        return PLAIT_OK;
    if (stage == STAGE_FILL)
        return entries == c->entries ? PLAIT_OK : wrong_offsets();
    TRY(set_entries(c, entries));
    if (stage == STAGE_COUNT)
        return PLAIT_OK;
    TRY(allocate_entries(q, c, t->type, entries));
    return merge_tiles(q, stage, t, &p, c);
}
