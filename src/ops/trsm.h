/* Dense triangular solves and products, checked. */
#ifndef OPS_TRSM_H
#define OPS_TRSM_H

#include "ops/gemm.h"

/* b = alpha inverse(a) b. a is a lower or upper triangle, perhaps unit and conjugated. */
typedef struct trsm_problem {
    factor alpha;
    plait_view a, b;
    bool multiply; /* b = alpha a b instead: trmm. */
} trsm_problem;

/* Serves any checked problem, on any device. */
plait_status run_trsm(plait_queue *q, const trsm_problem *p);

/* b is not empty, and alpha is not known to be zero. */
plait_status cpu_trsm(plait_queue *q, const trsm_problem *p);
plait_status gpu_trsm(plait_queue *q, const trsm_problem *p);

/* A device's kernel for small triangles. */
typedef plait_status trsm_leaf(plait_queue *q, const trsm_problem *p);

/* Halves the triangle until its pieces have at most `leaf_size` rows. All the rest is gemm. */
plait_status trsm_by_halves(plait_queue *q, const trsm_problem *p, trsm_leaf *leaf, int64_t leaf_size);

/* The same problem with a lower triangle: an upper one is read from its last row and column. */
trsm_problem as_lower(const trsm_problem *p);

static inline plait_view upside_down(plait_view v)
{
    v.data = (char *)v.data + (v.rows - 1) * v.row_stride * size_of(v.type);
    v.row_stride = -v.row_stride;
    return v;
}

#endif
