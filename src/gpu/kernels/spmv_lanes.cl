/* y = alpha a x + beta y from CSR or BSR with no plan: a group of lanes sums each row of scalars. The rows of
 * a block go to neighbouring groups, which share its cache lines.
 *
 * Compiled per: type, index.
 * Variants: SIDE = 0 1 2 3 4 5 6. */
#include "spmv_common.h"

/* Elements that a lane has in flight. */
enum { BATCH = 4 };

/* Blocks have a side of SIDE, or of `any_side` if that is 0. */
KERNEL(SPMV_THREADS)
void multiply_rows(team t, int64_t rows, int any_side, int by_column, int shift, GLOBAL const idx *offsets,
                   GLOBAL const idx *columns, GLOBAL const scalar *values, int base, GLOBAL const scalar *x,
                   int64_t x_stride, GLOBAL scalar *y, int64_t y_stride, FACTOR(alpha), FACTOR(beta),
                   int options)
{
    const int side = SIDE ? SIDE : any_side, lanes = 1 << shift, lane = thread_id() & (lanes - 1);
    const int64_t row = (block_in_sweep(options) * SPMV_THREADS + thread_id()) >> shift;
    const int64_t line = min_of(row, rows - 1) / side;
    const int down = by_column ? 1 : side, across = by_column ? side : 1;
    const idx first = load_readonly(offsets + line) - base;
    const idx count = row < rows ? load_readonly(offsets + line + 1) - base - first : 0;
    columns += first;
    values += (int64_t)first * side * side + (row - line * side) * down;

    /* The lane is at column c of its k-th block. */
    const int whole_step = lanes / side, part_step = lanes % side;
    int64_t k = lane / side;
    int c = lane % side;
    scalar sum = ZERO;
    while (k < count) {
        int64_t column[BATCH];
        scalar value[BATCH];
        UNROLL
        for (int u = 0; u < BATCH; u++) {
            column[u] = k < count ? (int64_t)(load_readonly(columns + k) - base) * side + c : -1;
            value[u] =
                k < count ? load_scalar(values + k * side * side + c * across, options & ALIGNED) : ZERO;
            c += part_step;
            k += whole_step + (c >= side);
            c -= c >= side ? side : 0;
        }
        UNROLL
        for (int u = 0; u < BATCH; u++)
            sum = mul_add(value[u], column[u] >= 0 ? load_x(x, x_stride, column[u], options) : ZERO, sum);
    }
    sum = group_sum(t, sum, lanes);
    if (row < rows && lane == 0)
        finish(FACTOR_VALUE(alpha), sum, FACTOR_VALUE(beta), y + row * y_stride, options);
}
