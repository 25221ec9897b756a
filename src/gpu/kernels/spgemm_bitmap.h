/* Sorted columns from a bitmap, and where a row's columns go. */
#ifndef GPU_KERNELS_SPGEMM_BITMAP_H
#define GPU_KERNELS_SPGEMM_BITMAP_H

#include "spgemm_result.h"

/* The positions that the offsets give a row; none if they lie outside the result. */
typedef struct row_room {
    int64_t begin, end;
    bool is_sound;
} row_room;

ALWAYS_INLINE row_room room_of(spgemm_shape shape, GLOBAL const int *c_offsets, idx row, bool is_filled)
{
    row_room r = {0, 0, true};
    if (is_filled) {
        r.begin = offset_of(shape, c_offsets, row);
        r.end = offset_of(shape, c_offsets, row + 1);
        r.is_sound = (row == 0 ? r.begin == 0 : r.begin >= 0) && r.begin <= r.end &&
                     (row == shape.rows - 1 ? r.end == shape.entries : r.end <= shape.entries);
        r.end = r.is_sound ? r.end : r.begin;
    }
    return r;
}

/* For one thread. With no columns it writes the row's count, and otherwise checks it. */
ALWAYS_INLINE void finish_row(spgemm_shape shape, idx row, row_room room, int64_t count,
                              GLOBAL int *c_offsets, GLOBAL const int *c_columns, GLOBAL int *tally)
{
    if (!c_columns)
        put_count(shape, c_offsets, row, count);
    else if (!room.is_sound || count != room.end - room.begin)
        tally[WRONG_OFFSETS] = 1;
}

/* A thread's part of a segment of a bitmap. */
typedef union bit_words {
    uint32_t at[SEGMENT_WORDS / SPGEMM_THREADS];
    sixteen_bytes bytes;
} bit_words;

ALWAYS_INLINE int bits_in(bit_words w)
{
    return count_bits(w.at[0]) + count_bits(w.at[1]) + count_bits(w.at[2]) + count_bits(w.at[3]);
}

/* The place of the n-th bit that is set. */
ALWAYS_INLINE int nth_bit(bit_words w, int n)
{
    const int in_two = count_bits(w.at[0]) + count_bits(w.at[1]);
    int place = n < in_two ? 0 : 64;
    n -= place ? in_two : 0;
    uint32_t word = place ? w.at[2] : w.at[0];
    if (n >= count_bits(word)) {
        n -= count_bits(word);
        word = place ? w.at[3] : w.at[1];
        place += 32;
    }
    UNROLL
    for (int width = 16; width > 0; width /= 2) {
        const int lower = count_bits(word & ((1u << width) - 1));
        if (n >= lower) {
            n -= lower;
            word >>= width;
            place += width;
        }
    }
    return place;
}

/* The block writes the columns of a segment, whose first bit stands for `origin`, from position `at` on but
 * not past `end`. Returns their number. Each thread finds the bit for a position, so neighbours write side by
 * side. */
ALWAYS_INLINE int put_segment(team t, spgemm_shape shape, LOCAL const sixteen_bytes *segment,
                              LOCAL int *starts, int64_t origin, GLOBAL int *c_columns, int64_t at,
                              int64_t end)
{
    bit_words w;
    w.bytes = segment[thread_id()];
    int total;
    starts[thread_id()] = block_scan(t, bits_in(w), &total);
    block_sync();
    const int written = (int)min_of((int64_t)total, max_of(end - at, (int64_t)0));
    for (int k = thread_id(); k < written; k += SPGEMM_THREADS) {
        int owner = 0;
        UNROLL
        for (int stride = SPGEMM_THREADS / 2; stride > 0; stride /= 2)
            owner += starts[owner + stride] <= k ? stride : 0;
        w.bytes = segment[owner];
        put_column(shape, c_columns, at + k,
                   origin + (owner * 8 * (int)sizeof w + nth_bit(w, k - starts[owner])));
    }
    return total;
}

#endif
