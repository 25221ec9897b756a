/* Substitution for one right side, in the order of a schedule.
 * Compiled per: type, isa.
 *
 * Loads of floating-point numbers set the pace, so long rows take their values a vector at a time, and spans
 * and bundles their elements of x too. */
#define NARROW_VEC
#include "cpu/kernels/pairs.h"
#include "cpu/kernels/spsv_cursor.h"
#include "cpu/kernels/tiles.h"

static void load(const cells *to, factor alpha, const plait_view *b, bool conjugate, range rows)
{
    const bool flip = IS_COMPLEX && (conjugate != ((b->flags & PLAIT_CONJUGATED) != 0));
    const scalar scale = conj_if(conjugate, scalar_of(alpha)), *from = b->data;
    const int64_t stride = b->row_stride;
    scalar *x = to->data;
    int64_t i = rows.begin;
    if (stride == 1 && !flip && is_one(scale)) {
        if (from != x)
            memcpy(x + i, from + i, (size_t)(rows.end - i) * sizeof *x);
        return;
    }
    for (; stride == 1 && i + LANES <= rows.end; i += LANES)
        vec_store(x + i, vec_scaled(scale, vec_conj_if(flip, vec_load(from + i))));
    for (; i < rows.end; i++)
        x[i] = scaled(scale, conj_if(flip, from[i * stride]));
}

static void store(const plait_view *x, const cells *from, bool conjugate, range rows)
{
    const scalar *solved = from->data;
    scalar *to = x->data;
    for (int64_t i = rows.begin, stride = x->row_stride; i < rows.end; i++)
        to[i * stride] = conj_if(conjugate, solved[i]);
}

/* ---- Substitution ---- */

ALWAYS_INLINE vec gather(const scalar *from, const int32_t *places)
{
#define GATHERED(i) ((const real *)(from + places[(i) / REALS_PER_SCALAR]))[(i) % REALS_PER_SCALAR]
    return (vec){EACH_LANE(GATHERED)};
}

ALWAYS_INLINE vec values_ahead(const cursor *c, reading how)
{
    return how == LIVE ? gather(c->values, c->sources) : vec_load(c->values);
}

/* Where fewer than LANES entries are wanted, whole vectors are loaded all the same, to spare a branch or a
 * mask, and this drops the other terms, whatever they have become. */
ALWAYS_INLINE vec first_lanes(vec terms, int64_t count)
{
    return vec_select(LANE_NUMBERS < (real_bits)(count * REALS_PER_SCALAR), terms, VEC_ZERO);
}

ALWAYS_INLINE vec plus_span(cursor *c, reading how, vec sum)
{
    ask_for_entries(c, how);
    sum = vec_mul_add(values_ahead(c, how), vec_load(c->x + c->columns[0]), sum);
    pass_entries(c, how, c->span_width, 1);
    return sum;
}

ALWAYS_INLINE vec plus_singles(cursor *c, reading how, int count, vec sum)
{
    ask_for_entries(c, how);
    sum = vec_mul_add(values_ahead(c, how), gather(c->x, c->columns), sum);
    pass_entries(c, how, count, count);
    return sum;
}

ALWAYS_INLINE scalar less_singles(cursor *c, reading how, int count, scalar sum)
{
#pragma GCC unroll 8
    for (int k = 0; k < count; k++)
        sum = mul_sub(value_ahead(c, how, k), c->x[c->columns[k]], sum);
    pass_entries(c, how, count, count);
    return sum;
}

/* A real division is the least work, but it is slow to arrive where the next row `is_waiting`. */
ALWAYS_INLINE scalar finish_row(cursor *c, reading how, bool is_waiting, scalar *cell, scalar sum)
{
    if (!c->unit)
        sum = how != LIVE                ? mul(sum, *c->reciprocal)
              : is_waiting || IS_COMPLEX ? quotient(sum, live_pivot(c))
                                         : divide(sum, live_pivot(c));
    pass_row(c, how);
    return *cell = sum;
}

ALWAYS_INLINE void solve_short_rows(cursor *c, reading how, const int32_t *end, int singles)
{
    do {
        scalar *cell = c->x + *c->row;
        ask_for_rows(c, how);
        if (singles > 0)
            ask_for_entries(c, how);
        finish_row(c, how, false, cell, less_singles(c, how, singles, *cell));
    } while (c->row < end);
}

