/* Checks of batches and groups against the oracle. */
#ifndef SUPPORT_BATCHES_H
#define SUPPORT_BATCHES_H

#include "support/dense.h"

typedef enum arrangement { SPACED, LISTED, REPEATED } arrangement;

/* Members side by side in one matrix. By rows they interleave; with padding, they have NaN around them. */
typedef struct operand {
    dense all;
    int64_t rows, cols, count;
    arrangement how;
    uint32_t flags;
} operand;

/* One group of either kind. A solve has no b. */
typedef struct group {
    operand a, b, c;
    number alpha, beta;
    plait_location where;
} group;

group random_products(plait_type type, int64_t m, int64_t n, int64_t k, int64_t count);
/* What must not be read of a is NaN. */
group random_solves(plait_type type, int64_t n, int64_t sides, int64_t count);
/* Under each method. A single group goes through the call for a batch. */
void check_groups(const group *groups, int count, bool solves);

#endif
