/* Matrix Market files as people save them, and as they break. */
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/data.h"
#include "support/files.h"

#define BANNER "%%MatrixMarket matrix coordinate real general\n"

static triplets read_path(const char *path)
{
    plait_sparse *a;
    assert_ok(plait_read(queue, &a, path, PLAIT_NO_TYPE, NULL));
    return triplets_download(keep_matrix(a));
}

static void assert_file_refused(const char *path, plait_type type, plait_status status, const char *words)
{
    plait_sparse *a = NULL;
    assert_refused(plait_read(queue, &a, path, type, NULL), status, words);
    assert_null(a);
}

static void assert_cell(data_index index, int file, const char *heading, long double actual, long double size)
{
    const double expected = strtod(index_cell(index, file, heading), NULL);
    if (!is_close(PLAIT_DOUBLE, (double)actual, expected, (double)(1e-13L * size)))
        fail_test("%s is %.17Lg, not %.17g", heading, actual, expected);
}

static void check_against_index(data_index index, int file, bool is_form)
{
    const triplets t = read_path(index_path(index, file));
    long double re = 0, im = 0, squares = 0, weighted = 0, size = 0, weighted_size = 0;
    for (int64_t k = 0; k < t.count; k++) {
        const number z = t.at[k].value;
        const long double weight = (long double)(t.at[k].row + 1) * (t.at[k].col + 1) * (t.at[k].col + 1);
        re += creal(z);
        im += cimag(z);
        squares += (long double)creal(z) * creal(z) + (long double)cimag(z) * cimag(z);
        weighted += weight * (creal(z) + 2.0L * cimag(z));
        size += isinf(magnitude(z)) ? 0 : magnitude(z);
        weighted_size += weight * magnitude(z);
    }
    assert_cell(index, file, "rows", t.rows, 0);
    assert_cell(index, file, "cols", t.cols, 0);
    assert_cell(index, file, "entries", t.count, 0);
    assert_cell(index, file, "sum_re", re, size);
    assert_cell(index, file, "sum_im", im, size);
    assert_cell(index, file, "frobenius", sqrtl(squares), sqrtl(squares));
    if (is_form)
        assert_cell(index, file, "weighted", weighted, weighted_size);
}

static void check_folder(const char *folder, bool are_forms)
{
    const data_index index = read_index(folder);
    for (int file = 0; file < index.files; file++) {
        const int mark = fixture_mark();
        describe_case("%s", index_cell(index, file, "file"));
        if (are_forms && strcmp(index_cell(index, file, "answer"), "read") != 0)
            assert_file_refused(index_path(index, file), PLAIT_NO_TYPE, PLAIT_BAD_FILE, ".mtx, line ");
        else
            check_against_index(index, file, are_forms);
        free_fixtures(mark);
    }
}

DEFINE_TEST(each_form_gives_the_answer_in_its_index)
{
    check_folder("mtx-forms", true);
}

DEFINE_TEST(each_real_matrix_gives_the_answer_in_its_index)
{
    check_folder("matrices", false);
}

DEFINE_TEST(untidy_files_read_like_clean_ones)
{
    static const char *const files[] = {
        BANNER "2 2 3\n1 1 1.5\n1 2 -2\n2 2 300\n",
        "\xef\xbb\xbf" BANNER "2 2 3\n1 1 1.5\n1 2 -2\n2 2 300",
        "%%MatrixMarket matrix coordinate real general\r2 2 3\r1 1 1.5\r1 2 -2\r2 2 300\r",
        "\r\n %matrixmarket\tMATRIX Coordinate double General by Zo\xeb\r\n% caf\xe9\r\n\r\n 2\t2  3\r\n2 2 "
        "3D2 % "
        "note\r\n\r\n"
        "+1 02 -2.\r\n1 1 +.15e+01\t\r\n\r\n",
        BANNER "2 2 4\n1 1 1\n2 2 3e2\n1 2 -2\n1 1 0.5\n",
    };
    for (int i = 0; i < COUNT(files); i++) {
        describe_case("file %d", i);
        const triplets t = read_path(temporary_file("untidy.mtx", files[i]));
        assert_true(t.rows == 2 && t.cols == 2 && t.count == 3 && t.at[1].row == 0 && t.at[1].col == 1);
        assert_true(t.at[0].value == 1.5 && t.at[1].value == -2 && t.at[2].value == 300);
    }
}

