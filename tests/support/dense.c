#include "support/dense.h"

#include <inttypes.h>
#include <string.h>

/* Elements of padding at each end. All-ones bytes are NaN in every floating type. */
enum { MARGIN = 16, POISON = 0xff };

/* Padding of any length, often up to a whole vector, and strides in either order and of either sign. */
static void draw_strides(int64_t rows, int64_t cols, layout l, int64_t *down, int64_t *across)
{
    const bool by_rows = l == BY_PADDED_ROWS || (l >= BY_STRIDES && random_below(2));
    int64_t *inner = by_rows ? across : down, *outer = by_rows ? down : across;
    *inner = l == BY_STRIDES ? 2 + random_below(2) : 1;
    *outer = *inner * (by_rows ? cols : rows);
    *outer += random_below(3) ? random_below(6) : 16 - *outer % 16;
    const int64_t signs = l == BACKWARDS ? 1 + random_below(3) : l == BY_STRIDES ? random_below(4) : 0;
    *inner *= signs & 1 ? -1 : 1;
    *outer *= signs & 2 ? -1 : 1;
}

static dense dense_unsent(plait_type type, int64_t rows, int64_t cols, layout l)
{
    const int64_t strides[LAYOUT_COUNT][2] = {{1, rows},     {cols, 1},         {1, rows + 3},
                                              {cols + 5, 1}, {2, 2 * rows + 1}, {-1, -rows - 1}};
    int64_t down = strides[l][0], across = strides[l][1];
    if (draws_details && l > BY_ROWS)
        draw_strides(rows, cols, l, &down, &across);
    const int64_t height = rows * cols == 0 ? 0 : (rows - 1) * down,
                  width = rows * cols == 0 ? 0 : (cols - 1) * across;
    const size_t size = plait_type_size(type);
    dense d = {.type = type, .rows = rows, .cols = cols, .values = host_array(rows * cols, sizeof(number))};
    d.extent = imaxabs(height) + imaxabs(width) + 1 + 2 * MARGIN;
    d.origin = MARGIN + (height < 0 ? -height : 0) + (width < 0 ? -width : 0);
    d.memory = device_copy(host_array(d.extent, size), d.extent, size);
    d.view = plait_matrix(rows * cols == 0 ? NULL : d.memory + (size_t)d.origin * size, type, rows, cols,
                          down, across);
    return d;
}

static int64_t place_of(dense d, int64_t i, int64_t j)
{
    return d.origin + i * d.view.row_stride + j * d.view.col_stride;
}

void dense_upload(dense d)
{
    const int mark = fixture_mark();
    const size_t bytes = (size_t)d.extent * plait_type_size(d.type);
    void *image = memset(host_array(1, bytes), POISON, bytes);
    for (int64_t i = 0; i < d.rows; i++)
        for (int64_t j = 0; j < d.cols; j++) {
            AT(d, i, j) = rounded_to(d.type, AT(d, i, j));
            store_element(image, d.type, place_of(d, i, j), AT(d, i, j));
        }
    assert_ok(plait_memcpy(queue, d.memory, image, bytes));
    free_fixtures(mark);
}

dense dense_download(dense d)
{
    const size_t size = plait_type_size(d.type);
    d.values = host_array(d.rows * d.cols, sizeof(number));
    const int mark = fixture_mark();
    unsigned char *image = host_copy(d.memory, d.extent, size);
    for (int64_t i = 0; i < d.rows; i++)
        for (int64_t j = 0; j < d.cols; j++)
            AT(d, i, j) = load_element(image, d.type, place_of(d, i, j));
    for (int64_t i = 0; i < d.rows; i++)
        for (int64_t j = 0; j < d.cols; j++)
            memset(image + (size_t)place_of(d, i, j) * size, POISON, size);
    const size_t bytes = (size_t)d.extent * size;
    const bool intact = image[0] == POISON && memcmp(image, image + 1, bytes - 1) == 0;
    for (size_t byte = 0; !intact && byte < bytes; byte++)
        if (image[byte] != POISON)
            fail_test("padding was written, %" PRId64 " elements from (0, 0)",
                      (int64_t)(byte / size) - d.origin);
    free_fixtures(mark);
    return d;
}

dense dense_random(plait_type type, int64_t rows, int64_t cols, layout l)
{
    const dense d = dense_unsent(type, rows, cols, l);
    for (int64_t k = 0; k < rows * cols; k++)
        d.values[k] = random_number(type);
    dense_upload(d);
    return d;
}

dense dense_filled(plait_type type, int64_t rows, int64_t cols, layout l, number z)
{
    const dense d = dense_unsent(type, rows, cols, l);
    for (int64_t k = 0; k < rows * cols; k++)
        d.values[k] = z;
    dense_upload(d);
    return d;
}

dense dense_of(plait_type type, int64_t rows, int64_t cols, layout l, const number *values)
{
    const dense d = dense_unsent(type, rows, cols, l);
    for (int64_t k = 0; k < rows * cols; k++)
        d.values[k] = values[k];
    dense_upload(d);
    return d;
}

dense dense_repeating(dense d, bool down)
{
    *(down ? &d.view.row_stride : &d.view.col_stride) = 0;
    for (int64_t i = 0; i < d.rows; i++)
        for (int64_t j = 0; j < d.cols; j++)
            AT(d, i, j) = down ? AT(d, 0, j) : AT(d, i, 0);
    dense_upload(d);
    return d;
}

