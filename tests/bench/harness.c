/* What the benchmark says, and how it exits.
 * Lint with: -DPROGRAM=__FILE__ -DFAULTY_PROGRAM=__FILE__ */
#include <string.h>

#include "support/files.h"

#define RUN(program, ...) \
    run_program((const char *const[]){program, "bench", "--size=1000", "--budget=1e-5", __VA_ARGS__, NULL})
#define BENCH(...) RUN(PROGRAM, __VA_ARGS__)
#define FAULTY(...) RUN(FAULTY_PROGRAM, "--family=mesh", __VA_ARGS__)

static void assert_run(program_run run, int status, const char *words)
{
    if (run.status != status || !(strstr(run.out, words) || strstr(run.err, words)))
        fail_test("expected status %d and \"%s\", but got %d and:\n%s%s", status, words, run.status, run.out,
                  run.err);
}

DEFINE_TEST(faults_of_plait_fail_the_run)
{
    assert_run(FAULTY("--race=fault-off"), 1, "WRONG");
    assert_run(FAULTY("--race=fault-unwritten", "--json"), 1, "\"ok\": false");
    assert_run(FAULTY("--race=fault-refused"), 1, "spmv: ");
    assert_run(FAULTY("--race=fault-unchecked"), 1, "what result to expect");
    assert_run(FAULTY("--race=fault-memory,fault-peer"), 1, "| fault-peer");
}

DEFINE_TEST(a_peer_that_crashes_is_only_reported)
{
    const program_run run = FAULTY("--race=fault-peer");
    assert_run(run, 0, strstr(run.err, "not found") ? "install" : "signal 9");
}

DEFINE_TEST(files_are_raced_and_named_in_json)
{
    const char *path = temporary_file("a\"\t\xff.mtx", "%%MatrixMarket matrix coordinate real general\n"
                                                       "3 3 4\n1 1 2\n3 1 -1\n2 3 5\n3 3 4\n");
    const char *markdown = temporary_path("summary.md");
    assert_run(BENCH(path, "--json", "--peers=none"), 0, "\"row\": \"a\\\"\\u0009\\ufffd.mtx\"");
    assert_run(BENCH(path, "--race=spmv", "--file-values", "--markdown", markdown), 0, "spmv");
    assert_non_null(strstr(file_contents(markdown, NULL), "| spmv"));
    assert_run(BENCH(temporary_path("absent.mtx")), 1, "absent.mtx");
}

DEFINE_TEST(every_method_can_have_a_turn)
{
    const program_run run = BENCH("--race=transpose-rectangle", "--method=all", "--peers=none");
    assert_run(run, 0, "=panels");
    assert_run(run, 0, "=fallback");
}

DEFINE_TEST(bad_arguments_are_named)
{
    assert_run(BENCH("--rase", "spmv"), 2, "--rase");
    assert_run(BENCH("--type", "q"), 2, "--type cannot be 'q'");
    assert_run(BENCH("--seed"), 2, "needs a value");
    assert_run(BENCH("--race", "nothing"), 2, "'nothing'");
    assert_run(BENCH("--family", "nothing"), 2, "'nothing'");
    assert_run(BENCH("--device", "abacus"), 1, "abacus");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(faults_of_plait_fail_the_run),
                                       TEST(a_peer_that_crashes_is_only_reported),
                                       TEST(files_are_raced_and_named_in_json),
                                       TEST(every_method_can_have_a_turn), TEST(bad_arguments_are_named)};
    return RUN_TESTS(tests, argc, argv);
}
