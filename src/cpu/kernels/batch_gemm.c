/* Batches of small products, read in place. A tile of c stays in registers for the whole depth, and each
 * shape of tile has its own function, which loops over members. Compiled per: type, isa. */
#include "cpu/kernels/batch.h"

#include "cpu/kernels/tile_io.h"

#define MOST_VECTORS (VEC_REGISTERS == 32 ? 4 : IS_COMPLEX ? 2 : 3)

enum {
    MOST_COLS = 8,
    CACHED_BYTES = 4 << 20,                    /* Of one operand, for each thread. */
    TALL_ELEMENTS = (1 << 20) / sizeof(scalar) /* An a with more comes from beyond L2. */
};

/* `count` tiles side by side, at the same place in every member. */
typedef struct tiles {
    member_finder a, b, c;
    int64_t row, col, rows, count;
    int64_t depth, a_step, b_step, b_across, c_across;
    scalar alpha, beta;
    /* conj(a) b is computed as conj(a conj(b)). */
    bool conjugate_b, conjugate_sum;
    /* Each step of the depth prefetches `pace` bytes further into the operands of a later member. */
    member_finder later[3];
    int64_t ahead, last, pace, prefetched;
    int64_t rewind; /* Unless zero, it is a's later rows that are prefetched, and each tile starts again a
                       line further on. */
} tiles;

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

ALWAYS_INLINE void finish_tile(const tiles *t, vec sums[][MOST_VECTORS], int vectors, int cols, scalar *c)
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
    for (int j = 0; j < cols; j++, c += t->c_across)
        store_column(c, sums[j], vectors, t->rows);
}

/* i x, or -i x. */
ALWAYS_INLINE vec turned(vec x, bool backwards)
{
    const scalar signs = backwards ? make_scalar(0, (real)-0.0) : make_scalar((real)-0.0, 0);
    return (vec)((vec_mask)vec_swap_parts(x) ^ (vec_mask)vec_of(signs));
}

ALWAYS_INLINE void multiply_member(const tiles *t, int64_t member, int vectors, int cols)
{
    const scalar *a_start = (scalar *)find_member(&t->a, member) + t->row;
    const scalar *b_start = (scalar *)find_member(&t->b, member) + t->col * t->b_across;
    scalar *c = (scalar *)find_member(&t->c, member) + t->row + t->col * t->c_across;
    const int64_t later = min_of(member + t->ahead, t->last);
    const char *coming[] = {find_member(&t->later[0], later), find_member(&t->later[1], later),
                            find_member(&t->later[2], later)};
    int64_t at = t->prefetched;
    for (int64_t n = t->count; n > 0; n--, b_start += cols * t->b_across, c += cols * t->c_across) {
        const scalar *a = a_start, *b = b_start;
        vec sums[MOST_COLS][MOST_VECTORS], x[MOST_VECTORS];
        EACH_SUM(j, v)
        sums[j][v] = VEC_ZERO;
        for (int64_t k = t->depth; k > 0; k--, a += t->a_step, b += t->b_step, at += t->pace) {
            UNROLLED
            for (int i = 0; i < 3; i++)
                __builtin_prefetch(coming[i] + at);
            load_column(x, vectors, a, t->rows);
            EACH_SUM(j, v)
            {
                const scalar *y = b + j * t->b_across;
                sums[j][v] += x[v] * real_part(*y);
                if (IS_COMPLEX)
                    sums[j][v] += turned(x[v], t->conjugate_b) * imag_part(*y);
            }
        }
        at -= t->rewind;
        finish_tile(t, sums, vectors, cols, c);
    }
}

ALWAYS_INLINE void multiply_members(const tiles t, range members, int vectors, int cols)
{
    for (int64_t member = members.begin; member < members.end; member++)
        multiply_member(&t, member, vectors, cols);
}

typedef void tile_function(const tiles *restrict t, range members);

