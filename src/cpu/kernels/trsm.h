/* The CPU's kernels for small dense triangles. */
#ifndef CPU_KERNELS_TRSM_H
#define CPU_KERNELS_TRSM_H

#include "cpu/kernels/gemm.h"
#include "ops/trsm.h"

enum { TRSM_LEAF = 128 }; /* A tile's worth of right sides of this height stays in L1. */

typedef struct trsm_kernels {
    /* Serves the given columns of b for a lower triangle of at most TRSM_LEAF rows. `buffer` holds
     * gemm->tile_rows elements for each of its rows, and gemm->tile_cols more. */
    void (*apply)(const trsm_problem *p, const gemm_kernels *gemm, range cols, void *buffer);
    /* Whether a vendor, which may invert the diagonal carelessly or pad the triangle with zeros, is sure to
     * give what substitution gives. */
    bool (*is_benign)(const trsm_problem *p);
} trsm_kernels;

#endif
