/* Passes over arrays of indices. */
#ifndef CPU_KERNELS_INDICES_H
#define CPU_KERNELS_INDICES_H

#include "ops/indices.h"

/* The smallest and largest of some indices, and how many are no larger than the one before. */
typedef struct index_survey {
    int64_t least, most, descents;
} index_survey;

/* The index axis is the width of `indices`, `to` and `order`. */
typedef struct index_kernels {
    /* The piece is not empty. */
    index_survey (*survey)(const void *indices, range piece);
    /* Among the offsets in a piece: the first that is below the one before it, or the piece's end. */
    int64_t (*first_decrease)(const void *indices, range piece);
    /* The descents that lie at the start of one of these rows. */
    int64_t (*descents_at_starts)(const void *indices, index_array offsets, range rows);
    void (*copy)(index_array from, index_array to, range piece);
    /* to[0], to[1] and so on get the rows of the positions, from `base`. Rows before `row` hold none of them.
     * Returns the row of the last. */
    int64_t (*expand)(index_array offsets, int64_t row, range positions, void *to, int base);
    void (*compress)(index_array indices, int64_t count, index_array offsets, range rows);
    void (*permute)(const permutation *p, range piece);
    /* Sorts the columns of each row stably, and `order` with them. The spares are as long as those two. */
    void (*sort_rows)(const void *offsets, range rows, void *columns, void *order, void *spare_columns,
                      void *spare_order);
} index_kernels;

const index_kernels *index_kernels_for(const plait_queue *q, bool wide);

#endif
