/* A triangular solve or product with one right side. Rows go in groups: a group's own small triangle in
 * scalars, and the rest along a's lines in vectors. conj(a) x is computed as conj(a conj(x)).
 *
 * Compiled per: type, isa. */
#include "cpu/kernels/gemv_sums.h"
#include "cpu/kernels/trsm.h"

typedef struct sweep {
    const scalar *a;
    int64_t down, across, n;
    bool upper, unit, multiply;
    scalar *x;    /* The right side, which a solve replaces. */
    scalar *sums; /* What other groups add to each row. A product's result replaces it. */
} sweep;

/* The group's rows run from `corner` on in the direction `way`. x gets their factors in order of address. */
ALWAYS_INLINE void finish_group(int group, const sweep *s, int64_t corner, int way, scalar *x)
{
    const scalar *a = s->a + corner * (s->down + s->across);
    const int64_t down = way * s->down, across = way * s->across;
    scalar known[GROUP];
    UNROLLED
    for (int i = 0; i < group; i++, a += down) {
        const int64_t row = corner + way * i;
        scalar sum = s->sums[row], inverse;
        UNROLLED
        for (int j = 0; j < i; j++)
            sum = mul_add(a[j * across], known[j], sum);
        known[i] = s->x[row];
        if (s->multiply) {
            s->sums[row] = add(sum, s->unit ? known[i] : scaled(a[i * across], known[i]));
        } else {
            known[i] = sub(known[i], sum);
            if (!s->unit)
                known[i] = __builtin_expect(find_reciprocal(a[i * across], &inverse), true)
                               ? scaled(inverse, known[i])
                               : divide(known[i], a[i * across]);
            s->x[row] = known[i];
        }
    }
    UNROLLED
    for (int i = 0; i < group; i++)
        x[i] = way > 0 ? known[i] : known[group - 1 - i];
}

ALWAYS_INLINE void take_group(int group, const sweep *s, int64_t done)
{
    const int64_t rest = s->n - done - group, first = s->upper ? rest : done;
    const int64_t earlier = s->upper ? first + group : 0, later = s->upper ? 0 : first + group;
    scalar x[GROUP];
    if (s->down != 1)
        dot_rows(group, s->a + first * s->down + earlier, s->down, s->x + earlier, false, done,
                 s->sums + first);
    finish_group(group, s, s->upper ? first + group - 1 : first, s->upper ? -1 : 1, x);
    if (s->down == 1)
        add_columns(group, s->a + later + first * s->across, s->across, x, rest, s->sums + later);
}

static void apply(const trsm_problem *p, int64_t col)
{
    _Alignas(VEC_BYTES) scalar x[VECTOR_LEAF], sums[VECTOR_LEAF + LANES];
    const sweep s = {p->a.data,
                     p->a.row_stride,
                     p->a.col_stride,
                     p->a.rows,
                     p->a.flags & PLAIT_UPPER,
                     p->a.flags & PLAIT_UNIT,
                     p->multiply,
                     x,
                     sums};
    const bool conjugated = IS_COMPLEX && is_conjugated(&p->a);
    const scalar alpha = scalar_of(p->alpha), before = p->multiply ? ONE : alpha,
                 after = p->multiply ? alpha : ONE;
    scalar *b = (scalar *)p->b.data + col * p->b.col_stride;
    for (int64_t i = 0; i < s.n; i++)
        x[i] = conj_if(conjugated, scaled(before, b[i * p->b.row_stride]));
    memset(sums, 0, (s.n + LANES) * sizeof(scalar));
    /* Rows too few for a group go where their lines are short. */
    for (int64_t done = 0; done < s.n;)
        if (s.down == 1 ? s.n - done >= GROUP : (s.n - done) % GROUP == 0) {
            take_group(GROUP, &s, done);
            done += GROUP;
        } else {
            take_group(1, &s, done++);
        }
    const scalar *result = p->multiply ? sums : x;
    for (int64_t i = 0; i < s.n; i++)
        b[i * p->b.row_stride] = scaled(after, conj_if(conjugated, result[i]));
}

KERNEL_TABLE(trsm_vector_kernels) = {apply};
