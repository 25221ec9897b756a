/* Triangular solves against the oracle, which judges them by their residuals. */
#include <inttypes.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

#include "support/data.h"
#include "support/graph.h"
#include "support/solving.h"

static const uint32_t triangles[] = {
    PLAIT_LOWER,
    PLAIT_UPPER,
    PLAIT_LOWER | PLAIT_UNIT | PLAIT_CONJUGATED,
    PLAIT_UPPER | PLAIT_UNIT,
    PLAIT_LOWER | PLAIT_TRANSPOSED,
    PLAIT_UPPER | PLAIT_TRANSPOSED | PLAIT_CONJUGATED,
    PLAIT_LOWER | PLAIT_TRANSPOSED | PLAIT_UNIT,
    PLAIT_DIAGONAL | PLAIT_CONJUGATED,
    PLAIT_DIAGONAL | PLAIT_UNIT,
};

/* One right side and several, before and after each kind of analysis. */
static void check_preparations(triplets t, storing s, uint32_t flags, int64_t columns)
{
    const int mark = fixture_mark();
    const sparse a = sparse_store(t, s);
    const triplets viewed = triplets_viewed(a.model, flags);
    for (preparation p = 0; p < PREPARATIONS; p++) {
        prepare_solve(a, flags, p, columns);
        check_solve(a, flags, viewed, 1, BY_COLUMNS, random_below(2) ? BY_COLUMNS : BACKWARDS);
        check_solve(a, flags, viewed, columns, random_below(2), random_below(2));
    }
    free_fixtures(mark);
}

DEFINE_TEST(every_format_and_view_solves)
{
    for (int s = 0, turn = 0; s < COUNT(all_storings); s++)
        for (int v = 0; v < COUNT(triangles); v++, turn++) {
            const plait_type type = all_types[turn % 4];
            const int64_t n = 6 * (1 + random_below(25));
            describe_case("%c, storing %d, view %d, %" PRId64 " rows", type_letter(type), s, v, n);
            const triplets t = triplets_dominant(
                triplets_random(type, n, n, 1 + random_below(24), random_below(PATTERN_KINDS)));
            check_preparations(random_below(2) ? t : triplets_jumbled(t), all_storings[s], triangles[v], 3);
            free_fixtures(0);
        }
}

DEFINE_TEST(every_method_solves)
{
    for (int turn = 0; turn < 8; turn++) {
        const plait_type type = is_emulated_gpu() ? PLAIT_DOUBLE : all_types[turn % 4];
        const triplets t = triplets_dominant(triplets_random(type, 900, 900, turn < 4 ? 3 : 14, turn % 3));
        describe_case("%c, turn %d", type_letter(type), turn);
        for (method_walk w = {0}; next_method(&w);)
            check_preparations(turn % 2 ? triplets_jumbled(t) : t, all_storings[turn % 5], triangles[turn],
                               5);
        free_fixtures(0);
    }
}

DEFINE_TEST(right_sides_take_any_number_and_layout)
{
    static const int64_t counts[] = {1, 2, 4, 7, 8, 9, 16, 17, 33};
    for (int t = 0; t < 4; t++)
        for (preparation p = 0; p < PREPARATIONS; p++) {
            const uint32_t flags = triangles[(t + 4 * p) % 6];
            const int64_t n = 61 + t;
            const sparse a = sparse_store(triplets_dominant(triplets_random(all_types[t], n, n, 6, SKEWED)),
                                          all_storings[0]);
            const triplets viewed = triplets_viewed(a.model, flags);
            prepare_solve(a, flags, p, 2);
            for (int c = 0; c < COUNT(counts); c++)
                for (layout to = 0; to < LAYOUT_COUNT; to++) {
                    describe_case("type %d, preparation %d, %" PRId64 " columns, layout %d", t, p, counts[c],
                                  to);
                    check_solve(a, flags, viewed, counts[c],
                                random_below(2) ? to : random_below(LAYOUT_COUNT), to);
                }
            check_solve(a, flags, viewed, 261, BY_ROWS, BY_COLUMNS);
            free_fixtures(0);
        }
}

typedef enum shape { CHAIN, MESH, NEARLY_DENSE, SUPERNODES, FEW_LEVELS, LONG_ROWS, SHAPES } shape;

