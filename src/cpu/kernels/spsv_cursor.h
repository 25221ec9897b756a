/* Reads a stage of a schedule from front to back. */
#ifndef CPU_KERNELS_SPSV_CURSOR_H
#define CPU_KERNELS_SPSV_CURSOR_H

#include "cpu/kernels/spsv_cells.h"

/* Where values come from, and whether a copy is prefetched. An argument of this type is always a constant. */
typedef enum reading { COPIED, COPIED_AHEAD, LIVE } reading;

typedef struct cursor {
    const schedule *schedule;
    const int32_t *row, *columns, *sources, *pivots;
    const uint8_t *widths;
    const scalar *values; /* The stored ones stay put, and `sources` moves instead. */
    const scalar *reciprocal;
    scalar *x;
    int64_t pitch, span_width;
    bool unit, has_plain_pivots, is_large;
} cursor;

ALWAYS_INLINE cursor cursor_at(const substitution *s, const stage *part, reading how)
{
    const schedule *order = s->schedule;
    return (cursor){.schedule = order,
                    .row = order->slot_rows + part->slot,
                    .columns = order->columns + part->column,
                    .sources = how == LIVE ? (const int32_t *)order->sources + part->entry : NULL,
                    .widths = order->widths + part->width,
                    .values = how == LIVE ? s->stored.values : (const scalar *)s->copy->values + part->entry,
                    .reciprocal = how == LIVE ? NULL : (const scalar *)s->copy->reciprocals + part->slot,
                    .x = s->cells.data,
                    .pitch = s->cells.pitch,
                    .span_width = order->span_width,
                    .pivots = how == LIVE ? (const int32_t *)order->pivot_sources +
                                                (order->pivot_starts ? 0 : part->slot)
                                          : NULL,
                    .has_plain_pivots = !order->pivot_starts,
                    .is_large = order->is_large,
                    .unit = s->unit};
}

/* Call it at least once for each cache line of values. */
ALWAYS_INLINE void ask_for_entries(const cursor *c, reading how)
{
    if (how == COPIED_AHEAD) {
        ask_for(c->values, sizeof(scalar));
        ask_for(c->columns, sizeof(int32_t));
    } else if (how == LIVE && c->is_large) {
        __builtin_prefetch(c->values + c->sources[LOOKAHEAD - 1]);
        ask_for(c->sources, sizeof(int32_t));
        ask_for(c->columns, sizeof(int32_t));
    }
}

ALWAYS_INLINE void ask_for_rows(const cursor *c, reading how)
{
    if (how == COPIED_AHEAD) {
        ask_for(c->reciprocal, sizeof(scalar));
        ask_for(c->row, sizeof(int32_t));
    } else if (how == LIVE && c->is_large) {
        if (c->has_plain_pivots)
            __builtin_prefetch(c->values + c->pivots[LOOKAHEAD / 2]);
        ask_for(c->row, sizeof(int32_t));
    }
}

ALWAYS_INLINE void pass_row(cursor *c, reading how)
{
    c->row++;
    if (how != LIVE)
        c->reciprocal++;
    else
        c->pivots++;
}

ALWAYS_INLINE scalar value_ahead(const cursor *c, reading how, int64_t k)
{
    return how == LIVE ? c->values[c->sources[k]] : c->values[k];
}

ALWAYS_INLINE void pass_entries(cursor *c, reading how, int64_t entries, int64_t columns)
{
    if (how == LIVE)
        c->sources += entries;
    else
        c->values += entries;
    c->columns += columns;
}

ALWAYS_INLINE scalar stored_pivot(const schedule *s, bool wide, const scalar *stored, int64_t slot)
{
    if (__builtin_expect(!s->pivot_starts, 1))
        return stored[index_at(s->pivot_sources, wide, slot)];
    scalar pivot = ZERO;
    const int64_t end = index_at(s->pivot_starts, wide, slot + 1);
    for (int64_t t = index_at(s->pivot_starts, wide, slot); t < end; t++)
        pivot = add(pivot, stored[index_at(s->pivot_sources, wide, t)]);
    return pivot;
}

ALWAYS_INLINE scalar live_pivot(const cursor *c)
{
    if (__builtin_expect(c->has_plain_pivots, 1))
        return c->values[*c->pivots];
    return stored_pivot(c->schedule, false, c->values, c->row - c->schedule->slot_rows);
}

/* The including file defines it for its kind of cell. */
ALWAYS_INLINE void solve_run(cursor *c, reading how, const row_run *run);

ALWAYS_INLINE void solve_runs(const substitution *s, const stage *part, reading how)
{
    cursor c = cursor_at(s, part, how);
    const row_run *runs = s->schedule->runs;
    for (const row_run *run = runs + part->run, *end = runs + part[1].run; run < end; run++)
        solve_run(&c, how, run);
}

/* Each has the registers to itself. */
__attribute__((noinline)) static void solve_live(const substitution *s, const stage *part)
{
    solve_runs(s, part, LIVE);
}

__attribute__((noinline)) static void solve_ahead(const substitution *s, const stage *part)
{
    solve_runs(s, part, COPIED_AHEAD);
}

static void solve_stage(const substitution *s, const stage *part)
{
    if (!s->copy)
        solve_live(s, part);
    else if (s->schedule->is_large)
        solve_ahead(s, part);
    else
        solve_runs(s, part, COPIED);
}

#endif
