/* plait migrate. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/files.h"

static const char *migrated(const char *name)
{
    char path[64] = "out/";
    return file_contents(temporary_path(strncat(path, name, 32)), NULL);
}

static program_run migrate_text(const char *name, const char *text)
{
    return PLAIT("migrate", temporary_file(name, text), "--out", temporary_path("out"));
}

DEFINE_TEST(only_names_and_headers_change_and_only_once)
{
    static const char *const cases[][2] = {
        {"\xef\xbb\xbf#  include \"cusparse_v2.h\" // caf\xe9\r\n\tcudaFree (\r\n x );",
         "\xef\xbb\xbf#  include <plait_migrated.h> // caf\xe9\r\n\tplait_rt_Free (\r\n x );"},
        {"// cudaFree\rcudaFree\r", "// cudaFree\rplait_rt_Free\r"},
        {"/* cudaFree <<< */ \"cudaFree\\\" cudaFree\" '\"' cudaFree",
         "/* cudaFree <<< */ \"cudaFree\\\" cudaFree\" '\"' plait_rt_Free"},
        {"// a \\\n cudaFree\nR\"x(\" )\" cudaFree\n)x\" 1'000 cudaFree",
         "// a \\\n cudaFree\nR\"x(\" )\" cudaFree\n)x\" 1'000 plait_rt_Free"},
        {"// a \\ \t\r\n cudaFree\n\"b\\ \ncudaFree\" cudaFree",
         "// a \\ \t\r\n cudaFree\n\"b\\ \ncudaFree\" plait_rt_Free"},
        {"#define MV(h) \\\n CHECK(cusparseDcsrmv(h, CUSPARSE_OPERATION_TRANSPOSE))\n",
         "#define MV(h) \\\n CHECK(plait_sp_Dcsrmv(h, PLAIT_SP_OPERATION_TRANSPOSE))\n"},
        {"#if 0\ndon't\n#endif\ncublasIdamax_v2 my_cudaFree make_cuDoubleComplex csrsv2Info_t",
         "#if 0\ndon't\n#endif\nplait_blas_Idamax my_cudaFree plait_rt_make_DoubleComplex "
         "plait_sp_csrsv2Info_t"},
        {"#define CUSPARSE_CHECK(x) x\nvoid cudaCheck(int); T a, cusparseHandle; f(&cusparseHandle); "
         "cudaCheck(1); operator<<<T>",
         NULL},
        {"#include \"parts/b.cu\"\n#include \"b.cuh\"", "#include \"parts/b.cpp\"\n#include \"b.cuh\""},
        {"", NULL},
    };
    for (int i = 0; i < COUNT(cases); i++)
        for (int pass = 0; pass < 2; pass++) {
            const char *expected = cases[i][1] ? cases[i][1] : cases[i][0];
            const program_run run = migrate_text("a.c", pass ? expected : cases[i][0]);
            assert_exits(run, 0, "");
            assert_says(run.err, "0 errors, 0 warnings");
            assert_string_equal(migrated("a.c"), expected);
        }
}

