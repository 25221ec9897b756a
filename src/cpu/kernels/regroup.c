/* Compiled per: index, isa. */
#include <string.h>
#ifdef __AVX512F__
#include <immintrin.h>
#endif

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
ALWAYS_INLINE void move_entries(entry_arrays from, const int32_t *picked, range piece, groups g,
                                entry_arrays to, int64_t size, route way)
{
    const idx *restrict keys = from.keys, *restrict labels = from.labels;
    idx *restrict cursors = g.cursors, *restrict new_keys = to.keys, *restrict new_labels = to.labels;
#pragma GCC unroll 2
    for (int64_t n = piece.begin; n < piece.end; n++) {
        const int64_t k = picked ? picked[n] : n;
        const idx key = keys[k];
        const int64_t at = cursors[way == TO_BUCKETS ? (key - g.first) >> g.shift : key - g.first]++;
        new_labels[at] = labels[k];
        if (size)
            memcpy((char *)to.items + at * size, (const char *)from.items + k * size, (size_t)size);
        if (way == TO_CACHE)
            continue;
        const int64_t later =
            way == TO_MEMORY ? cursors[keys[k + AHEAD] - g.first] : at + LINE / (int)sizeof(idx);
        prepare_to_write(new_labels, later * (int)sizeof(idx));
        if (size)
            prepare_to_write(to.items, later * size);
        if (way == TO_BUCKETS) {
            new_keys[at] = key;
            prepare_to_write(new_keys, later * (int)sizeof(idx));
        }
    }
}

ALWAYS_INLINE void move_sized(entry_arrays from, const int32_t *picked, int64_t count, groups g,
                              entry_arrays to, int64_t size)
{
    const int64_t foreseen = g.uncached && !picked ? max_of(count - AHEAD, 0) : 0;
    if (g.shift && !picked) {
        move_entries(from, picked, (range){0, count}, g, to, size, TO_BUCKETS);
        return;
    }
    move_entries(from, picked, (range){0, foreseen}, g, to, size, TO_MEMORY);
    move_entries(from, picked, (range){foreseen, count}, g, to, size, TO_CACHE);
}

ALWAYS_INLINE void move_all(const entry_arrays *from, const int32_t *picked, int64_t count, groups g,
                            const entry_arrays *to, int64_t item_size)
{
    if (item_size == 0)
        move_sized(*from, picked, count, g, *to, 0);
    else if (item_size == 4)
        move_sized(*from, picked, count, g, *to, 4);
    else if (item_size == 8)
        move_sized(*from, picked, count, g, *to, 8);
    else
        move_sized(*from, picked, count, g, *to, 16);
}

static void scatter(const entry_arrays *from, int64_t count, groups g, const entry_arrays *to,
                    int64_t item_size)
{
    move_all(from, NULL, count, g, to, item_size);
}

/* Lists the positions of the keys that lie in `own`, and may write 16 more. */
static int pick(const idx *keys, int count, range own, int32_t *picked)
{
    int k = 0, found = 0;
#if defined(__AVX512F__) && INDEX_BITS == 32
    const __m512i first = _mm512_set1_epi32((int)own.begin),
                  width = _mm512_set1_epi32((int)(own.end - own.begin));
    __m512i positions = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; k + 16 <= count; k += 16) {
        const __mmask16 inside =
            _mm512_cmplt_epu32_mask(_mm512_sub_epi32(_mm512_loadu_si512(keys + k), first), width);
        _mm512_storeu_si512(picked + found, _mm512_maskz_compress_epi32(inside, positions));
        positions = _mm512_add_epi32(positions, _mm512_set1_epi32(16));
        found += __builtin_popcount(inside);
    }
#endif
    for (; k < count; k++) {
        picked[found] = k;
        found += (uint64_t)(keys[k] - own.begin) < (uint64_t)(own.end - own.begin);
    }
    return found;
}

static void scatter_own(const entry_arrays *from, int64_t count, range own, groups g, const entry_arrays *to,
                        int64_t item_size)
{
    int32_t picked[CHUNK_ENTRIES + 16];
    const int found = pick(from->keys, (int)count, own, picked);
    move_all(from, picked, found, g, to, item_size);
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

KERNEL_TABLE(regroup_kernels) = {count_keys, scatter, scatter_own, number, scan, add_counts};