/* clang-format off */
#define TILE_FUNCTION(vectors, cols)                                               \
    static void tile_##vectors##_by_##cols(const tiles *restrict t, range members) \
    {                                                                              \
        multiply_members(*t, members, vectors, cols);                              \
    }
#define TILE_ENTRY(vectors, cols) [vectors][cols] = tile_##vectors##_by_##cols,
#define UP_TO_4(each, vectors) each(vectors, 1) each(vectors, 2) each(vectors, 3) each(vectors, 4)
#define UP_TO_6(each, vectors) UP_TO_4(each, vectors) each(vectors, 5) each(vectors, 6)
#define UP_TO_8(each, vectors) UP_TO_6(each, vectors) each(vectors, 7) each(vectors, 8)

/* As wide as the registers allow. */
#if MOST_VECTORS == 2
#define ALL_TILES(each) UP_TO_4(each, 0) UP_TO_4(each, 1) UP_TO_4(each, 2)
static const int widest[] = {4, 4, 4};
#elif MOST_VECTORS == 3
#define ALL_TILES(each) UP_TO_4(each, 0) UP_TO_6(each, 1) UP_TO_6(each, 2) UP_TO_4(each, 3)
static const int widest[] = {4, 6, 6, 4};
#elif IS_COMPLEX || VEC_BYTES == 16
#define ALL_TILES(each) UP_TO_8(each, 0) UP_TO_8(each, 1) UP_TO_6(each, 2) UP_TO_4(each, 3) UP_TO_4(each, 4)
static const int widest[] = {8, 8, 6, 4, 4};
#else
#define ALL_TILES(each) UP_TO_8(each, 0) UP_TO_8(each, 1) UP_TO_8(each, 2) UP_TO_8(each, 3) UP_TO_4(each, 4)
static const int widest[] = {8, 8, 8, 8, 4};
#endif

ALL_TILES(TILE_FUNCTION)

static tile_function *const tile_functions[MOST_VECTORS + 1][MOST_COLS + 1] = {ALL_TILES(TILE_ENTRY)};
/* clang-format on */

/* Constant divisors spare a division. */
static inline int64_t tiles_across(int64_t cols, int width)
{
    return width == 8 ? divide_up(cols, 8) : width == 6 ? divide_up(cols, 6) : divide_up(cols, 4);
}

/* Rows are cut evenly with the taller tiles last, so that one that ends inside a vector has two or more.
 * Columns are cut evenly too, into tiles of at most two widths. */
