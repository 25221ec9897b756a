/* Level 1 against the oracle, and the contract's edge cases. */
#include <float.h>
#include <inttypes.h>

#include "support/level1.h"

/* Below a vector, around a few, past a block, and enough for threads. */
static const int64_t lengths[] = {0, 1, 3, 16, 67, 1000, 4099, 70001};
static const layout vector_layouts[] = {BY_COLUMNS, BY_STRIDES, BACKWARDS};
static const int64_t paddings[] = {0, 61, 5000, 70001};

DEFINE_TEST(maps_match_the_oracle_on_vectors)
{
    for (int t = 0, turn = 0; t < 4; t++)
        for (int n = 0; n < COUNT(lengths); n++)
            for (map_call which = 0; which < MAP_CALLS; which++)
                for (int strided = 0; strided < (lengths[n] < 5000 || which == AXPY ? 2 : 1);
                     strided++, turn++) {
                    describe_case("%c, call %d, length %" PRId64, type_letter(all_types[t]), which,
                                  lengths[n]);
                    const dense x =
                        dense_random(all_types[t], lengths[n], 1, vector_layouts[strided * (turn / 2 % 3)]);
                    const dense y =
                        dense_random(all_types[t], lengths[n], 1, vector_layouts[strided * (turn / 6 % 3)]);
                    check_map(which, x, y, (plait_location)random_below(3), random_below(2));
                    free_fixtures(0);
                }
}

DEFINE_TEST(maps_match_the_oracle_on_matrices)
{
    static const int64_t shapes[][2] = {{1, 9}, {5, 3}, {37, 41}, {2, 9000}, {150, 130}};
    for (layout from = 0; from < LAYOUT_COUNT; from++)
        for (layout to = 0; to < LAYOUT_COUNT; to++)
            for (map_call which = 0; which < MAP_CALLS; which++) {
                const plait_type type = all_types[random_below(4)];
                const int64_t *shape = shapes[random_below(COUNT(shapes))];
                describe_case("%c, call %d, layouts %d and %d", type_letter(type), which, from, to);
                check_map(which, dense_random(type, shape[0], shape[1], from),
                          dense_random(type, shape[0], shape[1], to), PLAIT_BY_VALUE, random_below(2));
                free_fixtures(0);
            }
}

DEFINE_TEST(reductions_match_the_oracle)
{
    for (int t = 0; t < 4; t++)
        for (int n = 0; n < COUNT(lengths); n++)
            for (int l = 0; l < COUNT(vector_layouts); l++) {
                describe_case("%c, length %" PRId64 ", layout %d", type_letter(all_types[t]), lengths[n], l);
                check_reductions(dense_random(all_types[t], lengths[n], 1, vector_layouts[l]),
                                 dense_random(all_types[t], lengths[n], 1, vector_layouts[l * n % 3]),
                                 (n + l) % 2 ? PLAIT_ON_HOST : PLAIT_ON_DEVICE);
                free_fixtures(0);
            }
}

/* The values, spread evenly among `padding` zeros. */
static dense padded(plait_type type, int64_t padding, int count, const number *values)
{
    const dense x = dense_filled(type, count + padding, 1, BY_COLUMNS, 0);
    for (int k = 0; k < count; k++)
        x.values[k + padding * (k + 1) / (count + 1)] = values[k];
    dense_upload(x);
    return x;
}

static void check_iamax(plait_type type, int count, const number *values, int winner)
{
    for (int p = 0; p < COUNT(paddings); p++) {
        describe_case("%c, padding %" PRId64 ", winner %d", type_letter(type), paddings[p], winner);
        assert_int_equal(reduce(plait_iamax, padded(type, paddings[p], count, values).view, PLAIT_ON_HOST),
                         winner + paddings[p] * (winner + 1) / (count + 1));
    }
}

DEFINE_TEST(iamax_takes_the_first_nan_else_the_first_largest)
{
    for (int t = 0; t < 4; t++) {
        check_iamax(all_types[t], 3, (number[]){1, NAN, 7}, 1);
        check_iamax(all_types[t], 3, (number[]){INFINITY, 4, NAN}, 2);
        check_iamax(all_types[t], 4, (number[]){3, -6, 1, 6}, 1);
        check_iamax(all_types[t], 3, (number[]){1, nan("1"), -nan("0x7ffffffffffff")}, 1);
        assert_int_equal(
            reduce(plait_iamax, dense_filled(all_types[t], 9999, 1, BY_COLUMNS, 0).view, PLAIT_ON_HOST), 0);
        assert_true(reduce(plait_iamax, plait_vector(NULL, all_types[t], 0, 1), PLAIT_ON_DEVICE) == -1);
    }
}

