/* ILU(0) and IC(0) in level order, in one launch.
 * Compiled per: type, index.
 * Variants: CHOLESKY = 0 1.
 *
 * A group of lanes takes a row, and goes through its entries left of the diagonal in order. For each it meets
 * the row that the entry names, whose values it polls in `published`, a lane for each. No lane ever blocks,
 * so the groups of one warp may wait for each other. */
#include "reserved.h"
#include "waiting.h"

#include "core/pivot.h"

enum {
    MOST_THREADS = 128,
    STAGED_PER_LANE = 4,
    SEARCH_RATIO =
        8 /* A row this many times longer than the part that it could meet is searched, not read. */
};

/* Positions and columns count from 0. */
typedef struct matrix {
    GLOBAL const idx *offsets, *columns;
    GLOBAL const idx *diagonals; /* The first position of each row that is not left of its diagonal. */
    GLOBAL scalar *values, *published;
    int base;
} matrix;

/* The part of a finished row that later ones use, apart from its diagonal element, which adjoins it. */
typedef struct part {
    idx begin, end;
} part;

/* A row that fits is worked on in shared memory. `others` always holds the parts for its next entries. */
typedef struct row {
    idx begin, diagonal, end;
    bool has_diagonal, is_staged;
    int lane, lanes;
    LOCAL idx *columns;
    LOCAL scalar *values;
    LOCAL part *others;
} row;

ALWAYS_INLINE idx own_column(const matrix *m, const row *r, idx p)
{
    return r->is_staged ? r->columns[p - r->begin] : m->columns[p];
}

ALWAYS_INLINE scalar own_value(const matrix *m, const row *r, idx p)
{
    return r->is_staged ? r->values[p - r->begin] : m->values[p];
}

ALWAYS_INLINE void set_own_value(const matrix *m, const row *r, idx p, scalar v)
{
    if (r->is_staged)
        r->values[p - r->begin] = v;
    else
        m->values[p] = v;
}

/* The position of a column among `count` of them, in the row's own if `own`, or -1. */
ALWAYS_INLINE idx find_column(const matrix *m, const row *r, bool own, idx at, idx count, idx column)
{
    if (count <= 0)
        return -1;
    for (; count > 1; count -= count / 2)
        at += (own ? own_column(m, r, at + count / 2) : m->columns[at + count / 2]) <= column ? count / 2 : 0;
    return (own ? own_column(m, r, at) : m->columns[at]) == column ? at : -1;
}

/* A row with no diagonal element gets a part that ends before it begins. */
ALWAYS_INLINE void stage_others(const matrix *m, const row *r, idx from)
{
    for (int n = r->lane; n < STAGED_PER_LANE * r->lanes && n < r->diagonal - from; n += r->lanes) {
        const idx k = m->columns[from + n] - m->base, diagonal = m->diagonals[k];
        const idx edge = m->offsets[CHOLESKY ? k : k + 1] - m->base;
        r->others[n].begin = diagonal < 0 ? 1 : CHOLESKY ? edge : diagonal + 1;
        r->others[n].end = diagonal < 0 ? 0 : CHOLESKY ? diagonal : edge;
    }
}

ALWAYS_INLINE void start_row(const matrix *m, row *r, idx i, GLOBAL const scalar *from, real scale)
{
    const idx diagonal = m->diagonals[i];
    r->has_diagonal = diagonal >= 0;
    r->diagonal = diagonal >= 0 ? diagonal : ~diagonal;
    r->begin = m->offsets[i] - m->base;
    r->end = CHOLESKY ? r->diagonal + r->has_diagonal : m->offsets[i + 1] - m->base;
    r->is_staged = r->end - r->begin <= STAGED_PER_LANE * r->lanes;
    for (int64_t p = r->begin + r->lane; p < r->end; p += r->lanes) {
        set_own_value(m, r, p, p == diagonal ? mul_real(scale, from[p]) : from[p]);
        if (r->is_staged)
            r->columns[p - r->begin] = m->columns[p];
    }
}

/* One lane's share of a step: the other row's pivot, and a value of it that meets the own entry at `own`. */
typedef struct meeting {
    scalar pivot, value;
    idx own;
    bool is_last;
} meeting;

/* The step for entry p, after `done` pairs have been tried. */
ALWAYS_INLINE meeting meet(const matrix *m, const row *r, idx p, idx done)
{
    LOCAL const part *staged = r->others + ((p - r->begin) & (STAGED_PER_LANE * r->lanes - 1));
    const idx begin = staged->begin, count = staged->end - begin, n = done + r->lane;
    const idx own_begin = CHOLESKY ? r->begin : p + 1, own_count = (CHOLESKY ? p : r->end) - own_begin;
    const bool searches = count > r->lanes && count / SEARCH_RATIO >= own_count;
    meeting x;
    x.pivot = count < 0 ? ZERO : load_fresh(m->published + (CHOLESKY ? begin + count : begin - 1));
    x.value = ZERO;
    x.own = -1;
    x.is_last = (searches ? own_count : count) - done <= r->lanes;
    if (!searches && n < count) {
        x.value = load_fresh(m->published + begin + n);
        x.own = find_column(m, r, true, own_begin, own_count, m->columns[begin + n]);
    } else if (searches && n < own_count) {
        const idx found = find_column(m, r, false, begin, count, own_column(m, r, own_begin + n));
        x.value = found < 0 ? ZERO : load_fresh(m->published + found);
        x.own = found < 0 ? -1 : own_begin + n;
    }
    return x;
}

