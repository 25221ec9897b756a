/* c = alpha a b + beta c: each row of c is a combination of b's rows, summed in registers.
 * Compiled per: type, index, isa. */
#include "cpu/kernels/spmm.h"

#include "cpu/kernels/tile_io.h"

enum {
    /* Neighbouring rows with the same columns, as the unknowns of one node have, share each load of b. */
    MOST_TWINS = 3,
    /* Across a strip of columns. Twins' sums then fill three quarters of the registers. */
    MOST_VECTORS = VEC_REGISTERS / 4 / REALS_PER_SCALAR,
    STRIP = MOST_VECTORS * LANES,
    TILE_ROWS = 48, /* Of c, which stay in the first cache with their entries while the strips pass. */
    /* How many entries ahead their own lines, and the rows of b that they select, are asked for. Most rows
     * come from a cache, so it takes this many to keep a few dozen misses under way. */
    ENTRIES_AHEAD = 768,
    NARROW_AHEAD = 256,
    WIDE_AHEAD = 40
};

/* Some columns of a job. Unless they are fewer than LANES, the last vector overlaps the one before. */
typedef struct strip {
    const idx *offsets, *columns; /* `columns` and `values` are indexed by the stored offsets. */
    const scalar *values, *b;     /* And `b` by the stored columns. */
    scalar *c;
    int64_t b_stride, c_stride, width;
    scalar alpha, beta;
    bool conjugate_a, conjugate_b, updates, seeks_twins, prefetch, stream;
} strip;

/* A complex sum keeps re(a) b and im(a) b apart, so that its loop has no shuffles and no conjugates. */
typedef struct sum {
    vec part[REALS_PER_SCALAR];
} sum;

ALWAYS_INLINE vec total_of(const strip *s, sum x)
{
    if (!IS_COMPLEX)
        return x.part[0];
    const vec turned = vec_times_i(x.part[REALS_PER_SCALAR - 1]);
    return vec_conj_if(s->conjugate_b,
                       s->conjugate_a != s->conjugate_b ? x.part[0] - turned : x.part[0] + turned);
}

/* A strip narrower than one vector has one of these for its number of vectors. Masked lanes that reach into
 * the next cache line cost as much as real ones, so it is worth having the narrowest access. */
enum { PART = 0, HALF = -1, QUARTER = -2 };

/* For the same reason, this is added to the number of vectors if the last is a quarter at most. */
enum { SHORT_TAIL = 64 };

ALWAYS_INLINE int count_of(int vectors)
{
    return vectors > 0 ? vectors % SHORT_TAIL : 1;
}

ALWAYS_INLINE bool is_short_tail(int v, int vectors)
{
    return v == vectors - SHORT_TAIL - 1;
}

ALWAYS_INLINE int64_t place_of(const strip *s, int v, int vectors)
{
    return v > 0 && v == vectors - 1 ? s->width - LANES : v * LANES;
}

ALWAYS_INLINE vec load_at(const strip *s, const scalar *row, int v, int vectors)
{
    if (is_short_tail(v, vectors))
        return vec_load_within(row + v * LANES, s->width - v * LANES, VEC_BYTES / 4);
    if (vectors > 0)
        return vec_load(row + place_of(s, v, vectors));
    return vec_load_within(row, s->width, VEC_BYTES >> -vectors);
}

ALWAYS_INLINE void store_row(const strip *s, scalar *c, const sum *sums, int vectors)
{
    const int count = count_of(vectors);
    vec x[2 * MOST_VECTORS];
    UNROLLED
    for (int v = 0; v < count; v++)
        x[v] = vec_scaled(s->alpha, total_of(s, sums[v]));
    if (s->updates) {
        UNROLLED
        for (int v = 0; v < count; v++)
            x[v] += vec_scaled(s->beta, load_at(s, c, v, vectors));
    }
    if (vectors <= 0) {
        vec_store_within(c, x[0], s->width, VEC_BYTES >> -vectors);
    } else if (s->stream && vectors < SHORT_TAIL) {
        UNROLLED
        for (int v = 0; v < count; v++)
            vec_stream(c + v * LANES, x[v]);
    } else {
        UNROLLED
        for (int v = 0; v < count; v++)
            if (is_short_tail(v, vectors))
                vec_store_within(c + v * LANES, x[v], s->width - v * LANES, VEC_BYTES / 4);
            else
                vec_store(c + place_of(s, v, vectors), x[v]);
    }
}

