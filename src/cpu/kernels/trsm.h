/* The CPU's kernels for small dense triangles. */
#ifndef CPU_KERNELS_TRSM_H
#define CPU_KERNELS_TRSM_H

#include "cpu/kernels/gemm.h"
#include "ops/trsm.h"

typedef struct trsm_tools {
    const gemm_kernels *gemm;
    const gemm_packers *packers;
} trsm_tools;

typedef struct trsm_kernels {
    /* The elements of buffer that `apply` needs for a triangle of n rows. */
    int64_t (*buffer_size)(int64_t n);
    /* Serves the given columns of b for a lower triangle. */
    void (*apply)(const trsm_problem *p, trsm_tools tools, range cols, void *buffer);
    /* Whether a vendor, which may invert the diagonal carelessly or pad the triangle with zeros, is sure to
     * give what substitution gives. */
    bool (*is_benign)(const trsm_problem *p);
} trsm_kernels;

enum { VECTOR_LEAF = 384 };

typedef struct trsm_vector_kernels {
    /* Serves one column of b, for a triangle of at most VECTOR_LEAF rows that has a stride of 1. */
    void (*apply)(const trsm_problem *p, int64_t col);
} trsm_vector_kernels;

#endif
