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
    int first_near, slot, lanes, lane;
    idx begin;
    watch unstarted;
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
ALWAYS_INLINE scalar less_far_terms(const row_reader *r, const batch *held, scalar sum, int pauses)
{
    scalar value[HELD_ENTRIES], x[HELD_ENTRIES];
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++) {
        const bool is_far = (uint32_t)held->slot[u] < (uint32_t)r->first_near;
        value[u] = is_far ? held->value[u] : ZERO;
        x[u] = is_far ? load_fresh(far_cell(r, held->slot[u])) : ZERO;
    }
    for (watch w = r->unstarted;;) {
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
        if (!keep_waiting(&w))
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

ALWAYS_INLINE void start_row(const row_reader *r, idx end, row_state *s)
{
    const int span = HELD_ENTRIES * r->lanes;
    const idx last = end - span + r->lane;
    s->sum = s->pivot = ZERO;
    s->skipped = s->skipped_end = 0;
    if (last - r->lane > r->begin)
        for (idx from = last - (end - r->begin - 1) / span * span; from < last; from += span) {
            load_batch(r, from, &s->last, &s->pivot);
            s->sum = less_far_terms(r, &s->last, s->sum, EARLY_PAUSES);
            UNROLL
            for (int u = 0; u < HELD_ENTRIES; u++)
                if (s->last.slot[u] >= r->first_near) {
                    s->skipped = s->skipped_end ? s->skipped : from + u * r->lanes;
                    s->skipped_end = from + u * r->lanes + 1;
                }
        }
    load_batch(r, last, &s->last, &s->pivot);
}

ALWAYS_INLINE scalar less_near_terms(scalar sum, const scalar *value, const int *cell,
                                     LOCAL const scalar *near)
{
    scalar x[HELD_ENTRIES];
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++)
        x[u] = near[cell[u]];
    return less_terms(sum, value, x);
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

/* The result goes to other blocks, and to this one. `is_usual` is a constant, which promises a reciprocal. */
ALWAYS_INLINE void end_row(team t, const row_reader *r, const ending *e, bool is_due, bool is_usual,
                           scalar sum, LOCAL scalar *own_cell, GLOBAL scalar *published)
{
    sum = row_sum(t, sum, r->lanes);
    scalar result = e->divides ? mul(sum, e->factor) : sum;
    if (!is_usual && !e->has_reciprocal)
        result = divide(sum, e->factor);
    if (is_due && e->keeps) {
        store_fresh(published, make_scalar(unreserved(real_part(result)), unreserved(imag_part(result))));
        *own_cell = result;
    }
}

/* Takes the block through its levels. Rows of the first have no near terms. Where warps are emulated, all
 * must reach each sum, due or not. */
ALWAYS_INLINE void take_turns(team t, const row_reader *r, row_state *s, const ending *e, LOCAL scalar *near)
{
    LOCAL scalar *own_cell = near + near_cell(r, r->slot);
    GLOBAL scalar *published = far_cell(r, r->slot);
    const bool is_usual = !EMULATED_WARPS && warp_all(t, e->has_reciprocal && s->skipped_end == 0);
    const int usual_turn = is_usual ? e->level : -1, unusual_turn = is_usual ? -1 : e->level;
    s->sum = less_far_terms(r, &s->last, s->sum, 0);
    if (!EMULATED_WARPS && usual_turn == e->first_level)
        end_row(t, r, e, true, true, s->sum, own_cell, published);

    scalar value[HELD_ENTRIES];
    int cell[HELD_ENTRIES];
    UNROLL
    for (int u = 0; u < HELD_ENTRIES; u++) {
        cell[u] = near_cell(r, s->last.slot[u]);
        value[u] = cell[u] ? s->last.value[u] : ZERO;
    }
    NO_UNROLL
    for (int turn = e->first_level;;) {
        if (EMULATED_WARPS || turn == unusual_turn) {
            const bool is_due = turn == e->level;
            const scalar sum =
                is_due ? less_near_terms(less_skipped_terms(r, s, near), value, cell, near) : ZERO;
            end_row(t, r, e, is_due, false, sum, own_cell, published);
        }
        if (++turn > e->last_level)
            break;
        block_sync();
        if (!EMULATED_WARPS && turn == usual_turn)
            end_row(t, r, e, true, true, less_near_terms(s->sum, value, cell, near), own_cell, published);
    }
}

/* Finds the thread's place in the chunk of tasks from `first` up to `end`, and returns whether a row is
 * there. A task's threads count through the lanes of a row, then the columns, then the rows. */
ALWAYS_INLINE bool find_row(GLOBAL const int *task_slots, GLOBAL const uint32_t *task_keys, int first,
                            int end, int column_shift, row_reader *r, ending *e)
{
    const int wanted = first + (warp_id() >> column_shift), task = min_of(wanted, end - 1);
    const int shift = shift_in(task_keys[task]), place = thread_id() & ((WARP << column_shift) - 1);
    e->level = level_in(task_keys[task]);
    e->first_level = level_in(task_keys[first]);
    e->last_level = level_in(task_keys[end - 1]);
    r->column_shift = column_shift;
    r->lanes = 1 << shift;
    r->lane = place & (r->lanes - 1);
    r->offset = (place >> shift) & ((1 << column_shift) - 1);
    r->slot = task_slots[task] + (place >> (shift + column_shift));
    r->first_near = task_slots[first];
    return wanted == task && r->slot < task_slots[task + 1];
}

/* Far ahead of its turn, a block polls one result with one thread, and leaves the memory system to others. */
ALWAYS_INLINE void await_task(const row_reader *r, GLOBAL const int *task_slots, int task)
{
    watch w = r->unstarted;
    GLOBAL const scalar *sign = far_cell(r, task_slots[max_of(task, 0)]);
    while (task >= 0 && is_awaited(load_fresh(sign)) && keep_waiting(&w))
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
    const int groups = ((shape.columns - 1) >> shape.column_shift) + 1;
    const int first_task = level_tasks[shape.first_level], end_task = level_tasks[shape.end_level];
    const int tasks_per_chunk = warp_count() >> shape.column_shift;
    const uint32_t chunks = (uint32_t)divide_up(end_task - first_task, tasks_per_chunk) * groups;
    const watch unstarted = start_watch(tickets, fault, shape.patience);
    LOCAL scalar *near = (LOCAL scalar *)dynamic_shared(t);
    if (thread_id() == 0)
        near[0] = ZERO;

    for (uint32_t chunk = (uint32_t)claim_chunk(t, tickets, chunks); chunk < chunks;) {
        const int first_column = chunk % groups << shape.column_shift;
        const int own_first = first_task + chunk / groups * tasks_per_chunk;
        row_reader r;
        ending e;
        const bool has_row =
            find_row(task_slots, task_keys, own_first, min_of(own_first + tasks_per_chunk, end_task),
                     shape.column_shift, &r, &e);
        const scalar alpha = FACTOR_VALUE(alpha);
        const int column = first_column + r.offset;
        const bool live = has_row && column < shape.columns, works = live && !is_zero(alpha);
        e.keeps = live && r.lane == 0;
        e.divides = works && !shape.unit;
        const int row = e.keeps ? slot_rows[r.slot] : 0;
        r.awaits = awaits;
        r.sources = sources;
        r.values = values;
        r.solved = solved + (int64_t)first_column * shape.rows + r.offset;
        r.begin = works ? offsets[r.slot] : 1;
        r.unstarted = unstarted;

        row_state s;
        const scalar given =
            e.keeps && works ? b[row * shape.b_row_stride + column * shape.b_col_stride] : ZERO;
        start_row(&r, works ? offsets[r.slot + 1] : 0, &s);
        if (e.keeps)
            s.sum = add(s.sum, conj_if(shape.conjugate, scaled(alpha, conj_if(shape.conjugate_b, given))));
        s.pivot = row_sum(t, s.pivot, r.lanes);
        e.has_reciprocal = find_reciprocal(s.pivot, &e.factor) || !e.divides;
        e.factor = e.has_reciprocal ? e.factor : s.pivot;

        if (shape.lead) {
            if (thread_id() == 0 && e.first_level >= shape.lead)
                await_task(&r, task_slots,
                           min_of(level_tasks[e.first_level - shape.lead], own_first - 2 * tasks_per_chunk));
            block_sync();
        }
        const uint32_t asked = ask_for_chunk(tickets);
        take_turns(t, &r, &s, &e, near);
        if (e.keeps)
            x[row * shape.x_row_stride + column * shape.x_col_stride] =
                conj_if(shape.conjugate, near[near_cell(&r, r.slot)]);
        chunk = accept_chunk(t, tickets, chunks, asked);
    }
}
