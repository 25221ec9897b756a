/* y = alpha a x + beta y in one pass over a, several columns or rows at a time.
 *
 * Compiled per: type, isa. */
#include "cpu/kernels/gemv.h"

#include "cpu/kernels/simd.h"

enum {
    GROUP = 8 / REALS_PER_SCALAR,  /* Lines of a that are read at once. */
    STRIP = 16384 / sizeof(scalar) /* Sums that stay in L1. */
};

/* conj(a) x = conj(a conj(x)), so only x and the sums are ever conjugated. */
static inline bool conjugates_x(const gemm_problem *p)
{
    return IS_COMPLEX && is_conjugated(&p->a) != is_conjugated(&p->b);
}

static inline void set_y(const gemm_problem *p, int64_t i, scalar sum)
{
    scalar *y = (scalar *)p->c.data + i * p->c.row_stride;
    *y = blend(scalar_of(p->alpha), conj_if(IS_COMPLEX && is_conjugated(&p->a), sum), scalar_of(p->beta), y);
}

/* sum + the product of `group` columns' next `count` rows and x. */
ALWAYS_INLINE vec add_rows(int group, const scalar *a, int64_t step, const scalar *x, int64_t count, vec sum)
{
    vec by_real = VEC_ZERO, by_imag = VEC_ZERO;
#pragma GCC unroll 8
    for (int j = 0; j < group; j++) {
        const vec v = count == LANES ? vec_load(a + j * step) : vec_load_first(a + j * step, count);
        by_real += v * real_part(x[j]);
        if (IS_COMPLEX)
            by_imag += v * imag_part(x[j]);
    }
    return sum + (IS_COMPLEX ? by_real + vec_times_i(by_imag) : by_real);
}

/* sums += `group` columns from `first` on, times their elements of x. `a` points at the strip's first row. */
ALWAYS_INLINE void add_columns(int group, const gemm_problem *p, const scalar *a, int64_t first, int64_t rows,
                               scalar *restrict sums)
{
    const int64_t step = p->a.col_stride;
    scalar x[GROUP];
    for (int j = 0; j < group; j++)
        x[j] = conj_if(conjugates_x(p), ((const scalar *)p->b.data)[(first + j) * p->b.row_stride]);
    a += first * step;
    int64_t i = 0;
    if (group == 1 && p->a.row_stride != 1)
        for (; i < rows; i++)
            sums[i] = mul_add(a[i * p->a.row_stride], x[0], sums[i]);
    for (; i + LANES <= rows; i += LANES)
        vec_store(sums + i, add_rows(group, a + i, step, x, LANES, vec_load(sums + i)));
    if (i < rows)
        vec_store(sums + i, add_rows(group, a + i, step, x, rows - i, vec_load(sums + i)));
}

static void set_strip(const gemm_problem *p, int64_t first, int64_t count, const scalar *sums)
{
    const scalar alpha = scalar_of(p->alpha), beta = scalar_of(p->beta);
    int64_t i = 0;
    if (p->c.row_stride == 1)
        for (scalar *y = (scalar *)p->c.data + first; i + LANES <= count; i += LANES) {
            const vec s = vec_scaled(alpha, vec_conj_if(is_conjugated(&p->a), vec_load(sums + i)));
            vec_store(y + i, is_zero(beta) ? s : s + vec_scaled(beta, vec_load(y + i)));
        }
    for (; i < count; i++)
        set_y(p, first + i, sums[i]);
}

static void by_columns(const gemm_problem *p, range rows, range depth)
{
    _Alignas(VEC_BYTES) scalar sums[STRIP];
    for (int64_t first = rows.begin; first < rows.end; first += STRIP) {
        const int64_t count = min_of(STRIP, rows.end - first);
        const scalar *a = (const scalar *)p->a.data + first * p->a.row_stride;
        memset(sums, 0, round_up(count, LANES) * sizeof(scalar));
        int64_t j = depth.begin;
        for (; p->a.row_stride == 1 && j + GROUP <= depth.end; j += GROUP)
            add_columns(GROUP, p, a, j, count, sums);
        for (; j < depth.end; j++)
            add_columns(1, p, a, j, count, sums);
        set_strip(p, first, count, sums);
    }
}

ALWAYS_INLINE void add_products(int group, const scalar *a, int64_t step, const scalar *x, bool conjugate,
                                int64_t count, vec *by_real, vec *by_imag)
{
    const vec w = vec_conj_if(conjugate, count == LANES ? vec_load(x) : vec_load_first(x, count));
#pragma GCC unroll 8
    for (int i = 0; i < group; i++) {
        const vec v = count == LANES ? vec_load(a + i * step) : vec_load_first(a + i * step, count);
        by_real[i] += v * (IS_COMPLEX ? vec_real_parts(w) : w);
        if (IS_COMPLEX)
            by_imag[i] += v * vec_imag_parts(w);
    }
}

ALWAYS_INLINE void dot_rows(int group, const gemm_problem *p, int64_t first, range depth)
{
    const int64_t step = p->a.row_stride;
    const scalar *a = (const scalar *)p->a.data + first * step, *x = p->b.data;
    const bool conjugate = conjugates_x(p);
    vec by_real[GROUP] = {0}, by_imag[GROUP] = {0};
    int64_t k = depth.begin;
    for (; k + LANES <= depth.end; k += LANES)
        add_products(group, a + k, step, x + k, conjugate, LANES, by_real, by_imag);
    if (k < depth.end)
        add_products(group, a + k, step, x + k, conjugate, depth.end - k, by_real, by_imag);
#pragma GCC unroll 8
    for (int i = 0; i < group; i++)
        set_y(p, first + i, vec_sum(IS_COMPLEX ? by_real[i] + vec_times_i(by_imag[i]) : by_real[i]));
}

static void by_rows(const gemm_problem *p, range rows, range depth)
{
    const gemm_problem own = *p; /* Stores to y cannot change a copy, so its fields stay in registers. */
    int64_t i = rows.begin;
    for (; i + GROUP <= rows.end; i += GROUP)
        dot_rows(GROUP, &own, i, depth);
    for (; i < rows.end; i++)
        dot_rows(1, &own, i, depth);
}

KERNEL_TABLE(gemv_kernels) = {by_columns, by_rows};
