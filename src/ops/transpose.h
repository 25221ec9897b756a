/* Dense transposition, and the steps that each device supplies for it. */
#ifndef OPS_TRANSPOSE_H
#define OPS_TRANSPOSE_H

#include "ops/level1.h"

/* y = alpha x, for checked views of one shape that are disjoint or the same. */
static inline plait_status assign(plait_queue *q, factor alpha, const plait_view *x, const plait_view *y)
{
    return map_views(q, is_known(alpha, 1) ? MAP_COPY : MAP_AXPBY, alpha, x, real_factor(0), y);
}

/* The same for views that start at one address, and are not empty. */
plait_status assign_in_place(plait_queue *q, factor alpha, const plait_view *x, const plait_view *y);

/* to[j * to_pitch + i] = alpha from[i * from_pitch + j], for i < lines and j < length. Neither count is zero.
 * The two are disjoint, or else the same square. */
typedef struct transpose_problem {
    plait_type type;
    factor alpha;
    bool conjugated;
    int64_t lines, length;
    const void *from;
    void *to;
    int64_t from_pitch, to_pitch;
} transpose_problem;

plait_status cpu_transpose(plait_queue *q, const transpose_problem *p);
plait_status gpu_transpose(plait_queue *q, const transpose_problem *p);

#endif
