/* Counts or writes the columns of rows, which a squad gathers in a hash table and sorts. With IN_WINDOWS, the
 * rows are long and too scattered for a bitmap, and a block tries windows until their columns fit its table.
 *
 * Compiled per: index.
 * Variants: IN_WINDOWS = 0 1; WRITES = 0 1. */
#include "spgemm_sort.h"
#include "spgemm_windows.h"

enum { EMPTY = -1, TABLE_FULL = -(1 << 20), MOST_PROBES = 128 };

/* A warp waits for its longest probe, so tables are as roomy as shared memory allows. */
enum { SLOTS = IN_WINDOWS || INDEX_BITS == 64 ? HASH_SLOTS : 2 * HASH_SLOTS, TABLE_PACKS = SLOTS / IDX_PACK };

ALWAYS_INLINE uint32_t home_of(idx column, int bits)
{
    const uint32_t high = INDEX_BITS == 64 ? (uint32_t)((uint64_t)column >> 32) * 0x85ebca6bu : 0;
    return ((uint32_t)column ^ high) * 0x9e3779b1u >> (32 - bits);
}

/* Returns 1 if the column is new, 0 if not, and TABLE_FULL if too many slots were taken by others. The
 * steps grow, which reaches every slot and keeps clusters from merging. */
ALWAYS_INLINE int insert(LOCAL idx *table, int bits, idx column)
{
    uint32_t slot = home_of(column, bits);
    NO_UNROLL
    for (int step = 1; !IN_WINDOWS || step <= MOST_PROBES; step++) {
        const idx seen = compare_swap(&table[slot], (idx)EMPTY, column);
        if (seen == EMPTY || seen == column)
            return seen == EMPTY;
        slot = (slot + step) & ((1u << bits) - 1);
    }
    return TABLE_FULL;
}

/* Returns how many columns this thread put in the table, or a negative number if it found that full. It
 * leaves the squad in sync. */
ALWAYS_INLINE int gather_columns(team t, factors f, squad s, span_list list, window *w, LOCAL idx *table,
                                 LOCAL serial *room)
{
    const int bits = highest_bit((uint32_t)(s.size * SLOTS));
    int added = 0;
    idx batch = 0;
    clear_packs(s, (LOCAL sixteen_bytes *)table, TABLE_PACKS, UINT32_MAX);
    do {
        const span own = span_at(f, list, batch + s.lane);
        const listing l = list_spans(t, s, IN_WINDOWS ? span_within(w, own) : own, list, batch, room);
        for (serial p = s.lane; (!IN_WINDOWS || added >= 0) && p < l.total; p += AHEAD * s.size) {
            product x[AHEAD];
            find_products(f, l, p, s.size, x);
            UNROLL
            for (int u = 0; u < AHEAD; u++)
                if (x[u].live)
                    added += insert(table, bits, x[u].column);
        }
        squad_sync(t, s);
        batch += s.size;
    } while (any_in_step(t, s, batch < list.spans));
    return added;
}

/* Returns the sum of v over the squad, and in *before that over its earlier threads. */
ALWAYS_INLINE int squad_total(team t, squad s, int v, LOCAL serial *room, int *before)
{
    *before = (int)squad_scan(t, s, v, room) - v;
    squad_sync(t, s);
    v = (int)room[s.first + s.size - 1];
    squad_sync(t, s);
    return v;
}

/* Returns how many columns the table holds. If `packs` it moves them to its front; otherwise it goes by how
 * many each thread has added. */
ALWAYS_INLINE int count_table(team t, squad s, LOCAL idx *table, LOCAL serial *room, bool packs, int added)
{
    idx_pack held[TABLE_PACKS];
    if (packs) {
        added = 0;
        UNROLL
        for (int k = 0; k < SLOTS; k++) {
            if (k % IDX_PACK == 0)
                held[k / IDX_PACK].bytes = ((LOCAL sixteen_bytes *)table)[k / IDX_PACK * s.size + s.lane];
            added += held[k / IDX_PACK].at[k % IDX_PACK] != EMPTY;
        }
    }
    int at;
    const int count = squad_total(t, s, added, room, &at);
    if (packs) {
        table += at;
        UNROLL
        for (int k = 0; k < SLOTS; k++)
            if (held[k / IDX_PACK].at[k % IDX_PACK] != EMPTY)
                *table++ = held[k / IDX_PACK].at[k % IDX_PACK];
    }
    squad_sync(t, s);
    return count;
}

/* Unless it WRITES it has no `c_columns`, and writes each row's count to `c_offsets`. Its first threads post
 * the tally. */
KERNEL_FITTING(SPGEMM_THREADS, IN_WINDOWS || INDEX_BITS == 64 ? 2 : WRITES ? 4 : 6)
void hash_rows(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
               GLOBAL const idx *b_offsets, GLOBAL const idx *b_columns, GLOBAL const idx *d_offsets,
               GLOBAL const idx *d_columns, GLOBAL int *tally, GLOBAL const spgemm_task *tasks,
               GLOBAL const int *order, GLOBAL int *c_offsets, GLOBAL int *c_columns,
               GLOBAL uint64_t *mailbox)
{
    SHARED sixteen_bytes tables[TABLE_PACKS * SPGEMM_THREADS];
    SHARED serial room[2 * SPGEMM_THREADS];
    const factors f = FACTORS;
    if (mailbox && global_id() < WRONG_OFFSETS)
        post(mailbox + global_id(), tally[global_id()]);
    FOR_EACH_BLOCK(number, tally[IN_WINDOWS ? HEAVY_TASKS : LIGHT_TASKS]) {
        const assignment a =
            assignment_of(shape, tally, tasks, order, number + (IN_WINDOWS ? 0 : tally[HEAVY_TASKS]));
        if (IN_WINDOWS && a.rank != SCATTERED)
            continue;
        const squad s = squad_of(IN_WINDOWS ? (int)BLOCK_RANK : a.rank);
        const span_list list = spans_of(f, a.row, a.live);
        const row_room r = room_of(shape, c_offsets, a.row, a.live && WRITES);
        LOCAL idx *table = (LOCAL idx *)tables + s.first * SLOTS;
        window w = {0, 0, 0, 0, false};
        if (IN_WINDOWS)
            w = start_of_row(t, shape, f, list, false);
        int64_t width = w.end - w.low, done = 0;
        squad_sync(t, s);
        do {
            open_window(&w, width);
            const int added = gather_columns(t, f, s, list, &w, table, room);
            const bool fits = !IN_WINDOWS || !block_any(t, added < 0);
            const int held = count_table(t, s, table, room, WRITES, max_of(added, 0)),
                      count = fits ? held : 0;
            if (WRITES)
                sort_keys(t, s, table, count);
            const int written = (int)min_of((int64_t)count, max_of(r.end - r.begin - done, (int64_t)0));
            for (int k = s.lane; WRITES && k < written; k += s.size)
                put_column(shape, c_columns, r.begin + done + k, table[k]);
            done += count;
            width = !fits                                                      ? (w.high - w.low) / 2
                    : count < SPGEMM_THREADS * HASH_SLOTS / 4 && width < w.end ? 2 * width
                                                                               : width;
            const idx next = IN_WINDOWS ? column_after(t, w) : 0;
            w.low = fits ? next : w.low;
        } while (IN_WINDOWS && w.low < w.end);
        if (a.live && s.lane == 0)
            finish_row(shape, a.row, r, done, c_offsets, c_columns, tally);
        squad_sync(t, s);
    }
}
