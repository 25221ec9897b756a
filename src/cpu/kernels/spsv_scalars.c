/* Substitution for one right side, in the order of a schedule.
 * Compiled per: type, isa.
 *
 * Loads of floating-point numbers set the pace, so long rows take their values a vector at a time, and spans
 * and bundles their elements of x too. */
#define NARROW_VEC
#include "cpu/kernels/spsv_cursor.h"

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

ALWAYS_INLINE scalar finish_row(cursor *c, reading how, scalar *cell, scalar sum)
{
    ask_for_rows(c, how);
    if (!c->unit)
        sum = how == LIVE ? quotient(sum, live_pivot(c)) : mul(sum, *c->reciprocal);
    pass_row(c, how);
    return *cell = sum;
}

ALWAYS_INLINE void solve_short_rows(cursor *c, reading how, const int32_t *end, int singles)
{
    do {
        scalar *cell = c->x + *c->row;
        if (singles > 0)
            ask_for_entries(c, how);
        finish_row(c, how, cell, less_singles(c, how, singles, *cell));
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
        const vec sum = first_lanes(plus_singles(c, how, width, VEC_ZERO), width);
        scalar *cell = c->x + *c->row;
        finish_row(c, how, cell, sub(*cell, vec_sum(sum)));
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
        solved = finish_row(c, how, cell, sum);
    } while (c->row < end);
}

ALWAYS_INLINE vec plus_single_of_bundle(cursor *c, reading how, int height, bool is_node, vec sum)
{
    const scalar *x = c->x + c->columns[0];
    sum = vec_mul_add(values_ahead(c, how), is_node ? vec_of(*x) : vec_load(x), sum);
    pass_entries(c, how, height, 1);
    return sum;
}

ALWAYS_INLINE vec sum_bundle(cursor *c, reading how, uint32_t singles, int height, bool is_node)
{
    vec even = VEC_ZERO, odd = VEC_ZERO;
    for (; singles > 1; singles -= 2) {
        ask_for_entries(c, how);
        even = plus_single_of_bundle(c, how, height, is_node, even);
        odd = plus_single_of_bundle(c, how, height, is_node, odd);
    }
    ask_for_entries(c, how);
    return singles ? plus_single_of_bundle(c, how, height, is_node, even + odd) : even + odd;
}

ALWAYS_INLINE void solve_bundles(cursor *c, reading how, const int32_t *end, row_run run, bool is_node)
{
    const int64_t step = c->step, height = run.height;
    const bool is_chained = run.kind == CHAINED_LINES;
    scalar lanes[LANES];
    const scalar *first_lane = lanes + (step > 0 ? 0 : height - 1);
    do {
        scalar *cell = c->x + *c->row, solved[LANES + 1];
        vec_store(lanes, sum_bundle(c, how, run.singles, (int)height, is_node));
        solved[0] = is_node || !is_chained ? ZERO : cell[-step];
#pragma GCC unroll 4
        for (int r = 0; r < LANES; r++, cell += step) {
            if (r >= 2 && r >= height)
                break;
            scalar sum = sub(*cell, first_lane[r * step]);
#pragma GCC unroll 4
            for (int n = is_node ? 1 : r; n <= r; n++) {
                if (!is_node && !is_chained)
                    break;
                sum = mul_sub(value_ahead(c, how, 0), solved[n], sum);
                pass_entries(c, how, 1, 0);
            }
            solved[r + 1] = finish_row(c, how, cell, sum);
        }
    } while (c->row < end);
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
    case 4:
        solve_short_rows(c, how, end, 4);
        break;
    case 5:
        solve_short_rows(c, how, end, 5);
        break;
    case 6:
        solve_short_rows(c, how, end, 6);
        break;
    case 7:
        solve_short_rows(c, how, end, 7);
        break;
    case 8:
        solve_short_rows(c, how, end, 8);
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
    case RAGGED_ROWS:
        solve_ragged_rows(c, how, end);
        break;
    case NODES:
        solve_bundles(c, how, end, *run, true);
        break;
    case LINES:
    case CHAINED_LINES:
        solve_bundles(c, how, end, *run, false);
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
