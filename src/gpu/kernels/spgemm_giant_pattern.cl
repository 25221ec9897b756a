/* The columns of rows too long for one block. Each has a bitmap of `segments` segments in global memory.
 *
 * Compiled per: index. */
#include "spgemm_bitmap.h"
#include "spgemm_squad.h"

/* In a small bitmap, looking first spares atomics that would queue for the same words. */
KERNEL(SPGEMM_THREADS)
void mark_giants(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                 GLOBAL const idx *b_offsets, GLOBAL const idx *b_columns, GLOBAL const idx *d_offsets,
                 GLOBAL const idx *d_columns, GLOBAL const int *giants, int parts, int64_t segments,
                 GLOBAL uint32_t *bitmaps)
{
    SHARED serial room[2 * SPGEMM_THREADS];
    const factors f = FACTORS;
    const squad s = squad_of(BLOCK_RANK);
    const span_list list = spans_of(f, (idx)(shape.first_row + giants[block_id() / parts]), true);
    const giant_share g = share_of_giant(list, (int)(block_id() % parts), parts);
    GLOBAL uint32_t *bitmap = bitmaps + block_id() / parts * segments * SEGMENT_WORDS;
    for (int64_t batch = g.batch * s.size; g.step < g.steps && batch < list.spans;
         batch += g.batches * s.size) {
        const listing l = list_spans(t, s, span_at(f, list, (idx)batch + s.lane), list, (idx)batch, room);
        for (int64_t p = g.step * AHEAD * s.size + s.lane; p < (int64_t)l.total;
             p += g.steps * AHEAD * s.size) {
            product x[AHEAD];
            find_products(f, l, (serial)p, s.size, x);
            UNROLL
            for (int u = 0; u < AHEAD; u++)
                if (x[u].live && (shape.cols > 32 * SEGMENT_WORDS ||
                                  !(load_fresh(&bitmap[x[u].column >> 5]) >> (x[u].column & 31) & 1)))
                    fetch_or(&bitmap[x[u].column >> 5], 1u << (x[u].column & 31));
        }
        block_sync();
    }
}

ALWAYS_INLINE bit_words own_words(GLOBAL const uint32_t *bitmaps)
{
    bit_words w;
    w.bytes = ((GLOBAL const sixteen_bytes *)bitmaps)[global_id()];
    return w;
}

/* A block a segment. */
KERNEL(SPGEMM_THREADS) void count_segments(team t, GLOBAL const uint32_t *bitmaps, GLOBAL int *counts)
{
    const int count = block_sum(t, bits_in(own_words(bitmaps)));
    if (thread_id() == 0)
        counts[block_id()] = count;
}

/* A block a segment. With no `c_columns` it writes each row's count to `c_offsets`. */
KERNEL(SPGEMM_THREADS)
void put_giants(team t, spgemm_shape shape, GLOBAL const int *giants, int64_t segments,
                GLOBAL const uint32_t *bitmaps, GLOBAL const int *counts, GLOBAL int *tally,
                GLOBAL int *c_offsets, GLOBAL int *c_columns)
{
    SHARED sixteen_bytes words[SPGEMM_THREADS];
    SHARED int starts[SPGEMM_THREADS];
    words[thread_id()] = own_words(bitmaps).bytes;
    const int64_t segment = block_id() % segments;
    const bool is_last = segment == segments - 1, is_needed = is_last || (c_columns && counts[block_id()]);
    const idx row = (idx)(shape.first_row + giants[block_id() / segments]);
    const row_room r = room_of(shape, c_offsets, row, c_columns != 0);
    int64_t done = 0;
    for (int64_t k = thread_id(); is_needed && k < segment; k += SPGEMM_THREADS)
        done += counts[block_id() - segment + k];
    done = block_sum(t, done);
    done +=
        put_segment(t, shape, words, starts, segment * 32 * SEGMENT_WORDS, c_columns, r.begin + done, r.end);
    if (is_last && thread_id() == 0)
        finish_row(shape, row, r, done, c_offsets, c_columns, tally);
}
