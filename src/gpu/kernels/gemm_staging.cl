/* What comes before and after a product that works in workspace.
 *
 * Compiled per: type. */
#include "level3.h"

enum { THREADS = 256, SIDE = 16 };

/* to = a, packed by columns. Square patches use whole sectors of memory whichever way a lies. */
KERNEL(256)
void expand(int64_t rows, int64_t cols, GLOBAL const scalar *a, dense_layout al, GLOBAL scalar *to)
{
    const int64_t down = divide_up(rows, 2 * SIDE);
    FOR_EACH_BLOCK(patch, down * divide_up(cols, 2 * SIDE)) {
        const int64_t row = patch % down * 2 * SIDE + thread_id() % SIDE,
                      col = patch / down * 2 * SIDE + thread_id() / SIDE;
        scalar held[4];
        UNROLL
        for (int n = 0; n < 4; n++) {
            const int64_t i = row + n % 2 * SIDE, j = col + n / 2 * SIDE;
            held[n] = i < rows && j < cols ? factor_element(a, al, i, j) : ZERO;
        }
        UNROLL
        for (int n = 0; n < 4; n++) {
            const int64_t i = row + n % 2 * SIDE, j = col + n / 2 * SIDE;
            if (i < rows && j < cols)
                to[i + j * rows] = held[n];
        }
    }
}

/* c = alpha s + beta c, where s is the sum of `count` packed matrices. `sharers` threads sum each element. */
KERNEL(256)
void combine(int64_t rows, int64_t cols, FACTOR(alpha), GLOBAL const scalar *partials, int64_t count,
             int sharers, FACTOR(beta), GLOBAL scalar *c, dense_layout cl)
{
    SHARED scalar room[THREADS];
    const int width = THREADS / sharers, rank = thread_id() / width;
    const int64_t size = rows * cols;
    FOR_EACH_BLOCK(block, divide_up(size, width)) {
        const int64_t at = block * width + thread_id() % width, j = at / rows, i = at - j * rows;
        const int64_t terms = at < size && is_stored(cl, i, j) ? count : 0;
        scalar sum = ZERO;
        UNROLL_BY(4)
        for (int64_t s = rank; s < terms; s += sharers)
            sum = add(sum, partials[s * size + at]);
        sum = sum_threads(room, sum, rank, sharers, width);
        if (rank == 0 && at < size)
            update_element(c, cl, i, j, FACTOR_VALUE(alpha), sum, FACTOR_VALUE(beta));
        block_sync();
    }
}
