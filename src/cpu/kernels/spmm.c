/* c = alpha a b + beta c, cut into strips of columns that fit the registers. Compiled per: type, index, isa.
 */
#include "cpu/kernels/spmm.h"

#include "cpu/kernels/spmm_strip.h"

enum {
    TILE_COLS = TWIN_VECTORS * LANES,
    TILE_ROWS = 48, /* Of c, which stay in the first cache with their entries while the strips pass. */
    LONG_RUN = 1024 /* Bytes of a strip, several of which the hardware prefetches better by itself. */
};

typedef void strip_function(const strip *s, int64_t rows);

/* Each width has a function of its own, which leaves it all the registers. */
#define STRIP_FUNCTION(name, vectors)              \
    static void name(const strip *s, int64_t rows) \
    {                                              \
        if (count_of(vectors) <= MOST_VECTORS)     \
            multiply_rows(s, rows, vectors);       \
    }

STRIP_FUNCTION(strip_quarter, QUARTER)
STRIP_FUNCTION(strip_half, HALF)
STRIP_FUNCTION(strip_part, PART)
STRIP_FUNCTION(strip_1, 1)
STRIP_FUNCTION(strip_2, 2)
STRIP_FUNCTION(strip_2_short, SHORT_TAIL + 2)
STRIP_FUNCTION(strip_3, 3)
STRIP_FUNCTION(strip_3_short, SHORT_TAIL + 3)
STRIP_FUNCTION(strip_4, 4)
STRIP_FUNCTION(strip_5, 5)
STRIP_FUNCTION(strip_6, 6)
STRIP_FUNCTION(strip_8, 8)
STRIP_FUNCTION(strip_16, 16)

static strip_function *function_for(int64_t width)
{
    static strip_function *const whole[] = {NULL,    strip_1, strip_2, strip_3, strip_4,
                                            strip_5, strip_6, NULL,    strip_8, [16] = strip_16};
    if (VEC_BYTES == 64 && width <= LANES / 2)
        return width <= LANES / 4 ? strip_quarter : strip_half;
    if (VEC_BYTES == 64 && width > LANES && width < 3 * LANES && (width - 1) % LANES < LANES / 4)
        return width < 2 * LANES ? strip_2_short : strip_3_short;
    return width < LANES ? strip_part : whole[divide_up(width, LANES)];
}

/* Some numbers of vectors have no function. */
static int64_t next_width(int64_t left, int most)
{
    const int64_t width = next_columns(left, most), vectors = divide_up(width, LANES);
    return vectors == 7 ? 4 * LANES : vectors > 8 && vectors < 16 ? (vectors < 12 ? 6 : 8) * LANES : width;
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

static bool has_twins_near(const idx *offsets, const idx *columns, int64_t row, int64_t end)
{
    for (int64_t i = row; i < min_of(row + MOST_TWINS, end); i++)
        if (offsets[i + 1] > offsets[i] && has_twins(offsets, columns, i, end))
            return true;
    return false;
}

/* Whether most of a few samples have them. Seeking rare twins costs more than they save. */
static bool shows_twins(const idx *offsets, const idx *columns, range rows)
{
    enum { SAMPLES = 5, MOST_MISSES = 1 };
    int misses = 0;
    for (int n = 0; !IS_CRAMPED && n < SAMPLES && misses <= MOST_MISSES; n++)
        misses +=
            !has_twins_near(offsets, columns, rows.begin + (rows.end - rows.begin) * n / SAMPLES, rows.end);
    return !IS_CRAMPED && misses <= MOST_MISSES;
}

static void multiply(const spmm_job *job, range rows)
{
    const csr *a = &job->a;
    const plait_view *c = &job->c;
    const bool direct = c->col_stride == 1;
    _Alignas(64) scalar tile[TILE_ROWS * TILE_COLS];
    strip s = {
        .offsets = a->offsets,
        .columns = (const idx *)a->columns - a->base,
        .values = (const scalar *)a->values - a->base,
        .b_pitch = job->b_stride * (int64_t)sizeof(scalar),
        .c_stride = direct ? c->row_stride : min_of(TILE_COLS, round_up(c->cols, LANES)),
        .alpha = direct ? scalar_of(job->alpha) : ONE,
        .beta = scalar_of(job->beta),
        .updates = direct && !is_known(job->beta, 0),
        .conjugate_a = job->conjugate_a,
        .conjugate_b = job->conjugate_b,
        .stream = direct && job->stream && (uintptr_t)c->data % VEC_BYTES == 0 &&
                  c->row_stride % LANES == 0 && c->cols % LANES == 0,
    };
    s.is_plain = is_one(s.alpha) && !s.updates && !s.conjugate_a && !s.conjugate_b && !s.stream;
    if (!direct)
        memset(tile, 0, TILE_ROWS * s.c_stride * sizeof *tile);
    const idx *offsets = s.offsets;
    s.seeks_twins = shows_twins(offsets, s.columns, rows);
    const int most = direct && !s.seeks_twins ? MOST_VECTORS : TWIN_VECTORS;
    const int64_t height =
        direct && next_width(c->cols, most) == c->cols && !job->prefetch ? rows.end - rows.begin : TILE_ROWS;
    const bool has_long_runs = most * VEC_BYTES >= LONG_RUN && c->cols >= 2 * most * LANES;
    for (int64_t i = rows.begin, count; i < rows.end; i += count) {
        count = min_of(height, rows.end - i);
        s.offsets = offsets + i;
        s.prefetch = job->prefetch && !has_long_runs && offsets[i + count] < a->entries - ENTRIES_AHEAD;
        for (int64_t j = 0; j < c->cols; j += s.width) {
            scalar *corner = (scalar *)c->data + i * c->row_stride + j * c->col_stride;
            s.width = next_width(c->cols - j, most);
            s.b = (const char *)((const scalar *)job->b + j) - (job->b_first + a->base) * s.b_pitch;
            s.b_last = s.b + (s.width - LANES) * (int64_t)sizeof(scalar);
            s.c = direct ? corner : tile;
            function_for(s.width)(&s, count);
            if (!direct)
                store_tile(job, &s, corner, count);
        }
    }
    if (s.stream)
        end_streaming();
}

KERNEL_TABLE(spmm_kernels) = {multiply};
