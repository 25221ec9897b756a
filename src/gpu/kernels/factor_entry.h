/* Tasks and entries of a factorization. Positions count from 0, and columns keep their base. */
#ifndef FACTOR_ENTRY_H
#define FACTOR_ENTRY_H

#include "reserved.h"
#include "waiting.h"

#include "core/pivot.h"
#include "factor_tasks.h"

typedef struct matrix {
    GLOBAL const idx *offsets, *columns, *diagonals;
    int rows, base;
    GLOBAL scalar *values, *published; /* They may be one array. */
    GLOBAL uint32_t *counters;
    pivot_rule rule;
} matrix;

typedef struct span {
    idx begin, end;
} span;

/* A lane's entry, if it `exists`. */
typedef struct entry {
    int row;
    span lower; /* The row's entries left of the diagonal. */
    idx position, column;
    bool has_diagonal, exists, is_diagonal;
    scalar value;
} entry;

/* The schedule's arrays. With none, a task is a whole row, in their own order. */
typedef struct schedule {
    GLOBAL const int *task_slots;
    GLOBAL const uint32_t *task_keys;
    GLOBAL const int *task_parts, *slot_rows;
} schedule;

typedef struct task {
    int level, lanes, first_part, last_part;
    bool is_hub, starts_level;
    idx end; /* Of the entries of the lane's row that are factored. */
} task;

/* Also gives the entry its row, which is negative for an idle lane. */
ALWAYS_INLINE task find_task(const matrix *m, const schedule *s, int number, entry *e)
{
    task own = {0, WARP, 0, 0, false, false, 0};
    e->row = number;
    if (s->task_keys) {
        const int first = s->task_slots[number], shift = shift_in(s->task_keys[number]);
        const int slot = first + (lane_id() >> shift);
        own.level = stage_in(s->task_keys[number]);
        own.lanes = min_of(1 << shift, WARP);
        own.is_hub = shift == LONG_SHIFT;
        own.starts_level = number == 0 || stage_in(s->task_keys[number - 1]) != own.level;
        own.last_part = s->task_parts[number];
        e->row = slot < max_of(s->task_slots[number + 1], first + 1) ? s->slot_rows[slot] : -1;
    }
    const idx diagonal = e->row < 0 ? -1 : m->diagonals[e->row];
    e->has_diagonal = diagonal >= 0;
    e->lower.begin = e->row < 0 ? 0 : m->offsets[e->row] - m->base;
    e->lower.end = strict_end(diagonal);
    own.end = CHOLESKY || e->row < 0 ? e->lower.end + e->has_diagonal : m->offsets[e->row + 1] - m->base;
    own.first_part = s->task_keys ? own.last_part : (int)(own.end - 1 - e->lower.begin) / WARP;
    return own;
}

/* All but its value. */
ALWAYS_INLINE void find_entry(const matrix *m, const task *own, int part, entry *e)
{
    e->position = own->end - 1 - (own->is_hub ? part : part * WARP + (~lane_id() & (own->lanes - 1)));
    e->exists = e->position >= e->lower.begin;
    e->is_diagonal = e->has_diagonal && e->position == e->lower.end;
    e->column = e->exists ? m->columns[e->position] : -1;
}

/* The pivot at one of `diagonals`, which may still be awaited. */
ALWAYS_INLINE scalar look_at_pivot(const matrix *m, idx diagonal)
{
    return diagonal >= 0 ? load_fresh(m->published + diagonal) : ZERO;
}

/* The last position of the span whose column is at most this one, or else its first. */
ALWAYS_INLINE idx seek(GLOBAL const idx *columns, span s, idx column)
{
    for (int count = (int)(s.end - s.begin); count > 1; count -= count >> 1)
        s.begin += columns[s.begin + (count >> 1)] <= column ? count >> 1 : 0;
    return s.begin;
}

ALWAYS_INLINE void note_breakdown(const matrix *m, int row)
{
    fetch_max(m->counters + BROKEN_COUNTER, (uint32_t)(m->rows - row));
}

/* For an entry that has all its terms, and is divided by its pivot if it lies left of the diagonal. */
ALWAYS_INLINE void finish_entry(const matrix *m, const entry *e, scalar value)
{
    bool broken = false;
    if (e->is_diagonal)
        value = diagonal_for(&m->rule, CHOLESKY, value, &broken);
    value = unreserved_scalar(value);
    store_fresh(m->published + e->position, value);
    if (m->values != m->published)
        m->values[e->position] = value;
    if (broken)
        note_breakdown(m, e->row);
}

/* Far ahead of its turn a warp mostly sleeps, and leaves the memory system to others. */
ALWAYS_INLINE void await_level(const matrix *m, int level, watch *w)
{
    enum { PAUSES_PER_LEVEL = 8, MOST_PAUSES = 128 };
    while (level >= 0) {
        const int ahead = level - (int)load_fresh(m->counters + FRONT_COUNTER);
        if (ahead < 0 || !keep_waiting(w))
            break;
        for (int pause = min_of(ahead, MOST_PAUSES / PAUSES_PER_LEVEL) * PAUSES_PER_LEVEL; pause >= 0;
             pause--)
            back_off();
    }
}

#endif
