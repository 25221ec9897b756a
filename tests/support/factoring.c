#include "support/factoring.h"

/* Element (i, j) of sorted triplets, or zero. */
static number element_of(triplets t, int64_t i, int64_t j)
{
    int64_t low = 0;
    for (int64_t high = t.count; low < high;) {
        const triplet e = t.at[(low + high) / 2];
        if (e.row < i || (e.row == i && e.col < j))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low < t.count && t.at[low].row == i && t.at[low].col == j ? t.at[low].value : 0;
}

void assert_factors(triplets f, triplets given, bool cholesky)
{
    const triplets a = triplets_merged(cholesky ? triplets_viewed(given, PLAIT_LOWER) : given);
    assert_int_equal(f.count, a.count);
    for (int64_t k = 0, start = 0; k < a.count; k++) {
        const int64_t i = a.at[k].row, j = a.at[k].col;
        assert_true(f.at[k].row == i && f.at[k].col == j);
        start = a.at[start].row == i ? start : k;
        number sum = 0;
        double size = magnitude(a.at[k].value);
        int64_t p = start;
        for (; p < a.count && f.at[p].row == i && f.at[p].col <= (i < j ? i : j); p++) {
            const number left = f.at[p].col == i && !cholesky ? 1 : f.at[p].value;
            const number right =
                cholesky ? conj(element_of(f, j, f.at[p].col)) : element_of(f, f.at[p].col, j);
            sum += left * right;
            size += magnitude(left) * magnitude(right);
        }
        /* A duplicate's parts may be larger than their sum, but are about 1 at most. */
        const number wanted = cholesky && i == j ? creal(a.at[k].value) : a.at[k].value;
        if (!is_close(a.type, sum, wanted, rounding_bound(a.type, p - start + 8, size + 1)))
            fail_test("the product has %g%+gi at (%" PRId64 ", %" PRId64 "), not %g%+gi", creal(sum),
                      cimag(sum), i, j, creal(wanted), cimag(wanted));
    }
}

triplets definite(triplets t)
{
    triplets d = triplets_empty(t.type, t.rows, t.cols);
    double *sums = host_array(t.rows, sizeof *sums);
    for (int64_t k = 0; k < t.count; k++)
        if (t.at[k].row != t.at[k].col) {
            triplets_add(&d, t.at[k].row, t.at[k].col, t.at[k].value);
            sums[t.at[k].row] += magnitude(t.at[k].value);
            sums[t.at[k].col] += magnitude(t.at[k].value);
        }
    for (int64_t i = 0; i < t.rows; i++)
        triplets_add(&d, i, i, floor(sums[i]) + 2);
    return triplets_merged(d);
}

plait_sparse *new_factor(plait_sparse_view a, bool cholesky, const plait_pivoting *pivoting)
{
    plait_sparse *f;
    assert_ok((cholesky ? plait_ic0 : plait_ilu0)(queue, &f, a, pivoting));
    return keep_matrix(f);
}

void check_both_ways(triplets t, storing s, bool cholesky)
{
    const sparse a = sparse_store(t, s);
    const triplets f = triplets_download(new_factor(plait_whole(a.handle), cholesky, NULL));
    assert_factors(f, t, cholesky);
    assert_ok(plait_analyse(queue, plait_lower(a.handle), PLAIT_FOR_SPSV));
    assert_ok((cholesky ? plait_ic0_in_place : plait_ilu0_in_place)(queue, a.handle, NULL));
    const triplets own = triplets_download(a.handle);
    for (int64_t k = 0, next = 0; k < t.count; k++)
        assert_true(
            own.at[k].value ==
            (cholesky && t.at[k].col > t.at[k].row ? rounded_to(t.type, t.at[k].value) : f.at[next++].value));
}
