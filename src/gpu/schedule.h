/* The order in which warps take the rows of a triangle. kernels/schedule_keys.h explains its terms. */
#ifndef GPU_SCHEDULE_H
#define GPU_SCHEDULE_H

#include "core/matrix.h"
#include "gpu/kernels/schedule_keys.h"

typedef struct schedule {
    int64_t tasks;
    int32_t *slot_rows;
    int32_t *task_slots; /* Where each task starts among the slots, and one more. */
    uint32_t *task_keys;
    int32_t *task_parts; /* Null if no row has several. */
    int32_t *band_tasks; /* Where each band starts among the tasks, and one more. */
} schedule;

typedef struct keyed_rows {
    int64_t rows;
    int stage_bits;
    const uint32_t *keys;
    const int32_t *parts; /* Of each row that takes a whole warp, or null for one each. */
    /* Stages that differ only in their last `band_shift` bits form a band. None may be empty. */
    int64_t bands;
    int band_shift;
} keyed_rows;

/* Its arrays go with the plan. It waits. */
plait_status gpu_schedule(plait_queue *q, plan *p, const keyed_rows *r, schedule *s);

#endif
