/* ILU(0) and IC(0). */
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "support/data.h"
#include "support/factoring.h"
#include "support/graph.h"

#define LIST(...) ((const number[]){__VA_ARGS__})

/* Where kernels compile slowly, the type follows the index width. */
static plait_type factored_type(int turn, bool wide)
{
    return all_types[is_emulated_gpu() ? 1 + wide : turn % 4];
}

DEFINE_TEST(every_format_and_view_factors)
{
    for (int turn = 0; turn < COUNT(all_storings) * COUNT(all_view_flags);
         turn += is_emulated_gpu() ? 11 : 1) {
        const storing s = all_storings[turn / COUNT(all_view_flags)];
        const uint32_t flags = all_view_flags[turn % COUNT(all_view_flags)];
        const plait_type type =
            factored_type(turn + turn / COUNT(all_view_flags), s.wide_indices || s.wide_offsets);
        describe_case("%c, turn %d", type_letter(type), turn);
        const triplets t = definite(triplets_random(type, 30, 30, 6, random_below(PATTERN_KINDS)));
        const sparse a = sparse_store(turn % 3 ? t : triplets_jumbled(t), s);
        const triplets viewed = triplets_viewed(a.model, flags);
        const bool is_upper = (flags & (PLAIT_DIAGONAL | PLAIT_SYMMETRIC | PLAIT_HERMITIAN)) == PLAIT_UPPER;
        for (int cholesky = 0; cholesky < (is_upper || flags & PLAIT_UNIT ? 1 : 2); cholesky++)
            assert_factors(triplets_download(new_factor(sparse_view(a, flags), cholesky, NULL)), viewed,
                           cholesky);
        free_fixtures(0);
    }
}

/* Full rows and columns, first, in the middle and last, in a tridiagonal matrix. */
static triplets arrow(plait_type type, int64_t n)
{
    triplets t = triplets_empty(type, n, n);
    for (int64_t i = 1; i < n; i++)
        for (int k = 0; k < 4; k++) {
            const int64_t j = (const int64_t[]){i - 1, 0, n / 2, n - 1}[k];
            triplets_add(&t, i, j, random_number(type));
            triplets_add(&t, j, i, random_number(type));
        }
    return t;
}

static triplets grid(plait_type type, int64_t side)
{
    triplets t = triplets_empty(type, side * side, side * side);
    for (int64_t i = 0; i < t.rows; i++)
        for (int k = 0; k < 9; k++) {
            const int64_t x = i % side + k % 3 - 1, y = i / side + k / 3 - 1;
            if (x >= 0 && x < side && y >= 0 && y < side)
                triplets_add(&t, i, y * side + x, random_number(type));
        }
    return t;
}

static triplets shaped(plait_type type, int shape)
{
    if (shape < PATTERN_KINDS)
        return triplets_random(type, 240, 240, 9, shape);
    if (shape == PATTERN_KINDS)
        return triplets_random(type, 150, 150, 100, SCATTERED);
    return shape == PATTERN_KINDS + 1 ? arrow(type, 400) : grid(type, is_emulated_gpu() ? 20 : 110);
}

DEFINE_TEST(every_method_factors)
{
    for (method_walk w = {0}; next_method(&w);)
        for (int turn = 0; turn < 2 * (PATTERN_KINDS + 3); turn++) {
            if (w.done > 1 && (turn / 2 + turn + w.done) % 2)
                continue;
            const bool wide = random_below(2);
            const plait_type type = factored_type((int)random_below(4), wide);
            describe_case("%c, turn %d, wide %d", type_letter(type), turn, wide);
            check_both_ways(
                definite(shaped(type, turn / 2)),
                (storing){.base = (int)random_below(2), .wide_offsets = wide, .wide_indices = wide},
                turn % 2);
            free_fixtures(0);
        }
}

/* A grid with 1 to 7 unknowns at each node, and most often 3. A few nodes meet only part of a neighbour. */
static triplets nodes(plait_type type, int64_t side)
{
    enum { MOST_NODES = 400 };
    const triplets links = grid(type, side);
    int64_t starts[MOST_NODES + 1] = {0};
    for (int64_t n = 0; n < links.rows; n++)
        starts[n + 1] =
            starts[n] + (random_below(3) || llabs(n - links.rows / 2) < 20 ? 3 : 1 + random_below(7));
    triplets t = triplets_empty(type, starts[links.rows], starts[links.rows]);
    for (const triplet *link = links.at; link < links.at + links.count; link++) {
        const bool is_partial = link->row != link->col && random_below(60) == 0;
        for (int64_t i = starts[link->row]; i < starts[link->row + 1]; i++)
            for (int64_t j = starts[link->col]; j < starts[link->col + 1] - is_partial; j++)
                triplets_add(&t, i, j, random_number(type));
    }
    return triplets_dominant(t);
}

