/* The plan of a triangular solve on a GPU. */
#ifndef GPU_SPSV_H
#define GPU_SPSV_H

#include "gpu/schedule.h"
#include "ops/spsv.h"

enum { USUAL_THREADS = 512 };

/* The triangle as compressed rows in the order of a schedule, with its diagonal and without values. Its bands
 * are either levels, or windows: runs of neighbouring rows, each in level order and solved by one block. */
typedef struct layout {
    plan plan;
    schedule order;
    int64_t rows, entries, levels, bands;
    bool windowed;
    int64_t hub_length;
    int part_bits;
    int32_t *awaits; /* The slot of each entry's column. */
    bool wide_positions;
    void *offsets, *sources; /* Of each slot's entries, and of each entry among the stored values. */
} layout;

/* Its context is an operand. */
extern const plan_kind layout_kind;

#endif
