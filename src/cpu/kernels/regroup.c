/* Compiled per: index, isa. */
#include <string.h>

#include "cpu/kernels/regroup.h"
#include "cpu/kernels/scalar.h"

static void count_keys(const void *keys, int64_t count, groups g)
{
    const idx *restrict key = keys;
    idx *restrict counts = g.cursors;
    if (g.shift == 0) {
#pragma GCC unroll 4
        for (int64_t k = 0; k < count; k++)
            counts[key[k] - g.first]++;
    } else {
#pragma GCC unroll 4
        for (int64_t k = 0; k < count; k++)
            counts[(key[k] - g.first) >> g.shift]++;
    }
}

/* Buckets are more streams than the processor follows, so each asks for its own next line. */
ALWAYS_INLINE void move_entries(entry_arrays from, int64_t count, groups g, entry_arrays to, int64_t size,
                                bool into_buckets)
{
    enum { LINE = 64 };
    const idx *restrict keys = from.keys, *restrict labels = from.labels;
    idx *restrict cursors = g.cursors, *restrict new_keys = to.keys, *restrict new_labels = to.labels;
#pragma GCC unroll 2
    for (int64_t k = 0; k < count; k++) {
        const idx key = keys[k];
        const int64_t at = cursors[into_buckets ? (key - g.first) >> g.shift : key - g.first]++;
        new_labels[at] = labels[k];
        if (size)
            memcpy((char *)to.items + at * size, (const char *)from.items + k * size, (size_t)size);
        if (into_buckets) {
            new_keys[at] = key;
            __builtin_prefetch((const void *)((uintptr_t)(new_keys + at) + LINE), 1);
            __builtin_prefetch((const void *)((uintptr_t)(new_labels + at) + LINE), 1);
            if (size)
                __builtin_prefetch((const void *)((uintptr_t)to.items + (uintptr_t)(at * size) + LINE), 1);
        }
    }
}

ALWAYS_INLINE void move_sized(entry_arrays from, int64_t count, groups g, entry_arrays to, int64_t size)
{
    if (g.shift)
        move_entries(from, count, g, to, size, true);
    else
        move_entries(from, count, g, to, size, false);
}

static void scatter(const entry_arrays *from, int64_t count, groups g, const entry_arrays *to,
                    int64_t item_size)
{
    if (item_size == 0)
        move_sized(*from, count, g, *to, 0);
    else if (item_size == 4)
        move_sized(*from, count, g, *to, 4);
    else if (item_size == 8)
        move_sized(*from, count, g, *to, 8);
    else
        move_sized(*from, count, g, *to, 16);
}

static void number(void *to, int64_t count, int64_t first)
{
    for (int64_t k = 0; k < count; k++)
        ((idx *)to)[k] = (idx)(first + k);
}

static int64_t scan(void *counts, int64_t count, int64_t start)
{
    idx *a = counts;
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++) {
        const idx own = a[k];
        a[k] = (idx)start;
        start += own;
    }
    return start;
}

static int64_t add_counts(void *totals, void *counts, int64_t count, bool hands_out)
{
    idx *restrict total = totals, *restrict own = counts, sum = 0;
    for (int64_t k = 0; k < count; k++) {
        const idx before = total[k];
        total[k] += own[k];
        sum += own[k];
        if (hands_out)
            own[k] = before;
    }
    return sum;
}

KERNEL_TABLE(regroup_kernels) = {count_keys, scatter, number, scan, add_counts};
