/* ILU(0) and IC(0), row by row. The row at hand is spread over a dense array, so that the rows which it
 * refers to are applied to it whole, with no test of the pattern. Compiled per: type, index. */
#include "cpu/kernels/factor.h"

#include <string.h>

#include "cpu/kernels/pairs.h"

#include "core/pivot.h"

/* A row this many times longer than the part that it could meet is searched, not read. That keeps a full row
 * and column from costing the square of their length. */
enum { SEARCH_RATIO = 16 };

typedef struct factors {
    const idx *offsets, *columns; /* Positions and columns keep their base, which the arrays' origins undo. */
    const scalar *from;
    scalar *values, *dense;
    idx *diagonals; /* The position of each finished row's diagonal element, or -1. */
    uint8_t *starts_node;
    pivot_rule rule;
} factors;

/* The first position from `begin` on whose column is `column` or more, or `end`. */
static inline int64_t find_column(const idx *columns, int64_t begin, int64_t end, idx column)
{
    for (int64_t length = end - begin; length > 1; length -= length / 2)
        begin += columns[begin + length / 2 - 1] < column ? length / 2 : 0;
    return begin + (begin < end && columns[begin] < column);
}

/* Stores the diagonal element at p, and returns whether the row broke down. */
ALWAYS_INLINE bool finish_row(const factors *f, idx i, int64_t p, bool stored, bool cholesky, scalar pivot)
{
    bool broken = true;
    if (stored)
        f->values[p] = diagonal_for(&f->rule, cholesky, pivot, &broken);
    f->diagonals[i] = stored ? p : -1;
    return broken;
}

/* l(i, k) = a(i, k) / u(k, k), and then a(i, :) -= l(i, k) u(k, :), for each k in turn. */
ALWAYS_INLINE bool lu_row(const factors *f, idx i)
{
    const int64_t begin = f->offsets[i], end = f->offsets[i + 1];
    scalar *dense = f->dense;
    for (int64_t p = begin; p < end; p++)
        dense[f->columns[p]] = f->from[p];
    if (f->rule.scale != 1)
        dense[i] = mul_real(f->rule.scale, dense[i]);
    int64_t p = begin;
    for (; p < end && f->columns[p] < i; p++) {
        const idx k = f->columns[p];
        const int64_t diagonal = f->diagonals[k], last = diagonal < 0 ? 0 : f->offsets[k + 1];
        const scalar l = f->values[p] = divide(dense[k], diagonal < 0 ? ZERO : f->values[diagonal]);
        if (last - diagonal <= SEARCH_RATIO * (end - p)) {
            for (int64_t t = diagonal + 1; t < last; t++)
                dense[f->columns[t]] = mul_sub(l, f->values[t], dense[f->columns[t]]);
            continue;
        }
        for (int64_t own = p + 1, t = diagonal + 1; own < end; own++) {
            t = find_column(f->columns, t, last, f->columns[own]);
            if (t < last && f->columns[t] == f->columns[own])
                dense[f->columns[t]] = mul_sub(l, f->values[t], dense[f->columns[t]]);
        }
    }
    const bool stored = p < end && f->columns[p] == i;
    for (int64_t t = p + stored; t < end; t++)
        f->values[t] = dense[f->columns[t]];
    return finish_row(f, i, p, stored, false, dense[i]);
}

/* ---- Nodes. Each element gets the operations of lu_row in their order, and so the same bits. ---- */

static inline bool repeats_twice(const idx *offsets, const idx *columns)
{
    const int64_t length = offsets[1] - offsets[0];
    return length >= 2 * NODE_ROWS && offsets[2] - offsets[1] == length &&
           offsets[3] - offsets[2] == length &&
           memcmp(columns + offsets[0], columns + offsets[1], 2 * length * sizeof(idx)) == 0;
}

/* Complex products leave no lanes idle that a node could fill. */
static bool has_nodes(const csr *f)
{
    const int64_t middle = f->rows / 2;
    bool found = false;
    for (int64_t i = middle; i < min_of(middle + 2 * NODE_ROWS, f->rows - 2); i++)
        found |= repeats_twice((const idx *)f->offsets + i, (const idx *)f->columns - f->base);
    return found && !IS_COMPLEX;
}

