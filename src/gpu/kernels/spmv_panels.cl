/* y = alpha a x + beta y from panels, which spmv_shapes.h describes. A block has one.
 *
 * Compiled per: type, index.
 * Variants: LIVE = 0 1.
 *
 * If LIVE, the values are whole terms, and `targets` have the numbers of their sums. */
#include "spmv_look_up.h"
#include "spmv_table.h"

enum {
    THREADS = PANEL_THREADS,
    WARPS = THREADS / WARP,
    ROW_BATCH = EMULATED_WARPS ? 1 : 8,
    /* Steps in flight, as the registers allow. */
    DEPTH = IS_COMPLEX                 ? 2
            : REAL_BITS == 32 && !LIVE ? 8
                                       : 4
};

#define SPREAD(k) (k)

typedef struct row_slots {
    GLOBAL const uint16_t *starts;
    int rows, whole_rows, slots;
} row_slots;

ALWAYS_INLINE slot_range slots_of(const row_slots *s, int r)
{
    const uint32_t begin = load_readonly(s->starts + r),
                   end = load_readonly(s->starts + min_of(r + 1, s->rows));
    const slot_range slots = {begin, min_of(end, begin + MOST_ROW_SUMS)};
    return slots;
}

#include "spmv_sums.h"

ALWAYS_INLINE row_slots rows_between(tile_start from, tile_start to, int64_t number,
                                     GLOBAL const uint16_t *starts)
{
    const int whole_rows = (int)(to.row - from.row), rows = whole_rows + (int)to.cuts_row;
    starts += first_start(from, number);
    const row_slots where = {starts, rows, whole_rows, starts[rows]};
    return where;
}

#define EACH_STEP(u) \
    UNROLL           \
    for (int u = 0; u < DEPTH; u++)

/* A thread's entries in one panel. */
typedef struct sweep {
    GLOBAL const uint32_t *words, *origins;
    GLOBAL const uint16_t *targets;
    GLOBAL const scalar *values;
    GLOBAL const char *x;
    int steps, x_step, options;
} sweep;

/* The term of one step, and the word of the step that is DEPTH later. */
typedef struct flight {
    uint32_t sum, word, origin;
    scalar value, factor;
} flight;

/* Steps past the last repeat it. */
ALWAYS_INLINE void load_word(const sweep *s, int step, flight *f)
{
    const int at = min_of(step, s->steps - 1);
    f->word = LIVE ? load_streaming(s->targets + at * THREADS) : load_streaming(s->words + at * THREADS);
    f->origin = LIVE ? 0 : load_readonly(s->origins + at * WARPS);
}

/* Moves on to the step whose word it has. */
ALWAYS_INLINE void advance(const sweep *s, int step, flight *f)
{
    const int column = (int)(f->origin + (f->word >> SUM_BITS));
    f->sum = 0;
    if (step < s->steps) {
        f->sum = f->word & SUM_MASK;
        f->value = load_scalar(s->values + step * THREADS, ALIGNED | STREAMING);
        f->factor = LIVE ? ONE
                         : load_scalar((GLOBAL const scalar *)(s->x + (int64_t)column * s->x_step),
                                       s->options & ALIGNED);
    }
    load_word(s, step + DEPTH, f);
}

/* Each step starts the loads of a later one, so that they go on through the barriers. */
ALWAYS_INLINE void add_steps(const sweep *s, flight ring[DEPTH], LOCAL scalar *sums)
{
    NO_UNROLL
    for (int next = DEPTH; next < s->steps + DEPTH; next += DEPTH) {
        EACH_STEP(u) {
            const uint32_t sum = ring[u].sum;
            const scalar term =
                LIVE ? ring[u].value : mul(ring[u].value, conj_if(flips_x(s->options), ring[u].factor));
            advance(s, next + u, ring + u);
            if (sum)
                sums[sum] = add(sums[sum], term);
            block_sync();
        }
    }
}

