/* y += alpha a x for any view of any storage, with no plan or workspace: what a graph captures when the view
 * was not analysed. A thread walks a stored row of scalars, or has one entry of COO.
 *
 * Compiled per: type. */
#include "spmv_common.h"

ALWAYS_INLINE int64_t index_in(GLOBAL const int32_t *array, int wide, int64_t k)
{
    return wide ? ((GLOBAL const int64_t *)array)[k] : array[k];
}

typedef struct walk {
    storage_shape s;
    GLOBAL const int32_t *offsets, *ends, *row_indices, *columns;
    GLOBAL const scalar *values, *x;
    int64_t x_stride;
    int options;
} walk;

typedef struct stored_row {
    int64_t row, first, count;
} stored_row;

ALWAYS_INLINE stored_row row_at(const walk *w, int64_t n)
{
    stored_row r = {n, n, 0};
    if (n < w->s.walks && w->row_indices) {
        r.row = index_in(w->row_indices, w->s.wide_indices, n) - w->s.base;
        r.count = 1;
    } else if (n < w->s.walks) {
        const int64_t line = n / w->s.block, start = index_in(w->offsets, w->s.wide_offsets, line);
        r.first = start - w->s.base;
        r.count = (index_in(w->ends, w->s.wide_offsets, line) - start) * w->s.block;
    }
    return r;
}

/* The element of y that the row's k-th scalar, or its mirror image, adds *term to; -1 if there is none. */
ALWAYS_INLINE int64_t term_of(const walk *w, stored_row r, int64_t k, bool is_mirror, scalar *term)
{
    const int64_t side = w->s.block, position = r.first + k / side, down = r.row % side, across = k % side;
    if (k >= r.count)
        return -1;
    const int64_t column = (index_in(w->columns, w->s.wide_indices, position) - w->s.base) * side + across;
    if (!is_in_view(w->s.view, column - r.row) || (is_mirror && column == r.row))
        return -1;
    scalar v =
        w->values[position * side * side + (w->s.by_column ? across * side + down : down * side + across)];
    if (w->s.view & VIEW_HERMITIAN)
        v = column == r.row ? make_scalar(real_part(v), 0) : conj_if(is_mirror, v);
    const bool swaps = is_mirror || (w->s.view & VIEW_TRANSPOSED);
    *term = mul(v, load_x(w->x, w->x_stride, swaps ? r.row : column, w->options));
    return swaps ? column : r.row;
}

/* With `span` 0 the blocks share the stored rows, and add atomically in any order. Otherwise each block walks
 * them all and keeps what falls in its `span` of y, which is far slower but repeats its bits. */
KERNEL(SPMV_THREADS)
void add_terms(team t, storage_shape s, int64_t span, GLOBAL const int32_t *offsets,
               GLOBAL const int32_t *ends, GLOBAL const int32_t *row_indices, GLOBAL const int32_t *columns,
               GLOBAL const scalar *values, GLOBAL const scalar *x, int64_t x_stride, GLOBAL scalar *y,
               int64_t y_stride, FACTOR(alpha), int options)
{
    SHARED scalar terms[SPMV_THREADS];
    SHARED int64_t targets[SPMV_THREADS];
    const walk w = {s, offsets, ends, row_indices, columns, values, x, x_stride, options};
    const scalar alpha = FACTOR_VALUE(alpha);
    const int images = s.view & (VIEW_SYMMETRIC | VIEW_HERMITIAN) ? 2 : 1, me = thread_id();
    const int64_t walks = is_zero(alpha) ? 0 : s.walks;
    for (int64_t n = span ? 0 : global_id() - me; n < walks; n += span ? SPMV_THREADS : global_size()) {
        const stored_row r = row_at(&w, n + me);
        const int64_t steps = block_max(t, r.count) * images;
        for (int64_t k = 0; k < steps; k++) {
            scalar term = ZERO;
            const int64_t target = term_of(&w, r, k / images, k % images, &term);
            term = scaled(alpha, conj_if(options & CONJUGATE_A, term));
#if REAL_BITS == 32 || HAS_ATOMICS64
            if (!span && target >= 0)
                accumulate(y + target * y_stride, term);
#endif
            const bool is_kept = span && target >= 0 && target / span == block_id();
            targets[me] = is_kept ? target : -1;
            terms[me] = term;
            const int kept = block_any(t, is_kept) ? SPMV_THREADS : 0;
            for (int from = 0; from < kept; from++)
                if (targets[from] % SPMV_THREADS == me)
                    y[targets[from] * y_stride] = add(y[targets[from] * y_stride], terms[from]);
            block_sync();
        }
    }
}

/* y = beta y + alpha x in the first `ones` elements, for a unit diagonal, and beta y in the rest. */
KERNEL(SPMV_THREADS)
void start_sums(int64_t rows, int64_t ones, GLOBAL const scalar *x, int64_t x_stride, GLOBAL scalar *y,
                int64_t y_stride, FACTOR(alpha), FACTOR(beta), int options)
{
    FOR_EACH_THREAD(i, rows) {
        const scalar sum = i < ones ? load_x(x, x_stride, i, options) : ZERO;
        finish(FACTOR_VALUE(alpha), sum, FACTOR_VALUE(beta), y + i * y_stride, options);
    }
}