/* A lower triangle that stresses the order of the work. */
static triplets shaped(plait_type type, shape kind)
{
    static const int64_t sizes[SHAPES] = {6000, 131 * 90, 600, 1500, 20000, 3000};
    const int64_t n = sizes[kind];
    triplets t = triplets_empty(type, n, n);
    for (int64_t i = 1; i < n; i++) {
        if (kind == MESH && i >= 131)
            triplets_add(&t, i, i - 131, random_number(type));
        if (kind == CHAIN || (kind == MESH && i % 131 != 0))
            triplets_add(&t, i, i - 1, random_number(type));
        for (int64_t j = 0; j < i && (kind == NEARLY_DENSE || (kind == LONG_ROWS && i % 400 == 399)); j++)
            if (random_below(5) > 1)
                triplets_add(&t, i, j, random_number(type));
        for (int64_t j = i > 120 ? i - 120 : 0; kind == SUPERNODES && j < i; j++)
            if (j / 6 == i / 6 || (j / 6 * 7 + i / 6) % 5 < 2)
                triplets_add(&t, i, j, random_number(type));
        for (int64_t k = random_below(4); k > 0 && (kind == FEW_LEVELS || kind == LONG_ROWS); k--)
            triplets_add(&t, i, random_below(i), random_number(type));
    }
    return triplets_dominant(triplets_merged(t));
}

DEFINE_TEST(deep_wide_and_dense_triangles_solve)
{
    for (shape kind = 0; kind < SHAPES; kind++)
        for (int turn = 0; turn < 2; turn++) {
            const triplets t = shaped(all_types[(kind + turn + turn * kind) % 4], kind);
            describe_case("%c, shape %d, turn %d", type_letter(t.type), kind, turn);
            if (turn == 0)
                check_preparations(t, all_storings[kind % 2], PLAIT_LOWER, 3);
            else if (kind % 2)
                check_preparations(t, all_storings[0], PLAIT_UPPER | PLAIT_TRANSPOSED, 2);
            else
                check_preparations(triplets_jumbled(triplets_viewed(t, PLAIT_TRANSPOSED)), all_storings[0],
                                   PLAIT_UPPER, 2);
            free_fixtures(0);
        }
}

/* Runs of 1 to 9 neighbouring rows: with the same columns, or with columns that move along. In some of the
 * latter a row names the row or two before it. A few rows then lose an entry, or have one twice. */
static triplets bundled(plait_type type, int64_t n)
{
    triplets t = triplets_empty(type, n, n);
    for (int64_t first = 1, end; first < n; first = end) {
        const int64_t kind = random_below(4), spacing = 1 + random_below(first / 4 + 1),
                      count = 1 + random_below(9);
        end = first + 1 + random_below(9);
        for (int64_t i = first; i < end && i < n; i++) {
            const int64_t lost = random_below(200), doubled = random_below(200);
            for (int64_t k = 0; k < count && k * spacing < first; k++)
                for (int copies = (k != lost) + (k == doubled && n % 2); copies > 0; copies--)
                    triplets_add(&t, i, k * spacing + (kind ? i - first : 0), random_number(type));
            for (int64_t j = kind ? i - kind + 1 : first; j < i; j++)
                if (j >= 0)
                    triplets_add(&t, i, j, random_number(type));
        }
    }
    return triplets_dominant(n % 2 ? t : triplets_merged(t));
}

/* Turning the matrix by half a circle makes the same runs in an upper triangle. */
DEFINE_TEST(runs_of_like_rows_solve)
{
    for (int turn = 0; turn < (is_cpu() ? 32 : 2); turn++) {
        const int64_t n = turn % 3 ? 20 + random_below(40) : 1500 + turn;
        triplets t = bundled(all_types[turn / 2 % 4], n);
        for (int64_t k = 0; turn % 2 && k < t.count; k++) {
            t.at[k].row = n - 1 - t.at[k].row;
            t.at[k].col = n - 1 - t.at[k].col;
        }
        describe_case("turn %d", turn);
        assert_ok(plait_prefer_methods(queue, turn % 5 ? NULL : "reordered,scheduled,pipelined,prefetching"));
        check_preparations(n % 2 ? t : triplets_merged(t), all_storings[turn / 24],
                           triangles[turn % 2] | (turn / 8 == 1 ? PLAIT_UNIT : 0), 3);
        free_fixtures(0);
    }
}

