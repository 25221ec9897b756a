/* Lays a triangle's rows out in level order, as spsv_tasks.h describes.
 * Compiled per: index.
 *
 * `idx` is the width of the plan's positions. The triangle's own indices may be `wide` all the same. */
#include "dialect.h"
#include "spsv_tasks.h"

ALWAYS_INLINE int64_t index_at(GLOBAL const void *array, int wide, int64_t i)
{
    return wide ? ((GLOBAL const int64_t *)array)[i] : ((GLOBAL const int32_t *)array)[i];
}

KERNEL(256)
void make_keys(int rows, int wide, GLOBAL const int *levels, GLOBAL const void *lengths,
               GLOBAL uint32_t *keys)
{
    FOR_EACH_THREAD(i, rows) {
        const int64_t length = index_at(lengths, wide, i);
        int shift = 0;
        while ((1 << shift) < WARP && (HELD_ENTRIES << shift) < length)
            shift++;
        keys[i] = (uint32_t)levels[i] << SHIFT_BITS | shift;
    }
}

/* The first slot with the key of this one, by doubling steps and then halving them. */
ALWAYS_INLINE int first_with_key(GLOBAL const uint32_t *keys, int slot)
{
    const uint32_t key = keys[slot];
    int64_t stride = 1;
    for (; stride <= slot && keys[slot - stride] == key; stride *= 4)
        slot -= stride;
    for (stride /= 2; stride > 0; stride /= 2)
        if (stride <= slot && keys[slot - stride] == key)
            slot -= stride;
    return slot;
}

/* Gives each slot its number of entries, and a one if it starts a task. */
KERNEL(256)
void count_slots(int rows, int wide, GLOBAL const uint32_t *keys, GLOBAL const int *slot_rows,
                 GLOBAL const void *lengths, GLOBAL int *row_slots, GLOBAL idx *counts, GLOBAL int *starts)
{
    FOR_EACH_THREAD(slot, rows) {
        const int row = slot_rows[slot];
        row_slots[row] = (int)slot;
        counts[slot] = (idx)index_at(lengths, wide, row);
        starts[slot] = ((slot - first_with_key(keys, (int)slot)) & ((WARP >> shift_in(keys[slot])) - 1)) == 0;
    }
}

/* tasks_before has an element for each slot, and one more. */
KERNEL(256)
void list_tasks(int rows, GLOBAL const uint32_t *keys, GLOBAL const int *tasks_before, GLOBAL int *task_slots,
                GLOBAL uint32_t *task_keys, GLOBAL int *level_tasks)
{
    FOR_EACH_THREAD(slot, rows) {
        const int task = tasks_before[slot], next = tasks_before[slot + 1], level = level_in(keys[slot]);
        if (next > task) {
            task_slots[task] = (int)slot;
            task_keys[task] = keys[slot];
            if (slot == 0 || level_in(keys[slot - 1]) != level)
                level_tasks[level] = task;
        }
        if (slot == rows - 1) {
            task_slots[next] = rows;
            level_tasks[level + 1] = next;
        }
    }
}

/* `awaits` starts as the slot that each entry belongs to. An upper row is listed backwards, so that the
 * entries nearest the diagonal, whose results tend to come last, are last. */
KERNEL(256)
void list_entries(int64_t entries, int side, int base, int wide, GLOBAL const void *row_offsets,
                  GLOBAL const void *columns, GLOBAL const void *row_sources, GLOBAL const int *slot_rows,
                  GLOBAL const int *row_slots, GLOBAL const idx *offsets, GLOBAL int *awaits,
                  GLOBAL idx *sources)
{
    FOR_EACH_THREAD(k, entries) {
        const int slot = awaits[k], row = slot_rows[slot];
        const int64_t n = k - offsets[slot];
        const int64_t from =
            (side > 0 ? index_at(row_offsets, wide, row + 1) - 1 - n : index_at(row_offsets, wide, row) + n) -
            base;
        awaits[k] = row_slots[index_at(columns, wide, from) - base];
        sources[k] = (idx)(row_sources ? index_at(row_sources, wide, from) : from);
    }
}
