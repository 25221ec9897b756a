/* Checks of ILU(0) and IC(0). The oracle multiplies the factors, which must give back the matrix on its
 * pattern. */
#ifndef SUPPORT_FACTORING_H
#define SUPPORT_FACTORING_H

#include "support/solving.h"

/* With a positive diagonal that dominates the matrix and the mirror images of its triangles. */
triplets definite(triplets t);
plait_sparse *new_factor(plait_sparse_view a, bool cholesky, const plait_pivoting *pivoting);
void assert_factors(triplets f, triplets given, bool cholesky);
/* As a new matrix and in place, where IC(0) leaves the upper triangle alone. Both give the same bits. */
void check_both_ways(triplets t, storing s, bool cholesky);

#endif