ALWAYS_INLINE scalar sum_pairs(const cursor *c, reading how, int width)
{
    pair sums = {ZERO, ZERO};
    UNROLLED
    for (int n = 0; n < MOST_MIXED; n += 2) {
        if (width < n + 2)
            break;
        const pair values = {value_ahead(c, how, n), value_ahead(c, how, n + 1)};
        sums = pair_mul_add(values, (pair){c->x[c->columns[n]], c->x[c->columns[n + 1]]}, sums);
    }
    return pair_sum(sums);
}

ALWAYS_INLINE void solve_mixed_rows(cursor *c, reading how, const int32_t *end)
{
    do {
        const int width = *c->widths++;
        scalar *cell = c->x + *c->row;
        ask_for_rows(c, how);
        ask_for_entries(c, how);
        if (how == COPIED_AHEAD)
            ask_for(c->values + width / 2, sizeof(scalar));
        scalar sum = sub(*cell, sum_pairs(c, how, width));
        if (width % 2)
            sum = mul_sub(value_ahead(c, how, width - 1), c->x[c->columns[width - 1]], sum);
        pass_entries(c, how, width, width);
        finish_row(c, how, false, cell, sum);
    } while (c->row < end);
}

ALWAYS_INLINE vec sum_spans(cursor *c, reading how, int spans)
{
    vec even = VEC_ZERO, odd = VEC_ZERO;
    for (; spans > 4; spans -= 2) {
        even = plus_span(c, how, even);
        odd = plus_span(c, how, odd);
    }
    for (even += odd; spans > 0; spans--)
        even = plus_span(c, how, even);
    return first_lanes(even, c->span_width);
}

ALWAYS_INLINE void solve_ragged_rows(cursor *c, reading how, const int32_t *end)
{
    do {
        const int width = *c->widths++;
        ask_for_rows(c, how);
        const vec sum = first_lanes(plus_singles(c, how, width, VEC_ZERO), width);
        scalar *cell = c->x + *c->row;
        finish_row(c, how, false, cell, sub(*cell, vec_sum(sum)));
    } while (c->row < end);
}

/* The newest element of x is left out of the vectors, so that the next row need not wait for their sum. In a
 * chain it does not pass through memory either. */
ALWAYS_INLINE void solve_long_rows(cursor *c, reading how, const int32_t *end, int spans, uint32_t singles,
                                   bool chained)
{
    const uint32_t vectors = singles ? (singles - 1) / LANES : 0;
    const int left = (int)(singles - vectors * LANES) - chained;
    scalar solved = chained ? c->x[c->row[-1]] : ZERO;
    do {
        scalar *cell = c->x + *c->row, sum = *cell;
        ask_for_rows(c, how);
        if (spans || vectors) {
            vec terms = spans ? sum_spans(c, how, spans) : VEC_ZERO;
            for (uint32_t n = vectors; n > 0; n--)
                terms = plus_singles(c, how, LANES, terms);
            sum = sub(sum, vec_sum(terms));
        }
        for (int n = left; n > 0; n--)
            sum = less_singles(c, how, 1, sum);
        if (chained) {
            sum = mul_sub(value_ahead(c, how, 0), solved, sum);
            pass_entries(c, how, 1, 1);
        }
        solved = finish_row(c, how, chained, cell, sum);
    } while (c->row < end);
}

/* ---- Bundles. The fields of a form are constants, for the commonest ones. ---- */

/* With more, a triangle's values leave the second-level cache between solves. */
enum { CACHED_ENTRIES = (256 << 10) / sizeof(scalar) };

typedef struct bundle_form {
    int64_t height, step;
    bool is_node, is_chained, unit;
} bundle_form;

/* The values of the n-th single. Where each row's lie in a run, only the first sources are read. */
ALWAYS_INLINE vec values_of_single(const cursor *c, reading how, bundle_form f, bool in_runs, int64_t n)
{
    if (how != LIVE)
        return vec_load(c->values + n * f.height);
    return in_runs && f.height == LANES ? gather(c->values + n * f.step, c->sources)
                                        : gather(c->values, c->sources + n * f.height);
}

