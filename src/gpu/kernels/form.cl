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
