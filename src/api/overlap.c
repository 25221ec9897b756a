/* Whether two strided views share an element. Their spans may interleave, as blocks of one matrix do, so the
 * question is whether  c1 x1 + c2 x2 + ... = distance  has a solution with each x between 0 and a bound. */
#include "api/overlap.h"

#include <stdlib.h>

enum { MAX_TERMS = 7, SMALLEST_ELEMENT = 4 };

typedef struct equation {
    int count;
    int64_t step[MAX_TERMS], most[MAX_TERMS]; /* By falling step. */
} equation;

static int64_t gcd(int64_t a, int64_t b)
{
    return b == 0 ? a : gcd(b, a % b);
}

/* Terms with one step merge, which leaves just two for blocks of one matrix. */
static void add_term(equation *e, int64_t step, int64_t most)
{
    if (step == 0 || most == 0)
        return;
    int at = 0;
    while (at < e->count && e->step[at] > step)
        at++;
    if (at < e->count && e->step[at] == step) {
        e->most[at] += most;
        return;
    }
    for (int i = e->count++; i > at; i--) {
        e->step[i] = e->step[i - 1];
        e->most[i] = e->most[i - 1];
    }
    e->step[at] = step;
    e->most[at] = most;
}

static bool is_solvable(const equation *e, int first, int64_t distance)
{
    if (first == e->count)
        return distance == 0;
    int64_t reach = 0, divisor = 0; /* Of the later terms. */
    for (int i = first + 1; i < e->count; i++) {
        reach += e->step[i] * e->most[i];
        divisor = gcd(divisor, e->step[i]);
    }
    const int64_t step = e->step[first], common = gcd(step, divisor);
    if (distance % common != 0)
        return false;
    const int64_t low = divide_up(max_of(distance - reach, 0), step);
    int64_t high = min_of(distance / step, e->most[first]);
    if (first + 2 == e->count) /* Only divisibility is left to decide, and that repeats. */
        high = min_of(high, low + divisor / common);
    for (int64_t x = low; x <= high; x++)
        if (is_solvable(e, first + 1, distance - x * step))
            return true;
    return false;
}

static range span_of_series(const plait_view *v, spacing s)
{
    const int64_t reach = (s.count - 1) * s.stride * size_of(v->type);
    return (range){span_of(v).begin + min_of(reach, 0), span_of(v).end + max_of(reach, 0)};
}

bool series_meet(const plait_view *a, spacing of_a, const plait_view *b, spacing of_b)
{
    const range first = span_of_series(a, of_a), second = span_of_series(b, of_b);
    if (first.begin >= second.end || second.begin >= first.end)
        return false;
    /* Counting up from a's lowest byte and down from b's highest makes every coefficient positive. */
    const int64_t a_size = size_of(a->type), b_size = size_of(b->type);
    int64_t distance = second.end - first.begin - b_size;
    equation e = {0};
    add_term(&e, llabs(of_a.stride) * a_size, of_a.count - 1);
    add_term(&e, llabs(of_b.stride) * b_size, of_b.count - 1);
    add_term(&e, llabs(a->row_stride) * a_size, a->rows - 1);
    add_term(&e, llabs(a->col_stride) * a_size, a->cols - 1);
    add_term(&e, llabs(b->row_stride) * b_size, b->rows - 1);
    add_term(&e, llabs(b->col_stride) * b_size, b->cols - 1);
    if (a_size != b_size || (distance & (a_size - 1)) != 0) { /* Elements may meet in part. */
        add_term(&e, SMALLEST_ELEMENT, (a_size + b_size) / SMALLEST_ELEMENT - 2);
        distance += b_size - SMALLEST_ELEMENT;
    }
    return is_solvable(&e, 0, distance);
}

bool interleaved_views_meet(const plait_view *a, const plait_view *b)
{
    return series_meet(a, (spacing){1, 0}, b, (spacing){1, 0});
}

bool meets_itself(const plait_view *v)
{
    const int64_t down = llabs(v->row_stride), across = llabs(v->col_stride);
    if (down == 0 || across == 0)
        return true;
    if (v->rows == 1 || v->cols == 1 || across > down * (v->rows - 1) || down > across * (v->cols - 1))
        return false;
    const int64_t common = gcd(down, across);
    return across / common < v->rows && down / common < v->cols;
}
