/* y = alpha a x + beta y in one pass over a, several columns or rows at a time.
 *
 * Compiled per: type, isa. */
#include "cpu/kernels/gemv.h"

#include "cpu/kernels/gemv_sums.h"

enum { STRIP = 16384 / sizeof(scalar) }; /* Sums that stay in L1. */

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

/* sums += `group` columns from `first` on, times their elements of x. `a` points at the strip's first row. */
ALWAYS_INLINE void add_to_strip(int group, const gemm_problem *p, const scalar *a, int64_t first,
                                int64_t rows, scalar *restrict sums)
{
    const int64_t step = p->a.col_stride;
    scalar x[GROUP];
    for (int j = 0; j < group; j++)
        x[j] = conj_if(conjugates_x(p), ((const scalar *)p->b.data)[(first + j) * p->b.row_stride]);
    a += first * step;
    if (group > 1 || p->a.row_stride == 1)
        add_columns(group, a, step, x, rows, sums);
    else
        for (int64_t i = 0; i < rows; i++)
            sums[i] = mul_add(a[i * p->a.row_stride], x[0], sums[i]);
}

static void set_strip(const gemm_problem *p, int64_t first, int64_t count, const scalar *sums)
{
    const scalar alpha = scalar_of(p->alpha), beta = scalar_of(p->beta);
    const bool conjugated = is_conjugated(&p->a);
    int64_t i = 0;
    if (p->c.row_stride == 1)
        for (scalar *y = (scalar *)p->c.data + first; i < count; i += LANES) {
            const int64_t some = min_of(count - i, LANES);
            const vec s = vec_scaled(alpha, vec_conj_if(conjugated, vec_load(sums + i)));
            vec_store_first(y + i, is_zero(beta) ? s : s + vec_scaled(beta, vec_load_first(y + i, some)),
                            some);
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
            add_to_strip(GROUP, p, a, j, count, sums);
        for (; j < depth.end; j++)
            add_to_strip(1, p, a, j, count, sums);
        set_strip(p, first, count, sums);
    }
}

ALWAYS_INLINE void set_rows(int group, const gemm_problem *p, int64_t first, range depth)
{
    scalar sums[GROUP];
    dot_rows(group, (const scalar *)p->a.data + first * p->a.row_stride + depth.begin, p->a.row_stride,
             (const scalar *)p->b.data + depth.begin, conjugates_x(p), depth.end - depth.begin, sums);
    UNROLLED
    for (int i = 0; i < group; i++)
        set_y(p, first + i, sums[i]);
}

static void by_rows(const gemm_problem *p, range rows, range depth)
{
    const gemm_problem own = *p; /* Stores to y cannot change a copy, so its fields stay in registers. */
    int64_t i = rows.begin;
    for (; i + GROUP <= rows.end; i += GROUP)
        set_rows(GROUP, &own, i, depth);
    for (; i < rows.end; i++)
        set_rows(1, &own, i, depth);
}

KERNEL_TABLE(gemv_kernels) = {by_columns, by_rows};
