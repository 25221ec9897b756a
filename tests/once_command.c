/* The `plait` command, run as users run it. */
#include <stdlib.h>
#include <string.h>

#include "support/data.h"
#include "support/files.h"

static double json_number(const char *json, const char *key)
{
    assert_says(json, key);
    const char *value = strstr(json, key) + strlen(key);
    return strtod(value + strspn(value, "\": "), NULL);
}

static const char *write_matrix(const char *name, triplets t)
{
    assert_ok(plait_write(queue, plait_whole(sparse_store(t, all_storings[0]).handle), temporary_path(name)));
    return temporary_path(name);
}

DEFINE_TEST(mistakes_are_named)
{
    assert_exits(PLAIT("--help"), 0, "solve");
    assert_exits(PLAIT("--version"), 0, plait_version());
    assert_exits(PLAIT("solve", "--help"), 0, "--rhs FILE");
    assert_exits(PLAIT("slove"), 2, "no command \"slove\"");
    assert_exits(PLAIT("stat"), 2, "needs a Matrix Market file");
    assert_exits(PLAIT("stat", "a", "b"), 2, "\"b\" is one too many");
    assert_exits(PLAIT("solve", "--frob"), 2, "--frob is not an option");
    assert_exits(PLAIT("solve", "--rhs"), 2, "--rhs needs a value");
    assert_exits(PLAIT("solve", "--precond", "magic"), 2, "not one of");
    assert_exits(PLAIT("solve", "--tolerance", "tiny"), 2, "not a number");
    assert_exits(PLAIT("solve", "--device", "cuda:999"), 1, "plait: ");
    assert_exits(PLAIT("stat", temporary_path("absent\033.mtx")), 1, "absent?.mtx: No such file");
}

DEFINE_TEST(info_lists_the_cpu)
{
    assert_exits(PLAIT("info"), 0, plait_queue_device(queue)->model);
    assert_exits(PLAIT("--json", "--device", "cpu", "info"), 0,
                 "\"device\": \"cpu\", \"devices\": [{\"name\": \"cpu\"");
}

DEFINE_TEST(stat_sums_without_rounding)
{
    const char *path = temporary_file("a.mtx", "%%MatrixMarket matrix coordinate complex general\n2 3 4\n"
                                               "1 1 3e300 -0.25\n1 3 1 0\n2 1 -3e300 0\n2 3 1e-300 0\n");
    const program_run run = PLAIT("stat", "--json", path);
    assert_exits(run, 0, "\"rows\": 2, \"cols\": 3, \"entries\": 4");
    assert_true(json_number(run.out, "sum_re") == 1 && json_number(run.out, "sum_im") == -0.25);
    assert_true(fabs(json_number(run.out, "frobenius") / 3e300 - sqrt(2)) < 1e-15);
}

DEFINE_TEST(stat_agrees_with_the_index_of_forms)
{
    static const char *const keys[] = {"rows", "cols", "entries", "sum_re", "sum_im", "frobenius"};
    const data_index index = read_index("mtx-forms");
    for (int file = 0; file < index.files; file++) {
        describe_case("%s", index_cell(index, file, "file"));
        const program_run run = PLAIT("stat", "--json", index_path(index, file));
        const bool readable = strcmp(index_cell(index, file, "answer"), "read") == 0;
        assert_exits(run, !readable, readable ? "}\n" : ", line ");
        for (int k = 0; readable && k < COUNT(keys); k++) {
            const double expected = strtod(index_cell(index, file, keys[k]), NULL);
            assert_true(is_close(PLAIT_DOUBLE, json_number(run.out, keys[k]), expected,
                                 k < 5 ? 0 : 4e-16 * expected));
        }
    }
}

/* Solves for a random right side, and checks the written solution against the oracle. */
static void check_solve(triplets t, plait_type rhs_type, const char *precond, const char *method)
{
    describe_case("%s with %s", method, precond);
    const dense b = dense_random(rhs_type, t.rows, 1, BY_COLUMNS);
    const char *rhs = temporary_path("b.mtx"), *out = temporary_path("x.mtx");
    assert_ok(plait_write_dense(queue, b.view, rhs));
    const program_run run = PLAIT("solve", "--json", write_matrix("a \"1\".mtx", t), "--rhs", rhs, "--out",
                                  out, "--precond", precond);
    assert_exits(run, 0, "\"converged\": true");
    assert_says(run.out, method);
    assert_says(run.out, "a \\\"1\\\".mtx");

    plait_sparse *solution;
    assert_ok(plait_read(queue, &solution, out, PLAIT_COMPLEX_DOUBLE, NULL));
    const void *values = plait_sparse_storage(keep_matrix(solution)).values;
    const expectation r =
        expect_sparse_product(-1, t, dense_of(PLAIT_COMPLEX_DOUBLE, t.rows, 1, BY_ROWS, values), 1, b);
    double residual = 0, size = 0;
    for (int64_t i = 0; i < t.rows; i++) {
        residual = hypot(residual, cabs(r.values[i]));
        size = hypot(size, cabs(b.values[i]));
    }
    assert_true(residual / size <= 1e-8 &&
                fabs(json_number(run.out, "relative_residual") - residual / size) < 1e-14);
    assert_in_range(json_number(run.out, "iterations"), 1, 200);
}

