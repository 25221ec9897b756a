/* Batches of small triangular solves, with vectors across the right sides. Those are turned in registers on
 * their way to a buffer and back, so one substitution serves every side, triangle and layout.
 * Compiled per: type, isa. */
#include "cpu/kernels/batch.h"

#include "cpu/kernels/tile_io.h"

#define MOST_VECTORS (VEC_REGISTERS / 8)

enum { BLOCK = 4 }; /* Rows that share each load of the solution. */

_Static_assert(MOST_VECTORS *VEC_BYTES <= BATCH_ROW_BYTES, "a row fits its buffer");

typedef struct triangle {
    const scalar *data;
    int64_t n, down, across;
    bool conjugated, unit;
} triangle;

static inline scalar element(const triangle *a, int64_t i, int64_t k)
{
    return conj_if(IS_COMPLEX && a->conjugated, a->data[i * a->down + k * a->across]);
}

/* sum - a x */
static inline vec less_product(vec sum, scalar a, vec x)
{
    sum -= real_part(a) * x;
    return IS_COMPLEX ? sum - imag_part(a) * vec_times_i(x) : sum;
}

static __attribute__((noinline, cold)) void divide_row(scalar *row, int64_t count, scalar pivot)
{
    for (int64_t j = 0; j < count; j++)
        row[j] = divide(row[j], pivot);
}

/* Solves `rows` rows from `first` on. Row i is the vectors from x[i * step]. False, with none of them
 * changed, if a pivot has no safe reciprocal; a single row is then divided instead. */
ALWAYS_INLINE bool solve_rows(const triangle *a, vec *x, int64_t step, int64_t first, int rows, int vectors)
{
    scalar inverses[BLOCK];
    vec sums[BLOCK][MOST_VECTORS];
    bool safe = true;
    UNROLLED
    for (int r = 0; r < rows; r++) {
        inverses[r] = ONE;
        if (!a->unit)
            safe &= find_reciprocal(element(a, first + r, first + r), &inverses[r]);
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[r][v] = x[(first + r) * step + v];
    }
    if (!safe && rows > 1)
        return false;
    for (int64_t k = 0; k < first; k++) {
        UNROLLED
        for (int r = 0; r < rows; r++) {
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[r][v] = less_product(sums[r][v], element(a, first + r, k), x[k * step + v]);
        }
    }
    UNROLLED
    for (int r = 0; r < rows; r++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            UNROLLED
            for (int k = 0; k < r; k++)
                sums[r][v] = less_product(sums[r][v], element(a, first + r, first + k), sums[k][v]);
            sums[r][v] = vec_scaled(safe ? inverses[r] : ONE, sums[r][v]);
            x[(first + r) * step + v] = sums[r][v];
        }
    }
    if (!safe)
        divide_row((scalar *)(x + first * step), vectors * LANES, element(a, first, first));
    return true;
}

ALWAYS_INLINE void substitute(const triangle *a, vec *x, int64_t step, int vectors)
{
    for (int64_t i = 0; i < a->n;) {
        if ((a->n - i) % BLOCK == 0 && solve_rows(a, x, step, i, BLOCK, vectors))
            i += BLOCK;
        else
            solve_rows(a, x, step, i++, 1, vectors);
    }
}

/* Some columns of the right sides, with rows in order of address. */
typedef struct sides {
    scalar *data;
    int64_t rows, cols, down, across;
} sides;

ALWAYS_INLINE void move_tile(bool in, const sides *s, vec *x, int64_t step, scalar *data, int64_t rows,
                             int64_t cols)
{
    vec t[LANES];
    if (in)
        load_transposed(t, data, s->across, cols, rows);
    UNROLLED
    for (int r = 0; r < LANES; r++) {
        if (in)
            x[r * step] = t[r];
        else
            t[r] = x[r * step];
    }
    if (!in) {
        vec_transpose(t);
        store_lines(data, s->across, cols, rows, t);
    }
}

static __attribute__((noinline)) void move_elements(bool in, const sides *s, vec *x, int64_t step)
{
    for (int64_t i = 0; i < s->rows; i++) {
        scalar *row = (scalar *)(x + i * step), *data = s->data + i * s->down;
        if (in)
            x[i * step + (s->cols - 1) / LANES] = VEC_ZERO;
        for (int64_t j = 0; j < s->cols; j++)
            memcpy(in ? &row[j] : &data[j * s->across], in ? &data[j * s->across] : &row[j], sizeof(scalar));
    }
}

