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

#ifdef INDEX_BITS
/* row_holding, narrowed by the rows that gpu_mark_rows found. */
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
