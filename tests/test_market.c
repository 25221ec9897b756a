/* Matrix Market files to and from every device. once_market.c has the forms and faults of files. */
#include "support/files.h"
#include "support/sparse.h"

static triplets read_back(const char *path, plait_type type, plait_file_info *info)
{
    plait_sparse *a;
    assert_ok(plait_read(queue, &a, path, type, info));
    assert_true(plait_sparse_storage(a).flags & PLAIT_SORTED);
    return triplets_download(keep_matrix(a));
}

static void assert_same_triplets(triplets actual, triplets expected)
{
    assert_true(actual.rows == expected.rows && actual.cols == expected.cols);
    assert_int_equal(actual.count, expected.count);
    for (int64_t k = 0; k < expected.count; k++)
        assert_true(actual.at[k].row == expected.at[k].row && actual.at[k].col == expected.at[k].col &&
                    actual.at[k].value == expected.at[k].value);
}

DEFINE_TEST(a_written_view_reads_back_with_the_same_bits)
{
    for (int v = 0; v < COUNT(all_view_flags); v++) {
        const plait_type type = all_types[v % 2 ? 3 : v / 2 % 4];
        const uint32_t flags = all_view_flags[v];
        describe_case("%c, flags 0x%x", type_letter(type), flags);
        const sparse a = sparse_store(triplets_random(type, 60, 60, 5, SCATTERED), all_storings[v % 5]);
        const char *path = temporary_path(v % 3 ? "a.mtx" : "a.mtx.gz");
        assert_ok(plait_write(queue, sparse_view(a, flags), path));
        assert_int_equal(file_contents(path, NULL)[0], v % 3 ? '%' : 0x1f);
        plait_file_info info;
        assert_same_triplets(read_back(path, type, &info), triplets_merged(triplets_viewed(a.model, flags)));
        assert_int_equal(info.symmetry != PLAIT_SYMMETRY_GENERAL,
                         !!(flags & (PLAIT_SYMMETRIC | PLAIT_HERMITIAN)));
    }
}

DEFINE_TEST(a_file_of_many_chunks_reads_whole)
{
    const sparse a = sparse_store(triplets_random(PLAIT_DOUBLE, 9000, 7000, 8, SKEWED), all_storings[0]);
    assert_ok(plait_write(queue, plait_whole(a.handle), temporary_path("large.mtx")));
    assert_same_triplets(read_back(temporary_path("large.mtx"), PLAIT_NO_TYPE, NULL), a.model);
}

DEFINE_TEST(patterns_and_empty_matrices_are_written)
{
    plait_storage bare =
        sparse_store(triplets_of(PLAIT_FLOAT, 2, 2, (number[]){1, 2, 0, 3}), all_storings[1]).storage;
    bare.values = NULL;
    plait_sparse *pattern;
    const char *path = temporary_path("pattern.mtx");
    assert_ok(plait_sparse_create(queue, &pattern, bare));
    assert_ok(plait_write(queue, plait_whole(keep_matrix(pattern)), path));
    assert_string_equal(file_contents(path, NULL),
                        "%%MatrixMarket matrix coordinate pattern general\n2 2 3\n1 1\n1 2\n2 2\n");

    const sparse empty = sparse_store(triplets_empty(PLAIT_DOUBLE, 0, 3), all_storings[0]);
    assert_ok(plait_write(queue, plait_trans(empty.handle), path));
    assert_same_triplets(read_back(path, PLAIT_NO_TYPE, NULL), triplets_empty(PLAIT_DOUBLE, 3, 0));
}

DEFINE_TEST(a_dense_view_is_written_as_an_array)
{
    for (layout l = 0; l < LAYOUT_COUNT; l++) {
        const dense x = dense_random(all_types[l % 4], 7, l ? 3 : 1, l);
        assert_ok(plait_write_dense(queue, plait_conj(x.view), temporary_path("x.mtx")));
        plait_file_info info;
        assert_same_triplets(read_back(temporary_path("x.mtx"), x.type, &info),
                             triplets_of(x.type, x.rows, x.cols, dense_viewed(x, PLAIT_CONJUGATED).values));
        assert_true(info.is_array && info.listed == x.rows * x.cols);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(a_written_view_reads_back_with_the_same_bits), TEST(a_file_of_many_chunks_reads_whole),
        TEST(patterns_and_empty_matrices_are_written), TEST(a_dense_view_is_written_as_an_array)};
    return RUN_TESTS(tests, argc, argv);
}
