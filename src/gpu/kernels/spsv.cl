/* Substitution in level order, in one launch.
 * Compiled per: type, index.
 *
 * A block claims a chunk of tasks, and loads their entries before their turn has come. Results of other
 * blocks are far: they are polled in `solved`, where a reserved NaN marks those still to come. The block's
 * own are near: they pass through shared memory, with a barrier after each level, so thin levels cost a
 * fraction of a trip to memory. Between a result's arrival and the next result, every instruction adds its
 * whole latency to each level, so that stretch is free of branches and of address arithmetic.
 *
 * The matrix is never conjugated: conj(a) x = b is solved as a conj(x) = conj(b). */
#include "reserved.h"
#include "spsv_tasks.h"
#include "waiting.h"

/* Between polls for the early entries of a long row, which are seldom the last to come. */
enum { EARLY_PAUSES = 8 };

/* What a lane needs to read its share of a row, for one right side. Entries name slots, and those that name
 * the row's own add up to its pivot. */
typedef struct row_reader {
    GLOBAL const int *awaits;
    GLOBAL const idx *sources;
    GLOBAL const scalar *values;
    GLOBAL scalar *solved;    /* That of slot s is at s << column_shift. */
    int column_shift, offset; /* The right side's, among those of the block. */
    int first_near, slot, lanes;
    idx begin;
} row_reader;

typedef struct batch {
    int slot[HELD_ENTRIES]; /* Negative where there is nothing to wait for. */
    scalar value[HELD_ENTRIES];
} batch;

ALWAYS_INLINE GLOBAL scalar *far_cell(const row_reader *r, int slot)
{
    return r->solved + ((int64_t)slot << r->column_shift);
}

/* Cell 0 holds zero. */
ALWAYS_INLINE int near_cell(const row_reader *r, int slot)
{
    return slot >= r->first_near ? 1 + ((slot - r->first_near) << r->column_shift) + r->offset : 0;
}

ALWAYS_INLINE scalar value_of(const row_reader *r, idx k)
{
    return r->values[r->sources ? r->sources[k] : k];
}

/* The lane's entries from `from` on, of which those before the row's start do not exist. */
ALWAYS_INLINE void load_batch(const row_reader *r, idx from, batch *held, scalar *pivot)
{
    idx place[HELD_ENTRIES];
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++) {
        const idx k = from + u * r->lanes;
        held->slot[u] = k >= r->begin ? r->awaits[k] : -1;
        place[u] = k >= r->begin && r->sources ? r->sources[k] : k;
    }
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        held->value[u] = from + u * r->lanes >= r->begin ? r->values[place[u]] : ZERO;
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        if (held->slot[u] == r->slot) {
            *pivot = add(*pivot, held->value[u]);
            held->slot[u] = -1;
        }
}

ALWAYS_INLINE scalar less_terms(scalar sum, const scalar *value, const scalar *x)
{
    scalar other = ZERO;
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u += 2) {
        sum = mul_sub(value[u], x[u], sum);
        other = u == 0 ? mul(value[1], x[1]) : mul_add(value[u + 1], x[u + 1], other);
    }
    return sub(sum, other);
}

/* Waits for the results that other blocks owe the batch, and subtracts their terms. */
ALWAYS_INLINE scalar less_far_terms(const row_reader *r, const batch *held, scalar sum, watch *w, int pauses)
{
    scalar value[HELD_ENTRIES], x[HELD_ENTRIES];
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++) {
        const bool is_far = (uint32_t)held->slot[u] < (uint32_t)r->first_near;
        value[u] = is_far ? held->value[u] : ZERO;
        x[u] = is_far ? load_fresh(far_cell(r, held->slot[u])) : ZERO;
    }
    for (;;) {
        bool waiting = false;
        UNROLL
        for (int u = 0; u < HELD_ENTRIES; u++)
            waiting |= is_awaited(x[u]);
        if (!waiting)
            break;
        for (int pause = 0; pause < pauses; pause++)
            back_off();
        UNROLL
        for (int u = 0; u < HELD_ENTRIES; u++)
            if (is_awaited(x[u]))
                x[u] = load_fresh(far_cell(r, held->slot[u]));
        if (!keep_waiting(w))
            break;
    }
    return less_terms(sum, value, x);
}

