/* y = alpha a x + beta y. A block sums some rows over one slice of the columns, with `sharers` threads a row.
 * Those are neighbours if a lies by rows, and far apart if it lies by columns, so reads are always adjacent.
 *
 * Compiled per: type. */
#include "level3.h"

enum { THREADS = 256, AHEAD = 64 / sizeof(scalar) < 8 ? 4 : 8 };

/* Slice s updates the vector at y + s * slice_step. */
KERNEL(256)
void multiply_vector(int64_t rows, int64_t cols, int64_t slice_cols, int sharers, int by_rows, FACTOR(alpha),
                     GLOBAL const scalar *a, dense_layout al, GLOBAL const scalar *x, dense_layout xl,
                     FACTOR(beta), GLOBAL scalar *y, dense_layout yl, int64_t slice_step)
{
    SHARED scalar room[THREADS];
    const scalar alpha = FACTOR_VALUE(alpha);
    const int height = THREADS / sharers, rank = by_rows ? thread_id() % sharers : thread_id() / height;
    const int own_row = by_rows ? thread_id() / sharers : thread_id() % height;
    const int64_t groups = divide_up(rows, height), a_step = sharers * al.across, x_step = sharers * xl.down;
    const bool flips_x = al.conjugated != xl.conjugated; /* conj(a) x = conj(a conj(x)) */
    FOR_EACH_BLOCK(block, groups * divide_up(cols, slice_cols)) {
        const int64_t slice = block / groups, i = (block - slice * groups) * height + own_row;
        const int64_t end = i < rows && !is_zero(alpha) ? min_of((slice + 1) * slice_cols, cols) : 0;
        int64_t j = slice * slice_cols + rank;
        GLOBAL const scalar *next_a = a + i * al.down + j * al.across, *next_x = x + j * xl.down;
        scalar sum = ZERO;
        for (; j + (AHEAD - 1) * sharers < end; j += AHEAD * sharers) {
            scalar held[AHEAD];
            UNROLL
            for (int n = 0; n < AHEAD; n++, next_a += a_step)
                held[n] = *next_a;
            UNROLL
            for (int n = 0; n < AHEAD; n++, next_x += x_step)
                sum = fused(held[n], conj_if(flips_x, *next_x), sum);
        }
        UNROLL_BY(2)
        for (; j < end; j += sharers, next_a += a_step, next_x += x_step)
            sum = fused(*next_a, conj_if(flips_x, *next_x), sum);
        sum = sum_threads(room, sum, rank, sharers, by_rows ? 1 : height);
        if (rank == 0 && i < rows)
            update_element(y + slice * slice_step, yl, i, 0, alpha, conj_if(al.conjugated, sum),
                           FACTOR_VALUE(beta));
        block_sync();
    }
}