dense dense_output(plait_type type, int64_t rows, int64_t cols, layout l, number beta)
{
    return beta == 0 ? dense_filled(type, rows, cols, l, NAN) : dense_random(type, rows, cols, l);
}

static number viewed_element(dense d, uint32_t flags, int64_t i, int64_t j)
{
    if (i == j && flags & PLAIT_UNIT)
        return 1;
    const bool outside = is_outside(flags, i, j);
    if (outside &&
        (!(flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN)) || (flags & PLAIT_DIAGONAL) == PLAIT_DIAGONAL))
        return 0;
    number z = outside != !!(flags & PLAIT_TRANSPOSED) ? AT(d, j, i) : AT(d, i, j);
    if (flags & PLAIT_HERMITIAN)
        z = i == j ? creal(z) : outside ? conj(z) : z;
    return flags & PLAIT_CONJUGATED ? conj(z) : z;
}

dense dense_viewed(dense d, uint32_t flags)
{
    const bool transposed = flags & PLAIT_TRANSPOSED;
    dense v = {.type = d.type, .rows = transposed ? d.cols : d.rows, .cols = transposed ? d.rows : d.cols};
    v.values = host_array(v.rows * v.cols, sizeof(number));
    for (int64_t i = 0; i < v.rows; i++)
        for (int64_t j = 0; j < v.cols; j++)
            AT(v, i, j) = viewed_element(d, flags, i, j);
    return v;
}

expectation expect_zeros(int64_t rows, int64_t cols)
{
    return (expectation){rows, cols, host_array(rows * cols, sizeof(number)),
                         host_array(rows * cols, sizeof(double))};
}

expectation expect_exactly(dense d)
{
    const expectation e = expect_zeros(d.rows, d.cols);
    memcpy(e.values, d.values, (size_t)(d.rows * d.cols) * sizeof(number));
    return e;
}

double rounding_bound(plait_type type, int64_t terms, double size)
{
    return (type_is_complex(type) ? 2 : 1) * (double)(terms + 4) * type_epsilon(type) * size;
}

number times(number a, number b)
{
    if (cimag(a) == 0)
        return number_of(creal(a) * creal(b), cimag(b) == 0 ? 0 : creal(a) * cimag(b));
    return number_of(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
}

double magnitude(number z)
{
    return fabs(creal(z)) + fabs(cimag(z));
}

void finish_product(expectation e, const int64_t *terms, number alpha, number beta, dense c)
{
    alpha = rounded_to(c.type, alpha);
    beta = rounded_to(c.type, beta);
    for (int64_t k = 0; k < e.rows * e.cols; k++) {
        const number kept = beta == 0 ? 0 : times(beta, c.values[k]);
        const double size = (alpha == 0 ? 0 : magnitude(alpha) * e.bounds[k]) + magnitude(kept);
        e.values[k] = (alpha == 0 ? 0 : times(alpha, e.values[k])) + kept;
        e.bounds[k] = rounding_bound(c.type, terms[k / e.cols], size);
    }
}

expectation expect_dense_product(number alpha, dense a, dense b, number beta, dense c)
{
    const expectation e = expect_zeros(c.rows, c.cols);
    int64_t *terms = host_array(c.rows, sizeof *terms);
    for (int64_t i = 0; i < c.rows; i++) {
        terms[i] = a.cols;
        for (int64_t k = 0; k < a.cols; k++)
            for (int64_t j = 0; j < c.cols; j++) {
                const number term = times(AT(a, i, k), AT(b, k, j));
                AT(e, i, j) += term;
                e.bounds[i * e.cols + j] += magnitude(term);
            }
    }
    finish_product(e, terms, alpha, beta, c);
    return e;
}

static bool is_finite(number z)
{
    return isfinite(creal(z)) && isfinite(cimag(z));
}

bool is_close(plait_type type, number actual, number expected, double bound)
{
    if (is_finite(expected))
        return fabs(creal(actual - expected)) <= bound && fabs(cimag(actual - expected)) <= bound;
    if (type_is_complex(type))
        return !is_finite(actual);
    return isnan(creal(expected)) ? isnan(creal(actual)) : creal(actual) == creal(expected);
}

void assert_dense_at(const char *file, int line, dense d, expectation e)
{
    assert_true(d.rows == e.rows && d.cols == e.cols);
    const int mark = fixture_mark();
    const dense actual = dense_download(d);
    for (int64_t k = 0; k < d.rows * d.cols; k++)
        if (!is_close(d.type, actual.values[k], e.values[k], e.bounds[k]))
            fail_at(file, line,
                    "element (%" PRId64 ", %" PRId64 ") is %.17g%+.17gi, not %.17g%+.17gi within %g",
                    k / d.cols, k % d.cols, creal(actual.values[k]), cimag(actual.values[k]),
                    creal(e.values[k]), cimag(e.values[k]), e.bounds[k]);
    free_fixtures(mark);
}

bool same_bits(dense a, dense b)
{
    return memcmp((const void *)a.values, (const void *)b.values,
                  (size_t)(a.rows * a.cols) * sizeof(number)) == 0;
}