/* A lane's work on a row. The last batch stays in registers. Of earlier ones, the entries from `skipped` up
 * to `skipped_end` include all that are near. */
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
            s->sum = less_far_terms(r, &s->last, s->sum, w, EARLY_PAUSES);
            UNROLL
            for (int u = 0; u < HELD_ENTRIES; u++)
                if (s->last.slot[u] >= r->first_near) {
                    s->skipped = s->skipped_end ? s->skipped : from + u * r->lanes;
                    s->skipped_end = from + u * r->lanes + 1;
                }
        }
    load_batch(r, last, &s->last, &s->pivot);
}

ALWAYS_INLINE scalar less_skipped_terms(const row_reader *r, const row_state *s, LOCAL const scalar *near)
{
    scalar sum = s->sum;
    NO_UNROLL
    for (idx k = s->skipped; k < s->skipped_end; k += r->lanes) {
        const int slot = r->awaits[k];
        if (slot >= r->first_near && slot != r->slot)
            sum = mul_sub(value_of(r, k), near[near_cell(r, slot)], sum);
    }
    return sum;
}

/* As group_sum, with one branch for each step that it takes and none for the others. */
ALWAYS_INLINE scalar row_sum(team t, scalar sum, int lanes)
{
#if EMULATED_WARPS
    return group_sum(t, sum, lanes);
#else
    NO_UNROLL
    for (int mask = lanes >> 1; mask > 0; mask >>= 1)
        sum = add(sum, warp_shuffle_xor(t, sum, mask));
    return sum;
#endif
}

/* What becomes of a row's sum. Only the first lane of a live row keeps it. */
typedef struct ending {
    bool keeps, divides, has_reciprocal;
    scalar factor; /* The pivot, or its reciprocal. */
    int level, first_level, last_level;
} ending;

/* The result goes to other blocks, and to this one. */
ALWAYS_INLINE void end_row(team t, const row_reader *r, const ending *e, bool is_due, scalar sum,
                           LOCAL scalar *own_cell, GLOBAL scalar *published)
{
    sum = row_sum(t, sum, r->lanes);
    scalar result = e->divides ? mul(sum, e->factor) : sum;
    if (__builtin_expect(!e->has_reciprocal, 0))
        result = divide(sum, e->factor);
    if (is_due && e->keeps) {
        store_fresh(published, make_scalar(unreserved(real_part(result)), unreserved(imag_part(result))));
        *own_cell = result;
    }
}

/* Takes the block through its levels. Rows of the first have no near terms. */
ALWAYS_INLINE void take_turns(team t, const row_reader *r, row_state *s, const ending *e, LOCAL scalar *near,
                              watch *w)
{
    LOCAL scalar *own_cell = near + near_cell(r, r->slot);
    GLOBAL scalar *published = far_cell(r, r->slot);
    s->sum = less_far_terms(r, &s->last, s->sum, w, 0);
    if (e->level == e->first_level || EMULATED_WARPS)
        end_row(t, r, e, e->level == e->first_level, s->sum, own_cell, published);

    scalar value[HELD_ENTRIES];
    int cell[HELD_ENTRIES];
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++) {
        cell[u] = near_cell(r, s->last.slot[u]);
        value[u] = cell[u] ? s->last.value[u] : ZERO;
    }
    NO_UNROLL
    for (int turn = e->first_level + 1; turn <= e->last_level; turn++) {
        block_sync();
        const bool is_due = turn == e->level;
        if (is_due || EMULATED_WARPS) {
            scalar x[HELD_ENTRIES], sum = s->sum;
            UNROLL
            for (int u = 0; u < HELD_ENTRIES; u++)
                x[u] = near[is_due ? cell[u] : 0];
            if (__builtin_expect(is_due && s->skipped_end != 0, 0))
                sum = less_skipped_terms(r, s, near);
            end_row(t, r, e, is_due, less_terms(sum, value, x), own_cell, published);
        }
        if (EMULATED_WARPS)
            block_sync();
    }
}

/* Far ahead of its turn, a block polls one result with one thread, and leaves the memory system to others. */
ALWAYS_INLINE void await_task(const row_reader *r, GLOBAL const int *task_slots, int task, watch *w)
{
    GLOBAL const scalar *sign = far_cell(r, task_slots[max_of(task, 0)]);
    while (task >= 0 && is_awaited(load_fresh(sign)) && keep_waiting(w))
        back_off();
}

