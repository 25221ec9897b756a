#include "removed.h"

#define ARRAYS(a) (a)->storage.values, (a)->storage.offsets, (a)->storage.col_indices

enum { USE_LEVELS = 1 };

void *cusparse_description(bench *b, uint32_t flags)
{
    void *d = NULL;
    if (PEER(b, "cusparseCreateMatDescr", &d))
        defer_peer(b, "cusparseDestroyMatDescr", d);
    PEER(b, "cusparseSetMatFillMode", d, !!(flags & (flags & PLAIT_TRANSPOSED ? PLAIT_LOWER : PLAIT_UPPER)));
    return d;
}

/* One kind serves all of the drop-in's older calls. */
static void *new_info(bench *b)
{
    void *info = NULL;
    if (PEER(b, "cusparseCreateSolveAnalysisInfo", &info))
        defer_peer(b, "cusparseDestroySolveAnalysisInfo", info);
    return info;
}

/* The generic call with its default algorithm and no preprocessing, as most programs make it. */
static void unprepared_product(bench *b, const matrix *a, int operation, const dense *x, const dense *y)
{
    void *left = cusparse_sparse(b, a->storage, 0), *right = cusparse_dense(b, x),
         *result = cusparse_dense(b, y);
    void *from = cusparse_vector(b, x), *to = cusparse_vector(b, y);
    const int type = cuda_type(b->type);
    const bool is_vector = x->view.cols == 1;
    size_t bytes = 0;
#define STEP(suffix, last)                                                                                   \
    (is_vector ? PEER(b, "cusparseSpMV" suffix, b->handle, operation, b->one, left, from, b->zero, to, type, \
                      0, last)                                                                               \
               : PEER(b, "cusparseSpMM" suffix, b->handle, operation, 0, b->one, left, right, b->zero,       \
                      result, type, 0, last))
    STEP("_bufferSize", &bytes);
    void *buffer = work_buffer(b, bytes);
    while (lap(b))
        STEP("", buffer);
}

void removed_product(bench *b, const matrix *a, uint32_t flags, const dense *x, const dense *y)
{
    const int operation = cuda_operation(flags);
    const int64_t columns = x->view.cols;
    while (peer_turn(b, CUSPARSE, "unprepared"))
        unprepared_product(b, a, operation, x, y);
    while (columns == 1 && drop_in_turn(b, "csrmv")) {
        void *general = cusparse_description(b, 0);
        while (lap(b))
            PEER(b, "cusparse?csrmv", b->handle, operation, a->rows, a->cols, a->entries, b->one, general,
                 ARRAYS(a), x->data, b->zero, y->data);
    }
    while (columns > 1 && x->order == BY_COLUMN && drop_in_turn(b, "csrmm")) {
        void *general = cusparse_description(b, 0);
        while (lap(b))
            PEER(b, "cusparse?csrmm", b->handle, operation, a->rows, columns, a->cols, a->entries, b->one,
                 general, ARRAYS(a), x->data, x->ld, b->zero, y->data, y->ld);
    }
}

#define CSRSM2(b, step)                                                                                    \
    PEER(b, "cusparse?csrsm2_" step, (b)->handle, 0, operation, x->order == BY_ROW, a->rows, x->view.cols, \
         a->entries, (b)->one, triangle, ARRAYS(a), x->data, x->ld, info, USE_LEVELS, info)

void removed_solve(bench *b, const matrix *a, uint32_t flags, const dense *rhs, const dense *x)
{
    const int operation = cuda_operation(flags);
    while (x->view.cols == 1 && drop_in_turn(b, "csrsv")) {
        void *triangle = cusparse_description(b, flags), *info = new_info(b);
        while (analysing(b))
            PEER(b, "cusparse?csrsv_analysis", b->handle, operation, a->rows, a->entries, triangle, ARRAYS(a),
                 info);
        while (lap(b))
            PEER(b, "cusparse?csrsv_solve", b->handle, operation, a->rows, b->one, triangle, ARRAYS(a), info,
                 rhs->data, x->data);
    }
    while (x->view.cols > 1 && drop_in_turn(b, "csrsm2")) {
        void *triangle = cusparse_description(b, flags), *info = new_info(b);
        while (analysing(b))
            CSRSM2(b, "analysis");
        while (lap(b)) { /* It solves in place. */
            ok(b, plait_copy(b->q, rhs->view, x->view));
            CSRSM2(b, "solve");
        }
    }
}

void removed_factor(bench *b, const matrix *a, const dense *values)
{
    while (drop_in_turn(b, "csrilu0")) {
        void *lower = cusparse_description(b, PLAIT_LOWER), *info = new_info(b);
        while (analysing(b))
            PEER(b, "cusparse?csrsv_analysis", b->handle, 0, a->rows, a->entries, lower, ARRAYS(a), info);
        b->restore_after = 1;
        while (lap(b))
            PEER(b, "cusparse?csrilu0", b->handle, 0, a->rows, lower, values->data, a->storage.offsets,
                 a->storage.col_indices, info);
    }
}
