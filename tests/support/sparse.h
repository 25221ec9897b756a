/* Sparse operands for tests. The model is a list of triplets, in any order and perhaps with duplicates; it
 * can be stored on the device in every way that Plait accepts. */
#ifndef SUPPORT_SPARSE_H
#define SUPPORT_SPARSE_H

#include "support/dense.h"

typedef struct triplet {
    int64_t row, col;
    number value;
} triplet;

typedef struct triplets {
    plait_type type;
    int64_t rows, cols, count, capacity;
    triplet *at;
} triplets;

/* ---- Models. Each function but triplets_add makes a new one. ---- */

triplets triplets_empty(plait_type type, int64_t rows, int64_t cols);
void triplets_add(triplets *t, int64_t row, int64_t col, number value);
/* The elements that are not zero of a matrix listed by rows. */
triplets triplets_of(plait_type type, int64_t rows, int64_t cols, const number *values);
triplets triplets_filled(plait_type type, int64_t rows, int64_t cols, number value);

typedef enum pattern_kind {
    SCATTERED, /* Uniform columns, and some empty rows. */
    BANDED,    /* A few diagonals with a few holes, as in a stencil. */
    SKEWED,    /* Mostly short rows; a few rows and one column nearly full. */
    BLOCKED,   /* Dense 3 x 3 blocks near the diagonal. */
    PATTERN_KINDS
} pattern_kind;

/* Random values in sorted rows of about `per_row` entries, with no duplicates. */
triplets triplets_random(plait_type type, int64_t rows, int64_t cols, int64_t per_row, pattern_kind kind);
/* Nearly the same matrix in a random order, with some entries split in two. */
triplets triplets_jumbled(triplets t);
/* Sorted by row and column, with duplicates summed. */
triplets triplets_merged(triplets t);
/* With a diagonal that outweighs the rest of each row and column, so that its triangles solve stably. */
triplets triplets_dominant(triplets t);
/* `copies` of t down a diagonal: a small case at a size that reaches the threaded and GPU paths. */
triplets triplets_repeated(triplets t, int64_t copies);
/* The matrix that a sparse view with these flags stands for. */
triplets triplets_viewed(triplets t, uint32_t flags);

/* The same as a dense matrix on the host, with duplicates summed. */
dense densified(triplets t, uint32_t flags);

/* alpha a b + beta c, under the rule that a zero factor's operands are not read. */
expectation expect_sparse_product(number alpha, triplets a, dense b, number beta, dense c);

/* ---- On the device ---- */

/* All zero means validated CSR with base 0 and 32-bit indices. */
typedef struct storing {
    plait_format format;
    int base;
    bool wide_offsets, wide_indices;
    int64_t block;  /* For BSR; it must divide the sizes. */
    bool with_ends; /* Rows lie backwards, with poisoned gaps between them. */
    uint32_t flags;
    bool jumbled_blocks; /* BSR's blocks come in any order, and some twice. */
} storing;

/* Ways of storing that between them use every feature. Their blocks divide 6. */
extern const storing all_storings[10];
/* Views that between them use every flag, plain and transposed first. The mirrored ones need a square matrix.
 */
extern const uint32_t all_view_flags[14];

typedef struct sparse {
    plait_sparse *handle;
    plait_storage storage;
    triplets model;  /* What is stored, with the zeros that fill BSR blocks. */
    int64_t *places; /* Where in the array of values each triplet lies. */
} sparse;

/* Entries keep the model's order within each row. */
sparse sparse_store(triplets t, storing s);
/* Sends the model's values to the device after a test has changed them. It tells Plait nothing. */
void sparse_upload(sparse a);
/* The entries of any matrix on the queue's device, in the order stored. A pattern's values are 1. */
triplets triplets_download(const plait_sparse *a);

static inline plait_sparse_view sparse_view(sparse a, uint32_t flags)
{
    return (plait_sparse_view){a.handle, flags, 0};
}

#endif
