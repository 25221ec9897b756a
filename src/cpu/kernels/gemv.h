/* The CPU's product of a dense matrix and a vector. */
#ifndef CPU_KERNELS_GEMV_H
#define CPU_KERNELS_GEMV_H

#include "ops/gemm.h"

/* Sets the `rows` of p->c, using only the columns `depth` of p->a. */
typedef void gemv_kernel(const gemm_problem *p, range rows, range depth);

typedef struct gemv_kernels {
    gemv_kernel *by_columns; /* For any strides; fast if a's row stride is 1. */
    gemv_kernel *by_rows;    /* a's column stride and x's stride are 1. */
} gemv_kernels;

#endif
