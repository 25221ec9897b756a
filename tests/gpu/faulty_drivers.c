/* With a driver that cannot serve, a named device says what to install, and "auto" takes another.
 */
#include <stdio.h>
#include <string.h>

#include "support/files.h"

#ifndef MOCKS
#define MOCKS "mocks"
#endif

static const char *this_program;

static int open_queues(void)
{
    plait_queue *q;
    const plait_status status = plait_queue_create(&q, "cuda");
    printf("%s %s\n", plait_status_name(status), plait_message());
    const bool other =
        plait_queue_create(&q, "auto") == PLAIT_OK && !strstr(plait_queue_device(q)->name, "cuda");
    plait_queue_destroy(q);
    return !other;
}

static void check_advice(const char *driver, const char *setting, const char *cause, const char *advice)
{
    char path[4200];
    snprintf(path, sizeof path, "LD_LIBRARY_PATH=%s", driver);
    const program_run run = run_program((const char *[]){"PLAIT_DEVICE=", "OCL_ICD_VENDORS=/nonexistent",
                                                         path, setting, this_program, "--child", NULL});
    if (run.status != 0 || !strstr(run.out, "PLAIT_NO_DEVICE") || !strstr(run.out, cause) ||
        !strstr(run.out, advice))
        fail_test("status %d: %s%s", run.status, run.out, run.err);
}

DEFINE_TEST(a_driver_that_is_no_library)
{
    temporary_file("libcuda.so.1", "cut short");
    check_advice(temporary_path(""), "MOCK_INIT=0", "libcuda.so.1", "install version 525");
}

DEFINE_TEST(a_driver_that_is_too_old)
{
    check_advice(MOCKS "/incomplete", "MOCK_INIT=0", "lacks cuGetErrorString", "install version 525");
    check_advice(MOCKS "/complete", "MOCK_VERSION=11080", "for CUDA 11.8", "install version 525");
}

DEFINE_TEST(a_driver_that_cannot_start)
{
    check_advice(MOCKS "/complete", "MOCK_INIT=100", "finds no GPU", "CUDA_VISIBLE_DEVICES");
    check_advice(MOCKS "/complete", "MOCK_INIT=803", "error 803", "reinstall");
}

DEFINE_TEST(no_compiler_for_the_gpu)
{
    check_advice(MOCKS "/complete", "MOCK_VERSION=12040", "libnvrtc.so.12", "install NVRTC 12");
}

int main(int argc, char **argv)
{
    this_program = argv[0];
    if (argc > 1 && strcmp(argv[1], "--child") == 0)
        return open_queues();
    const struct CMUnitTest tests[] = {TEST(a_driver_that_is_no_library), TEST(a_driver_that_is_too_old),
                                       TEST(a_driver_that_cannot_start), TEST(no_compiler_for_the_gpu)};
    return RUN_TESTS(tests, argc, argv);
}
