/* One pass of a radix sort: count the digits of each tile, sum the counts over the tiles, and move each
 * tile's entries through shared memory, where they gather into runs. Nothing runs if *gate is zero.
 *
 * Compiled per: index.
 * Variants: DIGIT_BITS = 8; ITEMS = 4 16.
 * Variants: DIGIT_BITS = 9; ITEMS = 8. */
#include "dialect.h"
#include "index_arrays.h"

/* Each digit has a thread of its own. */
enum { DIGITS = 1 << DIGIT_BITS, TILE = DIGITS * ITEMS, WARPS = DIGITS / WARP };

#if EMULATED_WARPS
#define EACH_ITEM(u) \
    NO_UNROLL        \
    for (int u = 0; u < ITEMS; u++)
#else
#define EACH_ITEM(u) \
    UNROLL           \
    for (int u = 0; u < ITEMS; u++)
#endif

static inline int64_t tiles_to_sort(GLOBAL const uint32_t *gate, int64_t count)
{
    return gate && !*gate ? 0 : divide_up(count, TILE);
}

/* With few tiles the table goes by tile, and each block sums it for itself. Otherwise it goes by digit. */
KERNEL(DIGITS)
void count_digits(GLOBAL const uint32_t *gate, int64_t count, GLOBAL const idx *RESTRICT keys, int shift,
                  int mask, GLOBAL idx *RESTRICT table, int by_digit)
{
    SHARED int counts[DIGITS];
    const int64_t tiles = tiles_to_sort(gate, count);
    FOR_EACH_BLOCK(tile, tiles) {
        const int64_t first = tile * TILE + thread_id();
        int digits[ITEMS];
        EACH_ITEM(u)
            digits[u] = first + u * DIGITS < count ? (int)(keys[first + u * DIGITS] >> shift) & mask : -1;
        counts[thread_id()] = 0;
        block_sync();
        EACH_ITEM(u)
            if (digits[u] >= 0)
                fetch_add(counts + digits[u], 1);
        block_sync();
        if (thread_id() <= mask)
            table[by_digit ? thread_id() * tiles + tile : tile * DIGITS + thread_id()] = counts[thread_id()];
    }
}

/* A block for each digit. */
KERNEL(DIGITS)
void sum_digits(team t, GLOBAL const uint32_t *gate, int64_t count, GLOBAL idx *table, GLOBAL idx *totals)
{
    const int64_t tiles = tiles_to_sort(gate, count);
    GLOBAL idx *line = table + block_id() * tiles;
    idx before = 0;
    for (int64_t begin = 0; begin < tiles; begin += DIGITS * SCAN_ITEMS) {
        const int64_t first = begin + thread_id() * SCAN_ITEMS;
        idx own[SCAN_ITEMS], sum = 0, total;
        UNROLL
        for (int u = 0; u < SCAN_ITEMS; u++) {
            own[u] = sum;
            sum += first + u < tiles ? line[first + u] : 0;
        }
        sum = before + block_scan(t, sum, &total);
        before += total;
        UNROLL
        for (int u = 0; u < SCAN_ITEMS; u++)
            if (first + u < tiles)
                line[first + u] = sum + own[u];
        block_sync();
    }
    if (thread_id() == 0)
        totals[block_id()] = before;
}

/* The lanes of the warp that hold the same digit. */
ALWAYS_INLINE lane_mask lanes_sharing(team t, int digit, LOCAL uint16_t *board)
{
    lane_mask same = 0;
#if EMULATED_WARPS
    board[thread_id()] = (uint16_t)digit;
    block_sync();
    for (int lane = 0; lane < WARP; lane++)
        same |= (lane_mask)(board[warp_id() * WARP + lane] == digit) << lane;
#else
    same = ballot(t, true);
    UNROLL
    for (int bit = 0; bit < DIGIT_BITS; bit++) {
        const bool set = digit & 1 << bit;
        const lane_mask votes = ballot(t, set);
        same &= set ? votes : ~votes;
    }
#endif
    return same;
}

/* A tile in shared memory. Its slots are in sorted order, and a slot goes to starts[digits[slot]] + slot. */
typedef struct staging {
    LOCAL uint64_t *words;
    LOCAL uint16_t *digits;
    LOCAL idx *starts;
    int filled;
} staging;

/* Each warp takes a stretch of the tile, so that ranks follow the order of items, then of lanes. */
static inline int place_in_tile(int u)
{
    return (warp_id() * ITEMS + u) * WARP + lane_id();
}

ALWAYS_INLINE void stage(staging s, int word_size, int slot, uint64_t word)
{
    if (word_size == 8)
        s.words[slot] = word;
    else
        ((LOCAL uint32_t *)s.words)[slot] = (uint32_t)word;
}

ALWAYS_INLINE void drain(staging s, bool wanted, int word_size, GLOBAL void *to, int stride)
{
    block_sync();
    EACH_ITEM(u) {
        const int slot = u * DIGITS + thread_id();
        if (wanted && slot < s.filled)
            store_word(to, word_size, (int64_t)(s.starts[s.digits[slot]] + slot) * stride,
                       word_size == 8 ? s.words[slot] : ((LOCAL uint32_t *)s.words)[slot]);
    }
    block_sync();
}

