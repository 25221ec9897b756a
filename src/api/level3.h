/* The checks of one gemm's and one trsm's arguments, which batches share. Both call check_type. */
#ifndef API_LEVEL3_H
#define API_LEVEL3_H

#include "api/check.h"
#include "ops/trsm.h"

/* Checks and normalises the views that the caller put in *p, and sets its factors. c's flags must be among
 * `c_allowed`: 0, or PLAIT_DIAGONAL to admit a triangle. */
plait_status check_gemm(plait_queue *q, const plait_scalar *alpha, const plait_scalar *beta,
                        uint32_t c_allowed, gemm_problem *p);

/* The same for a triangle and its right sides. */
plait_status check_trsm(plait_queue *q, const plait_scalar *alpha, trsm_problem *p);

#endif
