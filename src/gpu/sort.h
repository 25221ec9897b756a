/* A stable radix sort on the device. It never waits. */
#ifndef GPU_SORT_H
#define GPU_SORT_H

#include "gpu/gpu.h"

/* Keys are not negative and below 2^bits. The inputs stay as they are, and no output may be one of them. */
typedef struct sorting {
    int64_t count;
    int bits;
    bool wide; /* Keys have 64 bits, as they must if the count passes 2^31. */
    const void *keys;
    void *sorted_keys; /* Null if they are not wanted. */

    /* Items move with their keys. Null `items` stand for the keys' positions. */
    int64_t item_size; /* 0, 4, 8 or, unless they are positions, 16. */
    const void *items;
    void *sorted_items;

    /* So do labels, which have the keys' width, unless they are null. */
    const void *labels;
    void *sorted_labels;
    /* With marks from gpu_mark_rows, `labels` are offsets, and an entry's label is its row. */
    const void *marks;
    int offset_base, label_base;

    const uint32_t *gate; /* Null, or a word on the device: if it is zero by then, nothing is sorted. */
} sorting;

plait_status gpu_sort(plait_queue *q, const sorting *s);

/* The bits that keys up to `most` need. */
static inline int bits_for(int64_t most)
{
    return most > 0 ? 64 - __builtin_clzll((uint64_t)most) : 0;
}

#endif
