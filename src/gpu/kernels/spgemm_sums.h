/* A squad sums the products of a row, or of a window of it, in shared memory. A span has no column twice, so
 * spans that take turns need no atomics, and give the same bits every time. */
#ifndef GPU_KERNELS_SPGEMM_SUMS_H
#define GPU_KERNELS_SPGEMM_SUMS_H

#include "spgemm_squad.h"

enum { THREAD_SUMS = SUMS_PER_THREAD(sizeof(scalar)), BLOCK_SUMS = THREAD_SUMS * SPGEMM_THREADS };

typedef struct weights {
    GLOBAL const scalar *a_values, *b_values, *d_values;
    scalar alpha, beta;
} weights;

/* The spans of a row whose factors are not zero. */
ALWAYS_INLINE span_list weighty_spans(factors f, weights v, idx row, bool live)
{
    span_list list = spans_of(f, row, live);
    const bool has_addend = list.spans > list.count && !is_zero(v.beta);
    list.count = is_zero(v.alpha) ? 0 : list.count;
    list.spans = list.count + has_addend;
    return list;
}

ALWAYS_INLINE scalar weight_of(weights v, span_list list, idx number)
{
    return number < list.count ? scaled(v.alpha, v.a_values[list.first + number]) : v.beta;
}

/* A product's value in b or d. */
ALWAYS_INLINE scalar factor_of(weights v, listing l, serial p, product x)
{
    return p >= l.total ? ZERO : x.span < l.addend ? v.b_values[x.position] : v.d_values[x.position];
}

/* Where a squad's sums lie, and which columns they are for. */
typedef struct sum_window {
    LOCAL scalar *sums;
    LOCAL const idx *columns; /* Padded to `reach`, a power of two. Null if they are low, low + 1, ... */
    int reach;
    idx low, high;
    bool is_cut; /* Whether spans must be clipped to low and high. */
} sum_window;

/* Negative if the window lacks the column. */
ALWAYS_INLINE int slot_of(sum_window w, idx column, bool is_dense)
{
    if (column < 0 || is_dense)
        return column < 0 ? -1 : (int)(column - w.low);
    int slot = 0;
    for (int stride = w.reach / 2; stride > 0; stride /= 2)
        slot += w.columns[slot + stride] <= column ? stride : 0;
    return w.columns[slot] == column ? slot : -1;
}

#if WARPS_GO_ALONE

/* The lanes of a warp add their terms, span by span. */
ALWAYS_INLINE void add_in_turn(team t, squad s, product x, int slot, scalar term, LOCAL scalar *sums)
{
    const lane_mask own = (lane_mask)1 << lane_id(), first = (lane_mask)1 << (lane_id() & -s.size);
    const lane_mask starts = ballot(t, x.starts_span) & (own | (own - 1)) & ~(first | (first - 1));
    int turn = slot < 0 ? -1 : count_bits(starts);
    do {
        if (turn-- == 0)
            sums[slot] = add(sums[slot], term);
        warp_sync(t);
    } while (warp_any(t, turn >= 0));
}

#endif

/* Adds one product for each of AHEAD steps and each thread. */
ALWAYS_INLINE void add_terms(team t, squad s, const product *x, const int *slots, const scalar *terms,
                             LOCAL scalar *sums, bool in_order)
{
#if WARPS_GO_ALONE
    if (!in_order) {
        UNROLL
        for (int u = 0; u < AHEAD; u++)
            if (slots[u] >= 0)
                accumulate(&sums[slots[u]], terms[u]);
        return;
    }
    for (int lane = 0; lane < s.size; lane += WARP) {
        if (lane == (s.lane & -WARP)) {
            UNROLL
            for (int u = 0; u < AHEAD; u++)
                add_in_turn(t, s, x[u], slots[u], terms[u], sums);
        }
        if (s.size > WARP)
            block_sync();
    }
#else
    for (int turn = block_min(t, slots[0] < 0 ? s.size : x[0].span);
         block_any(t, slots[0] >= 0 && turn <= x[0].span); turn++) {
        if (slots[0] >= 0 && turn == x[0].span)
            sums[slots[0]] = add(sums[slots[0]], terms[0]);
        block_sync();
    }
#endif
}

/* Adds a row to the window's sums, whose earlier writes need no sync. It leaves the squad in sync. */
ALWAYS_INLINE void sum_row(team t, factors f, weights v, squad s, span_list list, sum_window w, bool is_dense,
                           bool in_order, LOCAL serial *room, LOCAL scalar *span_weights)
{
    idx batch = 0;
    do {
        const span whole = span_at(f, list, batch + s.lane);
        span_weights[thread_id()] = weight_of(v, list, batch + s.lane);
        const listing l =
            list_spans(t, s, w.is_cut ? clipped(whole, w.low, w.high) : whole, list, batch, room);
        for (serial first = 0; any_in_step(t, s, first < l.total); first += AHEAD * s.size) {
            product x[AHEAD];
            scalar terms[AHEAD];
            int slots[AHEAD];
            UNROLL
            for (int u = 0; u < AHEAD; u++) {
                x[u] = product_at(f, s, l, first + u * s.size + s.lane);
                terms[u] = factor_of(v, l, first + u * s.size + s.lane, x[u]);
            }
            UNROLL
            for (int u = 0; u < AHEAD; u++) {
                slots[u] = slot_of(w, x[u].column, is_dense);
                terms[u] = mul(span_weights[s.first + x[u].span], terms[u]);
            }
            add_terms(t, s, x, slots, terms, w.sums, in_order);
        }
        squad_sync(t, s);
        batch += s.size;
    } while (any_in_step(t, s, batch < list.spans));
}

#endif
