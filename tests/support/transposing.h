/* Checks of dense transposition under each method. `turn` picks alpha, its place and a conjugation. */
#ifndef SUPPORT_TRANSPOSING_H
#define SUPPORT_TRANSPOSING_H

#include "support/dense.h"

void check_apart(plait_type type, int64_t m, int64_t n, layout from, layout to, int turn);

/* Two views that start at one element of an array. */
typedef struct sharing {
    int64_t rows, cols;                 /* Of a. */
    int64_t a_strides[2], b_strides[2]; /* Of rows, then of columns. */
} sharing;

/* Every element of the array is random, so that a write outside the two views shows. */
void check_in_place(plait_type type, sharing s, int turn);

#endif
