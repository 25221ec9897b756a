/* Substitution in the order of a schedule, in one launch.
 * Compiled per: type, index.
 * Variants: TOGETHER = 0 1.
 *
 * A block claims a chunk of tasks, and its warps take them in turn. Each loads its entries long before the
 * results that they name have come, and then polls those. A task is a job for one warp, or under TOGETHER for
 * one warp for each of several columns.
 *
 * Every instruction of a job competes with the warp whose turn it is, so all that is rare lies behind a
 * branch. Between a result's arrival and the next result, every instruction adds its whole latency to each
 * level.
 *
 * The matrix is never conjugated: conj(a) x = b is solved as a conj(x) = conj(b). */
#include "spsv_terms.h"

/* ---- Finding one's share ---- */

/* A task's threads count through the lanes of a row, then the columns, then the rows. */
ALWAYS_INLINE int place_in_task(const chunk *c, int job, int shift)
{
    return ((job & ((1 << c->column_shift) - 1)) * WARP + lane_id()) >> min_of(shift, WARP_SHIFT);
}

ALWAYS_INLINE int column_of(const chunk *c, int job, int shift)
{
    return place_in_task(c, job, shift) & ((1 << c->column_shift) - 1);
}

ALWAYS_INLINE share share_of(const chunk *c, const sweep_shape *shape, int job)
{
    const int task = c->first_task + (min_of(job, c->jobs - 1) >> c->column_shift);
    const int first = c->task_slots[task], end = c->task_slots[task + 1];
    share s;
    s.shift = shift_in(c->task_keys[task]);
    s.slot = first + (place_in_task(c, job, s.shift) >> c->column_shift);
    const bool is_live = job < c->jobs && s.slot < max_of(end, first + 1) &&
                         (!TOGETHER || c->first_column + column_of(c, job, s.shift) < shape->columns);
    s.slot = is_live ? s.slot : -1;
    GLOBAL const idx *offsets = c->offsets + max_of(s.slot, 0);
    s.begin = offsets[0];
    s.end = offsets[1];
    s.row = c->slot_rows[max_of(s.slot, 0)];
    return s;
}

ALWAYS_INLINE cells cells_of(const chunk *c, int job, int shift)
{
    const int column = column_of(c, job, shift);
    const cells own = {(GLOBAL char *)(c->solved + column), (LOCAL char *)(c->ring + column),
                       (int)sizeof(scalar) << c->column_shift,
                       (RING_ROUNDS * block_size() >> c->column_shift) - 1};
    return own;
}

/* ---- The warps of a block. A job's cells in the ring are marked as awaited a round ahead, and no warp polls
 * while another is a round behind. So the ring holds the results of a whole round before any job. ---- */

ALWAYS_INLINE void announce(team t, const chunk *c, const share *s, int job)
{
    const cells own = cells_of(c, job, s->shift);
    if (s->slot >= 0)
        store_near(near_cell(&own, s->slot), AWAITED);
    warp_sync(t);
    block_fence();
    c->current[c->warp] = job;
}

ALWAYS_INLINE void await_round(team t, const chunk *c, int job)
{
#if !EMULATED_WARPS
    while (warp_any(t, c->current[lane_id() & (warp_count() - 1)] <= job - warp_count()))
        back_off();
    block_fence();
#endif
}

/* Far ahead of its turn, a block polls one result with one warp, and leaves the memory system to others. */
ALWAYS_INLINE void await_turn(const chunk *c, const sweep_shape *shape, watch *w)
{
    const int level = max_of(stage_in(c->task_keys[c->first_task]) - shape->lead_levels, 0);
    const int task = min_of(c->band_tasks[level], c->first_task - shape->lead_tasks);
    const int slot = task > 0 ? c->task_slots[task] - 1 : -1;
    GLOBAL const scalar *sign = c->solved + ((int64_t)slot << c->column_shift);
    while (slot >= 0 && is_awaited(load_fresh(sign)) && keep_waiting(w))
        back_off();
    c->current[WARP] = INT32_MAX;
}