/* With no plan, the CPU pads many short rows of uneven length. */
DEFINE_TEST(uneven_rows_solve)
{
    for (int turn = 0; turn < (is_cpu() ? 8 : 0); turn++) {
        const uint32_t flags = triangles[turn % 2];
        const triplets whole =
            triplets_random(all_types[turn / 2], 9000, 9000, 9, turn % 3 ? SCATTERED : SKEWED);
        const triplets t = triplets_merged(triplets_viewed(triplets_dominant(whole), flags));
        const sparse a = sparse_store(turn % 4 == 3 ? triplets_jumbled(t) : t, all_storings[turn / 2 % 2]);
        describe_case("turn %d", turn);
        check_solve(a, flags, a.model, 1, BY_COLUMNS, BY_COLUMNS);
        free_fixtures(0);
    }
}

/* The CPU learns at the second solve that its rows are sorted. */
DEFINE_TEST(a_trusted_matrix_gives_the_same_bits_each_time)
{
    for (int turn = 0; turn < (is_cpu() ? 2 * COUNT(triangles) : 0); turn++) {
        const uint32_t flags = triangles[turn / 2];
        const plait_type type = all_types[(turn + turn / 4) % 4];
        const triplets whole = triplets_dominant(triplets_random(type, 9000, 9000, 7, SKEWED));
        const triplets t = turn % 2 ? whole : triplets_viewed(whole, flags & (PLAIT_LOWER | PLAIT_UPPER));
        const sparse a = sparse_store(triplets_merged(t), (storing){.flags = PLAIT_TRUSTED});
        const dense b = dense_random(type, 9000, turn % 5 ? 1 : 3, BY_COLUMNS);
        dense results[2];
        for (int n = 0; n < 2; n++) {
            const dense x = dense_filled(type, b.rows, b.cols, BY_COLUMNS, NAN);
            assert_ok(plait_spsm(queue, plait_real(1), sparse_view(a, flags), b.view, x.view));
            results[n] = dense_download(x);
        }
        describe_case("turn %d", turn);
        assert_true(same_bits(results[0], results[1]));
        free_fixtures(0);
    }
}

/* A plan's features act only in the methods that follow it, so each list names those too. */
DEFINE_TEST(every_feature_of_a_plan_solves)
{
    static const char *const lists[] = {"reordered,scheduled,pipelined,prefetching",
                                        "reordered,scheduled,ragged", "reordered,scheduled,wide,levelwise",
                                        "reordered,scheduled,windowed,parted"};
    static const shape shapes[] = {MESH, SUPERNODES, LONG_ROWS};
    for (int turn = is_cpu() ? 0 : 8; turn < (is_cpu() ? 12 : 15); turn++) {
        const char *list = lists[turn / 4];
        const triplets t = shaped(is_emulated_gpu() ? PLAIT_DOUBLE : all_types[turn % 4], shapes[turn % 3]);
        describe_case("%c, %s", type_letter(t.type), list);
        assert_ok(plait_prefer_methods(queue, list));
        check_preparations(t, all_storings[turn % 2],
                           turn % 4 < 2 ? PLAIT_LOWER : PLAIT_UPPER | PLAIT_TRANSPOSED, 2);
        free_fixtures(0);
    }
}

/* A GPU cuts such rows into parts, longer ones for the last. Its diagonal is spread over many duplicates. */
DEFINE_TEST(full_rows_solve)
{
    enum { ROWS = 70000, MIDDLE = 1000, DUPLICATES = 300 };
    triplets t = triplets_empty(PLAIT_DOUBLE, ROWS, ROWS);
    for (int64_t j = 0; j < ROWS - 1; j++) {
        triplets_add(&t, j, j, j == MIDDLE ? MIDDLE : 2);
        triplets_add(&t, ROWS - 1, j, random_number(t.type));
        if (j != MIDDLE)
            triplets_add(&t, j < MIDDLE ? MIDDLE : j, j < MIDDLE ? j : MIDDLE, random_number(t.type));
    }
    for (int k = 0; k < DUPLICATES; k++)
        triplets_add(&t, ROWS - 1, ROWS - 1, k);
    const sparse a = sparse_store(t, all_storings[0]);
    check_solve(a, PLAIT_LOWER, a.model, 1, BY_COLUMNS, BY_COLUMNS);
    check_solve(a, PLAIT_LOWER | PLAIT_UNIT, triplets_viewed(a.model, PLAIT_LOWER | PLAIT_UNIT), 3, BY_ROWS,
                BY_ROWS);
}

