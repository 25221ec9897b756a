/* A warp for each entry (i, j) of a hub's row. It loses the product of the row so far with column j of U, or
 * with the conjugate of row j of L. The shorter of the two is read and the longer searched, so a full row and
 * column do not cost the square of their length. */
#ifndef FACTOR_HUBS_H
#define FACTOR_HUBS_H

#include "factor_entry.h"

enum { MOST_SEARCHES = EMULATED_WARPS ? 2 : 4 }; /* That a lane runs at once. */

/* Ascending indices, and the positions of their values: `sources`, or where that is null their own. */
typedef struct list {
    GLOBAL const idx *indices, *sources;
    idx begin;
    int count, base;
} list;

/* The upper triangle by columns, counted from 0. */
typedef struct transposed {
    GLOBAL const idx *offsets, *rows, *sources;
} transposed;

ALWAYS_INLINE list list_in_row(const matrix *m, idx begin, idx end)
{
    const list l = {m->columns, 0, begin, (int)(end - begin), m->base};
    return l;
}

ALWAYS_INLINE GLOBAL const scalar *value_in(const matrix *m, const list *l, int n)
{
    return m->published + (l->sources ? l->sources[l->begin + n] : l->begin + n);
}

/* Sets at[u] to the place in `longer` of the index at from + u WARP in `shorter`, or to -1. */
ALWAYS_INLINE void find_matches(const list *shorter, const list *longer, int from, int searches, int *at)
{
    GLOBAL const idx *indices = longer->indices + longer->begin;
    idx key[MOST_SEARCHES];
    bool are_alike = searches > 1; /* As a row and its column are in a symmetric pattern. */
    UNROLL
    for (int u = 0; u < searches; u++) {
        at[u] = min_of(from + u * WARP, shorter->count - 1);
        key[u] = shorter->indices[shorter->begin + at[u]] - shorter->base + longer->base;
        are_alike &= searches > 1 && indices[at[u]] == key[u];
    }
    if (!are_alike) {
        UNROLL
        for (int u = 0; u < searches; u++)
            at[u] = 0;
        for (int count = longer->count; count > 1; count -= count >> 1) {
            UNROLL
            for (int u = 0; u < searches; u++)
                at[u] += indices[at[u] + (count >> 1)] <= key[u] ? count >> 1 : 0;
        }
    }
    UNROLL
    for (int u = 0; u < searches; u++)
        at[u] = from + u * WARP < shorter->count && indices[at[u]] == key[u] ? at[u] : -1;
}

/* Adds the lane's terms from `from` on, in which IC(0) conjugates those of `longer`. */
ALWAYS_INLINE scalar plus_matches(const matrix *m, const list *shorter, const list *longer, int from,
                                  int searches, scalar sum, watch *w)
{
    int at[MOST_SEARCHES];
    scalar a[MOST_SEARCHES], b[MOST_SEARCHES];
    find_matches(shorter, longer, from, searches, at);
    for (bool waiting = true; waiting;) {
        waiting = false;
        UNROLL
        for (int u = 0; u < searches; u++) {
            a[u] = at[u] < 0 ? ZERO : load_fresh(value_in(m, shorter, from + u * WARP));
            b[u] = at[u] < 0 ? ZERO : load_fresh(value_in(m, longer, at[u]));
        }
        UNROLL
        for (int u = 0; u < searches; u++)
            waiting |= is_awaited(a[u]) || is_awaited(b[u]);
        waiting = waiting && keep_waiting(w);
        if (waiting)
            back_off();
    }
    UNROLL
    for (int u = 0; u < searches; u++)
        sum = mul_add(a[u], conj_if(CHOLESKY, b[u]), sum);
    return sum;
}

/* The lane's share of the product of two lists, of which IC(0) conjugates the other. */
ALWAYS_INLINE scalar share_of_product(const matrix *m, list own, list other, watch *w)
{
    const bool swaps = other.count < own.count;
    const list shorter = swaps ? other : own, longer = swaps ? own : other;
    scalar sum = ZERO;
    if (shorter.count > WARP || EMULATED_WARPS)
        for (int from = lane_id(); from < shorter.count; from += MOST_SEARCHES * WARP)
            sum = plus_matches(m, &shorter, &longer, from, MOST_SEARCHES, sum, w);
    else if (lane_id() < shorter.count)
        sum = plus_matches(m, &shorter, &longer, lane_id(), 1, sum, w);
    return conj_if(CHOLESKY && swaps, sum);
}

ALWAYS_INLINE list partners_of(const matrix *m, const transposed *upper, idx j)
{
    const idx diagonal = m->diagonals[j];
    if (CHOLESKY)
        return list_in_row(m, m->offsets[j] - m->base, strict_end(diagonal));
    const idx begin = upper->offsets[j];
    const list column = {upper->rows, upper->sources, begin,
                         (int)(upper->offsets[j + 1] - begin) - (diagonal >= 0), 0};
    return column;
}

/* Every lane has the same entry. Unless it `is_hub`, only the collective is reached. */
ALWAYS_INLINE void factor_hub_entry(team t, const matrix *m, const transposed *upper, const entry *e,
                                    bool is_hub, watch *w)
{
    const idx j = e->column - m->base;
    const bool is_lower = e->position < e->lower.end;
    scalar pivot = ONE, sum = ZERO;
    if (is_hub) {
        pivot = is_lower ? look_at_pivot(m, m->diagonals[j]) : ONE;
        sum = share_of_product(m, list_in_row(m, e->lower.begin, min_of(e->position, e->lower.end)),
                               partners_of(m, upper, j), w);
    }
    const scalar value = sub(e->value, warp_sum(t, sum));
    if (is_hub && lane_id() == 0) {
        while (is_awaited(pivot) && keep_waiting(w))
            pivot = look_at_pivot(m, m->diagonals[j]);
        finish_entry(m, e, is_lower ? divide(value, pivot) : value);
    }
}

#endif
