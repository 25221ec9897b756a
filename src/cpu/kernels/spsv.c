/* Substitution in the order of a schedule, and the moves between views and cells.
 * Compiled per: type, isa. */
#include "cpu/kernels/spsv_cells.h"

/* ---- Loading and storing cells ---- */

static void load(const cells *to, factor alpha, const plait_view *b, bool conjugate, range rows)
{
    const bool flip = IS_COMPLEX && (conjugate != ((b->flags & PLAIT_CONJUGATED) != 0));
    const scalar scale = conj_if(conjugate, scalar_of(alpha)), *from = b->data;
    const int64_t pitch = to->pitch, down = b->row_stride, across = b->col_stride, width = b->cols;
    scalar *x = to->data;
    int64_t i = rows.begin;
    if (from == x && !flip && is_one(scale))
        return;
    if (!to->are_panels) {
        for (; down == 1 && i + LANES <= rows.end; i += LANES)
            vec_store(x + i, vec_scaled(scale, vec_conj_if(flip, vec_load(from + i))));
        for (; i < rows.end; i++)
            x[i] = scaled(scale, conj_if(flip, from[i * down]));
        return;
    }
    for (; across == 1 && i < rows.end; i++)
        for (int64_t c = 0; c < PANEL_WIDTH; c += LANES) {
            const vec v =
                c < width ? vec_load_first(from + i * down + c, min_of(width - c, LANES)) : VEC_ZERO;
            vec_store(x + i * pitch + c, vec_scaled(scale, vec_conj_if(flip, v)));
        }
    for (; i < rows.end; i++)
        for (int64_t c = 0; c < PANEL_WIDTH; c++)
            x[i * pitch + c] = c < width ? scaled(scale, conj_if(flip, from[i * down + c * across])) : ZERO;
}

static void store(const plait_view *x, const cells *from, bool conjugate, range rows)
{
    const int64_t pitch = from->pitch, down = x->row_stride, across = x->col_stride, width = x->cols;
    const scalar *solved = from->data;
    scalar *to = x->data;
    int64_t i = rows.begin;
    for (; from->are_panels && across == 1 && i < rows.end; i++)
        for (int64_t c = 0; c < width; c += LANES)
            vec_store_first(to + i * down + c, vec_conj_if(conjugate, vec_load(solved + i * pitch + c)),
                            min_of(width - c, LANES));
    for (; i < rows.end; i++)
        for (int64_t c = 0; c < width; c++)
            to[i * down + c * across] = conj_if(conjugate, solved[i * pitch + c]);
}

/* ---- Substitution. `live` is a constant: whether values come from the stored array or from the copy. ----
 */

typedef struct cursor {
    const schedule *schedule;
    const int32_t *rows, *columns, *sources;
    const scalar *values, *reciprocals;
    scalar *x;
    int64_t pitch, slot, entry;
    bool unit;
} cursor;

ALWAYS_INLINE scalar stored_pivot(const schedule *s, bool wide, const scalar *stored, int64_t slot)
{
    if (!s->pivot_starts)
        return stored[index_at(s->pivot_sources, wide, slot)];
    scalar pivot = ZERO;
    for (int64_t t = index_at(s->pivot_starts, wide, slot); t < index_at(s->pivot_starts, wide, slot + 1);
         t++)
        pivot = add(pivot, stored[index_at(s->pivot_sources, wide, t)]);
    return pivot;
}

ALWAYS_INLINE scalar value_at(const cursor *c, bool live, int64_t k)
{
    return c->values[live ? c->sources[c->entry + k] : c->entry + k];
}

/* sum - entry k of the row, times its element of x */
ALWAYS_INLINE scalar less_entry(const cursor *c, bool live, int64_t k, scalar sum)
{
    return mul_sub(value_at(c, live, k), c->x[c->columns[c->entry + k]], sum);
}

ALWAYS_INLINE void finish_scalar(cursor *c, bool live, int64_t length, scalar *cell, scalar sum)
{
    if (!c->unit)
        sum = live ? quotient(sum, stored_pivot(c->schedule, false, c->values, c->slot))
                   : mul(sum, c->reciprocals[c->slot]);
    *cell = sum;
    c->slot++;
    c->entry += length;
}