/* Shared memory has `room` sums. The elements of x are `x_step` bytes apart. */
KERNEL(THREADS)
void multiply_panels(team t, GLOBAL const idx *table, GLOBAL const int32_t *first_steps,
                     GLOBAL const uint16_t *starts, GLOBAL const uint32_t *words,
                     GLOBAL const uint32_t *origins, GLOBAL const uint16_t *targets,
                     GLOBAL const scalar *values, GLOBAL const scalar *x, int x_step, GLOBAL scalar *y,
                     int64_t y_stride, FACTOR(alpha), FACTOR(beta), GLOBAL scalar *carries,
                     GLOBAL uint32_t *tickets, int room, int options)
{
    SHARED tile_start bounds[2];
    SHARED int long_rows[SUM_MASK / LONG_SHARE + 3];
    LOCAL scalar *sums = (LOCAL scalar *)dynamic_shared(t);
    const int64_t number = block_id(), first_step = first_steps[number],
                  slot = first_step * THREADS + thread_id();
    const int steps = first_steps[number + 1] - (int)first_step;
    const sweep s = {words + slot,
                     origins + first_step * WARPS + warp_id(),
                     targets + slot,
                     values + slot,
                     (GLOBAL const char *)x,
                     steps,
                     x_step,
                     options};
    flight ring[DEPTH];
    if (steps > 0) {
        EACH_STEP(u)
            load_word(&s, u, ring + u);
        EACH_STEP(u)
            advance(&s, u, ring + u);
    }
    for (int k = thread_id(); k < room; k += THREADS)
        sums[k] = ZERO;
    if (thread_id() == 0)
        long_rows[0] = 0;
    if (thread_id() < 2)
        bounds[thread_id()] = tile_at(table, number + thread_id());
    block_sync();
    const row_slots where = rows_between(bounds[0], bounds[1], number, starts);
    add_steps(&s, ring, sums);
    const scalar alpha = FACTOR_VALUE(alpha);
    slot_range own[ROW_BATCH];
    load_slots(&where, 0, own);
    end_rows(t, &where, own, sums, long_rows, alpha, FACTOR_VALUE(beta), y + bounds[0].row * y_stride,
             y_stride, carries + number, options);
    end_cut_rows(t, bounds, carries, tickets, alpha, y, y_stride, options);
}

#if !LIVE

/* From a view of sorted CSR. Shared memory has room for the row of each sum. */
KERNEL(THREADS)
void look_up_values(team t, GLOBAL const idx *table, GLOBAL const int32_t *first_steps,
                    GLOBAL const uint16_t *starts, GLOBAL const uint32_t *words,
                    GLOBAL const uint32_t *origins, GLOBAL scalar *values, int view,
                    GLOBAL const idx *offsets, GLOBAL const idx *columns, GLOBAL const scalar *from, int base)
{
    LOCAL uint16_t *row_of = (LOCAL uint16_t *)dynamic_shared(t);
    const int64_t number = block_id() / LOOKING_BLOCKS;
    const tile_start own = tile_at(table, number);
    const row_slots where = rows_between(own, tile_at(table, number + 1), number, starts);
    for (int r = thread_id(); r < where.rows; r += THREADS)
        for (slot_range s = slots_of(&where, r); s.begin < s.end; s.begin++)
            row_of[s.begin] = (uint16_t)r;
    block_sync();
    for (int64_t step = first_steps[number] + block_id() % LOOKING_BLOCKS; step < first_steps[number + 1];
         step += LOOKING_BLOCKS) {
        const uint32_t word = words[step * THREADS + thread_id()], sum = word & SUM_MASK;
        const int column = (int)(origins[step * WARPS + warp_id()] + (word >> SUM_BITS));
        values[step * THREADS + thread_id()] =
            sum ? look_up(view, 1, false, offsets, columns, from, base, (int)own.row + row_of[sum], column)
                : ZERO;
    }
}

#endif
