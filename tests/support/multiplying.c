#include "support/multiplying.h"

#include <inttypes.h>

#include "support/graph.h"

void check_multiply(multiplier *call, plait_sparse_view a, triplets viewed, dense b, layout result)
{
    const int mark = fixture_mark();
    const plait_type type = viewed.type;
    const number alpha = draws_details ? random_factor(type) : random_below(3) ? random_number(type) : 1;
    const number beta = random_below(3) ? random_factor(type) : 0;
    const uint32_t b_flags = random_below(4) ? 0 : PLAIT_CONJUGATED;
    const dense c = dense_output(type, viewed.rows, b.cols, result, beta);
    const plait_scalar factors[] = {scalar_anywhere(type, alpha), scalar_anywhere(type, beta)};
    before_checked_call();
    after_checked_call(call(queue, factors[0], a, plait_view_as(b.view, b_flags), factors[1], c.view));
    assert_dense(c, expect_sparse_product(alpha, viewed, dense_viewed(b, b_flags), beta, c));
    free_fixtures(mark);
}

/* Where a view reads the stored entry e, if it does. */
static bool is_viewed_at(triplet e, uint32_t flags, int64_t *i, int64_t *j)
{
    *i = flags & PLAIT_TRANSPOSED ? e.col : e.row;
    *j = flags & PLAIT_TRANSPOSED ? e.row : e.col;
    return !is_outside(flags, *i, *j) && !(flags & PLAIT_UNIT && *i == *j);
}

void check_sampled(sparse c, uint32_t flags, number alpha, dense a, dense b, number beta, uint32_t conjugates)
{
    const plait_type type = c.model.type;
    const uint32_t a_flags = conjugates & 1 ? PLAIT_CONJUGATED : 0,
                   b_flags = conjugates & 2 ? PLAIT_CONJUGATED : 0;
    assert_ok(plait_sddmm(queue, scalar_at((plait_location)random_below(3), type, alpha),
                          plait_view_as(a.view, a_flags), plait_view_as(b.view, b_flags),
                          scalar_at((plait_location)random_below(3), type, beta), sparse_view(c, flags)));
    const dense left = dense_viewed(a, a_flags), right = dense_viewed(b, b_flags);
    const void *values = host_copy(c.storage.values, c.storage.entries * c.storage.block * c.storage.block,
                                   plait_type_size(type));
    const bool conjugated = flags & PLAIT_CONJUGATED;
    for (int64_t k = 0, i, j; k < c.model.count; k++) {
        const number old = c.model.at[k].value, got = load_element(values, type, c.places[k]);
        number wanted = old;
        double size = 0;
        if (is_viewed_at(c.model.at[k], flags, &i, &j)) {
            wanted = beta == 0 ? 0 : beta * (conjugated ? conj(old) : old);
            size = magnitude(wanted);
            for (int64_t l = 0; l < a.cols && alpha != 0; l++) {
                wanted += alpha * AT(left, i, l) * AT(right, l, j);
                size += magnitude(alpha) * magnitude(AT(left, i, l)) * magnitude(AT(right, l, j));
            }
            wanted = conjugated ? conj(wanted) : wanted;
        }
        if (!is_close(type, got, wanted, rounding_bound(type, a.cols + 4, size)))
            fail_test("entry %" PRId64 " is %g%+gi, not %g%+gi", k, creal(got), cimag(got), creal(wanted),
                      cimag(wanted));
        c.model.at[k].value = got;
    }
}