/* Keeps the compiler from loading x again for each of its uses. */
ALWAYS_INLINE vec in_register(vec x)
{
#ifdef __x86_64__
    __asm__("" : "+v"(x));
#endif
    return x;
}

ALWAYS_INLINE void prefetch_entries(const strip *s, int64_t k)
{
    __builtin_prefetch(s->columns + k + ENTRIES_AHEAD);
    __builtin_prefetch(s->values + k + ENTRIES_AHEAD);
}

ALWAYS_INLINE int lines_of(int vectors)
{
    return (count_of(vectors) * VEC_BYTES + 63) / 64;
}

ALWAYS_INLINE void prefetch_row(const strip *s, int64_t row, int vectors)
{
    const int lines = lines_of(vectors);
    UNROLLED
    for (int line = 0; line < lines; line++)
        __builtin_prefetch((const char *)(s->b + row * s->b_stride) + 64 * line);
}

/* Adds the terms of entry k, and of its twins that lie `length` apart, to their sums. */
ALWAYS_INLINE void add_terms(const strip *s, int64_t k, int64_t length, int twins, int vectors, sum *sums)
{
    const scalar *row = s->b + s->columns[k] * s->b_stride;
    const int count = count_of(vectors);
    UNROLLED
    for (int v = 0; v < count; v++) {
        const vec x = twins > 1 ? in_register(load_at(s, row, v, vectors)) : load_at(s, row, v, vectors);
        UNROLLED
        for (int t = 0; t < twins; t++) {
            const scalar a = s->values[k + t * length];
            sums[t * MOST_VECTORS + v].part[0] += real_part(a) * x;
            if (IS_COMPLEX)
                sums[t * MOST_VECTORS + v].part[REALS_PER_SCALAR - 1] += imag_part(a) * x;
        }
    }
}

/* Row i and its twins, of which there may be none. */
ALWAYS_INLINE void multiply_twins(const strip *s, int64_t i, int twins, int vectors, bool prefetch)
{
    const int64_t begin = s->offsets[i], end = s->offsets[i + 1];
    /* Twins look a whole number of their likes ahead, and so see each column there once. */
    const int64_t ahead =
        twins == 1 ? WIDE_AHEAD : min_of((vectors > 2 ? 1 : 4) * twins * (end - begin), ENTRIES_AHEAD);
    sum sums[MOST_TWINS * MOST_VECTORS] = {0};
    for (int64_t k = begin; k < end; k++) {
        if (prefetch || twins > 1)
            prefetch_entries(s, begin + (k - begin) * twins);
        /* Of neighbouring columns, as in a stencil, earlier rows have had all but the last. */
        if (prefetch && (twins > 1 || s->columns[k + ahead + 1] != s->columns[k + ahead] + 1))
            prefetch_row(s, s->columns[k + ahead], vectors);
        add_terms(s, k, end - begin, twins, vectors, sums);
    }
    UNROLLED
    for (int t = 0; t < twins; t++)
        store_row(s, s->c + (i + t) * s->c_stride, sums + t * MOST_VECTORS, vectors);
}

ALWAYS_INLINE void add_narrow(const strip *s, int64_t k, int vectors, bool prefetch, sum *sums)
{
    if (prefetch)
        prefetch_row(s, s->columns[k + NARROW_AHEAD / lines_of(vectors)], vectors);
    add_terms(s, k, 0, 1, vectors, sums);
}

/* A narrow row would wait for each sum and for the loop's branch, so it has two sums and takes four entries a
 * turn. */
