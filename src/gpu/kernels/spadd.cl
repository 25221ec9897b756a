/* c = alpha a + beta d by merge path. The items to merge are, row after row, the entries of a and of d by
 * column and then a mark that ends the row. Every thread takes the same number of them, whatever the rows are
 * like. An entry of d that follows its equal in a has been added to it, and is dropped. A block merges a tile
 * of items in shared memory.
 *
 * Launches are most of a small sum's time, so if its tiles `are_few` each block finds its own rows and adds
 * up the counts before its own.
 *
 * Compiled per: type, index. */
#include "merge_path.h"
#include "spadd_tile.h"

ALWAYS_INLINE item_rows items_of(addend a, addend d)
{
    const item_rows m = {a.offsets, d.offsets, (int)(a.base + d.base)};
    return m;
}

/* The last row from `low` to `high` that starts at or before an item, or with `c_offsets` an entry of c. */
ALWAYS_INLINE int64_t row_of_item(spgemm_shape shape, addend a, addend d, GLOBAL const int *c_offsets,
                                  int64_t low, int64_t high, int64_t item)
{
    while (low < high) {
        const int64_t middle = (low + high + 1) / 2;
        if ((c_offsets ? offset_of(shape, c_offsets, middle) : first_item(items_of(a, d), middle)) <= item)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

ALWAYS_INLINE bool descends_at(addend m, idx first, idx at, idx end)
{
    return first < at && at < end && m.columns[at] <= m.columns[at - 1];
}

/* Where a tile starts, which is in one of these rows. Equal entries stay together. */
ALWAYS_INLINE sum_cut cut_before(spgemm_shape shape, addend a, addend d, range rows, int64_t tile)
{
    const int64_t row = row_of_item(shape, a, d, 0, rows.begin, rows.end, tile * SUM_STEP);
    const idx a_first = start_of(a, row), d_first = start_of(d, row);
    const idx a_end = start_of(a, row + 1), d_end = start_of(d, row + 1);
    const int64_t wanted = tile * SUM_STEP - row - a_first - d_first,
                  done = min_of(wanted, (int64_t)(a_end - a_first) + (d_end - d_first));
    idx low = (idx)max_of(done - (d_end - d_first), (int64_t)0),
        high = (idx)min_of(done, (int64_t)(a_end - a_first));
    while (low < high) {
        const idx middle = low + (high - low) / 2;
        if (a.columns[a_first + middle] - a.base <= d.columns[d_first + (done - 1 - middle)] - d.base)
            low = middle + 1;
        else
            high = middle;
    }
    const idx p = a_first + low;
    idx q = (idx)(d_first + done - low);
    q += low && q < d_end && a.columns[p - 1] - a.base == d.columns[q] - d.base;
    const sum_cut cut = {row + (wanted > done), p, q,
                         descends_at(a, a_first, p, a_end) || descends_at(d, d_first, q, d_end)};
    return cut;
}

/* Where each of `tiles` tiles starts, and the end. With `c_offsets` they are tiles of c, and have only rows.
 */
KERNEL(SUM_THREADS)
void place_tiles(spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                 GLOBAL const idx *d_offsets, GLOBAL const idx *d_columns, GLOBAL const int *c_offsets,
                 int64_t tiles, GLOBAL sum_cut *cuts)
{
    const addend a = addend_of(a_offsets, a_columns, 0, ZERO, shape.a_base),
                 d = addend_of(d_offsets, d_columns, 0, ZERO, shape.d_base);
    const range rows = {0, shape.rows - 1};
    FOR_EACH_THREAD(tile, tiles + 1) {
        if (c_offsets)
            cuts[tile].row = row_of_item(shape, a, d, c_offsets, 0, rows.end, tile * REVALUE_TILE);
        else
            cuts[tile] = cut_before(shape, a, d, rows, tile);
    }
}

/* The same for the block's own tile and the next, by a warp each. */
ALWAYS_INLINE void place_own_tile(team t, spgemm_shape shape, addend a, addend d, bool wanted,
                                  GLOBAL sum_cut *cuts)
{
    const int64_t tile = block_id() + (warp_id() & 1),
                  count = wanted && (EMULATED_WARPS || warp_id() < 2) ? shape.rows : 0;
    const int64_t row = warp_finds_row(t, items_of(a, d), count, tile * SUM_STEP);
    const range rows = {row, row};
    if (wanted && warp_id() < 2 && lane_id() == 0)
        cuts[tile] = cut_before(shape, a, d, rows, tile);
    block_sync();
}

/* `unsorted` is 0, or one more than the operands' entries, and then the count of a tile that is not in order
 * or whose offsets end elsewhere. */
KERNEL(SUM_THREADS)
void count_tiles(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                 GLOBAL const idx *d_offsets, GLOBAL const idx *d_columns, int64_t tiles, int are_few,
                 int64_t unsorted, GLOBAL sum_cut *cuts, GLOBAL int64_t *counts, GLOBAL int *wrong)
{
    SHARED idx room[SUM_TILE + 1];
    const addend a = addend_of(a_offsets, a_columns, 0, ZERO, shape.a_base),
                 d = addend_of(d_offsets, d_columns, 0, ZERO, shape.d_base);
    const bool is_miscounted =
        unsorted && first_item(items_of(a, d), shape.rows) != shape.rows + unsorted - 1;
    if (global_id() == 0)
        *wrong = 0;
    place_own_tile(t, shape, a, d, are_few, cuts);
    FOR_EACH_BLOCK(tile, tiles) {
        const staged_tile s = stage_tile(a, d, cuts + tile, room);
        merged m;
        merge_items(s, &m);
        const int both = block_sum(t, count_bits(m.kept) + (unsorted ? count_disorder(s) * 0x10000 : 0));
        if (thread_id() == 0)
            counts[tile] = both >> 16 || !s.is_sound || is_miscounted ? unsorted : both;
    }
}

/* The entries before a tile and in all. Unless the tiles are few, the counts have been scanned, and this
 * gives only the latter. */
ALWAYS_INLINE range entries_around(team t, GLOBAL const int64_t *counts, int64_t tiles, bool are_few,
                                   int64_t tile)
{
    range entries = {0, are_few ? 0 : counts[tiles]};
    if (!are_few)
        return entries;
    for (int i = thread_id(); i < tiles; i += SUM_THREADS) {
        entries.begin += i < tile ? counts[i] : 0;
        entries.end += counts[i];
    }
    entries.begin = block_sum(t, entries.begin);
    entries.end = block_sum(t, entries.end);
    return entries;
}

KERNEL(SUM_THREADS)
void report_sum(team t, int64_t tiles, int are_few, GLOBAL const int64_t *counts, GLOBAL const int *wrong,
                GLOBAL uint64_t *mailbox)
{
    const int64_t total = entries_around(t, counts, tiles, are_few, 0).end;
    if (thread_id() == 0)
        post(mailbox, *wrong ? -1 : total);
}

/* A thread loads the terms of several entries before it uses the first. */
ALWAYS_INLINE void write_entries(spgemm_shape shape, addend a, addend d, staged_tile s,
                                 LOCAL const uint32_t *terms, int count, int64_t start, GLOBAL int *c_columns,
                                 GLOBAL scalar *c_values)
{
    enum { AT_ONCE = 4 };
    for (int first = thread_id(); first < count; first += AT_ONCE * SUM_THREADS) {
        scalar x[AT_ONCE], y[AT_ONCE];
        int p[AT_ONCE], q[AT_ONCE];
        UNROLL
        for (int u = 0; u < AT_ONCE; u++) {
            const uint32_t pair = terms[min_of(first + u * SUM_THREADS, count - 1)];
            p[u] = in_a_of(pair);
            q[u] = in_d_of(pair);
            x[u] = a.values && p[u] != NOWHERE ? a.values[s.from.p + p[u]] : ZERO;
            y[u] = d.values && q[u] != NOWHERE ? d.values[s.from.q - s.a_count + q[u]] : ZERO;
        }
        UNROLL
        for (int u = 0; u < AT_ONCE; u++) {
            const int k = first + u * SUM_THREADS;
            if (k < count)
                put_column(shape, c_columns, start + k, s.columns[min_of(p[u], q[u])]);
            if (k < count && c_values)
                c_values[start + k] = add(p[u] != NOWHERE ? scaled(a.weight, x[u]) : ZERO,
                                          q[u] != NOWHERE ? scaled(d.weight, y[u]) : ZERO);
        }
    }
}

ALWAYS_INLINE void put_offset(spgemm_shape shape, GLOBAL int *c_offsets, int64_t row, int64_t offset,
                              GLOBAL int *wrong)
{
    if (!wrong)
        write_index(result_offsets(shape, c_offsets), row, offset);
    else if (offset_of(shape, c_offsets, row) != offset)
        *wrong = 1;
}

/* Writes those of c's arrays that are there, and posts the count if there is a mailbox. With `wrong` it
 * checks the offsets instead, and sets that; and writes nothing unless the count is c's. */
KERNEL_FITTING(SUM_THREADS, sizeof(scalar) > 8 ? 3 : 4)
void merge_tiles(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                 GLOBAL const idx *d_offsets, GLOBAL const idx *d_columns, GLOBAL const scalar *a_values,
                 GLOBAL const scalar *d_values, FACTOR(alpha), FACTOR(beta), int64_t tiles, int are_few,
                 GLOBAL const sum_cut *cuts, GLOBAL const int64_t *counts, GLOBAL int *c_offsets,
                 GLOBAL int *c_columns, GLOBAL scalar *c_values, GLOBAL int *wrong, GLOBAL uint64_t *mailbox)
{
    SHARED idx room[SUM_TILE + 1];
    SHARED uint32_t terms[SUM_TILE];
    const addend a = addend_of(a_offsets, a_columns, a_values, FACTOR_VALUE(alpha), shape.a_base);
    const addend d = addend_of(d_offsets, d_columns, d_values, FACTOR_VALUE(beta), shape.d_base);
    const range entries = entries_around(t, counts, tiles, are_few, block_id());
    const bool fits =
        !wrong || (entries.end == shape.entries && offset_of(shape, c_offsets, shape.rows) == shape.entries);
    if (global_id() == 0 && mailbox)
        post(mailbox, entries.end);
    if (global_id() == 0 && fits)
        put_offset(shape, c_offsets, 0, 0, wrong);
    if (global_id() == 0 && !fits)
        *wrong = entries.end == shape.entries; /* Any other count speaks for itself. */
    FOR_EACH_BLOCK(tile, fits ? tiles : 0) {
        const int64_t start = are_few ? entries.begin : counts[tile];
        const staged_tile s = stage_tile(a, d, cuts + tile, room);
        merged m;
        merge_items(s, &m);
        int count, at = block_scan(t, count_bits(m.kept), &count);
        UNROLL
        for (int k = 0; k < SUM_ITEMS; k++) {
            if (m.kept >> k & 1)
                terms[at++] = m.terms[k];
            if (m.marks >> k & 1)
                s.ends[m.first_row++] = at;
        }
        block_sync();
        write_entries(shape, a, d, s, terms, c_columns ? count : 0, start, c_columns, c_values);
        for (int j = thread_id(); j < s.marks; j += SUM_THREADS)
            put_offset(shape, c_offsets, s.from.row + j + 1, start + s.ends[j], wrong);
        block_sync();
    }
}

ALWAYS_INLINE scalar term_in_row(addend m, int64_t row, idx column)
{
    if (!m.values)
        return ZERO;
    const idx end = start_of(m, row + 1),
              at = first_index_from(m.columns, start_of(m, row), end, column + m.base);
    return at < end && m.columns[at] == column + m.base ? scaled(m.weight, m.values[at]) : ZERO;
}

/* Each entry of c looks itself up in a and d. */
KERNEL(SUM_THREADS)
void revalue_tiles(spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                   GLOBAL const idx *d_offsets, GLOBAL const idx *d_columns, GLOBAL const scalar *a_values,
                   GLOBAL const scalar *d_values, FACTOR(alpha), FACTOR(beta), GLOBAL const sum_cut *cuts,
                   GLOBAL const int *c_offsets, GLOBAL const int *c_columns, GLOBAL scalar *c_values)
{
    const addend a = addend_of(a_offsets, a_columns, a_values, FACTOR_VALUE(alpha), shape.a_base);
    const addend d = addend_of(d_offsets, d_columns, d_values, FACTOR_VALUE(beta), shape.d_base);
    FOR_EACH_THREAD(at, shape.entries) {
        const int64_t tile = at / REVALUE_TILE;
        const int64_t row = row_of_item(shape, a, d, c_offsets, cuts[tile].row, cuts[tile + 1].row, at);
        const idx column = (idx)column_of(shape, c_columns, at);
        c_values[at] = add(term_in_row(a, row, column), term_in_row(d, row, column));
    }
}
