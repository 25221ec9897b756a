/* Compiled per: index, isa. */
#include <string.h>

#include "cpu/kernels/regroup.h"
#include "cpu/kernels/scalar.h"

enum { LINE = 64, AHEAD = 48 };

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

typedef enum route { TO_CACHE, TO_MEMORY, TO_BUCKETS } route;

static inline void prepare_to_write(const void *array, int64_t byte)
{
    __builtin_prefetch((const void *)((uintptr_t)array + (uintptr_t)byte), 1);
}

/* The processor cannot foresee these writes. So each bucket asks for its own next line, and entries that go
 * straight to memory ask for the place of a later one. */
ALWAYS_INLINE void move_entries(entry_arrays from, range piece, groups g, entry_arrays to, int64_t size, route way)
{
    const idx *restrict keys = from.keys, *restrict labels = from.labels;
    idx *restrict cursors = g.cursors, *restrict new_keys = to.keys, *restrict new_labels = to.labels;
#pragma GCC unroll 2
    for (int64_t k = piece.begin; k < piece.end; k++) {
        const idx key = keys[k];
        const int64_t at = cursors[way == TO_BUCKETS ? (key - g.first) >> g.shift : key - g.first]++;
        new_labels[at] = labels[k];
        if (size)
            memcpy((char *)to.items + at * size, (const char *)from.items + k * size, (size_t)size);
        if (way == TO_CACHE)
            continue;
        const int64_t later = way == TO_MEMORY ? cursors[keys[k + AHEAD] - g.first] : at + LINE / (int)sizeof(idx);
        prepare_to_write(new_labels, later * (int)sizeof(idx));
        if (size)
            prepare_to_write(to.items, later * size);
        if (way == TO_BUCKETS) {
            new_keys[at] = key;
            prepare_to_write(new_keys, later * (int)sizeof(idx));
        }
    }
}

ALWAYS_INLINE void move_sized(entry_arrays from, int64_t count, groups g, entry_arrays to, int64_t size)
{
    const int64_t foreseen = g.uncached ? max_of(count - AHEAD, 0) : 0;
    if (g.shift) {
        move_entries(from, (range){0, count}, g, to, size, TO_BUCKETS);
        return;
    }
    move_entries(from, (range){0, foreseen}, g, to, size, TO_MEMORY);
    move_entries(from, (range){foreseen, count}, g, to, size, TO_CACHE);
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