ALWAYS_INLINE void multiply_narrow(const strip *s, int64_t i, int vectors, bool prefetch)
{
    const int64_t end = s->offsets[i + 1];
    const int parts = count_of(vectors) * REALS_PER_SCALAR;
    sum sums[2][MOST_VECTORS] = {0};
    int64_t k = s->offsets[i];
    for (; k + 4 <= end; k += 4) {
        if (prefetch)
            prefetch_entries(s, k);
        UNROLLED
        for (int u = 0; u < 4; u++)
            add_narrow(s, k + u, vectors, prefetch, sums[u % 2]);
    }
    if (prefetch)
        prefetch_entries(s, k);
    UNROLLED
    for (int u = 0; u < 3; u++) {
        if (k + u >= end)
            break;
        add_narrow(s, k + u, vectors, prefetch, sums[u % 2]);
    }
    UNROLLED
    for (int n = 0; n < parts; n++)
        sums[0][n / REALS_PER_SCALAR].part[n % REALS_PER_SCALAR] +=
            sums[1][n / REALS_PER_SCALAR].part[n % REALS_PER_SCALAR];
    store_row(s, s->c + i * s->c_stride, sums[0], vectors);
}

ALWAYS_INLINE void multiply_row(const strip *s, int64_t i, int vectors, bool prefetch)
{
    if (count_of(vectors) * REALS_PER_SCALAR <= VEC_REGISTERS / 8)
        multiply_narrow(s, i, vectors, prefetch);
    else
        multiply_twins(s, i, 1, vectors, prefetch);
}

/* Whether the two rows after row i lie before row `end` and repeat its columns. */
static inline bool has_twins(const idx *offsets, const idx *columns, int64_t i, int64_t end)
{
    const int64_t begin = offsets[i], length = offsets[i + 1] - begin;
    return i + MOST_TWINS <= end && offsets[i + 2] - begin == 2 * length &&
           offsets[i + 3] - begin == 3 * length &&
           memcmp(columns + begin, columns + begin + length, 2 * length * sizeof(idx)) == 0;
}

ALWAYS_INLINE void multiply_rows(const strip *given, int64_t rows, int vectors)
{
    const strip s = *given;
    if (count_of(vectors) <= MOST_VECTORS && !s.prefetch && !s.seeks_twins) {
        for (int64_t i = 0; i < rows; i++)
            multiply_row(&s, i, vectors, false);
        return;
    }
    for (int64_t i = 0; i < rows; i++) {
        if (count_of(vectors) <= MOST_VECTORS && s.seeks_twins && has_twins(s.offsets, s.columns, i, rows)) {
            multiply_twins(&s, i, MOST_TWINS, vectors, s.prefetch);
            i += MOST_TWINS - 1;
        } else {
            multiply_row(&s, i, vectors, s.prefetch);
        }
    }
}

/* Returns how many of the `width` columns left it took. */
__attribute__((noinline)) static int64_t multiply_strip(strip *s, int64_t rows, int64_t width)
{
    const int64_t wanted = divide_up(width, LANES);
    /* With no twins there are registers for a double strip, whose longer runs the hardware prefetches better.
     */
    const bool doubles = wanted >= 2 * MOST_VECTORS && s->c_stride > STRIP && !s->seeks_twins && s->prefetch;
    const int64_t vectors = doubles                  ? 2 * MOST_VECTORS
                            : wanted >= MOST_VECTORS ? MOST_VECTORS
                                                     : min_of(wanted, 4);
    s->width = min_of(width, vectors * LANES);
    if (VEC_BYTES == 64 && width <= LANES / 4)
        multiply_rows(s, rows, QUARTER);
    else if (VEC_BYTES == 64 && width <= LANES / 2)
        multiply_rows(s, rows, HALF);
    else if (width < LANES)
        multiply_rows(s, rows, PART);
    else if (vectors == 1)
        multiply_rows(s, rows, 1);
    else if (VEC_BYTES == 64 && vectors == 2 && s->width <= LANES + LANES / 4)
        multiply_rows(s, rows, SHORT_TAIL + 2);
    else if (VEC_BYTES == 64 && vectors == 3 && s->width <= 2 * LANES + LANES / 4)
        multiply_rows(s, rows, SHORT_TAIL + 3);
    else if (doubles)
        multiply_rows(s, rows, 2 * MOST_VECTORS);
    else if (vectors == MOST_VECTORS)
        multiply_rows(s, rows, MOST_VECTORS);
    else if (MOST_VECTORS > 2 && vectors == 2)
        multiply_rows(s, rows, 2);
    else if (MOST_VECTORS > 3 && vectors == 3)
        multiply_rows(s, rows, 3);
    else if (MOST_VECTORS > 4)
        multiply_rows(s, rows, 4);
    return s->width;
}

