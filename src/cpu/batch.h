/* The kernels for batches, which also serve one small problem best. */
#ifndef CPU_BATCH_H
#define CPU_BATCH_H

#include "ops/batch.h"

/* Serves a batch_problem of one member, whose triangle is lower. Threads share its rows or columns. */
plait_status cpu_as_batch(plait_queue *q, bool solves, const factor *alpha, const factor *beta,
                          const plait_view *a, const plait_view *b, const plait_view *c);

#endif