/* Enough entries for Plait to choose threads and prefetching by itself: a 3-D stencil. */
DEFINE_TEST(a_large_stencil_solves)
{
    if (is_emulated_gpu())
        skip();
    enum { SIDE = 43 };
    triplets t = triplets_empty(PLAIT_FLOAT, SIDE * SIDE * SIDE, SIDE * SIDE * SIDE);
    for (int64_t i = 0; i < t.rows; i++)
        for (int64_t k = 0; k < 14; k++) {
            const int64_t dx = k % 3 - 1, dy = k / 3 % 3 - 1, j = i + ((k / 9 - 1) * SIDE + dy) * SIDE + dx;
            if (j >= 0 && (i % SIDE + dx + SIDE) / SIDE == 1 && (i / SIDE % SIDE + dy + SIDE) / SIDE == 1)
                triplets_add(&t, i, j, j == i ? 16 : random_number(t.type));
        }
    const sparse a = sparse_store(t, all_storings[0]);
    for (preparation p = 0; p < PREPARATIONS; p++) {
        prepare_solve(a, PLAIT_LOWER, p, 1);
        check_solve(a, PLAIT_LOWER, t, p == ANALYSED ? 2 : 1, BY_COLUMNS, BY_COLUMNS);
    }
}

DEFINE_TEST(real_matrices_solve)
{
    const data_index index = read_index("matrices");
    for (int file = 0, mark = fixture_mark(); file < index.files; file++, free_fixtures(mark)) {
        if (atoll(index_cell(index, file, "entries")) > 60000)
            continue;
        const triplets t = real_matrix(index, file);
        if (t.rows == t.cols)
            check_preparations(triplets_dominant(t), all_storings[0], triangles[file % 6], 2);
    }
}

DEFINE_TEST(a_plan_keeps_half_as_much_again_as_the_triangle_and_32_bytes_a_row)
{
    static const int storings[] = {0, 1, 2, 3};
    for (shape kind = 0; kind < SHAPES; kind++) {
        const triplets t = shaped(kind % 3 == 1 ? PLAIT_COMPLEX_DOUBLE : PLAIT_FLOAT, kind);
        const sparse a = sparse_store(t, all_storings[storings[kind % 4]]);
        const int64_t index = (int64_t)plait_type_size(a.storage.index_type);
        const int64_t bytes = t.count * (index + (int64_t)plait_type_size(t.type)) + t.rows * index;
        describe_case("shape %d", kind);
        for (preparation p = 0; p < PREPARATIONS; p++) {
            prepare_solve(a, PLAIT_LOWER, p, 1 + 7 * (kind % 2));
            prepare_solve(a, PLAIT_LOWER | PLAIT_UNIT | PLAIT_CONJUGATED, p, 1);
        }
        assert_in_range(plait_sparse_plan_bytes(a.handle), t.count, bytes + bytes / 2 + 32 * t.rows);
        free_fixtures(0);
    }
}

DEFINE_TEST(the_same_solve_gives_the_same_bits_on_any_number_of_threads)
{
    assert_ok(plait_prefer_methods(queue, "reordered,scheduled,pipelined"));
    for (shape kind = MESH; kind <= NEARLY_DENSE; kind++) {
        const sparse a = sparse_store(shaped(PLAIT_FLOAT, kind), all_storings[0]);
        const dense b = dense_random(PLAIT_FLOAT, a.model.rows, 1, BY_COLUMNS);
        const dense x = dense_random(PLAIT_FLOAT, a.model.rows, 1, BY_COLUMNS);
        for (preparation p = 0; p < PREPARATIONS; p++) {
            prepare_solve(a, PLAIT_LOWER, p, 1);
            assert_ok(plait_spsv(queue, plait_real(1), plait_lower(a.handle), b.view, x.view));
            const dense first = dense_download(x);
            for (int run = 0, mark = fixture_mark(); run < (is_emulated_gpu() ? 3 : 100); run++) {
                assert_ok(plait_queue_set(queue, PLAIT_THREADS, 1 + run % 3));
                assert_ok(plait_spsv(queue, plait_real(1), plait_lower(a.handle), b.view, x.view));
                assert_true(same_bits(first, dense_download(x)));
                free_fixtures(mark);
            }
        }
    }
}

typedef struct rival {
    plait_queue *q;
    plait_sparse *a;
    dense b, x;
    int runs;
    plait_status status;
} rival;

static void *solve_repeatedly(void *context)
{
    rival *r = context;
    for (int run = 0; run < r->runs && r->status == PLAIT_OK; run++)
        r->status = plait_spsm(r->q, plait_real(1), plait_lower(r->a), r->b.view, r->x.view);
    if (r->status == PLAIT_OK)
        r->status = plait_wait(r->q);
    return NULL;
}

