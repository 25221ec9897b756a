/* Recomputes the values of a product by a map. The products of a piece are listed in the order of a's
 * entries, with d's last, and the map has the slot of each. Those that the result lacks have the slot past
 * its end.
 *
 * Compiled per: type, index, isa. */
#include "cpu/spgemm_map.h"
#include "cpu/kernels/spgemm_listing.h"

/* Whether the span at position n of a is added to the one before it, and shares its slots. */
static bool is_joined(const factors *f, const span_list *list, int64_t n)
{
    if (n == list->begin)
        return false;
    const span s = span_at(f, list, n);
    return s.length <= LISTED && has_same_columns(s, span_at(f, list, n - 1));
}

static int64_t map_span(span s, const sparse_result *c, int64_t row, range entries, slot_array slots,
                        int64_t count)
{
    range left = result_row(c, row);
    for (int64_t p = 0; p < s.length; p++, count++) {
        const int64_t column = s.columns[p] - s.base;
        if (left.begin < left.end && read_index(c->columns, left.begin) < column)
            left.begin = first_at_least(c->columns, left, column);
        const bool is_there = left.begin < left.end && read_index(c->columns, left.begin) == column;
        const int64_t slot = (is_there ? left.begin++ : entries.end) - entries.begin;
        if (slots.wide)
            ((uint32_t *)slots.data)[count] = (uint32_t)slot;
        else
            ((uint16_t *)slots.data)[count] = (uint16_t)slot;
    }
    return count;
}

static range entries_of(const sparse_result *c, range rows)
{
    return (range){read_index(c->offsets, rows.begin), read_index(c->offsets, rows.end)};
}

static void map_piece(const terms *t, range rows, const sparse_result *c, slot_array slots, bool *joins)
{
    const factors f = factors_of(t, false);
    int64_t count = 0;
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const span_list list = spans_of(&f, i);
        for (int64_t n = list.begin; n < list.addend; n++)
            if (!joins || !(joins[n] = is_joined(&f, &list, n)))
                count = map_span(span_at(&f, &list, n), c, i, entries_of(c, rows), slots, count);
    }
    for (int64_t i = rows.begin; f.d.entries && i < rows.end; i++)
        count = map_span(span_of_row(&f.d, i, false, ZERO), c, i, entries_of(c, rows), slots, count);
}

/* Returns the slots after those of the products. */
static slot_array add_to_slots(slot_array slots, const scalar *products, int count, scalar *sums)
{
    if (slots.wide)
        add_products(slots.data, sizeof(uint32_t), products, count, sums);
    else
        add_products(slots.data, sizeof(uint16_t), products, count, sums);
    return slots_from(slots, count);
}

/* Lists a span after `*count` products, and first adds those if there is no room. It writes `least` or more.
 */
ALWAYS_INLINE void follow_span(span s, int64_t least, slot_array *slots, scalar *products, int *count,
                               scalar *sums)
{
    do {
        const int64_t length = min_of(s.length, LISTED), end = max_of(length, least);
        if (__builtin_expect(length > LISTED - *count, 0)) {
            *slots = add_to_slots(*slots, products, *count, sums);
            *count = 0;
        }
        int64_t p = 0;
        do
            vec_store(products + *count + p,
                      vec_mul(vec_of(s.weight), vec_load_part(s.values + p, max_of(length - p, 0), 0)));
        while ((p += LANES) < end);
        *count += (int)length;
        s.values += length;
        s.length -= length;
    } while (__builtin_expect(s.length, 0));
}

static void follow_piece(const terms *t, range rows, const sparse_result *c, slot_array slots,
                         const bool *joins, void *sums)
{
    const factors f = factors_of(t, true);
    const range entries = entries_of(c, rows);
    const size_t bytes = (entries.end - entries.begin) * sizeof(scalar);
    const int64_t end = positions_of(&f.a, rows.end - 1).end, mean = f.b.entries / f.b.rows;
    const int64_t least =
        min_of(mean + mean / 3, 2 * KEY_LANES); /* Most spans are no longer, which saves a branch. */
    const span_list list = {0, positions_of(&f.a, rows.begin).begin, end, end};
    _Alignas(64) scalar products[LISTED + 2 * KEY_LANES];
    int count = 0;
    memset(sums, 0, bytes + sizeof(scalar));
    for (int64_t n = list.begin; n < end; n++) {
        if (!joins)
            count = list_narrow_spans(&f, &n, end, 0, false, count, LISTED, NULL, products);
        if (n == end)
            break;
        const span s = span_at(&f, &list, n);
        prefetch_span(&f, n);
        if (joins && joins[n])
            add_span(s, products + count - s.length);
        else
            follow_span(s, least, &slots, products, &count, sums);
    }
    for (int64_t i = rows.begin; f.d.entries && i < rows.end; i++)
        follow_span(span_of_row(&f.d, i, true, f.beta), 0, &slots, products, &count, sums);
    add_to_slots(slots, products, count, sums);
    memcpy((scalar *)c->values + entries.begin, sums, bytes);
}

KERNEL_TABLE(spgemm_map_kernels) = {map_piece, follow_piece};
