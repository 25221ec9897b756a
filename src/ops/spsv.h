/* Triangular solves, checked and normalised. */
#ifndef OPS_SPSV_H
#define OPS_SPSV_H

#include "ops/analysis.h"
#include "ops/levels.h"

/* a x = alpha b. Nothing is empty, and a vector is one column. */
typedef struct solve_problem {
    operand a;
    factor alpha;
    plait_view b, x;
} solve_problem;

/* The first row of `a` whose entries on the diagonal sum to zero, or -1. With no rows, `a` has no arrays. */
typedef struct pivot_problem {
    csr a;
    void *result;
    bool wide_result, result_on_host;
} pivot_problem;

plait_status cpu_spsv(plait_queue *q, const solve_problem *p);
plait_status gpu_spsv(plait_queue *q, const solve_problem *p);
plait_status cpu_analyse_solve(plait_queue *q, const analysis *request);
plait_status gpu_analyse_solve(plait_queue *q, const analysis *request);
plait_status cpu_zero_pivot(plait_queue *q, const pivot_problem *p);
plait_status gpu_zero_pivot(plait_queue *q, const pivot_problem *p);

/* Refuses an operand that is no square triangle. */
plait_status check_solvable(operand a);

/* Where the operand's strict triangle lies, as viewed. */
static inline side side_of(operand a)
{
    const side stored = (a.flags & PLAIT_DIAGONAL) == PLAIT_DIAGONAL ? NEITHER
                        : a.flags & PLAIT_LOWER                      ? BELOW
                                                                     : ABOVE;
    return a.flags & PLAIT_TRANSPOSED ? -stored : stored;
}

/* The flags that a solve's plans depend on, which are their key. */
static inline uint32_t solve_key(operand a)
{
    return a.flags & (PLAIT_DIAGONAL | PLAIT_TRANSPOSED);
}

/* The rows of an operand as viewed, while a plan is made from them. They may hold duplicates and entries of
 * the other triangle, and on the CPU they may be unsorted. */
typedef struct triangle {
    operand view;
    csr pattern;
    side side;
    const void *sources; /* Where each entry lies among the stored values. Null if entry k lies at k. */
    bool wide_positions; /* Whether a plan needs 64 bits to count entries and stored values. */
} triangle;

/* Calls build(q, p, the triangle of a). A form made on the way is not kept, since the plan replaces it. */
plait_status build_from_triangle(plait_queue *q, plan *p, operand a,
                                 plait_status (*build)(plait_queue *, plan *, const triangle *));

#endif
