/* Transposition by a radix sort that carries rows and values along. Most square matrices have a symmetric
 * pattern, so "mirror" is tried first; the sort is queued all the same, behind a gate that only a failure
 * opens, so that the host need not wait to learn which it is. */
#include "ops/regroup.h"
#include "gpu/indices.h"
#include "gpu/sort.h"

static plait_status try_mirror(plait_queue *q, const regrouping *r, void *marks, uint32_t *failed)
{
    const csr *a = &r->a;
    const int word_size = word_size_for(r->item_size, a->values, r->items);

    const int64_t tiles = divide_up(a->entries, INDEX_THREADS * MIRROR_ITEMS);
    const int each = tiles < 4 * resident_blocks(q, INDEX_THREADS)
                         ? 1
                         : 2; /* More would spread the rows in use beyond the cache. */
    TRY(gpu_launch(q, GPU_KERNEL("regroup", "prepare", PLAIT_NO_TYPE, a->wide), grid_over(q, a->rows),
                   INDICES(part_of(a, a->offsets)), a->rows, a->entries, a->columns, marks, failed));
    return gpu_launch(q, GPU_KERNEL("regroup", "mirror", PLAIT_NO_TYPE, a->wide),
                      BLOCKS(divide_up(tiles, each), INDEX_THREADS), a->rows, a->entries, each, a->offsets,
                      marks, a->columns, a->base, a->values, r->item_size / word_size, word_size, r->offsets,
                      r->indices, r->items, r->base, failed);
}

plait_status gpu_regroup(plait_queue *q, const regrouping *r)
{
    const csr *a = &r->a;
    const int64_t mark = scratch_mark(q);
    const bool mirrors = a->rows == a->cols && (!r->names_method || takes(q, "mirror", true));
    if (r->names_method)
        chose(q, mirrors ? "mirror" : "sort",
              mirrors ? "square; it sorts if the pattern is not symmetric" : "");
    uint32_t *failed = NULL;
    void *marks = NULL, *columns = NULL;
    if (mirrors)
        TRY(scratch(q, &failed, 1, sizeof *failed));
    TRY(scratch(q, &columns, a->entries, index_size(a->wide)));
    TRY(alloc_marks(q, &marks, a->entries, a->wide));
    TRY(mirrors ? try_mirror(q, r, marks, failed)
                : gpu_mark_rows(q, part_of(a, a->offsets), a->rows, a->entries, marks));
    const sorting by_column = {.count = a->entries,
                               .bits = bits_for(a->cols - 1 + a->base),
                               .wide = a->wide,
                               .keys = a->columns,
                               .sorted_keys = columns,
                               .item_size = r->item_size,
                               .items = a->values,
                               .sorted_items = r->items,
                               .labels = a->offsets,
                               .sorted_labels = r->indices,
                               .marks = marks,
                               .offset_base = a->base,
                               .label_base = r->base,
                               .gate = failed};
    TRY(gpu_sort(q, &by_column));
    TRY(gpu_compress_if(q, failed, part_of(a, columns), a->entries,
                        (index_array){r->offsets, a->wide, r->base}, a->cols));
    scratch_release(q, mark);
    return PLAIT_OK;
}