DEFINE_TEST(columns_may_need_64_bits)
{
    const triplets t = read_path(temporary_file(
        "wide.mtx",
        "%%MatrixMarket matrix coordinate integer general\n2 5000000000 2\n2 4999999999 7\n1 3 -1\n"));
    assert_true(t.cols == 5000000000 && t.count == 2);
    assert_true(t.at[0].col == 2 && t.at[0].value == -1 && t.at[1].col == 4999999998 && t.at[1].value == 7);
}

DEFINE_TEST(faults_are_named_with_their_line)
{
    static const char *const cases[][2] = {
        {"", "line 1: the file is empty"},
        {"1 1 1\n", "line 1: this is no Matrix Market file"},
        {"\xff\xfe%", "UTF-16"},
        {"%%MatrixMarket tensor\n", "\"tensor\" where it needs matrix or vector"},
        {"%%MatrixMarket matrix sparse\n", "coordinate or array"},
        {"%%MatrixMarket matrix array pattern general\n", "real, complex"},
        {"%%MatrixMarket matrix coordinate real\n", "where it needs general"},
        {BANNER "% only this\n", "the size line is missing"},
        {BANNER "2 -2 1\n", "line 2: the size line has \"-2\" where it needs the number of columns"},
        {BANNER "2 2 1 1\n", "after its last number"},
        {BANNER "2 99999999999999999999 1\n", "no memory holds 99999999999999999999 columns"},
        {BANNER "2 2 1000000000\n1 1 1\n",
         "line 2: there are fewer entries than declared: the file is too small"},
        {BANNER "2 2 2\n1 1 1\n", "line 3: there are fewer entries than declared"},
        {BANNER "2 2 1\n1 1 1\n\n2 2 x\n", "line 5: there are more entries than the 1 declared"},
        {BANNER "2 2 1\n0 1 1\n", "line 3: the row index is 0, but indices start at 1"},
        {BANNER "2 2 1\n1 3 1\n", "the column index 3 is out of range"},
        {BANNER "2 2 1\n1.0 1 1\n", "\"1.0\" is not a positive whole number"},
        {BANNER "2 2 1\n1\n", "the column index is missing"},
        {BANNER "2 2 1\n1 1\n", "the value is missing"},
        {BANNER "2 2 1\n1 1 1,5\n", "\"1,5\" is not a number: use a point"},
        {BANNER "2 2 1\n1 1 1e\n", "\"1e\" is not a number"},
        {BANNER "2 2 1\n1 1 \033[2J\n", "\"<escape>[2J\" is not a number"},
        {BANNER "2 2 1\n1 1 1e999\n", "too large for a double"},
        {BANNER "2 2 1\n1 1 1 2\n", "\"2\" follows a whole real entry"},
        {"%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1\n", "the imaginary part is missing"},
        {"%%MatrixMarket matrix coordinate real symmetric\n2 3 0\n", "symmetric but not square"},
        {"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 2 5\n2 1 5\n", "both (1, 2) and (2, 1)"},
        {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n1 1 5\n",
         "diagonal entry that is not zero"},
        {"%%MatrixMarket matrix array real general\n4000000000 4000000000\n", "no file holds"},
        {BANNER "2 2 1\n1\302\2401 1\n", "\"1<no-break space>1\" is not a positive whole number"},
        {BANNER "2 2 1\n1 1 \342\210\2225\351\n", "\"<Unicode minus>5<0xe9>\" is not a number"},
        {"BZh91AY", "compressed with bzip2"},
    };
    for (int i = 0; i < COUNT(cases); i++)
        assert_file_refused(temporary_file("bad.mtx", cases[i][0]), PLAIT_NO_TYPE, PLAIT_BAD_FILE,
                            cases[i][1]);
    assert_file_refused(temporary_file("bad.mtx", BANNER "1 1 1\n1 1 1e39\n"), PLAIT_FLOAT, PLAIT_BAD_FILE,
                        "too large for a float");
    assert_file_refused(temporary_file("bad.mtx", BANNER "9000000000000 1 0\n"), PLAIT_NO_TYPE,
                        PLAIT_NO_MEMORY, "GB to read");
    assert_file_refused(temporary_file("bad.mtx", cases[24][0]), PLAIT_DOUBLE, PLAIT_BAD_TYPE,
                        "the file is complex");
    assert_file_refused(temporary_path("absent.mtx"), PLAIT_NO_TYPE, PLAIT_IO_ERROR,
                        "absent.mtx: No such file");
    assert_file_refused(temporary_path(""), PLAIT_NO_TYPE, PLAIT_IO_ERROR, "Is a directory");
}

