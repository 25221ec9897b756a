#include "gpu/schedule.h"

#include "gpu/indices.h"
#include "gpu/scan.h"
#include "gpu/sort.h"

enum { THREADS = 256 };

static plait_status alloc_tasks(plait_queue *q, plan *p, const keyed_rows *r, schedule *s)
{
    if (s->tasks > INT32_MAX - 4096)
        return fail(PLAIT_UNSUPPORTED, "a's rows make %" PRId64 " tasks, but a GPU takes fewer than 2^31",
                    s->tasks);
    TRY(plan_alloc(q, p, &s->task_slots, s->tasks + 1, sizeof *s->task_slots));
    TRY(plan_alloc(q, p, &s->task_keys, s->tasks, sizeof *s->task_keys));
    if (r->parts)
        TRY(plan_alloc(q, p, &s->task_parts, s->tasks, sizeof *s->task_parts));
    return r->bands ? plan_alloc(q, p, &s->band_tasks, r->bands + 1, sizeof *s->band_tasks) : PLAIT_OK;
}

plait_status gpu_schedule(plait_queue *q, plan *p, const keyed_rows *r, schedule *s)
{
    uint32_t *slot_keys;
    int32_t *tasks_before;
    TRY(scratch(q, &slot_keys, r->rows, sizeof *slot_keys));
    TRY(scratch(q, &tasks_before, r->rows + 1, sizeof *tasks_before));
    TRY(plan_alloc(q, p, &s->slot_rows, r->rows, sizeof *s->slot_rows));
    TRY(gpu_sort(q, &(sorting){.count = r->rows,
                               .bits = r->stage_bits + SHIFT_BITS,
                               .keys = r->keys,
                               .sorted_keys = slot_keys,
                               .item_size = sizeof *s->slot_rows,
                               .sorted_items = s->slot_rows}));
    TRY(gpu_launch(q, PLAIN_KERNEL("schedule", "count_tasks"), THREADS_FOR(r->rows, THREADS), r->rows,
                   slot_keys, s->slot_rows, r->parts, tasks_before));
    TRY(gpu_scan(q, tasks_before, false, r->rows, from_zero(tasks_before, false), &s->tasks));
    TRY(alloc_tasks(q, p, r, s));
    return gpu_launch(q, PLAIN_KERNEL("schedule", "list_tasks"), THREADS_FOR(s->tasks, THREADS), r->rows,
                      s->tasks, r->band_shift, slot_keys, tasks_before, s->task_slots, s->task_keys,
                      s->task_parts, s->band_tasks);
}
