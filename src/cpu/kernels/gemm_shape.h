/* The tile of c that the dense kernels keep in registers. */
#ifndef CPU_KERNELS_GEMM_SHAPE_H
#define CPU_KERNELS_GEMM_SHAPE_H

#include "cpu/kernels/tiles.h"

/* Three quarters of the registers hold sums; the rest hold a column of a and an element of b. */
enum {
    TILE_VECS = VEC_REGISTERS / 8,
    TILE_REALS = 6,
    TILE_ROWS = TILE_VECS * LANES,
    TILE_COLS = TILE_REALS / REALS_PER_SCALAR
};

#endif
