/* How the library behaves in its process: names of devices, the environment, OpenMP and fork. Switches that
 * are read at load time are tested by running this program again. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/files.h"
#include "support/sparse.h"

static const char *this_program;

DEFINE_TEST(a_named_device_never_becomes_another)
{
    plait_queue *q = queue;
    assert_refused(plait_queue_create(&q, "tpu"), PLAIT_BAD_ARGUMENT, "\"tpu\" names no device");
    assert_null(q);
    assert_refused(plait_queue_create(&q, "cpu:"), PLAIT_BAD_ARGUMENT, "names no device");
    assert_refused(plait_queue_create(&q, "cpu:-1"), PLAIT_BAD_ARGUMENT, "names no device");
    assert_refused(plait_queue_create(&q, "cpu:1"), PLAIT_NO_DEVICE, "has 1 cpu device");
    assert_int_equal(plait_queue_create(&q, "cuda:999"), PLAIT_NO_DEVICE);
    assert_refused(plait_queue_adopt(&q, "auto", NULL), PLAIT_BAD_ARGUMENT, "name its kind");
    assert_refused(plait_queue_adopt(&q, "cpu", &q), PLAIT_BAD_ARGUMENT, "has no streams");
}

DEFINE_TEST(auto_follows_the_environment_and_is_never_opencl_on_a_cpu)
{
    plait_queue *q;
    setenv("PLAIT_DEVICE", "cpu:7", 1);
    assert_refused(plait_queue_create(&q, "auto"), PLAIT_NO_DEVICE, "PLAIT_DEVICE is \"cpu:7\"");
    unsetenv("PLAIT_DEVICE");
    assert_ok(plait_queue_create(&q, NULL));
    assert_true(plait_queue_device(q)->is_gpu || strcmp(plait_queue_device(q)->name, "cpu") == 0);
    plait_queue_destroy(q);
    setenv("PLAIT_ISA", "mmx", 1);
    assert_refused(plait_queue_create(&q, "cpu"), PLAIT_BAD_ARGUMENT, "PLAIT_ISA is \"mmx\"");
    unsetenv("PLAIT_ISA");
}

DEFINE_TEST(statuses_and_the_version_have_names)
{
    assert_string_equal(plait_status_name(PLAIT_OK), "PLAIT_OK");
    assert_string_equal(plait_status_name(PLAIT_SINGULAR), "PLAIT_SINGULAR");
    assert_string_equal(plait_status_name(PLAIT_UNSUPPORTED), "PLAIT_UNSUPPORTED");
    assert_string_equal(plait_status_name((plait_status)-1), "an unknown status");
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", PLAIT_VERSION_MAJOR, PLAIT_VERSION_MINOR,
             PLAIT_VERSION_PATCH);
    assert_string_equal(plait_version(), version);
}

static bool sums_right(plait_queue *q, dense ones)
{
    double sum = 0;
    return plait_asum(q, ones.view, PLAIT_HOST(&sum)) == PLAIT_OK && sum == (double)ones.rows;
}

DEFINE_TEST(fork_is_safe)
{
    const dense x = dense_filled(PLAIT_DOUBLE, 200000, 1, BY_COLUMNS, 1);
    assert_true(sums_right(queue, x));
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(!sums_right(queue, x));
    }
    int status = -1;
    assert_true(sums_right(queue, x));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

DEFINE_TEST(calls_work_inside_a_parallel_region)
{
    const dense x = dense_filled(PLAIT_DOUBLE, 200000, 1, BY_COLUMNS, 1);
    int wrong = 0;
#pragma omp parallel num_threads(3) reduction(+ : wrong)
    {
        plait_queue *q;
        wrong += plait_queue_create(&q, "cpu") != PLAIT_OK || !sums_right(q, x);
        plait_queue_destroy(q);
    }
    assert_int_equal(wrong, 0);
}

/* The second run of this program: changes the values of an optimized matrix, and forgets to say so. */
static int forget_to_announce(void)
{
    int offsets[] = {0, 2, 3}, columns[] = {0, 1, 1}, wild[] = {0, 7, 1};
    double values[] = {1, 2, 3}, x[] = {1, 1}, y[2];
    plait_queue *q;
    plait_sparse *a = NULL, *b = NULL;
    plait_queue_create(&q, "cpu");
    plait_sparse_create(q, &a, PLAIT_CSR(2, 2, 3, offsets, columns, values));
    plait_optimize(q, plait_whole(a), PLAIT_FOR_SPMV, 1000);
    values[0] = 5;
    for (int announced = 0; announced < 2; announced++) {
        puts(plait_status_name(
            plait_spmv(q, plait_real(1), plait_whole(a), PLAIT_VEC(x, 2), plait_real(0), PLAIT_VEC(y, 2))));
        plait_values_changed(q, a);
    }
    plait_storage trusted = PLAIT_CSR(2, 2, 3, offsets, wild, values);
    trusted.flags = PLAIT_TRUSTED;
    puts(plait_status_name(plait_sparse_create(q, &b, trusted)));
    plait_sparse_destroy(a);
    plait_sparse_destroy(b);
    plait_queue_destroy(q);
    return y[0] != 7;
}

DEFINE_TEST(the_library_is_silent_unless_asked)
{
    const program_run run =
        run_program((const char *[]){"PLAIT_TRACE=0", "PLAIT_CHECK=", this_program, "--forget", NULL});
    assert_int_equal(run.status, 0);
    assert_string_equal(run.out, "PLAIT_OK\nPLAIT_OK\nPLAIT_OK\n");
    assert_string_equal(run.err, "");
}

DEFINE_TEST(checking_catches_stale_values_and_misplaced_trust)
{
    const program_run run = run_program((const char *[]){"PLAIT_CHECK=1", this_program, "--forget", NULL});
    assert_int_equal(run.status, 0);
    assert_string_equal(run.out, "PLAIT_STALE_VALUES\nPLAIT_OK\nPLAIT_BAD_STRUCTURE\n");
}

DEFINE_TEST(the_trace_has_a_line_for_each_call)
{
    const program_run run = run_program((const char *[]){"PLAIT_TRACE=1", this_program, "--forget", NULL});
    int lines = 0;
    for (const char *line = run.err; *line; line = strchr(line, '\n') + 1, lines++)
        assert_memory_equal(line, "plait: ", 7);
    assert_int_equal(lines, 7);
    assert_non_null(strstr(run.err, "plait: spmv double on cpu: "));
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--forget") == 0)
        return forget_to_announce();
    this_program = argv[0];
    const struct CMUnitTest tests[] = {
        TEST(a_named_device_never_becomes_another),
        TEST(auto_follows_the_environment_and_is_never_opencl_on_a_cpu),
        TEST(statuses_and_the_version_have_names),
        TEST(fork_is_safe),
        TEST(calls_work_inside_a_parallel_region),
        TEST(the_library_is_silent_unless_asked),
        TEST(checking_catches_stale_values_and_misplaced_trust),
        TEST(the_trace_has_a_line_for_each_call),
    };
    return RUN_TESTS(tests, argc, argv);
}
