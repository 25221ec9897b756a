/* The steps of ops/form_steps.h, a thread for each row or entry. Arrays without a kind of their own have the
 * form's. */
#include "dialect.h"
#include "index_arrays.h"

#include "core/view_rules.h"

#define OWN(name) index_array_at(name, kind)

KERNEL(INDEX_THREADS)
void measure_rows(GLOBAL void *starts, int kind, GLOBAL void *ends, int64_t rows, GLOBAL int64_t *lengths)
{
    FOR_EACH_THREAD(i, rows)
        lengths[i] = read_index(OWN(ends), i) - read_index(OWN(starts), i);
}

KERNEL(INDEX_THREADS)
void list_entries(list_shape shape, GLOBAL void *rows, int rows_kind, GLOBAL void *columns, int columns_kind,
                  GLOBAL void *starts, int starts_kind, GLOBAL void *packed, GLOBAL void *row_of, int kind,
                  GLOBAL void *col_of, GLOBAL void *source_of, GLOBAL uint8_t *take_of)
{
    const list_shape l = shape;
    const list_arrays a = {
        INDICES(rows), INDICES(columns), INDICES(starts), index_array_at(packed, WIDE_KIND),
        OWN(row_of),   OWN(col_of),      OWN(source_of),  take_of};
    FOR_EACH_THREAD(t, l.stored)
        list_stored(&l, &a, t);
    FOR_EACH_THREAD(i, l.units)
        list_unit(&l, &a, i);
}

/* An entry is a head if it starts a row or differs from the one before. `heads` start as zeros. */
KERNEL(INDEX_THREADS)
void mark_heads(GLOBAL void *offsets, int kind, int64_t rows, GLOBAL void *columns, int64_t count,
                GLOBAL void *heads)
{
    FOR_EACH_THREAD(i, rows)
        write_index(OWN(heads), read_index(OWN(offsets), i), 1);
    FOR_EACH_THREAD(t, count)
        if (t > 0 && read_index(OWN(columns), t) != read_index(OWN(columns), t - 1))
            write_index(OWN(heads), t, 1);
}

KERNEL(INDEX_THREADS)
void merge_entries(GLOBAL void *offsets, int kind, int64_t rows, GLOBAL void *columns, int64_t count,
                   GLOBAL void *numbers, GLOBAL void *new_offsets, GLOBAL void *new_columns,
                   GLOBAL void *runs)
{
    FOR_EACH_THREAD(i, rows + 1)
        write_index(OWN(new_offsets), i, read_index(OWN(numbers), read_index(OWN(offsets), i)));
    FOR_EACH_THREAD(t, count + 1) {
        const int64_t number = read_index(OWN(numbers), t);
        if (t < count && read_index(OWN(numbers), t + 1) == number)
            continue;
        write_index(OWN(runs), number, t);
        if (t < count)
            write_index(OWN(new_columns), number, read_index(OWN(columns), t));
    }
}

KERNEL(INDEX_THREADS)
void measure_cut(view_rules view, GLOBAL void *offsets, int kind, GLOBAL void *columns, int64_t rows,
                 int64_t cols, GLOBAL void *firsts, GLOBAL void *lengths)
{
    FOR_EACH_THREAD(i, rows) {
        const range kept = kept_stretch(view, OWN(offsets), OWN(columns), i);
        write_index(index_array_at(firsts, kind & WIDE_KIND), i, kept.begin);
        write_index(index_array_at(lengths, kind & WIDE_KIND), i,
                    kept.end - kept.begin + (view.unit && i < cols));
    }
}

