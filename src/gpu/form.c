#include "gpu/indices.h"
#include "gpu/scan.h"
#include "gpu/sort.h"
#include "ops/form_steps.h"

plait_status gpu_pack_rows(plait_queue *q, const plait_storage *s, int64_t *packed, int64_t *total)
{
    const int64_t rows = s->rows / s->block;
    TRY(gpu_launch(q, PLAIN_KERNEL("form", "measure_rows"), grid_over(q, rows),
                   INDICES(offsets_in(s, s->offsets)), s->ends, rows, packed));
    return gpu_scan(q, packed, true, rows, from_zero(packed, true), total);
}

plait_status gpu_list_entries(plait_queue *q, const entry_list *l)
{
    const list_arrays *a = &l->arrays;
    return gpu_launch(q, PLAIN_KERNEL("form", "list_entries"),
                      grid_over(q, max_of(l->shape.stored, l->shape.units)), BY_VALUE(l->shape),
                      INDICES(a->stored_rows), INDICES(a->stored_columns), INDICES(a->starts), a->packed.data,
                      INDICES(a->row_of), a->col_of.data, a->source_of.data, a->take_of);
}

/* By column unless they are in order, then by row. Each sort carries the other's keys as labels. */
plait_status gpu_sort_entries(plait_queue *q, const entry_list *l, void *offsets, void *columns, void *order)
{
    const int64_t count = l->shape.slots, size = index_size(l->wide), mark = scratch_mark(q);
    void *rows = l->arrays.row_of.data, *cols = l->arrays.col_of.data;
    sorting s = {.count = count, .wide = l->wide, .item_size = size, .keys = rows, .labels = cols};
    if (l->in_order) {
        TRY(scratch(q, &rows, count, size));
    } else {
        sorting by_column = s;
        by_column.bits = bits_for(l->shape.cols - 1);
        by_column.keys = cols;
        by_column.labels = rows;
        TRY(scratch(q, &by_column.sorted_keys, count, size));
        TRY(scratch(q, &by_column.sorted_labels, count, size));
        TRY(scratch(q, &by_column.sorted_items, count, size));
        TRY(gpu_sort(q, &by_column));
        s.keys = by_column.sorted_labels;
        s.labels = by_column.sorted_keys;
        s.items = by_column.sorted_items;
    }
    s.bits = bits_for(l->shape.rows);
    s.sorted_keys = rows;
    s.sorted_labels = columns;
    s.sorted_items = order;
    TRY(gpu_sort(q, &s));
    TRY(gpu_compress_indices(q, from_zero(rows, l->wide), count, from_zero(offsets, l->wide),
                             l->shape.rows + 1));
    scratch_release(q, mark);
    return PLAIT_OK;
}

/* `numbers` holds, for each entry and for the end, the merged entries before it. */
plait_status gpu_count_merged(plait_queue *q, merging *m)
{
    const csr *a = &m->from;
    TRY(scratch(q, &m->numbers, a->entries + 1, index_size(a->wide)));
    TRY(set_bytes(q, m->numbers, 0, a->entries * index_size(a->wide)));
    TRY(gpu_launch(q, PLAIN_KERNEL("form", "mark_heads"), grid_over(q, max_of(a->rows, a->entries)),
                   INDICES(part_of(a, a->offsets)), a->rows, a->columns, a->entries, m->numbers));
    return gpu_scan(q, m->numbers, a->wide, a->entries, part_of(a, m->numbers), &m->merged);
}

plait_status gpu_merge_entries(plait_queue *q, const merging *m)
{
    const csr *a = &m->from;
    return gpu_launch(q, PLAIN_KERNEL("form", "merge_entries"), grid_over(q, max_of(a->rows, a->entries)),
                      INDICES(part_of(a, a->offsets)), a->rows, a->columns, a->entries, m->numbers,
                      m->offsets, m->columns, m->runs);
}

plait_status gpu_count_cut(plait_queue *q, cutting *c)
{
    const csr *a = &c->from;
    TRY(gpu_launch(q, PLAIN_KERNEL("form", "measure_cut"), grid_over(q, a->rows), BY_VALUE(c->view),
                   INDICES(part_of(a, a->offsets)), a->columns, a->rows, a->cols, c->firsts, c->offsets));
    return gpu_scan(q, c->offsets, a->wide, a->rows, from_zero(c->offsets, a->wide), &c->entries);
}

plait_status gpu_cut_entries(plait_queue *q, const cutting *c)
{
    const csr *a = &c->from;
    TRY(gpu_expand_offsets(q, from_zero(c->offsets, a->wide), a->rows, from_zero(c->columns, a->wide),
                           c->entries));
    return gpu_launch(q, PLAIN_KERNEL("form", "cut_entries"), grid_over(q, c->entries), BY_VALUE(c->view),
                      INDICES(part_of(a, a->columns)), a->cols, c->firsts, c->offsets, c->entries, c->columns,
                      c->sources, c->takes);
}

/* `notes` holds each entry's row, and then for each entry and for the end the blocks that start before it. */
static void *numbers_in(const blocking *b)
{
    return (char *)b->notes + b->from.entries * index_size(b->from.wide);
}

plait_status gpu_count_blocks(plait_queue *q, blocking *b)
{
    const csr *a = &b->from;
    TRY(scratch(q, &b->notes, 2 * a->entries + 1, index_size(a->wide)));
    TRY(gpu_expand_offsets(q, part_of(a, a->offsets), a->rows, part_of(a, b->notes), a->entries));
    TRY(gpu_launch(q, GPU_KERNEL("blocks", "mark_blocks", PLAIT_NO_TYPE, a->wide), grid_over(q, a->entries),
                   a->offsets, b->notes, a->columns, a->entries, b->side, numbers_in(b)));
    return gpu_scan(q, numbers_in(b), a->wide, a->entries, part_of(a, numbers_in(b)), &b->blocks);
}

plait_status gpu_place_entries(plait_queue *q, const blocking *b)
{
    const csr *a = &b->from;
    return gpu_launch(q, GPU_KERNEL("blocks", "place_entries", PLAIT_NO_TYPE, a->wide),
                      grid_over(q, max_of(a->entries, a->rows / b->side)), a->offsets, a->rows / b->side,
                      b->notes, a->columns, a->entries, b->side, b->by_column, numbers_in(b), b->offsets,
                      b->columns, INDICES(b->places));
}

plait_status gpu_gather(plait_queue *q, const gathering *g)
{
    if (!g->runs && !g->sources && !g->takes && !g->conjugated)
        return copy_bytes(q, g->to, g->from, g->count * size_of(g->type));
    return gpu_launch(q, GPU_KERNEL("gather", "gather", g->type, g->wide),
                      THREADS_FOR(divide_up(g->count, INDEX_ITEMS), INDEX_THREADS), g->count, g->runs,
                      g->sources, g->takes, g->from, g->conjugated, g->to);
}
