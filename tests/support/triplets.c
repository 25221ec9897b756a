/* The oracle's sparse matrices. */
#include <stdlib.h>
#include <string.h>

#include "support/sparse.h"

triplets triplets_empty(plait_type type, int64_t rows, int64_t cols)
{
    return (triplets){.type = type, .rows = rows, .cols = cols};
}

void triplets_add(triplets *t, int64_t row, int64_t col, number value)
{
    if (t->count == t->capacity) {
        t->capacity = 2 * t->capacity + 16;
        triplet *grown = host_array(t->capacity, sizeof *grown);
        if (t->count > 0)
            memcpy(grown, t->at, (size_t)t->count * sizeof *grown);
        t->at = grown;
    }
    t->at[t->count++] = (triplet){row, col, value};
}

triplets triplets_of(plait_type type, int64_t rows, int64_t cols, const number *values)
{
    triplets t = triplets_empty(type, rows, cols);
    for (int64_t k = 0; k < rows * cols; k++)
        if (values[k] != 0)
            triplets_add(&t, k / cols, k % cols, rounded_to(type, values[k]));
    return t;
}

triplets triplets_filled(plait_type type, int64_t rows, int64_t cols, number value)
{
    triplets t = triplets_empty(type, rows, cols);
    for (int64_t k = 0; k < rows * cols; k++)
        triplets_add(&t, k / cols, k % cols, value);
    return t;
}

static void add_if_inside(triplets *t, int64_t row, int64_t col)
{
    if (col >= 0 && col < t->cols)
        triplets_add(t, row, col, 1);
}

static void add_random_row(triplets *t, int64_t i, int64_t per_row, pattern_kind kind)
{
    const int64_t centre = i * t->cols / t->rows;
    if (kind == BANDED) {
        for (int64_t d = -per_row / 2; d < per_row - per_row / 2; d++)
            if (random_below(200) > 0)
                add_if_inside(t, i, i + d * d * d);
    } else if (kind == BLOCKED) {
        for (int64_t k = 0; k < (per_row + 2) / 3 * 3; k++) {
            const int64_t step = k < 3 ? 0 : (i / 3 * 7 + k / 3 * 13) % (2 * per_row + 9) - per_row - 4;
            add_if_inside(t, i, (i / 3 * 3 * t->cols / t->rows / 3 + step) * 3 + k % 3);
        }
    } else if (kind == SKEWED && i % (t->rows / 3 + 1) == 1) {
        for (int64_t j = 0; j < t->cols; j++)
            if (random_below(8) > 0)
                add_if_inside(t, i, j);
    } else {
        const int64_t length =
            kind == SKEWED ? 8 * per_row / (1 + random_below(32)) : random_below(2 * per_row + 1);
        for (int64_t k = 0; k < length; k++)
            add_if_inside(t, i, kind == SKEWED && k < 2 ? k * centre : random_below(t->cols));
    }
}

triplets triplets_random(plait_type type, int64_t rows, int64_t cols, int64_t per_row, pattern_kind kind)
{
    triplets t = triplets_empty(type, rows, cols);
    for (int64_t i = 0; i < rows; i++)
        add_random_row(&t, i, per_row, kind);
    t = triplets_merged(t);
    for (int64_t k = 0; k < t.count; k++)
        t.at[k].value = random_number(type);
    return t;
}

triplets triplets_jumbled(triplets t)
{
    triplets out = triplets_empty(t.type, t.rows, t.cols);
    for (int64_t k = 0; k < t.count; k++) {
        const triplet e = t.at[k];
        const bool split = random_below(8) == 0;
        triplets_add(&out, e.row, e.col, rounded_to(t.type, split ? 0.75 * e.value : e.value));
        if (split)
            triplets_add(&out, e.row, e.col, rounded_to(t.type, 0.25 * e.value));
    }
    for (int64_t k = out.count - 1; k > 0; k--) {
        const int64_t other = random_below(k + 1);
        const triplet e = out.at[k];
        out.at[k] = out.at[other];
        out.at[other] = e;
    }
    return out;
}

