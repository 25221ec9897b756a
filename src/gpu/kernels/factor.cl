/* ILU(0) and IC(0) in level order, in one launch.
 * Compiled per: type, index.
 * Variants: CHOLESKY = 0 1.
 *
 * A warp takes a row, and goes through its entries left of the diagonal in order. For each it meets the row
 * that the entry names, whose values it polls in `published`, a lane for each. */
#include "reserved.h"
#include "waiting.h"

#include "core/pivot.h"

enum {
    MOST_THREADS = 256,
    STAGED = 4 * WARP,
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

/* A row that fits is worked on in shared memory. */
typedef struct row {
    idx begin, diagonal, end;
    bool has_diagonal, is_staged;
    LOCAL idx *columns;
    LOCAL scalar *values;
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

ALWAYS_INLINE void start_row(const matrix *m, row *r, idx i, GLOBAL const scalar *from, real scale)
{
    const idx diagonal = m->diagonals[i];
    r->has_diagonal = diagonal >= 0;
    r->diagonal = diagonal >= 0 ? diagonal : ~diagonal;
    r->begin = m->offsets[i] - m->base;
    r->end = CHOLESKY ? r->diagonal + r->has_diagonal : m->offsets[i + 1] - m->base;
    r->is_staged = r->end - r->begin <= STAGED;
    for (int64_t p = r->begin + lane_id(); p < r->end; p += WARP) {
        set_own_value(m, r, p, p == diagonal ? mul_real(scale, from[p]) : from[p]);
        if (r->is_staged)
            r->columns[p - r->begin] = m->columns[p];
    }
}

/* The part of an earlier row that later ones use, apart from its diagonal element, which adjoins it. The
 * count is negative if it has none. */
typedef struct part {
    idx begin, count;
} part;

ALWAYS_INLINE part part_named_by(const matrix *m, const row *r, idx p)
{
    const idx k = own_column(m, r, p) - m->base, diagonal = m->diagonals[k];
    const idx edge = m->offsets[CHOLESKY ? k : k + 1] - m->base;
    part x;
    x.begin = diagonal < 0 ? 0 : CHOLESKY ? edge : diagonal + 1;
    x.count = diagonal < 0 ? -1 : (CHOLESKY ? diagonal : edge) - x.begin;
    return x;
}

ALWAYS_INLINE idx pivot_of(part x)
{
    return max_of(CHOLESKY ? x.begin + x.count : x.begin - 1, 0);
}

ALWAYS_INLINE idx first_of_lane(part x)
{
    return lane_id() < x.count ? x.begin + lane_id() : pivot_of(x);
}

/* A lane's first look at a part, taken one step before its turn. Its values may still be awaited. */
typedef struct glance {
    part other;
    idx column;
    scalar value, pivot;
} glance;

ALWAYS_INLINE void look_again(const matrix *m, glance *g)
{
    g->value = load_fresh(m->published + first_of_lane(g->other));
    g->pivot = load_fresh(m->published + pivot_of(g->other));
}

ALWAYS_INLINE glance glance_at(team t, const matrix *m, part held, int lane)
{
    glance g;
    g.other.begin = warp_shuffle(t, held.begin, lane);
    g.other.count = warp_shuffle(t, held.count, lane);
    g.column = m->columns[first_of_lane(g.other)];
    look_again(m, &g);
    return g;
}

/* Polls the pivot, and the value at `at` if the lane `wants` it. The next step's may come meanwhile. */
ALWAYS_INLINE void await_values(const matrix *m, glance *g, glance *next, bool wants, idx at, watch *w)
{
    while ((is_awaited(g->pivot) || (wants && is_awaited(g->value))) && keep_waiting(w)) {
        g->value = load_fresh(m->published + (wants ? at : pivot_of(g->other)));
        g->pivot = load_fresh(m->published + pivot_of(g->other));
        look_again(m, next);
    }
}

/* Meets the row that entry p names. For ILU(0) it subtracts l(i, k) u(k, :) and returns l(i, k). For IC(0) it
 * returns the lane's share of l(i, :) l(k, :)'. */
ALWAYS_INLINE scalar meet(const matrix *m, const row *r, idx p, glance *g, glance *next, watch *w)
{
    const part other = g->other;
    const idx own_begin = CHOLESKY ? r->begin : p + 1, own_count = (CHOLESKY ? p : r->end) - own_begin;
    const bool searches = other.count > WARP && other.count / SEARCH_RATIO >= own_count;
    const scalar entry = CHOLESKY ? ZERO : own_value(m, r, p);
    scalar result = ZERO;
    if (other.count < 0)
        g->pivot = ZERO;
    for (int64_t n = lane_id(); n == lane_id() || n < (searches ? own_count : other.count); n += WARP) {
        idx at = other.begin + (idx)n, own = -1;
        if (searches && n < own_count) {
            at = find_column(m, r, false, other.begin, other.count, own_column(m, r, own_begin + (idx)n));
            own = at < 0 ? -1 : own_begin + (idx)n;
        } else if (!searches && n < other.count) {
            own = find_column(m, r, true, own_begin, own_count, n < WARP ? g->column : m->columns[at]);
        }
        const scalar met = own < 0 ? ZERO : own_value(m, r, own);
        if (own >= 0 && (searches || n >= WARP))
            g->value = load_fresh(m->published + at);
        await_values(m, g, next, own >= 0, at, w);
        if (!CHOLESKY && n < WARP)
            result = divide(entry, g->pivot);
        if (own >= 0 && CHOLESKY)
            result = mul_add(met, conj_if(true, g->value), result);
        else if (own >= 0)
            set_own_value(m, r, own, mul_sub(result, g->value, met));
    }
    return result;
}

/* Writes the row out, what later rows wait for first. Returns whether this lane saw it break down. */
ALWAYS_INLINE bool finish_row(const matrix *m, const row *r, const pivot_rule *rule, real squares)
{
    bool broken = !r->has_diagonal;
    for (int64_t p = r->end - 1 - lane_id(); p >= r->begin; p -= WARP) {
        scalar v = own_value(m, r, p);
        if (p == r->diagonal && r->has_diagonal)
            v = diagonal_for(rule, CHOLESKY, sub(v, make_scalar(squares, 0)), &broken);
        if (CHOLESKY || p >= r->diagonal)
            store_fresh(m->published + p, make_scalar(unreserved(real_part(v)), unreserved(imag_part(v))));
        m->values[p] = v;
    }
    return broken;
}

/* Computes the entries left of the diagonal. For IC(0) it returns the sum of their squares. */
ALWAYS_INLINE real eliminate(team t, const matrix *m, const row *r, watch *w)
{
    real squares = 0;
    for (int64_t first = r->begin; first < r->diagonal; first += WARP) {
        const int count = (int)min_of(r->diagonal - first, WARP);
        const part held = part_named_by(m, r, (idx)first + min_of(lane_id(), count - 1));
        glance next = glance_at(t, m, held, 0);
        for (int n = 0; n < count; n++) {
            const idx p = (idx)first + n;
            glance g = next;
            next = glance_at(t, m, held, min_of(n + 1, count - 1));
            scalar l = meet(m, r, p, &g, &next, w);
#if CHOLESKY
            l = divide(sub(own_value(m, r, p), warp_sum(t, l)), g.pivot);
            squares += real_part(mul(l, conj_if(true, l)));
#endif
            warp_sync(t);
            if (lane_id() == 0)
                set_own_value(m, r, p, l);
            warp_sync(t);
        }
        warp_sync(t);
    }
    return squares;
}

/* `published` starts as all ones, and so does *first_broken. Launch it warpwise. */
KERNEL_FITTING(256, 4)
void factor_rows(team t, int rows, int base, GLOBAL const int *order, GLOBAL const idx *offsets,
                 GLOBAL const idx *columns, GLOBAL const idx *diagonals, GLOBAL const scalar *from,
                 GLOBAL scalar *values, GLOBAL scalar *published, real scale, FACTOR(tolerance),
                 FACTOR(replacement), GLOBAL uint32_t *first_broken, GLOBAL uint32_t *tickets,
                 GLOBAL uint32_t *fault, int patience)
{
    SHARED idx staged_columns[MOST_THREADS / WARP * STAGED];
    SHARED scalar staged_values[MOST_THREADS / WARP * STAGED];
    const matrix m = {offsets, columns, diagonals, values, published, base};
    const pivot_rule rule = {scale, tolerance_place ? *tolerance_place : tolerance_re,
                             FACTOR_VALUE(replacement)};
    watch w = start_watch(tickets, fault, patience);
    const int64_t chunks = divide_up((int64_t)rows, warp_count());
    for (int64_t chunk = claim_chunk(t, tickets, chunks); chunk < chunks;
         chunk = claim_chunk(t, tickets, chunks)) {
        const int64_t slot = chunk * warp_count() + warp_id();
        const int i = slot < rows ? order[slot] : 0;
        row r = {
            0, 0, 0, true, true, staged_columns + warp_id() * STAGED, staged_values + warp_id() * STAGED};
        if (slot < rows)
            start_row(&m, &r, i, from, scale);
        warp_sync(t);
        const real squares = eliminate(t, &m, &r, &w);
        warp_sync(t);
        if (finish_row(&m, &r, &rule, squares))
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
