/* Batches of small products, read in place. A tile of c stays in registers for the whole depth, and each
 * shape of tile has its own function, which loops over members. Compiled per: type, isa. */
#include "cpu/kernels/batch.h"

#include "cpu/kernels/tile_io.h"

#define MOST_VECTORS (VEC_REGISTERS / 8)

/* A tile's place in every member. */
typedef struct tile {
    member_finder a, b, c;
    int64_t row, col, rows, depth, a_step, b_step, b_across, c_across;
    scalar alpha, beta;
    /* conj(a) b is computed as conj(a conj(b)). */
    bool conjugate_b, conjugate_sum;
    /* If it is `ahead`, the tile prefetches its part of each operand of a later member, up to the `last`. */
    int64_t ahead, last;
    range extents[3], parts[3];
} tile;

/* `vectors` is 0 for less than one. Of several, the last overlaps the one before so as to end with the rows.
 */
ALWAYS_INLINE int64_t vector_start(int v, int vectors, int64_t rows)
{
    return v > 0 && v == vectors - 1 ? rows - LANES : v * LANES;
}

ALWAYS_INLINE void load_column(vec x[], int vectors, const scalar *from, int64_t rows)
{
    if (vectors == 0)
        x[0] = vec_load_first(from, rows);
    UNROLLED
    for (int v = 0; v < vectors; v++)
        x[v] = vec_load(from + vector_start(v, vectors, rows));
}

ALWAYS_INLINE void store_column(scalar *to, const vec x[], int vectors, int64_t rows)
{
    if (vectors == 0)
        vec_store_first(to, x[0], rows);
    UNROLLED
    for (int v = 0; v < vectors; v++)
        vec_store(to + vector_start(v, vectors, rows), x[v]);
}

#define EACH_SUM(j, v) \
    UNROLLED for (int j = 0; j < cols; j++) UNROLLED for (int v = 0; v < vectors + !vectors; v++)

ALWAYS_INLINE void finish_tile(const tile *t, vec sums[][MOST_VECTORS], int vectors, int cols, scalar *c)
{
    if (!is_one(t->alpha) || (IS_COMPLEX && t->conjugate_sum)) {
        EACH_SUM(j, v)
        sums[j][v] = vec_scaled(t->alpha, vec_conj_if(t->conjugate_sum, sums[j][v]));
    }
    if (!is_zero(t->beta)) {
        vec old[MOST_VECTORS];
        EACH_SUM(j, v)
        {
            if (v == 0)
                load_column(old, vectors, c + j * t->c_across, t->rows);
            sums[j][v] += vec_scaled(t->beta, old[v]);
        }
    }
    UNROLLED
    for (int j = 0; j < cols; j++)
        store_column(c + j * t->c_across, sums[j], vectors, t->rows);
}

static __attribute__((noinline)) void prefetch_parts(const tile *t, int64_t member)
{
    member = min_of(member + t->ahead, t->last);
    prefetch_member(&t->a, member, t->parts[0]);
    prefetch_member(&t->b, member, t->parts[1]);
    prefetch_member(&t->c, member, t->parts[2]);
}

ALWAYS_INLINE void multiply_tiles(const tile *given, range members, int vectors, int cols)
{
    const tile t = *given;
    const vec i_signs = vec_of(t.conjugate_b ? make_scalar(0, (real)-0.0) : make_scalar((real)-0.0, 0));
    for (int64_t member = members.begin; member < members.end; member++) {
        if (t.ahead)
            prefetch_parts(given, member);
        const scalar *a = (scalar *)find_member(&t.a, member) + t.row;
        const scalar *b = (scalar *)find_member(&t.b, member) + t.col * t.b_across;
        vec sums[8][MOST_VECTORS], x[MOST_VECTORS];
        EACH_SUM(j, v)
        sums[j][v] = VEC_ZERO;
        for (int64_t k = t.depth; k > 0; k--, a += t.a_step, b += t.b_step) {
            load_column(x, vectors, a, t.rows);
            EACH_SUM(j, v)
            {
                sums[j][v] += x[v] * real_part(b[j * t.b_across]);
                if (IS_COMPLEX)
                    sums[j][v] += (vec)((vec_mask)vec_swap_parts(x[v]) ^ (vec_mask)i_signs) *
                                  imag_part(b[j * t.b_across]);
            }
        }
        finish_tile(&t, sums, vectors, cols,
                    (scalar *)find_member(&t.c, member) + t.row + t.col * t.c_across);
    }
}

typedef void tile_function(const tile *t, range members);

#define TILE_FUNCTION(vectors, cols)                                     \
    static void tile_##vectors##_by_##cols(const tile *t, range members) \
    {                                                                    \
        multiply_tiles(t, members, vectors, cols);                       \
    }
#define NARROW_TILES(each, vectors) each(vectors, 1) each(vectors, 2) each(vectors, 3) each(vectors, 4)
#if IS_COMPLEX
#define WIDEST_TILE(each)
#else
#define WIDEST_TILE(each) each(3, 8)
#endif
#if MOST_VECTORS == 4
#define TALL_TILES(each) each(2, 8) WIDEST_TILE(each) NARROW_TILES(each, 3) NARROW_TILES(each, 4)
#else
#define TALL_TILES(each)
#endif
#define ALL_TILES(each) \
    NARROW_TILES(each, 0) each(0, 8) NARROW_TILES(each, 1) each(1, 8) NARROW_TILES(each, 2) TALL_TILES(each)
#define TILE_ENTRY(vectors, cols) [vectors][cols] = tile_##vectors##_by_##cols,

ALL_TILES(TILE_FUNCTION)

static tile_function *const tile_functions[MOST_VECTORS + 1][9] = {ALL_TILES(TILE_ENTRY)};

