/* The operands of sparse products and sums, and the judge of their results. */
#include <string.h>

#include "spgemm.h"

int64_t count_products(const matrix *x, const matrix *y)
{
    int64_t count = 0;
    for (int64_t k = 0; k < x->entries; k++)
        count += y->offsets[x->columns[k] + 1] - y->offsets[x->columns[k]];
    return count;
}

const matrix *input_to_square(bench *b)
{
    const double most = b->size == LARGE ? (double)b->entries : fmin(25.0 * (double)b->entries, 1e7);
    double scale = fmin(1, sqrt(most) * 4 / (double)b->entries), power = 1;
    const matrix *m = input_matrix(b, GENERAL, scale);
    for (int tries = 0; m->rows == m->cols && tries < 4; tries++) {
        const double products = (double)count_products(m, m);
        const double next = fmin(1, scale * fmin(pow(most / products, 1 / power), tries ? 1e3 : 2));
        if (fabs(log(next / scale)) < 0.05)
            break;
        const matrix *resized = input_matrix(b, GENERAL, next);
        power = fmax(1, log((double)count_products(resized, resized) / products) / log(next / scale));
        scale = next;
        m = resized;
    }
    return m;
}

typedef struct derived {
    const matrix *x, *y;
    const int64_t *starts;
    const int32_t *labels;
    uint64_t seed;
} derived;

static int64_t listed_row(const void *context, int64_t i, int32_t *columns)
{
    const derived *d = context;
    memcpy(columns, d->labels + d->starts[i], (d->starts[i + 1] - d->starts[i]) * sizeof *columns);
    return d->starts[i + 1] - d->starts[i];
}

static const matrix *placed(bench *b, int64_t rows, int64_t cols, row_function *row_of, derived from)
{
    matrix *m = build_matrix(b, rows, cols, row_of, &from);
    place_matrix(b, m);
    return m;
}

const matrix *transposed_pattern(bench *b, const matrix *m)
{
    int64_t *starts = memset(host_memory(b, m->cols + 2, sizeof *starts), 0, (m->cols + 2) * sizeof *starts);
    int32_t *rows = host_memory(b, m->entries, sizeof *rows);
    for (int64_t k = 0; k < m->entries; k++)
        starts[m->columns[k] + 2]++;
    for (int64_t j = 0; j < m->cols; j++)
        starts[j + 2] += starts[j + 1];
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++)
            rows[starts[m->columns[k] + 1]++] = (int32_t)i;
    return placed(b, m->cols, m->rows, listed_row, (derived){.starts = starts, .labels = rows});
}

static int64_t shaken_row(const void *context, int64_t i, int32_t *columns)
{
    const derived *d = context;
    const matrix *m = d->x;
    for (int64_t k = m->offsets[i]; k < m->offsets[i + 1]; k++) {
        const uint64_t bits = random_bits(d->seed, k);
        columns[k - m->offsets[i]] = (int32_t)((m->columns[k] + (bits & 1 ? bits >> 60 : 0)) % m->cols);
    }
    return m->offsets[i + 1] - m->offsets[i];
}

static int64_t relabelled_row(const void *context, int64_t i, int32_t *columns)
{
    const derived *d = context;
    const int64_t count = d->x->offsets[i + 1] - d->x->offsets[i];
    for (int64_t k = 0; k < count && k < 256; k++)
        columns[k] = d->labels[d->x->columns[d->x->offsets[i] + k]];
    return count < 256 ? count : 256;
}

/* Smoothed aggregation: a node that is still free takes up to 26 free neighbours, and then each node is
 * interpolated from the aggregates of all its neighbours. */
const matrix *prolongator(bench *b, const matrix *a)
{
    int32_t *labels = memset(host_memory(b, a->rows, sizeof *labels), 0xff, a->rows * sizeof *labels),
            count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < a->rows; i++) {
            int32_t neighbouring = -1;
            for (int64_t k = a->offsets[i]; k < a->offsets[i + 1]; k++)
                neighbouring = labels[a->columns[k]] < 0 ? neighbouring : labels[a->columns[k]];
            if (labels[i] >= 0 || neighbouring >= 0) {
                labels[i] = labels[i] < 0 && pass ? neighbouring : labels[i];
                continue;
            }
            for (int64_t k = a->offsets[i]; k < a->offsets[i + 1] && k < a->offsets[i] + 27 * a->block; k++)
                labels[a->columns[k]] = count;
            labels[i] = count++;
        }
    return placed(b, a->rows, count, relabelled_row, (derived){.x = a, .labels = labels});
}

