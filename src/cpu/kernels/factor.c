/* ILU(0) and IC(0), row by row. The row at hand is spread over a dense array, so that the rows which it
 * refers to are applied to it whole, with no test of the pattern. Compiled per: type, index. */
#include "cpu/kernels/factor.h"

#include "cpu/kernels/scalar.h"

#include "core/pivot.h"

/* A row this many times longer than the part that it could meet is searched, not read. That keeps a full row
 * and column from costing the square of their length. */
enum { SEARCH_RATIO = 16 };

typedef struct factors {
    const idx *offsets, *columns; /* Positions and columns keep their base, which the arrays' origins undo. */
    const scalar *from;
    scalar *values, *dense;
    idx *diagonals; /* The position of each finished row's diagonal element, or -1. */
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

static int64_t factor_rows(const factor_problem *p, const int32_t *order, range slots, void *diagonals,
                           void *dense_row)
{
    const idx base = p->f.base;
    const factors f = {
        .offsets = (const idx *)p->f.offsets - base,
        .columns = (const idx *)p->f.columns - base,
        .from = (const scalar *)p->from - base,
        .values = (scalar *)p->f.values - base,
        .dense = (scalar *)dense_row - base,
        .diagonals = (idx *)diagonals - base,
        .rule = {(real)(1 + p->how.shift), (real)p->how.tolerance.re, scalar_of(p->how.replacement)},
    };
    const bool cholesky = p->how.cholesky;
    int64_t first_broken = INT64_MAX;
    for (int64_t slot = slots.begin; slot < slots.end; slot++) {
        const int64_t row = order ? order[slot] : slot;
        if (cholesky ? cholesky_row(&f, row + base) : lu_row(&f, row + base))
            first_broken = min_of(first_broken, row);
    }
    return first_broken;
}

KERNEL_TABLE(factor_kernels) = {factor_rows};