/* A warp that polled long before its turn would slow the one whose turn it is. */
ALWAYS_INLINE void doze(team t, const chunk *c, const sweep_shape *shape, int job)
{
    const int earlier = job - shape->slack;
    volatile LOCAL const int *sign = c->current + (earlier < 0 ? WARP : earlier & (warp_count() - 1));
    while (warp_waits(t, *sign <= earlier))
        back_off();
}

/* As group_sum, with no branches for the steps that it does not take. */
ALWAYS_INLINE scalar row_sum(team t, scalar sum, int lanes)
{
#if EMULATED_WARPS
    return group_sum(t, sum, lanes);
#else
    UNROLL
    for (int mask = 1; mask < WARP; mask *= 2) {
        if (mask >= lanes)
            break;
        sum = add(sum, warp_shuffle_xor(t, sum, mask));
    }
    return sum;
#endif
}

/* Where a job's result goes, and what the row's sum is multiplied by. */
typedef struct ending {
    bool keeps, ends_row; /* The lane has a result, and that is the row's and not a part's. */
    bool divides, has_reciprocal;
    scalar factor; /* The pivot, or its reciprocal. */
    LOCAL scalar *near;
    GLOBAL scalar *far;
} ending;

/* The result is stored before it is tested. One that passes for awaited only delays its readers. */
ALWAYS_INLINE scalar hand_on(const ending *e, scalar sum)
{
    scalar result = IS_COMPLEX && !e->divides ? sum : mul(sum, e->factor);
    if (e->ends_row && e->has_reciprocal)
        store_near(e->near, result);
    if (e->keeps && e->has_reciprocal)
        store_fresh(e->far, result);
    if (rarely(e->keeps && (!e->has_reciprocal || is_awaited(result)))) {
        result = unreserved_scalar(e->has_reciprocal ? result : divide(sum, e->factor));
        if (e->ends_row)
            store_near(e->near, result);
        store_fresh(e->far, result);
    }
    return result;
}

/* Returns the share of the warp's next job. */
ALWAYS_INLINE share do_job(team t, const chunk *c, const sweep_shape *shape, int job, share s, watch *w)
{
    const cells own = cells_of(c, job, s.shift);
    const int lanes = min_of(1 << s.shift, WARP), lane = lane_id() & (lanes - 1);
    const uint32_t row = s.row < 0 ? ~s.row : s.row, column = column_of(c, job, s.shift);
    const bool works = s.slot >= 0 && !is_zero(c->alpha), is_long = s.shift == LONG_SHIFT;
    scalar pivot = ONE, sum = ZERO, given = ZERO;
    parts p = {s.slot, 0, 0};
    if (works)
        pivot = take_pivot(c, &s);
    else
        s.end = s.begin;
    if (rarely(is_long)) {
        if (s.end - s.begin > shape->hub_length)
            cut_to_part(c, shape, job, &s, &p);
        sum = take_early_batches(c, &own, &s, w);
    }
    batch held;
    wants wanted;
    load_batch(c, s.end - HELD_ENTRIES * lane, s.end - HELD_ENTRIES * lane - s.begin, &held);
    const bool keeps = s.slot >= 0 && lane == 0, ends_row = keeps && p.own == s.slot;
    if (ends_row && works)
        given = c->b[row * shape->b_row_stride + column * shape->b_col_stride];
    const share next = share_of(c, shape, job + warp_count());
    look(&own, &held, max_of(s.slot - (block_size() >> c->column_shift), c->first_slot), &wanted);
    if (ends_row)
        sum = add(sum, conj_if(shape->conjugate, scaled(c->alpha, conj_if(shape->conjugate_b, given))));
    ending e = {keeps, ends_row, ends_row && works && !shape->unit};
    e.has_reciprocal = find_reciprocal(e.divides ? pivot : ONE, &e.factor);
    e.factor = e.has_reciprocal ? e.factor : pivot;
    e.near = near_cell(&own, s.slot);
    e.far = far_cell(&own, p.own);

    if (rarely(job == 0 && shape->lead_levels))
        await_turn(c, shape, w);
    doze(t, c, shape, job);
    if (rarely(is_long))
        sum = add(sum, sum_of_parts(&own, &p, w));
    if (!IS_COMPLEX && lanes == 1)
        await_results(t, &wanted, true, &held, ends_row && e.has_reciprocal ? sum : AWAITED, e.factor, e.near,
                      w);
    else
        await_results(t, &wanted, false, &held, sum, e.factor, e.near, w);
    const scalar result = hand_on(&e, row_sum(t, less_terms(sum, &held, wanted.x), lanes));
    announce(t, c, &next, job + warp_count());
    if (ends_row)
        c->x[row * shape->x_row_stride + column * shape->x_col_stride] = conj_if(shape->conjugate, result);
    return next;
}