/* `solved` starts with every bit set. It holds the columns in groups of 1 << column_shift, each group by
 * rows. `sources` is null if `values` is in the order of the entries. The launch gives a scalar of shared
 * memory for each thread, and one more. */
KERNEL(most_solve_threads(REAL_BITS / 8 * (1 + IS_COMPLEX)))
void substitute(team t, sweep_shape shape, FACTOR(alpha), GLOBAL const int *level_tasks,
                GLOBAL const int *task_slots, GLOBAL const uint32_t *task_keys, GLOBAL const int *slot_rows,
                GLOBAL const idx *offsets, GLOBAL const int *awaits, GLOBAL const idx *sources,
                GLOBAL const scalar *values, GLOBAL const scalar *b, GLOBAL scalar *x, GLOBAL scalar *solved,
                GLOBAL uint32_t *tickets, GLOBAL uint32_t *fault)
{
    const int column_shift = shape.column_shift, groups = ((shape.columns - 1) >> column_shift) + 1;
    const int first_task = level_tasks[shape.first_level], end_task = level_tasks[shape.end_level];
    const int tasks_per_chunk = warp_count() >> column_shift;
    const int64_t chunks = (int64_t)divide_up(end_task - first_task, tasks_per_chunk) * groups;
    LOCAL scalar *near = (LOCAL scalar *)dynamic_shared(t);
    watch w = start_watch(tickets, fault, shape.patience);
    if (thread_id() == 0)
        near[0] = ZERO;

    for (int64_t chunk = claim_chunk(t, tickets, chunks); chunk < chunks;
         chunk = claim_chunk(t, tickets, chunks)) {
        const int group = (uint32_t)chunk % (uint32_t)groups;
        const int own_first = first_task + (uint32_t)chunk / (uint32_t)groups * tasks_per_chunk;
        const int own_last = min_of(own_first + tasks_per_chunk, end_task) - 1;
        const int wanted = own_first + (warp_id() >> column_shift), task = min_of(wanted, own_last);
        const int shift = shift_in(task_keys[task]);
        ending e;
        e.level = level_in(task_keys[task]);
        e.first_level = level_in(task_keys[own_first]);
        e.last_level = level_in(task_keys[own_last]);

        /* A task's threads count through the lanes of a row, then the columns, then the rows. */
        const int place = thread_id() & ((WARP << column_shift) - 1), lane = place & ((1 << shift) - 1);
        const int offset = (place >> shift) & ((1 << column_shift) - 1);
        const int column = (group << column_shift) + offset;
        row_reader r = {awaits, sources, values};
        r.solved = solved + (((int64_t)group * shape.rows) << column_shift) + offset;
        r.column_shift = column_shift;
        r.offset = offset;
        r.first_near = task_slots[own_first];
        r.slot = task_slots[task] + (place >> (shift + column_shift));
        r.lanes = 1 << shift;
        const scalar alpha = FACTOR_VALUE(alpha);
        const bool live = wanted == task && r.slot < task_slots[task + 1] && column < shape.columns;
        const bool works = live && !is_zero(alpha);
        e.keeps = live && lane == 0;
        e.divides = works && !shape.unit;
        const int row = e.keeps ? slot_rows[r.slot] : 0;
        r.begin = works ? offsets[r.slot] : 1;

        row_state s;
        s.sum = s.pivot = ZERO;
        const scalar given =
            e.keeps && works ? b[row * shape.b_row_stride + column * shape.b_col_stride] : ZERO;
        start_row(&r, works ? offsets[r.slot + 1] : 0, lane, &s, &w);
        if (e.keeps)
            s.sum = add(s.sum, conj_if(shape.conjugate, scaled(alpha, conj_if(shape.conjugate_b, given))));
        s.pivot = row_sum(t, s.pivot, r.lanes);
        e.has_reciprocal = find_reciprocal(s.pivot, &e.factor) || !e.divides;
        e.factor = e.has_reciprocal ? e.factor : s.pivot;

        if (shape.lead) {
            if (thread_id() == 0 && e.first_level >= shape.lead)
                await_task(&r, task_slots,
                           min_of(level_tasks[e.first_level - shape.lead], own_first - 2 * tasks_per_chunk),
                           &w);
            block_sync();
        }
        take_turns(t, &r, &s, &e, near, &w);
        if (e.keeps)
            x[row * shape.x_row_stride + column * shape.x_col_stride] =
                conj_if(shape.conjugate, near[near_cell(&r, r.slot)]);
    }
}
