/* Row interchanges. Swapping in turn would wait for memory once a pivot, so a block first works out where
 * each row that a batch of pivots touches comes from, and then moves them all at once.
 *
 * Compiled per: type. */
#include "dialect.h"

enum { THREADS = 256, BATCH = 64, MOVES = 2 * BATCH, EACH = 8, COLS = EACH * THREADS / MOVES };

/* `origin` is the pivot that names row 0, for row 0; it falls by `relative` a row. */
ALWAYS_INLINE int64_t partner_of(GLOBAL const void *pivots, int wide, int64_t stride, int64_t i, int origin,
                                 int relative, int64_t rows)
{
    const int64_t pivot =
        wide ? ((GLOBAL const int64_t *)pivots)[i * stride] : ((GLOBAL const int32_t *)pivots)[i * stride];
    const int64_t least = origin - relative * i;
    return pivot >= least && pivot < least + rows ? pivot - least : i;
}

KERNEL(256)
void swap_rows(int64_t rows, int64_t cols, GLOBAL scalar *a, int64_t down, int64_t across, int by_rows,
               GLOBAL const void *pivots, int64_t count, int64_t stride, int wide, int origin, int relative,
               int backwards)
{
    /* Swap s is of rows to[2 s] and to[2 s + 1]. A row listed twice is moved twice, in the same way. */
    SHARED int64_t to[MOVES], from[MOVES];
    const int id = thread_id();
    FOR_EACH_BLOCK(block, divide_up(cols, COLS)) {
        for (int64_t done = 0; done < count; done += BATCH) {
            const int swaps = (int)min_of(count - done, BATCH);
            if (id < swaps) {
                const int64_t i = backwards ? count - 1 - done - id : done + id;
                to[2 * id] = i;
                to[2 * id + 1] = partner_of(pivots, wide, stride, i, origin, relative, rows);
            }
            block_sync();
            if (id < 2 * swaps) {
                int64_t source = to[id];
                UNROLL_BY(8)
                for (int s = swaps - 1; s >= 0; s--) {
                    const int64_t one = to[2 * s], other = to[2 * s + 1];
                    source = source == one ? other : source == other ? one : source;
                }
                from[id] = source;
            }
            block_sync();
            scalar held[EACH];
            int64_t places[EACH];
            bool moves[EACH];
            UNROLL
            for (int n = 0; n < EACH; n++) {
                const int at = n * THREADS + id, move = by_rows ? at / COLS : at % MOVES;
                const int64_t j = block * COLS + (by_rows ? at % COLS : at / MOVES);
                moves[n] = move < 2 * swaps && j < cols && from[move] != to[move];
                held[n] = moves[n] ? a[from[move] * down + j * across] : ZERO;
                places[n] = moves[n] ? to[move] * down + j * across : 0;
            }
            block_sync();
            UNROLL
            for (int n = 0; n < EACH; n++)
                if (moves[n])
                    a[places[n]] = held[n];
            block_sync();
        }
    }
}
