/* Sparse inputs: the user's files, the generated families, and matrices that races derive from them. */
#ifndef BENCH_MATRIX_H
#define BENCH_MATRIX_H

#include "turn.h"

/* Compressed rows from 0, sorted, with no duplicates. */
typedef struct matrix {
    int64_t rows, cols, entries;
    int64_t *offsets; /* These three are on the host. */
    int32_t *columns;
    void *values;          /* Of the race's type. */
    plait_storage storage; /* On the device, with the race's index width; trusted and sorted. */
    int64_t bytes;         /* Of the storage's arrays. */
    int block;             /* Unknowns a node: the matrix consists of full blocks with this side. */
} matrix;

typedef enum matrix_kind {
    GENERAL,  /* Random values, or on request a file's own. */
    DOMINANT, /* Square, with a full diagonal that dominates its rows: both triangles solve stably. */
    DEFINITE  /* The lower triangle and its conjugated mirror image, dominant and so positive definite. */
} matrix_kind;

/* The present file, or the present family at about scale * b->entries entries. It is made once for all races.
 */
const matrix *input_matrix(bench *b, matrix_kind kind, double scale);

/* Writes the columns of a row, in any order and with repeats, and returns how many: at most 2 * cols + 256.
 * Threads call it at once. */
typedef int64_t row_function(const void *context, int64_t row, int32_t *columns);

/* A matrix with random values. A race may change them before it calls place_matrix, which fills `storage`. */
matrix *build_matrix(bench *b, int64_t rows, int64_t cols, row_function *row_of, const void *context);
void place_matrix(bench *b, matrix *m);

/* The PLAIT_LOWER or PLAIT_UPPER triangle of m with its values, placed. */
const matrix *triangle_of(bench *b, const matrix *m, uint32_t triangle);

/* m in BSR form with row-major blocks of side m->block, on the device. */
plait_storage blocks_of(bench *b, const matrix *m);

/* Host indices as an array of the race's width on the device. */
void *device_indices(bench *b, const int64_t *indices, int64_t count);

/* A handle whose plans count as the turn's extra memory. */
plait_sparse *plait_handle(bench *b, plait_storage storage);

#endif
