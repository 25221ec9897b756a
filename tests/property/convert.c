/* The cases of conversions. */
#include "property.h"
#include "support/converting.h"

static operand_view draw_exact(plait_type type, int64_t rows, int64_t cols, int64_t work)
{
    const triplets t = draw_pattern(type, rows, cols, work);
    const operand_view a = draw_stored(t, draw_view(rows == cols));
    with_exact_values(a.stored.model);
    sparse_upload(a.stored);
    return a;
}

static plait_target draw_target(int64_t rows, int64_t cols)
{
    static const plait_type widths[] = {PLAIT_NO_TYPE, PLAIT_NO_TYPE, PLAIT_INT32, PLAIT_INT64};
    plait_target t = {.format = (plait_format)random_below(PLAIT_FORMAT_BSR + 1)};
    t.value_type = one_in(5) ? all_types[random_below(4)] : PLAIT_NO_TYPE;
    t.index_type = widths[random_below(4)];
    t.offset_type = one_in(4) ? widths[random_below(4)] : t.index_type;
    t.base = (int)random_below(2);
    t.flags = one_in(10) ? PLAIT_PATTERN_ONLY : 0;
    t.flags |= one_in(3) ? PLAIT_KEEP_DUPLICATES : 0;
    if (t.format == PLAIT_FORMAT_BSR) {
        t.block = draw_block(rows, cols);
        t.flags |= one_in(2) ? PLAIT_BLOCKS_BY_COLUMN : 0;
    }
    return t;
}

void conversion_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sparse_sides(1 + work / 2, 2, s);
    const operand_view a = draw_exact(type, s[0], s[1], 1 + work / 2);
    const plait_target target = draw_target(s[0], s[1]);
    const bool staged = one_in(3);
    for (method_walk w = {0}; next_method(&w);) {
        assert_ok(plait_sparse_replace(queue, a.stored.handle, a.stored.storage));
        if (staged) {
            check_staged_conversion(a.stored, a.flags, target);
        } else {
            const plait_sparse *b = converted(a.view, target);
            assert_holds(b, model_of(a), target.flags & PLAIT_KEEP_DUPLICATES);
            assert_described(plait_sparse_storage(b), target, a.stored.storage);
        }
    }
}

static triplets block_corners(triplets t, int64_t block)
{
    triplets corners = triplets_empty(t.type, t.rows, t.cols);
    for (int64_t k = 0; k < t.count; k += block * block)
        triplets_add(&corners, t.at[k].row, t.at[k].col, t.at[k].value);
    return corners;
}

/* Blocks move whole, so their corners show the order. */
void sorting_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sparse_sides(1 + work / 2, 2, s);
    const sparse a = draw_exact(type, s[0], s[1], 1 + work / 2).stored;
    const triplets before = triplets_download(a.handle);
    assert_ok(plait_sparse_sort(queue, a.handle));
    plait_sparse *copy;
    assert_ok(plait_sparse_copy(queue, &copy, queue, a.handle));
    const triplets after = triplets_download(keep_matrix(copy));
    const plait_storage how = a.storage;
    assert_same_entries(block_corners(after, how.block),
                        in_stored_order(block_corners(before, how.block), how), true);
    if (how.block > 1)
        assert_same_entries(in_stored_order(after, how), in_stored_order(before, how), true);
}

void to_dense_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sides(2 * work, 2, s);
    if (one_in(3))
        s[0] = s[1] = draw_side((int64_t)sqrt((double)(2 * work)));
    const operand_view a = draw_exact(type, s[0], s[1], draw_between(1, work));
    check_to_dense(a.stored, a.flags, random_layout());
}

void from_dense_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sides(work, 2, s);
    if (one_in(3))
        s[0] = s[1] = draw_side((int64_t)sqrt((double)work));
    const dense model = densified(draw_pattern(type, s[0], s[1], draw_between(1, work)), 0);
    const dense x = dense_of(type, s[0], s[1], random_layout(), model.values);
    const uint32_t flags = draw_view(s[0] == s[1]) & ~(uint32_t)PLAIT_TRANSPOSED;
    describe_case("%d x %d, view %#x", (int)s[0], (int)s[1], flags);
    check_from_dense(x, flags, draw_target(s[0], s[1]));
}

void cast_case(plait_type type, int64_t work)
{
    int64_t s[2];
    draw_sides(work, 2, s);
    const dense x = draw_input(type, s[0], s[1]);
    const plait_type other = all_types[random_below(4)];
    const bool conjugated = one_in(3);
    describe_case("%d x %d, to %c", (int)s[0], (int)s[1], type_letter(other));
    check_cast(x, conjugated, other, random_layout());
}