/* Whether row i and the next two are alike, have all entries among themselves, and refer only to rows that
 * have pivots and need no searching. */
static inline bool is_node(const factors *f, idx i)
{
    const int64_t end = f->offsets[i + 1], most = SEARCH_RATIO * (end - f->offsets[i]);
    int64_t p = f->offsets[i];
    if (!repeats_twice(f->offsets + i, f->columns))
        return false;
    for (; p < end && f->columns[p] < i; p++)
        if (f->diagonals[f->columns[p]] < 0 ||
            f->offsets[f->columns[p] + 1] - f->diagonals[f->columns[p]] > most)
            return false;
    return end - p >= NODE_ROWS && f->columns[p + NODE_ROWS - 1] == i + NODE_ROWS - 1;
}

typedef union lanes {
    scalar of[NODE_LANES];
    pair half[2];
} lanes;

ALWAYS_INLINE lanes less_multiple(lanes sum, lanes l, scalar u)
{
    const pair minus_u = {mul_real(-1, u), mul_real(-1, u)};
    return (lanes){.half = {pair_mul_add(l.half[0], minus_u, sum.half[0]),
                            pair_mul_add(l.half[1], minus_u, sum.half[1])}};
}

ALWAYS_INLINE lanes divided(lanes l, scalar u)
{
    return (lanes){.half = {pair_divide(l.half[0], u), pair_divide(l.half[1], u)}};
}

/* Applies `count` rows from k on, which are a node if they are several, and leaves l in their columns. */
ALWAYS_INLINE void eliminate(const factors *f, lanes *dense, idx k, int count)
{
    const int64_t length = f->offsets[k + 1] - f->offsets[k], diagonal = f->diagonals[k];
    const scalar *u = f->values + diagonal;
    lanes l[NODE_ROWS];
    for (int n = 0; n < count; n++) {
        l[n] = dense[k + n];
        for (int m = 0; m < n; m++)
            l[n] = less_multiple(l[n], l[m], u[m * length + n]);
        dense[k + n] = l[n] = divided(l[n], u[n * length + n]);
    }
    for (int64_t t = count, end = f->offsets[k + 1] - diagonal; t < end; t++) {
        lanes sum = dense[f->columns[diagonal + t]];
        for (int n = 0; n < count; n++)
            sum = less_multiple(sum, l[n], u[n * length + t]);
        dense[f->columns[diagonal + t]] = sum;
    }
}

/* Returns the first of the three rows that broke down, or INT64_MAX. */
static int64_t lu_node(const factors *f, lanes *dense, idx i)
{
    const int64_t begin = f->offsets[i], length = f->offsets[i + 1] - begin;
    const idx *columns = f->columns + begin;
    const scalar *from = f->from + begin;
    int64_t p = 0, first_broken = INT64_MAX;
    for (int64_t t = 0; t < length; t++)
        dense[columns[t]] = (lanes){.half = {{from[t], from[t + length]}, {from[t + 2 * length], ZERO}}};
    for (int r = 0; f->rule.scale != 1 && r < NODE_ROWS; r++)
        dense[i + r].of[r] = mul_real(f->rule.scale, dense[i + r].of[r]);
    for (bool is_whole; columns[p] < i; p += is_whole ? NODE_ROWS : 1) {
        is_whole = f->starts_node[columns[p]] && columns[p + 2] == columns[p] + 2 && columns[p + 2] < i;
        if (is_whole)
            eliminate(f, dense, columns[p], NODE_ROWS);
        else
            eliminate(f, dense, columns[p], 1);
    }
    for (int r = 0; r < NODE_ROWS; r++) {
        for (int64_t t = 0; t < length; t++)
            f->values[begin + r * length + t] = dense[columns[t]].of[r];
        if (finish_row(f, i + r, begin + r * length + p + r, true, false, dense[i + r].of[r]))
            first_broken = min_of(first_broken, i + r);
        if (r + 1 < NODE_ROWS)
            eliminate(f, dense, i + r, 1);
    }
    f->starts_node[i] = true;
    return first_broken;
}

