/* Row interchanges, checked. */
#ifndef OPS_LASWP_H
#define OPS_LASWP_H

#include "core/queue.h"

/* Row i of a is swapped with row pivots[i] - base, plus i if they are relative. Neither operand is empty. */
typedef struct laswp_problem {
    plait_view a;
    vector pivots;
    bool wide, relative, backwards;
    int base;
} laswp_problem;

plait_status cpu_laswp(plait_queue *q, const laswp_problem *p);
plait_status gpu_laswp(plait_queue *q, const laswp_problem *p);

#endif