DEFINE_TEST(nodes_factor_and_break_down_like_any_rows)
{
    for (int turn = 0; turn < (is_cpu() ? 8 : 1); turn++) {
        const bool wide = turn / 4;
        const storing s = {.base = turn / 2 % 2, .wide_offsets = wide, .wide_indices = wide};
        triplets t = triplets_merged(nodes(turn % 2 ? PLAIT_FLOAT : PLAIT_DOUBLE, 14));
        describe_case("turn %d", turn);
        assert_ok(plait_prefer_methods(queue, turn % 3 ? NULL : "scheduled,pipelined"));
        check_both_ways(t, s, false);

        int64_t found = -1;
        const int64_t empty = t.rows / 2 + turn;
        const plait_pivoting pivoting = {.breakdown = PLAIT_HOST(&found)};
        for (int64_t k = 0; k < t.count; k++)
            t.at[k].value *= t.at[k].row != empty;
        new_factor(plait_whole(sparse_store(t, s).handle), false, &pivoting);
        assert_int_equal(found, empty);
        free_fixtures(0);
    }
}

/* A GPU then follows the levels, and a map of the terms where that is small enough. */
DEFINE_TEST(refactoring_gives_the_same_bits_with_bounded_plans)
{
    assert_ok(plait_prefer_methods(queue, "mapped"));
    for (int turn = 0; turn < 2 * (PATTERN_KINDS + 4); turn++) {
        const bool cholesky = turn % 2, wide = !is_emulated_gpu() && turn / 2 % 3 == 1;
        const plait_type type = factored_type(turn / 2 + 1, wide);
        describe_case("%c, turn %d", type_letter(type), turn);
        const triplets t = turn / 2 < PATTERN_KINDS + 3 ? shaped(type, turn / 2)
                                                        : triplets_random(type, 400, 400, 70, SCATTERED);
        const sparse a = sparse_store(definite(t), (storing){.wide_offsets = wide, .wide_indices = wide});
        plait_sparse *f = new_factor(plait_whole(a.handle), cholesky, NULL);
        const triplets first = triplets_download(f);
        assert_ok(plait_refactor(queue, f, plait_whole(a.handle), NULL));
        const triplets second = triplets_download(f);
        for (int64_t k = 0; k < first.count; k++)
            assert_true(first.at[k].value == second.at[k].value);
        const int64_t bytes = first.count * ((wide ? 8 : 4) + (int64_t)plait_type_size(type));
        assert_in_range(plait_sparse_plan_bytes(f), 0, 2 * bytes + 64 * first.rows);
        free_fixtures(0);
    }
}

DEFINE_TEST(a_factorization_finishes_on_fewer_threads_than_it_asked_for)
{
    const int levels = omp_get_max_active_levels();
    omp_set_max_active_levels(0);
    check_both_ways(definite(shaped(PLAIT_DOUBLE, PATTERN_KINDS + 2)), (storing){0}, true);
    omp_set_max_active_levels(levels);
}

DEFINE_TEST(real_patterns_factor)
{
    const data_index index = read_index("matrices");
    for (int file = 0; file < index.files; file++) {
        const char *name = index_cell(index, file, "file");
        if (!strstr(name, "add20") &&
            (is_emulated_gpu() || !(strstr(name, "mhd1280b") || strstr(name, "rajat01"))))
            continue;
        const triplets t = definite(real_matrix(index, file));
        check_both_ways(t, (storing){0}, false);
        check_both_ways(t, (storing){0}, true);
    }
}

