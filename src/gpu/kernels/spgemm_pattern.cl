/* Counts or writes the columns of a product's rows. A squad gathers them in a hash table and sorts them. A
 * block takes a long row through windows: a bitmap where its columns lie close, else the table again.
 *
 * Compiled per: index. */
#include "spgemm_bitmap.h"
#include "spgemm_squad.h"

enum {
    EMPTY = -1,
    MOST_PROBES = 128, /* In a window, whose number of columns is not known beforehand. */
    BITMAP_COLUMNS = 32 * BITMAP_WORDS,
    PRODUCTS_PER_BITMAP = 4096 /* That repay one more pass over a bitmap. */
};

/* False if `probes` slots were all taken by other columns. */
ALWAYS_INLINE bool insert(LOCAL idx *table, int bits, idx column, int probes)
{
    const uint32_t folded = (uint32_t)column ^ (uint32_t)((uint64_t)column >> 32) * 0x85ebca6bu;
    for (uint32_t slot = folded * 0x9e3779b1u >> (32 - bits); probes > 0; probes--) {
        const idx seen = compare_swap(&table[slot], (idx)EMPTY, column);
        if (seen == EMPTY || seen == column)
            return true;
        slot = (slot + 1) & ((1u << bits) - 1);
    }
    return false;
}

/* Columns from `low` to before `high`, and how they are gathered. */
typedef struct window {
    idx low, high;
    bool is_cut, is_bitmap;
    int probes;
} window;

/* Gathers a row's columns within a window, and lowers *next to the first that this thread sees beyond it.
 * False if this thread found the table full. It leaves the squad in sync. */
ALWAYS_INLINE bool gather_columns(team t, factors f, squad s, span_list list, window w, LOCAL idx *table,
                                  LOCAL serial *room, idx *next)
{
    const int bits = highest_bit((uint32_t)(s.size * HASH_SLOTS));
    LOCAL uint32_t *bitmap = (LOCAL uint32_t *)table;
    bool fits = true;
    idx batch = 0;
    do {
        span own = span_at(f, list, batch + s.lane);
        if (w.is_cut) {
            const idx end = own.end;
            own = clipped(own, w.low, w.high);
            if (own.end < end)
                *next = min_of(*next, own.columns[own.end] - own.base);
        }
        const listing l = list_spans(t, s, own, list, batch, room);
        for (serial p = s.lane; fits && p < l.total; p += AHEAD * s.size) {
            idx columns[AHEAD];
            UNROLL
            for (int u = 0; u < AHEAD; u++)
                columns[u] = product_at(f, s, l, p + u * s.size).column;
            UNROLL
            for (int u = 0; u < AHEAD; u++) {
                const uint32_t bit = (uint32_t)(columns[u] - w.low);
                if (columns[u] >= 0 && w.is_bitmap)
                    fetch_or(&bitmap[bit / 32], 1u << bit % 32);
                else if (columns[u] >= 0)
                    fits &= insert(table, bits, columns[u], w.probes);
            }
        }
        squad_sync(t, s);
        batch += s.size;
    } while (any_in_step(t, s, batch < list.spans));
    return fits;
}

/* Returns how many columns the table holds, and if `packs` moves them to its front. */
ALWAYS_INLINE int count_table(team t, squad s, LOCAL idx *table, LOCAL serial *room, bool packs)
{
    idx held[HASH_SLOTS];
    int count = 0;
    UNROLL
    for (int k = 0; k < HASH_SLOTS; k++) {
        held[k] = table[s.lane * IDX_PACK + k / IDX_PACK * IDX_PACK * s.size + k % IDX_PACK];
        count += held[k] != EMPTY;
    }
    int at = (int)squad_scan(t, s, count, room) - count;
    squad_sync(t, s);
    if (packs) {
        UNROLL
        for (int k = 0; k < HASH_SLOTS; k++)
            if (held[k] != EMPTY)
                table[at++] = held[k];
    }
    count = (int)room[s.first + s.size - 1];
    squad_sync(t, s);
    return count;
}

/* A bitonic network in which every exchange sends the lesser key down, so that keys past the end can be left
 * out. */
ALWAYS_INLINE void sort_columns(team t, squad s, LOCAL idx *keys, int count)
{
    for (int run = 1; any_in_step(t, s, run < count); run *= 2)
        for (int stride = run; stride > 0; stride /= 2) {
            const int partner = stride == run ? 2 * run - 1 : stride;
            for (int pair = s.lane, low; (low = pair + (pair & -stride)) + 1 < count; pair += s.size) {
                const int high = low ^ partner;
                if (high < count) {
                    const idx x = keys[low], y = keys[high];
                    keys[low] = min_of(x, y);
                    keys[high] = max_of(x, y);
                }
            }
            squad_sync(t, s);
        }
}

