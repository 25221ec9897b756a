/* A second process compiles nothing. */
#include <stdio.h>
#include <string.h>

#include "support/files.h"

enum { PROGRAMS = 3 }; /* The device's trial, and one for each call. */

static const char *this_program;

static int fill_and_sum(void)
{
    plait_queue *q;
    float *x, sum = 0;
    if (plait_queue_create(&q, "auto") || plait_alloc(q, &x, 9 * sizeof *x) ||
        plait_fill(q, plait_real(2), PLAIT_VEC(x, 9)) || plait_asum(q, PLAIT_VEC(x, 9), PLAIT_HOST(&sum)) ||
        plait_free(q, x))
        puts(plait_message());
    plait_queue_destroy(q);
    return sum != 18;
}

static int compilations_with(const char *folder)
{
    char setting[4200];
    snprintf(setting, sizeof setting, "PLAIT_CACHE_DIR=%s", folder);
    const program_run run =
        run_program((const char *[]){"PLAIT_TRACE=1", setting, this_program, "--child", NULL});
    assert_string_equal(run.out, "");
    assert_int_equal(run.status, 0);
    if (strstr(run.err, "caches itself"))
        skip();
    int count = 0;
    for (const char *at = run.err; (at = strstr(at, "plait: compiling ")); at++)
        count++;
    return count;
}

DEFINE_TEST(a_warm_cache_compiles_nothing)
{
    assert_int_equal(compilations_with(temporary_path("cache")), PROGRAMS);
    assert_int_equal(compilations_with(temporary_path("cache")), 0);
}

DEFINE_TEST(kernels_run_without_a_cache)
{
    assert_int_equal(compilations_with(temporary_file("not-a-folder", "")), PROGRAMS);
}

int main(int argc, char **argv)
{
    this_program = argv[0];
    if (argc > 1 && strcmp(argv[1], "--child") == 0)
        return fill_and_sum();
    const struct CMUnitTest tests[] = {TEST(a_warm_cache_compiles_nothing),
                                       TEST(kernels_run_without_a_cache)};
    return RUN_TESTS(tests, argc, argv);
}
