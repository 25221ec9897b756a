/* The edge cases of triangular solves, at their own size and repeated down a diagonal. */
#include "support/solving.h"

static const int64_t paddings[] = {1, 37, 9000};

/* A dense operand with the n given values repeated down each of its columns. */
static dense repeated(plait_type type, int64_t n, int64_t copies, int64_t columns, const number *values)
{
    const dense d = dense_filled(type, n * copies, columns, BY_COLUMNS, 0);
    for (int64_t k = 0; k < d.rows * columns; k++)
        d.values[k] = values[k / columns % n];
    dense_upload(d);
    return d;
}

static void assert_repeats(dense x, int64_t n, const number *values)
{
    const expectation e = expect_zeros(x.rows, x.cols);
    for (int64_t k = 0; k < x.rows * x.cols; k++) {
        e.values[k] = values[k / x.cols % n];
        e.bounds[k] = 4 * type_epsilon(x.type) * magnitude(e.values[k]);
    }
    assert_dense(x, e);
}

/* a x = b in place: at each size, with each preparation, for one right side and for two. */
static void check_case(triplets t, uint32_t flags, const number *b, const number *x)
{
    for (int p = 0, mark = fixture_mark(); p < COUNT(paddings); p++, free_fixtures(mark)) {
        const sparse a = sparse_store(triplets_repeated(t, paddings[p]), all_storings[0]);
        for (preparation prepared = 0; prepared < PREPARATIONS; prepared++) {
            prepare_solve(a, flags, prepared, 1);
            for (int64_t columns = 1; columns <= 2; columns++) {
                describe_case("%" PRId64 " copies, preparation %d, %" PRId64 " columns", paddings[p],
                              prepared, columns);
                const dense d = repeated(t.type, t.rows, paddings[p], columns, b);
                assert_ok(plait_spsm(queue, plait_real(1), sparse_view(a, flags), d.view, d.view));
                assert_repeats(d, t.rows, x);
            }
        }
    }
}

#define LIST(...) ((const number[]){__VA_ARGS__})

static triplets two_by_two(number a, number b, number c, number d)
{
    return triplets_of(PLAIT_DOUBLE, 2, 2, LIST(a, b, c, d));
}

DEFINE_TEST(a_solve_ignores_the_other_triangle)
{
    check_case(two_by_two(2, 7, 3, 4), PLAIT_LOWER | PLAIT_UNIT, LIST(9, 31), LIST(9, 4));
    check_case(two_by_two(2, 7, 3, 4), PLAIT_UPPER, LIST(9, 4), LIST(1, 1));
    check_case(two_by_two(NAN, NAN, 3, 0), PLAIT_LOWER | PLAIT_UNIT, LIST(9, 31), LIST(9, 4));
    check_case(two_by_two(2, 0, 1, 4), PLAIT_LOWER, LIST(2, 9), LIST(1, 2));
}

DEFINE_TEST(a_unit_diagonal_need_not_be_stored)
{
    check_case(two_by_two(0, 0, 2, 0), PLAIT_UPPER | PLAIT_UNIT | PLAIT_TRANSPOSED, LIST(5, 1), LIST(3, 1));
    check_case(two_by_two(0, 0, 0, 0), PLAIT_LOWER | PLAIT_UNIT, LIST(5, 1), LIST(5, 1));
}

DEFINE_TEST(duplicates_add_up_on_the_diagonal_too)
{
    triplets t = triplets_of(PLAIT_DOUBLE, 1, 1, LIST(2));
    triplets_add(&t, 0, 0, 3);
    check_case(t, PLAIT_LOWER, LIST(10), LIST(2));
    check_case(t, PLAIT_LOWER | PLAIT_TRANSPOSED, LIST(10), LIST(2));
}

