/* Products on a GPU with a matrix that may never be used again, as every one of a stateless interface is.
 * They neither make a plan nor wait. */
#include "gpu/spmv.h"

#include "gpu/kernels/spmv_once.h"
#include "ops/level1.h"
#include "ops/spmm.h"

enum {
    /* Entries and rows, times the columns of x, up to which these methods beat the making of a plan. */
    MOST_SCATTERED = 16 << 20,
    ALWAYS_SCATTERED = 4,      /* Columns. */
    MOST_SEARCHED_COLUMNS = 16 /* Each reads the matrix again, so more repay SpMM's three launches. */
};

static bool is_coo(operand a)
{
    return a.matrix->stored.format == PLAIT_FORMAT_COO;
}

static bool scatters(operand a)
{
    return shape_flags(a) || is_coo(a);
}

static int64_t items_of(operand a)
{
    return a.matrix->stored.entries + (is_coo(a) ? 0 : a.matrix->stored.rows);
}

/* A small matrix gets small tiles, so that the searches of some overlap the sums of others. */
static int64_t step_of(const plait_queue *q, operand a, int64_t columns)
{
    const int64_t spread = divide_up(items_of(a) * columns, 16 * gpu_facts_of(q)->units);
    return min_of(SPMV_THREADS * TILE_ITEMS(size_of(a.type)), max_of(spread, 2 * SPMV_THREADS));
}

bool gpu_multiplies_once(plait_queue *q, operand a, int64_t columns)
{
    csr stored;
    if (!may_be_used_once(q, a) || a.flags & PLAIT_UNIT || is_zero_matrix(a) ||
        !(is_coo(a) || stored_csr(a.matrix, &stored)) || columns > MOST_SCATTERED)
        return false;
    const int64_t work = items_of(a) * columns;
    if (scatters(a))
        return sums_in_any_order(q, a.type) &&
               takes(q, "scatter",
                     gpu_facts_of(q)->has_real_atomics &&
                         (columns <= ALWAYS_SCATTERED || work <= MOST_SCATTERED));
    return columns > 1 && columns <= MOST_SEARCHED_COLUMNS && !is_capturing(q) &&
           can_search(q, &stored, columns);
}

plait_status gpu_multiply_once(plait_queue *q, factor alpha, operand a, const plait_view *x, factor beta,
                               const plait_view *y)
{
    const plait_storage *s = &a.matrix->stored;
    const bool wide = s->index_type == PLAIT_INT64;
    const spmv_problem first = {a,
                                alpha,
                                beta,
                                {x->data, x->rows, x->row_stride, x->flags & PLAIT_CONJUGATED},
                                {y->data, y->rows, y->row_stride, false}};
    if (!scatters(a)) {
        const csr stored = stored_arrays(a.matrix);
        next_sweep(a.matrix);
        return multiply_searching(q, &first, &stored, (column_shape){y->cols, x->col_stride, y->col_stride});
    }
    const once_shape shape = {.rows = s->rows,
                              .entries = s->entries,
                              .x_row_stride = x->row_stride,
                              .x_col_stride = x->col_stride,
                              .y_row_stride = y->row_stride,
                              .y_col_stride = y->col_stride,
                              .columns = (int32_t)y->cols,
                              .step = (int32_t)step_of(q, a, y->cols),
                              .base = s->base,
                              .view = (int32_t)a.flags,
                              .options = sweep_options(q, &first, s->values, 0)};
    const gpu_grid grid = BLOCKS(divide_up(items_of(a), shape.step) * y->cols, SPMV_THREADS);
    next_sweep(a.matrix);
    TRY(scale_output(q, beta, y));
    chose(q, "scatter", "sums may come in any order, and the stored arrays are read in place");
    return gpu_launch(q, GPU_KERNEL("spmv_scatter", "scatter_terms", a.type, wide), grid, BY_VALUE(shape),
                      s->offsets, s->row_indices, s->col_indices, s->values, x->data, y->data, alpha);
}

static plait_view view_of_vector(vector v, plait_type type)
{
    return plait_view_as(plait_vector(v.data, type, v.length, v.stride), v.conjugated ? PLAIT_CONJUGATED : 0);
}

plait_status gpu_spmv_once(plait_queue *q, const spmv_problem *p)
{
    const plait_view x = view_of_vector(p->x, p->a.type), y = view_of_vector(p->y, p->a.type);
    return gpu_multiply_once(q, p->alpha, p->a, &x, p->beta, &y);
}
