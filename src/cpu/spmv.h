/* What the CPU's methods for y = alpha a x + beta y share. */
#ifndef CPU_SPMV_H
#define CPU_SPMV_H

#include "cpu/kernels/spmv.h"
#include "cpu/threads.h"
#include "ops/spmv.h"

/* Entries, plus rows, that repay a thread. */
enum { SPMV_GRAIN = 4096 };

/* Whether kernels can read the stored matrix in place, as CSR or BSR. If so, `out` gets its arrays. */
bool stored_blocks(const plait_sparse *a, block_rows *out);

/* Each method, and the workspace that it takes at most. */
plait_status multiply_rows(plait_queue *q, const csr *a, const spmv_vectors *v);
int64_t rows_workspace(const plait_queue *q);

void multiply_blocks(plait_queue *q, const block_rows *a, const spmv_vectors *v);

plait_status multiply_view(plait_queue *q, const block_rows *a, operand view, const spmv_vectors *v);
int64_t view_workspace(const plait_queue *q, const block_rows *a, operand view);

#endif
