/* Draws calls of every operation, and compares them with the oracle.
 *
 *     PLAIT_TEST_SEED=1 PLAIT_TEST_CASES=1000000 property [PATTERN]
 *
 * Each case has its own seed, and they count up from the first. A pattern such as "spmv.*" or "*.[sz]" passes
 * over the seeds of other operations and types. PLAIT_TEST_WORK=2000000 makes every case about that large. */
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "property.h"

enum { DEFAULT_CASES = 5000, MOST_FAILURES = 10, MOST_THREADS = 16, MOST_SEEDS_PASSED = 100000 };

/* An operation is listed as often as it should be drawn. */
static const struct {
    const char *name;
    property_case *run;
} operations[] = {
    {"map", map_case},
    {"reduction", reduction_case},
    {"gemv", gemv_case},
    {"level3", product_case},
    {"level3", product_case},
    {"triangle", triangle_case},
    {"laswp", laswp_case},
    {"batch", batch_case},
    {"batch", batch_case},
    {"transpose", transposition_case},
    {"in_place", in_place_case},
    {"spmv", spmv_case},
    {"spmv", spmv_case},
    {"spmv", spmv_case},
    {"spmm", spmm_case},
    {"spmm", spmm_case},
    {"sddmm", sddmm_case},
    {"solve", solve_case},
    {"solve", solve_case},
    {"solve", solve_case},
    {"pivot", pivot_case},
    {"factor", factor_case},
    {"spgemm", spgemm_case},
    {"spgemm", spgemm_case},
    {"spadd", spadd_case},
    {"masked", masked_case},
    {"dense_result", dense_result_case},
    {"convert", conversion_case},
    {"convert", conversion_case},
    {"sort", sorting_case},
    {"to_dense", to_dense_case},
    {"from_dense", from_dense_case},
    {"cast", cast_case},
};

static const char *pattern = "*";
static uint64_t next_seed;
static int64_t cases, started, fixed_work;
static char how_to_repeat[160];

static void say_how_to_repeat(void)
{
    if (write(STDERR_FILENO, how_to_repeat, strlen(how_to_repeat)) < 0)
        _exit(EXIT_FAILURE);
}

/* For a sanitizer's abort, and for a case that hangs until it is stopped. */
static void stop(int signal_number)
{
    say_how_to_repeat();
    _exit(128 + signal_number);
}

/* Most cases are small, and a few reach threads, bins and long tiles. A GPU's calls cost more, so its cases
 * are larger. */
static int64_t draw_work(void)
{
    if (fixed_work > 0)
        return draw_between(fixed_work / 4 + 1, fixed_work);
    const int64_t luck = random_below(is_cpu() ? 1000 : 150);
    return luck < 3     ? draw_between(30000, 400000)
           : luck < 25  ? draw_between(3000, 30000)
           : luck < 120 ? draw_between(300, 3000)
                        : draw_between(4, 300);
}

static void draw_settings(void)
{
    assert_ok(plait_prefer_methods(queue, NULL));
    assert_ok(plait_queue_set(queue, PLAIT_THREADS, 1 + random_below(MOST_THREADS)));
    assert_ok(plait_queue_set(queue, PLAIT_REPEATABLE, !one_in(4)));
    assert_ok(
        plait_queue_set(queue, PLAIT_WORKSPACE_LIMIT, one_in(6) ? draw_between(1 << 14, 1 << 22) : 1 << 30));
}

/* False if the pattern passes over it. */
static bool run_case(uint64_t seed)
{
    seed_random(seed);
    const int64_t which = random_below(COUNT(operations));
    const plait_type type = all_types[random_below(4)];
    char name[32];
    snprintf(name, sizeof name, "%s.%c", operations[which].name, type_letter(type));
    if (fnmatch(pattern, name, 0) != 0)
        return false;
    snprintf(how_to_repeat, sizeof how_to_repeat,
             "Case %" PRId64 ", %s, repeats with PLAIT_TEST_SEED=%" PRIu64 " PLAIT_TEST_CASES=1%s\n",
             ++started, name, seed, fixed_work > 0 ? " and the same PLAIT_TEST_WORK" : "");
    draw_settings();
    operations[which].run(type, draw_work());
    free_fixtures(0);
    return true;
}

DEFINE_TEST(drawn_calls_match_the_oracle)
{
    for (int passed_over = 0; started < cases;) {
        passed_over = run_case(next_seed++) ? 0 : passed_over + 1;
        if (passed_over == MOST_SEEDS_PASSED)
            fail_test("no case is named \"%s\"", pattern);
    }
}

static int64_t number_from(const char *variable, int64_t otherwise)
{
    const char *text = getenv(variable);
    return text && *text ? strtoll(text, NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(drawn_calls_match_the_oracle)};
    pattern = argc > 1 ? argv[1] : pattern;
    next_seed = (uint64_t)number_from("PLAIT_TEST_SEED", 1);
    cases = number_from("PLAIT_TEST_CASES", DEFAULT_CASES);
    fixed_work = number_from("PLAIT_TEST_WORK", 0);
    draws_details = true;
    setenv("OPENBLAS_NUM_THREADS", "1", 0); /* With more threads than the queue, it would not be offered. */
    prepare_tests(1, argv);
    signal(SIGABRT, stop);
    signal(SIGTERM, stop);
    signal(SIGINT, stop);
    int failures = 0;
    for (int64_t before = -1; failures < MOST_FAILURES && started > before; failures++) {
        before = started;
        if (cmocka_run_group_tests(tests, NULL, NULL) == 0)
            break;
        say_how_to_repeat();
    }
    printf("%" PRId64 " cases, of which %d failed.\n", started, failures);
    return failures > 0;
}