/* c = alpha tile + beta c, from the tile that a strip has filled to a c with no contiguous rows. */
static void store_tile(const spmm_job *job, const strip *s, scalar *c, int64_t rows)
{
    const scalar alpha = scalar_of(job->alpha), beta = scalar_of(job->beta);
    const int64_t down = job->c.row_stride, across = job->c.col_stride;
    const scalar *tile = s->c;
    const int64_t stride = s->c_stride, cols = s->width, whole = down == 1 ? rows - rows % LANES : 0;
    for (int64_t j = 0; j < cols; j += LANES)
        for (int64_t i = 0; i < whole; i += LANES) {
            vec x[LANES];
            load_transposed(x, tile + i * stride + j, stride, LANES, LANES);
            UNROLLED
            for (int r = 0; r < LANES; r++)
                if (j + r < cols) {
                    scalar *to = c + i + (j + r) * across;
                    const vec product = vec_scaled(alpha, x[r]);
                    vec_store(to, is_zero(beta) ? product : product + vec_scaled(beta, vec_load(to)));
                }
        }
    for (int64_t i = whole; i < rows; i++)
        for (int64_t j = 0; j < cols; j++) {
            scalar *to = c + i * down + j * across;
            *to = blend(alpha, tile[i * stride + j], beta, to);
        }
}

static void multiply(const spmm_job *job, range rows)
{
    const csr *a = &job->a;
    const plait_view *c = &job->c;
    const bool direct = c->col_stride == 1;
    _Alignas(64) scalar tile[TILE_ROWS * STRIP];
    strip s = {
        .offsets = a->offsets,
        .columns = (const idx *)a->columns - a->base,
        .values = (const scalar *)a->values - a->base,
        .b_stride = job->b_stride,
        .c_stride = direct ? c->row_stride : min_of(STRIP, round_up(c->cols, LANES)),
        .alpha = direct ? scalar_of(job->alpha) : ONE,
        .beta = scalar_of(job->beta),
        .updates = direct && !is_known(job->beta, 0),
        .conjugate_a = job->conjugate_a,
        .conjugate_b = job->conjugate_b,
        .stream = direct && job->stream && (uintptr_t)c->data % VEC_BYTES == 0 &&
                  c->row_stride % LANES == 0 && c->cols % LANES == 0,
    };
    const int64_t height = direct && c->cols <= STRIP && !job->prefetch ? rows.end - rows.begin : TILE_ROWS;
    if (!direct)
        memset(tile, 0, TILE_ROWS * s.c_stride * sizeof *tile);
    const idx *offsets = a->offsets;
    for (int64_t middle = (rows.begin + rows.end) / 2, i = middle; i < min_of(middle + MOST_TWINS, rows.end);
         i++)
        s.seeks_twins |= offsets[i + 1] > offsets[i] && has_twins(offsets, s.columns, i, rows.end);
    for (int64_t i = rows.begin, count; i < rows.end; i += count) {
        count = min_of(height, rows.end - i);
        s.offsets = offsets + i;
        s.prefetch = job->prefetch && offsets[i + count] < a->entries - ENTRIES_AHEAD;
        for (int64_t j = 0; j < c->cols;) {
            scalar *corner = (scalar *)c->data + i * c->row_stride + j * c->col_stride;
            s.b = (const scalar *)job->b + j - (job->b_first + a->base) * job->b_stride;
            s.c = direct ? corner : tile;
            j += multiply_strip(&s, count, c->cols - j);
            if (!direct)
                store_tile(job, &s, corner, count);
        }
    }
    if (s.stream)
        end_streaming();
}

KERNEL_TABLE(spmm_kernels) = {multiply};
