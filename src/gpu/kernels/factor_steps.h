/* The steps of factor_partners.h. A warp lists a batch's partners before their rows are done. It then polls
 * the whole pool at once, and takes the steps whose partners have come. */
#ifndef FACTOR_STEPS_H
#define FACTOR_STEPS_H

#include "factor_partners.h"

/* A lane polls this many cells at once, in registers. */
enum { FEW_POLLED = 2, POLLED = EMULATED_WARPS ? FEW_POLLED : sizeof(scalar) > 8 ? 4 : 6 };

/* Polls `count` of the lane's cells from round `first` on, and returns which are still pending: a bit a
 * round. */
ALWAYS_INLINE uint32_t poll_cells(const matrix *m, LOCAL pool *p, int first, int count, uint32_t pending)
{
    scalar x[POLLED];
    LOCAL cell *own = p->cells + first * WARP + lane_id();
    const uint32_t due = pending >> first;
    UNROLL
    for (int r = 0; r < count; r++)
        x[r] = due >> r & 1 ? load_fresh(m->published + own[r * WARP].position) : AWAITED;
    UNROLL
    for (int r = 0; r < count; r++)
        if (!is_awaited(x[r])) {
            own[r * WARP].value = x[r];
            pending -= 1u << r << first;
        }
    return pending;
}

/* Steps from cell `used` on remain. The last to wait for are few, and their polls have a shorter way. */
ALWAYS_INLINE uint32_t poll_pool(const matrix *m, const batch *b, LOCAL pool *p, int used, uint32_t pending)
{
    int first = (uint32_t)used / WARP;
    if (b->cells <= (first + FEW_POLLED) * WARP)
        return poll_cells(m, p, first, FEW_POLLED, pending);
    NO_UNROLL
    for (; first * WARP < b->cells; first += POLLED)
        pending = poll_cells(m, p, first, POLLED, pending);
    return pending;
}

/* How a lane finds its l(i, k): an entry of its own is divided by the pivot. The reciprocal has twice the
 * precision, so that a pivot which a division would make exactly zero is zero here too. */
typedef struct divisor {
    scalar pivot, reciprocal, rest;
    bool has_reciprocal;
} divisor;

ALWAYS_INLINE divisor divisor_for(scalar pivot)
{
    divisor d;
    d.pivot = pivot;
    d.has_reciprocal = find_reciprocal(pivot, &d.reciprocal);
    d.rest = mul(mul_sub(pivot, d.reciprocal, ONE), d.reciprocal);
    return d;
}

ALWAYS_INLINE bool needs_care(const divisor *d, scalar quotient)
{
    return !d->has_reciprocal || is_nan(abs1(quotient));
}

/* A run of steps, and the lane's state along it. */
typedef struct walk {
    int step, used; /* The next, and the cells of those before. */
    scalar value, l;
} walk;

/* Every lane divides in every step, and the next partner is fetched meanwhile. */
ALWAYS_INLINE walk take_steps(team t, const batch *b, LOCAL const pool *p, scalar lead, const divisor *d,
                              walk at, int end, bool is_careful)
{
    lane_mask partnered = b->partnered >> at.step, finders = ballot(t, partnered & 1);
    scalar partner = p->cells[at.used + count_bits(finders & lanes_below())].value;
    NO_UNROLL
    do {
        at.used += count_bits(finders);
        finders = ballot(t, partnered & 2);
        const scalar next = p->cells[at.used + count_bits(finders & lanes_below())].value;
        const scalar own = b->is_inner ? at.value : lead;
        at.l = mul_add(own, d->reciprocal, mul(own, d->rest));
        if (is_careful && needs_care(d, at.l))
            at.l = divide(own, d->pivot);
        const scalar l = warp_shuffle(t, at.l, lane_of_step(b, at.step));
        const scalar less = mul_sub(l, conj_if(CHOLESKY, !CHOLESKY || partnered & 1 ? partner : l), at.value);
        at.value = partnered & 1 || (CHOLESKY && at.step < b->diagonal_steps) ? less : at.value;
        partner = next;
        partnered >>= 1;
        if (EMULATED_WARPS)
            warp_sync(t);
    } while (++at.step < end);
    return at;
}

/* Values at the ends of the range are rare, so the steps are first taken as if there were none. */
ALWAYS_INLINE walk take_ready_steps(team t, const batch *b, LOCAL const pool *p, scalar lead, walk from,
                                    int end)
{
    const divisor d = divisor_for(b->is_inner && b->own_step < end ? lead : ONE);
#if !EMULATED_WARPS
    const walk to = take_steps(t, b, p, lead, &d, from, end, false);
    if (!warp_any(t, b->own_step < end && needs_care(&d, to.l)))
        return to;
#endif
    return take_steps(t, b, p, lead, &d, from, end, true);
}

/* What a lane still polls: its step's lead, and a bit for each of its cells. */
typedef struct wants {
    scalar lead;
    uint32_t pending;
} wants;

/* Returns the first step that must wait, once that is not the next. */
ALWAYS_INLINE int await_steps(team t, const matrix *m, const batch *b, LOCAL pool *p, const walk *at,
                              wants *wanted, watch *w)
{
    int ready;
    do {
        if (is_awaited(wanted->lead))
            wanted->lead = look_at_pivot(m, b->lead);
        wanted->pending = poll_pool(m, b, p, at->used, wanted->pending);
        ready = is_awaited(wanted->lead) ? b->own_step : b->count;
        if (wanted->pending)
            ready = min_of(ready, step_in(p->terms[lowest_bit(wanted->pending) * WARP + lane_id()]));
        ready = least_in_warp(t, keep_waiting(w) ? ready : b->count);
        warp_sync(t);
    } while (ready <= at->step);
    return ready;
}

ALWAYS_INLINE void take_batch(team t, const matrix *m, entry *e, const batch *b, LOCAL pool *p, bool is_last,
                              watch *w)
{
    wants wanted = {b->own_step < b->count ? AWAITED : ZERO,
                    (1u << divide_up(b->cells - lane_id(), WARP)) - 1};
    walk at = {0, 0, e->value, ZERO};
    do {
        const int done = at.step, ready = await_steps(t, m, b, p, &at, &wanted, w);
        at = take_ready_steps(t, b, p, wanted.lead, at, ready);
        const bool is_taken = b->is_inner && b->own_step >= done && b->own_step < ready;
        if (is_taken || (is_last && ready == b->count && e->exists && e->position >= e->lower.end))
            finish_entry(m, e, is_taken ? at.l : at.value);
        warp_sync(t);
    } while (at.step < b->count);
    e->value = at.value;
}

/* The lanes of a group hold the entries before `end`. `map` may be null. */
ALWAYS_INLINE void factor_by_steps(team t, const matrix *m, entry *e, int lanes, idx end,
                                   GLOBAL const uint16_t *map, int awaited_level, LOCAL pool *p, watch *w)
{
    batch b;
    int left = start_steps(t, e, lanes, end, &b);
    if (left <= 0 && e->exists)
        finish_entry(m, e, e->value);
    for (; left > 0; left -= b.count) {
        start_batch(m, e, left, &b);
        if (!map || EMULATED_WARPS)
            search_partners(t, m, e, &b, p);
        if (map || EMULATED_WARPS)
            read_partners(t, map, &b, p);
        map = map ? map + BATCH_HEAD + b.cells : 0;
        await_level(m, awaited_level, w);
        awaited_level = -1;
        take_batch(t, m, e, &b, p, left == b.count, w);
        b.first += b.count;
        warp_sync(t);
    }
}

#endif
