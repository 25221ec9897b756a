/* b = alpha inverse(a) b, or alpha a b, for a lower triangle with no more rows than a block has threads. A
 * block owns COLS right sides, and a thread keeps one row of them in registers. In each step SIZE rows are
 * shared with the block, and the rows below them take their part.
 *
 * Compiled per: type.
 * Variants: MULTIPLY = 0 1; COLS = 2 8 16. */
#define SIZE (IS_COMPLEX && REAL_BITS == 64 ? 8 : 16)
#include "trsm.h"

/* Row i of a in the columns of the step at `first`, left of the diagonal. */
ALWAYS_INLINE void fetch_row(scalar *row, GLOBAL const scalar *a, dense_layout l, int i, int n, int first)
{
    GLOBAL const scalar *from = a + i * l.down + first * l.across;
    const int count = i < n && first >= 0 ? i - first : 0;
    UNROLL
    for (int k = 0; k < SIZE; k++)
        row[k] = k < count ? conj_if(l.conjugated, from[k * l.across]) : ZERO;
}

/* x += the first `count` of row, times the shared rows. */
ALWAYS_INLINE void add_rows(scalar *x, const scalar *row, LOCAL const scalar *rows, int count)
{
    UNROLL
    for (int k = 0; k < SIZE; k++) {
        UNROLL
        for (int j = 0; j < COLS && k < count; j++)
            x[j] = fused(MULTIPLY ? row[k] : negated(row[k]), rows[k * COLS + j], x[j]);
    }
}

ALWAYS_INLINE void solve_shared_rows(LOCAL scalar *rows, LOCAL const scalar *triangle,
                                     LOCAL const scalar *inverses, bool divides)
{
    scalar column[SIZE];
    UNROLL
    for (int k = 0; k < SIZE; k++)
        column[k] = rows[k * COLS];
    substitute(column, triangle, inverses, divides);
    UNROLL
    for (int k = 0; k < SIZE; k++)
        rows[k * COLS] = column[k];
}

/* PoCL miscompiles the loop of steps unless barriers part it from the branches around it. */
ALWAYS_INLINE void sync_if_emulated(void)
{
    if (EMULATED_WARPS)
        block_sync();
}

KERNEL(256)
void apply_panel(int n, int64_t cols, FACTOR(alpha), GLOBAL const scalar *a, dense_layout al,
                 GLOBAL scalar *b, dense_layout bl)
{
    /* Steps take turns with two sets of rows, which saves a barrier. */
    SHARED __attribute__((aligned(16))) scalar shared_rows[2 * SIZE * COLS];
    const scalar alpha = FACTOR_VALUE(alpha);
    const int i = thread_id(), used = is_zero(alpha) ? 0 : n, steps = divide_up(used, SIZE);
    const int start = MULTIPLY ? (steps - 1) * SIZE : 0, onward = MULTIPLY ? -SIZE : SIZE;
    const scalar diagonal = diagonal_element(a, al, i, used);
#if !MULTIPLY
    SHARED __attribute__((aligned(16))) scalar triangle[SIZE * SIZE], inverses[256];
    SHARED int divides;
    if (i == 0)
        divides = 0;
    block_sync();
#endif
    FOR_EACH_BLOCK(block, divide_up(cols, COLS)) {
        GLOBAL scalar *own = b + i * bl.down + block * COLS * bl.across;
        const int count = i < n ? (int)min_of(cols - block * COLS, COLS) : 0;
        scalar x[COLS], row[SIZE], next[SIZE];
        UNROLL
        for (int j = 0; j < COLS; j++)
            x[j] = j < count && used > 0 ? own[j * bl.across] : ZERO;
        fetch_row(next, a, al, i, used, start);
#if !MULTIPLY
        inverses[i] = inverse_or_zero(diagonal); /* Here, it overlaps the loads. */
        if (is_zero(inverses[i]))
            divides = 1;
#endif
        UNROLL
        for (int j = 0; j < COLS; j++)
            x[j] = scaled(alpha, x[j]);
        sync_if_emulated();
        for (int turn = 0, first = start; turn < steps; turn++, first += onward) {
            LOCAL scalar *rows = shared_rows + turn % 2 * SIZE * COLS;
            const int below = i - first;
            const bool inside = below >= 0 && below < SIZE;
            UNROLL
            for (int k = 0; k < SIZE; k++)
                row[k] = next[k];
            fetch_row(next, a, al, i, used, first + onward);
            if (inside) {
                UNROLL
                for (int j = 0; j < COLS; j++)
                    rows[below * COLS + j] = x[j];
#if !MULTIPLY
                UNROLL
                for (int k = 0; k < SIZE; k++)
                    triangle[k * SIZE + below] = k == below ? diagonal : row[k];
#endif
            }
            block_sync();
#if !MULTIPLY
            if (i < COLS)
                solve_shared_rows(rows + i, triangle, inverses + first, divides);
            block_sync();
#endif
            if (inside) {
                UNROLL
                for (int j = 0; j < COLS; j++)
                    x[j] = MULTIPLY ? mul(diagonal, x[j]) : rows[below * COLS + j];
                if (MULTIPLY)
                    add_rows(x, row, rows, below);
            } else if (below > 0) {
                add_rows(x, row, rows, SIZE);
            }
            sync_if_emulated();
        }
        sync_if_emulated();
        UNROLL
        for (int j = 0; j < COLS; j++)
            if (j < count)
                own[j * bl.across] = x[j];
        block_sync();
    }
}
