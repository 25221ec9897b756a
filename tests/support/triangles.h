/* Checks of dense triangular solves and products, and of row interchanges. */
#ifndef SUPPORT_TRIANGLES_H
#define SUPPORT_TRIANGLES_H

#include "support/dense.h"

/* Well conditioned, with NaN wherever it must not be used. */
dense dense_triangle(plait_type type, int64_t n, layout l, uint32_t flags);
/* trsm or trmm under each method, with a random view, layouts and alpha. It frees all fixtures. */
void check_triangle(plait_type type, int64_t n, int64_t sides, bool multiply);

void swap_model_rows(expectation e, int64_t i, int64_t other);
/* `count` random interchanges, and then the same backwards, which undoes them. */
void check_laswp(dense a, int64_t count);

#endif