int64_t count_result(bench *b, const problem *p, int64_t *starts, int32_t *columns)
{
    const matrix *x = p->left, *y = p->right;
    int32_t *seen_in = memset(host_memory(b, y->cols, sizeof *seen_in), 0xff, y->cols * sizeof *seen_in);
    int64_t count = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        for (int64_t k = p->is_sum ? 0 : x->offsets[i]; k < (p->is_sum ? 2 : x->offsets[i + 1]); k++) {
            const matrix *m = p->is_sum && k == 0 ? x : y;
            const int64_t row = p->is_sum ? i : x->columns[k];
            for (int64_t e = m->offsets[row]; e < m->offsets[row + 1]; e++) {
                if (columns)
                    columns[count] = m->columns[e];
                count += seen_in[m->columns[e]] != i;
                seen_in[m->columns[e]] = (int32_t)i;
            }
        }
        if (columns)
            starts[i + 1] = count;
    }
    return count;
}

const matrix *product_pattern(bench *b, const problem *p)
{
    int64_t *starts = host_memory(b, p->left->rows + 1, sizeof *starts);
    int32_t *columns = host_memory(b, count_result(b, p, NULL, NULL) + 1, sizeof *columns);
    starts[0] = 0;
    count_result(b, p, starts, columns);
    return placed(b, p->left->rows, p->right->cols, listed_row,
                  (derived){.starts = starts, .labels = columns});
}

const matrix *with_new_values(bench *b, const matrix *m, bool shaken)
{
    return placed(b, m->rows, m->cols, shaken ? shaken_row : listed_row,
                  (derived){.x = m, .starts = m->offsets, .labels = m->columns, .seed = b->seed});
}

/* ---- Judging ---- */

static int64_t index_at(bench *b, const void *array, int64_t i)
{
    return b->wide ? ((const int64_t *)array)[i] : ((const int32_t *)array)[i];
}

static const expected *probe(bench *b, const problem *p, expected **x)
{
    *x = host_memory(b, p->right->cols, sizeof **x);
    for (int64_t j = 0; j < p->right->cols; j++)
        (*x)[j] = (expected){1 + creal(random_number(PLAIT_DOUBLE, b->seed, j)) / 2, 1.5};
    const expected *right = reference_product(b, p->right, 0, *x);
    expected *y = reference_product(b, p->left, 0, p->is_sum ? *x : right);
    for (int64_t i = 0; p->is_sum && i < p->left->rows; i++)
        y[i] = (expected){y[i].value + right[i].value, y[i].scale + right[i].scale};
    return y;
}

bool is_right_result(bench *b, const void *context)
{
    const problem *p = context;
    const int64_t rows = p->left->rows, width = b->wide ? 8 : 4;
    const void *offsets = on_host(b, p->result.offsets, (rows + 1) * width);
    if (index_at(b, offsets, 0) != 0 || index_at(b, offsets, rows) != p->entries)
        return false;
    const void *columns = on_host(b, p->result.col_indices, p->entries * width);
    const void *values = on_host(b, p->result.values, p->entries * (int64_t)plait_type_size(b->type));
    expected *x;
    const expected *y = probe(b, p, &x);
    bool right = true;
#pragma omp parallel for schedule(dynamic, 256) reduction(&& : right)
    for (int64_t i = 0; i < rows; i++) {
        number sum = 0;
        for (int64_t k = index_at(b, offsets, i), last = -1; right && k < index_at(b, offsets, i + 1); k++) {
            const int64_t column = index_at(b, columns, k);
            right = column > (p->may_be_unsorted ? -1 : last) && column < p->right->cols;
            sum += right ? load(values, b->type, k) * creal(x[column].value) : 0;
            last = column;
        }
        right = right && is_close(b, sum, y[i]);
    }
    return right;
}
