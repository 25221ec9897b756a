/* plait_spmv against the oracle, for every storage, view, method and level of analysis. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/data.h"
#include "support/multiplying.h"

/* Counts cases, so that strides and levels take turns. */
static int turn;

/* An emulated GPU compiles slowly, so there each index width meets only two of the types. */
static plait_type type_for(storing s, int n)
{
    const bool wide = s.wide_offsets || s.wide_indices;
    if (is_emulated_gpu())
        return wide ? PLAIT_COMPLEX_FLOAT : PLAIT_DOUBLE;
    return all_types[n % 4];
}

static void multiply_and_compare(plait_sparse_view a, triplets viewed)
{
    static const layout layouts[] = {BY_COLUMNS, BY_COLUMNS, BY_STRIDES, BY_COLUMNS, BACKWARDS};
    const int n = turn++;
    check_multiply(plait_spmv, a, viewed, dense_random(viewed.type, viewed.cols, 1, layouts[n % 5]),
                   layouts[n / 5 % 5]);
}

/* Every method at one level: a product, then new values, then another. */
static void check_level(triplets t, storing s, uint32_t flags, analysis_level level)
{
    const int mark = fixture_mark();
    const sparse a = sparse_store(t, s);
    const triplets viewed = triplets_viewed(a.model, flags);
    for (method_walk w = {0}; next_method(&w);) {
        const int inner = fixture_mark();
        assert_ok(plait_sparse_replace(queue, a.handle, a.storage));
        prepare_spmv(sparse_view(a, flags), level);
        multiply_and_compare(sparse_view(a, flags), viewed);
        for (int64_t k = 0; k < a.model.count; k++)
            a.model.at[k].value = -a.model.at[k].value;
        sparse_upload(a);
        if (level == WITH_VALUES)
            assert_ok(plait_values_changed(queue, a.handle));
        for (int64_t k = 0; k < viewed.count; k++)
            if (!(flags & PLAIT_UNIT) || viewed.at[k].row != viewed.at[k].col)
                viewed.at[k].value = -viewed.at[k].value;
        multiply_and_compare(sparse_view(a, flags), viewed);
        free_fixtures(inner);
    }
    free_fixtures(mark);
}

static void check_unanalysed_and_optimized(triplets t, storing s, uint32_t flags)
{
    check_level(t, s, flags, turn % 3 ? NO_ANALYSIS : STRUCTURE_ONLY);
    check_level(t, s, flags, WITH_VALUES);
}

DEFINE_TEST(sums_in_any_order)
{
    assert_ok(plait_queue_set(queue, PLAIT_REPEATABLE, 0));
    for (int v = 0; v < 2 * PATTERN_KINDS; v++) {
        const int mark = fixture_mark();
        const storing s = all_storings[v % 2];
        const uint32_t flags = PLAIT_TRANSPOSED | (v % 4 < 2 ? PLAIT_CONJUGATED : 0);
        const triplets t = triplets_random(type_for(s, v), 900, 700, 7, (pattern_kind)(v / 2));
        describe_case("case %d", v);
        check_level(v % 3 ? t : triplets_jumbled(t), s, flags, v % 2 ? NO_ANALYSIS : STRUCTURE_ONLY);
        free_fixtures(mark);
    }
    assert_ok(plait_queue_set(queue, PLAIT_REPEATABLE, 1));
}

DEFINE_TEST(every_storage_and_view)
{
    for (int s = 0; s < COUNT(all_storings); s++)
        for (int v = 0; v < COUNT(all_view_flags); v++) {
            const int mark = fixture_mark(), n = s + v;
            const uint32_t flags = all_view_flags[v];
            const bool square = flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN);
            const int64_t rows = 6 * (4 + random_below(12)),
                          cols = square ? rows : 6 * (4 + random_below(12));
            const plait_type type = type_for(all_storings[s], n + v / 4);
            const triplets t =
                triplets_random(type, rows, cols, 7, (pattern_kind)((n + s / 4) % PATTERN_KINDS));
            describe_case("%c, storing %d, view %d", type_letter(type), s, v);
            check_unanalysed_and_optimized(n % 3 ? t : triplets_jumbled(t), all_storings[s], flags);
            free_fixtures(mark);
        }
}

DEFINE_TEST(every_pattern_at_a_threaded_size)
{
    static const int views[] = {0, 3, 5, 10, 12};
    for (int kind = 0; kind < PATTERN_KINDS; kind++)
        for (int v = 0; v < COUNT(views); v++) {
            const int mark = fixture_mark();
            const storing s = all_storings[(kind + v) % 2];
            const plait_type type = type_for(s, kind + v / 2);
            describe_case("%c, pattern %d, view %d", type_letter(type), kind, views[v]);
            check_unanalysed_and_optimized(triplets_random(type, 1503, 1503, 9, (pattern_kind)kind), s,
                                           all_view_flags[views[v]]);
            free_fixtures(mark);
        }
}

