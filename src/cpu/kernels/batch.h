/* The CPU's kernels for batches of small matrices. */
#ifndef CPU_KERNELS_BATCH_H
#define CPU_KERNELS_BATCH_H

#include "ops/batch.h"

enum {
    BATCH_CHUNK_BYTES = 8 << 10, /* Members go through each step in chunks of about this size. */
    BATCH_ROW_BYTES = 256        /* Of the right sides that a solve holds of each row. */
};

/* Serves some members of a problem. A triangle is lower. The buffer is aligned, and holds a chunk and one
 * more member: of a for a product, and for a solve of BATCH_ROW_BYTES for each row and 16 more. */
typedef void batch_kernel(const batch_problem *p, range members, void *buffer);

typedef struct batch_gemm_kernels {
    batch_kernel *multiply;
} batch_gemm_kernels;

typedef struct batch_trsm_kernels {
    batch_kernel *solve;
} batch_trsm_kernels;

/* Member i's element (0, 0), as member_of finds it, with all that is constant worked out. */
typedef struct member_finder {
    void *const *list;
    uintptr_t start, step;
} member_finder;

static inline member_finder finder_of(const batch *m)
{
    return (member_finder){m->list, (uintptr_t)m->view.data - (uintptr_t)m->list,
                           m->stride * size_of(m->view.type)};
}

static inline void *find_member(const member_finder *f, int64_t i)
{
    return (void *)(f->start + (f->list ? (uintptr_t)f->list[i] : i * f->step));
}

/* The members of a large batch come from memory, and are not read in an order that the hardware foresees. */
static inline bool needs_prefetching(const batch_problem *p)
{
    enum { CACHED_BYTES = 4 << 20 };
    return p->c.view.rows * (p->c.view.cols + p->a.view.cols) * size_of(p->c.view.type) >
           CACHED_BYTES / p->count;
}

/* The bytes around a member's element (0, 0) that it spans; none if it uses too few of them, or repeats. */
static inline range extent_of(const batch *m)
{
    const plait_view *v = &m->view;
    const int64_t down = (v->rows - 1) * v->row_stride, across = (v->cols - 1) * v->col_stride;
    const range r = {min_of(down, 0) + min_of(across, 0), max_of(down, 0) + max_of(across, 0) + 1};
    if (r.end - r.begin > 2 * v->rows * v->cols || !(m->list || m->stride))
        return (range){0, 0};
    return (range){r.begin * size_of(v->type), r.end * size_of(v->type)};
}

static inline void prefetch_member(const member_finder *f, int64_t i, range bytes)
{
    const char *member = find_member(f, i);
    for (int64_t at = bytes.begin; at < bytes.end; at += 64)
        __builtin_prefetch(member + at);
}

#endif
