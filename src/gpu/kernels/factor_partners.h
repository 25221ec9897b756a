/* A row takes a step for each of its entries l(i, k) left of the diagonal, in order, in which every later
 * entry (i, j) loses l(i, k) times its partner, if the pattern has one: u(k, j), or the conjugate of l(j, k).
 *
 * A warp has a lane for each entry. It lists the partners for a batch of steps in a pool, by step and then by
 * lane, either by searching the pattern or from a map. */
#ifndef FACTOR_PARTNERS_H
#define FACTOR_PARTNERS_H

#include "factor_entry.h"

enum { POOL = 12 * WARP };

/* A map has, for each batch of a task, the number of steps and of partners, and then a term for each partner:
 * its step, the lane that needs it, and its place among those that their row provides. */
enum { BATCH_HEAD = 2, PLACE_SHIFT = 2 * WARP_SHIFT, MAPPED_PLACES = 1 << (16 - PLACE_SHIFT) };

#define term_for(step, lane, place) ((uint16_t)((step) | (lane) << WARP_SHIFT | (place) << PLACE_SHIFT))
#define step_in(term) ((int)(term) & (WARP - 1))
#define lane_in(term) ((int)(term) >> WARP_SHIFT & (WARP - 1))
#define place_in(term) ((int)(term) >> PLACE_SHIFT)

typedef union cell {
    idx position; /* Until the value has come. */
    scalar value;
} cell;

typedef struct pool {
    cell cells[POOL + 1]; /* Lanes with no partner may read past the last. */
    uint16_t terms[POOL]; /* A search leaves only their steps. */
    lane_mask partnered[WARP];
} pool;

/* Steps first to first + count of a group of lanes, which holds the entries before `end`. Each step has a
 * lane of its own, which finds its l(i, k): its own entry, or one that an earlier part of the row publishes.
 */
typedef struct batch {
    int lanes;
    idx first, end;
    int count;    /* The most of any group in the warp. */
    int own_step; /* Past `count` if the lane has none. */
    idx lead;     /* What that step waits for: one of `diagonals`, or the position of l(i, k). */
    bool is_inner;
    lane_mask partnered; /* The steps in which the lane's entry has a partner. */
    int diagonal_steps; /* Those in which it is the diagonal element of IC(0), and l(i, k) its own partner. */
    int cells;
    span provided;   /* The partners in row k of the lane's step, or under CHOLESKY in row j of its entry. */
    idx step_column; /* k, or -1. */
} batch;

ALWAYS_INLINE int lane_of_step(const batch *b, int step)
{
    return (lane_id() & -b->lanes) + ((int)(b->first - b->end + step) & (b->lanes - 1));
}

/* The steps of entries before `end`, none of which are taken yet. Returns the most that any group has. */
ALWAYS_INLINE int start_steps(team t, const entry *e, int lanes, idx end, batch *b)
{
    b->lanes = lanes;
    b->first = e->lower.begin;
    b->end = end;
    return -least_in_warp(t, (int)(b->first - min_of(e->lower.end, end)));
}

/* The last batch is a full one, since what follows a wait delays all later rows. */
ALWAYS_INLINE void start_batch(const matrix *m, const entry *e, int steps_left, batch *b)
{
    const idx limit = min_of(e->lower.end, b->end);
    const int step = (int)(e->position - b->first) & (b->lanes - 1);
    const idx own = b->first + step;
    b->count = (steps_left - 1) % WARP + 1;
    const bool has_step = own < limit && step < b->count;
    b->own_step = has_step ? step : WARP;
    b->is_inner = own == e->position;
    b->step_column = !has_step ? -1 : b->is_inner ? e->column : m->columns[own];
    b->diagonal_steps = e->is_diagonal ? (int)(limit - b->first) : 0;

    const idx row = (!CHOLESKY ? b->step_column : e->is_diagonal ? -1 : e->column) - m->base;
    const idx diagonal = row >= 0 ? m->diagonals[row] : -1,
              edge = row >= 0 ? m->offsets[row + !CHOLESKY] - m->base : 0;
    b->provided.begin = CHOLESKY ? edge : strict_end(diagonal) + (diagonal >= 0);
    b->provided.end = CHOLESKY ? strict_end(diagonal) : edge;
    b->lead = b->is_inner ? diagonal : own;
    b->partnered = 0;
    b->cells = 0;
}

/* Where the row that provides a lane's partner in a step has its first. */
ALWAYS_INLINE idx first_provided(team t, const batch *b, int lane, int step)
{
    const int turn = warp_shuffle(t, (int)(b->first - b->end), lane) + step;
    return warp_shuffle(t, b->provided.begin, CHOLESKY ? lane : (lane & -b->lanes) + (turn & (b->lanes - 1)));
}

/* ---- Searching ---- */