ALWAYS_INLINE void solve_short_rows(cursor *c, bool live, int64_t rows, int length)
{
    for (const int64_t end = c->slot + rows; c->slot < end;) {
        scalar *cell = c->x + c->rows[c->slot], sum = *cell;
        for (int k = 0; k < length; k++)
            sum = less_entry(c, live, k, sum);
        finish_scalar(c, live, length, cell, sum);
    }
}

/* The last entries, which name the newest elements of x, come after the partial sums have been joined. */
ALWAYS_INLINE void solve_long_rows(cursor *c, bool live, int64_t rows, int64_t length)
{
    for (const int64_t end = c->slot + rows; c->slot < end;) {
        scalar *cell = c->x + c->rows[c->slot], sums[4] = {*cell, ZERO, ZERO, ZERO};
        int64_t k = 0;
        for (; k + 4 < length; k += 4)
            for (int u = 0; u < 4; u++)
                sums[u] = less_entry(c, live, k + u, sums[u]);
        scalar sum = add(add(sums[0], sums[1]), add(sums[2], sums[3]));
        for (; k < length; k++)
            sum = less_entry(c, live, k, sum);
        finish_scalar(c, live, length, cell, sum);
    }
}

ALWAYS_INLINE void solve_scalars(cursor *c, bool live, row_run run)
{
    switch (run.length) {
    case 0:
        solve_short_rows(c, live, run.rows, 0);
        break;
    case 1:
        solve_short_rows(c, live, run.rows, 1);
        break;
    case 2:
        solve_short_rows(c, live, run.rows, 2);
        break;
    case 3:
        solve_short_rows(c, live, run.rows, 3);
        break;
    case 4:
        solve_short_rows(c, live, run.rows, 4);
        break;
    default:
        solve_long_rows(c, live, run.rows, run.length);
    }
}

ALWAYS_INLINE panel panel_less_entry(const cursor *c, bool live, int64_t k, panel sum)
{
    return panel_mul_sub(value_at(c, live, k), load_panel(c->x + c->columns[c->entry + k] * c->pitch), sum);
}

ALWAYS_INLINE void solve_panels(cursor *c, bool live, row_run run)
{
    const int64_t length = run.length;
    for (const int64_t end = c->slot + run.rows; c->slot < end; c->slot++, c->entry += length) {
        scalar *cell = c->x + c->rows[c->slot] * c->pitch;
        panel sum = load_panel(cell);
        int64_t k = 0;
        if (length > 8) {
            enum { SUMS = PANEL_VECS > 2 ? 2 : 4 };
            panel sums[SUMS] = {sum};
            for (; k + SUMS < length; k += SUMS)
                for (int u = 0; u < SUMS; u++)
                    sums[u] = panel_less_entry(c, live, k + u, sums[u]);
            sum = sums[0];
            for (int u = 1; u < SUMS; u++)
                sum = panel_add(sum, sums[u]);
        }
        for (; k < length; k++)
            sum = panel_less_entry(c, live, k, sum);
        if (c->unit)
            store_panel(cell, sum);
        else if (live)
            store_quotients(cell, sum, stored_pivot(c->schedule, false, c->values, c->slot));
        else
            store_panel(cell, panel_mul(c->reciprocals[c->slot], sum));
    }
}

ALWAYS_INLINE void solve_runs(const substitution *s, const stage *part, bool live, bool are_panels)
{
    const schedule order = *s->schedule;
    cursor c = {.schedule = &order,
                .rows = order.slot_rows,
                .columns = order.columns,
                .sources = order.sources,
                .values = live ? s->stored.values : s->copy->values,
                .reciprocals = live ? NULL : s->copy->reciprocals,
                .x = s->cells.data,
                .pitch = s->cells.pitch,
                .slot = part->slot,
                .entry = part->entry,
                .unit = s->unit};
    for (const row_run *run = order.runs + part->run, *end = order.runs + part[1].run; run < end; run++) {
        if (are_panels)
            solve_panels(&c, live, *run);
        else
            solve_scalars(&c, live, *run);
    }
}

static void solve_stage(const substitution *s, const stage *part)
{
    if (s->copy && s->cells.are_panels)
        solve_runs(s, part, false, true);
    else if (s->copy)
        solve_runs(s, part, false, false);
    else if (s->cells.are_panels)
        solve_runs(s, part, true, true);
    else
        solve_runs(s, part, true, false);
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

KERNEL_TABLE(spsv_kernels) = {load, store, solve_stage, copy_values};
