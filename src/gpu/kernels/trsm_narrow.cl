/* b = alpha inverse(a) b, or alpha a b, for a lower triangle of at most SIZE rows. A thread owns a right
 * side.
 *
 * Compiled per: type.
 * Variants: MULTIPLY = 0 1; SIZE = 8 16 32. */
#include "trsm.h"

#if SIZE < 32 || !IS_COMPLEX || REAL_BITS == 32

enum { THREADS = 64, PITCH = SIZE + 1 };

/* For the rare diagonal that cannot be inverted. It indexes a copy, so that x can stay in registers. */
ALWAYS_INLINE void substitute_by_dividing(scalar *x, LOCAL const scalar *triangle)
{
    scalar y[SIZE];
    UNROLL
    for (int i = 0; i < SIZE; i++)
        y[i] = x[i];
    NO_UNROLL
    for (int j = 0; j < SIZE; j++) {
        y[j] = divide(y[j], triangle[j * SIZE + j]);
        NO_UNROLL
        for (int i = j + 1; i < SIZE; i++)
            y[i] = fused(triangle[j * SIZE + i], negated(y[j]), y[i]);
    }
    UNROLL
    for (int i = 0; i < SIZE; i++)
        x[i] = y[i];
}

/* x = inverse(triangle) x. `inverses` are those of its diagonal, and are used unless `divides`. */
ALWAYS_INLINE void substitute(scalar *x, LOCAL const scalar *triangle, LOCAL const scalar *inverses,
                              bool divides)
{
    if (divides) {
        substitute_by_dividing(x, triangle);
        return;
    }
    UNROLL
    for (int j = 0; j < SIZE; j++) {
        x[j] = mul(inverses[j], x[j]);
        UNROLL
        for (int i = j + 1; i < SIZE; i++)
            x[i] = fused(triangle[j * SIZE + i], negated(x[j]), x[i]);
    }
}

ALWAYS_INLINE void multiply_column(scalar *x, LOCAL const scalar *triangle)
{
    UNROLL
    for (int j = SIZE - 1; j >= 0; j--) {
        UNROLL
        for (int i = j + 1; i < SIZE; i++)
            x[i] = fused(triangle[j * SIZE + i], x[j], x[i]);
        x[j] = mul(triangle[j * SIZE + j], x[j]);
    }
}

/* Where each right side is `adjacent` in memory, the block moves them together through shared memory. A
 * thread's s-th element is then (row, col + s * THREADS / SIZE), and otherwise (s, col). */
KERNEL(64)
void apply_narrow(int n, int64_t cols, FACTOR(alpha), GLOBAL const scalar *a, dense_layout al,
                  GLOBAL scalar *b, dense_layout bl, int adjacent)
{
    SHARED __attribute__((aligned(16))) scalar triangle[SIZE * SIZE];
    SHARED scalar inverses[SIZE], sides[THREADS * PITCH];
    const scalar alpha = FACTOR_VALUE(alpha);
    const int id = thread_id(), used = is_zero(alpha) ? 0 : n;
    UNROLL
    for (int at = id; at < SIZE * SIZE; at += THREADS) {
        const int i = at % SIZE, j = at / SIZE;
        triangle[at] = i < used && i >= j + al.unit ? plain_element(a, al, i, j) : i == j ? ONE : ZERO;
    }
    block_sync();
    if (id < SIZE)
        inverses[id] = MULTIPLY ? ONE : inverse_or_zero(triangle[id * SIZE + id]);
    block_sync();
    bool divides = false;
    for (int i = 0; i < SIZE; i++)
        divides = divides || is_zero(inverses[i]);
    const int row = adjacent ? id % SIZE : 0, col = adjacent ? id / SIZE : id;
    const int64_t apart = adjacent ? THREADS / SIZE * bl.across : bl.down;
    FOR_EACH_BLOCK(block, divide_up(cols, THREADS)) {
        const int left = (int)min_of(cols - block * THREADS, THREADS) - col;
        const int count = adjacent ? (row < n ? divide_up(left, THREADS / SIZE) : 0) : left > 0 ? n : 0;
        GLOBAL scalar *first = b + row * bl.down + (block * THREADS + col) * bl.across;
        scalar x[SIZE];
        UNROLL
        for (int s = 0; s < SIZE; s++)
            x[s] = s < count && used > 0 ? load_streaming(first + s * apart) : ZERO;
        UNROLL
        for (int s = 0; s < SIZE && adjacent; s++)
            sides[(col + s * (THREADS / SIZE)) * PITCH + row] = x[s];
        block_sync();
        UNROLL
        for (int s = 0; s < SIZE; s++)
            x[s] = scaled(alpha, adjacent ? sides[id * PITCH + s] : x[s]);
        if (MULTIPLY)
            multiply_column(x, triangle);
        else
            substitute(x, triangle, inverses, divides);
        UNROLL
        for (int s = 0; s < SIZE && adjacent; s++)
            sides[id * PITCH + s] = x[s];
        block_sync();
        UNROLL
        for (int s = 0; s < SIZE; s++)
            if (s < count)
                store_streaming(first + s * apart,
                                adjacent ? sides[(col + s * (THREADS / SIZE)) * PITCH + row] : x[s]);
        block_sync();
    }
}

#endif