/* The span's last column. It reads others as well, so that the search finds them in the cache. */
ALWAYS_INLINE idx touch(const matrix *m, span s)
{
    const idx last = s.end - 1, third = (last - s.begin) / 3;
    if (last < s.begin)
        return -1;
    const idx a = m->columns[s.begin], b = m->columns[s.begin + third], c = m->columns[last - third];
    return max_of(max_of(a, b), max_of(c, m->columns[last]));
}

#if CHOLESKY

/* Entry (i, j) walks along row j. `next` is the column where the rest of that begins. */
ALWAYS_INLINE idx find_partner(team t, const matrix *m, const entry *e, const batch *b, int step, span *rest,
                               idx *next)
{
    enum { LONGEST_WALK = 64 };
    const idx column = warp_shuffle(t, b->step_column, lane_of_step(b, step));
    if (*next < column && rest->end - rest->begin > LONGEST_WALK)
        rest->begin = seek(m->columns, *rest, column - 1);
    while (*next < column)
        *next = ++rest->begin < rest->end ? m->columns[rest->begin] : IDX_MAX;
    return *next == column ? rest->begin : -1;
}

#else

/* The lanes of a group hold one of the span's first columns each, and search them by shuffles, which takes a
 * third of the instructions of a search in memory. */
ALWAYS_INLINE idx find_among_lanes(team t, const matrix *m, span s, int lanes, idx column)
{
    const int first = lane_id() & -lanes, own = lane_id() - first;
    const idx held = own < s.end - s.begin ? m->columns[s.begin + own] : IDX_MAX;
    int lane = first;
    UNROLL
    for (int by = WARP / 2; by > 0; by /= 2) {
        const int probed = lane + (by & (lanes - 1));
        lane = warp_shuffle(t, held, probed) <= column ? probed : lane;
    }
    return warp_shuffle(t, held, lane) == column ? s.begin + (lane - first) : -1;
}

/* Entries that are done find none, since row k's partners lie right of k. */
ALWAYS_INLINE idx find_partner(team t, const matrix *m, const entry *e, const batch *b, int step, span *rest,
                               idx *next)
{
    const int lane = lane_of_step(b, step);
    span other = {warp_shuffle(t, rest->begin, lane), warp_shuffle(t, rest->end, lane)};
    idx found = -1;
#if !EMULATED_WARPS
    found = find_among_lanes(t, m, other, b->lanes, e->column);
    other.begin += b->lanes;
#endif
    if (other.begin < other.end && e->column >= m->columns[other.begin]) {
        const idx at = seek(m->columns, other, e->column);
        found = m->columns[at] == e->column ? at : -1;
    }
    return found;
}

#endif

/* It shortens the batch if the pool runs full. */
ALWAYS_INLINE void search_partners(team t, const matrix *m, const entry *e, batch *b, LOCAL pool *p)
{
    span rest = b->provided;
    const bool has_any = touch(m, rest) >= 0;
    idx next = CHOLESKY && has_any ? m->columns[rest.begin] : IDX_MAX;
    rest.end = has_any ? rest.end : rest.begin;
    int step = 0;
    NO_UNROLL
    do {
        const idx at = find_partner(t, m, e, b, step, &rest, &next);
        const lane_mask finders = ballot(t, at >= 0);
        const int place = b->cells + count_bits(finders & lanes_below());
        if (at >= 0) {
            p->cells[place].position = at;
            p->terms[place] = (uint16_t)step;
            b->partnered |= (lane_mask)1 << step;
        }
        b->cells += count_bits(finders);
        if (EMULATED_WARPS)
            warp_sync(t);
    } while (++step < b->count && b->cells <= POOL - WARP);
    b->count = step;
    warp_sync(t);
}

/* ---- Following a map ---- */

/* With no map it leaves the batch as it is. */
ALWAYS_INLINE void read_partners(team t, GLOBAL const uint16_t *map, batch *b, LOCAL pool *p)
{
    const int cells = map ? map[1] : 0;
    UNROLL_BY(4)
    for (int n = lane_id(); n < cells; n += WARP)
        p->terms[n] = map[BATCH_HEAD + n];
    p->partnered[lane_id()] = 0;
    warp_sync(t);
    int first = 0;
    do {
        const int n = first + lane_id(), term = n < cells ? p->terms[n] : 0;
        const idx position = first_provided(t, b, lane_in(term), step_in(term)) + place_in(term);
        if (n < cells) {
            p->cells[n].position = position;
            fetch_or(p->partnered + lane_in(term), (lane_mask)1 << step_in(term));
        }
        warp_sync(t);
    } while ((first += WARP) < cells);
    if (map) {
        b->count = map[0];
        b->cells = cells;
        b->partnered = p->partnered[lane_id()];
    }
}

#endif