ALWAYS_INLINE vec cells_of_single(const cursor *c, bundle_form f, int64_t n)
{
    return f.is_node ? vec_of(c->x[c->columns[n]]) : vec_load(c->x + c->columns[n]);
}

/* LANES singles from the n-th on, as a square of the stored values. */
ALWAYS_INLINE void add_square(const cursor *c, bundle_form f, int64_t n, vec sum[2])
{
    const int64_t first = f.step > 0 ? n : n + LANES - 1;
    vec square[LANES];
    UNROLLED
    for (int r = 0; r < LANES; r++)
        square[r] = vec_load(c->values + c->sources[min_of(r, f.height - 1)] + first * f.step);
    vec_transpose(square);
    UNROLLED
    for (int k = 0; k < LANES; k++)
        sum[k % 2] = vec_mul_add(square[k], cells_of_single(c, f, first + k * f.step), sum[k % 2]);
}

ALWAYS_INLINE vec sum_bundle(cursor *c, reading how, bundle_form f, bool in_runs, int64_t singles)
{
    vec sum[2] = {VEC_ZERO, VEC_ZERO};
    int64_t n = 0;
    for (; how == LIVE && in_runs && n + LANES < singles; n += LANES)
        add_square(c, f, n, sum);
    for (;; n += 2) {
        if (how == COPIED_AHEAD) {
            ask_for(c->values + n * f.height, sizeof(scalar));
            ask_for(c->columns + n, sizeof(int32_t));
        } else if (how == LIVE && c->is_large && !in_runs) {
            __builtin_prefetch(c->values + c->sources[n * f.height + LOOKAHEAD - 1]);
        }
        UNROLLED
        for (int k = 0; k < 2; k++) {
            sum[k] = vec_mul_add(values_of_single(c, how, f, in_runs, n + k), cells_of_single(c, f, n + k),
                                 sum[k]);
            if (n + k + 1 == singles) {
                pass_entries(c, how, singles * f.height, singles);
                return sum[0] + sum[1];
            }
        }
    }
}

/* A row's stored values lie beside its pivot. Bundles are solved too fast to wait for any cache but the
 * first.
 */
ALWAYS_INLINE void ask_for_stored_rows(const cursor *c, bundle_form f, int64_t singles)
{
    enum { ROWS_AHEAD = 24, LINE = 64 / sizeof(scalar) };
    __builtin_prefetch(c->sources + ROWS_AHEAD / LANES * f.height * (singles + 1));
    for (int r = 0; c->has_plain_pivots && r < f.height; r += singles < LINE / 2 ? 3 : 1) {
        const scalar *pivot = c->values + c->pivots[ROWS_AHEAD + r];
        __builtin_prefetch(pivot);
        for (int64_t n = LINE; n < singles + 2; n += LINE)
            __builtin_prefetch(pivot - n * f.step);
    }
}

/* One division for all rows. It returns false if they need their own. */
ALWAYS_INLINE bool find_live_reciprocals(const cursor *c, scalar *reciprocals)
{
    if (IS_COMPLEX || !c->has_plain_pivots)
        return false;
    const vec pivots = gather(c->values, c->pivots), sizes = vec_abs(pivots);
    const vec_mask is_safe = (sizes >= 4 * REAL_MIN) & (sizes <= 1 / (4 * REAL_MIN));
    vec_store(reciprocals, 1 / pivots);
    return is_zero(vec_sum(vec_select(is_safe, VEC_ZERO, vec_of_real(1))));
}

ALWAYS_INLINE void solve_bundles_as(cursor *c, reading how, row_run run, bundle_form f, bool in_runs)
{
    c->unit = f.unit;
    for (const int32_t *end = c->row + run.rows; c->row < end;) {
        scalar *cell = c->x + *c->row, lanes[LANES], reciprocals[LANES] = {0}, solved[LANES + 1];
        vec_store(lanes, sum_bundle(c, how, f, in_runs, run.singles));
        solved[0] = f.is_chained ? cell[-f.step] : ZERO;
        if (how == LIVE && in_runs && c->schedule->entries > CACHED_ENTRIES)
            ask_for_stored_rows(c, f, run.singles);
        else
            ask_for_rows(c, how);
        const bool has_reciprocals = how == LIVE && !f.unit && find_live_reciprocals(c, reciprocals);
        UNROLLED
        for (int r = 0; r < LANES; r++) {
            if (r >= 2 && r >= f.height)
                break;
            scalar sum = sub(cell[r * f.step], lanes[f.is_node || f.step > 0 ? r : f.height - 1 - r]);
            UNROLLED
            for (int n = 1; n <= r; n++)
                sum = f.is_node ? mul_sub(value_ahead(c, how, n - 1), solved[n], sum) : sum;
            sum = f.is_chained ? mul_sub(value_ahead(c, how, 0), solved[r], sum) : sum;
            pass_entries(c, how, f.is_node ? r : f.is_chained, 0);
            if (has_reciprocals) {
                solved[r + 1] = cell[r * f.step] = mul(sum, reciprocals[r]);
                pass_row(c, how);
            } else {
                solved[r + 1] = finish_row(c, how, true, cell + r * f.step, sum);
            }
        }
    }
}

