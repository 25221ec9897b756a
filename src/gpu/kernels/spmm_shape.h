/* What the host tells the kernels for sparse times dense. */
#ifndef SPMM_SHAPE_H
#define SPMM_SHAPE_H

/* The values of the variant FIT: how the rows of b and c can be accessed. */
#define BY_ELEMENTS 0
#define BY_PACKS 1 /* b's rows consist of aligned packs. */
#define EXACTLY 2  /* So do c's; they fill whole panels, and their strides fit 32 bits. */

enum {
    EXACT_LANES = 8, /* Of an exact fit with several slots: a cache line for each slot. */
    CARRY_LANES = 8  /* Threads that add up the parts of one element of a cut row. */
};

typedef struct spmm_shape {
    int64_t b_row_stride, b_col_stride, c_row_stride, c_col_stride;
    int64_t columns, panels;
    int32_t base, conjugate_a, conjugate_b, c_is_packed;
    int32_t lanes; /* Threads that lie across a panel. */
} spmm_shape;

#endif
