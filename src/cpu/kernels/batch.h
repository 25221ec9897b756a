/* The CPU's kernels for batches of small matrices. */
#ifndef CPU_KERNELS_BATCH_H
#define CPU_KERNELS_BATCH_H

#include "ops/batch.h"

enum {
    BATCH_CHUNK_BYTES = 8 << 10, /* Members go through each step in chunks of about this size. */
    BATCH_ROW_BYTES = 256        /* Of the right sides that a solve holds of each row. */
};

/* Serves some members of a problem. A triangle is lower. The buffer is aligned, and holds a chunk and one
 * more member: of a for a product, and for a solve of BATCH_ROW_BYTES for each row and 16 more, twice over.
 */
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

/* Members are not read in an order that the hardware foresees, and bursts of prefetches are dropped. So inner
 * loops prefetch a line at a time, from the lowest address of a member that is about this far ahead. */
enum { PREFETCH_BYTES = 3 << 10 };

static inline member_finder lowest_of(const batch *m)
{
    const plait_view *v = &m->view;
    member_finder f = finder_of(m);
    f.start += (min_of((v->rows - 1) * v->row_stride, 0) + min_of((v->cols - 1) * v->col_stride, 0)) *
               size_of(v->type);
    return f;
}

#endif