ALWAYS_INLINE void solve_bundles(cursor *given, reading how, row_run run)
{
    cursor c = *given;
    const int64_t step = c.schedule->step, height = run.height;
    const bool is_common = how != LIVE || c.schedule->has_rows_in_runs;
    const bool is_line = is_common && LANES > 1 && run.kind == CHAINED_LINES && height == LANES;
    const bool is_triple = is_common && LANES > 2 && run.kind == NODES && height == 3;
    if (is_line && step > 0 && !c.unit)
        solve_bundles_as(&c, how, run, (bundle_form){LANES, 1, false, true, false}, true);
    else if (is_line && step > 0)
        solve_bundles_as(&c, how, run, (bundle_form){LANES, 1, false, true, true}, true);
    else if (is_line)
        solve_bundles_as(&c, how, run, (bundle_form){LANES, -1, false, true, c.unit}, true);
    else if (is_triple)
        solve_bundles_as(&c, how, run, (bundle_form){3, step, true, false, c.unit}, true);
    else if (run.kind == NODES)
        solve_bundles_as(&c, how, run, (bundle_form){height, step, true, false, c.unit}, false);
    else
        solve_bundles_as(&c, how, run, (bundle_form){height, step, false, run.kind == CHAINED_LINES, c.unit},
                         false);
    given->row = c.row;
    given->columns = c.columns;
    given->sources = c.sources;
    given->pivots = c.pivots;
    given->values = c.values;
    given->reciprocal = c.reciprocal;
}

ALWAYS_INLINE void solve_run(cursor *c, reading how, const row_run *run)
{
    const int32_t *end = c->row + run->rows;
    switch (run->kind) {
    case 0:
        solve_short_rows(c, how, end, 0);
        break;
    case 1:
        solve_short_rows(c, how, end, 1);
        break;
    case 2:
        solve_short_rows(c, how, end, 2);
        break;
    case 3:
        solve_short_rows(c, how, end, 3);
        break;
    case LONG_ROWS:
        if (run->spans)
            solve_long_rows(c, how, end, run->spans, run->singles, false);
        else
            solve_long_rows(c, how, end, 0, run->singles, false);
        break;
    case CHAINED_ROWS:
        solve_long_rows(c, how, end, run->spans, run->singles, true);
        break;
    case MIXED_ROWS:
        solve_mixed_rows(c, how, end);
        break;
    case RAGGED_ROWS:
        solve_ragged_rows(c, how, end);
        break;
    case NODES:
    case LINES:
    case CHAINED_LINES:
        solve_bundles(c, how, *run);
        break;
    default:
        __builtin_unreachable();
    }
}

static bool copy_values(const scheduled_values *copy, const void *stored, const window *w)
{
    const schedule s = *copy->schedule;
    const stage first = s.stages[w->stages.begin], end = s.stages[w->stages.end];
    const scalar *from = stored;
    scalar *values = copy->values, *reciprocals = copy->reciprocals;
    for (int64_t k = first.entry; k < end.entry; k++)
        values[k] = from[index_at(s.sources, s.wide_positions, k)];
    bool safe = true;
    for (int64_t slot = first.slot; slot < end.slot; slot++)
        safe &= find_reciprocal(stored_pivot(&s, s.wide_positions, from, slot), &reciprocals[slot]);
    return safe;
}

KERNEL_TABLE(spsv_scalar_kernels) = {{load, store, solve_stage}, LANES, copy_values};
