/* How views compose, and when they overlap. None of this depends on the device. */

#include "support/dense.h"

DEFINE_TEST(constructors_take_the_type_from_the_pointer)
{
    const float s[6] = {0};
    double complex z[6];
    int64_t index;
    assert_int_equal(PLAIT_VEC(s, 6).type, PLAIT_FLOAT);
    assert_int_equal(PLAIT_ROWMAJOR(z, 2, 3, 3).type, PLAIT_COMPLEX_DOUBLE);
    assert_int_equal(PLAIT_HOST(&index).type, PLAIT_INT64);
    const plait_view v = plait_trans(PLAIT_COLMAJOR(z, 2, 3, 2));
    assert_true(v.rows == 3 && v.cols == 2 && v.row_stride == 2 && v.col_stride == 1 && v.flags == 0);
    assert_ptr_equal(plait_block(v, 2, 1, 1, 1).data, &z[5]);
}

DEFINE_TEST(the_layout_of_public_structs_is_frozen)
{
    assert_int_equal(sizeof(plait_view), 64);
    assert_int_equal(sizeof(plait_sparse_view), 16);
    assert_int_equal(sizeof(plait_scalar), 32);
    assert_int_equal(sizeof(plait_storage), 128);
    assert_int_equal(sizeof(plait_use), 16);
}

DEFINE_TEST(views_compose_outwards)
{
    plait_sparse *a = NULL;
    assert_int_equal(plait_lower(plait_trans(a)).flags, PLAIT_TRANSPOSED | PLAIT_LOWER);
    assert_int_equal(plait_trans(plait_lower(a)).flags, PLAIT_TRANSPOSED | PLAIT_UPPER);
    assert_int_equal(plait_adjoint(plait_adjoint(plait_unit(plait_upper(a)))).flags,
                     PLAIT_UPPER | PLAIT_UNIT);
    assert_int_equal(plait_upper(plait_lower(a)).flags, plait_diagonal(a).flags);
    assert_true(plait_upper(plait_symmetric(plait_lower(a))).flags & PLAIT_MISCOMPOSED);
    assert_true(plait_lower(plait_symmetric(a)).flags & PLAIT_MISCOMPOSED);
}

enum { ARENA = 600 };

/* Marks each float that v covers. Returns whether one was covered twice. */
static bool cover(plait_view v, const float *arena, bool *covered)
{
    const int64_t parts = (int64_t)(plait_type_size(v.type) / sizeof(float));
    bool twice = false;
    for (int64_t k = 0; k < v.rows * v.cols * parts; k++) {
        const int64_t element = k / parts / v.cols * v.row_stride + k / parts % v.cols * v.col_stride;
        bool *mark = &covered[(const float *)v.data - arena + element * parts + k % parts];
        twice = twice || *mark;
        *mark = true;
    }
    return twice;
}

DEFINE_TEST(overlap_means_shared_elements)
{
    static float arena[ARENA];
    int refused = 0;
    for (int trial = 0; trial < 100000; trial++) {
        const plait_type type = trial % 2 ? PLAIT_FLOAT : PLAIT_COMPLEX_FLOAT;
        const int64_t rows = 1 + random_below(5), cols = 1 + random_below(5);
        plait_view v[2];
        bool covered[2][ARENA] = {{0}}, twice = false, shared = false;
        for (int i = 0; i < 2; i++) {
            v[i] = plait_matrix(arena + ARENA / 2 - 20 + random_below(40), type, rows, cols,
                                random_below(25) - 12, random_below(25) - 12);
            twice = cover(v[i], arena, covered[i]);
        }
        for (int k = 0; k < ARENA; k++)
            shared = shared || (covered[0][k] && covered[1][k]);
        const bool same = v[0].data == v[1].data && (rows == 1 || v[0].row_stride == v[1].row_stride) &&
                          (cols == 1 || v[0].col_stride == v[1].col_stride);
        const plait_status expected = twice || (shared && !same) ? PLAIT_OVERLAP : PLAIT_OK;
        if (plait_copy(queue, v[0], v[1]) != expected)
            fail_test("trial %d should give %s", trial, plait_status_name(expected));
        refused += expected != PLAIT_OK;
    }
    assert_in_range(refused, 20000, 80000);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(constructors_take_the_type_from_the_pointer),
                                       TEST(the_layout_of_public_structs_is_frozen),
                                       TEST(views_compose_outwards), TEST(overlap_means_shared_elements)};
    return RUN_TESTS(tests, argc, argv);
}
