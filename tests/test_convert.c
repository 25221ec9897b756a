/* Conversions among sparse formats. */
#include <string.h>

#include "support/converting.h"
#include "support/data.h"
#include "support/graph.h"

static triplets random_model(plait_type type, int64_t rows, int64_t cols, int kind, bool jumbled)
{
    const triplets t = triplets_random(type, rows, cols, 7, (pattern_kind)(kind % PATTERN_KINDS));
    return with_exact_values(jumbled ? triplets_jumbled(t) : t);
}

static const plait_target targets[] = {
    {.format = PLAIT_FORMAT_CSR},
    {.format = PLAIT_FORMAT_CSC, .base = 1},
    {.format = PLAIT_FORMAT_COO, .index_type = PLAIT_INT64, .base = 1},
    {.format = PLAIT_FORMAT_BSR, .block = 3, .offset_type = PLAIT_INT32, .index_type = PLAIT_INT32},
    {.format = PLAIT_FORMAT_CSR, .flags = PLAIT_KEEP_DUPLICATES, .base = 1},
    {.format = PLAIT_FORMAT_CSC, .flags = PLAIT_KEEP_DUPLICATES},
    {.format = PLAIT_FORMAT_BSR, .block = 2, .flags = PLAIT_BLOCKS_BY_COLUMN, .base = 1},
    {.format = PLAIT_FORMAT_CSR, .value_type = PLAIT_COMPLEX_FLOAT, .offset_type = PLAIT_INT64},
    {.format = PLAIT_FORMAT_COO, .value_type = PLAIT_DOUBLE, .flags = PLAIT_KEEP_DUPLICATES},
    {.format = PLAIT_FORMAT_CSC, .flags = PLAIT_PATTERN_ONLY},
    {0},
};

/* Every storing meets every view, sorted and not; types, shapes and targets take turns. */
DEFINE_TEST(every_storing_and_view_converts)
{
    for (int n = 0; n < 2 * COUNT(all_storings) * COUNT(all_view_flags); n++) {
        const int mark = fixture_mark(), way = n / 2 % COUNT(all_storings);
        const uint32_t flags = all_view_flags[n / 2 / COUNT(all_storings)];
        const bool square = flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN);
        const int64_t rows = n % 29 == 0 ? 1998 : 6 * (1 + random_below(12));
        const int64_t cols = square ? rows : rows + 6 * random_below(9) - (rows > 24 ? 24 : 0);
        const plait_type type = all_types[(n / 2 + n / 20) % 4];
        const sparse a = sparse_store(random_model(type, rows, cols, n / 3, n % 2), all_storings[way]);
        for (int turn = 0; turn < 3; turn++) {
            const int which = turn ? (int)random_below(COUNT(targets)) : 0;
            describe_case("case %d: storing %d, flags %#x, target %d", n, way, flags, which);
            const plait_sparse *b = converted(sparse_view(a, flags), targets[which]);
            assert_holds(b, triplets_viewed(a.model, flags), targets[which].flags & PLAIT_KEEP_DUPLICATES);
            assert_described(plait_sparse_storage(b), targets[which], a.storage);
        }
        assert_int_equal(plait_sparse_plan_bytes(a.handle), 0);
        free_fixtures(mark);
    }
}

static triplets with_symmetric_pattern(triplets t)
{
    return with_exact_values(triplets_merged(triplets_viewed(t, PLAIT_SYMMETRIC | PLAIT_LOWER)));
}

static triplets transposition_case(int n, plait_type type)
{
    if (n % 6 < 2)
        return random_model(type, 3000, n % 6 ? 70001 : 200, n / 6, n % 4 == 1);
    if (n % 6 == 2)
        return random_model(type, 4100, 4100, n / 6, true);
    triplets t = with_symmetric_pattern(random_model(type, 4100, 4100, n / 6, false));
    if (n % 6 == 4) { /* One entry, far from the first, loses its mirror image. */
        int64_t k = t.count - 1;
        while (t.at[k].row == t.at[k].col)
            k--;
        t.count--;
        memmove(t.at + k, t.at + k + 1, (size_t)(t.count - k) * sizeof *t.at);
    }
    if (n % 6 == 5)
        triplets_add(&t, t.at[t.count - 1].row, t.at[t.count - 1].col, 0.5);
    return t;
}

