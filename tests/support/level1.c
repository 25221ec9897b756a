#include "support/level1.h"

static plait_status call_map(map_call which, plait_scalar alpha, plait_view x, plait_scalar beta,
                             plait_view y)
{
    switch (which) {
    case AXPY:
        return plait_axpy(queue, alpha, x, y);
    case AXPBY:
        return plait_axpby(queue, alpha, x, beta, y);
    case SCAL:
        return plait_scal(queue, alpha, y);
    case RSCAL:
        return plait_rscal(queue, alpha, y);
    case COPY:
        return plait_copy(queue, x, y);
    case SWAP:
        return plait_swap(queue, x, y);
    default:
        return plait_fill(queue, alpha, y);
    }
}

void check_map(map_call which, dense x, dense y, plait_location location, bool conjugate)
{
    const number alpha =
        which == RSCAL ? rounded_to(x.type, 1.5 + random_number(x.type)) : random_factor(x.type);
    const number beta = random_factor(x.type);
    conjugate = conjugate && which != SWAP;
    const expectation e = expect_zeros(y.rows, y.cols);
    for (int64_t k = 0; k < y.rows * y.cols; k++) {
        const number a = conjugate ? conj(x.values[k]) : x.values[k], b = y.values[k];
        const number results[MAP_CALLS] = {alpha * a + b, alpha * a + beta * b, alpha * b, b / alpha, a, a,
                                           alpha};
        e.values[k] = results[which];
        e.bounds[k] = which >= COPY ? 0 : rounding_bound(x.type, 2, 4 * (magnitude(a) + magnitude(b)));
    }
    assert_ok(call_map(which, scalar_at(location, x.type, alpha), conjugate ? plait_conj(x.view) : x.view,
                       scalar_at(location, x.type, beta), y.view));
    assert_dense(y, e);
    if (x.memory != y.memory)
        assert_dense(x, expect_exactly(which == SWAP ? y : x));
}

number reduce_pair(pair_reduction *f, plait_view x, plait_view y, plait_location location)
{
    const plait_scalar result = result_place(location, x.type);
    assert_ok(f(queue, x, y, result));
    return result_in(result);
}

double reduce(reduction *f, plait_view x, plait_location location)
{
    const plait_type index_type = random_below(2) ? PLAIT_INT32 : PLAIT_INT64;
    const plait_scalar result =
        result_place(location, f == plait_iamax ? index_type : type_real_part(x.type));
    assert_ok(f(queue, x, result));
    return creal(result_in(result));
}

void check_reductions(dense x, dense y, plait_location location)
{
    number conjugated = 0, plain = 0;
    double size = 0, squares = 0, sum = 0, largest = -1, index = -1;
    for (int64_t k = 0; k < x.rows; k++) {
        const number a = x.values[k];
        conjugated += conj(a) * y.values[k];
        plain += a * y.values[k];
        size += magnitude(a) * magnitude(y.values[k]);
        squares += creal(a * conj(a));
        sum += magnitude(a);
        const double rank = creal(rounded_to(x.type, magnitude(a)));
        index = rank > largest ? (double)k : index;
        largest = fmax(rank, largest);
    }
    /* Errors of random sums grow as the root of their length, which leaves no room for a lost term. */
    const int64_t terms = x.view.row_stride == 0 ? x.rows : (int64_t)sqrt((double)x.rows);
    const double bound = rounding_bound(x.type, terms, size);
    assert_true(is_close(x.type, reduce_pair(plait_dot, x.view, y.view, location), conjugated, bound));
    assert_true(is_close(x.type, reduce_pair(plait_dotu, x.view, y.view, location), plain, bound));
    assert_true(
        is_close(x.type, reduce_pair(plait_dot, x.view, plait_conj(y.view), location), conj(plain), bound));
    assert_true(fabs(reduce(plait_nrm2, x.view, location) - sqrt(squares)) <=
                rounding_bound(x.type, terms, sqrt(squares)));
    assert_true(fabs(reduce(plait_asum, x.view, location) - sum) <= rounding_bound(x.type, terms, sum));
    assert_true(reduce(plait_iamax, x.view, location) == index);
}