ALWAYS_INLINE void clear_bytes(squad s, LOCAL idx *table, int bytes, uint32_t word)
{
    const bit_words w = {{word, word, word, word}};
    for (int k = s.lane; k < bytes / 16; k += s.size)
        ((LOCAL sixteen_bytes *)table)[k] = w.bytes;
}

/* The whole of a long row as one window, and whether bitmaps suit it. */
ALWAYS_INLINE window extent_of(team t, spgemm_shape shape, factors f, span_list list)
{
    window w = {0, (idx)shape.cols, false, true, MOST_PROBES};
    if (shape.cols <= 32 * SEGMENT_WORDS)
        return w;
    idx low = IDX_MAX, high = 0;
    int64_t products = 0;
    for (int64_t n = thread_id(); n < list.spans; n += SPGEMM_THREADS) {
        const span s = span_at(f, list, (idx)n);
        if (s.begin < s.end) {
            low = min_of(low, s.columns[s.begin] - s.base);
            high = max_of(high, s.columns[s.end - 1] - s.base + 1);
            products += s.end - s.begin;
        }
    }
    w.high = block_max(t, high);
    w.low = block_min(t, low);
    w.low = min_of(w.low, w.high);
    w.is_bitmap = (w.high - w.low) / BITMAP_COLUMNS <= block_sum(t, products) / PRODUCTS_PER_BITMAP;
    return w;
}

/* With no `c_columns` it writes each row's count to `c_offsets`. Its first thread posts the tally. */
KERNEL_FITTING(SPGEMM_THREADS, 5)
void find_pattern(team t, spgemm_shape shape, GLOBAL const idx *a_offsets, GLOBAL const idx *a_columns,
                  GLOBAL const idx *b_offsets, GLOBAL const idx *b_columns, GLOBAL const idx *d_offsets,
                  GLOBAL const idx *d_columns, GLOBAL int *tally, GLOBAL const spgemm_task *tasks,
                  GLOBAL const int *order, GLOBAL int *c_offsets, GLOBAL int *c_columns,
                  GLOBAL uint64_t *mailbox)
{
    SHARED sixteen_bytes tables[BITMAP_WORDS / 4];
    SHARED serial room[2 * SPGEMM_THREADS];
    const factors f = FACTORS;
    if (mailbox && global_id() < WRONG_OFFSETS)
        post(mailbox + global_id(), tally[global_id()]);
    FOR_EACH_BLOCK(number, task_count(tally)) {
        const assignment a = assignment_of(shape, tally, tasks, order, number);
        const squad s = a.s;
        const span_list list = spans_of(f, a.row, a.live);
        const row_room r = room_of(shape, c_offsets, a.row, a.live && c_columns);
        LOCAL idx *table = (LOCAL idx *)tables + s.first * HASH_SLOTS;
        squad_sync(t, s);
        window w = {0, (idx)shape.cols, false, false, INT32_MAX};
        if (a.rank == WINDOWED)
            w = extent_of(t, shape, f, list);
        const idx end = w.high;
        int64_t width = w.is_bitmap ? BITMAP_COLUMNS : end - w.low, done = 0;
        do {
            w.high = w.low + (idx)min_of(width, (int64_t)(end - w.low));
            w.is_cut |= w.high < end;
            const int segments =
                divide_up((int)min_of(w.high - w.low, (idx)BITMAP_COLUMNS), 32 * SEGMENT_WORDS);
            clear_bytes(s, table,
                        w.is_bitmap ? segments * SEGMENT_WORDS * 4 : s.size * HASH_SLOTS * (int)sizeof(idx),
                        w.is_bitmap ? 0 : UINT32_MAX);
            idx next = end;
            const bool fits = gather_columns(t, f, s, list, w, table, room, &next);
            if (a.rank == WINDOWED && !w.is_bitmap && block_any(t, !fits)) {
                width = (w.high - w.low) / 2;
                continue;
            }
            if (w.is_bitmap) {
                for (int k = 0; k < segments; k++) {
                    bit_words words;
                    words.bytes = tables[k * SPGEMM_THREADS + thread_id()];
                    done += put_segment(t, shape, words, w.low + (int64_t)k * 32 * SEGMENT_WORDS, c_columns,
                                        r.begin + done, r.end);
                }
            } else {
                const int count = count_table(t, s, table, room, c_columns != 0);
                sort_columns(t, s, table, c_columns ? count : 0);
                for (int k = s.lane; k < min_of((int64_t)count, r.end - r.begin - done); k += s.size)
                    put_column(shape, c_columns, r.begin + done + k, table[k]);
                done += count;
                width *= count < SPGEMM_THREADS * HASH_SLOTS / 4 && width < end ? 2 : 1;
            }
            w.low = w.is_cut ? block_min(t, next) : end;
        } while (w.low < end);
        if (a.live && s.lane == 0)
            finish_row(shape, a.row, r, done, c_offsets, c_columns, tally);
        squad_sync(t, s);
    }
}
