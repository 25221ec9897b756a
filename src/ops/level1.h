/* Level 1, checked and normalised. */
#ifndef OPS_LEVEL1_H
#define OPS_LEVEL1_H

#include "core/queue.h"

typedef enum map_kind {
    MAP_AXPBY, /* y = alpha x + beta y. A zero factor's operand is not read, and a one does not multiply. */
    MAP_SCALE, /* y *= alpha, even by zero. */
    MAP_DIVIDE,
    MAP_FILL,
    MAP_COPY,
    MAP_SWAP
} map_kind;

/* Element i of line j is at data[i * stride + j * step]. It is never empty, and y's stride is the shorter of
 * its two. Kinds that have no x see y in its place. */
typedef struct map_problem {
    map_kind kind;
    plait_type type;
    factor alpha, beta;
    vector x, y;
    int64_t lines, x_step, y_step;
} map_problem;

typedef enum reduce_kind { REDUCE_DOT, REDUCE_NRM2, REDUCE_ASUM, REDUCE_IAMAX } reduce_kind;

/* The vectors may be empty. A dot product conjugates each vector that says so; the others have no y. */
typedef struct reduce_problem {
    reduce_kind kind;
    plait_type type;
    vector x, y;
    void *result;
    plait_type result_type;
    bool result_on_host;
} reduce_problem;

plait_status cpu_map(plait_queue *q, const map_problem *p);
plait_status gpu_map(plait_queue *q, const map_problem *p);
plait_status cpu_reduce(plait_queue *q, const reduce_problem *p);
plait_status gpu_reduce(plait_queue *q, const reduce_problem *p);

/* Applies `kind` to checked views of one shape, which may be empty. */
plait_status map_views(plait_queue *q, map_kind kind, factor alpha, const plait_view *x, factor beta,
                       const plait_view *y);

/* y = beta y, without reading y if beta is zero: all that is left of a product when alpha is zero. */
static inline plait_status scale_output(plait_queue *q, factor beta, const plait_view *y)
{
    return map_views(q, MAP_AXPBY, real_factor(0), y, beta, y);
}

#endif
