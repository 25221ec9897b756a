/* Products and sums of sparse matrices against the oracle, through every stage and method. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/data.h"
#include "support/spgemm.h"

static const storing plain = {0};
static const storing result_kinds[] = {{0},
                                       {.base = 1, .wide_offsets = true},
                                       {.wide_offsets = true, .wide_indices = true},
                                       {.base = 1, .wide_indices = true},
                                       {.format = PLAIT_FORMAT_CSC, .base = 1}};

/* Types and widths in rotation. Where kernels compile slowly, two of the eight serve. */
static plait_type type_of_turn(int turn)
{
    return is_emulated_gpu() ? (turn % 2 ? PLAIT_COMPLEX_FLOAT : PLAIT_DOUBLE)
                             : all_types[(turn + turn / 8) % 4];
}

static storing storing_of_turn(int turn, int base)
{
    const bool wide = (is_emulated_gpu() ? turn : turn / 4) % 2;
    return (storing){.base = base % 2, .wide_offsets = wide, .wide_indices = wide};
}

static plait_sparse_view stored(const triplets *t, storing s)
{
    return t ? plait_whole(sparse_store(*t, s).handle) : PLAIT_ABSENT;
}

/* Stores the matrices, picks scalars, and tries every method. */
static void check_matrices(int turn, const triplets *a, const triplets *b, const triplets *d)
{
    const number alpha = rounded_to(a->type, 1.5 + random_number(a->type)), beta = random_number(a->type);
    const plait_location location = (plait_location)(turn % 3);
    const plait_terms t =
        plait_product_terms(scalar_at(location, a->type, alpha), stored(a, storing_of_turn(turn, turn / 2)),
                            stored(b, storing_of_turn(turn, turn / 3)), scalar_at(location, a->type, beta),
                            stored(d, storing_of_turn(turn, turn / 5)));
    for (method_walk w = {0}; next_method(&w);)
        check_stages(t, (terms_model){alpha, a, b, beta, d, 0, false}, result_kinds[(turn + w.done) % 4]);
}

DEFINE_TEST(products_match_the_oracle)
{
    static const struct {
        int64_t rows, inner, cols, a_per_row, b_per_row;
    } shapes[] = {{1, 1, 1, 1, 1},        {7, 5, 9, 2, 3},         {900, 900, 900, 3, 2},
                  {300, 240, 5000, 9, 8}, {150, 150, 150, 14, 17}, {24, 90, 30000, 30, 40},
                  {36, 600, 48, 200, 20}, {12, 30, 9000, 9, 900}};
    for (int s = 0, turn = 0; s < COUNT(shapes); s++, turn++)
        for (pattern_kind kind = 0; kind < PATTERN_KINDS; kind++, turn++) {
            describe_case("shape %d, pattern %d", s, kind);
            const int mark = fixture_mark();
            const plait_type type = type_of_turn(turn);
            const pattern_kind b_kind = kind == SKEWED && shapes[s].cols > 1000 ? SCATTERED : kind;
            const triplets a =
                triplets_random(type, shapes[s].rows, shapes[s].inner, shapes[s].a_per_row, kind);
            const triplets b =
                triplets_random(type, shapes[s].inner, shapes[s].cols, shapes[s].b_per_row, b_kind);
            const triplets d = triplets_random(type, shapes[s].rows, shapes[s].cols, 4, SCATTERED);
            check_matrices(turn, &a, &b, turn % 3 ? NULL : &d);
            free_fixtures(mark);
        }
}

DEFINE_TEST(sums_match_the_oracle)
{
    static const int64_t shapes[][3] = {{1, 1, 1},     {9, 7, 3},     {3000, 3000, 1},
                                        {700, 900, 7}, {200, 90, 40}, {6, 9000, 3000}};
    for (int s = 0, turn = 0; s < COUNT(shapes); s++, turn++)
        for (pattern_kind kind = 0; kind < PATTERN_KINDS; kind++, turn++) {
            describe_case("shape %d, pattern %d", s, kind);
            const int mark = fixture_mark();
            const triplets a =
                triplets_random(type_of_turn(turn), shapes[s][0], shapes[s][1], shapes[s][2], kind);
            const triplets b =
                triplets_random(a.type, a.rows, a.cols, shapes[s][2], (kind + s) % PATTERN_KINDS);
            check_matrices(turn, &a, NULL, kind == (pattern_kind)s % PATTERN_KINDS ? &a : &b);
            free_fixtures(mark);
        }
}

