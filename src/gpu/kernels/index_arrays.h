/* Index arrays of either width and base, and items of any size. ../indices.h is the host's half. */
#ifndef KERNELS_INDEX_ARRAYS_H
#define KERNELS_INDEX_ARRAYS_H

#include "index_kinds.h"

#define DEVICE_MEMORY GLOBAL

typedef struct range {
    int64_t begin, end;
} range;

#include "core/index_array.h"

static inline index_array index_array_at(GLOBAL const void *data, int kind)
{
    const index_array a = {(GLOBAL void *)data, (kind & WIDE_KIND) != 0, (kind & ONE_BASED_KIND) != 0};
    return a;
}

/* The array that arrives as the parameters `GLOBAL void *name, int name_kind`. */
#define INDICES(name) index_array_at(name, name##_kind)

/* Items move as words of 8 bytes where their size and addresses allow, and otherwise of 4. */
static inline uint64_t load_word(GLOBAL const void *array, int word_size, int64_t i)
{
    return word_size == 8 ? ((GLOBAL const uint64_t *)array)[i] : ((GLOBAL const uint32_t *)array)[i];
}

static inline void store_word(GLOBAL void *array, int word_size, int64_t i, uint64_t word)
{
    if (word_size == 8)
        ((GLOBAL uint64_t *)array)[i] = word;
    else
        ((GLOBAL uint32_t *)array)[i] = (uint32_t)word;
}

/* Notes the row of every ROW_MARK_STEP-th position, and of the last, in the offsets' width. */
static inline void mark_rows_of(index_array offsets, int64_t rows, int64_t count, GLOBAL void *marks)
{
    const index_array marked = index_array_at(marks, offsets.wide ? WIDE_KIND : 0);
    FOR_EACH_THREAD(i, rows) {
        const int64_t begin = read_index(offsets, i), end = read_index(offsets, i + 1);
        const int64_t past = divide_up(end, ROW_MARK_STEP) + (begin < end && end == count);
        for (int64_t m = divide_up(begin, ROW_MARK_STEP); m < past; m++)
            write_index(marked, m, i);
    }
}

#ifdef INDEX_BITS
/* row_holding, narrowed by the rows that mark_rows_of found. */
static inline idx marked_row(GLOBAL const idx *offsets, GLOBAL const idx *marks, int base, idx position)
{
    const idx mark = (idx)((uint64_t)position / ROW_MARK_STEP);
    idx row = marks[mark];
    for (idx left = marks[mark + 1] - row + 1; left > 1; left -= left >> 1)
        row += offsets[row + (left >> 1)] <= position + base ? left >> 1 : 0;
    return row;
}
#endif

#endif
