/* A dot product for each entry. Its lanes are summed together with those of its neighbours, so that one tree
 * of shuffles gives a whole vector of results. Compiled per: type, index, isa. */
#include "cpu/kernels/sddmm.h"

#include "cpu/kernels/tiles.h"

enum {
    BATCH = 128,        /* Entries whose unsummed lanes are kept at once. */
    PREFETCH_LINES = 48 /* Of the right operand, asked for ahead of their use. */
};

/* The row of each entry in a batch, found with no branch on a row's length. Returns the last. */
static int64_t find_rows(const csr *a, int64_t row, int64_t first, int64_t count, idx *rows)
{
    const idx *offsets = a->offsets;
    const int64_t origin = first + a->base;
    memset(rows, 0, BATCH * sizeof *rows);
    for (rows[0] = row; offsets[row + 1] - origin < count; row++)
        rows[offsets[row + 1] - origin] = row + 1;
    return row;
}

/* `vectors` is 1 if the depth fits one, else 0. */
ALWAYS_INLINE vec multiply_lanes(const scalar *x, const scalar *y, int64_t depth, bool conjugate, int vectors)
{
    if (vectors == 1)
        return vec_mul(vec_conj_if(conjugate, vec_load_first(x, depth)), vec_load_first(y, depth));
    vec even = VEC_ZERO, odd = VEC_ZERO;
    int64_t l = 0;
    for (; l + 2 * LANES <= depth; l += 2 * LANES) {
        even = vec_mul_add(vec_conj_if(conjugate, vec_load(x + l)), vec_load(y + l), even);
        odd = vec_mul_add(vec_conj_if(conjugate, vec_load(x + l + LANES)), vec_load(y + l + LANES), odd);
    }
    for (; l < depth; l += LANES) {
        const int64_t count = min_of(depth - l, LANES);
        even = vec_mul_add(vec_conj_if(conjugate, vec_load_first(x + l, count)), vec_load_first(y + l, count),
                           even);
    }
    return even + odd;
}

ALWAYS_INLINE void multiply_batch(const sddmm_problem *p, int64_t first, int64_t count, const idx *rows,
                                  bool prefetch, vec *lanes, int vectors)
{
    const idx *columns = (const idx *)p->pattern.columns + first;
    const int64_t depth = p->left.cols, left_stride = p->left.row_stride, right_stride = p->right.row_stride;
    const scalar *left = p->left.data,
                 *right = (const scalar *)p->right.data - p->pattern.base * right_stride;
    const bool conjugate = (p->left.flags ^ p->right.flags) & PLAIT_CONJUGATED;
    const int64_t lines =
        vectors == 1 ? 1 : min_of(divide_up(depth * sizeof(scalar), 64), PREFETCH_LINES / 4);
    const int64_t ahead = PREFETCH_LINES / lines, end = prefetch ? p->pattern.entries - first - ahead : 0;
    int64_t row = 0;
    for (int64_t k = 0; k < count; k++) {
        if (k < end)
            for (int64_t line = 0; line < lines; line++)
                __builtin_prefetch((const char *)(right + columns[k + ahead] * right_stride) + 64 * line);
        row = max_of(row, rows[k]);
        lanes[k] = multiply_lanes(left + row * left_stride, right + columns[k] * right_stride, depth,
                                  conjugate, vectors);
    }
}

/* Updates up to LANES entries. */
static inline void update(const sddmm_problem *p, int64_t first, int64_t count, vec sums)
{
    const scalar alpha = scalar_of(p->alpha), beta = scalar_of(p->beta);
    scalar *values = p->values;
    vec v = vec_scaled(alpha, vec_conj_if(p->right.flags & PLAIT_CONJUGATED, sums));
    if (!p->sources && !p->takes) {
        if (!is_zero(beta))
            v += vec_scaled(beta, vec_conj_if(p->conjugated, vec_load_first(values + first, count)));
        vec_store_first(values + first, vec_conj_if(p->conjugated, v), count);
        return;
    }
    scalar products[LANES];
    vec_store(products, vec_conj_if(p->conjugated, v));
    for (int64_t k = first; k < first + count; k++)
        if (!p->takes || !p->takes[k]) {
            scalar *to = values + (p->sources ? ((const idx *)p->sources)[k] : k);
            *to = blend(ONE, products[k - first], conj_if(p->conjugated, beta), to);
        }
}

static void sample(const sddmm_problem *given, range entries, int64_t row, bool prefetch)
{
    const sddmm_problem p = *given;
    idx rows[BATCH];
    vec lanes[BATCH] = {0};
    for (int64_t first = entries.begin; first < entries.end; first += BATCH) {
        const int64_t count = min_of(BATCH, entries.end - first);
        row = find_rows(&p.pattern, row, first, count, rows);
        if (p.left.cols > LANES)
            multiply_batch(&p, first, count, rows, prefetch, lanes, 0);
        else if (p.left.cols > 0)
            multiply_batch(&p, first, count, rows, prefetch, lanes, 1);
        for (int64_t k = 0; k < count; k += LANES)
            update(&p, first + k, min_of(LANES, count - k), vec_sums(lanes + k));
    }
}

KERNEL_TABLE(sddmm_kernels) = {sample};
