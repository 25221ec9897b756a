/* Sparse sums on a GPU: count each tile of the merge, scan, and merge again into place. */
#include "gpu/scan.h"
#include "gpu/spgemm.h"

typedef struct tiling {
    int64_t tiles;
    int64_t *rows, *starts;
} tiling;

static plait_status place_tiles(plait_queue *q, const terms *t, spgemm_shape shape, const void *c_offsets,
                                tiling *p)
{
    TRY(scratch(q, &p->rows, p->tiles + 1, sizeof(int64_t)));
    return gpu_launch(q, GPU_KERNEL("spadd", "place_tiles", t->type, t->wide), THREADS_FOR(p->tiles + 1, 64),
                      BY_VALUE(shape), t->a.offsets, t->d.offsets, c_offsets, p->tiles, p->rows);
}

static plait_status revalue(plait_queue *q, const terms *t, const sparse_result *c)
{
    const spgemm_shape shape = shape_of(t, c);
    tiling p = {.tiles = divide_up(c->entries, REVALUE_TILE)};
    TRY(place_tiles(q, t, shape, c->offsets.data, &p));
    return gpu_launch(q, GPU_KERNEL("spadd", "revalue_tiles", t->type, t->wide),
                      THREADS_FOR(c->entries, SUM_THREADS), BY_VALUE(shape), t->a.offsets, t->a.columns,
                      t->d.offsets, t->d.columns, t->a.values, t->d.values, t->alpha, t->beta, p.rows,
                      c->offsets.data, c->columns.data, c->values);
}

static plait_status count_tiles(plait_queue *q, const terms *t, spgemm_shape shape, tiling *p,
                                int64_t *entries)
{
    p->tiles = divide_up(t->a.entries + t->d.entries + t->rows, SUM_TILE);
    TRY(place_tiles(q, t, shape, NULL, p));
    TRY(scratch(q, &p->starts, p->tiles + 1, sizeof(int64_t)));
    TRY(gpu_launch(q, GPU_KERNEL("spadd", "count_tiles", t->type, t->wide),
                   BLOCKS_UP_TO(p->tiles, SUM_THREADS), BY_VALUE(shape), t->a.offsets, t->a.columns,
                   t->d.offsets, t->d.columns, p->tiles, p->rows, p->starts));
    return gpu_scan(q, p->starts, true, p->tiles, (index_array){p->starts, true, 0}, entries);
}

plait_status gpu_spadd(plait_queue *q, result_stage stage, const terms *t, sparse_result *c)
{
    chose(q, "merge path", "");
    if (stage == STAGE_VALUES)
        return revalue(q, t, c);
    const spgemm_shape shape = shape_of(t, c);
    tiling p;
    int64_t entries, is_wrong = 0;
    int32_t *wrong = NULL;
    TRY(count_tiles(q, t, shape, &p, &entries));
    if (stage == STAGE_FILL) {
        if (entries != c->entries)
            return wrong_offsets();
        TRY(scratch(q, &wrong, 1, sizeof *wrong));
        TRY(set_bytes(q, wrong, 0, sizeof *wrong));
    }
    TRY(set_entries(c, entries));
    if (stage == STAGE_WHOLE)
        TRY(allocate_entries(q, c, t->type, entries));
    if (c->offsets.data)
        TRY(gpu_launch(q, GPU_KERNEL("spadd", "merge_tiles", t->type, t->wide),
                       BLOCKS_UP_TO(p.tiles, SUM_THREADS), BY_VALUE(shape), t->a.offsets, t->a.columns,
                       t->d.offsets, t->d.columns, t->a.values, t->d.values, t->alpha, t->beta, p.tiles,
                       p.rows, p.starts, c->offsets.data, c->columns.data, c->values, wrong));
    if (wrong)
        TRY(fetch_index(q, wrong, false, 0, &is_wrong));
    return is_wrong ? wrong_offsets() : PLAIT_OK;
}
