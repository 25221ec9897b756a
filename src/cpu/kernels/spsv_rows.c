/* Substitution on compressed rows where they lie: in any order, with duplicates, and with the other triangle.
 * Compiled per: type, index, isa. */
#include "cpu/kernels/spsv_cells.h"

typedef struct row {
    const idx *columns;
    const scalar *values;
    int64_t length;
    idx diagonal; /* Counted from the base, like the columns. */
} row;

static inline row row_of(const csr *a, int64_t i)
{
    const idx *offsets = a->offsets;
    const int64_t begin = offsets[i] - a->base;
    return (row){(const idx *)a->columns + begin, (const scalar *)a->values + begin,
                 offsets[i + 1] - offsets[i], i + a->base};
}

static inline scalar pivot_of(row r)
{
    scalar pivot = ZERO;
    for (int64_t k = 0; k < r.length; k++)
        if (r.columns[k] == r.diagonal)
            pivot = add(pivot, r.values[k]);
    return pivot;
}

ALWAYS_INLINE bool is_inside(side s, row r, int64_t k)
{
    return s == BELOW ? r.columns[k] < r.diagonal : s == ABOVE && r.columns[k] > r.diagonal;
}

/* b - (the row's strict triangle) x, and its pivot. An upper row is read backwards, so that if it is sorted
 * the newest element of x is needed last. Four entries that all lie inside go to separate sums. */
ALWAYS_INLINE scalar remainder_of(side s, row r, const scalar *x, int64_t base, scalar b, scalar *pivot)
{
    const int64_t step = s == ABOVE ? -1 : 1;
    int64_t k = s == ABOVE ? r.length - 1 : 0, left = r.length;
    if (left > 8) {
        scalar sums[4] = {b, ZERO, ZERO, ZERO};
        for (; left > 4; left -= 4) {
            if (!(is_inside(s, r, k) && is_inside(s, r, k + step) && is_inside(s, r, k + 2 * step) &&
                  is_inside(s, r, k + 3 * step)))
                break;
            for (int u = 0; u < 4; u++, k += step)
                sums[u] = mul_sub(r.values[k], x[r.columns[k] - base], sums[u]);
        }
        b = add(add(sums[0], sums[1]), add(sums[2], sums[3]));
    }
    for (; left > 0; left--, k += step) {
        if (is_inside(s, r, k))
            b = mul_sub(r.values[k], x[r.columns[k] - base], b);
        else if (r.columns[k] == r.diagonal)
            *pivot = add(*pivot, r.values[k]);
    }
    return b;
}

ALWAYS_INLINE void scalars_by_rows(const substitution *s, side which, range rows)
{
    const csr a = s->stored;
    const bool unit = s->unit;
    scalar *x = s->cells.data;
    for (int64_t n = 0; n < rows.end - rows.begin; n++) {
        const int64_t i = which == ABOVE ? rows.end - 1 - n : rows.begin + n;
        scalar pivot = ZERO;
        const scalar sum = remainder_of(which, row_of(&a, i), x, a.base, x[i], &pivot);
        x[i] = unit ? sum : quotient(sum, pivot);
    }
}

static void panels_by_rows(const substitution *s, range rows)
{
    const csr a = s->stored;
    const side which = s->side;
    const int64_t pitch = s->cells.pitch;
    scalar *x = s->cells.data;
    for (int64_t n = 0; n < rows.end - rows.begin; n++) {
        const int64_t i = which == ABOVE ? rows.end - 1 - n : rows.begin + n;
        const row r = row_of(&a, i);
        scalar pivot = ZERO;
        panel sum = load_panel(x + i * pitch);
        for (int64_t k = 0; k < r.length; k++) {
            if (is_beside(which, r.diagonal, r.columns[k]))
                sum = panel_mul_sub(r.values[k], load_panel(x + (r.columns[k] - a.base) * pitch), sum);
            else if (r.columns[k] == r.diagonal)
                pivot = add(pivot, r.values[k]);
        }
        if (s->unit)
            store_panel(x + i * pitch, sum);
        else
            store_quotients(x + i * pitch, sum, pivot);
    }
}

static void by_rows(const substitution *s, range rows)
{
    if (s->cells.are_panels)
        panels_by_rows(s, rows);
    else if (s->side == BELOW)
        scalars_by_rows(s, BELOW, rows);
    else if (s->side == ABOVE)
        scalars_by_rows(s, ABOVE, rows);
    else
        scalars_by_rows(s, NEITHER, rows);
}

/* Each solved cell is subtracted from the cells that its stored row names. */
ALWAYS_INLINE void cells_by_columns(const substitution *s, bool are_panels)
{
    const csr a = s->stored;
    const side which = s->side;
    const int64_t pitch = are_panels ? s->cells.pitch : 1;
    scalar *x = s->cells.data;
    for (int64_t step = 0; step < a.rows; step++) {
        const int64_t i = row_at_step(-which, a.rows, step);
        const row r = row_of(&a, i);
        if (!s->unit && are_panels)
            store_quotients(x + i * pitch, load_panel(x + i * pitch), pivot_of(r));
        const panel solved_panel = are_panels ? load_panel(x + i * pitch) : (panel){0};
        const scalar solved = s->unit || are_panels ? x[i * pitch] : quotient(x[i], pivot_of(r));
        if (!are_panels)
            x[i] = solved;
        for (int64_t k = 0; k < r.length; k++) {
            if (!is_beside(which, r.diagonal, r.columns[k]))
                continue;
            scalar *cell = x + (r.columns[k] - a.base) * pitch;
            if (are_panels)
                store_panel(cell, panel_mul_sub(r.values[k], solved_panel, load_panel(cell)));
            else
                *cell = mul_sub(r.values[k], solved, *cell);
        }
    }
}

static void by_columns(const substitution *s)
{
    if (s->cells.are_panels)
        cells_by_columns(s, true);
    else
        cells_by_columns(s, false);
}

static int64_t first_zero_pivot(const csr *a)
{
    for (int64_t i = 0; i < a->rows; i++)
        if (a->entries == 0 || is_zero(pivot_of(row_of(a, i))))
            return i;
    return -1;
}

KERNEL_TABLE(spsv_rows_kernels) = {by_rows, by_columns, first_zero_pivot};
