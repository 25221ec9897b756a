/* What the host tells spmm.cl. */
#ifndef SPMM_SHAPE_H
#define SPMM_SHAPE_H

typedef struct spmm_shape {
    int64_t b_row_stride, b_col_stride, c_row_stride, c_col_stride;
    int64_t columns, tiles, panels;
    int32_t base, conjugate_a, conjugate_b;
    int32_t lanes;    /* Threads that share a row of c. */
    int32_t capacity; /* The most entries, and the most rows, in a tile. A multiple of 8. */
    int32_t c_is_packed, panel_major, unused;
} spmm_shape;

#endif