DEFINE_TEST(blocks_of_any_side)
{
    static const int64_t sides[] = {2, 3, 4, 5, 6, 7, 9, 17, 35};
    for (int n = 0; n < 8 * COUNT(sides); n++) {
        const int mark = fixture_mark();
        const int64_t side = sides[n / 8], lines = n % 8 == 1 ? 16000 / side / side : 5;
        const bool wide = n % 3 == 0;
        const storing s = {
            PLAIT_FORMAT_BSR, n % 2, wide, wide, side, .flags = n / 4 % 2 ? PLAIT_BLOCKS_BY_COLUMN : 0};
        const triplets t = triplets_random(type_for(s, n), lines * side, 5 * side, 1, SCATTERED);
        describe_case("%c, side %" PRId64 ", case %d", type_letter(t.type), side, n);
        check_level(t, s, 0, NO_ANALYSIS);
        if (n % 8 == 1 || n % 8 == 6) {
            check_level(t, s, n % 16 < 8 ? 0 : PLAIT_UPPER | PLAIT_TRANSPOSED, WITH_VALUES);
            check_level(t, s, PLAIT_TRANSPOSED, NO_ANALYSIS);
        }
        free_fixtures(mark);
    }
}

/* Rows from..to with `length` entries each, spread over all the columns. */
static void add_rows(triplets *t, int64_t from, int64_t to, int64_t length)
{
    for (int64_t i = from; i < to; i++)
        for (int64_t k = 0; k < length; k++)
            triplets_add(t, i, k * (t->cols / length) + random_below(t->cols / length),
                         random_number(t->type));
}

DEFINE_TEST(long_rows_and_empty_rows)
{
    for (int n = 0; n < 4; n++) {
        const int mark = fixture_mark();
        const storing s = all_storings[n / 2];
        triplets t = triplets_empty(type_for(s, n), n % 2 ? 9000 : 3, 21000);
        add_rows(&t, 0, 1, n % 2 ? 2500 : 21000);
        add_rows(&t, 1, 3, 5000);
        if (n % 2) {
            for (int64_t length = 1; length < 400; length += 1 + length / 8)
                add_rows(&t, 5000 + length, 5001 + length, length);
            add_rows(&t, 8999, 9000, 9000);
        }
        describe_case("case %d", n);
        check_unanalysed_and_optimized(t, s, 0);
        check_level(t, s, PLAIT_TRANSPOSED, WITH_VALUES);
        free_fixtures(mark);
    }
}

/* Rows of any length consist of runs of adjacent columns, unless the very last entry spoils one. */
DEFINE_TEST(runs_of_columns)
{
    for (int n = 0; n < 4; n++) {
        const int mark = fixture_mark();
        const storing s = all_storings[n % 2];
        const int64_t run = n < 2 ? 3 : 2;
        triplets t = triplets_empty(type_for(s, n), 40, 90000);
        for (int64_t i = 0; i < t.rows; i++)
            for (int64_t k = 0, runs = i == 7 ? 1500 : i; k < runs * run; k++) {
                const bool spoils = n == 3 && i == t.rows - 1 && k == runs * run - 1;
                triplets_add(&t, i, i + k / run * (80000 / runs) + k % run + spoils, random_number(t.type));
            }
        describe_case("case %d", n);
        check_level(t, s, 0, WITH_VALUES);
        check_level(triplets_merged(triplets_viewed(t, PLAIT_TRANSPOSED)), s, PLAIT_TRANSPOSED, WITH_VALUES);
        free_fixtures(mark);
    }
}

/* Columns that 16 bits cannot span: in all rows, or in a few entries beside a band. x fits a cache, or not.
 */
DEFINE_TEST(far_columns)
{
    for (int turns = 0; turns < (is_cpu() ? 6 : 4); turns++) {
        const int n = turns < 4 ? turns : 3 * (turns - 4);
        const int mark = fixture_mark();
        const storing s = all_storings[n / 2];
        const bool is_transposed = n == 1 || n == 2;
        triplets t = triplets_empty(type_for(s, n), 1500, turns < 4 ? 140000 : 1100000);
        add_rows(&t, 0, n % 2 ? 300 : t.rows, 6);
        for (int64_t k = 0; n % 2 && k < 6 * t.rows; k++)
            triplets_add(&t, k / 6, 70000 + k / 6 + (k % 6 ? random_below(300) : 0), random_number(t.type));
        t = triplets_merged(is_transposed ? triplets_viewed(t, PLAIT_TRANSPOSED) : t);
        describe_case("case %d", n);
        check_level(t, s, is_transposed ? PLAIT_TRANSPOSED : 0, WITH_VALUES);
        free_fixtures(mark);
    }
}

