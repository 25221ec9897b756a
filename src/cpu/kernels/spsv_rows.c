/* Substitution on compressed rows where they lie: in any order, with duplicates, and with the other triangle.
 * Compiled per: type, index, isa. */
#include "cpu/kernels/spmv_entries.h"
#include "cpu/kernels/spsv_cells.h"

typedef struct row {
    const idx *columns;
    const scalar *values;
    int64_t length;
    idx diagonal; /* Counted from the base, like the columns. */
    bool sorted;
} row;

static inline row row_of(const csr *a, int64_t i)
{
    const idx *offsets = a->offsets;
    const int64_t begin = offsets[i] - a->base;
    return (row){(const idx *)a->columns + begin, (const scalar *)a->values + begin,
                 offsets[i + 1] - offsets[i], i + a->base, a->sorted};
}

static inline scalar pivot_of(row r)
{
    scalar pivot = ZERO;
    for (int64_t k = 0; k < r.length; k++)
        if (r.columns[k] == r.diagonal)
            pivot = add(pivot, r.values[k]);
    return pivot;
}

ALWAYS_INLINE bool is_inside(side s, row r, idx column)
{
    return s == BELOW ? column < r.diagonal : s == ABOVE && column > r.diagonal;
}

/* The place of the row's n-th entry. An upper row is read backwards, so that if it is sorted the newest
 * element of x is needed last. */
ALWAYS_INLINE int64_t place_of(side s, row r, int64_t n)
{
    return s == ABOVE ? r.length - 1 - n : n;
}

/* Stays negative while all columns lie in the strict triangle. */
ALWAYS_INLINE idx with_side_of(side s, row r, int64_t k, idx signs)
{
    return signs & (s == BELOW ? r.columns[k] - r.diagonal : r.diagonal - r.columns[k]);
}

/* A sum of a row's terms, and `signs` for their columns. */
typedef struct tally {
    scalar rest;
    idx signs;
} tally;

ALWAYS_INLINE tally less_term(side s, row r, const scalar *x, int64_t n, tally t)
{
    const int64_t k = place_of(s, r, n);
    return (tally){mul_sub(r.values[k], x[r.columns[k]], t.rest), with_side_of(s, r, k, t.signs)};
}

/* Compilers would turn a condition into a branch. */
ALWAYS_INLINE scalar masked(const scalar *value, uintptr_t mask)
{
    static const scalar zero;
    return *(const scalar *)(((uintptr_t)value & mask) | ((uintptr_t)&zero & ~mask));
}

/* Terms go by fours, after a first few that are padded with zeros. That leaves less for the processor to
 * guess. */
ALWAYS_INLINE tally less_by_fours(side s, row r, const scalar *x, range terms, tally t)
{
    const int64_t few = (terms.end - terms.begin) & 3;
    UNROLLED
    for (int n = 0; n < 3; n++) {
        const uintptr_t mask = -(uintptr_t)(n < few);
        const int64_t k = place_of(s, r, terms.begin + (int64_t)(n & mask));
        t.rest = mul_sub(masked(r.values + k, mask), masked(x + r.columns[k], mask), t.rest);
        t.signs &= with_side_of(s, r, k, -1) | (idx)~mask;
    }
    for (int64_t first = terms.begin + few; first < terms.end; first += 4) {
        __asm__("" : "+r"(first)); /* Compilers would gather. */
        UNROLLED
        for (int n = 0; n < 4; n++)
            t = less_term(s, r, x, first + n, t);
    }
    return t;
}

/* *sum -= (the row's first `count` entries) x, unless one of them is outside the strict triangle. x is
 * shifted so that columns of either base index it. */
ALWAYS_INLINE bool less_entries(side s, row r, const scalar *x, int64_t count, bool is_uneven, scalar *sum)
{
    enum { LONG_COUNT = 2 * LANES < 20 ? 20 : 2 * LANES };
    tally t = {*sum, -1};
    int64_t n = 0;
    if (__builtin_expect(count > LONG_COUNT, 0)) {
        n = (count - 1) & -LANES; /* The newest element of x would hold up a whole vector. */
        const int64_t first = s == ABOVE ? r.length - n : 0;
        t.rest = sub(t.rest, sum_vectors(r.columns + first, r.values + first, x, n));
        for (int64_t k = first; !r.sorted && k < first + n; k++)
            t.signs = with_side_of(s, r, k, t.signs);
    }
    if (is_uneven) {
        t = less_by_fours(s, r, x, (range){n, count}, t);
    } else {
        UNROLLED
        for (int step = 0; step < LONG_COUNT; step++) {
            if (step >= count - n)
                break;
            t = less_term(s, r, x, n + step, t);
        }
    }
    if (!r.sorted && t.signs >= 0)
        return false;
    *sum = t.rest;
    return true;
}

/* b - (the row's strict triangle) x, and its pivot. Most rows start with all of that triangle, and many hold
 * nothing else but their pivot. */
