/* Validation of sparse arrays, and finding out whether they are sorted. */
#include <stdio.h>

#include "support/sparse.h"

static int64_t get(const void *array, plait_type type, int64_t i)
{
    const size_t size = plait_type_size(type);
    const void *element = host_copy((const char *)array + (size_t)i * size, 1, size);
    return type == PLAIT_INT64 ? *(const int64_t *)element : *(const int32_t *)element;
}

static void set(void *array, plait_type type, int64_t i, int64_t value)
{
    const int32_t narrow = (int32_t)value;
    const size_t size = plait_type_size(type);
    assert_ok(plait_memcpy(queue, (char *)array + (size_t)i * size,
                           size == 8 ? (const void *)&value : &narrow, size));
}

/* With array[i] = value, creation is refused in those words. */
static void assert_fault(plait_storage s, const char *name, void *array, plait_type type, int64_t i,
                         int64_t value)
{
    char words[96];
    snprintf(words, sizeof words, "%s[%ld] is %ld", name, (long)i, (long)value);
    const int64_t before = get(array, type, i);
    plait_sparse *a = NULL;
    set(array, type, i, value);
    assert_refused(plait_sparse_create(queue, &a, s), PLAIT_BAD_STRUCTURE, words);
    assert_null(a);
    set(array, type, i, before);
}

static int64_t lines_of(plait_storage s)
{
    return (s.format == PLAIT_FORMAT_CSC ? s.cols : s.rows) / s.block;
}

static void break_indices(plait_storage s, const char *name, void *array, int64_t limit)
{
    const int64_t lowest = s.index_type == PLAIT_INT64 ? INT64_MIN : INT32_MIN;
    const int64_t values[] = {limit / s.block + s.base, s.base - 1, lowest, -(lowest + 1)};
    for (int n = 0; array && n < COUNT(values); n++) {
        int64_t at = n == 0 ? s.entries - 1 : n == 1 ? 0 : random_below(s.entries);
        if (s.ends)
            at = get(s.offsets, s.offset_type, random_below(lines_of(s))) - s.base;
        assert_fault(s, name, array, s.index_type, at, values[n]);
    }
}

static void break_offsets(plait_storage s)
{
    const int64_t lines = lines_of(s), middle = 1 + random_below(lines - 1), end = s.entries + s.base;
    const int64_t lowest = s.offset_type == PLAIT_INT64 ? INT64_MIN : INT32_MIN;
    assert_fault(s, "offsets", s.offsets, s.offset_type, middle, lowest);
    assert_fault(s, "offsets", s.offsets, s.offset_type, 0, s.base - 1);
    if (s.ends) {
        assert_fault(s, "ends", s.ends, s.offset_type, middle, get(s.offsets, s.offset_type, middle) - 1);
        assert_fault(s, "ends", s.ends, s.offset_type, lines - 1, end + 1);
        assert_fault(s, "ends", s.ends, s.offset_type, 0, -(lowest + 1));
        return;
    }
    assert_fault(s, "offsets", s.offsets, s.offset_type, 0, s.base + 1);
    assert_fault(s, "offsets", s.offsets, s.offset_type, middle,
                 get(s.offsets, s.offset_type, middle - 1) - 1);
    assert_fault(s, "offsets", s.offsets, s.offset_type, middle, -(lowest + 1));
    assert_fault(s, "offsets", s.offsets, s.offset_type, lines, end + 1);
    assert_fault(s, "offsets", s.offsets, s.offset_type, lines, end - 1);
}

static sparse validated(triplets t, storing how)
{
    how.flags &= ~(uint32_t)PLAIT_TRUSTED;
    return sparse_store(t, how);
}

DEFINE_TEST(faults_are_named_by_array_position_and_value)
{
    for (int n = 0; n < 2 * COUNT(all_storings); n++) {
        const int64_t side = n % 2 ? 6 : 9000;
        const triplets t = triplets_dominant(triplets_random(PLAIT_FLOAT, side, side, 5, SCATTERED));
        const plait_storage s = validated(t, all_storings[n / 2]).storage;
        describe_case("storing %d, side %ld", n / 2, (long)side);
        break_indices(s, "row_indices", s.row_indices, s.rows);
        break_indices(s, "col_indices", s.col_indices, s.cols);
        if (s.offsets)
            break_offsets(s);
    }
}

static bool is_found_sorted(triplets t, storing how)
{
    return plait_sparse_storage(validated(t, how).handle).flags & PLAIT_SORTED;
}

DEFINE_TEST(one_swap_or_duplicate_makes_a_matrix_unsorted)
{
    for (int n = 0; n < 2 * COUNT(all_storings); n++) {
        const storing how = all_storings[n / 2];
        const triplets t = triplets_random(PLAIT_FLOAT, n % 2 ? 12 : 9000, 60, 5, SCATTERED);
        describe_case("storing %d", n / 2);
        assert_true(is_found_sorted(t, how));
        if (how.format == PLAIT_FORMAT_BSR || how.format == PLAIT_FORMAT_CSC)
            continue;
        int64_t k = t.count / 3 + 1;
        while (t.at[k].row != t.at[k - 1].row)
            k++;
        const int64_t col = t.at[k].col;
        t.at[k].col = t.at[k - 1].col;
        assert_false(is_found_sorted(t, how));
        t.at[k - 1].col = col;
        assert_false(is_found_sorted(t, how));
    }
}

DEFINE_TEST(indices_are_judged_against_their_own_side)
{
    const triplets t = triplets_of(PLAIT_FLOAT, 2, 3, (number[]){1, 0, 2, 0, 3, 4});
    for (int n = 0; n < 4; n++) {
        plait_storage s = validated(t, all_storings[n]).storage;
        plait_sparse *a = NULL;
        *(s.col_indices ? &s.cols : &s.rows) -= 1;
        assert_refused(plait_sparse_create(queue, &a, s), PLAIT_BAD_STRUCTURE,
                       s.col_indices ? "has 2 columns" : "has 1 rows");
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(faults_are_named_by_array_position_and_value),
        TEST(one_swap_or_duplicate_makes_a_matrix_unsorted),
        TEST(indices_are_judged_against_their_own_side),
    };
    return RUN_TESTS(tests, argc, argv);
}