DEFINE_TEST(refactoring_refreshes_the_solves)
{
    for (int cholesky = 0; cholesky < 2; cholesky++) {
        const sparse a =
            sparse_store(definite(grid(PLAIT_DOUBLE, 12)), (storing){.format = PLAIT_FORMAT_CSC * cholesky});
        plait_sparse *f = new_factor(plait_whole(a.handle), cholesky, NULL);
        assert_ok(plait_optimize(queue, plait_lower(f), PLAIT_FOR_SPSV, 1000));
        assert_ok(plait_refactor(queue, f, plait_whole(a.handle), NULL));
        const int64_t plan_bytes = plait_sparse_plan_bytes(f);
        for (int64_t k = 0; k < a.model.count; k++)
            a.model.at[k].value *= a.model.at[k].row == a.model.at[k].col ? 4 : -1;
        sparse_upload(a);
        assert_ok(plait_refactor(queue, f, plait_whole(a.handle), NULL));
        const triplets now = triplets_download(f);
        assert_factors(now, a.model, cholesky);
        const dense b = dense_random(PLAIT_DOUBLE, 144, 1, BY_COLUMNS),
                    x = dense_random(PLAIT_DOUBLE, 144, 1, BY_COLUMNS);
        assert_ok(plait_spsv(queue, plait_real(1), plait_lower(f), b.view, x.view));
        assert_solves(triplets_viewed(now, PLAIT_LOWER), 1, b, x);
        assert_int_equal(plait_sparse_plan_bytes(f), plan_bytes);
    }
}

DEFINE_TEST(refactoring_is_captured)
{
    const sparse a = sparse_store(definite(grid(PLAIT_DOUBLE, 20)), (storing){0});
    const plait_pivoting pivoting = {.breakdown = result_place(PLAIT_ON_DEVICE, PLAIT_INT32)};
    plait_sparse *f = new_factor(plait_whole(a.handle), true, NULL);
    begin_capture();
    assert_ok(plait_refactor(queue, f, plait_whole(a.handle), &pivoting));
    const graph g = end_capture();
    for (int run = 0; run < 2; run++) {
        for (int64_t k = 0; k < a.model.count; k++)
            a.model.at[k].value *= 2;
        sparse_upload(a);
        replay(g);
        assert_factors(triplets_download(f), a.model, true);
        assert_true(result_in(pivoting.breakdown) == -1);
    }
    destroy_graph(g);
}

/* ---- Pivots ---- */

/* `copies` of t break down first in this row, however that is reported. */
static void check_breakdown(triplets t, bool cholesky, int64_t row, const char *words)
{
    for (int64_t copies = 1; copies < 1000; copies *= 300) {
        const sparse a = sparse_store(triplets_repeated(t, copies), (storing){.base = 1});
        plait_sparse *f = a.handle;
        assert_refused((cholesky ? plait_ic0 : plait_ilu0)(queue, &f, plait_whole(a.handle), NULL),
                       PLAIT_SINGULAR, words);
        assert_null(f);
        for (int way = 0; way < 4; way++) {
            const plait_pivoting pivoting = {.breakdown =
                                                 result_place(way % 2 ? PLAIT_ON_HOST : PLAIT_ON_DEVICE,
                                                              way / 2 ? PLAIT_INT32 : PLAIT_INT64)};
            if (way < 3)
                new_factor(plait_whole(a.handle), cholesky, &pivoting);
            else
                assert_ok((cholesky ? plait_ic0_in_place : plait_ilu0_in_place)(queue, a.handle, &pivoting));
            assert_true(result_in(pivoting.breakdown) == (double)row);
        }
    }
}

DEFINE_TEST(a_breakdown_names_its_row)
{
    for (int cholesky = 0; cholesky < 2; cholesky++) {
        check_breakdown(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(2, 0, 1, 0)), cholesky, 1, "row 1");
        check_breakdown(triplets_of(PLAIT_DOUBLE, 3, 3, LIST(1, 1, 0, 1, 1, 1, 0, 1, 5)), cholesky, 1,
                        "row 1");
        check_breakdown(triplets_of(PLAIT_DOUBLE, 3, 3, LIST(0, 0, 0, 1, 0, 1, 1, 1, 1)), cholesky, 0,
                        "row 0");
        check_breakdown(triplets_empty(PLAIT_DOUBLE, 2, 2), cholesky, 0, "row 0");
    }
    check_breakdown(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(49, 49, 49, 49)), false, 1, "row 1");
    check_breakdown(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(1, 2, 2, 1)), true, 1, "row 1 is not positive");
}

