/* Conversions that read or write dense views. */
#include "support/converting.h"

DEFINE_TEST(every_storing_and_view_becomes_dense)
{
    for (int n = 0; n < 3 * COUNT(all_view_flags); n++) {
        const int mark = fixture_mark();
        const plait_type type = all_types[n % 4];
        const uint32_t flags = all_view_flags[n % COUNT(all_view_flags)];
        const int64_t rows = n % 11 ? 42 : 600,
                      cols = flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN) ? rows : 66;
        const triplets sorted = triplets_random(type, rows, cols, 30, (pattern_kind)(n / 4 % PATTERN_KINDS));
        const triplets t = n % 3 ? sorted : triplets_jumbled(sorted);
        for (int64_t k = 0; k < t.count; k++)
            t.at[k].value = rounded_to(type, number_of((double)(k % 17), (double)(k % 5)));
        const sparse a = sparse_store(t, all_storings[n % COUNT(all_storings)]);
        describe_case("case %d", n);
        check_to_dense(a, flags, (layout)(n % LAYOUT_COUNT));
        assert_int_equal(plait_sparse_plan_bytes(a.handle), 0);
        free_fixtures(mark);
    }
}

DEFINE_TEST(dense_views_of_every_layout_become_sparse)
{
    static const int64_t shapes[][2] = {{48, 48}, {1, 5000}, {7001, 3}, {230, 230}, {0, 4}};
    for (int n = 0; n < COUNT(shapes) * LAYOUT_COUNT; n++) {
        const int mark = fixture_mark();
        const int64_t rows = shapes[n % 5][0], cols = shapes[n % 5][1];
        const dense x = dense_random(all_types[n % 4], rows, cols, (layout)(n % LAYOUT_COUNT));
        for (int64_t k = 0; k < rows * cols; k++) {
            const int64_t luck = random_below(k < 3000 ? 3 : 40);
            x.values[k] = luck > 1 ? -0.0 : luck ? x.values[k] : number_of(0, cimag(x.values[k]));
        }
        dense_upload(x);
        const uint32_t flags = rows == cols ? all_view_flags[n % 14] & ~(uint32_t)PLAIT_TRANSPOSED : 0;
        const plait_format format = n % 7 == 1 ? PLAIT_FORMAT_COO : (plait_format)0;
        describe_case("case %d", n);
        for (method_walk w = {0}; next_method(&w);)
            check_from_dense(x, flags,
                             (plait_target){.format = format,
                                            .offset_type = n % 3 ? PLAIT_NO_TYPE : PLAIT_INT64,
                                            .base = n / 2 % 2});
        free_fixtures(mark);
    }
}

DEFINE_TEST(nan_is_an_entry_and_zeros_are_none)
{
    plait_sparse *b = NULL;
    const dense x = dense_of(PLAIT_DOUBLE, 2, 2, BY_COLUMNS, (number[]){0, NAN, -0.0, 0});
    assert_ok(plait_from_dense(queue, &b, x.view, PLAIT_AS_CSC));
    const triplets got = triplets_download(keep_matrix(b));
    assert_true(got.count == 1 && got.at[0].col == 1 && isnan(creal(got.at[0].value)));
    assert_ok(plait_from_dense(queue, &b, plait_row(x.view, 1), PLAIT_AS_CSR));
    assert_int_equal(triplets_download(keep_matrix(b)).count, 0);
}

DEFINE_TEST(the_stages_from_dense_refuse_what_does_not_fit)
{
    const dense x = dense_of(PLAIT_DOUBLE, 2, 2, BY_ROWS, (number[]){0, 5, 6, 7});
    const int32_t unwritten[] = {9, 9, 9};
    int32_t *offsets = device_copy(unwritten, 3, 4), *columns = device_copy(unwritten, 3, 4);
    plait_storage b = PLAIT_CSR(2, 2, 2, offsets, columns, (double *)NULL);
    assert_refused(plait_from_dense_fill(queue, x.view, b), PLAIT_BAD_SHAPE, "b has 2 entries");
    b.entries = b.cols = 3;
    assert_refused(plait_from_dense_fill(queue, x.view, b), PLAIT_BAD_SHAPE, "b is 2 x 3");
    b.cols = 2;
    b.values = x.view.data;
    assert_refused(plait_from_dense_fill(queue, x.view, b), PLAIT_OVERLAP, "values");
    assert_refused(plait_from_dense_count(queue, x.view, NULL), PLAIT_BAD_ARGUMENT, "b is null");
    assert_memory_equal(host_copy(columns, 3, 4), unwritten, sizeof unwritten);
    b.values = NULL;
    assert_ok(plait_from_dense_fill(queue, x.view, b));
    assert_memory_equal(host_copy(columns, 3, 4), ((int32_t[]){1, 0, 1}), sizeof unwritten);
    b.offsets = x.view.data;
    assert_refused(plait_from_dense_count(queue, x.view, &b), PLAIT_OVERLAP, "offsets");
    assert_unchanged(x);
}

