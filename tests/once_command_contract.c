/* The edge cases of Plait's contract that the command can express, on PLAIT_DEVICE. */
#include <stdio.h>
#include <string.h>

#include "support/files.h"
#include "support/sparse.h"

#define LIST(...) ((const number[]){__VA_ARGS__})

static const int64_t paddings[] = {1, 5000};

/* In the model's order, and with its duplicates. */
static const char *file_of(const char *name, triplets t)
{
    const bool is_complex = type_is_complex(t.type);
    FILE *file = fopen(temporary_path(name), "w");
    assert_non_null(file);
    fprintf(file, "%%%%MatrixMarket matrix coordinate %s general\n%d %d %d\n",
            is_complex ? "complex" : "real", (int)t.rows, (int)t.cols, (int)t.count);
    for (int64_t k = 0; k < t.count; k++) {
        fprintf(file, "%d %d %.17g", (int)t.at[k].row + 1, (int)t.at[k].col + 1, creal(t.at[k].value));
        fprintf(file, is_complex ? " %.17g\n" : "\n", cimag(t.at[k].value));
    }
    assert_int_equal(fclose(file), 0);
    return temporary_path(name);
}

static program_run solve(triplets a, int64_t copies, const number *b, const char *option)
{
    triplets right = triplets_empty(a.type, a.rows * copies, 1);
    for (int64_t i = 0; i < right.rows; i++)
        triplets_add(&right, i, 0, b[i % a.rows]);
    describe_case("%d copies of %g..., %s", (int)copies, creal(a.at[0].value), option);
    return PLAIT("solve", file_of("a.mtx", triplets_repeated(a, copies)), "--rhs", file_of("b.mtx", right),
                 "--out", temporary_path("x.mtx"), option);
}

static void assert_solution(triplets a, const number *b, const number *x, const char *option)
{
    for (int p = 0; p < COUNT(paddings); p++) {
        assert_exits(solve(a, paddings[p], b, option), 0, "converged           yes");
        plait_sparse *read;
        assert_ok(plait_read(queue, &read, temporary_path("x.mtx"), a.type, NULL));
        const dense got = densified(triplets_download(keep_matrix(read)), 0);
        assert_int_equal(got.rows, a.rows * paddings[p]);
        for (int64_t i = 0; i < got.rows; i++)
            assert_true(is_close(a.type, got.values[i], x[i % a.rows], 1e-4));
    }
}

DEFINE_TEST(rows_may_be_unsorted_and_duplicates_add_up)
{
    triplets t = triplets_empty(PLAIT_DOUBLE, 2, 2);
    triplets_add(&t, 1, 1, 2);
    triplets_add(&t, 0, 1, 2);
    triplets_add(&t, 0, 0, 1);
    triplets_add(&t, 1, 1, 3);
    assert_solution(t, LIST(5, 10), LIST(1, 2), "--precond=ilu0");
    assert_solution(t, LIST(5, 10), LIST(1, 2), "--precond=jacobi");
}

/* A process takes long to start on a GPU, so there one scale serves. */
DEFINE_TEST(a_system_may_have_any_scale)
{
    static const double scales[] = {1e-310, 1e-200, 1e200, 1e-30, 1e25};
    for (int k = 0; k < (is_cpu() ? COUNT(scales) : 1); k++) {
        const double s = scales[k];
        const char *option = k < 3 ? "--precond=auto" : "--single";
        assert_solution(triplets_of(PLAIT_DOUBLE, 1, 1, LIST(s)), LIST(s), LIST(1), option);
        assert_solution(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(s, 2 * s, 0, 3 * s)), LIST(3 * s, 3 * s),
                        LIST(1, 1), option);
    }
    if (!is_emulated_gpu())
        assert_solution(triplets_of(PLAIT_COMPLEX_DOUBLE, 1, 1, LIST(1e200 + 1e200 * I)), LIST(1e200),
                        LIST(0.5 - 0.5 * I), "--precond=auto");
}

DEFINE_TEST(a_zero_pivot_is_named_and_nan_hangs_nothing)
{
    for (int p = 0; p < COUNT(paddings); p++) {
        const triplets singular = triplets_of(PLAIT_DOUBLE, 2, 2, LIST(2, 0, 1, 0));
        assert_exits(solve(singular, paddings[p], LIST(2, 9), "--precond=ilu0"), 1, "row 1 ");
        assert_exits(solve(triplets_of(PLAIT_DOUBLE, 2, 2, LIST(2, 0, 1, 4)), paddings[p],
                           LIST(NAN, INFINITY), "--precond=auto"),
                     1, "Inf or NaN");
    }
}

DEFINE_TEST(the_same_solve_gives_the_same_bits)
{
    const triplets t = triplets_dominant(triplets_random(PLAIT_DOUBLE, 3000, 3000, 9, SKEWED));
    const char *path = file_of("a.mtx", t), *out = temporary_path("x.mtx"), *first = NULL;
    for (int run = 0; run < 2; run++) {
        assert_exits(PLAIT("solve", path, "--out", out), 0, "converged           yes");
        first = first ? first : file_contents(out, NULL);
        assert_true(strcmp(first, file_contents(out, NULL)) == 0);
    }
}

static void assert_stat(triplets t, const char *words)
{
    assert_exits(PLAIT("stat", "--json", file_of("a.mtx", t)), 0, words);
}

DEFINE_TEST(norms_and_counts_are_exact)
{
    assert_stat(triplets_of(PLAIT_DOUBLE, 1, 2, LIST(0x3p700, 0x4p700)), "\"frobenius\": 2.63006795077418");
    assert_stat(triplets_of(PLAIT_DOUBLE, 1, 2, LIST(0x3p-700, 0x4p-700)), "\"frobenius\": 9.5054578314757");
    assert_stat(triplets_of(PLAIT_DOUBLE, 1, 3, LIST(INFINITY, 1, -INFINITY)), "\"frobenius\": \"inf\"");
    triplets cancelling = triplets_of(PLAIT_DOUBLE, 1, 1, LIST(2));
    triplets_add(&cancelling, 0, 0, -2);
    assert_stat(cancelling, "\"entries\": 1");
    assert_stat(triplets_empty(PLAIT_DOUBLE, 0, 3), "\"entries\": 0");
    assert_stat(triplets_empty(PLAIT_DOUBLE, 3, 0), "\"entries\": 0");
}

DEFINE_TEST(bad_structure_is_refused_by_name)
{
    triplets t = triplets_empty(PLAIT_DOUBLE, 3, 3);
    triplets_add(&t, 1, 6, 1);
    const char *out = temporary_file("x.mtx", "old");
    assert_exits(PLAIT("solve", file_of("a.mtx", t), "--out", out), 1, "column index 7");
    assert_string_equal(file_contents(out, NULL), "old");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(rows_may_be_unsorted_and_duplicates_add_up),
        TEST(a_system_may_have_any_scale),
        TEST(a_zero_pivot_is_named_and_nan_hangs_nothing),
        TEST(the_same_solve_gives_the_same_bits),
        TEST(norms_and_counts_are_exact),
        TEST(bad_structure_is_refused_by_name),
    };
    return RUN_TESTS(tests, argc, argv);
}