/* Writes the row out, what later rows wait for first. Returns whether this lane saw it break down. */
ALWAYS_INLINE bool finish_row(const matrix *m, const row *r, const pivot_rule *rule, real squares)
{
    bool broken = !r->has_diagonal;
    for (int64_t p = r->end - 1 - r->lane; p >= r->begin; p -= r->lanes) {
        scalar v = own_value(m, r, p);
        if (p == r->diagonal && r->has_diagonal)
            v = diagonal_for(rule, CHOLESKY, sub(v, make_scalar(squares, 0)), &broken);
        if (CHOLESKY || p >= r->diagonal)
            store_fresh(m->published + p, make_scalar(unreserved(real_part(v)), unreserved(imag_part(v))));
        m->values[p] = v;
    }
    return broken;
}

/* Every lane of the warp calls it, those with no row too. */
ALWAYS_INLINE bool factor_row(team t, const matrix *m, const row *r, const pivot_rule *rule, watch *w)
{
    const lane_mask group = (~(lane_mask)0 >> (8 * sizeof(lane_mask) - r->lanes)) << (lane_id() - r->lane);
    idx p = r->begin, done = 0;
    scalar sum = ZERO;
    real squares = 0;
    bool finished = false, broken = false;
    stage_others(m, r, p);
    warp_sync(t);
    for (bool busy = true; busy;) {
        if (p == r->diagonal && !finished)
            broken = finish_row(m, r, rule, squares);
        finished = p == r->diagonal;
        meeting x = {ZERO, ZERO, -1, false};
        if (!finished)
            x = meet(m, r, p, done);
        const scalar entry = finished ? ZERO : own_value(m, r, p);
        const scalar met = x.own < 0 ? ZERO : own_value(m, r, x.own);
        const bool waits = (ballot(t, is_awaited(x.pivot) || is_awaited(x.value)) & group) != 0;
        const bool steps = !finished && !(waits && keep_waiting(w));
        if (CHOLESKY && steps && x.own >= 0)
            sum = mul_add(met, conj_if(true, x.value), sum);
        const scalar total = CHOLESKY ? group_sum(t, sum, r->lanes) : ZERO;
        warp_sync(t);
        if (steps) {
            const scalar l = divide(sub(entry, total), x.pivot);
            if (!CHOLESKY && x.own >= 0)
                set_own_value(m, r, x.own, mul_sub(l, x.value, met));
            done = x.is_last ? 0 : done + r->lanes;
            if (x.is_last) {
                if (r->lane == 0)
                    set_own_value(m, r, p, l);
                squares += CHOLESKY ? real_part(mul(l, conj_if(true, l))) : 0;
                sum = ZERO;
                if (((++p - r->begin) & (STAGED_PER_LANE * r->lanes - 1)) == 0)
                    stage_others(m, r, p);
            }
        }
        busy = warp_any(t, !finished);
        warp_sync(t);
    }
    return broken;
}

/* `published` starts as all ones, and so does *first_broken. Launch it warpwise. */
KERNEL(128)
void factor_rows(team t, int rows, int base, int lanes, GLOBAL const int *order, GLOBAL const idx *offsets,
                 GLOBAL const idx *columns, GLOBAL const idx *diagonals, GLOBAL const scalar *from,
                 GLOBAL scalar *values, GLOBAL scalar *published, real scale, FACTOR(tolerance),
                 FACTOR(replacement), GLOBAL uint32_t *first_broken, GLOBAL uint32_t *tickets,
                 GLOBAL uint32_t *fault, int patience)
{
    SHARED idx staged_columns[STAGED_PER_LANE * MOST_THREADS];
    SHARED scalar staged_values[STAGED_PER_LANE * MOST_THREADS];
    SHARED part others[STAGED_PER_LANE * MOST_THREADS];
    const matrix m = {offsets, columns, diagonals, values, published, base};
    const pivot_rule rule = {scale, tolerance_place ? *tolerance_place : tolerance_re,
                             FACTOR_VALUE(replacement)};
    watch w = start_watch(tickets, fault, patience);
    const int groups = block_size() / lanes, lane = thread_id() % lanes;
    const int first = STAGED_PER_LANE * (thread_id() - lane);
    const int64_t chunks = divide_up((int64_t)rows, groups);
    for (int64_t chunk = claim_chunk(t, tickets, chunks); chunk < chunks;
         chunk = claim_chunk(t, tickets, chunks)) {
        const int64_t slot = chunk * groups + thread_id() / lanes;
        const int i = slot < rows ? order[slot] : 0;
        row r = {
            0, 0, 0, true, true, lane, lanes, staged_columns + first, staged_values + first, others + first};
        if (slot < rows)
            start_row(&m, &r, i, from, scale);
        if (factor_row(t, &m, &r, &rule, &w))
            fetch_min(first_broken, (uint32_t)i);
        block_sync();
    }
}

/* A row with no diagonal element gets the complement of the position that one would have. */
KERNEL(256)
void find_diagonals(int rows, int base, GLOBAL const idx *offsets, GLOBAL const idx *columns,
                    GLOBAL idx *diagonals)
{
    FOR_EACH_THREAD(i, rows) {
        const idx end = offsets[i + 1] - base;
        idx low = offsets[i] - base;
        for (idx high = end; low < high;) {
            const idx middle = low + (high - low) / 2;
            if (columns[middle] - base < i)
                low = middle + 1;
            else
                high = middle;
        }
        diagonals[i] = low < end && columns[low] - base == i ? low : ~low;
    }
}

/* All ones read as -1. One of `place` and `mailbox` is null. */
KERNEL(256)
void report_breakdown(GLOBAL const int *first_broken, int wide, GLOBAL int *place, GLOBAL uint64_t *mailbox)
{
    if (mailbox)
        post(mailbox, (int64_t)*first_broken);
    else if (wide)
        *(GLOBAL int64_t *)place = *first_broken;
    else
        *place = *first_broken;
}
