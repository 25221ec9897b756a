/* Substitution in level order, in one launch.
 * Compiled per: type, index.
 *
 * A block claims a chunk of tasks, and loads their entries before their turn has come. Results of other
 * blocks are polled in `solved`, where a reserved NaN marks those still to come. The block's own pass through
 * shared memory, with a barrier after each level, so thin levels cost a fraction of a trip to memory.
 * The matrix is never conjugated: conj(a) x = b is solved as a conj(x) = conj(b). */
#include "reserved.h"
#include "spsv_tasks.h"
#include "waiting.h"

/* What a lane needs to read its share of a row, for one right side. Entries name slots, and those that name
 * the row's own add up to its pivot. */
typedef struct row_reader {
    GLOBAL const int *awaits;
    GLOBAL const idx *sources;
    GLOBAL const scalar *values;
    GLOBAL scalar *solved; /* That of slot s is at s << column_shift, and so is `near`'s from `first_near`. */
    LOCAL scalar *near;
    int column_shift, first_near, slot, lanes;
    idx begin;
} row_reader;

typedef struct batch {
    int slot[HELD_ENTRIES]; /* Negative where there is nothing to wait for. */
    scalar value[HELD_ENTRIES];
} batch;

ALWAYS_INLINE scalar value_of(const row_reader *r, idx k)
{
    return r->values[r->sources ? r->sources[k] : k];
}

/* The lane's entries from `from` on, of which those before the row's start do not exist. */
ALWAYS_INLINE void load_batch(const row_reader *r, idx from, batch *held, scalar *pivot)
{
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++) {
        const idx k = from + u * r->lanes;
        held->slot[u] = k >= r->begin ? r->awaits[k] : -1;
        held->value[u] = k >= r->begin ? value_of(r, k) : ZERO;
    }
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        if (held->slot[u] == r->slot) {
            *pivot = add(*pivot, held->value[u]);
            held->slot[u] = -1;
        }
}

/* Waits for the results that other blocks owe the batch, and subtracts their terms. */
ALWAYS_INLINE scalar less_far_terms(const row_reader *r, const batch *held, scalar sum, watch *w, bool urgent)
{
    scalar x[HELD_ENTRIES];
    bool missing[HELD_ENTRIES], waiting;
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        missing[u] = (uint32_t)held->slot[u] < (uint32_t)r->first_near;
    do {
        UNROLL
        for (int u = 0; u < HELD_ENTRIES; u++)
            if (missing[u])
                x[u] = load_fresh(r->solved + ((int64_t)held->slot[u] << r->column_shift));
        waiting = false;
        UNROLL
        for (int u = 0; u < HELD_ENTRIES; u++) {
            missing[u] = missing[u] && is_awaited(x[u]);
            waiting = waiting || missing[u];
        }
        for (int pause = 0; waiting && !urgent && pause < 16; pause++)
            back_off();
    } while (waiting && keep_waiting(w));
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        if ((uint32_t)held->slot[u] < (uint32_t)r->first_near)
            sum = mul_sub(held->value[u], x[u], sum);
    return sum;
}

ALWAYS_INLINE scalar less_near_term(const row_reader *r, int slot, scalar value, scalar sum)
{
    return slot >= r->first_near ? mul_sub(value, r->near[(slot - r->first_near) << r->column_shift], sum)
                                 : sum;
}

/* A lane's work on a row. The last batch stays in registers. Of earlier ones, the entries from `skipped` up
 * to `skipped_end` hold all that wait for the block's own rows. */
typedef struct row_state {
    batch last;
    scalar sum, pivot;
    idx skipped, skipped_end;
} row_state;

ALWAYS_INLINE void start_row(const row_reader *r, idx end, int lane, row_state *s, watch *w)
{
    const int span = HELD_ENTRIES * r->lanes;
    const idx last = end - span + lane;
    s->skipped = s->skipped_end = 0;
    if (last - lane > r->begin)
        for (idx from = last - (end - r->begin - 1) / span * span; from < last; from += span) {
            load_batch(r, from, &s->last, &s->pivot);
            s->sum = less_far_terms(r, &s->last, s->sum, w, false);
            UNROLL
            for (int u = 0; u < HELD_ENTRIES; u++)
                if (s->last.slot[u] >= r->first_near) {
                    s->skipped = s->skipped_end ? s->skipped : from + u * r->lanes;
                    s->skipped_end = from + u * r->lanes + 1;
                }
        }
    load_batch(r, last, &s->last, &s->pivot);
}

ALWAYS_INLINE scalar less_near_terms(const row_reader *r, const row_state *s)
{
    scalar sum = s->sum;
    for (idx k = s->skipped; k < s->skipped_end; k += r->lanes)
        if (r->awaits[k] != r->slot)
            sum = less_near_term(r, r->awaits[k], value_of(r, k), sum);
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        sum = less_near_term(r, s->last.slot[u], s->last.value[u], sum);
    return sum;
}

/* `solved` starts with every bit set. It holds the columns in groups of 1 << column_shift, each group by
 * rows. `sources` is null if `values` is in the order of the entries. The launch gives a scalar of shared
 * memory for each thread. */
