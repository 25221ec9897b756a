/* A dense product sampled at a sparse pattern, checked and normalised. */
#ifndef OPS_SDDMM_H
#define OPS_SDDMM_H

#include "core/matrix.h"

plait_status sddmm(plait_queue *q, factor alpha, const plait_view *a, const plait_view *b, factor beta,
                   operand c);

/* For entry k of the pattern, at (i, j): v = alpha sum(left(i, :) right(j, :)) + beta v, where v is
 * values[sources[k]]. The pattern has entries. */
typedef struct sddmm_problem {
    csr pattern;
    operand source;       /* Whose pattern that is. Plans are kept under it. */
    const void *sources;  /* Null if sources[k] is k. */
    const uint8_t *takes; /* Null, or not zero for entries to pass over. */
    void *values;
    bool conjugated; /* v is the stored value's conjugate. */
    factor alpha, beta;
    plait_view left, right; /* Either may be conjugated. They have no columns if alpha is known to be zero. */
} sddmm_problem;

plait_status cpu_sddmm(plait_queue *q, const sddmm_problem *p);
plait_status gpu_sddmm(plait_queue *q, const sddmm_problem *p);

#endif