DEFINE_TEST(division_neither_overflows_nor_underflows)
{
    check_case(triplets_of(PLAIT_COMPLEX_DOUBLE, 1, 1, LIST(1e200 + 1e200 * I)), PLAIT_LOWER, LIST(1e200),
               LIST(0.5 - 0.5 * I));
    check_case(triplets_of(PLAIT_DOUBLE, 1, 1, LIST(1e-310)), PLAIT_LOWER, LIST(1e-310), LIST(1));
    check_case(triplets_of(PLAIT_DOUBLE, 1, 1, LIST(1.7e308)), PLAIT_UPPER, LIST(1.7e308), LIST(1));
}

DEFINE_TEST(inf_and_nan_flow_through_a_solve)
{
    check_case(two_by_two(2, 0, 1, INFINITY), PLAIT_LOWER, LIST(2, 9), LIST(1, 0));
    check_case(two_by_two(2, 0, 1, 0), PLAIT_LOWER, LIST(2, 9), LIST(1, INFINITY));
    check_case(two_by_two(0, 0, 0, 0), PLAIT_LOWER, LIST(0, -1), LIST(NAN, -INFINITY));
    check_case(two_by_two(2, 0, 0, 4), PLAIT_LOWER, LIST(NAN, 8), LIST(NAN, 2));
}

DEFINE_TEST(right_sides_with_every_bit_set_give_nan)
{
    for (int turn = 0; turn < 8; turn++) {
        const plait_type type = all_types[turn % 4];
        const uint32_t flags = PLAIT_LOWER | (turn < 4 ? PLAIT_UNIT : 0);
        const triplets l = triplets_of(type, 2, 2, LIST(2, 0, 1, 4));
        const sparse a = sparse_store(triplets_repeated(l, paddings[turn % 3]), all_storings[0]);
        for (preparation p = 0; p < PREPARATIONS; p++) {
            const dense x = dense_random(type, a.model.rows, 1, BY_COLUMNS);
            prepare_solve(a, flags, p, 1);
            assert_ok(plait_memset(queue, x.view.data, 0xff, (size_t)x.rows * plait_type_size(type)));
            assert_ok(plait_spsv(queue, plait_real(1), sparse_view(a, flags), x.view, x.view));
            assert_repeats(x, 1, LIST(NAN));
        }
    }
}

DEFINE_TEST(a_zero_alpha_reads_neither_a_nor_b)
{
    const sparse a = sparse_store(triplets_repeated(two_by_two(NAN, 0, INFINITY, 0), 300), all_storings[0]);
    for (plait_location where = PLAIT_BY_VALUE; where <= PLAIT_ON_DEVICE; where++) {
        const dense b = dense_filled(PLAIT_DOUBLE, 600, 3, BY_ROWS, NAN);
        const dense x = dense_filled(PLAIT_DOUBLE, 600, 3, BY_PADDED_COLUMNS, NAN);
        assert_ok(
            plait_spsm(queue, scalar_at(where, PLAIT_DOUBLE, 0), plait_lower(a.handle), b.view, x.view));
        assert_dense(x, expect_zeros(600, 3));
    }
}

DEFINE_TEST(new_values_need_no_new_analysis)
{
    for (int turn = 0; turn < 12; turn++, free_fixtures(0)) {
        const preparation p = turn % 2 ? OPTIMIZED : ANALYSED;
        const int64_t copies = paddings[turn % 3];
        const sparse a =
            sparse_store(triplets_repeated(two_by_two(2, 0, 1, 4), copies), all_storings[turn / 3]);
        prepare_solve(a, PLAIT_LOWER, p, 1);
        const int64_t bytes = plait_sparse_plan_bytes(a.handle);
        /* The middle values have no finite reciprocals. */
        static const double changes[] = {2, 0x1p-1040, 1};
        for (int c = 0; c < COUNT(changes); c++) {
            const double scale = c == 1 ? changes[1] : 1;
            for (int64_t k = 0; k < a.model.count; k++)
                a.model.at[k].value = a.model.at[k].value / (c == 2 ? changes[1] : 1) * changes[c];
            sparse_upload(a);
            if (p == OPTIMIZED)
                assert_ok(plait_values_changed(queue, a.handle));
            const dense x = repeated(PLAIT_DOUBLE, 2, copies, 1, LIST(2 * scale, 9 * scale));
            assert_ok(plait_spsv(queue, plait_real(1), plait_lower(a.handle), x.view, x.view));
            assert_repeats(x, 2, LIST(0.5, 1));
        }
        assert_int_equal(plait_sparse_plan_bytes(a.handle), bytes);
    }
}

