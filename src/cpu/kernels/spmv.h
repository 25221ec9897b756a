/* The kernels that multiply a vector by the caller's own arrays. */
#ifndef CPU_KERNELS_SPMV_H
#define CPU_KERNELS_SPMV_H

#include "core/block_rows.h"

/* Everything of a product but its matrix. The vectors have unit stride. */
typedef struct spmv_vectors {
    factor alpha, beta;
    const void *x;
    void *y;
} spmv_vectors;

/* One thread's share of a row that was cut. */
typedef struct row_piece {
    int64_t row;
    double sum[2]; /* A scalar. */
} row_piece;

typedef struct spmv_rows_kernels {
    void (*multiply)(const csr *a, range rows, const spmv_vectors *v);
    void (*sum_piece)(const csr *a, range positions, const void *x, row_piece *piece);
    /* Finishes the rows of these pieces. Those of one row are adjacent, but for unused ones with row -1. */
    void (*join_pieces)(const row_piece *pieces, int count, const spmv_vectors *v);
} spmv_rows_kernels;

typedef struct spmv_blocks_kernels {
    void (*multiply)(const block_rows *a, range rows, const spmv_vectors *v);
} spmv_blocks_kernels;

typedef struct spmv_view_kernels {
    /* y += alpha a x, with the entries of these stored rows alone, read as an operand's `flags` say. */
    void (*add)(const block_rows *a, uint32_t flags, range rows, const spmv_vectors *v);
    /* The least range that holds the columns of these rows of the grid. It may be empty. */
    range (*columns_of)(const csr *grid, range rows);
    /* y = beta y, and y += from, in these elements. */
    void (*scale)(range elements, factor beta, void *y);
    void (*merge)(range elements, const void *from, void *y);
} spmv_view_kernels;

#endif