/* A grid of `side` x `side` nodes, each joined to those within `reach`, with `unknowns` a node. */
static triplets grid(plait_type type, int64_t side, int64_t reach, int64_t unknowns)
{
    triplets t = triplets_empty(type, side * side * unknowns, side * side * unknowns);
    for (int64_t i = 0; i < t.rows; i++)
        for (int64_t j = 0; j < t.cols; j++) {
            const int64_t from = i / unknowns, to = j / unknowns;
            if (imaxabs(from / side - to / side) + imaxabs(from % side - to % side) <= reach)
                triplets_add(&t, i, j, random_number(type));
        }
    return t;
}

DEFINE_TEST(rows_that_repeat_or_shift_match_the_oracle)
{
    static const int64_t grids[][3] = {{30, 1, 1}, {18, 3, 1}, {9, 1, 2}, {7, 2, 3}, {5, 1, 5}};
    for (int turn = 0; turn < 2 * COUNT(grids); turn++) {
        describe_case("turn %d", turn);
        const int mark = fixture_mark();
        const int64_t *g = grids[turn % COUNT(grids)];
        const triplets a = grid(type_of_turn(turn), g[0], g[1], g[2]), b = grid(a.type, g[0], g[1], g[2]);
        for (int holes = 0; turn >= COUNT(grids) && holes < 6; holes++) /* Some rows break their runs. */
            b.at[random_below(b.count)].col = random_below(b.cols);
        check_matrices(turn, &a, &b, turn % 3 ? NULL : &a);
        free_fixtures(mark);
    }
}

DEFINE_TEST(patterns_that_differ_in_one_late_column_add)
{
    const triplets a = triplets_random(PLAIT_DOUBLE, 9000, 9100, 7, BANDED), b = triplets_viewed(a, 0);
    b.at[b.count - 1].col++;
    check_matrices(0, &a, NULL, &b);
}

DEFINE_TEST(any_format_view_and_order_will_do)
{
    for (int turn = 0; turn < (is_emulated_gpu() ? 14 : 70); turn++) {
        describe_case("turn %d", turn);
        const int mark = fixture_mark();
        const plait_type type = is_emulated_gpu() ? PLAIT_COMPLEX_FLOAT : type_of_turn(turn);
        plait_sparse_view views[3];
        triplets models[3];
        for (int k = 0; k < 3; k++) {
            const triplets t = triplets_random(type, 48, 48, 5, (pattern_kind)random_below(PATTERN_KINDS));
            storing how = all_storings[random_below(COUNT(all_storings))];
            how.wide_indices |= is_emulated_gpu();
            const sparse s =
                sparse_store(how.flags & PLAIT_SORTED || random_below(2) ? t : triplets_jumbled(t), how);
            const uint32_t flags = all_view_flags[(turn + 5 * k) % COUNT(all_view_flags)];
            views[k] = sparse_view(s, flags);
            models[k] = triplets_viewed(s.model, flags);
        }
        const storing kind = result_kinds[turn % COUNT(result_kinds)];
        check_stages(plait_product_terms(plait_real(2), views[0], views[1], plait_real(-3), views[2]),
                     (terms_model){2, &models[0], &models[1], -3, &models[2], 0, false}, kind);
        check_stages(plait_sum_terms(plait_real(2), views[0], plait_real(-3), views[2]),
                     (terms_model){2, &models[0], NULL, -3, &models[2], 0, false}, kind);
        free_fixtures(mark);
    }
}

static triplets spread_out(triplets t, int64_t spread)
{
    triplets wide = triplets_empty(t.type, t.rows, t.cols * spread);
    for (int64_t k = 0; k < t.count; k++)
        triplets_add(&wide, t.at[k].row, t.at[k].col * spread, t.at[k].value);
    return wide;
}

