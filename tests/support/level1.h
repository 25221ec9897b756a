/* Checks of level 1 against the oracle. */
#ifndef SUPPORT_LEVEL1_H
#define SUPPORT_LEVEL1_H

#include "support/dense.h"

typedef enum map_call { AXPY, AXPBY, SCAL, RSCAL, COPY, SWAP, FILL, MAP_CALLS } map_call;

/* One call with random factors. x and y may be the same operand. */
void check_map(map_call which, dense x, dense y, plait_location location, bool conjugate);

typedef plait_status pair_reduction(plait_queue *, plait_view, plait_view, plait_scalar);
typedef plait_status reduction(plait_queue *, plait_view, plait_scalar);

number reduce_pair(pair_reduction *f, plait_view x, plait_view y, plait_location location);
double reduce(reduction *f, plait_view x, plait_location location);
/* Every reduction of two columns. */
void check_reductions(dense x, dense y, plait_location location);

#endif
