/* y = alpha a x + beta y from the packed layout, which spmv_packed.h describes.
 *
 * Compiled per: type, isa. */
#include "cpu/kernels/spmv_packed.h"

#include "cpu/kernels/spmv_vec.h"

enum {
    WIDTH = LINE_BYTES / sizeof(scalar),
    LINE_VECS = WIDTH / LANES,
    PIECE = DIAGONAL_LINES * WIDTH,
    PIECE_VECS = PIECE / LANES

};

#define ABSENT ((vec_mask)vec_of_real((real)-0.0))

#if VEC_BYTES == 64 && REAL_BITS == 64
#define PRESENT_LANES(values) _mm512_cmpneq_epi64_mask((__m512i)(values), (__m512i)ABSENT)
#elif VEC_BYTES == 64
#define PRESENT_LANES(values) _mm512_cmpneq_epi32_mask((__m512i)(values), (__m512i)ABSENT)
#endif

/* x in the lanes where `values` has an entry, and zero in the others. */
ALWAYS_INLINE vec where_present(vec values, vec x)
{
#ifdef PRESENT_LANES
    return INTRINSIC(_mm512_maskz_mov)(PRESENT_LANES(values), x);
#else
    return (vec)((vec_mask)x & ~((vec_mask)values == ABSENT));
#endif
}

/* sum + values x, in the lanes where `values` has an entry. */
ALWAYS_INLINE vec add_present(vec values, vec x, vec sum)
{
#if defined(PRESENT_LANES) && !IS_COMPLEX
    return INTRINSIC(_mm512_mask3_fmadd)(values, x, sum, PRESENT_LANES(values));
#else
    return vec_mul_add(values, where_present(values, x), sum);
#endif
}

/* x[j] onwards, where the lanes with no entry may lie outside x. */
static inline vec load_at_edge(vec values, const scalar *x, int64_t j, int64_t cols)
{
#ifdef PRESENT_LANES
    (void)cols;
    return INTRINSIC(_mm512_maskz_loadu)(PRESENT_LANES(values), x + j);
#elif VEC_BYTES == 32
    (void)cols;
    return INTRINSIC(_mm256_maskload)((const real *)(x + j), (__m256i)((vec_mask)values != ABSENT));
#else
    (void)values;
    scalar inside[LANES];
    for (int lane = 0; lane < LANES; lane++)
        inside[lane] = x[max_of(0, min_of(j + lane, cols - 1))];
    return vec_load(inside);
#endif
}

ALWAYS_INLINE void sum_slice(const uint16_t *columns, const scalar *values, int64_t steps, int height,
                             bool fetches, const scalar *x, scalar *sums)
{
    vec sum[MAX_HEIGHT * LINE_VECS] = {0};
    for (; steps > 0; steps--, columns += WIDTH, values += height * WIDTH) {

#pragma GCC unroll 4
        for (int h = 0; h < height && fetches; h++)
            __builtin_prefetch(values + h * WIDTH + AHEAD);
        if (fetches)
            __builtin_prefetch(columns + AHEAD);
#pragma GCC unroll 4
        for (int n = 0; n < LINE_VECS; n++) {
            const vec gathered = vec_gather(x, columns + n * LANES, 2);
#pragma GCC unroll 4
            for (int h = 0, at = n; h < height; h++, at += LINE_VECS)
                sum[at] = add_present(vec_load_once(values + at * LANES), gathered, sum[at]);
        }
    }
#pragma GCC unroll 16
    for (int at = 0; at < height * LINE_VECS; at++)
        vec_store(sums + at * LANES, sum[at]);
}

static scalar sum_long_row(const uint16_t *columns, const scalar *values, int64_t slots, const scalar *x)
{
    vec even = VEC_ZERO, odd = VEC_ZERO;
    for (int64_t k = 0; k < slots; k += LANES) {
        __builtin_prefetch(values + k + AHEAD);

        const vec gathered = vec_gather(x, columns + 2 * k, 4);
        const vec sum = add_present(vec_load_once(values + k), gathered, even);
        even = odd;
        odd = sum;
    }
    return vec_sum(even + odd);
}

/* The busy chunks of x of the next window. Slices gather in no order that the processor could foresee. */
typedef struct chunk_walk {
    const uint64_t *words;
    const scalar *x;
    uint64_t left;
    int word;
} chunk_walk;

static inline void prefetch_chunk(chunk_walk *c)
{
    while (!c->left && c->word + 1 < CHUNK_WORDS)
        c->left = c->words[++c->word];
    if (!c->left)
        return;
    const scalar *chunk = c->x + (c->word * 64 + __builtin_ctzll(c->left)) * CHUNK_COLUMNS;
    for (int k = 0; k < CHUNK_COLUMNS; k += WIDTH)
        __builtin_prefetch(chunk + k, 0, 2);
    c->left &= c->left - 1;
}

