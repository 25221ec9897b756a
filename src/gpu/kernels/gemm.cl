/* c = alpha a b + beta c. A block sums one square tile of c over one slice of the depth, passing a and b
 * through shared memory; each thread holds 4 x 4 sums. A small tile leaves threads over, which then share the
 * depth.
 *
 * Compiled per: type.
 * Variants: TILE = 16 64. */
#include "level3.h"

enum {
    THREADS = 256,
    EACH = 4,
    SPAN = TILE / EACH,                /* Threads along a side of the tile. */
    SHARERS = THREADS / (SPAN * SPAN), /* Threads that hold sums for the same elements. */
    LOADS = 32 / sizeof(scalar),       /* Of each factor, by each thread, in a step. */
    DEPTH = LOADS * THREADS / TILE,    /* Of a step. */
    PITCH = TILE + 1
};

/* A thread's share of a factor's TILE x DEPTH piece: elements (lane + s lane_step, k + s k_step). Neighbours
 * take neighbours in memory. */
typedef struct share {
    int lane, k, lane_step, k_step;
} share;

ALWAYS_INLINE share share_in(dense_layout l)
{
    const bool along_depth = l.across == 1 && l.down != 1;
    share s;
    s.lane = along_depth ? thread_id() / DEPTH : thread_id() % TILE;
    s.k = along_depth ? thread_id() % DEPTH : thread_id() / TILE;
    s.lane_step = along_depth ? THREADS / DEPTH : 0;
    s.k_step = along_depth ? 0 : THREADS / TILE;
    return s;
}

ALWAYS_INLINE void fetch(scalar *held, GLOBAL const scalar *a, dense_layout l, share s, int64_t row,
                         int64_t rows, int64_t k, int64_t end)
{
    if (l.side == 0 && row + TILE <= rows && k + DEPTH <= end) {
        GLOBAL const scalar *first = a + (row + s.lane) * l.down + (k + s.k) * l.across;
        const int64_t apart = s.lane_step * l.down + s.k_step * l.across;
        UNROLL
        for (int n = 0; n < LOADS; n++)
            held[n] = conj_if(l.conjugated, first[n * apart]);
        return;
    }
    UNROLL
    for (int n = 0; n < LOADS; n++) {
        const int64_t i = row + s.lane + n * s.lane_step, j = k + s.k + n * s.k_step;
        held[n] = i < rows && j < end ? factor_element(a, l, i, j) : ZERO;
    }
}

ALWAYS_INLINE void stash(LOCAL scalar *piece, const scalar *held, share s)
{
    UNROLL
    for (int n = 0; n < LOADS; n++)
        piece[(s.k + n * s.k_step) * PITCH + s.lane + n * s.lane_step] = held[n];
}

ALWAYS_INLINE void multiply_pieces(scalar *sums, LOCAL const scalar *a, LOCAL const scalar *b)
{
    UNROLL_BY(4)
    for (int k = 0; k < DEPTH; k += SHARERS) {
        scalar x[EACH], y[EACH];
        UNROLL
        for (int n = 0; n < EACH; n++) {
            x[n] = a[k * PITCH + n * SPAN];
            y[n] = b[k * PITCH + n * SPAN];
        }
        UNROLL
        for (int n = 0; n < EACH * EACH; n++)
            sums[n] = fused(x[n % EACH], y[n / EACH], sums[n]);
    }
}

/* `bt` reads b transposed. Slice s of the depth updates the matrix at c + s * slice_step. */
KERNEL(256)
void multiply_tiles(int64_t rows, int64_t cols, int64_t depth, int64_t slice_depth, FACTOR(alpha),
                    GLOBAL const scalar *a, dense_layout al, GLOBAL const scalar *b, dense_layout bt,
                    FACTOR(beta), GLOBAL scalar *c, dense_layout cl, int64_t slice_step)
{
    SHARED scalar pieces[2 * DEPTH * PITCH];
    const scalar alpha = FACTOR_VALUE(alpha), beta = FACTOR_VALUE(beta);
    const int64_t down = divide_up(rows, TILE), tiles = down * divide_up(cols, TILE);
    const int x = thread_id() % SPAN, y = thread_id() / SPAN % SPAN, sharer = thread_id() / (SPAN * SPAN);
    const share a_share = share_in(al), b_share = share_in(bt);
    FOR_EACH_BLOCK(block, tiles * divide_up(depth, slice_depth)) {
        const int64_t slice = block / tiles, row = block % tiles % down * TILE,
                      col = block % tiles / down * TILE;
        const int64_t begin = slice * slice_depth;
        const int64_t end =
            is_zero(alpha) || !is_stored(cl, row, col) ? begin : min_of(begin + slice_depth, depth);
        scalar sums[EACH * EACH], a_held[LOADS], b_held[LOADS];
        UNROLL
        for (int n = 0; n < EACH * EACH; n++)
            sums[n] = ZERO;
        fetch(a_held, a, al, a_share, row, rows, begin, end);
        fetch(b_held, b, bt, b_share, col, cols, begin, end);
        for (int64_t k = begin; k < end; k += DEPTH) {
            stash(pieces, a_held, a_share);
            stash(pieces + DEPTH * PITCH, b_held, b_share);
            block_sync();
            fetch(a_held, a, al, a_share, row, rows, k + DEPTH, end);
            fetch(b_held, b, bt, b_share, col, cols, k + DEPTH, end);
            multiply_pieces(sums, pieces + sharer * PITCH + x, pieces + (DEPTH + sharer) * PITCH + y);
            block_sync();
        }
#if TILE == 16
        /* Thread n of the block ends with element n of the tile, a column of sums at a time. */
        scalar total = ZERO;
        UNROLL
        for (int j = 0; j < EACH; j++) {
            UNROLL
            for (int i = 0; i < EACH; i++)
                pieces[sharer * TILE * SPAN + y * TILE + i * SPAN + x] = sums[j * EACH + i];
            block_sync();
            for (int s = 0; s < SHARERS && thread_id() / (TILE * SPAN) == j; s++)
                total = add(total, pieces[s * TILE * SPAN + thread_id() % (TILE * SPAN)]);
            block_sync();
        }
        const int64_t i = row + thread_id() % TILE, j = col + thread_id() / TILE;
        if (i < rows && j < cols)
            update_element(c + slice * slice_step, cl, i, j, alpha, total, beta);
#else
        UNROLL
        for (int n = 0; n < EACH * EACH; n++) {
            const int64_t i = row + x + n % EACH * SPAN, j = col + y + n / EACH * SPAN;
            if (i < rows && j < cols)
                update_element(c + slice * slice_step, cl, i, j, alpha, sums[n], beta);
        }
        block_sync();
#endif
    }
}
