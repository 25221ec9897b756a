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
        put_index(c_offsets, shape.wide_offsets, row - shape.counted_from, count);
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

/* The block writes the columns of a segment, whose first bit stands for `origin`, from position `at` on but
 * not past `end`. Returns their number. */
ALWAYS_INLINE int put_segment(team t, spgemm_shape shape, bit_words w, int64_t origin, GLOBAL int *c_columns,
                              int64_t at, int64_t end)
{
    int total;
    at += block_scan(t, bits_in(w), &total);
    origin += thread_id() * 8 * (int)sizeof w;
    uint64_t bits = w.at[0] | (uint64_t)w.at[1] << 32, later = w.at[2] | (uint64_t)w.at[3] << 32;
    for (end = min_of(end, at + bits_in(w)); at < end; at++, bits &= bits - 1) {
        if (!bits) {
            bits = later;
            origin += 64;
        }
        put_column(shape, c_columns, at, origin + lowest_bit(bits));
    }
    return total;
}

#endif