/* The tile's share of each operand to prefetch, by its share of c. */
static void share_prefetching(tile *t, int64_t width, int64_t cols, double per_element)
{
    const double begin = (double)(t->row * cols + t->col * t->rows) * per_element;
    const double end = begin + (double)(width * t->rows) * per_element;
    for (int i = 0; i < 3; i++) {
        const range all = t->extents[i];
        t->parts[i] = (range){all.begin + (int64_t)(begin * (double)(all.end - all.begin)),
                              all.begin + (int64_t)(end * (double)(all.end - all.begin))};
    }
}

/* Rows are cut evenly with the taller tiles last, so that one that ends inside a vector has two or more. */
static void multiply_chunk(tile *t, int64_t rows, int64_t cols, range members)
{
    int64_t vectors = divide_up(rows, LANES);
    t->row = 0;
    for (int64_t left = divide_up(vectors, MOST_VECTORS); left > 0; left--) {
        const int64_t own = left == 1 ? vectors : vectors / left;
        tile_function *const *functions = tile_functions[rows < LANES ? 0 : own];
        t->rows = min_of(own * LANES, rows - t->row);
        for (int64_t rest = cols, width; rest > 0; rest -= width) {
            width = rest >= 8 && functions[8] ? 8 : rest == 5 ? 3 : min_of(rest, 4);
            t->col = cols - rest;
            if (t->ahead)
                share_prefetching(t, width, cols, 1 / (double)(rows * cols));
            functions[width](t, members);
        }
        t->row += t->rows;
        vectors -= own;
    }
}

/* Copies a member of a by columns. */
static void pack(const plait_view *a, const scalar *from, scalar *to)
{
    if (a->col_stride != 1) {
        for (int64_t k = 0; k < a->cols; k++)
            for (int64_t i = 0; i < a->rows; i++)
                to[k * a->rows + i] = from[i * a->row_stride + k * a->col_stride];
        return;
    }
    for (int64_t i = 0; i < a->rows; i += LANES)
        for (int64_t k = 0; k < a->cols; k += LANES) {
            const int64_t rows = min_of(LANES, a->rows - i), cols = min_of(LANES, a->cols - k);
            vec x[LANES];
            load_transposed(x, from + i * a->row_stride + k, a->row_stride, rows, cols);
            store_lines(to + k * a->rows + i, a->rows, cols, rows, x);
        }
}

/* For a c whose elements are adjacent in neither direction. Members that interleave share cache lines. */
static void multiply_strided(const batch_problem *p, const tile *t, range members)
{
    const plait_view *c = &p->c.view;
    for (int64_t member = members.begin; member < members.end; member++) {
        const scalar *a = find_member(&t->a, member), *b = find_member(&t->b, member);
        scalar *out = find_member(&t->c, member);
        for (int64_t j = 0; j < c->cols; j++)
            for (int64_t i = 0; i < c->rows; i++) {
                scalar sum = ZERO, *y = out + i * c->row_stride + j * c->col_stride;
                for (int64_t k = 0; k < t->depth; k++)
                    sum = mul_add(a[i * p->a.view.row_stride + k * t->a_step],
                                  conj_if(t->conjugate_b, b[k * t->b_step + j * t->b_across]), sum);
                *y = blend(t->alpha, conj_if(t->conjugate_sum, sum), t->beta, y);
            }
    }
}

static void multiply(const batch_problem *p, range members, void *buffer)
{
    const plait_view *a = &p->a.view, *b = &p->b.view, *c = &p->c.view;
    const member_finder given = finder_of(&p->a);
    tile t = {.a = given,
              .b = finder_of(&p->b),
              .c = finder_of(&p->c),
              .depth = a->cols,
              .a_step = a->col_stride,
              .b_step = b->row_stride,
              .b_across = b->col_stride,
              .c_across = c->col_stride,
              .alpha = scalar_of(p->alpha),
              .beta = scalar_of(p->beta),
              .conjugate_b = is_conjugated(a) != is_conjugated(b),
              .conjugate_sum = is_conjugated(a),
              .last = members.end - 1};
    if (c->row_stride != 1 && c->rows > 1) {
        multiply_strided(p, &t, members);
        return;
    }
    const bool packs = a->row_stride != 1 && a->rows > 1, repeats = !given.list && given.step == 0;
    const int64_t a_bytes = a->rows * a->cols * (int64_t)sizeof(scalar);
    const int64_t largest = max_of(a_bytes, max_of(a->rows, a->cols) * c->cols * (int64_t)sizeof(scalar));
    const int64_t chunk = max_of(1, BATCH_CHUNK_BYTES / 2 / largest);
    if (needs_prefetching(p) && a->cols > 0) {
        t.ahead = chunk;
        t.extents[0] = packs ? (range){0, 0} : extent_of(&p->a);
        t.extents[1] = extent_of(&p->b);
        t.extents[2] = extent_of(&p->c);
    }
    for (int64_t first = members.begin; first < members.end; first += chunk) {
        const range some = {first, min_of(first + chunk, members.end)};
        if (packs) {
            for (int64_t i = first; i < (repeats ? members.begin + 1 : some.end); i++) {
                if (t.ahead)
                    prefetch_member(&given, min_of(i + chunk, t.last), extent_of(&p->a));
                pack(a, find_member(&given, i), (scalar *)((char *)buffer + (i - first) * a_bytes));
            }
            t.a = (member_finder){NULL, (uintptr_t)buffer - (repeats ? 0 : first * a_bytes),
                                  repeats ? 0 : a_bytes};
            t.a_step = a->rows;
        }
        multiply_chunk(&t, c->rows, c->cols, some);
    }
}

KERNEL_TABLE(batch_gemm_kernels) = {multiply};
