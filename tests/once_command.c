/* The `plait` command, run as users run it. */
#include <stdio.h>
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

/* Its eigenvalues surround zero, so only the normal equations serve. */
static triplets cyclic_shift(int n)
{
    triplets t = triplets_empty(PLAIT_COMPLEX_DOUBLE, n, n);
    for (int i = 0; i < n; i++)
        triplets_add(&t, i, (i + 1) % n, (1 + i % 7) * cexp(I * i));
    return t;
}

DEFINE_TEST(solve_falls_back_on_the_normal_equations)
{
    check_solve(cyclic_shift(300), PLAIT_COMPLEX_DOUBLE, "auto", "\"cgnr\"");
    const char *path = write_matrix("a.mtx", cyclic_shift(300));
    assert_exits(PLAIT("solve", path), 0, "also tried          bicgstab with none");
    assert_exits(PLAIT("solve", path, "--method", "bicgstab"), 1, "300 zeros on its diagonal");
    assert_exits(PLAIT("solve", path, "--method", "cg"), 1, "use bicgstab");
    assert_exits(PLAIT("solve", path, "--method", "cgnr", "--precond", "ilu0"), 1, "use jacobi");
}

DEFINE_TEST(solve_gives_up_on_a_stall_unless_given_a_limit)
{
    enum { N = 1000 };
    triplets t = triplets_empty(PLAIT_DOUBLE, N, N);
    for (int i = 0; i < N; i++)
        triplets_add(&t, i, i, (i % 2 ? -1 : 1) * pow(1e-14, (double)i / N));
    const char *path = write_matrix("a.mtx", t);
    assert_exits(PLAIT("solve", path, "--precond", "none", "--tolerance", "1e-15"), 1, "stopped falling");
    assert_exits(
        PLAIT("solve", path, "--precond", "none", "--tolerance", "1e-15", "--max-iterations", "20000"), 1,
        "limit on iterations");
}

/* A shell's command, in which $0 is `plait`, run in the temporary folder. */
static program_run in_shell(const char *command)
{
    return run_program((const char *[]){"sh", "-c", "cd \"$1\" && eval \"$2\"", command_path(),
                                        temporary_path(""), command, NULL});
}

DEFINE_TEST(a_failed_write_leaves_the_old_file_and_no_other)
{
    static const char *const cases[][2] = {{"solve ../a.mtx --out x.mtx", "old/x.mtx"},
                                           {"spy ../a.mtx --out link.png", "old/a.png"},
                                           {"migrate ../a.mtx --out .", "old/a.mtx"}};
    write_matrix("a.mtx", triplets_dominant(triplets_random(PLAIT_DOUBLE, 900, 900, 5, SCATTERED)));
    assert_exits(in_shell("mkdir old && ln -s a.png old/link.png"), 0, "");
    for (int i = 0; i < COUNT(cases); i++) {
        char command[128];
        const char *old = temporary_file(cases[i][1], "old");
        snprintf(command, sizeof command, "cd old && ulimit -f 4 && PLAIT_DEVICE=cpu \"$0\" %s", cases[i][0]);
        assert_exits(in_shell(command), 1, "File too large");
        assert_string_equal(file_contents(old, NULL), "old");
    }
    assert_string_equal(in_shell("ls -A old").out, "a.mtx\na.png\nlink.png\nx.mtx\n");
    const program_run run = PLAIT("solve", "--out", temporary_path("absent/x.mtx"));
    assert_exits(run, 1, "absent/x.mtx: No such file");
    assert_string_equal(run.out, "");
}

DEFINE_TEST(standard_streams_serve_as_files)
{
    write_matrix("a.mtx", triplets_of(PLAIT_DOUBLE, 1, 1, (number[]){4}));
    const program_run run = in_shell("echo earlier; cat a.mtx | \"$0\" solve - --out /dev/stdout");
    assert_exits(run, 0, "earlier\nmatrix ");
    assert_says(run.out, "general\n1 1\n1\n");
    assert_exits(in_shell("echo cudaFree | \"$0\" migrate /dev/stdin --dry-run"), 1, "is a pipe");
}

DEFINE_TEST(the_cause_survives_a_path_past_the_systems_limit)
{
    char path[6000] = {0};
    assert_exits(PLAIT("migrate", memset(path, 'a', sizeof path - 1), "--dry-run"), 1, "File name too long");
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
    assert_exits(PLAIT("spy", path, "--out", temporary_path("a.svg")), 2, "end its name with .png");
    const char *vast =
        temporary_file("vast.mtx", "%%MatrixMarket matrix coordinate real general\n1 9000000000000000 0\n");
    assert_exits(run_program((const char *[]){"ASAN_OPTIONS=allocator_may_return_null=1", command_path(),
                                              "spy", vast, "--json", NULL}),
                 0, "\"none\", \"why\": \"alloc: out of host memory");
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
        TEST(solve_falls_back_on_the_normal_equations),
        TEST(solve_gives_up_on_a_stall_unless_given_a_limit),
        TEST(a_failed_write_leaves_the_old_file_and_no_other),
        TEST(standard_streams_serve_as_files),
        TEST(the_cause_survives_a_path_past_the_systems_limit),
        TEST(solve_converges_on_the_definite_real_matrices),
        TEST(spy_draws_the_pattern_and_names_methods),
    };
    return RUN_TESTS(tests, argc, argv);
}