DEFINE_TEST(a_breakdown_among_full_rows_names_its_row)
{
    for (int turn = 0; turn < 4; turn++) {
        const int64_t lost = turn < 2 ? 150 : 0;
        const triplets whole = definite(arrow(PLAIT_DOUBLE, 300));
        triplets t = triplets_empty(PLAIT_DOUBLE, 300, 300);
        for (const triplet *e = whole.at; e < whole.at + whole.count; e++)
            if (lost ? e->row != lost || e->col != lost : e->col < e->row)
                triplets_add(&t, e->row, e->col, e->value);
        const plait_pivoting pivoting = {.breakdown = result_place(PLAIT_ON_HOST, PLAIT_INT64)};
        new_factor(plait_whole(sparse_store(t, (storing){0}).handle), turn % 2, &pivoting);
        assert_true(result_in(pivoting.breakdown) == (double)lost);
    }
}

static void check_values(triplets t, bool cholesky, plait_pivoting pivoting, const number *expected)
{
    const sparse a =
        sparse_store(triplets_repeated(t, 200), (storing){.wide_offsets = t.type == PLAIT_COMPLEX_FLOAT,
                                                          .wide_indices = t.type == PLAIT_COMPLEX_FLOAT});
    pivoting.breakdown = result_place(PLAIT_ON_DEVICE, PLAIT_INT64);
    const triplets f = triplets_download(new_factor(plait_whole(a.handle), cholesky, &pivoting));
    assert_true(result_in(pivoting.breakdown) == -1);
    for (int64_t k = 0; k < f.count; k++) {
        const number wanted = expected[k % (f.count / 200)];
        assert_true(is_close(t.type, f.at[k].value, wanted, rounding_bound(t.type, 4, magnitude(wanted))));
    }
}

DEFINE_TEST(tiny_pivots_are_replaced_on_request)
{
    for (plait_location place = PLAIT_BY_VALUE; place <= PLAIT_ON_DEVICE; place++) {
        const plait_pivoting p = {.tolerance = scalar_at(place, PLAIT_DOUBLE, 0.5),
                                  .replacement = scalar_at(place, PLAIT_DOUBLE, 4)};
        check_values(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(-0.5, 2, 8, 4)), false, p, LIST(4, 2, 2, 4));
        check_values(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(1, 2, 2, 1)), false, p, LIST(1, 2, 2, -3));
        check_values(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(1, 2, 2, 1)), true, p, LIST(1, 2, 2));
    }
    check_values(triplets_of(PLAIT_COMPLEX_FLOAT, 2, 2, LIST(3 + 4 * I, 0, 0, 4 + 4 * I)), false,
                 (plait_pivoting){.tolerance = plait_real(5.5), .replacement = plait_complex(0, 9)},
                 LIST(9 * I, 4 + 4 * I));
}

DEFINE_TEST(a_shift_scales_the_diagonal)
{
    const triplets t = triplets_of(PLAIT_DOUBLE, 2, 2, LIST(1, 8, 8, 5));
    check_values(t, false, (plait_pivoting){.shift = 3}, LIST(4, 8, 2, 4));
    check_values(t, true, (plait_pivoting){.shift = 3}, LIST(2, 4, 2));
}

DEFINE_TEST(extreme_values_flow_through)
{
    double all_ones;
    memset(&all_ones, 0xff, sizeof all_ones);
    const plait_pivoting none = {0};
    check_values(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(1, all_ones, 1, 1)), false, none, LIST(1, NAN, 1, NAN));
    check_values(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(1e-310, 0, 1e-310, 1)), false, none,
                 LIST(1e-310, 1, 1));
    check_values(triplets_of(PLAIT_COMPLEX_FLOAT, 2, 2, LIST(1e30 + 1e30 * I, 0, 1e30, 1)), false, none,
                 LIST(1e30 + 1e30 * I, 0.5 - 0.5 * I, 1));
    check_breakdown(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(1, 0, all_ones, 1)), true, 1, "row 1");
}

DEFINE_TEST(an_empty_matrix_factors)
{
    const sparse a = sparse_store(triplets_empty(PLAIT_DOUBLE, 0, 0), (storing){0});
    const plait_pivoting pivoting = {.breakdown = result_place(PLAIT_ON_DEVICE, PLAIT_INT32)};
    assert_ok(plait_refactor(queue, new_factor(plait_whole(a.handle), true, &pivoting), plait_whole(a.handle),
                             NULL));
    assert_true(result_in(pivoting.breakdown) == -1);
    assert_ok(plait_ilu0_in_place(queue, a.handle, NULL));
}

