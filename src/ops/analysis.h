/* What plait_analyse and plait_optimize ask of each operation. */
#ifndef OPS_ANALYSIS_H
#define OPS_ANALYSIS_H

#include "core/matrix.h"

typedef struct analysis {
    operand a;       /* Checked; it may be empty. It has values if `calls` is positive. */
    int64_t columns; /* Of the dense operand. */
    int64_t calls;   /* Expected; 0 if no values may be copied. */
} analysis;

plait_status analyse_spmv(plait_queue *q, const analysis *request);
plait_status analyse_spmm(plait_queue *q, const analysis *request);
plait_status analyse_solve(plait_queue *q, const analysis *request);

#endif
