/* The analysis of a triangle on a GPU: find the levels, sort the rows by them, and copy the pattern. */
#include "gpu/levels.h"
#include "gpu/scan.h"
#include "gpu/sort.h"
#include "gpu/spsv.h"

#include "gpu/kernels/spsv_tasks.h"

enum { THREADS = 256, MOST_LEVELS = 1 << (31 - SHIFT_BITS) };

#define LAYOUT_KERNEL(name, l) GPU_KERNEL("spsv_layout", name, PLAIT_FLOAT, (l)->wide_positions)

/* Workspace with an element for each row or slot. */
typedef struct draft {
    void *lengths;
    uint32_t *slot_keys;
    int32_t *row_slots, *tasks_before;
} draft;

static plait_status sort_rows(plait_queue *q, const triangle *t, layout *l, draft *d)
{
    int32_t *row_levels;
    uint32_t *row_keys;
    TRY(scratch(q, &d->lengths, l->rows, index_size(t->pattern.wide)));
    TRY(scratch(q, &d->slot_keys, l->rows, sizeof *d->slot_keys));
    TRY(scratch(q, &row_keys, l->rows, sizeof *row_keys));
    TRY(plan_alloc(q, &l->plan, &l->slot_rows, l->rows, sizeof *l->slot_rows));
    TRY(gpu_row_levels(q, &t->pattern, t->side, &row_levels, d->lengths, &l->levels));
    if (l->levels > MOST_LEVELS)
        return fail(PLAIT_UNSUPPORTED, "a has %" PRId64 " levels, but a GPU solves at most %d", l->levels,
                    MOST_LEVELS);
    TRY(gpu_launch(q, LAYOUT_KERNEL("make_keys", l), THREADS_FOR(l->rows, THREADS), l->rows, t->pattern.wide,
                   row_levels, d->lengths, row_keys));
    d->row_slots = row_levels; /* Which are not needed again. */
    return gpu_sort(q, &(sorting){.count = l->rows,
                                  .bits = bits_for(l->levels - 1) + SHIFT_BITS,
                                  .keys = row_keys,
                                  .sorted_keys = d->slot_keys,
                                  .item_size = sizeof *l->slot_rows,
                                  .sorted_items = l->slot_rows});
}

static plait_status count_slots(plait_queue *q, const triangle *t, layout *l, draft *d)
{
    TRY(scratch(q, &d->tasks_before, l->rows + 1, sizeof *d->tasks_before));
    TRY(plan_alloc(q, &l->plan, &l->offsets, l->rows + 1, index_size(l->wide_positions)));
    TRY(gpu_launch(q, LAYOUT_KERNEL("count_slots", l), THREADS_FOR(l->rows, THREADS), l->rows,
                   t->pattern.wide, d->slot_keys, l->slot_rows, d->lengths, d->row_slots, l->offsets,
                   d->tasks_before));
    TRY(gpu_scan(q, d->tasks_before, false, l->rows, (index_array){d->tasks_before, false, 0}, &l->tasks));
    return gpu_scan(q, l->offsets, l->wide_positions, l->rows,
                    (index_array){l->offsets, l->wide_positions, 0}, &l->entries);
}

static plait_status list_tasks(plait_queue *q, layout *l, const draft *d)
{
    TRY(plan_alloc(q, &l->plan, &l->level_tasks, l->levels + 1, sizeof *l->level_tasks));
    TRY(plan_alloc(q, &l->plan, &l->task_slots, l->tasks + 1, sizeof *l->task_slots));
    TRY(plan_alloc(q, &l->plan, &l->task_keys, l->tasks, sizeof *l->task_keys));
    return gpu_launch(q, LAYOUT_KERNEL("list_tasks", l), THREADS_FOR(l->rows, THREADS), l->rows, d->slot_keys,
                      d->tasks_before, l->task_slots, l->task_keys, l->level_tasks);
}

static plait_status list_entries(plait_queue *q, const triangle *t, layout *l, const draft *d)
{
    const csr *a = &t->pattern;
    TRY(plan_alloc(q, &l->plan, &l->awaits, l->entries, sizeof *l->awaits));
    TRY(plan_alloc(q, &l->plan, &l->sources, l->entries, index_size(l->wide_positions)));
    if (l->entries == 0)
        return PLAIT_OK;
    TRY(gpu_expand_offsets(q, (index_array){l->offsets, l->wide_positions, 0}, l->rows,
                           (index_array){l->awaits, false, 0}, l->entries));
    return gpu_launch(q, LAYOUT_KERNEL("list_entries", l), THREADS_FOR(l->entries, THREADS), l->entries,
                      (int)t->side, a->base, a->wide, a->offsets, a->columns, t->sources, l->slot_rows,
                      d->row_slots, l->offsets, l->awaits, l->sources);
}

static plait_status lay_out(plait_queue *q, plan *p, const triangle *t)
{
    layout *l = (layout *)p;
    draft d;
    l->rows = t->pattern.rows;
    l->wide_positions = t->wide_positions;
    TRY(sort_rows(q, t, l, &d));
    TRY(count_slots(q, t, l, &d));
    TRY(list_tasks(q, l, &d));
    return list_entries(q, t, l, &d);
}

static plait_status build_layout(plait_queue *q, plan *p, const void *context)
{
    const operand *a = context;
    TRY(check_row_count(a->rows));
    return build_from_triangle(q, p, *a, lay_out);
}

const plan_kind layout_kind = {sizeof(layout), build_layout, NULL};