/* `solved` starts with every bit set. It holds the columns in groups of 1 << column_shift, each group by
 * rows. `sources` is null if `values` is in the order of the entries. Launch it warpwise, with a power of two
 * of warps up to WARP, and shared memory for the ring. */
KERNEL(most_solve_threads(sizeof(scalar)))
void substitute(team t, sweep_shape shape, FACTOR(alpha), GLOBAL const int *band_tasks,
                GLOBAL const int *task_slots, GLOBAL const uint32_t *task_keys, GLOBAL const int *task_parts,
                GLOBAL const int *slot_rows, GLOBAL const idx *offsets, GLOBAL const int *awaits,
                GLOBAL const idx *sources, GLOBAL const scalar *values, GLOBAL const scalar *b,
                GLOBAL scalar *x, GLOBAL scalar *solved, GLOBAL uint32_t *tickets, GLOBAL uint32_t *fault)
{
    SHARED int current[WARP + 1];
    chunk c = {band_tasks, task_slots, task_parts, slot_rows, awaits, task_keys, offsets, sources, values};
    c.ring = (LOCAL scalar *)dynamic_shared(t);
    c.current = current;
    c.warp = same_in_warp(t, warp_id());
    c.alpha = FACTOR_VALUE(alpha);
    c.column_shift = TOGETHER ? shape.column_shift : 0;
    watch w = start_watch(tickets, fault, shape.patience);
    const uint32_t groups = ((shape.columns - 1) >> c.column_shift) + 1;
    const int first_task = band_tasks[shape.first_band], end_task = band_tasks[shape.end_band];
    const uint32_t chunks =
        groups * (shape.chunk_tasks ? divide_up(end_task - first_task, shape.chunk_tasks) : shape.end_band);
    for (uint32_t ticket; (ticket = same_in_warp(t, (uint32_t)claim_chunk(t, tickets, chunks))) < chunks;) {
        const int turn = groups > 1 ? ticket / groups : ticket;
        c.first_task = shape.chunk_tasks ? first_task + turn * shape.chunk_tasks : band_tasks[turn];
        const int tasks = shape.chunk_tasks ? min_of(shape.chunk_tasks, end_task - c.first_task)
                                            : band_tasks[turn + 1] - c.first_task;
        c.jobs = tasks << c.column_shift;
        c.first_slot = task_slots[c.first_task];
        c.first_column = (ticket - turn * groups) << c.column_shift;
        c.b = b + c.first_column * shape.b_col_stride;
        c.x = x + c.first_column * shape.x_col_stride;
        c.solved = solved + c.first_column * shape.cells;
        share s = share_of(&c, &shape, c.warp);
        announce(t, &c, &s, c.warp);
        if (thread_id() == 0)
            current[WARP] = shape.lead_levels ? -INT32_MAX : INT32_MAX;
        block_sync();
        for (int job = c.warp; job < c.jobs; job += warp_count()) {
            await_round(t, &c, job);
            s = do_job(t, &c, &shape, job, s, &w);
            warp_sync(t);
        }
    }
}