/* Nothing may take time or memory by the column. */
DEFINE_TEST(columns_may_be_many_and_far_apart)
{
    static const int64_t spreads[] = {900, 20000, 260000, 3000000, (int64_t)1 << 40};
    for (int turn = 0; turn < 2 * COUNT(spreads); turn++) {
        describe_case("turn %d", turn);
        const int mark = fixture_mark();
        const int64_t spread = spreads[turn / 2];
        const storing how = {
            .base = turn % 2, .wide_offsets = spread > 260000, .wide_indices = spread > 260000};
        const plait_type type = how.wide_indices ? PLAIT_COMPLEX_FLOAT : PLAIT_DOUBLE;
        const triplets a = triplets_random(type, 60, 700, 4, turn % 2 ? SKEWED : BANDED);
        const triplets b = triplets_random(type, 700, 8000, 9, turn % 2 ? SKEWED : BANDED);
        const triplets d = triplets_random(type, 60, 8000, 20, SCATTERED);
        const triplets far_b = spread_out(b, spread), far_d = spread_out(d, spread);
        const triplets other = triplets_random(type, 60, 8000, 30, SKEWED),
                       far_other = spread_out(other, spread);
        const plait_sparse_view addend = stored(&far_d, how);
        check_stages(
            plait_product_terms(plait_real(1), stored(&a, how), stored(&far_b, how), plait_real(2), addend),
            (terms_model){1, &a, &b, 2, &d, spread, false}, how);
        check_stages(plait_sum_terms(plait_real(1), stored(&far_other, how), plait_real(2), addend),
                     (terms_model){1, &other, NULL, 2, &d, spread, false}, how);
        free_fixtures(mark);
    }
}

DEFINE_TEST(workspace_for_far_columns_does_not_grow_with_the_threads)
{
    if (!is_cpu())
        skip();
    const triplets a = triplets_random(PLAIT_DOUBLE, 2000, 2000, 5, SCATTERED), b = spread_out(a, 1000000);
    const plait_terms t =
        plait_product_terms(plait_real(1), stored(&a, plain), stored(&b, plain), plait_real(0), PLAIT_ABSENT);
    int64_t peaks[2];
    for (int many = 0; many < 2; many++) {
        assert_ok(plait_queue_set(queue, PLAIT_THREADS, many ? 16 : 1));
        assert_ok(plait_queue_set(queue, PLAIT_WORKSPACE_PEAK, 0));
        assert_terms(make_whole(t, PLAIT_AS_CSR), .alpha = 1, .a = &a, .b = &a, .spread = 1000000);
        assert_ok(plait_queue_get(queue, PLAIT_WORKSPACE_PEAK, &peaks[many]));
    }
    assert_in_range(peaks[1], 1, 2 * peaks[0]);
}

/* A diagonal, and if `is_full` a full first row and last column. */
static triplets arrow(plait_type type, int64_t n, bool is_full)
{
    triplets t = triplets_empty(type, n, n);
    for (int64_t j = 1; is_full && j < n; j++)
        triplets_add(&t, 0, j, random_number(type));
    for (int64_t i = 0; i < n; i++) {
        triplets_add(&t, i, i, random_number(type));
        if (is_full && i > 0 && i < n - 1)
            triplets_add(&t, i, n - 1, random_number(type));
    }
    return triplets_merged(t);
}

DEFINE_TEST(dense_rows_and_diagonals_stay_under_the_workspace_limit)
{
    const int64_t n = 70000, limit = 300000;
    const triplets diagonal = arrow(PLAIT_DOUBLE, n, false), full = arrow(PLAIT_DOUBLE, n, true);
    const triplets *pairs[][2] = {{&diagonal, &full}, {&full, &diagonal}, {&full, &full}};
    for (int turn = 0; turn < 2 * COUNT(pairs); turn++) {
        describe_case("turn %d", turn);
        const triplets *a = pairs[turn / 2][0], *b = pairs[turn / 2][1];
        const plait_terms t = plait_product_terms(plait_real(1), stored(a, plain), stored(b, plain),
                                                  plait_real(0), PLAIT_ABSENT);
        int64_t peak;
        assert_ok(plait_queue_set(queue, PLAIT_WORKSPACE_LIMIT, turn % 2 ? limit : 1 << 30));
        assert_ok(plait_queue_set(queue, PLAIT_WORKSPACE_PEAK, 0));
        check_stages(t, (terms_model){.alpha = 1, .a = a, .b = b}, plain);
        assert_ok(plait_queue_get(queue, PLAIT_WORKSPACE_PEAK, &peak));
        if (turn % 2)
            assert_in_range(peak, 1, limit + (is_cpu() && a == &full ? 3 * 32 * n : 0));
    }
}