DEFINE_TEST(every_method_transposes_stably)
{
    for (int n = 0; n < 18; n++) {
        const int mark = fixture_mark();
        const bool wide = n % 5 == 1;
        const storing how = {.base = n / 2 % 2,
                             .wide_offsets = wide,
                             .wide_indices = wide,
                             .flags = n % 12 == 5 ? PLAIT_TRUSTED : 0};
        const sparse a = sparse_store(transposition_case(n, all_types[(n + n / 4) % 4]), how);
        const plait_target target = {
            .base = n % 2, .flags = PLAIT_KEEP_DUPLICATES | (n == 9 || n == 12 ? PLAIT_PATTERN_ONLY : 0)};
        const uint32_t flags = PLAIT_TRANSPOSED | (n % 3 ? 0 : PLAIT_CONJUGATED);
        const triplets want = in_stored_order(triplets_viewed(a.model, flags), a.storage);
        describe_case("case %d", n);
        for (method_walk w = {0}; next_method(&w);)
            assert_same_entries(triplets_download(converted(sparse_view(a, flags), target)), want,
                                !(target.flags & PLAIT_PATTERN_ONLY));
        free_fixtures(mark);
    }
}

/* Enough entries for a GPU's long tiles, with columns that take digits of 8 bits and of 9. */
DEFINE_TEST(many_scattered_entries_transpose)
{
    const int64_t rows = is_cpu() || is_emulated_gpu() ? 45000 : 200000;
    for (int64_t cols = 200000; cols <= 400000; cols *= 2) {
        const triplets t = triplets_random(PLAIT_DOUBLE, rows, cols, 8, SCATTERED);
        assert_true(t.count > 1 << 18);
        plait_sparse *a = converted(plait_trans(sparse_store(t, all_storings[0]).handle), PLAIT_AS_CSR);
        assert_true(plait_sparse_storage(borrowing(plait_sparse_storage(a))).flags & PLAIT_SORTED);
        assert_same_entries(triplets_download(converted(plait_trans(a), PLAIT_AS_CSR)), t, true);
    }
}

DEFINE_TEST(one_huge_row_and_huge_column_numbers_convert)
{
    triplets row = triplets_empty(PLAIT_DOUBLE, 3, 30000),
             far = triplets_empty(PLAIT_DOUBLE, 50, (int64_t)1 << 50);
    for (int k = 0; k < 50000; k++)
        triplets_add(&row, 1, random_below(row.cols), k % 100);
    for (int k = 0; k < 3000; k++)
        triplets_add(&far, random_below(50), random_below(64) << (k % 3 * 22), k);
    const sparse a = sparse_store(row, all_storings[0]), b = sparse_store(far, all_storings[1]);
    for (int which = 0; which < 6; which++) {
        const bool keeps = targets[which].flags & PLAIT_KEEP_DUPLICATES;
        assert_holds(converted(plait_whole(a.handle), targets[which]), row, keeps);
        if (targets[which].format == PLAIT_FORMAT_CSR || targets[which].format == PLAIT_FORMAT_COO)
            assert_holds(converted(plait_whole(b.handle), targets[which]), far, keeps);
    }
    plait_sparse *none = NULL;
    assert_refused(
        plait_convert(queue, &none, plait_whole(b.handle), (plait_target){.index_type = PLAIT_INT32}),
        PLAIT_OVERFLOW, "1125899906842624 columns");
}