static void multiply_chunk(tiles *t, int64_t rows, int64_t cols, range members)
{
    int64_t vectors = divide_up(rows, LANES);
    t->row = t->prefetched = 0;
    for (int64_t left = divide_up(vectors, MOST_VECTORS); left > 0; left--) {
        const int64_t own = left == 1 ? vectors : vectors / left, height = rows < LANES ? 0 : own;
        const int64_t count = tiles_across(cols, widest[height]), width = count == 1 ? cols : cols / count,
                      wider = cols - width * count;
        t->rows = min_of(own * LANES, rows - t->row);
        if (t->rewind)
            t->prefetched = t->row * (int64_t)sizeof(scalar);
        for (int extra = 0; extra <= (wider > 0); extra++) {
            t->col = extra ? (count - wider) * width : 0;
            t->count = extra ? wider : count - wider;
            tile_functions[height][width + extra](t, members);
            t->prefetched += t->count * (t->depth * t->pace - t->rewind);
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
static void multiply_strided(const batch_problem *p, const tiles *t, range members)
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

/* An initializer would clear the whole first, which takes as long as a tiny product. */
static void describe(const batch_problem *p, tiles *t)
{
    const plait_view *a = &p->a.view, *b = &p->b.view;
    t->a = finder_of(&p->a);
    t->b = finder_of(&p->b);
    t->c = finder_of(&p->c);
    t->depth = a->cols;
    t->a_step = a->col_stride;
    t->b_step = b->row_stride;
    t->b_across = b->col_stride;
    t->c_across = p->c.view.col_stride;
    t->alpha = scalar_of(p->alpha);
    t->beta = scalar_of(p->beta);
    t->conjugate_b = is_conjugated(a) != is_conjugated(b);
    t->conjugate_sum = is_conjugated(a);
}

/* The hardware does not follow so many long columns at once. c's are fetched too if they lie as a's do. */
static void prefetch_later_rows(int64_t cols, tiles *t)
{
    enum { AHEAD_BYTES = 1024, LINE_BYTES = 64 };
    t->later[0] = t->later[1] = t->a;
    t->later[2] = t->c_across == t->a_step && cols >= t->depth ? t->c : t->a;
    t->later[0].start += AHEAD_BYTES;
    t->later[1].start += AHEAD_BYTES + 2 * LINE_BYTES;
    t->later[2].start += AHEAD_BYTES;
    t->pace = t->a_step * (int64_t)sizeof(scalar);
    t->rewind = t->depth * t->pace - LINE_BYTES;
}

/* Gives the number of members in a chunk. A lone member has no successor to fetch. */
static int64_t plan_prefetches(const batch_problem *p, range members, tiles *t)
{
    const plait_view *a = &p->a.view, *c = &p->c.view;
    t->last = members.end - 1;
    t->ahead = t->pace = t->rewind = 0;
    if (members.begin == t->last && a->row_stride == 1 && a->rows * a->cols > TALL_ELEMENTS) {
        prefetch_later_rows(c->cols, t);
        return 1;
    }
    if (members.begin == t->last) {
        t->later[0] = t->later[1] = t->later[2] = (member_finder){NULL, (uintptr_t)t, 0};
        return 1;
    }
    const int64_t largest =
        max_of(a->rows * a->cols, max_of(a->rows, a->cols) * c->cols) * (int64_t)sizeof(scalar);
    const int64_t vectors = divide_up(c->rows, LANES);
    const int64_t steps = divide_up(vectors, MOST_VECTORS) *
                          tiles_across(c->cols, widest[min_of(vectors, MOST_VECTORS)]) * a->cols;
    t->later[0] = lowest_of(&p->a);
    t->later[1] = lowest_of(&p->b);
    t->later[2] = lowest_of(&p->c);
    t->ahead = divide_up(PREFETCH_BYTES, largest);
    t->pace = min_of(64, divide_up(largest, max_of(steps, 1)));
    /* In a chunk of members that are several tiles high, the prefetches fall behind the memory. */
    if (vectors > MOST_VECTORS && members.end - members.begin > CACHED_BYTES / max_of(largest, 1))
        return 1;
    return max_of(1, BATCH_CHUNK_BYTES / largest);
}

static void multiply(const batch_problem *p, range members, void *buffer)
{
    const plait_view *a = &p->a.view, *c = &p->c.view;
    tiles t;
    describe(p, &t);
    if (c->row_stride != 1 && c->rows > 1) {
        multiply_strided(p, &t, members);
        return;
    }
    const member_finder given = finder_of(&p->a);
    const bool packs = a->row_stride != 1 && a->rows > 1, repeats = !given.list && given.step == 0;
    const int64_t a_bytes = a->rows * a->cols * (int64_t)sizeof(scalar);
    const int64_t chunk = plan_prefetches(p, members, &t);
    for (int64_t first = members.begin; first < members.end; first += chunk) {
        const range some = {first, min_of(first + chunk, members.end)};
        if (packs) {
            for (int64_t i = first; i < (repeats ? members.begin + 1 : some.end); i++) {
                pack(a, find_member(&given, i), (scalar *)((char *)buffer + (i - first) * a_bytes));
            }
            t.a = (member_finder){NULL, (uintptr_t)buffer - (repeats ? 0 : first * a_bytes),
                                  repeats ? 0 : a_bytes};
            t.a_step = a->rows;
            t.ahead = max_of(t.ahead, chunk);
        }
        multiply_chunk(&t, c->rows, c->cols, some);
    }
}

KERNEL_TABLE(batch_gemm_kernels) = {multiply};
