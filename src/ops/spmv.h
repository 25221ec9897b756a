/* y = alpha a x + beta y, checked. */
#ifndef OPS_SPMV_H
#define OPS_SPMV_H

#include "ops/analysis.h"

typedef struct spmv_problem {
    operand a;
    factor alpha, beta;
    vector x, y;
} spmv_problem;

/* The product of any checked operands, on any device. */
plait_status spmv(plait_queue *q, const spmv_problem *p);

/* In these, the operand has rows and columns, and alpha is not known to be zero. */
plait_status cpu_spmv(plait_queue *q, const spmv_problem *p);
plait_status gpu_spmv(plait_queue *q, const spmv_problem *p);
plait_status gpu_spmv_once(plait_queue *q, const spmv_problem *p); /* As gpu_multiply_once. */
plait_status cpu_analyse_spmv(plait_queue *q, const analysis *request);
plait_status gpu_analyse_spmv(plait_queue *q, const analysis *request);

#endif
