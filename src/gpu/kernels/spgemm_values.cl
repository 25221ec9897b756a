/* The values of a product whose pattern is there. A giant's are only cleared.
 *
 * Compiled per: type, index. */
#include "spgemm_sums.h"

KERNEL_FITTING(SPGEMM_THREADS, 4)
void sum_values(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                GLOBAL const idx *b_offsets, GLOBAL const idx *b_columns, GLOBAL const idx *d_offsets,
                GLOBAL const idx *d_columns, GLOBAL const scalar *a_values, GLOBAL const scalar *b_values,
                GLOBAL const scalar *d_values, FACTOR(alpha), FACTOR(beta), GLOBAL const int *tally,
                GLOBAL const spgemm_task *tasks, GLOBAL const int *order, GLOBAL const int *c_offsets,
                GLOBAL const int *c_columns, GLOBAL scalar *c_values)
{
    SHARED scalar sums[BLOCK_SUMS], span_weights[SPGEMM_THREADS];
    SHARED idx columns[BLOCK_SUMS];
    SHARED serial room[2 * SPGEMM_THREADS];
    const factors f = FACTORS;
    const weights v = {a_values, b_values, d_values, FACTOR_VALUE(alpha), FACTOR_VALUE(beta)};
    FOR_EACH_BLOCK(number, task_count(tally)) {
        const assignment a = assignment_of(shape, tally, tasks, order, number);
        const squad s = a.s;
        span_list list = weighty_spans(f, v, a.row, a.live);
        if (list.count > shape.giant_spans)
            list.count = list.spans = 0;
        const int64_t first =
            offset_of(shape, c_offsets, a.row) + (a.rank == WINDOWED ? (int64_t)a.window * BLOCK_SUMS : 0);
        const int count =
            a.live ? (int)min_of(offset_of(shape, c_offsets, a.row + 1) - first, (int64_t)BLOCK_SUMS) : 0;

        sum_window w = {
            sums, columns, s.first * THREAD_SUMS, 2 << highest_bit((uint32_t)max_of(count - 1, 1)),
            0,    0,       a.rank == WINDOWED};
        if (w.is_cut) {
            w.low = (idx)column_of(shape, c_columns, first);
            w.high = (idx)column_of(shape, c_columns, first + count - 1) + 1;
        }
        squad_sync(t, s);
        UNROLL
        for (int u = 0; u < THREAD_SUMS; u++) {
            const int k = u * s.size + s.lane;
            columns[w.first + k] = k < count ? (idx)column_of(shape, c_columns, first + k) : IDX_MAX;
            sums[w.first + k] = ZERO;
        }
        sum_row(t, f, v, s, list, w, false, room, span_weights);
        for (int k = s.lane; k < count; k += s.size)
            c_values[first + k] = sums[w.first + k];
        squad_sync(t, s);
    }
}