/* A matrix with more than 2^31 entries is usually stored so, and leaves little memory over. */
DEFINE_TEST(wide_offsets_with_narrow_indices_cost_one_wider_copy)
{
    const triplets t = triplets_random(PLAIT_DOUBLE, 900, 900, 40, SCATTERED);
    for (int cuts = 0; cuts < 2; cuts++) {
        const uint32_t flags = cuts ? PLAIT_LOWER : PLAIT_TRANSPOSED;
        int64_t peaks[2];
        for (int wide = 0; wide < 2; wide++) {
            const sparse a = sparse_store(t, (storing){.wide_offsets = true, .wide_indices = wide});
            assert_ok(plait_queue_set(queue, PLAIT_WORKSPACE_PEAK, 0));
            assert_holds(converted(sparse_view(a, flags), PLAIT_AS_COO), triplets_viewed(t, flags), false);
            assert_ok(plait_queue_get(queue, PLAIT_WORKSPACE_PEAK, &peaks[wide]));
        }
        assert_in_range(peaks[0], 1, peaks[1] + 9 * t.count);
    }
}

DEFINE_TEST(duplicates_are_summed_in_stored_order)
{
    triplets t = triplets_empty(PLAIT_FLOAT, 2, 2);
    for (int k = 0; k < 30000; k++)
        triplets_add(&t, k % 2, 1 - k % 2, (number[]){1e8, 1, -1e8}[k / 2 % 3]);
    triplets_add(&t, 0, 1, 3);
    for (int n = 0; n < 4; n++) {
        const sparse a = sparse_store(t, all_storings[n < 2 ? 0 : 3]);
        const triplets got =
            triplets_download(converted(sparse_view(a, n % 2 ? PLAIT_TRANSPOSED : 0), PLAIT_AS_CSR));
        assert_int_equal(got.count, 2);
        assert_true(got.at[n % 2].value == 3 && got.at[1 - n % 2].value == 0);
    }
}

DEFINE_TEST(the_staged_form_fills_arrays_and_moves_new_values)
{
    for (int n = 0; n < 3 * COUNT(targets); n++) {
        const int mark = fixture_mark();
        const plait_target target = targets[n % COUNT(targets)];
        const uint32_t flags = all_view_flags[n * 5 % COUNT(all_view_flags)];
        const sparse a =
            sparse_store(random_model(all_types[n % 4], 120, 120, n, n % 3), all_storings[n % 10]);
        describe_case("case %d", n);
        check_staged_conversion(a, flags, target);
        free_fixtures(mark);
    }
}

DEFINE_TEST(filling_needs_no_count_when_duplicates_are_kept)
{
    const sparse a =
        sparse_store(random_model(PLAIT_DOUBLE, 90, 50, 0, true), (storing){.flags = PLAIT_TRUSTED});
    plait_storage s = a.storage;
    s.format = PLAIT_FORMAT_CSC;
    s = with_arrays(s);
    assert_ok(plait_convert_fill(queue, plait_whole(a.handle), s));
    assert_holds(borrowing(s), a.model, true);
    assert_int_equal(plait_sparse_plan_bytes(a.handle), 0);
    s.flags |= PLAIT_SORTED;
    assert_refused(plait_convert_fill(queue, plait_whole(a.handle), s), PLAIT_BAD_SHAPE,
                   "with duplicates summed");
}

DEFINE_TEST(a_transposition_that_keeps_duplicates_never_waits)
{
    for (int n = 0; n < 2; n++) {
        const triplets t = random_model(PLAIT_DOUBLE, 3000, 3000, 0, true);
        const sparse a = sparse_store(n ? with_symmetric_pattern(t) : t, (storing){.flags = PLAIT_TRUSTED});
        plait_storage s = a.storage;
        s.format = PLAIT_FORMAT_CSC;
        assert_ok(plait_convert_fill(queue, plait_whole(a.handle), with_arrays(s)));
        s = with_arrays(s);
        begin_capture();
        assert_ok(plait_convert_fill(queue, plait_whole(a.handle), s));
        const graph g = end_capture();
        for (int run = 0; run < 2; run++) {
            with_exact_values(a.model);
            sparse_upload(a);
            replay(g);
            assert_holds(borrowing(s), a.model, true);
        }
        destroy_graph(g);
    }
}

