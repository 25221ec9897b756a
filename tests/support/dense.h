/* Dense operands for tests: a model on the host for the oracle, and the same numbers on the device, with NaN
 * in all the padding between and around them. */
#ifndef SUPPORT_DENSE_H
#define SUPPORT_DENSE_H

#include "support/harness.h"

typedef enum layout {
    BY_COLUMNS, /* Packed. A vector in it has stride 1. */
    BY_ROWS,
    BY_PADDED_COLUMNS,
    BY_PADDED_ROWS,
    BY_STRIDES, /* Neither stride is 1. */
    BACKWARDS,  /* Both strides are negative. */
    LAYOUT_COUNT
} layout;

typedef struct dense {
    plait_type type;
    int64_t rows, cols;
    number *values;  /* The model; see AT. */
    plait_view view; /* On the device. */
    char *memory;    /* All of the device array: `extent` elements, with element (0, 0) at `origin`. */
    int64_t extent, origin;
} dense;

#define AT(d, i, j) ((d).values[(i) * (d).cols + (j)])

dense dense_random(plait_type type, int64_t rows, int64_t cols, layout l);
dense dense_filled(plait_type type, int64_t rows, int64_t cols, layout l, number z);
/* The values are listed by rows. */
dense dense_of(plait_type type, int64_t rows, int64_t cols, layout l, const number *values);
/* Random, or NaN if a zero beta means that it is not read. */
dense dense_output(plait_type type, int64_t rows, int64_t cols, layout l, number beta);
/* Gives d a stride of zero, so that its first row repeats downwards or its first column across. */
dense dense_repeating(dense d, bool down);

static inline layout random_layout(void)
{
    return (layout)random_below(LAYOUT_COUNT);
}

/* Whether element (i, j) lies outside the triangle that a view's flags name. */
static inline bool is_outside(uint32_t flags, int64_t i, int64_t j)
{
    return ((flags & PLAIT_LOWER) && j > i) || ((flags & PLAIT_UPPER) && j < i);
}

/* Sends the model, rounded to the type, to the device after a test has changed it. */
void dense_upload(dense d);
/* The same operand with a new model: what the device holds now. It fails if any padding was written. */
dense dense_download(dense d);

/* A model alone of `d` read through a view's flags, PLAIT_TRANSPOSED among them. */
dense dense_viewed(dense d, uint32_t flags);

/* What an output should hold, listed by rows, and how far rounding may take each element from it. */
typedef struct expectation {
    int64_t rows, cols;
    number *values;
    double *bounds;
} expectation;

expectation expect_zeros(int64_t rows, int64_t cols);
/* The model itself, with no room for rounding. */
expectation expect_exactly(dense d);
/* alpha a b + beta c, under the rule that a zero factor's operands are not read. */
expectation expect_dense_product(number alpha, dense a, dense b, number beta, dense c);

/* The rounding error of any order of summing `terms` products whose magnitudes add up to `size`, in the
 * library and the oracle together. */
double rounding_bound(plait_type type, int64_t terms, double size);
/* Turns e, which holds sums and in `bounds` their sizes, into alpha sums + beta c. `terms` has a count a row.
 */
void finish_product(expectation e, const int64_t *terms, number alpha, number beta, dense c);

/* a b, where a real factor does not turn the other's Inf into NaN. */
number times(number a, number b);
/* |re| + |im| */
double magnitude(number z);
/* Within the bound if `expected` is finite. Else the same Inf or NaN, or for complex types any of them. */
bool is_close(plait_type type, number actual, number expected, double bound);

/* Downloads d, checks its padding, and compares. */
#define assert_dense(d, e) assert_dense_at(__FILE__, __LINE__, d, e)
#define assert_unchanged(d) assert_dense(d, expect_exactly(d))
void assert_dense_at(const char *file, int line, dense d, expectation e);

/* Compares two downloads bit by bit. */
bool same_bits(dense a, dense b);

#endif