static void sum_slices(const packed *p, const window *w, const scalar *x, scalar *sums)
{
    const uint16_t *columns = p->columns + w->first_column;
    const scalar *values = (const scalar *)p->values + w->first_value + diagonal_slots(p, w),
                 *near = x + w->origin;
    /* Slices are bound by their loads, so they prefetch only what is not in the cache. */
    const bool fetches = p->is_uncached;
    chunk_walk next = {p->busy_chunks ? p->busy_chunks + (w + 1 - p->windows) * CHUNK_WORDS : NULL,
                       x + w[1].origin, 0, p->busy_chunks ? -1 : CHUNK_WORDS};
    sums[0] = ZERO;
    sums += WIDTH;
    for (const slice *s = p->slices + w->first_slice, *end = s + w->slice_count; s < end; s++) {
        const int64_t steps = s->steps, height = s->height;
        for (int64_t n = 0; fetches && n <= steps * height / 16; n++)
            prefetch_chunk(&next);
        if (height == 1)
            sum_slice(columns, values, steps, 1, fetches, near, sums);
        else if (height == 2)
            sum_slice(columns, values, steps, 2, fetches, near, sums);
        else if (height == 3)
            sum_slice(columns, values, steps, 3, fetches, near, sums);
        else if (height == 4)
            sum_slice(columns, values, steps, 4, fetches, near, sums);
        else
            *sums = sum_long_row(columns, values, steps * WIDTH, x);
        sums += max_of(height * WIDTH, 1);
        values += steps * WIDTH * max_of(height, 1);
        columns += steps * WIDTH * (height ? 1 : 2);
    }
}

ALWAYS_INLINE void add_diagonal(const scalar *values, const scalar *x, int64_t j, int64_t cols, bool at_edge,
                                vec sum[PIECE_VECS])
{
#pragma GCC unroll 16
    for (int n = 0; n < PIECE_VECS; n++, values += LANES, j += LANES) {
        if (n % LINE_VECS == 0)
            __builtin_prefetch(values + AHEAD);
        const vec value = vec_load_once(values);
        sum[n] = add_present(value, at_edge ? load_at_edge(value, x, j, cols) : vec_load(x + j), sum[n]);
    }
}

/* A window's last piece may take the places of later rows, which are as valid as any, and drops their sums.
 */
static void multiply_window(const packed *p, const window *w, const spmv_vectors *v)
{
    _Alignas(LINE_BYTES) scalar sums[WINDOW_SUMS];
    const scalar alpha = scalar_of(v->alpha), beta = scalar_of(v->beta), *x = v->x;
    const scalar *values = (const scalar *)p->values + w->first_value;
    const uint16_t *places = p->places;
    const int diagonals = w->diagonal_count;
    const int64_t cols = p->cols, end = w->first_row + w->rows;
    const bool has_slices = w->slice_count > 0, is_plain = is_one(alpha) && is_zero(beta);
    scalar *y = v->y;
    if (has_slices)
        sum_slices(p, w, x, sums);
    for (int64_t i = w->first_row; i < end; i += PIECE) {
        vec sum[PIECE_VECS];
#pragma GCC unroll 16
        for (int n = 0; n < PIECE_VECS; n++)
            sum[n] = has_slices ? vec_gather(sums, places + i + n * LANES, 2) : VEC_ZERO;
        for (int d = 0; d < diagonals; d++, values += PIECE) {
            const int64_t j = i + w->diagonals[d];
            if (__builtin_expect(j >= 0 && j <= cols - PIECE, 1))
                add_diagonal(values, x, j, cols, false, sum);
            else if (j > -PIECE && j < cols)
                add_diagonal(values, x, j, cols, true, sum);
        }
        scalar piece[PIECE], *to = is_plain && i + PIECE <= end ? y + i : piece;
#pragma GCC unroll 16
        for (int n = 0; n < PIECE_VECS; n++)
            vec_store(to + n * LANES, sum[n]);
        for (int64_t r = 0, count = min_of(PIECE, end - i); to == piece && r < count; r += LANES)
            vec_finish(alpha, vec_load(piece + r), beta, y + i + r, count - r);
    }
}

ALWAYS_INLINE void add_far_entry(uint32_t index, scalar value, const scalar *x, scalar *y)
{
    y[index / NARROW_SPAN] = mul_add(value, x[index % NARROW_SPAN], y[index / NARROW_SPAN]);
}

/* Eight at a time is nearly twice as fast as one: more misses of the cache fit in the processor's window. */
static void add_far(const packed *p, int64_t number, const spmv_vectors *v)
{
    const int64_t *starts = p->bucket_starts + number * p->buckets, span = NARROW_SPAN >> p->bucket_bits;
    const scalar alpha = scalar_of(v->alpha), *values = p->far_values, *x = v->x;
    const uint32_t *indices = p->far_indices;
    scalar *y = (scalar *)v->y + p->windows[p->panels[number].first_window].first_row;
    for (int64_t b = 0; b < p->buckets; b += span, x += NARROW_SPAN) {
        const int64_t end = starts[min_of(b + span, p->buckets)];
        int64_t k = starts[b];
        for (; k + 8 <= end; k += 8) {
            __builtin_prefetch(values + k + AHEAD);
            __builtin_prefetch(indices + k + AHEAD);
            __builtin_prefetch(x + indices[k] % NARROW_SPAN + AHEAD);
            __builtin_prefetch(x + indices[k + 4] % NARROW_SPAN + AHEAD);
#pragma GCC unroll 8
            for (int n = 0; n < 8; n++)
                add_far_entry(indices[k + n], scaled(alpha, values[k + n]), x, y);
        }
#pragma GCC unroll 1
        for (; k < end; k++)
            add_far_entry(indices[k], scaled(alpha, values[k]), x, y);
    }
}

static void multiply_panel(const packed *p, int64_t number, bool backwards, const spmv_vectors *v)
{
    const int64_t first = p->panels[number].first_window, end = p->panels[number + 1].first_window;
    for (int64_t n = 0; n < end - first; n++)
        multiply_window(p, p->windows + (backwards && !p->is_uncached ? end - 1 - n : first + n), v);
    if (p->bucket_starts)
        add_far(p, number, v);
}

KERNEL_TABLE(spmv_packed_kernels) = {multiply_panel};