DEFINE_TEST(empty_matrices_and_patterns_convert)
{
    static const int64_t shapes[][2] = {{0, 0}, {0, 6}, {6, 0}, {6, 12}};
    const int32_t *none = NULL;
    for (int n = 0; n < COUNT(shapes) * COUNT(targets); n++) {
        const triplets t = triplets_empty(PLAIT_DOUBLE, shapes[n % 4][0], shapes[n % 4][1]);
        plait_sparse *a = borrowing(PLAIT_CSR(t.rows, t.cols, 0, none, none, (double *)NULL));
        assert_holds(converted(plait_whole(a), targets[n / 4]), t, false);
        assert_holds(converted(plait_unit(plait_upper(a)), targets[n / 4]),
                     triplets_viewed(t, PLAIT_UPPER | PLAIT_UNIT), false);
    }
    const sparse a = sparse_store(random_model(PLAIT_DOUBLE, 30, 42, 0, true), all_storings[0]);
    plait_sparse *pattern = converted(plait_whole(a.handle), (plait_target){.flags = PLAIT_PATTERN_ONLY});
    const plait_sparse *b = converted(plait_trans(pattern), PLAIT_AS_SOURCE);
    assert_null(plait_sparse_storage(b).values);
    assert_holds(b, triplets_viewed(a.model, PLAIT_TRANSPOSED), false);
    assert_refused(plait_convert_values(queue, plait_whole(pattern), a.storage), PLAIT_BAD_ARGUMENT,
                   "no values");
}

DEFINE_TEST(sorting_in_place_keeps_duplicates_and_drops_plans)
{
    for (int n = 0; n < COUNT(all_storings); n++) {
        const sparse a =
            sparse_store(random_model(all_types[n % 4], n % 3 ? 60 : 2400, 90, n, true), all_storings[n]);
        describe_case("storing %d", n);
        const triplets before = triplets_download(a.handle);
        plait_storage s;
        assert_ok(plait_convert_count(queue, plait_trans(a.handle), PLAIT_AS_CSR, &s));
        assert_ok(plait_sparse_sort(queue, a.handle));
        assert_same_entries(triplets_download(a.handle), in_stored_order(before, a.storage), true);
        assert_holds(converted(plait_trans(a.handle), PLAIT_AS_CSR),
                     triplets_viewed(before, PLAIT_TRANSPOSED), false);
    }
    const int32_t offsets[] = {0, 2}, columns[] = {1, 0};
    const double values[] = {1, 2, 3, 4, 5, 6, 7, 8};
    plait_sparse *blocks =
        borrowing(PLAIT_BSR(2, 4, 2, 2, (int32_t *)device_copy(offsets, 2, 4),
                            (int32_t *)device_copy(columns, 2, 4), (double *)device_copy(values, 8, 8)));
    assert_ok(plait_sparse_sort(queue, blocks));
    assert_holds(blocks, triplets_of(PLAIT_DOUBLE, 2, 4, (number[]){5, 6, 1, 2, 7, 8, 3, 4}), false);
}

DEFINE_TEST(copies_travel_between_devices)
{
    plait_queue *host = NULL;
    assert_ok(plait_queue_create(&host, "cpu"));
    for (int n = 0; n < COUNT(all_storings); n++) {
        const sparse a = sparse_store(random_model(all_types[n % 4], 30, 18, n, true), all_storings[n]);
        plait_sparse *there = NULL, *back = NULL, *again = NULL;
        assert_ok(plait_sparse_copy(host, &there, queue, a.handle));
        assert_ok(plait_sparse_copy(queue, &back, host, keep_matrix(there)));
        assert_ok(plait_sparse_copy(queue, &again, queue, keep_matrix(back)));
        assert_same_entries(triplets_download(keep_matrix(again)), triplets_download(a.handle), true);
        assert_ptr_not_equal(plait_sparse_storage(again).values, a.storage.values);
        if (!is_cpu())
            assert_refused(plait_sparse_copy(queue, &back, queue, there), PLAIT_BAD_DEVICE, "a is on cpu");
    }
    plait_queue_destroy(host);
}