typedef struct rival {
    pthread_t thread;
    plait_sparse *a, *f;
    plait_status status;
} rival;

static void *factor_repeatedly(void *context)
{
    rival *r = context;
    plait_queue *q = NULL;
    r->status = plait_queue_create(&q, plait_queue_device(queue)->name);
    for (int run = 0; run < 10 && r->status == PLAIT_OK; run++)
        r->status = run == 0 ? plait_ic0(q, &r->f, plait_whole(r->a), NULL)
                             : plait_refactor(q, r->f, plait_whole(r->a), NULL);
    plait_queue_destroy(q);
    return NULL;
}

DEFINE_TEST(two_queues_factor_at_once)
{
    const sparse a = sparse_store(definite(grid(PLAIT_DOUBLE, is_emulated_gpu() ? 12 : 100)), (storing){0});
    rival rivals[2] = {{.a = a.handle}, {.a = a.handle}};
    for (int r = 0; r < 2; r++)
        assert_int_equal(pthread_create(&rivals[r].thread, NULL, factor_repeatedly, &rivals[r]), 0);
    for (int r = 0; r < 2; r++)
        pthread_join(rivals[r].thread, NULL);
    for (int r = 0; r < 2; r++) {
        assert_ok(rivals[r].status);
        assert_factors(triplets_download(keep_matrix(rivals[r].f)), a.model, true);
    }
}

DEFINE_TEST(bad_operands_are_refused)
{
    const triplets t = definite(grid(PLAIT_DOUBLE, 3));
    plait_sparse *a = sparse_store(t, (storing){0}).handle, *f = new_factor(plait_whole(a), false, NULL),
                 *none;
    plait_sparse *wide = sparse_store(triplets_empty(PLAIT_DOUBLE, 2, 3), (storing){0}).handle;
    assert_refused(plait_ilu0(queue, &none, plait_whole(wide), NULL), PLAIT_BAD_SHAPE, "2 x 3");
    assert_refused(plait_ic0(queue, &none, plait_upper(a), NULL), PLAIT_BAD_ARGUMENT, "upper");
    assert_refused(plait_ic0(queue, NULL, plait_whole(a), NULL), PLAIT_BAD_ARGUMENT, "f is null");
    assert_refused(plait_ilu0_in_place(queue, a, &(plait_pivoting){.tolerance = plait_real(-1)}),
                   PLAIT_BAD_ARGUMENT, "tolerance is -1");
    assert_refused(plait_ilu0_in_place(queue, sparse_store(triplets_jumbled(t), (storing){0}).handle, NULL),
                   PLAIT_BAD_STRUCTURE, "unsorted");
    assert_refused(
        plait_ic0_in_place(queue, sparse_store(t, (storing){.format = PLAIT_FORMAT_CSC}).handle, NULL),
        PLAIT_UNSUPPORTED, "not CSR");
    assert_refused(plait_refactor(queue, a, plait_whole(f), NULL), PLAIT_BAD_ARGUMENT, "not made by");
    assert_refused(plait_refactor(queue, f, plait_lower(a), NULL), PLAIT_BAD_SHAPE, "29 entries");
    assert_refused(plait_refactor(queue, f, plait_whole(f), NULL), PLAIT_OVERLAP, "f");
    assert_factors(triplets_download(f), triplets_download(a), false);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_format_and_view_factors),
        TEST(every_method_factors),
        TEST(nodes_factor_and_break_down_like_any_rows),
        TEST(refactoring_gives_the_same_bits_with_bounded_plans),
        TEST(a_factorization_finishes_on_fewer_threads_than_it_asked_for),
        TEST(real_patterns_factor),
        TEST(refactoring_refreshes_the_solves),
        TEST(refactoring_is_captured),
        TEST(a_breakdown_names_its_row),
        TEST(a_breakdown_among_full_rows_names_its_row),
        TEST(tiny_pivots_are_replaced_on_request),
        TEST(a_shift_scales_the_diagonal),
        TEST(extreme_values_flow_through),
        TEST(an_empty_matrix_factors),
        TEST(two_queues_factor_at_once),
        TEST(bad_operands_are_refused),
    };
    return RUN_TESTS(tests, argc, argv);
}
