/* Plait steps through one dimension of a batch, or two of a copy. A nest fits the leading dimensions of any
 * arrays to that: it broadcasts them, merges those that it can, and loops over the shortest of the rest. */
#ifndef PYTHON_NEST_H
#define PYTHON_NEST_H

#include "call.h"

enum { MAX_NESTED = 3 };

typedef struct axis {
    int64_t length, strides[MAX_NESTED];
} axis;

typedef struct nest {
    const operand *operands[MAX_NESTED]; /* The output is the last, and has all the others' dimensions. */
    int count;
    int inner, axis_count;
    axis axes[MAX_DIMS]; /* The longest first. The first `inner` are left to Plait. */
    int64_t steps;       /* Of the loop over the others. */
} nest;

/* Completes a nest whose operands, count and `inner` are set. The last `trailing` dimensions are no part of
 * it. */
bool plan_nest(call *c, nest *n, int trailing);

/* An operand's view_of at a step of the loop. */
plait_view nested_view(const nest *n, int index, int64_t step);

static inline plait_batch nested_batch(const nest *n, int index, int64_t step)
{
    return plait_spaced(nested_view(n, index, step), n->axes[0].strides[index]);
}

/* Sets all but the last two dimensions of the result of two batches, and returns its number of dimensions. */
int broadcast_shape(const operand *a, const operand *b, int64_t *shape);

#endif