static void assert_zero_pivot(sparse a, uint32_t flags, int64_t row, const char *words)
{
    for (int turn = 0; turn < 4; turn++) {
        const plait_location where = turn % 2 ? PLAIT_ON_DEVICE : PLAIT_ON_HOST;
        const plait_scalar place = result_place(where, turn / 2 ? PLAIT_INT64 : PLAIT_INT32);
        if (row >= 0 && where == PLAIT_ON_HOST)
            assert_refused(plait_zero_pivot(queue, sparse_view(a, flags), place), PLAIT_SINGULAR, words);
        else
            assert_ok(plait_zero_pivot(queue, sparse_view(a, flags), place));
        assert_int_equal((int64_t)creal(result_in(place)), row);
    }
}

DEFINE_TEST(the_first_zero_or_absent_pivot_is_reported)
{
    assert_zero_pivot(sparse_store(two_by_two(2, 0, 1, 0), all_storings[0]), PLAIT_LOWER, 1, "row 1 ");
    assert_zero_pivot(sparse_store(two_by_two(0, 0, 0, 0), all_storings[0]), PLAIT_LOWER, 0, "row 0 ");
    assert_zero_pivot(sparse_store(two_by_two(NAN, 0, 0, 1e-310), all_storings[0]), PLAIT_UPPER, -1, "");
    for (int s = 0; s < COUNT(all_storings); s++, free_fixtures(0)) {
        const plait_type type = all_types[is_emulated_gpu() ? 1 + s % 2 : s % 4];
        triplets t = triplets_dominant(triplets_random(type, 1200, 1200, 12, SKEWED));
        describe_case("storing %d", s);
        assert_zero_pivot(sparse_store(t, all_storings[s]), PLAIT_LOWER, -1, "");
        for (int64_t k = 0, count = t.count; k < count; k++) {
            const triplet e = t.at[k];
            if (e.row == e.col && e.row % 400 == 377 && s % 2)
                triplets_add(&t, e.row, e.col, -e.value);
            else if (e.row == e.col && e.row % 400 == 377)
                t.at[k].value = 0;
        }
        const sparse a = sparse_store(t, all_storings[s]);
        assert_zero_pivot(a, s % 3 ? PLAIT_UPPER | PLAIT_TRANSPOSED : PLAIT_DIAGONAL, 377, "row 377 ");
        assert_zero_pivot(a, PLAIT_LOWER | PLAIT_UNIT, -1, "");
    }
}

DEFINE_TEST(empty_solves_are_legal)
{
    const sparse none = sparse_store(triplets_empty(PLAIT_DOUBLE, 0, 0), all_storings[0]);
    const sparse l = sparse_store(two_by_two(2, 0, 1, 4), all_storings[0]);
    double *null = NULL;
    for (preparation p = 0; p < PREPARATIONS; p++) {
        prepare_solve(none, PLAIT_LOWER, p, 1);
        assert_ok(plait_spsv(queue, plait_real(1), plait_lower(none.handle), PLAIT_VEC(null, 0),
                             PLAIT_VEC(null, 0)));
    }
    assert_ok(plait_spsm(queue, plait_real(1), plait_lower(l.handle), PLAIT_COLMAJOR(null, 2, 0, 2),
                         PLAIT_COLMAJOR(null, 2, 0, 2)));
    assert_zero_pivot(none, PLAIT_LOWER, -1, "");
}

