/* The plan of a triangular solve on a GPU. kernels/spsv_tasks.h explains slots, keys and tasks. */
#ifndef GPU_SPSV_H
#define GPU_SPSV_H

#include "ops/spsv.h"

/* The triangle as compressed rows in level order, with its diagonal and without values. */
typedef struct layout {
    plan plan;
    int64_t rows, entries, levels, tasks;
    int32_t *level_tasks; /* Where each level starts among the tasks, and one more. */
    int32_t *task_slots;  /* Likewise, each task among the slots. */
    uint32_t *task_keys;
    int32_t *slot_rows;
    int32_t *awaits; /* The slot of each entry's column. */
    bool wide_positions;
    void *offsets, *sources; /* Of each slot's entries, and of each entry among the stored values. */
} layout;

/* Its context is an operand. */
extern const plan_kind layout_kind;

#endif