DEFINE_TEST(what_cannot_be_migrated_is_an_error_with_its_line)
{
    static const char *const cases[][2] = {
        {"\r\n\r\nk<<<1, 1>>>();", "a.c:3: error PM1001: a kernel launch"},
        {"/*\n*/ __global__ void k();", "a.c:2: error PM1002: __global__"},
        {"x = cusparseDgtsv2(h);", "a.c:1: error PM1003: Plait has nothing in place of cusparseDgtsv2"},
        {"#define G cudaGraphLaunch\n", "error PM1003"},
        {"#endif\nconst cusparseHybMat_t m;", "a.c:2: error PM1003"},
        {"cuInit(0);", "error PM1003"},
        {"#include <thrust/sort.h>\n", "error PM1004"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        const program_run run = migrate_text("a.c", cases[i][0]);
        assert_exits(run, 1, cases[i][1]);
        assert_says(run.err, "1 errors");
        assert_string_equal(migrated("a.c"), cases[i][0]);
    }
    assert_exits(PLAIT("migrate",
                       temporary_bytes("wide.c",
                                       "\xff\xfe"
                                       "c\0u\0",
                                       6),
                       "--dry-run"),
                 1, "PM1005");
    assert_exits(migrate_text("wide.c", "\xff\xfe\x2d\x4e"), 1,
                 "PM1005"); /* It starts with no Latin letter. */
}

DEFINE_TEST(a_change_in_behaviour_is_a_warning)
{
    const program_run run =
        migrate_text("a.cu", "int x;\r\ncudaStreamCreate(&s);\r\n#define F(t) cusparse ## t ## csrmv\r\n");
    assert_int_equal(run.status, 0);
    assert_says(run.err, "a.cu:2: warning PM2001: cudaStreamCreate: ");
    assert_says(run.err, "a.cu:3: warning PM2002");
    assert_says(run.err, "warning PM2003: it is now a.cpp");
    assert_string_equal(migrated("a.cpp"),
                        "#include <plait_migrated.h>\r\nint x;\r\nplait_rt_StreamCreate(&s);\r\n#define F(t) "
                        "plait_sp_ ## t ## csrmv\r\n");
    assert_exits(PLAIT("migrate", temporary_path("a.cu"), "--dry-run", "--json"), 0,
                 "\"line\": 2, \"severity\": \"warning\", \"code\": \"PM2001\"");
}

DEFINE_TEST(a_dry_run_prints_a_diff_and_writes_nothing)
{
    const char *path = temporary_file("d.cuh", "1\ncudaFree\n3\n4\n5\n6\n7\n8\n9\n10\ncudaFree");
    const program_run run = PLAIT("migrate", path, "--dry-run", "--out", temporary_path("never"));
    assert_string_equal(run.out, "--- a/d.cuh\n+++ b/d.cuh\n@@ -1,5 +1,6 @@\n-1\n+#include "
                                 "<plait_migrated.h>\n+1\n-cudaFree\n+plait_rt_Free\n 3\n 4\n 5\n"
                                 "@@ -8,4 +9,4 @@\n 8\n 9\n 10\n-cudaFree\n\\ No newline at end of "
                                 "file\n+plait_rt_Free\n\\ No newline at end of file\n");
    assert_int_not_equal(access(temporary_path("never"), F_OK), 0);
}

DEFINE_TEST(a_query_shows_one_mapping)
{
    assert_exits(PLAIT("migrate", "--query", "cusparseZcsrsv2_solve", "--json"), 0,
                 "\"becomes\": \"plait_sp_Zcsrsv2_solve\", \"native\": \"plait_spsv\"");
    assert_exits(PLAIT("migrate", "--query", "cusparseSpVV"), 1, "nothing in place of cusparseSpVV");
    assert_exits(PLAIT("migrate", "a.c"), 2, "--out DIR or --dry-run");
    assert_exits(PLAIT("migrate", temporary_path("absent.c"), "--dry-run"), 1, "No such file");
}

DEFINE_TEST(a_tree_is_copied_and_nothing_else_is_touched)
{
    static const char *const folders[] = {"src", "src/sub", "src/.git", "elsewhere", "trap"};
    for (int i = 0; i < COUNT(folders); i++)
        assert_int_equal(mkdir(temporary_path(folders[i]), 0777), 0);
    const char *source = temporary_path("src"),
               *input = temporary_file("src/sub/a.c", "cudaFree; cudaCheck();");
    temporary_file("src/b.h", "void cudaCheck(void);");
    temporary_file("src/notes.txt", "cudaFree");
    temporary_file("src/.git/config", "");
    assert_int_equal(symlink("notes.txt", temporary_path("src/link")), 0);

    for (int pass = 0; pass < 2; pass++)
        assert_exits(PLAIT("migrate", source, "--out", temporary_path("src/new/deep/..")), 0, "");
    assert_string_equal(run_program((const char *[]){"ls", "-A", temporary_path("src/new"), NULL}).out,
                        "b.h\ndeep\nlink\nnotes.txt\nsub\n");
    assert_string_equal(file_contents(temporary_path("src/new/sub/a.c"), NULL),
                        "plait_rt_Free; cudaCheck();");
    assert_string_equal(file_contents(temporary_path("src/new/link"), NULL), "cudaFree");

    assert_exits(PLAIT("migrate", source, "--out", source), 2, "is an input");
    assert_exits(PLAIT("migrate", input, "--out", temporary_path("src/sub/.")), 2, "is an input");
    assert_int_equal(symlink("../elsewhere", temporary_path("trap/sub")), 0);
    assert_exits(PLAIT("migrate", source, "--out", temporary_path("trap")), 1, "sub/a.c: ");
    assert_string_equal(run_program((const char *[]){"ls", "-A", temporary_path("elsewhere"), NULL}).out, "");
    assert_string_equal(file_contents(input, NULL), "cudaFree; cudaCheck();");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(only_names_and_headers_change_and_only_once),
        TEST(what_cannot_be_migrated_is_an_error_with_its_line),
        TEST(a_change_in_behaviour_is_a_warning),
        TEST(a_dry_run_prints_a_diff_and_writes_nothing),
        TEST(a_query_shows_one_mapping),
        TEST(a_tree_is_copied_and_nothing_else_is_touched),
    };
    return RUN_TESTS(tests, argc, argv);
}