DEFINE_TEST(complex_iamax_ranks_by_the_sum_of_parts_without_overflow)
{
    for (int t = 2; t < 4; t++) {
        const double huge = t == 2 ? FLT_MAX : DBL_MAX, tiny = t == 2 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
        check_iamax(all_types[t], 2, (number[]){5, 3 + 3 * I}, 1);
        check_iamax(all_types[t], 2, (number[]){number_of(0.7 * huge, 0.7 * huge), number_of(huge, -huge)},
                    1);
        check_iamax(all_types[t], 2, (number[]){number_of(huge, huge), INFINITY}, 1);
        check_iamax(all_types[t], 2, (number[]){4 * tiny, 5 * tiny}, 1);
        plait_view x = dense_of(all_types[t], 5, 1, BY_COLUMNS, (number[]){1, 99, 2, 99, 7 * I}).view;
        assert_int_equal(reduce(plait_iamax, plait_vector(x.data, x.type, 3, 2), PLAIT_ON_HOST), 2);
    }
}

DEFINE_TEST(nrm2_neither_overflows_nor_underflows)
{
    for (int t = 0; t < 4; t++)
        for (int p = 0; p < COUNT(paddings); p++) {
            const plait_type type = all_types[t];
            const bool single = type_real_part(type) == PLAIT_FLOAT;
            const double scales[] = {single ? 1e25 : 1e250, single ? 1e-30 : 1e-300, single ? 1e-21 : 1e-160,
                                     single ? 0x1p-140 : 0x1p-1060, single ? FLT_MAX / 6 : DBL_MAX / 6};
            for (int s = 0; s < COUNT(scales); s++) {
                describe_case("%c, padding %" PRId64 ", scale %g", type_letter(type), paddings[p], scales[s]);
                const dense x = padded(type, paddings[p], 2, (number[]){3 * scales[s], 4 * scales[s]});
                assert_true(fabs(reduce(plait_nrm2, x.view, PLAIT_ON_HOST) / scales[s] - 5) <=
                            20 * type_epsilon(type));
            }
            const dense infinite = padded(type, paddings[p], 3, (number[]){INFINITY, 1, -INFINITY});
            assert_true(reduce(plait_nrm2, infinite.view, PLAIT_ON_DEVICE) == INFINITY);
            assert_true(isnan(
                reduce(plait_nrm2, padded(type, paddings[p], 2, (number[]){1e30, NAN}).view, PLAIT_ON_HOST)));
            free_fixtures(0);
        }
}

DEFINE_TEST(dot_conjugates_and_dotu_does_not)
{
    for (int t = 2; t < 4; t++)
        for (int p = 0; p < COUNT(paddings); p++) {
            const plait_view x = padded(all_types[t], paddings[p], 1, (number[]){1 + 2 * I}).view;
            const plait_view y = padded(all_types[t], paddings[p], 1, (number[]){3 + 4 * I}).view;
            assert_true(reduce_pair(plait_dot, x, y, PLAIT_ON_HOST) == 11 - 2 * I);
            assert_true(reduce_pair(plait_dotu, x, y, PLAIT_ON_HOST) == -5 + 10 * I);
        }
}

DEFINE_TEST(zero_factors_follow_the_contract)
{
    for (int t = 0; t < 4; t++)
        for (int p = 0; p < COUNT(paddings); p++) {
            const plait_type type = all_types[t];
            const plait_scalar zero = scalar_at((plait_location)((t + p) % 3), type, 0), two = plait_real(2);
            const number wild[] = {NAN, INFINITY, 1};
            dense y = padded(type, paddings[p], 3, wild);
            assert_ok(plait_scal(queue, zero, y.view));
            assert_dense(y, expect_exactly(padded(type, paddings[p], 3, (number[]){NAN, NAN, 0})));

            const dense x = padded(type, paddings[p], 3, (number[]){1, 2, 3});
            assert_ok(plait_axpby(queue, two, x.view, zero, y.view));
            assert_dense(y, expect_exactly(padded(type, paddings[p], 3, (number[]){2, 4, 6})));

            assert_ok(plait_axpy(queue, zero, padded(type, paddings[p], 3, wild).view, x.view));
            assert_unchanged(x);
            y = padded(type, paddings[p], 3, wild);
            assert_ok(plait_axpby(queue, zero, y.view, zero, y.view));
            assert_dense(y, expect_zeros(y.rows, 1));
            free_fixtures(0);
        }
}