/* A grid of `width` points a line, each with `unknowns`, which are coupled to the points within `reach` on
 * their own line and the next ones. */
static triplets grid_matrix(plait_type type, int64_t width, int64_t points, int64_t unknowns, int64_t reach)
{
    triplets t = triplets_empty(type, points * unknowns, points * unknowns);
    for (int64_t i = 0; i < t.rows; i++)
        for (int64_t line = -1; line <= 1; line++)
            for (int64_t step = -reach; step <= reach; step++) {
                const int64_t point = i / unknowns + line * width + step, along = i / unknowns % width + step;
                for (int64_t u = 0;
                     u < unknowns && along >= 0 && along < width && point >= 0 && point < points; u++)
                    triplets_add(&t, i, point * unknowns + u, random_number(type));
            }
    return t;
}

DEFINE_TEST(grids_whose_rows_repeat_or_shift)
{
    static const int64_t grids[][4] = {{300, 4000, 1, 0}, {37, 1200, 1, 1}, {90, 400, 1, 7},
                                       {11, 150, 2, 4},   {9, 80, 3, 3},    {7, 60, 4, 2},
                                       {5, 40, 7, 1},     {70, 700, 1, 2},  {120, 300, 1, 24}};
    for (int n = 0; n < 2 * COUNT(grids); n++) {
        const int mark = fixture_mark();
        const int64_t *g = grids[n % COUNT(grids)];
        const storing s = all_storings[n % 2];
        const triplets t = grid_matrix(type_for(s, n), g[0], g[1], g[2], g[3]);
        describe_case("%c, case %d", type_letter(t.type), n);
        for (int level = 0; level < ANALYSIS_LEVELS; level++)
            check_level(t, s, level == WITH_VALUES && n % 3 == 0 ? PLAIT_HERMITIAN | PLAIT_LOWER : 0,
                        (analysis_level)level);
        check_level(t, s, n % 3 ? PLAIT_TRANSPOSED : PLAIT_TRANSPOSED | PLAIT_CONJUGATED,
                    n / 2 % 2 ? NO_ANALYSIS : STRUCTURE_ONLY);
        free_fixtures(mark);
    }
}

/* Most diagonals are constant, though not at the ends of lines. New values need not be so, nor old ones. */
DEFINE_TEST(grids_with_constant_coefficients)
{
    static const uint32_t views[] = {PLAIT_TRANSPOSED | PLAIT_CONJUGATED, 0, PLAIT_CONJUGATED | PLAIT_LOWER};
    assert_ok(plait_prefer_methods(queue, is_cpu() ? NULL : "diagonals,marked"));
    for (int n = 0; n < 8; n++) {
        const int mark = fixture_mark();
        const storing s = all_storings[n % 2];
        const triplets t = grid_matrix(type_for(s, n + n / 4), n < 4 ? 150 : 41, 2500, 1, 1);
        const uint32_t flags = views[n % COUNT(views)];
        const sparse a = sparse_store(t, s);
        describe_case("%c, case %d", type_letter(t.type), n);
        for (int round = 0; round < 3; round++) {
            const number coefficients[] = {random_number(t.type), random_number(t.type), 0};
            for (int64_t k = 0; k < a.model.count; k++) {
                const int64_t i = a.model.at[k].row, j = a.model.at[k].col;
                const bool varies = round == 1 || (i == j && i % 150 == 0);
                a.model.at[k].value = varies ? random_number(t.type) : coefficients[llabs(i - j) % 3];
            }
            sparse_upload(a);
            if (round == 0)
                prepare_spmv(sparse_view(a, flags), WITH_VALUES);
            assert_ok(plait_values_changed(queue, a.handle));
            multiply_and_compare(sparse_view(a, flags), triplets_viewed(a.model, flags));
            assert_multiplies(sparse_view(a, flags), triplets_viewed(a.model, flags));
            if (!is_cpu() && !(flags & PLAIT_TRANSPOSED))
                assert_string_equal(plait_last_call(queue)->method, "marked");
        }
        free_fixtures(mark);
    }
}

static void assert_entry_is_kept(sparse a, triplet entry)
{
    const dense x = dense_filled(a.model.type, a.model.cols, 1, BY_COLUMNS, 0);
    const dense y = dense_filled(a.model.type, a.model.rows, 1, BY_COLUMNS, NAN);
    AT(x, entry.col, 0) = 1;
    dense_upload(x);
    spmv_by_value(1, sparse_view(a, 0), x, 0, y);
    assert_true(AT(dense_download(y), entry.row, 0) == entry.value);
}

