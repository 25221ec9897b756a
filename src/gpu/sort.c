/* From the lowest digit to the highest. No block waits for another, so it runs on every device. */
#include "gpu/indices.h"
#include "gpu/sort.h"

enum {
    FEW_TILES = 128, /* Blocks sum a table of this many in less time than another launch takes. */
    SHORT_ITEMS = 4, /* Entries a thread. Short tiles spread few entries over the device, */
    LONG_ITEMS = 16, /* and long ones write longer runs. */
    LONG_TILE_BYTES = 48 << 10
};

typedef struct sort_job {
    int items;
    int64_t tiles;
    void *table, *totals;
} sort_job;

static plait_status sort_by_digit(plait_queue *q, const sort_job *j, const sorting *s, int shift, int bits)
{
    const int mask = (1 << bits) - 1, word_size = word_size_for(s->item_size, s->items, s->sorted_items);
    const gpu_grid grid =
        BLOCKS(j->totals ? min_of(j->tiles, 3 * resident_blocks(q, DIGITS)) : j->tiles, DIGITS);
    TRY(gpu_launch(q, GPU_KERNEL("sort", "count_digits", PLAIT_NO_TYPE, s->wide, j->items), grid, s->gate,
                   s->count, s->keys, shift, mask, j->table, j->totals != NULL));
    if (j->totals)
        TRY(gpu_launch(q, GPU_KERNEL("sort", "sum_digits", PLAIT_NO_TYPE, s->wide, j->items),
                       BLOCKS(mask + 1, DIGITS), s->gate, s->count, j->table, j->totals));
    return gpu_launch(q, GPU_KERNEL("sort", "move_entries", PLAIT_NO_TYPE, s->wide, j->items), grid, s->gate,
                      s->count, shift, mask, j->table, j->totals, s->keys, s->sorted_keys, s->labels,
                      s->sorted_labels, s->marks, s->offset_base, s->label_base, s->items, s->sorted_items,
                      s->item_size / word_size, word_size);
}

static plait_status plan_sort(plait_queue *q, const sorting *s, sort_job *j)
{
    const gpu_facts *facts = gpu_facts_of(q);
    const bool fills_device = s->count >= (int64_t)facts->units * DIGITS * LONG_ITEMS;
    j->items = fills_device && facts->shared_bytes >= LONG_TILE_BYTES && !facts->emulated_warps ? LONG_ITEMS
                                                                                                : SHORT_ITEMS;
    j->tiles = divide_up(s->count, j->items * DIGITS);
    TRY(scratch(q, &j->table, j->tiles * DIGITS, index_size(s->wide)));
    return j->tiles > FEW_TILES ? scratch(q, &j->totals, DIGITS, index_size(s->wide)) : PLAIT_OK;
}

/* Passes write to the outputs and to spare arrays in turn, so that the last writes the outputs. */
plait_status gpu_sort(plait_queue *q, const sorting *s)
{
    if (s->count == 0)
        return PLAIT_OK;
    const int64_t mark = scratch_mark(q), size = index_size(s->wide);
    const int passes = (int)max_of(divide_up(s->bits, DIGIT_BITS), 1);
    sort_job j = {0};
    TRY(plan_sort(q, s, &j));
    void *keys[2] = {s->sorted_keys}, *labels[2] = {s->sorted_labels}, *items[2] = {s->sorted_items};
    if (passes > 1)
        TRY(scratch(q, &keys[1], s->count, size));
    if (passes > 2 && !keys[0])
        TRY(scratch(q, &keys[0], s->count, size));
    if (passes > 1 && s->labels)
        TRY(scratch(q, &labels[1], s->count, size));
    if (passes > 1 && s->item_size)
        TRY(scratch(q, &items[1], s->count, s->item_size));
    sorting pass = *s;
    for (int left = passes - 1, shift = 0; left >= 0; left--) {
        const int bits = (s->bits - shift) / (left + 1);
        pass.sorted_keys = left ? keys[left % 2] : s->sorted_keys;
        pass.sorted_labels = labels[left % 2];
        pass.sorted_items = items[left % 2];
        TRY(sort_by_digit(q, &j, &pass, shift, bits));
        pass.keys = pass.sorted_keys;
        pass.labels = s->labels ? pass.sorted_labels : NULL;
        pass.items = pass.sorted_items;
        pass.marks = NULL;
        shift += bits;
    }
    scratch_release(q, mark);
    return PLAIT_OK;
}