/* With no preparation they also race to make the plan. */
DEFINE_TEST(two_queues_solve_with_one_matrix_at_once)
{
    for (shape kind = CHAIN; kind <= NEARLY_DENSE; kind++) {
        const sparse a = sparse_store(shaped(PLAIT_DOUBLE, kind), all_storings[kind == CHAIN ? 3 : 0]);
        assert_ok(plait_prefer_methods(queue, "pipelined"));
        prepare_solve(a, PLAIT_LOWER, kind == MESH ? OPTIMIZED : UNPREPARED, 1);
        rival rivals[2];
        pthread_t threads[2];
        for (int r = 0; r < 2; r++) {
            rivals[r] = (rival){.a = a.handle, .runs = is_emulated_gpu() ? 3 : 40};
            rivals[r].b = dense_random(PLAIT_DOUBLE, a.model.rows, 1 + 2 * r, BY_COLUMNS);
            rivals[r].x = dense_filled(PLAIT_DOUBLE, a.model.rows, 1 + 2 * r, BY_ROWS, NAN);
            assert_ok(plait_queue_create(&rivals[r].q, plait_queue_device(queue)->name));
        }
        assert_ok(plait_wait(queue));
        for (int r = 0; r < 2; r++)
            assert_int_equal(pthread_create(&threads[r], NULL, solve_repeatedly, &rivals[r]), 0);
        for (int r = 0; r < 2; r++) {
            pthread_join(threads[r], NULL);
            plait_queue_destroy(rivals[r].q);
        }
        for (int r = 0; r < 2; r++) {
            assert_ok(rivals[r].status);
            assert_solves(a.model, 1, rivals[r].b, rivals[r].x);
        }
    }
}

/* With no active level allowed, OpenMP grants one thread to a solve that asks for several. */
DEFINE_TEST(a_solve_finishes_on_fewer_threads_than_it_asked_for)
{
    const int levels = omp_get_max_active_levels();
    assert_ok(plait_prefer_methods(queue, "reordered,scheduled,pipelined"));
    omp_set_max_active_levels(0);
    check_preparations(shaped(PLAIT_DOUBLE, MESH), all_storings[0], PLAIT_LOWER, 2);
    omp_set_max_active_levels(levels);
}

/* The graph also refreshes the copy of the values, which change between replays like b. */
DEFINE_TEST(the_first_solve_after_an_analysis_replays_in_a_graph)
{
    if (!has_graphs())
        skip();
    for (int turn = 0; turn < 4; turn++) {
        const int64_t columns = turn < 2 ? 1 : 5;
        const sparse a = sparse_store(shaped(PLAIT_DOUBLE, turn % 2 ? FEW_LEVELS : MESH), all_storings[turn]);
        const dense b = dense_random(PLAIT_DOUBLE, a.model.rows, columns, BY_COLUMNS);
        const dense x = dense_filled(PLAIT_DOUBLE, a.model.rows, columns, BY_ROWS, NAN);
        prepare_solve(a, PLAIT_LOWER, turn % 3 ? OPTIMIZED : ANALYSED, columns);
        begin_capture();
        assert_ok(plait_values_changed(queue, a.handle));
        assert_ok(plait_spsm(queue, plait_real(2), plait_lower(a.handle), b.view, x.view));
        const graph g = end_capture();
        for (int run = 0; run < 3; run++) {
            for (int64_t k = 0; k < a.model.count; k++)
                a.model.at[k].value *= 2;
            b.values[run] = run;
            sparse_upload(a);
            dense_upload(b);
            replay(g);
            assert_solves(a.model, 2, b, x);
        }
        destroy_graph(g);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(every_format_and_view_solves),
        TEST(every_method_solves),
        TEST(right_sides_take_any_number_and_layout),
        TEST(deep_wide_and_dense_triangles_solve),
        TEST(runs_of_like_rows_solve),
        TEST(uneven_rows_solve),
        TEST(a_trusted_matrix_gives_the_same_bits_each_time),
        TEST(every_feature_of_a_plan_solves),
        TEST(full_rows_solve),
        TEST(a_large_stencil_solves),
        TEST(real_matrices_solve),
        TEST(a_plan_keeps_half_as_much_again_as_the_triangle_and_32_bytes_a_row),
        TEST(the_same_solve_gives_the_same_bits_on_any_number_of_threads),
        TEST(the_first_solve_after_an_analysis_replays_in_a_graph),
        TEST(two_queues_solve_with_one_matrix_at_once),
        TEST(a_solve_finishes_on_fewer_threads_than_it_asked_for),
    };
    return RUN_TESTS(tests, argc, argv);
}