DEFINE_TEST(solve_picks_its_method_and_reports_the_true_residual)
{
    static const char *const preconds[] = {"none", "jacobi", "ilu0", "auto"};
    const triplets real = triplets_dominant(triplets_random(PLAIT_DOUBLE, 300, 300, 5, SCATTERED));
    const triplets other = triplets_dominant(triplets_random(PLAIT_COMPLEX_DOUBLE, 300, 300, 5, SCATTERED));
    for (int p = 0; p < COUNT(preconds); p++) {
        check_solve(triplets_viewed(real, PLAIT_SYMMETRIC | PLAIT_LOWER), PLAIT_DOUBLE, preconds[p],
                    "\"cg\"");
        check_solve(triplets_viewed(other, PLAIT_HERMITIAN | PLAIT_LOWER), PLAIT_DOUBLE, preconds[p],
                    "\"cg\"");
        check_solve(triplets_viewed(other, PLAIT_SYMMETRIC | PLAIT_LOWER), PLAIT_COMPLEX_DOUBLE, preconds[p],
                    "\"cocg\"");
        check_solve(real, PLAIT_COMPLEX_DOUBLE, preconds[p], "\"bicgstab\"");
    }
    assert_exits(PLAIT("solve", "--single", write_matrix("a.mtx", real)), 0, "converged           yes");
    assert_exits(PLAIT("solve", "--precond", "ic0", write_matrix("a.mtx", real)), 1, "use ilu0");
    check_solve(triplets_viewed(other, PLAIT_HERMITIAN | PLAIT_LOWER), PLAIT_DOUBLE, "ic0", "\"ic0\"");
    assert_exits(PLAIT("solve", write_matrix("a.mtx", triplets_empty(PLAIT_DOUBLE, 0, 0))), 0,
                 "iterations          0");
}

DEFINE_TEST(a_failed_solve_says_why_and_loses_nothing)
{
    const char *singular =
        write_matrix("singular.mtx", triplets_of(PLAIT_DOUBLE, 2, 2, (number[]){1, 1, 1, 1}));
    const char *rhs = temporary_file("b.mtx", "%%MatrixMarket matrix array real general\n2 1\n1\n-1\n");
    const char *out = temporary_file("x.mtx", "old");
    const program_run run = PLAIT("solve", singular, "--rhs", rhs, "--out", out, "--json");
    assert_exits(run, 1, "did not converge: ");
    assert_says(run.out, "\"converged\": false");
    assert_string_equal(file_contents(out, NULL), "old");
    assert_exits(PLAIT("solve", "--max-iterations", "2"), 1, "limit on iterations");
    assert_exits(PLAIT("solve", "--rhs", rhs), 1, "the right side is 2 x 1");
    assert_exits(PLAIT("solve", rhs), 1, "only a square system");
    assert_exits(PLAIT("solve", singular, "--out", singular), 2, "would replace an input");
}

DEFINE_TEST(solve_converges_on_the_definite_real_matrices)
{
    const data_index index = read_index("matrices");
    for (int file = 0; file < index.files; file++)
        if (strstr(index_cell(index, file, "kind"), "positive definite"))
            assert_exits(PLAIT("solve", index_path(index, file)), 0, "converged           yes");
}

DEFINE_TEST(spy_draws_the_pattern_and_names_methods)
{
    const char *path = write_matrix("a.mtx", triplets_of(PLAIT_DOUBLE, 2, 2, (number[]){1, 2, 0, 3}));
    assert_exits(PLAIT("spy", path, "--size", "4"), 0, "┌──┐\n│⠛⣿│\n└──┘\n");
    assert_exits(PLAIT("spy", path, "--json", "--out", temporary_path("a.png")), 0,
                 "{\"call\": \"spsv lower\", \"method\": \"");
    assert_memory_equal(file_contents(temporary_path("a.png"), NULL),
                        "\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\4\0\0\0\4\0", 24);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(mistakes_are_named),
        TEST(info_lists_the_cpu),
        TEST(stat_sums_without_rounding),
        TEST(stat_agrees_with_the_index_of_forms),
        TEST(solve_picks_its_method_and_reports_the_true_residual),
        TEST(a_failed_solve_says_why_and_loses_nothing),
        TEST(solve_converges_on_the_definite_real_matrices),
        TEST(spy_draws_the_pattern_and_names_methods),
    };
    return RUN_TESTS(tests, argc, argv);
}
