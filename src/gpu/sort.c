/* From the lowest digit to the highest. No block waits for another, so it runs on every device. */
#include "gpu/sort.h"
#include "gpu/indices.h"

enum {
    FEW_TILES = 128, /* Blocks sum a table of this many in less time than another launch takes. */
    LONG_TILE = 4096,
    LONG_TILE_BYTES = 48 << 10,
    MANY_ENTRIES = 1 << 18
};

typedef struct sort_job {
    int digit_bits, items; /* A block has a thread for each digit, and a thread this many entries. */
    int passes;
    int64_t tiles;
    void *table, *totals;
} sort_job;

#define SORT_KERNEL(name) GPU_KERNEL("sort", name, PLAIT_NO_TYPE, s->wide, j->digit_bits, j->items)

static plait_status sort_by_digit(plait_queue *q, const sort_job *j, const sorting *s, int shift, int bits)
{
    const int digits = 1 << j->digit_bits;
    const int mask = (1 << bits) - 1, word_size = word_size_for(s->item_size, s->items, s->sorted_items);
    const gpu_grid grid =
        BLOCKS(j->totals ? min_of(j->tiles, 3 * resident_blocks(q, digits)) : j->tiles, digits);
    TRY(gpu_launch(q, SORT_KERNEL("count_digits"), grid, s->gate, s->count, s->keys, shift, mask, j->table,
                   j->totals != NULL));
    if (j->totals)
        TRY(gpu_launch(q, SORT_KERNEL("sum_digits"), BLOCKS(mask + 1, digits), s->gate, s->count, j->table,
                       j->totals));
    return gpu_launch(q, SORT_KERNEL("move_entries"), grid, s->gate, s->count, shift, mask, j->table,
                      j->totals, s->keys, s->sorted_keys, s->labels, s->sorted_labels, s->marks,
                      s->offset_base, s->label_base, s->items, s->sorted_items, s->item_size / word_size,
                      word_size);
}

/* Short tiles spread few entries over the device, and long ones write longer runs. Digits have a ninth bit
 * where that saves a pass. */
static plait_status plan_sort(plait_queue *q, const sorting *s, sort_job *j)
{
    const gpu_facts *facts = gpu_facts_of(q);
    const bool is_long = s->count >= max_of((int64_t)facts->units * LONG_TILE, MANY_ENTRIES) &&
                         facts->shared_bytes >= LONG_TILE_BYTES;
    j->digit_bits =
        is_long && facts->max_threads >= 1 << 9 && divide_up(s->bits, 9) < divide_up(s->bits, 8) ? 9 : 8;

    const int digits = 1 << j->digit_bits;
    j->items = is_long ? LONG_TILE / digits : 4;
    j->passes = (int)max_of(divide_up(s->bits, j->digit_bits), 1);
    j->tiles = divide_up(s->count, j->items * digits);
    TRY(scratch(q, &j->table, j->tiles * digits, index_size(s->wide)));
    return j->tiles > FEW_TILES ? scratch(q, &j->totals, digits, index_size(s->wide)) : PLAIT_OK;
}

/* Passes write to the outputs and to spare arrays in turn, so that the last writes the outputs. */
plait_status gpu_sort(plait_queue *q, const sorting *s)
{
    if (s->count == 0)
        return PLAIT_OK;
    const int64_t mark = scratch_mark(q), size = index_size(s->wide);
    sort_job j = {0};
    TRY(plan_sort(q, s, &j));
    const int passes = j.passes;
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
