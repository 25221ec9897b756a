/* y += alpha a x, for a transposed, triangular or mirrored view of CSR or BSR arrays in place. A stored entry
 * (i, j) may serve row i by gathering x[j], and row j by scattering x[i].
 *
 * Compiled per: type, index, isa. */
#include <string.h>

#include "core/matrix.h"
#include "cpu/kernels/scalar.h"
#include "cpu/kernels/spmv.h"

/* Entries between a prefetch and its use. */
enum { AHEAD = 2048 / sizeof(scalar) };

static void add_transposed(const csr *a, bool conjugated, range rows, const spmv_vectors *v)
{
    const idx *offsets = a->offsets, *columns = (const idx *)a->columns - a->base;
    const scalar *values = (const scalar *)a->values - a->base, *x = v->x, alpha = scalar_of(v->alpha);
    scalar *y = (scalar *)v->y - a->base;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const scalar own = scaled(alpha, x[i]);
        __builtin_prefetch(values + offsets[i] + AHEAD);
#pragma GCC unroll 4
        for (int64_t k = offsets[i], end = offsets[i + 1]; k < end; k++)
            y[columns[k]] = mul_add(conj_if(conjugated, values[k]), own, y[columns[k]]);
    }
}

/* The columns that row i of a view takes, but for the diagonal of a triangle. */
static inline range columns_taken(uint32_t flags, int64_t i, int64_t cols)
{
    const int64_t begin = flags & PLAIT_UPPER ? i + 1 : 0, end = flags & PLAIT_LOWER ? i : cols;
    return (range){begin, max_of(begin, end)};
}

ALWAYS_INLINE void add_rows(const block_rows *a, uint32_t flags, range rows, const spmv_vectors *v,
                            int64_t side, bool gathers, bool scatters)
{
    const int64_t base = a->grid.base, cols = a->grid.cols * side;
    const int64_t down = a->by_column ? 1 : side, across = a->by_column ? side : 1;
    const idx *offsets = a->grid.offsets, *columns = a->grid.columns;
    const scalar *values = a->grid.values, *x = v->x, alpha = scalar_of(v->alpha);
    const bool conjugated = flags & PLAIT_CONJUGATED, hermitian = flags & PLAIT_HERMITIAN;
    scalar *y = v->y;
    for (int64_t i = rows.begin * side; i < rows.end * side; i++) {
        const range taken = columns_taken(flags, i, cols);
        const int64_t first = offsets[i / side] - base, end = offsets[i / side + 1] - base;
        const scalar own = scatters ? scaled(alpha, x[i]) : ZERO, *row = values + i % side * down;
        scalar sum = ZERO, diagonal = ZERO;
        bool has_diagonal = false;
        __builtin_prefetch(row + first * side * side + AHEAD);
        for (int64_t k = first; k < end; k++) {
            for (int64_t c = 0; c < side; c++) {
                const int64_t j = (columns[k] - base) * side + c;
                const scalar value = conj_if(conjugated, row[k * side * side + c * across]);
                if ((uint64_t)(j - taken.begin) < (uint64_t)(taken.end - taken.begin)) {
                    if (gathers)
                        sum = mul_add(value, x[j], sum);
                    if (scatters)
                        y[j] = mul_add(conj_if(hermitian, value), own, y[j]);
                } else if (j == i) {
                    diagonal = add(diagonal, value);
                    has_diagonal = true;
                }
            }
        }
        if (flags & PLAIT_UNIT ? i < cols : has_diagonal) {
            diagonal = flags & PLAIT_UNIT
                           ? ONE
                           : make_scalar(real_part(diagonal), hermitian ? 0 : imag_part(diagonal));
            sum = add(sum, scaled(diagonal, x[i]));
        }
        if (gathers || i < cols)
            y[i] = add(y[i], scaled(alpha, sum));
    }
}

static void add_view(const block_rows *a, uint32_t flags, range rows, const spmv_vectors *v)
{
    const bool gathers = !(flags & PLAIT_TRANSPOSED), scatters = flags & (PLAIT_TRANSPOSED | MIRRORED);
    if (a->block == 1 && !gathers && !(flags & PLAIT_DIAGONAL))
        add_transposed(&a->grid, flags & PLAIT_CONJUGATED, rows, v);
    else if (a->block == 1 && gathers && scatters)
        add_rows(a, flags, rows, v, 1, true, true);
    else if (a->block == 1)
        add_rows(a, flags, rows, v, 1, gathers, scatters);
    else
        add_rows(a, flags, rows, v, a->block, gathers, scatters);
}

static range columns_of(const csr *grid, range rows)
{
    const idx *offsets = grid->offsets, *columns = (const idx *)grid->columns - grid->base;
    idx least = IDX_MAX, most = -1;
    for (int64_t k = offsets[rows.begin]; k < offsets[rows.end]; k++) {
        least = columns[k] < least ? columns[k] : least;
        most = columns[k] > most ? columns[k] : most;
    }
    return (range){least - grid->base, (int64_t)most - grid->base + 1};
}

static void scale(range elements, factor by, void *to)
{
    const scalar beta = scalar_of(by);
    scalar *y = to;
    if (is_zero(beta))
        memset(y + elements.begin, 0, (elements.end - elements.begin) * sizeof *y);
    else if (!is_one(beta))
        for (int64_t i = elements.begin; i < elements.end; i++)
            y[i] = scaled(beta, y[i]);
}

static void merge(range elements, const void *from, void *y)
{
    for (int64_t i = elements.begin; i < elements.end; i++)
        ((scalar *)y)[i] = add(((scalar *)y)[i], ((const scalar *)from)[i]);
}

KERNEL_TABLE(spmv_view_kernels) = {add_view, columns_of, scale, merge};
