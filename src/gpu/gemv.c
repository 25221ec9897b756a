/* The product of a dense matrix and a vector on a GPU. */
#include "gpu/blas.h"
#include "gpu/level3.h"

enum {
    THREADS = 256,
    LEAST_TERMS = 8, /* For a thread, so that its loads overlap. */
    LINE_BYTES = 128,
    VENDOR_SIDE = 1024,
    VENDOR_ELEMENTS = 1 << 23
};

/* Threads share a row until the device is full, and then blocks do. */
static plait_status own_gemv(plait_queue *q, const gemm_problem *p)
{
    const int64_t rows = p->a.rows, cols = p->a.cols, resident = resident_blocks(q, THREADS);
    const int line = LINE_BYTES / (int)max_of(size_of(p->a.type), 1);
    const bool by_rows = cols > 1 && (rows == 1 || llabs(p->a.col_stride) < llabs(p->a.row_stride));
    const int64_t filling = min_of(resident * THREADS / 2 / rows, cols / LEAST_TERMS);
    const int sharers = by_rows
                            ? power_reaching(max_of(filling, min_of(divide_up(cols, 4), 2 * line)), THREADS)
                            : power_reaching(filling, THREADS / power_reaching(rows, line));
    const int64_t groups = divide_up(rows, THREADS / sharers);
    const int64_t slice_cols =
        round_up(divide_up(cols, max_of(resident / groups, 1)), 4 * LEAST_TERMS * sharers);
    const int64_t slices = divide_up(cols, slice_cols);
    gemm_problem part = *p;
    if (slices > 1)
        TRY(redirect_gemm(q, p, slices, &part));
    const dense_layout a = layout_of(&p->a), x = layout_of(&p->b), y = layout_of(&part.c);
    TRY(gpu_launch(q, GPU_KERNEL("gemv", "multiply_vector", p->c.type, false),
                   BLOCKS_UP_TO(groups * slices, THREADS), rows, cols, slice_cols, sharers, by_rows,
                   part.alpha, p->a.data, BY_VALUE(a), p->b.data, BY_VALUE(x), part.beta, part.c.data,
                   BY_VALUE(y), rows));
    chose(q, "gemv", by_rows ? "a lies by rows" : "a lies by columns");
    return slices > 1 ? combine_gemm(q, p, part.c.data, slices) : PLAIT_OK;
}

plait_status gpu_gemv(plait_queue *q, const gemm_problem *p)
{
    /* Plait's kernel is ahead on small and on tall matrices. */
    const bool large = min_of(p->a.rows, p->a.cols) >= VENDOR_SIDE ||
                       (p->a.rows < p->a.cols && p->a.rows * p->a.cols >= VENDOR_ELEMENTS);
    blas_call call;
    if ((large || q->preferred) && gemv_as_blas(p, &call) && suits_gpu_blas(&call) && has_gpu_blas(q) &&
        takes(q, "vendor_gemv", large))
        return run_gpu_blas(q, &call);
    return own_gemv(q, p);
}
