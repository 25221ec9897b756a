/* Counts or writes the columns of long rows, by marking them in a bitmap in shared memory.
 *
 * Compiled per: index. */
#include "spgemm_windows.h"

enum { SEGMENT_COLUMNS = 32 * SEGMENT_WORDS };

ALWAYS_INLINE void mark_window(team t, factors f, span_list list, window *w, LOCAL uint32_t *bitmap,
                               LOCAL serial *room)
{
    const squad s = squad_of(BLOCK_RANK);
    idx batch = 0;
    do {
        const listing l =
            list_spans(t, s, span_within(w, span_at(f, list, batch + s.lane)), list, batch, room);
        for (serial p = s.lane; p < l.total; p += AHEAD * s.size) {
            product x[AHEAD];
            find_products(f, l, p, s.size, x);
            UNROLL
            for (int u = 0; u < AHEAD; u++) {
                const uint32_t bit = (uint32_t)(x[u].column - w->low);
                if (x[u].live)
                    fetch_or(&bitmap[bit / 32], 1u << bit % 32);
            }
        }
        block_sync();
        batch += s.size;
    } while (batch < list.spans);
}

/* With no `c_columns` it writes each row's count to `c_offsets`. */
KERNEL_FITTING(SPGEMM_THREADS, 5)
void mark_rows(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
               GLOBAL const idx *b_offsets, GLOBAL const idx *b_columns, GLOBAL const idx *d_offsets,
               GLOBAL const idx *d_columns, GLOBAL int *tally, GLOBAL const spgemm_task *tasks,
               GLOBAL const int *order, GLOBAL int *c_offsets, GLOBAL int *c_columns)
{
    SHARED sixteen_bytes bitmap[BITMAP_WORDS / 4];
    SHARED serial room[2 * SPGEMM_THREADS];
    const factors f = FACTORS;
    FOR_EACH_BLOCK(number, tally[HEAVY_TASKS]) {
        const assignment a = assignment_of(shape, tally, tasks, order, number);
        if (a.rank != WINDOWED)
            continue;
        const span_list list = spans_of(f, a.row, true);
        const row_room r = room_of(shape, c_offsets, a.row, c_columns != 0);
        window w = start_of_row(t, shape, f, list, shape.cols <= 2 * SEGMENT_COLUMNS);
        int64_t done = 0;
        do {
            open_window(&w, 32 * BITMAP_WORDS);
            const int segments = max_of(divide_up((int)(w.high - w.low), SEGMENT_COLUMNS), 1);
            clear_packs(squad_of(BLOCK_RANK), bitmap, segments, 0);
            mark_window(t, f, list, &w, (LOCAL uint32_t *)bitmap, room);
            int k = 0;
            do {

                done += put_segment(t, shape, bitmap + k * SPGEMM_THREADS, (LOCAL int *)room,
                                    (int64_t)w.low + k * SEGMENT_COLUMNS, c_columns, r.begin + done, r.end);
            } while (++k < segments);
            w.low = column_after(t, w);
        } while (w.low < w.end);
        if (thread_id() == 0)
            finish_row(shape, a.row, r, done, c_offsets, c_columns, tally);
    }
}