static void check_quotient(plait_type type, number dividend, number divisor, number quotient)
{
    for (int p = 0; p < 3; p++) {
        const dense x = padded(type, paddings[p], 1, &dividend);
        assert_ok(plait_rscal(queue, scalar_at((plait_location)p, type, divisor), x.view));
        const expectation e = expect_exactly(padded(type, paddings[p], 1, &quotient));
        e.bounds[paddings[p] / 2] = 4 * type_epsilon(type);
        assert_dense(x, e);
    }
}

DEFINE_TEST(rscal_divides_without_overflow)
{
    check_quotient(PLAIT_DOUBLE, 1e-310, 1e-310, 1);
    check_quotient(PLAIT_FLOAT, 1e-40, 1e-40, 1);
    check_quotient(PLAIT_COMPLEX_DOUBLE, 1e200, 1e200 + 1e200 * I, 0.5 - 0.5 * I);
    check_quotient(PLAIT_COMPLEX_DOUBLE, 0x1p-1050, number_of(0x1p-1050, 0x1p-1050), 0.5 - 0.5 * I);
    check_quotient(PLAIT_COMPLEX_DOUBLE, DBL_MAX, number_of(DBL_MAX, -DBL_MAX), 0.5 + 0.5 * I);
    check_quotient(PLAIT_COMPLEX_FLOAT, FLT_MAX, number_of(FLT_MAX, FLT_MAX), 0.5 - 0.5 * I);
}

DEFINE_TEST(strides_are_signed_and_zero_repeats_an_input)
{
    for (int t = 0; t < 4; t++) {
        const dense x = dense_of(all_types[t], 3, 1, BACKWARDS, (number[]){3, 2, 1});
        const dense five = dense_filled(all_types[t], 1, 1, BY_COLUMNS, 5);
        const plait_view repeated = plait_vector(five.view.data, five.type, 3, 0);
        assert_true(reduce_pair(plait_dot, x.view, repeated, PLAIT_ON_HOST) == 30);
        assert_refused(plait_axpy(queue, plait_real(1), x.view, repeated), PLAIT_OVERLAP, "overlaps itself");
        assert_unchanged(five);
        assert_ok(plait_axpy(queue, plait_real(2), repeated, x.view));
        assert_dense(x, expect_exactly(dense_of(x.type, 3, 1, BY_COLUMNS, (number[]){13, 12, 11})));
    }
}

DEFINE_TEST(rows_of_one_matrix_swap_with_each_other_and_themselves)
{
    const dense a = dense_of(PLAIT_DOUBLE, 2, 3, BY_PADDED_COLUMNS, (number[]){1, 2, 3, 4, 5, 6});
    assert_ok(plait_swap(queue, plait_row(a.view, 1), plait_row(a.view, 1)));
    assert_unchanged(a);
    assert_ok(plait_swap(queue, plait_row(a.view, 0), plait_row(a.view, 1)));
    assert_dense(a, expect_exactly(dense_of(a.type, 2, 3, BY_ROWS, (number[]){4, 5, 6, 1, 2, 3})));
    assert_refused(plait_copy(queue, plait_block(a.view, 0, 0, 1, 2), plait_column(a.view, 1)), PLAIT_OVERLAP,
                   "y shares elements with x");
}

DEFINE_TEST(reductions_give_the_same_bits_on_any_number_of_threads)
{
    const dense x = dense_filled(PLAIT_FLOAT, 300007, 1, BY_COLUMNS, 0),
                y = dense_random(PLAIT_FLOAT, x.rows, 1, BY_COLUMNS);
    for (int64_t k = 0; k < x.rows; k++)
        x.values[k] = k % 3 == 1 ? 1 : 1e8 * (double)(1 - k % 3);
    dense_upload(x);
    const number first = reduce_pair(plait_dot, x.view, y.view, PLAIT_ON_HOST);
    for (int run = 0; run < 100; run++) {
        assert_ok(plait_queue_set(queue, PLAIT_THREADS, 1 + run % 5));
        assert_true(reduce_pair(plait_dot, x.view, y.view, run % 2 ? PLAIT_ON_HOST : PLAIT_ON_DEVICE) ==
                    first);
    }
}

