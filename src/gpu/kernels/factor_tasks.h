/* What the host and the kernels of a factorization agree on, beyond schedule_keys.h. Stages are levels.
 *
 * A row has a lane for each entry, and is cut from its end into parts of a warp's width. A hub, whose row has
 * very many entries left of the diagonal, has a part for each entry. */
#ifndef FACTOR_TASKS_H
#define FACTOR_TASKS_H

#include "schedule_keys.h"

enum { FACTOR_THREADS = 128, MEAN_SCALE = 4096, MOST_MAPPED_STEPS = 1024 };

/* Among the host's gpu_counters. All grow from zero, and are cleared when they are reported. */
enum {
    TICKETS_COUNTER,
    BROKEN_COUNTER,     /* The number of rows from the first that broke down on. */
    LONGEST_COUNTER,    /* The most entries that a row has left of the diagonal. */
    WIDEST_COUNTER,     /* And in all. */
    MEAN_COUNTER,       /* The mean left of it, in units of 1 / MEAN_SCALE. */
    CLOSE_COUNTER,      /* The number of rows that wait for one shortly before them. */
    FRONT_COUNTER = 32, /* The number of levels whose first task is done. It has a cache line of its own. */
};

/* Where a row's entries left of the diagonal end, from what find_diagonals gave it. */
#define strict_end(diagonal) ((diagonal) >= 0 ? (diagonal) : ~(diagonal))

typedef struct factor_shape {
    int32_t rows, base, tasks;
    int32_t lead; /* A warp starts polling when the level this far before its own is under way. */
    int32_t patience;
} factor_shape;

#endif
