/* c = alpha a + beta d by merge path. The items to merge are, row after row, the entries of a and of d by
 * column and then a mark that ends the row. Every thread takes the same number of them, whatever the rows are
 * like. An entry of d that follows its equal in a has been added to it, and is dropped.
 *
 * Compiled per: type, index. */
#include "spgemm_result.h"

/* One operand. It has no arrays if it is absent, and no values if they are not to be read. */
typedef struct addend {
    GLOBAL const idx *offsets, *columns;
    GLOBAL const scalar *values;
    scalar weight;
    idx base;
} addend;

ALWAYS_INLINE addend addend_of(GLOBAL const idx *offsets, GLOBAL const idx *columns,
                               GLOBAL const scalar *values, scalar weight, int base)
{
    const addend m = {offsets, columns, is_zero(weight) ? 0 : values, weight, base};
    return m;
}

ALWAYS_INLINE idx start_of(addend m, int64_t row)
{
    return m.offsets ? m.offsets[row] - m.base : 0;
}

ALWAYS_INLINE idx column_or_end(addend m, idx at, idx end)
{
    return at < end ? m.columns[at] - m.base : IDX_MAX;
}

ALWAYS_INLINE scalar term_at(addend m, idx at, bool is_there)
{
    return is_there && m.values ? scaled(m.weight, m.values[at]) : ZERO;
}