DEFINE_TEST(bad_arguments_are_refused_by_name)
{
    const dense x = dense_random(PLAIT_DOUBLE, 4, 1, BY_COLUMNS),
                y = dense_random(PLAIT_DOUBLE, 5, 1, BY_COLUMNS);
    const dense square = dense_random(PLAIT_DOUBLE, 2, 2, BY_COLUMNS),
                single = dense_random(PLAIT_FLOAT, 5, 1, BY_COLUMNS);
    const plait_scalar one = plait_real(1), sum = result_place(PLAIT_ON_HOST, PLAIT_DOUBLE);
    assert_refused(plait_axpy(NULL, one, x.view, y.view), PLAIT_BAD_ARGUMENT, "axpy: the queue is null");
    assert_refused(plait_axpy(queue, one, x.view, y.view), PLAIT_BAD_SHAPE,
                   "axpy: x is 4 x 1 but y is 5 x 1");
    assert_refused(plait_dot(queue, x.view, y.view, sum), PLAIT_BAD_SHAPE, "x has 4 elements but y has 5");
    assert_refused(plait_copy(queue, single.view, y.view), PLAIT_BAD_TYPE, "x is float but should be double");
    assert_refused(plait_scal(queue, plait_complex(1, 2), y.view), PLAIT_BAD_TYPE, "alpha is complex");
    assert_refused(plait_scal(queue, scalar_at(PLAIT_ON_HOST, PLAIT_FLOAT, 2), y.view), PLAIT_BAD_TYPE,
                   "alpha is float");
    assert_refused(plait_scal(queue, one, plait_vector(NULL, PLAIT_DOUBLE, 2, 1)), PLAIT_BAD_ARGUMENT,
                   "x is null");
    assert_refused(plait_scal(queue, one, plait_vector(y.view.data, PLAIT_INT64, 2, 1)), PLAIT_BAD_TYPE,
                   "int64");
    assert_refused(plait_scal(queue, one, plait_block(y.view, 3, 0, 3, 1)), PLAIT_BAD_SHAPE,
                   "leaves its matrix");
    assert_refused(plait_scal(queue, one, plait_lower(square.view)), PLAIT_BAD_ARGUMENT,
                   "cannot be a triangle");
    assert_refused(plait_scal(queue, one, plait_vector(y.view.data, PLAIT_DOUBLE, 5, INT64_MAX / 2)),
                   PLAIT_BAD_SHAPE, "larger than any memory");
    assert_refused(plait_scal(queue, one, plait_vector((char *)y.view.data + 4, PLAIT_DOUBLE, 2, 1)),
                   PLAIT_BAD_ARGUMENT, "not aligned");
    assert_refused(plait_nrm2(queue, square.view, sum), PLAIT_BAD_SHAPE, "not a vector");
    assert_refused(plait_nrm2(queue, x.view, one), PLAIT_BAD_ARGUMENT, "result is not a place");
    assert_refused(plait_nrm2(queue, single.view, sum), PLAIT_BAD_TYPE,
                   "result is double but should be float");
    assert_refused(plait_iamax(queue, plait_vector(x.view.data, PLAIT_DOUBLE, (int64_t)INT32_MAX + 2, 0),
                               result_place(PLAIT_ON_HOST, PLAIT_INT32)),
                   PLAIT_OVERFLOW, "2147483649 elements");
    assert_unchanged(y);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(maps_match_the_oracle_on_vectors),
        TEST(maps_match_the_oracle_on_matrices),
        TEST(reductions_match_the_oracle),
        TEST(iamax_takes_the_first_nan_else_the_first_largest),
        TEST(complex_iamax_ranks_by_the_sum_of_parts_without_overflow),
        TEST(nrm2_neither_overflows_nor_underflows),
        TEST(dot_conjugates_and_dotu_does_not),
        TEST(zero_factors_follow_the_contract),
        TEST(rscal_divides_without_overflow),
        TEST(strides_are_signed_and_zero_repeats_an_input),
        TEST(rows_of_one_matrix_swap_with_each_other_and_themselves),
        TEST(reductions_give_the_same_bits_on_any_number_of_threads),
        TEST(bad_arguments_are_refused_by_name),
    };
    return RUN_TESTS(tests, argc, argv);
}
