#include "support/transposing.h"

#include <inttypes.h>

static number some_alpha(plait_type type, int turn)
{
    return turn % 3 == 0 ? 1 : turn % 3 == 1 ? -2 : random_number(type);
}

static expectation expect_scaled(number alpha, dense x)
{
    const expectation e = expect_exactly(x);
    for (int64_t k = 0; k < x.rows * x.cols; k++) {
        e.bounds[k] = alpha == 1 ? 0 : rounding_bound(x.type, 1, magnitude(alpha) * magnitude(x.values[k]));
        e.values[k] = times(alpha, x.values[k]);
    }
    return e;
}

void check_apart(plait_type type, int64_t m, int64_t n, layout from, layout to, int turn)
{
    const uint32_t flags = turn % 2 ? PLAIT_CONJUGATED : 0;
    const number alpha = some_alpha(type, turn);
    const int mark = fixture_mark();
    describe_case("%c %" PRId64 " x %" PRId64 ", layouts %d and %d, turn %d", type_letter(type), m, n, from,
                  to, turn);
    const dense a = dense_random(type, m, n, from);
    const expectation e = expect_scaled(alpha, dense_viewed(a, flags | PLAIT_TRANSPOSED));
    for (method_walk w = {0}; next_method(&w);) {
        const dense b = dense_filled(type, n, m, to, NAN);
        assert_ok(plait_transpose(queue, scalar_at(turn % 5 % 3, type, alpha), plait_view_as(a.view, flags),
                                  b.view));
        assert_dense(b, e);
    }
    free_fixtures(mark);
}

static int64_t reach(int64_t rows, int64_t cols, const int64_t strides[2])
{
    return (rows - 1) * imaxabs(strides[0]) + (cols - 1) * imaxabs(strides[1]);
}

void check_in_place(plait_type type, sharing s, int turn)
{
    const int64_t a_reach = reach(s.rows, s.cols, s.a_strides), b_reach = reach(s.cols, s.rows, s.b_strides);
    const int64_t most = a_reach > b_reach ? a_reach : b_reach, origin = s.a_strides[0] < 0 ? most : 0;
    const number alpha = some_alpha(type, turn);
    const uint32_t flags = turn % 2 ? PLAIT_CONJUGATED : 0;
    const int mark = fixture_mark();
    describe_case("%c %" PRId64 " x %" PRId64 ", strides %" PRId64 ", %" PRId64 " to %" PRId64 ", %" PRId64,
                  type_letter(type), s.rows, s.cols, s.a_strides[0], s.a_strides[1], s.b_strides[0],
                  s.b_strides[1]);
    const dense array = dense_random(type, most + 1, 1, BY_COLUMNS);
    const expectation scaled = expect_scaled(alpha, dense_viewed(array, flags)), e = expect_exactly(array);
    for (int pass = 0; pass < 2; pass++)
        for (int64_t i = 0; i < s.rows; i++)
            for (int64_t j = 0; j < s.cols; j++) {
                const int64_t from = origin + i * s.a_strides[0] + j * s.a_strides[1];
                const int64_t to = pass ? origin + j * s.b_strides[0] + i * s.b_strides[1] : from;
                e.values[to] = scaled.values[from];
                e.bounds[to] = pass ? scaled.bounds[from] : INFINITY;
            }
    void *data = plait_row(array.view, origin).data;
    const plait_view a = plait_matrix(data, type, s.rows, s.cols, s.a_strides[0], s.a_strides[1]);
    const plait_view b = plait_matrix(data, type, s.cols, s.rows, s.b_strides[0], s.b_strides[1]);
    for (method_walk w = {0}; next_method(&w);) {
        dense_upload(array);
        assert_ok(plait_transpose(queue, scalar_at(turn % 5 % 3, type, alpha), plait_view_as(a, flags), b));
        assert_dense(array, e);
    }
    free_fixtures(mark);
}
