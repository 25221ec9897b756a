/* Sampled products on a GPU, in one launch. */
#include "ops/sddmm.h"

#include "gpu/gpu.h"
#include "gpu/spmm_pack.h"
#include "ops/indices.h"

enum {
    WIDE_PIECES = 8,
    /* Products up to which strided reads cost less than a launch that packs them: of the right factor, whose
     * rows come in any order, and of the left. */
    FEW_FOR_RIGHT = 3 << 19,
    FEW_FOR_LEFT = 6 << 20
};

/* Searching the offsets would cost a thread more than a short dot product does. */
typedef struct entry_rows {
    plan plan;
    void *rows;
} entry_rows;

static plait_status expand_rows(plait_queue *q, const csr *a, void *rows)
{
    return gpu_expand_offsets(q, (index_array){(void *)a->offsets, a->wide, a->base}, a->rows,
                              (index_array){rows, a->wide, 0}, a->entries);
}

static plait_status build_rows(plait_queue *q, plan *p, const void *context)
{
    const csr *a = context;
    entry_rows *e = (entry_rows *)p;
    TRY(plan_alloc(q, p, &e->rows, a->entries, index_size(a->wide)));
    return expand_rows(q, a, e->rows);
}

static const plan_kind rows_kind = {sizeof(entry_rows), build_rows, NULL};

/* A plan costs a wait, which a handle that is made for one call would never win back. */
static plait_status find_rows(plait_queue *q, const sddmm_problem *p, void **rows)
{
    const csr *a = &p->pattern;
    const entry_rows *e = find_plan(p->source.matrix, &rows_kind, p->source.flags);
    if (!e && !q->repeatable && next_sweep(p->source.matrix) == 0) {
        TRY(scratch(q, rows, a->entries, index_size(a->wide)));
        return expand_rows(q, a, *rows);
    }
    TRY(obtain_plan(q, p->source.matrix, &rows_kind, p->source.flags, a, &e));
    *rows = e->rows;
    return PLAIT_OK;
}

/* A copy by rows costs about as much as reading each row in place twice from whole sectors. */
static plait_status pack_if_reused(plait_queue *q, plait_view *v, int64_t entries, int64_t few)
{
    if (v->cols <= 1 || v->col_stride == 1 ||
        !takes(q, "packed", v->cols >= 4 && entries >= 2 * v->rows && entries > few / v->cols))
        return PLAIT_OK;
    chose(q, "packed", "the dot products are not contiguous");
    return copy_by_rows(q, v);
}

plait_status gpu_sddmm(plait_queue *q, const sddmm_problem *p)
{
    const csr *a = &p->pattern;
    plait_view left = p->left, right = p->right;
    void *rows;
    TRY(find_rows(q, p, &rows));
    chose(q, "dots", "the operands are read in place");
    TRY(pack_if_reused(q, &left, a->entries, FEW_FOR_LEFT));
    TRY(pack_if_reused(q, &right, a->entries, FEW_FOR_RIGHT));
    const bool packed = has_packed_rows(&left) && has_packed_rows(&right);
    const int64_t pieces = packed ? left.cols / pack_length(a->type) : left.cols;
    const bool is_tiny = a->entries <= FEW_FOR_RIGHT / max_of(left.cols, 1);
    const int lanes = (right.col_stride != 1 && !is_tiny) || pieces < 3                       ? 1
                      : pieces < WIDE_PIECES || left.col_stride != 1 || right.col_stride != 1 ? 4
                                                                                              : 8;
    const int flags = (left.flags & PLAIT_CONJUGATED ? 1 : 0) | (right.flags & PLAIT_CONJUGATED ? 2 : 0) |
                      (p->conjugated ? 4 : 0);
    return gpu_launch(q, GPU_KERNEL("sddmm", "sample", a->type, a->wide, packed, lanes),
                      BLOCKS(divide_up(a->entries, 256), 256), a->entries, a->base, rows, a->columns,
                      p->sources, p->takes, p->values, flags, left.cols, p->alpha, left.data, left.row_stride,
                      left.col_stride, right.data, right.row_stride, right.col_stride, p->beta);
}