/* Stages word w of every item, or without `from` its position. */
ALWAYS_INLINE void stage_items(staging s, const int *slots, int64_t begin, int word_size,
                               GLOBAL const void *from, int words, int w)
{
    uint64_t own[ITEMS];
    EACH_ITEM(u) {
        const int64_t k = begin + min_of(place_in_tile(u), s.filled - 1);
        own[u] = from ? load_word(from, word_size, k * words + w) : (uint64_t)k;
    }
    EACH_ITEM(u)
        stage(s, word_size, slots[u], own[u]);
}

/* How many of the warp's earlier entries have each entry's digit. Places past the end sort last. */
ALWAYS_INLINE void rank_in_warp(team t, const idx *keys, int shift, int mask, LOCAL uint16_t *counts,
                                LOCAL uint16_t *board, int *ranks)
{
    for (int digit = lane_id(); digit < DIGITS; digit += WARP)
        counts[digit] = 0;
    warp_sync(t);
    EACH_ITEM(u) {
        const int digit = (int)(keys[u] >> shift) & mask;
        const lane_mask same = lanes_sharing(t, digit, board);
        const int earlier = count_bits((lane_mask)(same & lanes_below())), before = counts[digit];
        ranks[u] = before + earlier;
        warp_sync(t);
        if (earlier == 0)
            counts[digit] = (uint16_t)(before + count_bits(same));
        warp_sync(t);
    }
}

/* Turns the counts of the thread's digit into the slot where each warp's share starts, and returns the first.
 */
ALWAYS_INLINE int place_warps(team t, LOCAL uint16_t *counts)
{
    int sum = 0, total;
    for (int w = 0; w < WARPS; w++)
        sum += counts[w * DIGITS + thread_id()];
    const int first = block_scan(t, sum, &total);
    for (int w = 0, slot = first; w < WARPS; w++) {
        const int own = counts[w * DIGITS + thread_id()];
        counts[w * DIGITS + thread_id()] = (uint16_t)slot;
        slot += own;
    }
    return first;
}

/* Where the thread's digit starts in the result: with `totals` for the first tile, else for the block's own.
 */
ALWAYS_INLINE idx start_of_digit(team t, int64_t tiles, int mask, GLOBAL const idx *table,
                                 GLOBAL const idx *totals)
{
    idx all = 0, before = 0, total;
    if (thread_id() <= mask && tiles > 0 && totals) {
        all = totals[thread_id()];
    } else if (thread_id() <= mask) {
        UNROLL_BY(16)
        for (int tile = 0; tile < (int)tiles; tile++) {
            before = tile == block_id() ? all : before;
            all += table[tile * DIGITS + thread_id()];
        }
    }
    return before + block_scan(t, all, &total);
}

/* Labels are the entries' rows if there are `marks`, and `labels` are then the offsets. */
KERNEL_FITTING(DIGITS, DIGIT_BITS > 8 ? 2 : 3)
void move_entries(team t, GLOBAL const uint32_t *gate, int64_t count, int shift, int mask,
                  GLOBAL const idx *table, GLOBAL const idx *totals, GLOBAL const idx *keys,
                  GLOBAL idx *new_keys, GLOBAL const idx *labels, GLOBAL idx *new_labels,
                  GLOBAL const idx *marks, int offset_base, int label_base, GLOBAL const char *items,
                  GLOBAL char *new_items, int words, int word_size)
{
    SHARED uint64_t staged[TILE];
    SHARED uint16_t digits[TILE];
    SHARED idx starts[DIGITS];
    LOCAL uint16_t *counts = (LOCAL uint16_t *)staged; /* They are used up before anything is staged. */
    const int64_t tiles = tiles_to_sort(gate, count);
    const idx start = start_of_digit(t, tiles, mask, table, totals);
    FOR_EACH_BLOCK(tile, tiles) {
        const int64_t begin = tile * TILE;
        const staging s = {staged, digits, starts, (int)min_of(count - begin, (int64_t)TILE)};
        const idx earlier = totals && thread_id() <= mask ? table[thread_id() * tiles + tile] : 0;
        idx own[ITEMS];
        int slots[ITEMS];
        EACH_ITEM(u)
            own[u] = place_in_tile(u) < s.filled ? keys[begin + place_in_tile(u)] : -1;
        rank_in_warp(t, own, shift, mask, counts + warp_id() * DIGITS, digits, slots);
        block_sync();
        starts[thread_id()] = start + earlier - place_warps(t, counts);
        block_sync();
        EACH_ITEM(u) {
            const int digit = (int)(own[u] >> shift) & mask;
            slots[u] += counts[warp_id() * DIGITS + digit];
            digits[slots[u]] = (uint16_t)digit;
        }
        block_sync();
        EACH_ITEM(u)
            stage(s, sizeof(idx), slots[u], (uint64_t)own[u]);
        drain(s, new_keys != 0, sizeof(idx), new_keys, 1);
        if (labels) {
            EACH_ITEM(u) {
                const idx k = (idx)(begin + min_of(place_in_tile(u), s.filled - 1));
                own[u] = marks ? marked_row(labels, marks, offset_base, k) + label_base : labels[k];
            }
            EACH_ITEM(u)
                stage(s, sizeof(idx), slots[u], (uint64_t)own[u]);
        }
        drain(s, labels != 0, sizeof(idx), new_labels, 1);
        for (int w = 0; w < words; w++) {
            if (word_size == 8)
                stage_items(s, slots, begin, 8, items, words, w);
            else
                stage_items(s, slots, begin, 4, items, words, w);
            drain(s, true, word_size, new_items + w * word_size, words);
        }
    }
}
