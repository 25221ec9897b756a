/* Groups sorted rows into tasks, as schedule_keys.h describes. */
#include "dialect.h"
#include "schedule_keys.h"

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

/* The number of tasks that start at each slot. */
KERNEL(256)
void count_tasks(int rows, GLOBAL const uint32_t *keys, GLOBAL const int *slot_rows,
                 GLOBAL const int *row_parts, GLOBAL int *counts)
{
    FOR_EACH_THREAD(slot, rows) {
        const int together = WARP >> shift_in(keys[slot]);
        if (together > 1)
            counts[slot] = ((slot - first_with_key(keys, (int)slot)) & (together - 1)) == 0;
        else
            counts[slot] = row_parts ? row_parts[slot_rows[slot]] : 1;
    }
}

/* tasks_before has an element for each slot, and one more. */
KERNEL(256)
void list_tasks(int rows, int tasks, int band_shift, GLOBAL const uint32_t *keys,
                GLOBAL const int *tasks_before, GLOBAL int *task_slots, GLOBAL uint32_t *task_keys,
                GLOBAL int *task_parts, GLOBAL int *band_tasks)
{
    FOR_EACH_THREAD(task, tasks) {
        int slot = 0;
        for (int left = rows; left > 1; left -= left / 2)
            slot += tasks_before[slot + left / 2] <= task ? left / 2 : 0;
        task_slots[task] = slot;
        task_keys[task] = keys[slot];
        if (task_parts)
            task_parts[task] = tasks_before[slot + 1] - 1 - (int)task;
        const int band = stage_in(keys[slot]) >> band_shift;
        const bool starts_band =
            task == tasks_before[slot] && (slot == 0 || stage_in(keys[slot - 1]) >> band_shift != band);
        if (band_tasks && starts_band)
            band_tasks[band] = (int)task;
        if (task == tasks - 1) {
            task_slots[tasks] = rows;
            if (band_tasks)
                band_tasks[band + 1] = tasks;
        }
    }
}
