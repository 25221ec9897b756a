/* How a lane of a solve loads its entries of a row, and waits for the results that they name. */
#ifndef SPSV_TERMS_H
#define SPSV_TERMS_H

#include "spsv_cells.h"
#include "spsv_tasks.h"
#include "waiting.h"

#define rarely(condition) __builtin_expect(condition, 0)

/* Between polls for the early entries of a long row, which are seldom the last to come. */
enum { EARLY_PAUSES = 4 };

/* What stays the same while a thread works on a chunk. */
typedef struct chunk {
    GLOBAL const int *band_tasks, *task_slots, *task_parts, *slot_rows, *awaits;
    GLOBAL const uint32_t *task_keys;
    GLOBAL const idx *offsets, *sources;
    GLOBAL const scalar *values, *b;
    GLOBAL scalar *x, *solved;
    LOCAL scalar *ring;
    /* The job that each warp is at, and then whether the chunk's turn is near. */
    volatile LOCAL int *current;
    scalar alpha;
    int warp, column_shift, first_column;
    int first_task, first_slot, jobs;
} chunk;

/* A lane's share of a job: some entries of one row, for one right side. Entries name slots, and the row ends
 * with those that name its own. */
typedef struct share {
    int slot; /* Negative if the lane is idle. */
    int row;  /* Its complement, unless exactly one entry is on the diagonal. */
    int shift;
    idx begin, end;
} share;

typedef struct batch {
    int slot[HELD_ENTRIES]; /* Negative where there is no entry. */
    scalar value[HELD_ENTRIES];
} batch;

/* ---- Entries ---- */

ALWAYS_INLINE scalar value_at(const chunk *c, idx k)
{
    return c->values[c->sources ? c->sources[k] : k];
}

/* The last `count` of the HELD_ENTRIES entries before `end`. */
ALWAYS_INLINE void load_batch(const chunk *c, idx end, idx count, batch *held)
{
    GLOBAL const int *awaits = c->awaits + end;
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        held->slot[u] = u < count ? awaits[-1 - u] : -1;
    if (c->sources) {
        GLOBAL const idx *sources = c->sources + end;
        idx place[HELD_ENTRIES];
        UNROLL
        for (int u = 0; u < HELD_ENTRIES; u++)
            place[u] = u < count ? sources[-1 - u] : 0;
        UNROLL
        for (int u = 0; u < HELD_ENTRIES; u++)
            held->value[u] = u < count ? c->values[place[u]] : ZERO;
    } else {
        GLOBAL const scalar *values = c->values + end;
        UNROLL
        for (int u = 0; u < HELD_ENTRIES; u++)
            held->value[u] = u < count ? values[-1 - u] : ZERO;
    }
}

/* Returns the sum of the entries on the diagonal, and leaves the share with the others. */
ALWAYS_INLINE scalar take_pivot(const chunk *c, share *s)
{
    if (!rarely(s->row < 0))
        return value_at(c, --s->end);
    scalar pivot = ZERO;
    NO_UNROLL
    while (s->end > s->begin && c->awaits[s->end - 1] == s->slot)
        pivot = add(pivot, value_at(c, --s->end));
    return pivot;
}

ALWAYS_INLINE scalar less_terms(scalar sum, const batch *held, const scalar *x)
{
    scalar other = mul(held->value[1], x[1]);
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u += 2) {
        sum = mul_sub(held->value[u], x[u], sum);
        other = u == 0 ? other : mul_add(held->value[u + 1], x[u + 1], other);
    }
    return sub(sum, other);
}

/* The results that a batch waits for. */
typedef struct wants {
    any_cell cell[HELD_ENTRIES];
    scalar x[HELD_ENTRIES];
} wants;

ALWAYS_INLINE void look(const cells *own, const batch *held, int first_near, wants *wanted)
{
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++) {
        wanted->cell[u] = find_cell(own, held->slot[u], held->slot[u] >= first_near);
        wanted->x[u] = held->slot[u] >= 0 ? poll_cell(wanted->cell[u]) : ZERO;
    }
}

ALWAYS_INLINE bool is_waiting(const wants *wanted)
{
    bool waiting = false;
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        waiting |= is_awaited(wanted->x[u]);
    return waiting;
}

ALWAYS_INLINE void look_again(wants *wanted)
{
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        if (is_awaited(wanted->x[u]))
            wanted->x[u] = poll_cell(wanted->cell[u]);
}

/* Waits for the batch's results. One that is still awaited makes the sum NaN, so a lane that has a whole row
 * can hand its own result on to `near` before any test has found the wait to be over. */
ALWAYS_INLINE void await_results(team t, wants *wanted, bool hands_on, const batch *held, scalar sum,
                                 scalar factor, LOCAL scalar *near, watch *w)
{
    enum { UNWATCHED_POLLS = 1024 };
    do {
        NO_UNROLL
        for (int poll = 0; poll < UNWATCHED_POLLS; poll++) {
            look_again(wanted);
            const scalar result = mul(less_terms(sum, held, wanted->x), factor);
            if (hands_on && !is_nan(real_part(result)))
                store_near(near, result);
            if (!warp_waits(t, is_waiting(wanted)))
                return;
        }
    } while (warp_waits(t, keep_waiting_after(w, UNWATCHED_POLLS)));
}

/* ---- Long rows ---- */

/* The slots after the last row's hold the sums of a hub's parts. */
typedef struct parts {
    int own;   /* The slot that gets this job's result. */
    int count; /* Of the others, if it is the last part. */
    int end;
} parts;

ALWAYS_INLINE void cut_to_part(const chunk *c, const sweep_shape *shape, int job, share *s, parts *p)
{
    const int part = c->task_parts[c->first_task + (job >> c->column_shift)];
    const int bits = part_bits_for(s->end - s->begin, shape->part_bits);
    p->end = shape->rows + (int)(s->end >> shape->part_bits);
    p->own = part ? p->end - part : p->own;
    p->count = part ? 0 : (int)((s->end - s->begin - 1) >> bits);
    s->end -= (idx)part << bits;
    s->begin = max_of(s->end - ((idx)1 << bits), s->begin);
}

ALWAYS_INLINE scalar sum_of_parts(const cells *own, const parts *p, watch *w)
{
    scalar sum = ZERO;
    NO_UNROLL
    for (int slot = p->end - p->count + lane_id(); slot < p->end; slot += WARP) {
        scalar x;
        do
            x = load_fresh(far_cell(own, slot));
        while (is_awaited(x) && keep_waiting(w));
        sum = add(sum, x);
    }
    return sum;
}

/* The terms of all of a share's entries before the warp's last batch, negated. */
ALWAYS_INLINE scalar take_early_batches(const chunk *c, const cells *own, const share *s, watch *w)
{
    const int span = HELD_ENTRIES * WARP;
    scalar sum = ZERO;
    NO_UNROLL
    for (idx back = (s->end - s->begin - 1) / span * span; back > 0; back -= span) {
        const idx end = s->end - back - HELD_ENTRIES * lane_id();
        batch early;
        wants wanted;
        load_batch(c, end, end - s->begin, &early);
        for (look(own, &early, INT32_MAX, &wanted); is_waiting(&wanted) && keep_waiting(w);
             look_again(&wanted))
            for (int pause = 0; pause < EARLY_PAUSES; pause++)
                back_off();
        sum = less_terms(sum, &early, wanted.x);
    }
    return sum;
}

#endif