DEFINE_TEST(other_encodings_and_archives_are_named)
{
    static const char *const makers[][2] = {{"iconv -t UTF-16 a.mtx", "UTF-16"},
                                            {"iconv -t UTF-16LE a.mtx", "UTF-16"},
                                            {"iconv -t UTF-16BE a.mtx", "UTF-16"},
                                            {"iconv -t UTF-32 a.mtx", "UTF-32"},
                                            {"tar cz a.mtx", "a tar archive: unpack it"}};
    temporary_file("a.mtx", BANNER "1 1 1\n1 1 1\n");
    for (int i = 0; i < COUNT(makers); i++) {
        run_program(
            (const char *[]){"sh", "-c", "cd \"$0\" && $1 >other", temporary_path(""), makers[i][0], NULL});
        assert_file_refused(temporary_path("other"), PLAIT_NO_TYPE, PLAIT_BAD_FILE, makers[i][1]);
    }
}

DEFINE_TEST(the_first_fault_of_a_long_file_is_the_one_named)
{
    enum { LINES = 100000 };
    char *text = host_array(LINES, 16), *end = text + sprintf(text, "%s9 9 %d\r\n", BANNER, LINES);
    for (int line = 3; line < LINES + 3; line++)
        end += sprintf(end, line == 70001 || line > 80000 ? "1 1 x\r\n" : "1 2 3\r\n");
    assert_file_refused(temporary_file("long.mtx", text), PLAIT_NO_TYPE, PLAIT_BAD_FILE, "line 70001: ");
    memset(text + 100, ' ', 300000);
    assert_file_refused(temporary_file("long.mtx", text), PLAIT_NO_TYPE, PLAIT_BAD_FILE,
                        "longer than the limit");
}

DEFINE_TEST(damaged_gzip_data_is_refused)
{
    const char *path = temporary_path("a.mtx.gz");
    assert_ok(plait_write_dense(queue, dense_random(PLAIT_DOUBLE, 30000, 1, BY_COLUMNS).view, path));
    size_t count;
    char *bytes = file_contents(path, &count);
    assert_file_refused(temporary_bytes("cut.gz", bytes, count - 3), PLAIT_NO_TYPE, PLAIT_BAD_FILE,
                        "gzip data");
    bytes[count - 6] ^= 1;
    assert_file_refused(temporary_bytes("flipped.gz", bytes, count), PLAIT_NO_TYPE, PLAIT_BAD_FILE,
                        "gzip data");
}

static int print_hard_number(char *text)
{
    const double x = ldexp(creal(random_number(PLAIT_DOUBLE)),
                           (int)random_below(random_below(2) ? 60 : 2090) - 1070 * (int)random_below(2));
    const double finite = fabs(x) < 1e307 ? x : 1;
    if (random_below(3) == 0) /* Halfway between two doubles, or nearly. */
        return sprintf(text, "%.*Le\n", 15 + (int)random_below(30),
                       ((long double)finite + nextafter(finite, 2)) / 2);
    return sprintf(text, fabs(finite) < 1e20 && random_below(2) ? "%.*f\n" : "%.*e\n", (int)random_below(25),
                   finite);
}

