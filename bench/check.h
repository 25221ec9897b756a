/* What each turn's first lap must give. A row states one or more of these before its turns; one stated inside
 * a turn holds for that turn alone. Contexts must last as long. */
#ifndef BENCH_CHECK_H
#define BENCH_CHECK_H

#include "dense.h"
#include "matrix.h"

/* y = a x, where a is m read with the flags of a view, such as PLAIT_LOWER | PLAIT_SYMMETRIC. */
void expect_product(bench *b, const matrix *m, uint32_t flags, const dense *x, const dense *y);

/* a x = rhs, likewise, judged by the residual. */
void expect_solution(bench *b, const matrix *m, uint32_t flags, const dense *rhs, const dense *x);

/* A right value, and the sum of the magnitudes of its terms, which scales the rounding error allowed. */
typedef struct expected {
    number value;
    double scale;
} expected;

/* Threads call it at once. */
typedef expected element_function(const void *context, int64_t row, int64_t col);

/* y(i, j) = f(context, i, j), each of which takes `cost` steps. Where all would take too long, it compares an
 * even spread of elements and only requires the others to be finite. */
void expect_elements(bench *b, const dense *y, element_function *f, const void *context, int64_t cost);

/* Judges the result once the queue is idle. Memory that it takes is freed when it returns. */
typedef bool judge(bench *b, const void *context);

void expect_that(bench *b, judge *is_right, const void *context);

/* Whether `got` is right to within rounding in the race's precision. NaN never is. */
bool is_close(const bench *b, number got, expected want);

/* y = a x on the host, for judges. x is a vector, and y has a row's sum and scale in each element. */
expected *reference_product(bench *b, const matrix *m, uint32_t flags, const expected *x);

#endif
