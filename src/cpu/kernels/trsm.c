/* Substitution with vectors across the right sides. A group of them is copied out as one of gemm's panels, so
 * gemm's tile does all but the few elements next to the diagonal.
 *
 * Compiled per: type, isa. */
#include "cpu/kernels/trsm.h"

#include "cpu/kernels/simd.h"

/* Right sides in the buffer: element i of side j is x[i * step + j]. */
typedef struct sides {
    scalar *x, *sums;
    int64_t step, count;
} sides;

static inline scalar element(const plait_view *a, int64_t i, int64_t j)
{
    return conj_if(IS_COMPLEX && is_conjugated(a),
                   ((const scalar *)a->data)[i * a->row_stride + j * a->col_stride]);
}

/* Row i of the product or solution. `sums` holds what the rows before `first` add to it, and `inverse` is
 * zero where the diagonal must be divided by. */
static inline void finish_row(const trsm_problem *p, const sides *s, int64_t first, int64_t i, scalar inverse)
{
    const bool unit = p->a.flags & PLAIT_UNIT;
    const scalar alpha = scalar_of(p->alpha);
    scalar *x = s->x + i * s->step;
    for (int64_t j = 0; j < s->count; j += LANES) {
        vec sum = vec_load(s->sums + (i - first) * s->step + j);
        for (int64_t k = first; k < i; k++)
            sum = vec_mul_add(vec_of(element(&p->a, i, k)), vec_load(s->x + k * s->step + j), sum);
        vec v = vec_load(x + j);
        if (p->multiply)
            v = vec_scaled(alpha, sum + (unit ? v : vec_scaled(element(&p->a, i, i), v)));
        else
            v = vec_scaled(is_zero(inverse) ? ONE : inverse, vec_scaled(alpha, v) - sum);
        vec_store(x + j, v);
    }
    if (!p->multiply && is_zero(inverse))
        for (int64_t j = 0; j < s->count; j++)
            x[j] = divide(x[j], element(&p->a, i, i));
}

/* A solve goes down, and uses rows that are done. A product goes up, and uses rows that are not. */
static void sweep(const trsm_problem *p, const gemm_kernels *gemm, const sides *s, const scalar *inverses)
{
    const int64_t n = p->a.rows, height = gemm->tile_cols, last = (n - 1) / height * height;
    const gemm_panels x = {s->x, 0, 1, s->step, false};
    for (int64_t turn = 0; turn < n; turn += height) {
        const int64_t first = p->multiply ? last - turn : turn, rows = min_of(height, n - first);
        const gemm_panels a = {(const scalar *)p->a.data + first * p->a.row_stride, 0, p->a.row_stride,
                               p->a.col_stride, is_conjugated(&p->a)};
        gemm->tile(&x, &a, (int)s->count, (int)rows, first, s->sums);
        for (int64_t r = 0; r < rows; r++) {
            const int64_t i = first + (p->multiply ? rows - 1 - r : r);
            finish_row(p, s, first, i, inverses[i]);
        }
    }
}

static void unpack(const sides *s, const plait_view *b, int64_t first)
{
    scalar *to = (scalar *)b->data + first * b->col_stride;
    if (b->col_stride == 1) {
        for (int64_t i = 0; i < b->rows; i++)
            for (int64_t j = 0; j < s->count; j += LANES)
                vec_store_first(to + i * b->row_stride + j, vec_load(s->x + i * s->step + j),
                                min_of(LANES, s->count - j));
        return;
    }
    for (int64_t j = 0; j < s->count; j++)
#pragma GCC unroll 4
        for (int64_t i = 0; i < b->rows; i++)
            to[i * b->row_stride + j * b->col_stride] = s->x[i * s->step + j];
}

static void apply(const trsm_problem *p, const gemm_kernels *gemm, range cols, void *buffer)
{
    const int64_t n = p->a.rows, step = gemm->tile_rows;
    scalar inverses[TRSM_LEAF];
    for (int64_t i = 0; i < n; i++) {
        const scalar d = p->multiply || (p->a.flags & PLAIT_UNIT) ? ONE : element(&p->a, i, i);
        inverses[i] = has_safe_reciprocal(d) ? divide(ONE, d) : ZERO;
    }
    const plait_view by_side = plait_trans(p->b);
    for (int64_t j = cols.begin; j < cols.end; j += step) {
        const sides s = {buffer, (scalar *)buffer + n * step, step, min_of(step, cols.end - j)};
        gemm->pack_a(&(gemm_packing){&by_side, {j, j + s.count}, {0, n}, buffer});
        sweep(p, gemm, &s, inverses);
        unpack(&s, &p->b, j);
    }
}

/* Zero times a finite number is zero, and times any other is NaN. v has a unit stride one way or the other.
 */
static bool is_finite(plait_view v)
{
    if (v.rows == 1 || (v.cols > 1 && v.row_stride != 1))
        v = plait_trans(v);
    vec sum = VEC_ZERO;
    for (int64_t j = 0; j < v.cols; j++) {
        const scalar *column = (const scalar *)v.data + j * v.col_stride;
        if (v.row_stride != 1)
            for (int64_t i = 0; i < v.rows; i++)
                sum += vec_of(column[i * v.row_stride]) * (real)0;
        else
            for (int64_t i = 0; i < v.rows; i += LANES)
                sum += vec_load_first(column + i, min_of(LANES, v.rows - i)) * (real)0;
    }
    return is_zero(vec_sum(sum));
}

static bool is_benign(const trsm_problem *p)
{
    const real least = 4 * real_sqrt(REAL_MIN);
    if (!p->multiply && !(p->a.flags & PLAIT_UNIT))
        for (int64_t i = 0; i < p->a.rows; i++) {
            const real size = abs1(element(&p->a, i, i));
            if (!(size >= least && size <= 1 / least))
                return false;
        }
    return !p->multiply || is_finite(p->b);
}

KERNEL_TABLE(trsm_kernels) = {apply, is_benign};