/* Whole numbers are floats. In the second round one value is not, by a bit or by its range. */
DEFINE_TEST(doubles_that_floats_hold)
{
    static const double others[] = {1 + 0x1p-24, 1 + 0x1p-52, 0x1p128, 0x1p-150, 0x1.8p-149};
    for (int n = 0; n < (is_cpu() ? 2 * COUNT(others) : 0); n++) {
        const int mark = fixture_mark();
        const plait_type type = n % 2 ? PLAIT_COMPLEX_DOUBLE : PLAIT_DOUBLE;
        const triplets t = n < 2   ? grid_matrix(type, 150, 9000, 1, 1)
                           : n < 4 ? grid_matrix(type, 11, 900, 3, 1)
                           : n < 6 ? triplets_random(type, 9000, 9000, 9, SKEWED)
                                   : triplets_random(type, 9000, n < 8 ? 100000 : 600000, 9, SCATTERED);
        const sparse a = sparse_store(t, all_storings[n / 2 % 2]);
        describe_case("%c, case %d", type_letter(type), n);
        for (int round = 0; round < 3; round++) {
            const int64_t odd = random_below(a.model.count);
            for (int64_t k = 0; k < a.model.count; k++)
                a.model.at[k].value =
                    (double)random_below(99) - 49 + (n % 2 ? (double)random_below(9) * I : 0);
            if (round == 1)
                a.model.at[odd].value = others[n / 2];
            sparse_upload(a);
            if (round == 0)
                prepare_spmv(sparse_view(a, 0), WITH_VALUES);
            assert_ok(plait_values_changed(queue, a.handle));
            assert_entry_is_kept(a, a.model.at[odd]);
            multiply_and_compare(sparse_view(a, 0), a.model);
        }
        free_fixtures(mark);
    }
}

/* Two diagonals move on too often for whole windows to find them. Some rows lack an entry. */
DEFINE_TEST(short_diagonals)
{
    for (int n = 0; n < (is_cpu() ? 4 : 1); n++) {
        const storing s = all_storings[n % 2];
        triplets t = triplets_empty(type_for(s, n + 1), 3000, 3000);
        for (int64_t i = 0; i < t.rows; i++)
            for (int64_t k = i % 211 == 0; k < 4; k++)
                triplets_add(&t, i, (i + k + (k > 1 ? 7 * (i / 300) : 0)) % t.cols, random_number(t.type));
        check_level(t, s, n < 3 ? 0 : PLAIT_TRANSPOSED, WITH_VALUES);
    }
}

/* More rows of short, uneven length than a branch predictor learns, most of them empty in one stretch. */
DEFINE_TEST(many_short_rows)
{
    for (int n = 0; n < (is_cpu() ? 4 : 1); n++) {
        const int mark = fixture_mark();
        const storing s = all_storings[n % 2];
        triplets t = triplets_empty(type_for(s, n), 60000, 4000);
        for (int64_t i = 0; i < t.rows; i += i < 40000 ? 1 : 1 + random_below(40))
            add_rows(&t, i, i + 1, i % 9973 == 7 ? 2500 : i % 97 ? random_below(4) : random_below(70));
        const sparse a = sparse_store(t, s);
        multiply_and_compare(sparse_view(a, 0), t);
        free_fixtures(mark);
    }
}

DEFINE_TEST(real_matrices)
{
    const data_index index = read_index("matrices");
    for (int file = 0; file < index.files; file++) {
        if (atoi(index_cell(index, file, "entries")) > 50000)
            continue;
        const int mark = fixture_mark();
        const sparse a = sparse_store(real_matrix(index, file), all_storings[0]);
        for (uint32_t flags = 0; flags <= PLAIT_TRANSPOSED; flags++) {
            const triplets viewed = triplets_viewed(a.model, flags);
            assert_multiplies(sparse_view(a, flags), viewed);
            prepare_spmv(sparse_view(a, flags), WITH_VALUES);
            assert_multiplies(sparse_view(a, flags), viewed);
        }
        free_fixtures(mark);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(every_storage_and_view),
                                       TEST(sums_in_any_order),
                                       TEST(every_pattern_at_a_threaded_size),
                                       TEST(blocks_of_any_side),
                                       TEST(long_rows_and_empty_rows),
                                       TEST(runs_of_columns),
                                       TEST(far_columns),
                                       TEST(grids_whose_rows_repeat_or_shift),
                                       TEST(grids_with_constant_coefficients),
                                       TEST(doubles_that_floats_hold),
                                       TEST(short_diagonals),
                                       TEST(many_short_rows),
                                       TEST(real_matrices)};
    return RUN_TESTS(tests, argc, argv);
}