/* Into the buffer, or out. */
ALWAYS_INLINE void move_sides(bool in, const sides *s, vec *x, int64_t step)
{
    if (s->down != 1 && s->across != 1) {
        move_elements(in, s, x, step);
        return;
    }
    for (int64_t j = 0; j < s->cols; j += LANES, x++) {
        const int64_t cols = min_of(LANES, s->cols - j);
        scalar *data = s->data + j * s->across;
        if (s->across == 1) {
            for (int64_t i = 0; i < s->rows; i++)
                if (in)
                    x[i * step] = vec_load_first(data + i * s->down, cols);
                else
                    vec_store_first(data + i * s->down, x[i * step], cols);
            continue;
        }
        int64_t i = 0;
        for (; cols == LANES && i + LANES <= s->rows; i += LANES)
            move_tile(in, s, x + i * step, step, data + i, LANES, LANES);
        for (; i < s->rows; i += LANES)
            move_tile(in, s, x + i * step, step, data + i, min_of(LANES, s->rows - i), cols);
    }
}

/* Some columns of some members. Each step passes over all the members, so that their short chains of
 * dependent operations overlap, and no load waits for a masked store that lies next to it. */
typedef struct chunk {
    range members;
    member_finder triangles, sides;
    int64_t offset;  /* From a member's element (0, 0) to the lowest of these columns. */
    int64_t vectors; /* In a row. */
    int64_t spacing; /* Of the members in the buffer. */
    vec *buffer;
    int64_t ahead, last; /* As far as to prefetch. */
    range triangle_bytes, side_bytes;
} chunk;

ALWAYS_INLINE void move_chunk(bool in, const chunk *c, sides s)
{
    for (int64_t i = c->members.begin; i < c->members.end; i++) {
        s.data = (scalar *)find_member(&c->sides, i) + c->offset;
        move_sides(in, &s, c->buffer + (i - c->members.begin) * c->spacing, c->vectors);
    }
}

ALWAYS_INLINE void substitute_chunk(const chunk *c, triangle a, bool upwards, int64_t first, int vectors)
{
    vec *x = c->buffer + first + (upwards ? (a.n - 1) * c->vectors : 0);
    for (int64_t i = c->members.begin; i < c->members.end; i++, x += c->spacing) {
        const int64_t later = min_of(i + c->ahead, c->last);
        if (c->ahead && first == 0) {
            prefetch_member(&c->triangles, later, c->triangle_bytes);
            prefetch_member(&c->sides, later, c->side_bytes);
        }
        a.data = find_member(&c->triangles, i);
        substitute(&a, x, upwards ? -c->vectors : c->vectors, vectors);
    }
}

static void solve_chunk(const chunk *c, const triangle *a, const sides *s, scalar alpha, bool upwards)
{
    const int64_t count = c->members.end - c->members.begin;
    if (is_zero(alpha)) {
        memset(c->buffer, 0, count * c->spacing * sizeof(vec));
    } else {
        move_chunk(true, c, *s);
        for (int64_t m = 0; !is_one(alpha) && m < count; m++)
            for (int64_t i = m * c->spacing; i < m * c->spacing + a->n * c->vectors; i++)
                c->buffer[i] = vec_scaled(alpha, c->buffer[i]);
        if (MOST_VECTORS == 4 && c->vectors == 4)
            substitute_chunk(c, *a, upwards, 0, MOST_VECTORS);
        else if (c->vectors >= 2)
            substitute_chunk(c, *a, upwards, 0, 2);
        if (c->vectors % 2)
            substitute_chunk(c, *a, upwards, c->vectors - 1, 1);
    }
    move_chunk(false, c, *s);
}

static void solve(const batch_problem *p, range members, void *buffer)
{
    const plait_view *v = &p->a.view, *b = &p->c.view;
    const bool upwards = b->row_stride < 0;
    const triangle a = {NULL, v->rows, v->row_stride, v->col_stride, is_conjugated(v), v->flags & PLAIT_UNIT};
    sides s = {NULL, b->rows, 0, upwards ? -b->row_stride : b->row_stride, b->col_stride};
    chunk c = {.triangles = finder_of(&p->a),
               .sides = finder_of(&p->c),
               .buffer = buffer,
               .last = members.end - 1,
               .spacing = round_up(a.n, LANES) * min_of(divide_up(b->cols, LANES), MOST_VECTORS),
               .triangle_bytes = extent_of(&p->a),
               .side_bytes = extent_of(&p->c)};
    const int64_t count = max_of(1, BATCH_CHUNK_BYTES / 2 / (c.spacing * VEC_BYTES));
    const bool prefetches = needs_prefetching(p);
    for (int64_t first = members.begin; first < members.end; first += count) {
        c.members = (range){first, min_of(first + count, members.end)};
        for (int64_t j = 0; j < b->cols; j += s.cols) {
            s.cols = min_of(MOST_VECTORS * LANES, b->cols - j);
            c.vectors = divide_up(s.cols, LANES);
            c.offset = (upwards ? (a.n - 1) * b->row_stride : 0) + j * s.across;
            c.ahead = prefetches && j == 0 ? 2 * count : 0;
            solve_chunk(&c, &a, &s, scalar_of(p->alpha), upwards);
        }
    }
}

KERNEL_TABLE(batch_trsm_kernels) = {solve};