DEFINE_TEST(bad_requests_are_refused_by_name)
{
    const sparse a = sparse_store(random_model(PLAIT_DOUBLE, 12, 18, 1, false), all_storings[0]);
    const plait_sparse_view whole = plait_whole(a.handle);
    plait_sparse *b = NULL;
    assert_refused(plait_convert(queue, NULL, whole, PLAIT_AS_CSR), PLAIT_BAD_ARGUMENT, "b is null");
    assert_refused(plait_convert(queue, &b, whole, PLAIT_AS_BSR(5)), PLAIT_BAD_SHAPE, "blocks of 5");
    assert_refused(plait_convert(queue, &b, whole, (plait_target){.block = 2}), PLAIT_BAD_SHAPE,
                   "block is 2");
    assert_refused(plait_convert(queue, &b, whole, (plait_target){.base = 2}), PLAIT_BAD_ARGUMENT,
                   "base is 2");
    assert_refused(plait_convert(queue, &b, whole, (plait_target){.flags = 64}), PLAIT_BAD_ARGUMENT, "0x40");
    assert_refused(plait_convert(queue, &b, whole, (plait_target){.value_type = PLAIT_INT32}), PLAIT_BAD_TYPE,
                   "int32");
    assert_null(b);
    plait_storage s = with_arrays(a.storage);
    const double *before = host_copy(s.values, s.entries, sizeof(double));
    assert_refused(plait_convert_fill(queue, plait_trans(whole), s), PLAIT_BAD_SHAPE,
                   "a is 18 x 12 but b is 12 x 18");
    assert_refused(plait_convert_fill(queue, plait_lower(whole), s), PLAIT_BAD_SHAPE, "but the result has");
    assert_refused(plait_convert_values(queue, whole, a.storage), PLAIT_OVERLAP, "a's values");
    s.col_indices = a.storage.col_indices;
    assert_refused(plait_convert_fill(queue, whole, s), PLAIT_OVERLAP, "col_indices");
    assert_memory_equal(host_copy(s.values, s.entries, sizeof(double)), before,
                        (size_t)s.entries * sizeof(double));
}

DEFINE_TEST(real_matrices_transpose_and_convert)
{
    const data_index index = read_index("matrices");
    for (int file = 0; file < index.files; file++) {
        const int mark = fixture_mark();
        const triplets t = real_matrix(index, file);
        const sparse a = sparse_store(t, all_storings[3]);
        plait_sparse *rows = converted(plait_whole(a.handle), PLAIT_AS_CSR);
        const plait_sparse *columns = converted(plait_whole(rows), PLAIT_AS_CSC);
        const triplets merged = triplets_merged(t);
        assert_same_entries(triplets_download(rows), merged, true);
        assert_same_entries(triplets_download(columns),
                            in_stored_order(merged, plait_sparse_storage(columns)), true);
        free_fixtures(mark);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_storing_and_view_converts),
        TEST(every_method_transposes_stably),
        TEST(many_scattered_entries_transpose),
        TEST(one_huge_row_and_huge_column_numbers_convert),
        TEST(wide_offsets_with_narrow_indices_cost_one_wider_copy),
        TEST(duplicates_are_summed_in_stored_order),
        TEST(the_staged_form_fills_arrays_and_moves_new_values),
        TEST(filling_needs_no_count_when_duplicates_are_kept),
        TEST(a_transposition_that_keeps_duplicates_never_waits),
        TEST(empty_matrices_and_patterns_convert),
        TEST(sorting_in_place_keeps_duplicates_and_drops_plans),
        TEST(copies_travel_between_devices),
        TEST(bad_requests_are_refused_by_name),
        TEST(real_matrices_transpose_and_convert),
    };
    return RUN_TESTS(tests, argc, argv);
}