/* ---- IC(0) ---- */

/* The sum of l(i, k) conj(l(j, k)), where `own` is what row i has so far, and `other` is row j. */
ALWAYS_INLINE scalar row_product(const factors *f, range own, range other)
{
    scalar even = ZERO, odd = ZERO;
    int64_t t = other.begin;
    if (other.end - t > SEARCH_RATIO * (own.end - own.begin)) {
        for (int64_t p = own.begin; p < own.end; p++) {
            t = find_column(f->columns, t, other.end, f->columns[p]);
            if (f->columns[t] == f->columns[p])
                even = mul_add(f->values[p], conj_if(true, f->values[t]), even);
        }
        return even;
    }
    for (; t + 1 < other.end; t += 2) {
        even = mul_add(f->dense[f->columns[t]], conj_if(true, f->values[t]), even);
        odd = mul_add(f->dense[f->columns[t + 1]], conj_if(true, f->values[t + 1]), odd);
    }
    if (t < other.end)
        even = mul_add(f->dense[f->columns[t]], conj_if(true, f->values[t]), even);
    return add(even, odd);
}

/* l(i, j) = (a(i, j) - l(i, :) l(j, :)') / l(j, j). It leaves the dense array zero. */
ALWAYS_INLINE bool cholesky_row(const factors *f, idx i)
{
    const int64_t begin = f->offsets[i], end = f->offsets[i + 1];
    real squares = 0;
    int64_t p = begin;
    for (; p < end && f->columns[p] < i; p++) {
        const idx j = f->columns[p];
        const int64_t diagonal = f->diagonals[j];
        const scalar rest =
            sub(f->from[p], row_product(f, (range){begin, p}, (range){f->offsets[j], diagonal}));
        const scalar l = divide(rest, make_scalar(diagonal < 0 ? 0 : real_part(f->values[diagonal]), 0));
        f->values[p] = f->dense[j] = l;
        squares += real_part(mul(l, conj_if(true, l)));
    }
    for (int64_t t = begin; t < p; t++)
        f->dense[f->columns[t]] = ZERO;
    const bool stored = p < end && f->columns[p] == i;
    return finish_row(f, i, p, stored, true,
                      make_scalar(stored ? f->rule.scale * real_part(f->from[p]) - squares : 0, 0));
}

static int64_t factor_rows(const factor_problem *p, const int32_t *order, range slots, factor_workspace w)
{
    const idx base = p->f.base;
    const factors f = {
        .offsets = (const idx *)p->f.offsets - base,
        .columns = (const idx *)p->f.columns - base,
        .from = (const scalar *)p->from - base,
        .values = (scalar *)p->f.values - base,
        .dense = (scalar *)w.dense_row - base,
        .diagonals = (idx *)w.diagonals - base,
        .starts_node = w.starts_node ? w.starts_node - base : NULL,
        .rule = {(real)(1 + p->how.shift), (real)p->how.tolerance.re, scalar_of(p->how.replacement)},
    };
    const bool cholesky = p->how.cholesky;
    int64_t first_broken = INT64_MAX;
    for (int64_t slot = slots.begin; slot < slots.end; slot++) {
        const int64_t row = order ? order[slot] : slot;
        if (!IS_COMPLEX && w.starts_node && slot + NODE_ROWS <= slots.end &&
            (!order || (order[slot + 1] == row + 1 && order[slot + 2] == row + 2)) &&
            is_node(&f, row + base)) {
            const int64_t broken = lu_node(&f, (lanes *)w.dense_row - base, row + base);
            first_broken = broken < INT64_MAX ? min_of(first_broken, broken - base) : first_broken;
            slot += NODE_ROWS - 1;
        } else if (cholesky ? cholesky_row(&f, row + base) : lu_row(&f, row + base)) {
            first_broken = min_of(first_broken, row);
        }
    }
    return first_broken;
}

KERNEL_TABLE(factor_kernels) = {factor_rows, has_nodes};