static int by_position(const void *first, const void *second)
{
    const triplet *a = first, *b = second;
    return a->row != b->row ? (a->row > b->row) - (a->row < b->row) : (a->col > b->col) - (a->col < b->col);
}

triplets triplets_merged(triplets t)
{
    triplets out = {t.type, t.rows, t.cols, 0, t.count, host_array(t.count, sizeof(triplet))};
    for (int64_t k = 0; k < t.count; k++)
        out.at[k] = t.at[k];
    qsort(out.at, (size_t)t.count, sizeof(triplet), by_position);
    for (int64_t k = 0; k < t.count; k++)
        if (out.count > 0 && by_position(&out.at[out.count - 1], &out.at[k]) == 0)
            out.at[out.count - 1].value += out.at[k].value;
        else
            out.at[out.count++] = out.at[k];
    return out;
}

triplets triplets_dominant(triplets t)
{
    triplets out = triplets_empty(t.type, t.rows, t.cols);
    double *weights = host_array(t.rows + t.cols, sizeof *weights);
    for (int64_t k = 0; k < t.count; k++) {
        const triplet e = t.at[k];
        if (e.row == e.col)
            continue;
        triplets_add(&out, e.row, e.col, e.value);
        weights[e.row] += magnitude(e.value);
        weights[e.col] += magnitude(e.value);
    }
    for (int64_t i = 0; i < t.rows && i < t.cols; i++)
        triplets_add(&out, i, i, rounded_to(t.type, (weights[i] + 1) * (2 + random_number(t.type) / 2)));
    return triplets_merged(out);
}

triplets triplets_repeated(triplets t, int64_t copies)
{
    triplets out = triplets_empty(t.type, t.rows * copies, t.cols * copies);
    for (int64_t c = 0; c < copies; c++)
        for (int64_t k = 0; k < t.count; k++)
            triplets_add(&out, t.at[k].row + c * t.rows, t.at[k].col + c * t.cols, t.at[k].value);
    return out;
}

triplets triplets_viewed(triplets t, uint32_t flags)
{
    const bool transposed = flags & PLAIT_TRANSPOSED, hermitian = flags & PLAIT_HERMITIAN;
    triplets out = triplets_empty(t.type, transposed ? t.cols : t.rows, transposed ? t.rows : t.cols);
    for (int64_t k = 0; k < t.count; k++) {
        const int64_t i = transposed ? t.at[k].col : t.at[k].row, j = transposed ? t.at[k].row : t.at[k].col;
        const number z = flags & PLAIT_CONJUGATED ? conj(t.at[k].value) : t.at[k].value;
        if (is_outside(flags, i, j) || (flags & PLAIT_UNIT && i == j))
            continue;
        triplets_add(&out, i, j, hermitian && i == j ? creal(z) : z);
        if (i != j && flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN))
            triplets_add(&out, j, i, hermitian ? conj(z) : z);
    }
    for (int64_t i = 0; flags & PLAIT_UNIT && i < out.rows && i < out.cols; i++)
        triplets_add(&out, i, i, 1);
    return out;
}

expectation expect_sparse_product(number alpha, triplets a, dense b, number beta, dense c)
{
    assert_true(a.rows == c.rows && a.cols == b.rows && b.cols == c.cols);
    const expectation e = expect_zeros(c.rows, c.cols);
    int64_t *terms = host_array(c.rows, sizeof *terms);
    for (int64_t k = 0; k < a.count; k++) {
        const triplet entry = a.at[k];
        terms[entry.row]++;
        for (int64_t j = 0; j < c.cols; j++) {
            const number term = times(entry.value, AT(b, entry.col, j));
            AT(e, entry.row, j) += term;
            e.bounds[entry.row * e.cols + j] += magnitude(term);
        }
    }
    finish_product(e, terms, alpha, beta, c);
    return e;
}

dense densified(triplets t, uint32_t flags)
{
    t = triplets_viewed(t, flags);
    const dense d = {.type = t.type,
                     .rows = t.rows,
                     .cols = t.cols,
                     .values = host_array(t.rows * t.cols, sizeof(number))};
    for (int64_t k = 0; k < t.count; k++)
        AT(d, t.at[k].row, t.at[k].col) += t.at[k].value;
    return d;
}
