/* A tile of a sum in shared memory: a's columns, d's columns, and where each row ends among them. Its last
 * row has no mark. A pair of positions in it is one word, with a's in the low half. */
#ifndef GPU_KERNELS_SPADD_TILE_H
#define GPU_KERNELS_SPADD_TILE_H

#include "spgemm_result.h"

/* One operand. It has no arrays if it is absent, and no values if they are not to be read. */
typedef struct addend {
    GLOBAL const idx *offsets, *columns;
    GLOBAL const scalar *values;
    scalar weight;
    idx base;
} addend;

ALWAYS_INLINE addend addend_of(GLOBAL const idx *offsets, GLOBAL const idx *columns,
                               GLOBAL const scalar *values, scalar weight, int base)
{
    const addend m = {offsets, columns, is_zero(weight) ? 0 : values, weight, base};
    return m;
}

ALWAYS_INLINE idx start_of(addend m, int64_t row)
{
    return m.offsets ? m.offsets[row] - m.base : 0;
}

enum { NOWHERE = 0xffff };

#define pair_of(p, q) ((p) | (q) << 16)
#define in_a_of(pair) ((int)(pair)&0xffff)
#define in_d_of(pair) ((int)((uint32_t)(pair) >> 16))

typedef struct staged_tile {
    LOCAL idx *columns, *ends;
    sum_cut from;
    int a_count, entries, marks;
    bool is_sound; /* Unsorted rows may have cuts that cross. The tile is then empty. */
} staged_tile;

ALWAYS_INLINE staged_tile stage_tile(addend a, addend d, GLOBAL const sum_cut *cuts, LOCAL idx *room)
{
    const sum_cut from = cuts[0], to = cuts[1];
    const bool is_sound = from.p <= to.p && from.q <= to.q && !to.descends;
    const int a_count = is_sound ? (int)(to.p - from.p) : 0,
              entries = is_sound ? a_count + (int)(to.q - from.q) : 0;
    const staged_tile s = {
        room, room + entries, from, a_count, entries, is_sound ? (int)(to.row - from.row) : 0, is_sound};
    idx loaded[SUM_ITEMS];
    UNROLL
    for (int u = 0; u < SUM_ITEMS; u++) {
        const int k = u * SUM_THREADS + thread_id();
        GLOBAL const idx *columns = k < a_count ? a.columns + from.p : d.columns + (from.q - a_count);
        loaded[u] = k < entries ? columns[k] : 0;
    }
    for (int j = thread_id(); j <= s.marks; j += SUM_THREADS)
        s.ends[j] = j == s.marks ? pair_of(a_count, entries)
                                 : pair_of((int)(start_of(a, from.row + j + 1) - from.p),
                                           a_count + (int)(start_of(d, from.row + j + 1) - from.q));
    UNROLL
    for (int u = 0; u < SUM_ITEMS; u++) {
        const int k = u * SUM_THREADS + thread_id();
        if (k < entries)
            room[k] = loaded[u] - (k < a_count ? a.base : d.base);
    }
    block_sync();
    return s;
}

ALWAYS_INLINE int start_in_tile(staged_tile s, int row)
{
    return row ? (int)s.ends[row - 1] : pair_of(0, s.a_count);
}

ALWAYS_INLINE bool falls_at(staged_tile s, int k)
{
    return k > 0 && s.columns[k] <= s.columns[k - 1];
}

/* The thread's share of the descents, less those at the starts of rows. They add up to 0 if it is sorted. */
ALWAYS_INLINE int count_disorder(staged_tile s)
{
    int found = 0;
    for (int k = thread_id(); k < s.entries; k += SUM_THREADS)
        found += falls_at(s, k);
    for (int j = thread_id(); j <= s.marks; j += SUM_THREADS) {
        const int start = start_in_tile(s, j), end = (int)s.ends[j];
        found -= (in_a_of(start) < in_a_of(end) && falls_at(s, in_a_of(start))) +
                 (in_d_of(start) < in_d_of(end) && falls_at(s, in_d_of(start)));
    }
    return found;
}

/* Where a thread's merge stands. */
typedef struct merger {
    int row, p, q, a_end, d_end;
    idx previous; /* The row's last column so far, or -1. */
} merger;

ALWAYS_INLINE merger merger_at(staged_tile s, int item)
{
    int row = 0;
    for (int high = s.marks; row < high;) {
        const int middle = (row + high) / 2, end = (int)s.ends[middle];
        if (in_a_of(end) + in_d_of(end) + middle < item + s.a_count)
            row = middle + 1;
        else
            high = middle;
    }
    const int start = start_in_tile(s, row), end = (int)s.ends[row], both = item + s.a_count - row;
    int p = max_of(in_a_of(start), both - in_d_of(end));
    for (int high = min_of(in_a_of(end), both - in_d_of(start)); p < high;) {
        const int middle = (p + high) / 2;
        if (s.columns[middle] <= s.columns[both - 1 - middle])
            p = middle + 1;
        else
            high = middle;
    }
    const merger m = {
        row, p, both - p, in_a_of(end), in_d_of(end), p > in_a_of(start) ? s.columns[p - 1] : -1};
    return m;
}

/* What a thread has merged: the pair of terms of each item, and a bit for each that is kept or is a mark. */
typedef struct merged {
    uint32_t terms[SUM_ITEMS];
    uint32_t kept, marks;
    int first_row;
} merged;

ALWAYS_INLINE void merge_items(staged_tile s, merged *out)
{
    const int items = s.entries + s.marks, first = min_of(thread_id() * SUM_ITEMS, items);
    merger m = merger_at(s, first);
    out->first_row = m.row;
    out->kept = out->marks = 0;
    UNROLL
    for (int k = 0; k < SUM_ITEMS; k++) {
        const idx x = m.p < m.a_end ? s.columns[m.p] : IDX_MAX, y = m.q < m.d_end ? s.columns[m.q] : IDX_MAX;
        const bool is_end = m.p == m.a_end && m.q == m.d_end, in_a = m.p < m.a_end && x <= y;
        out->terms[k] =
            pair_of(in_a ? (uint32_t)m.p : (uint32_t)NOWHERE, y <= x ? (uint32_t)m.q : (uint32_t)NOWHERE);
        out->kept |= (uint32_t)(!is_end && min_of(x, y) != m.previous) << k;
        m.previous = is_end ? -1 : min_of(x, y);
        m.p += in_a;
        m.q += !in_a && !is_end;
        if (is_end && m.row < s.marks) {
            out->marks |= 1u << k;
            m.a_end = in_a_of(s.ends[++m.row]);
            m.d_end = in_d_of(s.ends[m.row]);
        }
    }
}

#endif
