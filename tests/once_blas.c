/* How the CPU's vendor BLAS is chosen. A process chooses once, so each case runs this program again. */
#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/files.h"

enum { SMALL = 8, LARGE = 200 };

static const char *this_program;

/* Squares a matrix of ones, and prints what served. */
static void report_product(plait_queue *q, int64_t n)
{
    static double a[LARGE * LARGE], c[LARGE * LARGE];
    for (int64_t i = 0; i < n * n; i++) {
        a[i] = 1;
        c[i] = NAN;
    }
    const plait_view ones = PLAIT_COLMAJOR(a, n, n, n);
    if (plait_gemm(q, plait_real(1), ones, ones, plait_real(0), PLAIT_COLMAJOR(c, n, n, n)) != PLAIT_OK)
        printf("[%s]", plait_message());
    else if (c[0] != (double)n || c[n * n - 1] != (double)n)
        printf("[wrong]");
    else
        printf("[%s]", strcmp(plait_last_call(q)->method, "vendor") == 0 ? plait_last_call(q)->why : "own");
    fflush(stdout);
}

static void *loaded_openblas(void)
{
    return dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD);
}

/* The second run. It multiplies a small matrix, a large one, the same on one thread, and the same in a child.
 */
static int multiply(void)
{
    plait_queue *q;
    if (plait_queue_create(&q, "cpu") || plait_queue_set(q, PLAIT_THREADS, 2))
        return 1;
    report_product(q, SMALL);
    printf("%s", loaded_openblas() ? "[loaded early]" : "");
    report_product(q, LARGE);
    const bool mkl = strcmp(plait_last_call(q)->why, "MKL") == 0; /* It exposes itself. */
    printf("%s", !mkl && dlsym(RTLD_DEFAULT, "cblas_dgemm") ? "[exposed]" : "");
    plait_queue_set(q, PLAIT_THREADS, 1);
    report_product(q, LARGE);
    plait_queue_set(q, PLAIT_THREADS, 2);
    if (fork() == 0) {
        alarm(60);
        report_product(q, LARGE);
        _exit(0);
    }
    int status = 1;
    wait(&status);
    plait_queue_destroy(q);
    return status != 0;
}

static const char *run_with(const char *blas, const char *threads)
{
    const program_run run = run_program((const char *[]){blas, threads, this_program, "--multiply", NULL});
    assert_int_equal(run.status, 0);
    return run.out;
}

static const char *run_with_vendor(const char *blas, const char *threads)
{
    const char *out = run_with(blas, threads);
    if (strstr(out, "cannot open shared object"))
        skip();
    return out;
}

DEFINE_TEST(none_means_none)
{
    assert_string_equal(run_with("PLAIT_BLAS=none", "OPENBLAS_NUM_THREADS=1"), "[own][own][own][own]");
}

DEFINE_TEST(openblas_is_opened_late_and_privately_and_never_serves_a_child)
{
    assert_string_equal(run_with_vendor("PLAIT_BLAS=openblas", "OPENBLAS_NUM_THREADS=1"),
                        "[own][OpenBLAS][OpenBLAS][own]");
}

DEFINE_TEST(openblas_does_not_serve_a_queue_with_fewer_threads)
{
    if (omp_get_num_procs() < 2 || getenv("OMP_PROC_BIND"))
        skip();
    assert_string_equal(run_with_vendor("PLAIT_BLAS=openblas", "OPENBLAS_NUM_THREADS=2"),
                        "[own][OpenBLAS][own][own]");
}

DEFINE_TEST(openblas_with_64_bit_integers_serves)
{
    assert_string_equal(run_with_vendor("PLAIT_BLAS=libopenblas64.so.0", "OPENBLAS_NUM_THREADS=1"),
                        "[own][OpenBLAS][OpenBLAS][own]");
}

DEFINE_TEST(mkl_takes_the_queues_threads)
{
    assert_string_equal(run_with_vendor("PLAIT_BLAS=mkl", "MKL_INTERFACE_LAYER=ILP64"),
                        "[own][MKL][MKL][own]");
}

DEFINE_TEST(blis_serves)
{
    assert_string_equal(run_with_vendor("PLAIT_BLAS=blis", "BLIS_NUM_THREADS=1"), "[own][BLIS][BLIS][own]");
}

DEFINE_TEST(a_named_library_that_cannot_serve_is_an_error)
{
    assert_non_null(strstr(run_with("PLAIT_BLAS=atlas", "OPENBLAS_NUM_THREADS=1"),
                           "[own][gemm: PLAIT_BLAS is \"atlas\", but "));
    assert_non_null(strstr(run_with("PLAIT_BLAS=libm.so.6", "OPENBLAS_NUM_THREADS=1"),
                           "the width of its integers is unknown: install OpenBLAS"));
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--multiply") == 0)
        return multiply();
    this_program = argv[0];
    const struct CMUnitTest tests[] = {
        TEST(none_means_none),
        TEST(openblas_is_opened_late_and_privately_and_never_serves_a_child),
        TEST(openblas_does_not_serve_a_queue_with_fewer_threads),
        TEST(openblas_with_64_bit_integers_serves),
        TEST(mkl_takes_the_queues_threads),
        TEST(blis_serves),
        TEST(a_named_library_that_cannot_serve_is_an_error),
    };
    return RUN_TESTS(tests, argc, argv);
}
