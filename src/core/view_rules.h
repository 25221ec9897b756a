/* What a sparse view makes of each stored entry. Like index_array.h, which comes first, this serves the CPU
 * and the GPU's kernels alike. */
#ifndef CORE_VIEW_RULES_H
#define CORE_VIEW_RULES_H

#include "core/takes.h"

/* An operand's flags. */
typedef struct view_rules {
    int32_t lower, upper, unit, transposed, mirrored, hermitian;
} view_rules;

/* The entries of a view, as a list with a slot for each that it might have: the stored ones, their mirror
 * images and the unit diagonal. A slot that the view does not use gets row `rows`, and so sorts to the end.
 */
typedef struct list_shape {
    int64_t stored, units, slots;             /* How many there are. */
    int64_t stored_at, mirrored_at, units_at; /* The first slot of each kind. */
    int64_t rows, cols;
    int64_t block, by_column; /* Of the stored matrix. */
    view_rules view;
} list_shape;

typedef struct list_arrays {
    index_array stored_rows; /* Of each stored index, row after row. */
    index_array stored_columns;
    index_array starts, packed; /* Where rows with separate ends are, and would be if packed; else null. */
    index_array row_of, col_of;
    index_array source_of;          /* Null if it would be the slot's number. */
    DEVICE_MEMORY uint8_t *take_of; /* Null if all would be TAKE_VALUE. */
} list_arrays;

static inline void put_slot(const list_shape *l, const list_arrays *a, int64_t slot, bool used, int64_t i,
                            int64_t j, int64_t source, int take)
{
    write_index(a->row_of, slot, used ? i : l->rows);
    write_index(a->col_of, slot, j);
    if (a->source_of.data)
        write_index(a->source_of, slot, source);
    if (a->take_of)
        a->take_of[slot] = (uint8_t)take;
}

/* Lists the t-th stored value, counted row after row. */
static inline void list_stored(const list_shape *l, const list_arrays *a, int64_t t)
{
    const view_rules v = l->view;
    const int64_t b = l->block, p = b > 1 ? t / (b * b) : t, within = t - p * b * b;
    int64_t i = read_index(a->stored_rows, p);
    const int64_t k = a->packed.data ? read_index(a->starts, i) + p - read_index(a->packed, i) : p;
    int64_t j = read_index(a->stored_columns, k);
    if (b > 1) {
        i = i * b + (l->by_column ? within % b : within / b);
        j = j * b + (l->by_column ? within / b : within % b);
    }
    const bool used = !((v.lower & (j > i)) | (v.upper & (j < i)) | (v.unit & (j == i)));
    const int64_t row = v.transposed ? j : i, col = v.transposed ? i : j, source = k * b * b + within;
    put_slot(l, a, l->stored_at + t, used, row, col, source,
             v.hermitian && i == j ? TAKE_REAL_PART : TAKE_VALUE);
    if (v.mirrored)
        put_slot(l, a, l->mirrored_at + t, used && i != j, col, row, source,
                 v.hermitian ? TAKE_CONJUGATE : TAKE_VALUE);
}

static inline void list_unit(const list_shape *l, const list_arrays *a, int64_t i)
{
    put_slot(l, a, l->units_at + i, true, i, i, 0, TAKE_ONE);
}

/* The positions that a triangle or diagonal keeps of the sorted row i. */
static inline range kept_stretch(view_rules v, index_array offsets, index_array columns, int64_t i)
{
    range kept = {read_index(offsets, i), read_index(offsets, i + 1)};
    const int64_t on = first_at_least(columns, kept, i);
    const int64_t past = on + (on < kept.end && read_index(columns, on) == i);
    if (v.lower)
        kept.end = v.unit ? on : past;
    if (v.upper)
        kept.begin = v.unit ? past : on;
    kept.end = max_of(kept.begin, kept.end);
    return kept;
}

/* Where element (i, j) of a block lies in it. */
static inline int64_t place_in_block(int64_t side, bool by_column, int64_t i, int64_t j)
{
    return by_column ? j * side + i : i * side + j;
}

#endif
