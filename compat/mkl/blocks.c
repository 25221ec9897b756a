/* BLOCK_TRIANGULAR and BLOCK_DIAGONAL on BSR, which keep whole blocks on the diagonal. Plait has no such
 * view, and programs rarely ask for it, so this works on a copy in double complex with sorted row-major
 * blocks. */
#include <complex.h>
#include <string.h>

#include "dropin.h"

typedef double complex number;

typedef struct block_problem {
    plait_storage a;
    bool below, above, unit; /* Which blocks take part. */
    number *x, *y;
    number *pivot; /* Room for a block. */
} block_problem;

/* y[i] += sign * (the blocks of row i that take part) * v, leaving out the diagonal one, which goes to
 * `pivot`. */
static void take_row(const block_problem *p, int64_t i, double sign, const number *v)
{
    const int64_t b = p->a.block, *offsets = p->a.offsets, *columns = p->a.col_indices;
    for (int64_t e = 0; e < b * b; e++)
        p->pivot[e] = p->unit && e / b == e % b;
    for (int64_t k = offsets[i]; k < offsets[i + 1]; k++) {
        const number *block = (const number *)p->a.values + k * b * b;
        const int64_t j = columns[k];
        if (j == i && !p->unit)
            memcpy(p->pivot, block, (size_t)(b * b) * sizeof *block);
        for (int64_t e = 0; (j < i ? p->below : j > i && p->above) && e < b * b; e++)
            p->y[i * b + e / b] += sign * block[e] * v[j * b + e % b];
    }
}

static void swap(number *u, number *v)
{
    const number kept = *u;
    *u = *v;
    *v = kept;
}

/* Gaussian elimination with partial pivoting, in place on m and y. */
static void solve_block(int64_t b, number *m, number *y)
{
    for (int64_t c = 0; c < b; c++) {
        int64_t best = c;
        for (int64_t r = c + 1; r < b; r++)
            best = cabs(m[r * b + c]) > cabs(m[best * b + c]) ? r : best;
        for (int64_t j = 0; j < b; j++)
            swap(&m[c * b + j], &m[best * b + j]);
        swap(&y[c], &y[best]);
        for (int64_t r = c + 1; r < b; r++) {
            const number factor = m[r * b + c] / m[c * b + c];
            for (int64_t j = c; j < b; j++)
                m[r * b + j] -= factor * m[c * b + j];
            y[r] -= factor * y[c];
        }
    }
    for (int64_t r = b - 1; r >= 0; r--) {
        for (int64_t j = r + 1; j < b; j++)
            y[r] -= m[r * b + j] * y[j];
        y[r] /= m[r * b + r];
    }
}

static void sweep(const block_problem *p, bool solves)
{
    const int64_t b = p->a.block, n = p->a.rows / b;
    for (int64_t step = 0; step < n; step++) {
        const int64_t i = p->above ? n - 1 - step : step;
        for (int64_t r = i * b; r < (i + 1) * b; r++)
            p->y[r] = solves ? p->x[r] : 0;
        take_row(p, i, solves ? -1 : 1, solves ? p->y : p->x);
        if (solves)
            solve_block(b, p->pivot, p->y + i * b);
        for (int64_t e = 0; !solves && i * b < p->a.cols && e < b * b; e++)
            p->y[i * b + e / b] += p->pivot[e] * p->x[i * b + e % b];
    }
}

static plait_status apply_to_copy(plait_queue *q, const application *call, block_problem p, plait_view x,
                                  plait_view y)
{
    p.y = p.x + x.rows;
    p.pivot = p.y + 2 * y.rows;
    const plait_view result = plait_vector(p.y + y.rows, y.type, y.rows, 1);
    plait_status status = plait_cast(q, x, PLAIT_VEC(p.x, x.rows));
    if (status == PLAIT_OK) {
        sweep(&p, call->purpose == PLAIT_SOLVE);
        status = plait_cast(q, PLAIT_VEC(p.y, y.rows), result);
    }
    return status == PLAIT_OK ? plait_axpby(q, call->alpha, result, call->beta, y) : status;
}

plait_status apply_by_blocks(const application *p, plait_sparse_view a, plait_view x, plait_view y)
{
    plait_queue *q = thread_queue();
    const struct matrix_descr d = p->a.descr;
    const bool triangle = d.type == SPARSE_MATRIX_TYPE_BLOCK_TRIANGULAR;
    const bool lower = (d.mode == SPARSE_FILL_MODE_LOWER) != !!(a.flags & PLAIT_TRANSPOSED);
    block_problem problem = {
        .below = triangle && lower, .above = triangle && !lower, .unit = d.diag == SPARSE_DIAG_UNIT};
    plait_target target = PLAIT_AS_BSR(p->a.handle->storage.block);
    target.value_type = PLAIT_COMPLEX_DOUBLE;
    target.offset_type = target.index_type = PLAIT_INT64;
    plait_sparse *copy;
    plait_status status = plait_convert(q, &copy, a, target);
    if (status != PLAIT_OK)
        return status;
    problem.a = plait_sparse_storage(copy);
    status = plait_alloc(q, &problem.x,
                         (size_t)(x.rows + 2 * y.rows + target.block * target.block) * sizeof(number));
    if (status == PLAIT_OK)
        status = apply_to_copy(q, p, problem, x, y);
    plait_free(q, problem.x);
    plait_sparse_destroy(copy);
    return status;
}
