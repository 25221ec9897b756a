/* c = alpha a b + beta c: each row of c is a combination of b's rows, summed in registers.
 * Compiled per: type, index, isa. */
#include "cpu/kernels/spmm.h"

#include "cpu/kernels/tiles.h"

enum {
    /* Neighbouring rows with the same columns, as the unknowns of one node have, share each load of b. */
    MOST_TWINS = 3,
    /* Across a strip of columns. Twins' sums then fill three quarters of the registers. */
    MOST_VECTORS = VEC_REGISTERS / 4 / REALS_PER_SCALAR,
    STRIP = MOST_VECTORS * LANES,
    TILE_ROWS = 32,     /* Of c, which stay in the first cache with their entries while the strips pass. */
    PREFETCH_LINES = 64 /* Of b, asked for ahead of their use. */
};

/* Up to STRIP columns of a job. Unless they are fewer than LANES, the last vector overlaps the one before. */
typedef struct strip {
    const idx *offsets, *columns; /* `columns` and `values` are indexed by the stored offsets. */
    const scalar *values, *b;     /* And `b` by the stored columns. */
    scalar *c;
    int64_t b_stride, c_stride, width, prefetch_end;
    scalar alpha, beta;
    bool conjugate_a, conjugate_b, stream;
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

/* `vectors` is 0 for a strip narrower than one. */
ALWAYS_INLINE int64_t place_of(const strip *s, int v, int vectors)
{
    return v > 0 && v == vectors - 1 ? s->width - LANES : v * LANES;
}

ALWAYS_INLINE vec load_at(const strip *s, const scalar *row, int v, int vectors)
{
    return vectors ? vec_load(row + place_of(s, v, vectors)) : vec_load_first(row, s->width);
}

ALWAYS_INLINE void store_row(const strip *s, scalar *c, const sum *sums, int vectors)
{
    const int count = vectors ? vectors : 1;
    vec x[MOST_VECTORS];
    UNROLLED
    for (int v = 0; v < count; v++)
        x[v] = vec_scaled(s->alpha, total_of(s, sums[v]));
    if (!is_zero(s->beta)) {
        UNROLLED
        for (int v = 0; v < count; v++)
            x[v] += vec_scaled(s->beta, load_at(s, c, v, vectors));
    }
    if (!vectors) {
        vec_store_first(c, x[0], s->width);
    } else if (s->stream) {
        UNROLLED
        for (int v = 0; v < count; v++)
            vec_stream(c + v * LANES, x[v]);
    } else {
        UNROLLED
        for (int v = 0; v < count; v++)
            vec_store(c + place_of(s, v, vectors), x[v]);
    }
}

ALWAYS_INLINE void multiply_twins(const strip *s, int64_t i, int64_t begin, int64_t end, int twins,
                                  int vectors)
{
    const int count = vectors ? vectors : 1, lines = (count * VEC_BYTES + 63) / 64;
    sum sums[MOST_TWINS][MOST_VECTORS];
    UNROLLED
    for (int t = 0; t < twins; t++) {
        UNROLLED
        for (int v = 0; v < count; v++)
            sums[t][v] = (sum){{VEC_ZERO}};
    }
    for (int64_t k = begin; k < end; k++) {
        if (twins == 1 && k < s->prefetch_end) {
            const char *ahead = (const char *)(s->b + s->columns[k + PREFETCH_LINES / lines] * s->b_stride);
            UNROLLED
            for (int line = 0; line < lines; line++)
                __builtin_prefetch(ahead + 64 * line);
        }
        const scalar *row = s->b + s->columns[k] * s->b_stride;
        UNROLLED
        for (int v = 0; v < count; v++) {
            const vec x = load_at(s, row, v, vectors);
            UNROLLED
            for (int t = 0; t < twins; t++) {
                const scalar a = s->values[k + t * (end - begin)];
                sums[t][v].part[0] += real_part(a) * x;
                if (IS_COMPLEX)
                    sums[t][v].part[REALS_PER_SCALAR - 1] += imag_part(a) * x;
            }
        }
    }
    UNROLLED
    for (int t = 0; t < twins; t++)
        store_row(s, s->c + (i + t) * s->c_stride, sums[t], vectors);
}

/* Whether rows i + 1 and i + 2, of which the first starts at `end`, repeat the columns of row i. */
ALWAYS_INLINE bool has_twins(const strip *s, int64_t i, int64_t begin, int64_t end)
{
    const int64_t length = end - begin;
    return length >= 8 && s->offsets[i + 3] - end == 2 * length && s->columns[begin] == s->columns[end] &&
           s->offsets[i + 2] - end == length &&
           memcmp(s->columns + begin, s->columns + end, 2 * length * sizeof(idx)) == 0;
}

ALWAYS_INLINE void multiply_rows(const strip *given, range rows, int vectors)
{
    const strip s = *given;
    for (int64_t i = rows.begin; i < rows.end;) {
        const int64_t begin = s.offsets[i], end = s.offsets[i + 1];
        if (i + MOST_TWINS <= rows.end && has_twins(&s, i, begin, end)) {
            multiply_twins(&s, i, begin, end, MOST_TWINS, vectors);
            i += MOST_TWINS;
        } else {
            multiply_twins(&s, i++, begin, end, 1, vectors);
        }
    }
}

/* Returns how many of the `width` columns left it took. */
static int64_t multiply_strip(strip *s, range rows, int64_t width)
{
    const int64_t wanted = divide_up(width, LANES);
    const int64_t vectors = wanted >= MOST_VECTORS ? MOST_VECTORS : min_of(wanted, 4);
    s->width = min_of(width, vectors * LANES);
    if (width < LANES)
        multiply_rows(s, rows, 0);
    else if (vectors == 1)
        multiply_rows(s, rows, 1);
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

/* c = alpha tile + beta c, for a row-major tile of STRIP columns and a c with no contiguous rows. */
static void store_tile(const spmm_job *job, const scalar *tile, scalar *c, int64_t rows, int64_t cols)
{
    const scalar alpha = scalar_of(job->alpha), beta = scalar_of(job->beta);
    const int64_t down = job->c.row_stride, across = job->c.col_stride;
    const int64_t whole = down == 1 ? rows - rows % LANES : 0;
    for (int64_t j = 0; j < cols; j += LANES)
        for (int64_t i = 0; i < whole; i += LANES) {
            vec x[LANES];
            UNROLLED
            for (int r = 0; r < LANES; r++)
                x[r] = vec_load(tile + (i + r) * STRIP + j);
            vec_transpose(x);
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
            *to = blend(alpha, tile[i * STRIP + j], beta, to);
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
        .c_stride = direct ? c->row_stride : STRIP,
        .prefetch_end = job->prefetch ? a->entries - PREFETCH_LINES : 0,
        .alpha = direct ? scalar_of(job->alpha) : ONE,
        .beta = direct ? scalar_of(job->beta) : ZERO,
        .conjugate_a = job->conjugate_a,
        .conjugate_b = job->conjugate_b,
        .stream = direct && job->stream && (uintptr_t)c->data % VEC_BYTES == 0 &&
                  c->row_stride % LANES == 0 && c->cols % LANES == 0,
    };
    const int64_t height = direct && c->cols <= STRIP ? rows.end - rows.begin : TILE_ROWS;
    for (int64_t i = rows.begin; i < rows.end; i += height) {
        const range band = {i, min_of(i + height, rows.end)};
        for (int64_t j = 0; j < c->cols;) {
            scalar *corner = (scalar *)c->data + j * c->col_stride;
            s.b = (const scalar *)job->b + j - (job->b_first + a->base) * job->b_stride;
            s.offsets = (const idx *)a->offsets + i;
            s.c = direct ? corner + i * c->row_stride : tile;
            j += multiply_strip(&s, (range){0, band.end - i}, c->cols - j);
            if (!direct)
                store_tile(job, tile, corner + i * c->row_stride, band.end - i, s.width);
        }
    }
    if (s.stream)
        end_streaming();
}

KERNEL_TABLE(spmm_kernels) = {multiply};
