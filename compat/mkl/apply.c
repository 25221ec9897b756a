/* Products and solves with dense vectors and matrices. */
#include "dropin.h"

/* Outside CSR, MKL mostly pairs base 0 with row-major data and base 1 with column-major data. */
static bool has_paired_blocks(const plait_storage *s)
{
    return s->format != PLAIT_FORMAT_BSR || !(s->flags & PLAIT_BLOCKS_BY_COLUMN) == (s->base == 0);
}

static bool is_served(const application *p, sparse_layout_t layout)
{
    const plait_storage *s = &p->a.handle->storage;
    const bool dense_fits = (layout == SPARSE_LAYOUT_COLUMN_MAJOR) == (s->base == 1);
    if (s->format != PLAIT_FORMAT_BSR)
        return s->format == PLAIT_FORMAT_CSR || dense_fits;
    const bool is_plain =
        p->a.descr.type == SPARSE_MATRIX_TYPE_GENERAL && p->a.op == SPARSE_OPERATION_NON_TRANSPOSE;
    return !is_by_blocks(p->a) && has_paired_blocks(s) && (dense_fits || is_plain || p->a.handle->hints);
}

sparse_status_t apply_to_vector(flavour f, const application *p, void *dot)
{
    plait_sparse_view a;
    MKL_TRY(view_of(f, p->a, p->purpose, &a));
    const plait_view x = plait_vector(p->x, f.value_type, cols_of(p->a), 1);
    const plait_view y = plait_vector(p->y, f.value_type, rows_of(p->a), 1);
    if ((!x.data && x.rows > 0) || (!y.data && y.rows > 0))
        return refuse(NOT_INITIALIZED, "x or y is null");
    if (dot && x.rows != y.rows)
        return refuse(INVALID_VALUE, "dotmv needs a square matrix");
    if ((p->purpose == PLAIT_SOLVE || dot) && !has_paired_blocks(&p->a.handle->storage))
        return refuse(NOT_SUPPORTED, "MKL lacks this call for this pairing of base and block layout");
    /* Here, though not in mm, MKL reads a symmetric matrix that is stored in full as it is. */
    if (p->a.descr.mode == SPARSE_FILL_MODE_FULL && a.flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN) &&
        !(a.flags & PLAIT_UNIT))
        a.flags &= PLAIT_TRANSPOSED | PLAIT_CONJUGATED;
    plait_queue *q = thread_queue();
    MKL_TRY(translate(is_by_blocks(p->a)          ? apply_by_blocks(p, a, x, y)
                      : p->purpose == PLAIT_SOLVE ? plait_spsv(q, p->alpha, a, x, y)
                                                  : plait_spmv(q, p->alpha, a, x, p->beta, y)));
    return dot ? translate(plait_dot(q, x, y, plait_place(dot, f.value_type, PLAIT_ON_HOST)))
               : SPARSE_STATUS_SUCCESS;
}

sparse_status_t apply_to_matrix(flavour f, const application *p, sparse_layout_t layout, int64_t columns,
                                int64_t ldx, int64_t ldy)
{
    plait_sparse_view a;
    plait_view x, y;
    MKL_TRY(view_of(f, p->a, p->purpose, &a));
    if (columns < 1)
        return refuse(INVALID_VALUE, "columns is below 1");
    MKL_TRY(dense_view(f.value_type, layout, p->x, cols_of(p->a), columns, ldx, &x));
    MKL_TRY(dense_view(f.value_type, layout, p->y, rows_of(p->a), columns, ldy, &y));
    if (!is_served(p, layout))
        return refuse(NOT_SUPPORTED, "MKL has no such pairing of format, base, descriptor and layout");
    plait_queue *q = thread_queue();
    return translate(p->purpose == PLAIT_SOLVE ? plait_spsm(q, p->alpha, a, x, y)
                                               : plait_spmm(q, p->alpha, a, x, p->beta, y));
}
