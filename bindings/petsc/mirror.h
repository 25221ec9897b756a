/* Plait's handle on a SeqAIJ matrix. It is made at the first product, and follows the matrix from then on. */
#ifndef PETSC_MIRROR_H
#define PETSC_MIRROR_H

#include "plugin.h"

enum { SAMPLED_RUNS = 4, SAMPLED_LENGTH = 8 };

typedef struct mirror {
    plait_sparse *handle;
    snapshot seen;
    bool has_new_values; /* Though no counter says so. */

    /* Most rows of a parallel matrix's off-diagonal block are empty. Then the handle has only the others, and
     * these are their numbers, their offsets, and a vector of their length. Otherwise all are null. */
    PetscInt *rows, *offsets;
    PetscScalar *short_vector;
    PetscInt row_count; /* Of rows with entries. */

    /* For the matrix and for its transpose: the products so far, less the price of each change of values. */
    int credit[2];
    bool is_optimized[2], may_optimize;

    /* While either is optimized. */
    uint64_t digest;
    PetscScalar sample[SAMPLED_RUNS][SAMPLED_LENGTH];
} mirror;

/* The matrix's mirror, up to date for one more product. */
PetscErrorCode prepare_product(plait_queue *q, Mat a, bool transposed, mirror **m);

PetscErrorCode note_new_values(Mat a);

#endif