DEFINE_TEST(casts_round_between_all_floating_types)
{
    for (int n = 0; n < 48; n++) {
        const int64_t rows = n % 5 ? 37 : 1, cols = n % 7 ? 21 : 1500;
        const dense x = dense_random(all_types[n % 4], rows, cols, (layout)(n % LAYOUT_COUNT));
        describe_case("case %d", n);
        check_cast(x, n >= 32, all_types[n / 4 % 4], (layout)(n / 5 % LAYOUT_COUNT));
    }
}

DEFINE_TEST(integers_widen_and_narrow_but_never_wrap)
{
    int64_t numbers[] = {INT32_MIN, -1, INT32_MAX, 7, 0, 5};
    const int32_t transposed[] = {INT32_MIN, 7, -1, 0, INT32_MAX, 5};
    int64_t *wide = device_copy(numbers, 6, 8), *back = device_copy(host_array(6, 8), 6, 8);
    int32_t *narrow = device_copy(host_array(6, 4), 6, 4);
    assert_ok(plait_cast(queue, PLAIT_ROWMAJOR(wide, 2, 3, 3), PLAIT_COLMAJOR(narrow, 2, 3, 2)));
    assert_ok(plait_cast(queue, PLAIT_COLMAJOR(narrow, 2, 3, 2), PLAIT_ROWMAJOR(back, 2, 3, 3)));
    assert_memory_equal(host_copy(back, 6, 8), numbers, sizeof numbers);
    numbers[0] = 9;
    numbers[5] = (int64_t)INT32_MAX + 1;
    wide = device_copy(numbers, 6, 8);
    assert_refused(plait_cast(queue, PLAIT_ROWMAJOR(wide, 2, 3, 3), PLAIT_COLMAJOR(narrow, 2, 3, 2)),
                   PLAIT_OVERFLOW, "x(1, 2) is 2147483648");
    assert_memory_equal(host_copy(narrow, 6, 4), transposed, sizeof transposed);
    assert_refused(plait_cast(queue, PLAIT_VEC(wide, 6), PLAIT_VEC((double *)back, 6)), PLAIT_BAD_TYPE,
                   "int64");
    assert_refused(plait_cast(queue, PLAIT_VEC(wide, 6), PLAIT_VEC(narrow, 5)), PLAIT_BAD_SHAPE, "5 x 1");
    assert_refused(plait_cast(queue, PLAIT_VEC(wide, 2), PLAIT_VEC((int32_t *)wide, 2)), PLAIT_OVERLAP, "x");
}

DEFINE_TEST(offsets_expand_and_indices_compress)
{
    for (int n = 0; n < 8; n++) {
        const int base = n % 2, rows = n < 4 ? 9 * n : 20000;
        int64_t *offsets = host_array(rows + 1, 8), count = 0;
        for (int i = 0; i <= rows; i++) {
            offsets[i] = count + base;
            count += i == rows || i / 900 % 3 == 1 ? 0 : i == 5 ? 5000 : random_below(9);
        }
        int32_t *indices = host_array(count + 1, 4);
        for (int i = 0; i < rows; i++)
            for (int64_t k = offsets[i]; k < offsets[i + 1]; k++)
                indices[k - base] = i + base;
        int64_t *given = device_copy(offsets, rows + 1, 8),
                *back = device_copy(host_array(rows + 1, 8), rows + 1, 8);
        int32_t *expanded = device_copy(host_array(count + 1, 4), count + 1, 4);
        const uint32_t flags = n / 2 % 2 ? PLAIT_TRUSTED : 0;
        assert_ok(
            plait_expand_offsets(queue, PLAIT_VEC(given, rows + 1), PLAIT_VEC(expanded, count), base, flags));
        assert_memory_equal(host_copy(expanded, count + 1, 4), indices, (size_t)(count + 1) * 4);
        assert_ok(plait_compress_indices(queue, PLAIT_VEC(expanded, count), PLAIT_VEC(back, rows + 1), base,
                                         flags));
        assert_memory_equal(host_copy(back, rows + 1, 8), offsets, (size_t)(rows + 1) * 8);
    }
    int32_t *bad = device_copy((int32_t[]){0, 2, 1, 3}, 4, 4), *out = device_copy(host_array(5, 4), 5, 4);
    assert_refused(plait_expand_offsets(queue, PLAIT_VEC(bad, 4), PLAIT_VEC(out, 3), 0, 0),
                   PLAIT_BAD_STRUCTURE, "offsets[2] is 1 after 2");
    assert_refused(plait_compress_indices(queue, PLAIT_VEC(bad, 4), PLAIT_VEC(out, 5), 0, 0),
                   PLAIT_BAD_STRUCTURE, "do not ascend");
    assert_refused(plait_compress_indices(queue, PLAIT_VEC(bad, 2), PLAIT_VEC(out, 3), 0, 0),
                   PLAIT_BAD_STRUCTURE, "indices[1] is 2");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_storing_and_view_becomes_dense),
        TEST(dense_views_of_every_layout_become_sparse),
        TEST(nan_is_an_entry_and_zeros_are_none),
        TEST(casts_round_between_all_floating_types),
        TEST(the_stages_from_dense_refuse_what_does_not_fit),
        TEST(integers_widen_and_narrow_but_never_wrap),
        TEST(offsets_expand_and_indices_compress),
    };
    return RUN_TESTS(tests, argc, argv);
}