DEFINE_TEST(numbers_round_as_the_c_library_has_them)
{
    enum { NUMBERS = 200000 };
    char *text = host_array(NUMBERS, 64),
         *first = text + sprintf(text, "%%%%MatrixMarket vector array real general\n%d\n", NUMBERS);
    char *end = first;
    for (int i = 0; i < NUMBERS; i++)
        end += print_hard_number(end);
    const triplets t = read_path(temporary_file("numbers.mtx", text));
    assert_int_equal(t.count, NUMBERS);
    for (int i = 0; i < NUMBERS; i++, first = end) {
        const double expected = strtod(first, &end), actual = creal(t.at[i].value);
        if (actual != expected || !signbit(actual) != !signbit(expected))
            fail_test("%.*s was read as %a, not %a", (int)(end - first), first, actual, expected);
    }
}

DEFINE_TEST(a_decimal_comma_in_the_locale_changes_nothing)
{
    const char *folder = temporary_path("");
    run_program(
        (const char *[]){"localedef", "-i", "de_DE", "-f", "ISO-8859-1", temporary_path("comma"), NULL});
    setenv("LOCPATH", folder, 1);
    if (!setlocale(LC_ALL, "comma"))
        skip();
    const number values[] = {0.5, 1.25e-310};
    const char *path = temporary_path("x.mtx");
    assert_ok(plait_write_dense(queue, dense_of(PLAIT_DOUBLE, 2, 1, BY_ROWS, values).view, path));
    const triplets t = read_path(path);
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
    assert_null(strchr(file_contents(path, NULL), ','));
    assert_true(t.at[0].value == values[0] && t.at[1].value == values[1]);
}

DEFINE_TEST(a_failed_write_leaves_the_old_file_whole)
{
    const dense x = dense_random(PLAIT_DOUBLE, 30000, 1, BY_COLUMNS);
    const char *path = temporary_file("precious.mtx", "old"), *link = temporary_path("link.mtx");
    struct rlimit old;
    getrlimit(RLIMIT_FSIZE, &old);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, old.rlim_max});
    const plait_status status = plait_write_dense(queue, x.view, path);
    setrlimit(RLIMIT_FSIZE, &old);
    assert_refused(status, PLAIT_IO_ERROR, "precious.mtx: File too large");
    assert_string_equal(file_contents(path, NULL), "old");
    assert_null(strstr(run_program((const char *[]){"ls", "-A", temporary_path(""), NULL}).out, ".plait-"));
    assert_refused(plait_write_dense(queue, x.view, temporary_path("no/folder")), PLAIT_IO_ERROR,
                   "No such file");
    assert_refused(plait_write_dense(queue, x.view, "/dev/full"), PLAIT_IO_ERROR, "No space left");

    int ending = 0;
    if (fork() == 0) { /* The limit's signal now kills the writer halfway. */
        signal(SIGXFSZ, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){50000, 50000});
        _exit(plait_write_dense(queue, x.view, path));
    }
    assert_true(wait(&ending) > 0 && WIFSIGNALED(ending));
    assert_string_equal(file_contents(path, NULL), "old");

    /* A write that succeeds goes through a link, and keeps the file's permissions. */
    struct stat about;
    assert_true(chmod(path, 0640) == 0 && symlink(path, link) == 0);
    assert_ok(plait_write_dense(queue, x.view, link));
    assert_int_equal(read_path(path).count, x.rows);
    assert_true(stat(path, &about) == 0 && (about.st_mode & 0777) == 0640);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(each_form_gives_the_answer_in_its_index),
        TEST(each_real_matrix_gives_the_answer_in_its_index),
        TEST(untidy_files_read_like_clean_ones),
        TEST(columns_may_need_64_bits),
        TEST(faults_are_named_with_their_line),
        TEST(other_encodings_and_archives_are_named),
        TEST(the_first_fault_of_a_long_file_is_the_one_named),
        TEST(damaged_gzip_data_is_refused),
        TEST(numbers_round_as_the_c_library_has_them),
        TEST(a_decimal_comma_in_the_locale_changes_nothing),
        TEST(a_failed_write_leaves_the_old_file_whole),
    };
    return RUN_TESTS(tests, argc, argv);
}