/* The last row from `low` to `high` that starts at or before an item, or with `c_offsets` an entry of c. */
ALWAYS_INLINE int64_t row_of_item(spgemm_shape shape, addend a, addend d, GLOBAL const int *c_offsets,
                                  int64_t low, int64_t high, int64_t item)
{
    while (low < high) {
        const int64_t middle = (low + high + 1) / 2;
        if ((c_offsets ? offset_of(shape, c_offsets, middle)
                       : middle + start_of(a, middle) + start_of(d, middle)) <= item)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* The row in which each of `tiles` tiles starts, and the last row after them. */
KERNEL(SUM_THREADS)
void place_tiles(spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *d_offsets,
                 GLOBAL const int *c_offsets, int64_t tiles, GLOBAL int64_t *tile_rows)
{
    const addend a = addend_of(a_offsets, 0, 0, ZERO, shape.a_base),
                 d = addend_of(d_offsets, 0, 0, ZERO, shape.d_base);
    FOR_EACH_THREAD(tile, tiles + 1)
        tile_rows[tile] = row_of_item(shape, a, d, c_offsets, 0, shape.rows - 1,
                                      tile * (c_offsets ? REVALUE_TILE : SUM_TILE));
}

/* What a thread has merged, with a bit for each item that is kept and for each mark. */
typedef struct merged {
    idx columns[SUM_ITEMS];
    scalar values[SUM_ITEMS];
    uint32_t kept, marks;
    int64_t first_row;
} merged;

ALWAYS_INLINE void merge_items(spgemm_shape shape, addend a, addend d, GLOBAL const int64_t *tile_rows,
                               int64_t tile, merged *m)
{
    const int64_t item = tile * SUM_TILE + thread_id() * SUM_ITEMS;
    int64_t row = m->first_row = row_of_item(shape, a, d, 0, tile_rows[tile], tile_rows[tile + 1], item);
    const idx a_first = start_of(a, row), d_first = start_of(d, row);
    idx a_end = start_of(a, row + 1), d_end = start_of(d, row + 1);
    const int64_t done = item - row - a_first - d_first;
    m->kept = m->marks = 0;
    if (done > (int64_t)(a_end - a_first) + (d_end - d_first))
        return;
    idx low = (idx)max_of(done - (d_end - d_first), (int64_t)0),
        high = (idx)min_of(done, (int64_t)(a_end - a_first));
    while (low < high) {
        const idx middle = low + (high - low) / 2;
        if (a.columns[a_first + middle] - a.base <= d.columns[d_first + (done - 1 - middle)] - d.base)
            low = middle + 1;
        else
            high = middle;
    }
    idx p = a_first + low, q = (idx)(d_first + done - low), previous = low ? a.columns[p - 1] - a.base : -1;
    UNROLL
    for (int k = 0; k < SUM_ITEMS; k++) {
        const idx x = column_or_end(a, p, a_end), y = column_or_end(d, q, d_end), column = min_of(x, y);
        const bool is_mark = p == a_end && q == d_end, in_a = p < a_end && x <= y,
                   is_kept = !is_mark && column != previous;
        m->columns[k] = column;
        m->values[k] = add(term_at(a, p, in_a), term_at(d, q, is_kept && q < d_end && y == column));
        m->kept |= (uint32_t)is_kept << k;
        m->marks |= (uint32_t)(is_mark && row < shape.rows) << k;
        previous = is_mark ? -1 : column;
        p += in_a;
        q += !in_a && !is_mark;
        if (is_mark && ++row < shape.rows) {
            a_end = start_of(a, row + 1);
            d_end = start_of(d, row + 1);
        }
    }
}

KERNEL(SUM_THREADS)
void count_tiles(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                 GLOBAL const idx *d_offsets, GLOBAL const idx *d_columns, int64_t tiles,
                 GLOBAL const int64_t *tile_rows, GLOBAL int64_t *counts)
{
    FOR_EACH_BLOCK(tile, tiles) {
        merged m;
        merge_items(shape, addend_of(a_offsets, a_columns, 0, ZERO, shape.a_base),
                    addend_of(d_offsets, d_columns, 0, ZERO, shape.d_base), tile_rows, tile, &m);
        const int count = block_sum(t, count_bits(m.kept));
        if (thread_id() == 0)
            counts[tile] = count;
    }
}

/* Writes those of c's arrays that are there. With `wrong` it checks the offsets instead, and sets that. */
KERNEL(SUM_THREADS)
void merge_tiles(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                 GLOBAL const idx *d_offsets, GLOBAL const idx *d_columns, GLOBAL const scalar *a_values,
                 GLOBAL const scalar *d_values, FACTOR(alpha), FACTOR(beta), int64_t tiles,
                 GLOBAL const int64_t *tile_rows, GLOBAL const int64_t *tile_starts, GLOBAL int *c_offsets,
                 GLOBAL int *c_columns, GLOBAL scalar *c_values, GLOBAL int *wrong)
{
    SHARED idx columns[SUM_TILE];
    SHARED scalar values[SUM_TILE];
    const addend a = addend_of(a_offsets, a_columns, a_values, FACTOR_VALUE(alpha), shape.a_base);
    const addend d = addend_of(d_offsets, d_columns, d_values, FACTOR_VALUE(beta), shape.d_base);
    if (global_id() == 0 && !wrong)
        write_index(result_offsets(shape, c_offsets), 0, 0);
    if (global_id() == 0 && wrong && offset_of(shape, c_offsets, 0) != 0)
        *wrong = 1;
    FOR_EACH_BLOCK(tile, tiles) {
        merged m;
        merge_items(shape, a, d, tile_rows, tile, &m);
        const int64_t start = tile_starts[tile];
        int count, at = block_scan(t, count_bits(m.kept), &count);
        UNROLL
        for (int k = 0; k < SUM_ITEMS; k++) {
            if (m.kept >> k & 1) {
                columns[at] = m.columns[k];
                values[at++] = m.values[k];
            }
            if (m.marks >> k & 1 && !wrong)
                write_index(result_offsets(shape, c_offsets), ++m.first_row, start + at);
            else if (m.marks >> k & 1 && offset_of(shape, c_offsets, ++m.first_row) != start + at)
                *wrong = 1;
        }
        block_sync();
        for (int k = thread_id(); c_columns && k < count; k += SUM_THREADS) {
            put_column(shape, c_columns, start + k, columns[k]);
            if (c_values)
                c_values[start + k] = values[k];
        }
        block_sync();
    }
}

ALWAYS_INLINE scalar term_in_row(addend m, int64_t row, idx column)
{
    if (!m.values)
        return ZERO;
    const idx end = start_of(m, row + 1),
              at = first_index_from(m.columns, start_of(m, row), end, column + m.base);
    return term_at(m, at, column_or_end(m, at, end) == column);
}

/* Each entry of c looks itself up in a and d. */
KERNEL(SUM_THREADS)
void revalue_tiles(spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                   GLOBAL const idx *d_offsets, GLOBAL const idx *d_columns, GLOBAL const scalar *a_values,
                   GLOBAL const scalar *d_values, FACTOR(alpha), FACTOR(beta),
                   GLOBAL const int64_t *tile_rows, GLOBAL const int *c_offsets, GLOBAL const int *c_columns,
                   GLOBAL scalar *c_values)
{
    const addend a = addend_of(a_offsets, a_columns, a_values, FACTOR_VALUE(alpha), shape.a_base);
    const addend d = addend_of(d_offsets, d_columns, d_values, FACTOR_VALUE(beta), shape.d_base);
    FOR_EACH_THREAD(at, shape.entries) {
        const int64_t tile = at / REVALUE_TILE;
        const int64_t row = row_of_item(shape, a, d, c_offsets, tile_rows[tile], tile_rows[tile + 1], at);
        const idx column = (idx)column_of(shape, c_columns, at);
        c_values[at] = add(term_in_row(a, row, column), term_in_row(d, row, column));
    }
}