/* `columns` start as each entry's row. */
KERNEL(INDEX_THREADS)
void cut_entries(view_rules view, GLOBAL void *stored, int stored_kind, int64_t cols, GLOBAL void *firsts,
                 GLOBAL void *offsets, int64_t count, GLOBAL void *columns, GLOBAL void *sources,
                 GLOBAL uint8_t *takes)
{
    const int kind = stored_kind & WIDE_KIND;
    FOR_EACH_THREAD(k, count) {
        const int64_t i = read_index(OWN(columns), k), start = read_index(OWN(offsets), i);
        const bool has_unit = view.unit && i < cols;
        const bool is_unit = has_unit && k == (view.upper ? start : read_index(OWN(offsets), i + 1) - 1);
        const int64_t source =
            is_unit ? 0 : read_index(OWN(firsts), i) + k - start - (has_unit && view.upper);
        write_index(OWN(columns), k, is_unit ? i : read_index(INDICES(stored), source));
        write_index(OWN(sources), k, source);
        if (takes)
            takes[k] = is_unit ? TAKE_ONE : TAKE_VALUE;
    }
}

/* ---- Blocks. Of a block's entries in one row, the first works for all, and searches the block's other rows.
 * The first entry of the whole block is its head, so a block's number is that of the heads to its left. ----
 */

/* Where row i reaches the column `left`. */
static inline int64_t reach(index_array offsets, index_array columns, int64_t i, int64_t left)
{
    const range row = {read_index(offsets, i), read_index(offsets, i + 1)};
    return first_at_least(columns, row, left);
}

static inline int64_t rounded_down(int64_t n, int64_t side)
{
    return n <= UINT32_MAX ? n - (uint32_t)n % (uint32_t)side : n - n % side;
}

KERNEL(INDEX_THREADS)
void mark_blocks(GLOBAL void *offsets, int kind, GLOBAL void *rows, GLOBAL void *columns, int64_t count,
                 int64_t side, GLOBAL void *heads)
{
    FOR_EACH_THREAD(t, count) {
        const int64_t i = read_index(OWN(rows), t), left = rounded_down(read_index(OWN(columns), t), side);
        bool is_head = t == read_index(OWN(offsets), i) || read_index(OWN(columns), t - 1) < left;
        for (int64_t above = i - 1, top = rounded_down(i, side); is_head && above >= top; above--) {
            const int64_t at = reach(OWN(offsets), OWN(columns), above, left);
            is_head =
                at == read_index(OWN(offsets), above + 1) || read_index(OWN(columns), at) >= left + side;
        }
        write_index(OWN(heads), t, is_head);
    }
}

KERNEL(INDEX_THREADS)
void place_entries(GLOBAL void *offsets, int kind, int64_t block_rows, GLOBAL void *rows,
                   GLOBAL void *columns, int64_t count, int64_t side, int by_column, GLOBAL void *numbers,
                   GLOBAL void *new_offsets, GLOBAL void *new_columns, GLOBAL void *places, int places_kind)
{
    FOR_EACH_THREAD(i, block_rows + 1)
        write_index(OWN(new_offsets), i, read_index(OWN(numbers), read_index(OWN(offsets), i * side)));
    FOR_EACH_THREAD(t, count) {
        const int64_t i = read_index(OWN(rows), t), left = rounded_down(read_index(OWN(columns), t), side);
        if (t > read_index(OWN(offsets), i) && read_index(OWN(columns), t - 1) >= left)
            continue;
        const int64_t top = rounded_down(i, side), end = read_index(OWN(offsets), i + 1);
        int64_t k = read_index(OWN(numbers), read_index(OWN(offsets), top));
        for (int64_t row = top; row < top + side; row++)
            k += read_index(OWN(numbers), row == i ? t : reach(OWN(offsets), OWN(columns), row, left)) -
                 read_index(OWN(numbers), read_index(OWN(offsets), row));
        if (read_index(OWN(numbers), t + 1) > read_index(OWN(numbers), t))
            write_index(OWN(new_columns), k, left / side);
        for (int64_t own = t; own < end && read_index(OWN(columns), own) < left + side; own++)
            write_index(INDICES(places), own,
                        k * side * side +
                            place_in_block(side, by_column, i - top, read_index(OWN(columns), own) - left));
    }
}