DEFINE_TEST(values_may_go_into_any_pattern)
{
    for (int turn = 0; turn < 8; turn++) {
        describe_case("turn %d", turn);
        const plait_type type = type_of_turn(turn);
        const storing how = storing_of_turn(turn, turn / 2);
        const pattern_kind kind = (pattern_kind)(turn / 2);
        const triplets a = triplets_random(type, 300, 300, 6, kind),
                       b = triplets_random(type, 300, 300, 6, kind);
        plait_sparse *c =
            sparse_store(triplets_random(type, 300, 300, 25, kind), result_kinds[turn % 5]).handle;
        const plait_sparse_view x = stored(&a, how), y = stored(&b, how);
        assert_ok(plait_terms_analyse(queue, plait_product_terms(plait_real(2), x, y, plait_real(3), x), c));
        for (method_walk w = {0}; next_method(&w);) {
            poison_values(c);
            assert_ok(
                plait_terms_values(queue, plait_product_terms(plait_real(2), x, y, plait_real(3), x), c));
            assert_terms(c, 2, &a, &b, 3, &a, 0, true);
            assert_ok(plait_terms_values(queue, plait_sum_terms(plait_real(2), x, plait_real(3), y), c));
            assert_terms(c, 2, &a, NULL, 3, &b, 0, true);
        }
    }
}

DEFINE_TEST(dense_results_match_the_oracle)
{
    static const int64_t shapes[][4] = {{1, 1, 1, 1}, {6, 9, 5, 2}, {130, 90, 70, 9}, {9, 700, 2500, 50}};
    static const uint32_t parts[] = {0, 0, PLAIT_UPPER, 0, PLAIT_LOWER};
    for (int turn = 0; turn < COUNT(shapes) * LAYOUT_COUNT; turn++) {
        describe_case("turn %d", turn);
        const int mark = fixture_mark();
        const int64_t *s = shapes[turn / LAYOUT_COUNT];
        const plait_type type = type_of_turn(turn);
        const triplets a = triplets_random(type, s[0], s[1], s[3], SCATTERED);
        const triplets b = triplets_random(type, s[1], s[2], s[3], (pattern_kind)(turn % PATTERN_KINDS));
        check_dense_result(stored(&a, storing_of_turn(turn, 0)), stored(&b, storing_of_turn(turn, turn)), a,
                           b, (layout)(turn % LAYOUT_COUNT), parts[turn % COUNT(parts)]);
        free_fixtures(mark);
    }
}

/* A A, or A A' if it is not square, and A + A' or A + A. An emulated GPU takes the smaller matrices. */
DEFINE_TEST(real_matrices_match_the_oracle)
{
    const data_index index = read_index("matrices");
    for (int file = 0; file < index.files; file++) {
        if (is_emulated_gpu() && strtol(index_cell(index, file, "entries"), NULL, 10) > 40000)
            continue;
        const int mark = fixture_mark();
        const triplets a = real_matrix(index, file), other = triplets_viewed(a, PLAIT_TRANSPOSED);
        const bool square = a.rows == a.cols;
        const plait_sparse_view x = stored(&a, plain), y = plait_trans(x);
        const plait_terms product =
            plait_product_terms(plait_real(1), x, square ? x : y, plait_real(0), PLAIT_ABSENT);
        assert_terms(make_whole(product, PLAIT_AS_CSR), .alpha = 1, .a = &a, .b = square ? &a : &other);
        assert_terms(
            make_whole(plait_sum_terms(plait_real(1), x, plait_real(-2), square ? y : x), PLAIT_AS_CSR),
            .alpha = 1, .a = &a, .beta = -2, .d = square ? &other : &a);
        free_fixtures(mark);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(products_match_the_oracle),
        TEST(sums_match_the_oracle),
        TEST(rows_that_repeat_or_shift_match_the_oracle),
        TEST(patterns_that_differ_in_one_late_column_add),
        TEST(any_format_view_and_order_will_do),
        TEST(columns_may_be_many_and_far_apart),
        TEST(workspace_for_far_columns_does_not_grow_with_the_threads),
        TEST(dense_rows_and_diagonals_stay_under_the_workspace_limit),
        TEST(values_may_go_into_any_pattern),
        TEST(dense_results_match_the_oracle),
        TEST(real_matrices_match_the_oracle),
    };
    return RUN_TESTS(tests, argc, argv);
}
