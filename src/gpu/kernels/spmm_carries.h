/* The tile in which a cut row ends stores its own part of that row. The parts of the tiles before it are
 * carried in workspace, a row of c for each tile, and added afterwards in a fixed order. */
#ifndef SPMM_CARRIES_H
#define SPMM_CARRIES_H

#include "dialect.h"
#include "spmm_shape.h"

/* CARRY_LANES neighbouring `task`s finish one element. `cut_rows` has three numbers for each of `count` rows:
 * the row, its first tile and its last. Every lane of the warp calls it. */
ALWAYS_INLINE void add_carried(team t, const spmm_shape *s, int64_t task, int64_t count,
                               GLOBAL const idx *cut_rows, GLOBAL const scalar *carries, scalar alpha,
                               GLOBAL scalar *c)
{
    const int64_t element = task / CARRY_LANES, n = min_of(element / s->columns, count - 1);
    const int64_t column = element - n * s->columns, last = cut_rows[3 * n + 2];
    const bool live = column < s->columns && !is_zero(alpha);
    GLOBAL scalar *to = c + cut_rows[3 * n] * s->c_row_stride + column * s->c_col_stride;
    const scalar own = live ? load_fresh(to) : ZERO;
    scalar sum = ZERO;
    for (int64_t tile = cut_rows[3 * n + 1] + task % CARRY_LANES; live && tile < last;
         tile += 4 * CARRY_LANES) {
        scalar parts[4];
        UNROLL
        for (int u = 0; u < 4; u++)
            parts[u] = load_fresh(carries + min_of(tile + u * CARRY_LANES, last - 1) * s->columns + column);
        UNROLL
        for (int u = 0; u < 4; u++)
            sum = tile + u * CARRY_LANES < last ? add(sum, parts[u]) : sum;
    }
    sum = group_sum(t, sum, CARRY_LANES);
    if (live && task % CARRY_LANES == 0)
        *to = add(own, scaled(alpha, sum));
}

#endif