DEFINE_TEST(vectors_may_be_rows_and_b_may_repeat)
{
    const sparse l = sparse_store(two_by_two(2, 0, 2, 4), all_storings[0]);
    const dense b = dense_of(PLAIT_DOUBLE, 1, 1, BY_COLUMNS, LIST(6));
    const dense x = dense_filled(PLAIT_DOUBLE, 1, 2, BY_PADDED_COLUMNS, NAN);
    assert_ok(plait_spsv(queue, plait_real(1), plait_lower(l.handle),
                         plait_vector(b.view.data, PLAIT_DOUBLE, 2, 0), x.view));
    assert_dense(x, expect_exactly(dense_of(PLAIT_DOUBLE, 1, 2, BY_ROWS, LIST(3, 0))));
}

DEFINE_TEST(bad_arguments_are_refused_by_name)
{
    const sparse l = sparse_store(two_by_two(2, 0, 1, 4), all_storings[0]);
    const sparse wide = sparse_store(triplets_random(PLAIT_DOUBLE, 2, 3, 2, SCATTERED), all_storings[0]);
    const dense d = dense_random(PLAIT_DOUBLE, 3, 3, BY_COLUMNS),
                single = dense_random(PLAIT_FLOAT, 2, 1, BY_ROWS);
    const plait_view b = plait_block(d.view, 0, 0, 2, 1), x = plait_block(d.view, 0, 2, 2, 1);
    const plait_sparse_view a = plait_lower(l.handle);
    const plait_scalar one = plait_real(1);
    assert_refused(plait_spsv(queue, one, plait_whole(l.handle), b, x), PLAIT_BAD_ARGUMENT,
                   "needs a triangle");
    assert_refused(plait_spsv(queue, one, plait_symmetric(a), b, x), PLAIT_BAD_ARGUMENT, "symmetric");
    assert_refused(plait_analyse(queue, plait_whole(l.handle), PLAIT_FOR_SPSV), PLAIT_BAD_ARGUMENT,
                   "triangle");
    assert_refused(plait_spsv(queue, one, plait_lower(wide.handle), b, x), PLAIT_BAD_SHAPE, "2 x 3");
    assert_refused(plait_spsv(queue, one, a, plait_column(d.view, 0), x), PLAIT_BAD_SHAPE, "b has 3");
    assert_refused(plait_spsv(queue, one, a, b, plait_column(d.view, 1)), PLAIT_BAD_SHAPE, "x has 3 rows");
    assert_refused(plait_spsm(queue, one, a, plait_block(d.view, 0, 0, 2, 2), x), PLAIT_BAD_SHAPE,
                   "2 columns");
    assert_refused(plait_spsv(queue, one, a, single.view, x), PLAIT_BAD_TYPE, "float");
    assert_refused(plait_spsv(queue, one, a, b, plait_block(d.view, 1, 0, 2, 1)), PLAIT_OVERLAP, "x");
    assert_refused(plait_spsv(queue, one, a, b, plait_vector(l.storage.values, PLAIT_DOUBLE, 2, 1)),
                   PLAIT_OVERLAP, "x");
    assert_refused(plait_zero_pivot(queue, a, one), PLAIT_BAD_ARGUMENT, "row");
    assert_refused(plait_zero_pivot(queue, a, result_place(PLAIT_ON_HOST, PLAIT_DOUBLE)), PLAIT_BAD_TYPE,
                   "row");
    assert_unchanged(d);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_solve_ignores_the_other_triangle),         TEST(a_unit_diagonal_need_not_be_stored),
        TEST(duplicates_add_up_on_the_diagonal_too),      TEST(division_neither_overflows_nor_underflows),
        TEST(inf_and_nan_flow_through_a_solve),           TEST(right_sides_with_every_bit_set_give_nan),
        TEST(a_zero_alpha_reads_neither_a_nor_b),         TEST(new_values_need_no_new_analysis),
        TEST(the_first_zero_or_absent_pivot_is_reported), TEST(empty_solves_are_legal),
        TEST(vectors_may_be_rows_and_b_may_repeat),       TEST(bad_arguments_are_refused_by_name),
    };
    return RUN_TESTS(tests, argc, argv);
}