KERNEL(MOST_SOLVE_THREADS)
void substitute(team t, sweep_shape shape, FACTOR(alpha), GLOBAL const int *level_tasks,
                GLOBAL const int *task_slots, GLOBAL const uint32_t *task_keys, GLOBAL const int *slot_rows,
                GLOBAL const idx *offsets, GLOBAL const int *awaits, GLOBAL const idx *sources,
                GLOBAL const scalar *values, GLOBAL const scalar *b, GLOBAL scalar *x, GLOBAL scalar *solved,
                GLOBAL uint32_t *tickets, GLOBAL uint32_t *fault)
{
    const scalar alpha = FACTOR_VALUE(alpha);
    const int column_shift = shape.column_shift, groups = ((shape.columns - 1) >> column_shift) + 1;
    const int first_task = level_tasks[shape.first_level], end_task = level_tasks[shape.end_level];
    const int tasks_per_chunk = warp_count() >> column_shift;
    const int64_t chunks = (int64_t)divide_up(end_task - first_task, tasks_per_chunk) * groups;
    watch w = start_watch(tickets, fault, shape.patience);

    for (int64_t chunk = claim_chunk(t, tickets, chunks); chunk < chunks;
         chunk = claim_chunk(t, tickets, chunks)) {
        const int group = (uint32_t)chunk % (uint32_t)groups;
        const int own_first = first_task + (uint32_t)chunk / (uint32_t)groups * tasks_per_chunk;
        const int own_last = min_of(own_first + tasks_per_chunk, end_task) - 1;
        const int wanted = own_first + (warp_id() >> column_shift), task = min_of(wanted, own_last);
        const int first_level = level_in(task_keys[own_first]), last_level = level_in(task_keys[own_last]);
        const int level = level_in(task_keys[task]), shift = shift_in(task_keys[task]);

        /* A task's threads count through the lanes of a row, then the columns, then the rows. */
        const int place = thread_id() & ((WARP << column_shift) - 1), lane = place & ((1 << shift) - 1);
        const int offset = (place >> shift) & ((1 << column_shift) - 1),
                  column = (group << column_shift) + offset;
        GLOBAL scalar *group_solved = solved + (((int64_t)group * shape.rows) << column_shift);
        row_reader r = {awaits,
                        sources,
                        values,
                        group_solved + offset,
                        (LOCAL scalar *)dynamic_shared(t) + offset,
                        column_shift,
                        task_slots[own_first],
                        task_slots[task] + (place >> (shift + column_shift)),
                        1 << shift,
                        0};
        const bool live = wanted == task && r.slot < task_slots[task + 1] && column < shape.columns;
        const bool leads = live && lane == 0, works = live && !is_zero(alpha);
        const int64_t row = leads ? slot_rows[r.slot] : 0;
        r.begin = works ? offsets[r.slot] : 1;

        row_state s;
        s.sum = s.pivot = ZERO;
        if (leads && works)
            s.sum = b[row * shape.b_row_stride + column * shape.b_col_stride];
        s.sum = conj_if(shape.conjugate, leads ? scaled(alpha, conj_if(shape.conjugate_b, s.sum)) : ZERO);
        start_row(&r, works ? offsets[r.slot + 1] : 0, lane, &s, &w);
        s.pivot = group_sum(t, s.pivot, r.lanes);
        scalar reciprocal;
        const bool multiplies = find_reciprocal(s.pivot, &reciprocal), divides = !shape.unit && works;

        /* Far ahead of its turn, a block polls with one thread, which leaves the memory system to the others.
         */
        if (thread_id() == 0 && first_level >= shape.lead) {
            const int gate = min_of(level_tasks[first_level - shape.lead], own_first - 2 * tasks_per_chunk);
            while (gate >= 0 &&
                   is_awaited(load_fresh(group_solved + ((int64_t)task_slots[gate] << column_shift))) &&
                   keep_waiting(&w))
                back_off();
        }
        block_sync();

        /* With many levels in a block, one trip to memory serves them all. With few, that would delay the
         * first. */
        const int turn_to_poll = last_level - first_level >= shape.thin ? first_level : level;
        for (int turn = first_level; turn <= last_level; turn++) {
            if (turn == turn_to_poll)
                s.sum = less_far_terms(&r, &s.last, s.sum, &w, true);
            if (turn == level || EMULATED_WARPS) {
                scalar result = group_sum(t, turn == level ? less_near_terms(&r, &s) : ZERO, r.lanes);
                if (turn == level && leads) {
                    if (divides)
                        result = multiplies ? mul(result, reciprocal) : divide(result, s.pivot);
                    r.near[(r.slot - r.first_near) << column_shift] = result;
                    store_fresh(r.solved + ((int64_t)r.slot << column_shift),
                                make_scalar(unreserved(real_part(result)), unreserved(imag_part(result))));
                    s.sum = result;
                }
            }
            block_sync();
        }
        if (leads)
            x[row * shape.x_row_stride + column * shape.x_col_stride] = conj_if(shape.conjugate, s.sum);
    }
}
