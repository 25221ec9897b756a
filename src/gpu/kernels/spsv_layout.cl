/* Lays a triangle's rows out in the order of a schedule.
 * Compiled per: index.
 *
 * `idx` is the width of the plan's positions. The triangle's own indices may be `wide` all the same. */
#include "dialect.h"
#include "spsv_tasks.h"

ALWAYS_INLINE int64_t index_at(GLOBAL const void *array, int wide, int64_t i)
{
    return wide ? ((GLOBAL const int64_t *)array)[i] : ((GLOBAL const int32_t *)array)[i];
}

/* Where a row's n-th entry lies. An upper row is listed backwards, so that the diagonal is last, and before
 * it come the entries whose results tend to come last. */
ALWAYS_INLINE int64_t entry_of(GLOBAL const void *offsets, int wide, int base, int side, int64_t row,
                               int64_t n)
{
    return (side > 0 ? index_at(offsets, wide, row + 1) - 1 - n : index_at(offsets, wide, row) + n) - base;
}

/* A stage is a window, in the order of substitution, and then a level. `parts` may be null. */
KERNEL(256)
void make_keys(int rows, int side, int base, int wide, GLOBAL const void *offsets, GLOBAL const void *columns,
               int window, int level_bits, int64_t hub_length, int part_bits, GLOBAL const int *levels,
               GLOBAL const void *lengths, GLOBAL uint32_t *keys, GLOBAL int *parts, GLOBAL uint8_t *is_plain)
{
    FOR_EACH_THREAD(i, rows) {
        const int64_t whole = index_at(lengths, wide, i);
        int64_t length = whole;
        while (length > 0 &&
               index_at(columns, wide, entry_of(offsets, wide, base, side, i, length - 1)) - base == i)
            length--;
        is_plain[i] = length == whole - 1;
        int shift = 0;
        while (shift <= WARP_SHIFT && HELD_ENTRIES << shift < length)
            shift++;
        const int stage = (int)(side > 0 ? rows - 1 - i : i) / window << level_bits | levels[i];
        keys[i] = key_for(stage, shift > WARP_SHIFT ? LONG_SHIFT : shift);
        if (parts)
            parts[i] = length > hub_length ? 1 + (int)((length - 1) >> part_bits_for(length, part_bits)) : 1;
    }
}

/* A row becomes its complement unless it has exactly one entry on the diagonal. */
KERNEL(256)
void count_entries(int rows, int wide, GLOBAL int *slot_rows, GLOBAL const void *lengths,
                   GLOBAL const uint8_t *is_plain, GLOBAL int *row_slots, GLOBAL idx *counts)
{
    FOR_EACH_THREAD(slot, rows) {
        const int row = slot_rows[slot];
        row_slots[row] = (int)slot;
        counts[slot] = (idx)index_at(lengths, wide, row);
        if (!is_plain[row])
            slot_rows[slot] = ~row;
    }
}

/* `awaits` starts as the slot that each entry belongs to. */
KERNEL(256)
void list_entries(int64_t entries, int side, int base, int wide, GLOBAL const void *row_offsets,
                  GLOBAL const void *columns, GLOBAL const void *row_sources, GLOBAL const int *slot_rows,
                  GLOBAL const int *row_slots, GLOBAL const idx *offsets, GLOBAL int *awaits,
                  GLOBAL idx *sources)
{
    FOR_EACH_THREAD(k, entries) {
        const int slot = awaits[k], row = slot_rows[slot];
        const int64_t from = entry_of(row_offsets, wide, base, side, row < 0 ? ~row : row, k - offsets[slot]);
        awaits[k] = row_slots[index_at(columns, wide, from) - base];
        sources[k] = (idx)(row_sources ? index_at(row_sources, wide, from) : from);
    }
}
