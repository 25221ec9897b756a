/* Checks of level 3 that batches and transposition share. */
#ifndef API_LEVEL3_H
#define API_LEVEL3_H

#include "api/check.h"
#include "ops/trsm.h"

/* check_factor, for one that the device may read late, and that must therefore lie outside the output. */
plait_status check_factor_for(plait_queue *q, const char *name, const plait_scalar *s, plait_type type,
                              const char *output_name, const plait_view *output, factor *out);

/* The lower or upper triangle of a square. */
plait_status check_triangle(const char *name, const plait_view *v);

/* a has as many columns as b has rows. */
plait_status check_depth(const plait_view *a, const plait_view *b);

/* The same, and c has their product's shape. */
plait_status check_product_shape(const gemm_problem *p);

#endif