ALWAYS_INLINE scalar remainder_of(side s, row r, const scalar *x, scalar b, bool is_uneven, scalar *pivot)
{
    int64_t n = r.length - 1;
    if (s != NEITHER && n >= 0 && r.columns[place_of(s, r, n)] == r.diagonal &&
        less_entries(s, r, x, n, is_uneven, &b)) {
        *pivot = r.values[place_of(s, r, n)];
        return b;
    }
    scalar other = b;
    for (b = ZERO, n = 0; n < r.length && is_inside(s, r, r.columns[place_of(s, r, n)]); n++) {
        const int64_t k = place_of(s, r, n);
        const scalar sum = mul_sub(r.values[k], x[r.columns[k]], other);
        other = b;
        b = sum;
    }
    b = n ? add(b, other) : other;
    /* In a sorted row only the pivot can still follow. Knowing that changes no bit of the result. */
    for (const int64_t end = r.sorted && s != NEITHER ? min_of(n + 1, r.length) : r.length; n < end; n++) {
        const int64_t k = place_of(s, r, n);
        if (is_inside(s, r, r.columns[k]))
            b = mul_sub(r.values[k], x[r.columns[k]], b);
        else if (r.columns[k] == r.diagonal)
            *pivot = add(*pivot, r.values[k]);
    }
    return b;
}

/* Whether the rows are short, vary in length, and are too many for the processor to learn their lengths. */
static bool are_uneven(const csr *a, range rows)
{
    enum { LEARNT_ROWS = 1 << 13, SAMPLED_ROWS = 16, SHORT_ROW = 16 };
    const idx *at = (const idx *)a->offsets + rows.begin;
    if (a->rows < LEARNT_ROWS || rows.end - rows.begin <= SAMPLED_ROWS || a->entries > SHORT_ROW * a->rows)
        return false;
    int changes = 0;
    for (int n = 0; n < SAMPLED_ROWS; n++)
        changes += at[n + 2] - at[n + 1] != at[n + 1] - at[n];
    return changes >= SAMPLED_ROWS / 2;
}

ALWAYS_INLINE void scalars_by_rows(const substitution *s, side which, bool sorted, range rows)
{
    csr a = s->stored;
    a.sorted = sorted;
    const bool unit = s->unit, is_large = a.entries >= LARGE_ENTRIES, is_uneven = are_uneven(&a, rows);
    const int step = which == ABOVE ? -1 : 1;
    scalar *x = s->cells.data;
    const scalar *by_column = rebased(x, a.base, sizeof *x);
    for (int64_t n = 0; n < rows.end - rows.begin; n++) {
        const int64_t i = which == ABOVE ? rows.end - 1 - n : rows.begin + n;
        const row r = row_of(&a, i);
        scalar pivot = ZERO;
        if (is_large) {
            ask_for(r.values, (int)sizeof(scalar) * step);
            ask_for(r.columns, (int)sizeof(idx) * step);
        }
        const scalar sum = remainder_of(which, r, by_column, x[i], is_uneven, &pivot);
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
    else if (s->side == BELOW && s->stored.sorted)
        scalars_by_rows(s, BELOW, true, rows);
    else if (s->side == ABOVE && s->stored.sorted)
        scalars_by_rows(s, ABOVE, true, rows);
    else if (s->side == BELOW)
        scalars_by_rows(s, BELOW, false, rows);
    else if (s->side == ABOVE)
        scalars_by_rows(s, ABOVE, false, rows);
    else
        scalars_by_rows(s, NEITHER, false, rows);
}

/* The row's pivot. A sorted row is also cut down to its strict triangle. */
ALWAYS_INLINE scalar split_row(side s, row *r)
{
    if (!r->sorted)
        return pivot_of(*r);
    int64_t count = r->length;
    while (count > 0 && is_inside(-s, *r, r->columns[place_of(s, *r, count - 1)]))
        count--;
    scalar pivot = ZERO;
    if (count > 0 && r->columns[place_of(s, *r, count - 1)] == r->diagonal)
        pivot = add(pivot, r->values[place_of(s, *r, --count)]);
    const int64_t skipped = s == ABOVE ? r->length - count : 0;
    *r = (row){r->columns + skipped, r->values + skipped, count, r->diagonal, true};
    return pivot;
}

/* Each solved cell is subtracted from the cells that its stored row names. */
ALWAYS_INLINE void cells_by_columns(const substitution *s, side which, bool are_panels)
{
    const csr a = s->stored;
    const bool unit = s->unit;
    const int64_t pitch = are_panels ? s->cells.pitch : 1;
    for (int64_t step = 0; step < a.rows; step++) {
        const int64_t i = row_at_step(-which, a.rows, step);
        row r = row_of(&a, i);
        scalar *own = (scalar *)s->cells.data + i * pitch;
        const scalar pivot = split_row(which, &r);
        if (!unit && are_panels)
            store_quotients(own, load_panel(own), pivot);
        else if (!unit)
            *own = quotient(*own, pivot);
        const panel solved_panel = are_panels ? load_panel(own) : (panel){0};
        const scalar solved = *own;
        for (int64_t k = 0; k < r.length; k++) {
            if (!r.sorted && !is_inside(which, r, r.columns[k]))
                continue;
            scalar *cell = own + (r.columns[k] - r.diagonal) * pitch;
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
        cells_by_columns(s, s->side, true);
    else if (s->side == BELOW)
        cells_by_columns(s, BELOW, false);
    else
        cells_by_columns(s, ABOVE, false);
}

static int64_t first_zero_pivot(const csr *a)
{
    for (int64_t i = 0; i < a->rows; i++)
        if (a->entries == 0 || is_zero(pivot_of(row_of(a, i))))
            return i;
    return -1;
}

KERNEL_TABLE(spsv_rows_kernels) = {by_rows, by_columns, first_zero_pivot};
