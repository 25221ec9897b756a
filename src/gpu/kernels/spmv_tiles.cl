/* y = alpha a x + beta y from CSR, a tile of about equal work to each block. The threads form the tile's
 * products in the order of memory, heedless of rows, and then sum the rows from shared memory.
 *
 * The kernel is bound by instructions as much as by memory, so every choice is made outside its unrolled
 * loops.
 *
 * Compiled per: type, index. */
#include "spmv_common.h"

enum {
    THREADS = SPMV_THREADS,
    ITEMS = TILE_ITEMS(sizeof(scalar)),
    ROUND = THREADS * ITEMS,
    /* Only a tile's last row can pass one round. Each thread sums its share of the excess into one more slot.
     */
    SLOTS = ROUND + THREADS,
    /* A row with more products than this for each of its lanes gets a whole warp. */
    LONG_SHARE = 32
};

/* Skips a slot now and then, so that rows of one even length start in different banks. */
#define SPREAD(k) ((k) + (k) / 16)

/* A tile's arrays, from its first entry, and x from the column that its columns count from. */
typedef struct stretch {
    int count, x_step;
    bool is_narrow, has_sources;
    GLOBAL const idx *columns, *sources;
    GLOBAL const uint16_t *narrow;
    GLOBAL const scalar *values;
    GLOBAL const char *x;
} stretch;

#define EACH_ITEM(u) \
    UNROLL           \
    for (int u = 0; u < ITEMS; u++)

/* Items past the tile's end repeat its last entry, which takes fewer instructions than to skip them. */
ALWAYS_INLINE void load_round(const stretch *s, int at, int aligned, bool flips, scalar product[ITEMS])
{
    uint32_t k[ITEMS];
    idx column[ITEMS];
    EACH_ITEM(u)
        k[u] = min_of(at + u * THREADS + thread_id(), s->count - 1);
    if (s->is_narrow) {
        EACH_ITEM(u)
            column[u] = load_streaming(s->narrow + k[u]);
    } else {
        EACH_ITEM(u)
            column[u] = load_streaming(s->columns + k[u]);
    }
    if (s->has_sources) {
        EACH_ITEM(u)
            product[u] = load_scalar(s->values + load_streaming(s->sources + k[u]), aligned);
    } else {
        EACH_ITEM(u)
            product[u] = load_scalar(s->values + k[u], aligned | STREAMING);
    }
    EACH_ITEM(u)
        product[u] =
            mul(product[u],
                conj_if(flips, load_scalar((GLOBAL const scalar *)(s->x + (int64_t)column[u] * s->x_step),
                                           aligned)));
}

ALWAYS_INLINE void form_products(const stretch *s, int at, int options, scalar product[ITEMS])
{
    if (HAS_WHOLE_LOADS && (options & ALIGNED))
        load_round(s, at, ALIGNED, flips_x(options), product);
    else
        load_round(s, at, 0, flips_x(options), product);
}

typedef struct tile_start {
    idx row, position, cuts_row, origin;
} tile_start;

ALWAYS_INLINE tile_start tile_at(GLOBAL const idx *table, int64_t number)
{
    idx words[TILE_WORDS];
    UNROLL
    for (int w = 0; w < TILE_WORDS; w += IDX_PACK) {
        const idx_pack some = load_idx_pack(table + number * TILE_WORDS + w);
        UNROLL
        for (int n = 0; n < IDX_PACK; n++)
            words[w + n] = some.at[n];
    }
    const tile_start start = {words[TILE_ROW], words[TILE_POSITION], words[TILE_CUTS_ROW],
                              words[TILE_ORIGIN]};
    return start;
}

ALWAYS_INLINE scalar sum_slots(LOCAL const scalar *products, uint32_t first, uint32_t end, int lanes)
{
    scalar sum = ZERO;
    NO_UNROLL
    for (uint32_t k = first; k < end; k += 2 * lanes) {
        const scalar second = k + lanes < end ? products[SPREAD(k + lanes)] : ZERO;
        sum = add(sum, add(products[SPREAD(k)], second));
    }
    return sum;
}

/* The slot at which a row starts, given the offset of the tile's first slot and the count of those filled. */
ALWAYS_INLINE uint32_t slot_of(GLOBAL const idx *offset, idx first, idx filled)
{
    const idx slot = load_readonly(offset) - first;
    return (uint32_t)min_of(max_of(slot, (idx)0), filled);
}

/* The sum of a row that goes on in the next tile is left in `carries`, for add_carries. With `sources`, entry
 * k is values[sources[k]]. The elements of x are `x_step` bytes apart. */
KERNEL(THREADS)
void multiply_tiles(team t, GLOBAL const idx *table, GLOBAL const idx *offsets, GLOBAL const idx *columns,
                    GLOBAL const uint16_t *narrow, GLOBAL const idx *sources, GLOBAL const scalar *values,
                    int base, GLOBAL const scalar *x, int x_step, GLOBAL scalar *y, int64_t y_stride,
                    FACTOR(alpha), FACTOR(beta), GLOBAL scalar *carries, int options)
{
    SHARED scalar products[SPREAD(SLOTS)];
    SHARED int long_rows[SLOTS / LONG_SHARE + 1], long_count;
    const int64_t number = block_in_sweep(options);
    const tile_start from = tile_at(table, number), to = tile_at(table, number + 1);
    const int me = thread_id(), count = (int)(to.position - from.position);
    const int whole_rows = (int)(to.row - from.row), rows = whole_rows + (int)to.cuts_row;
    stretch s;
    s.count = count;
    s.x_step = x_step;
    s.is_narrow = from.origin >= 0;
    s.has_sources = sources != 0;
    s.columns = columns + from.position;
    s.narrow = narrow + from.position;
    s.sources = sources + from.position;
    s.values = values + (sources ? 0 : from.position);
    s.x = (GLOBAL const char *)x + (int64_t)(max_of(from.origin, (idx)0) - base) * x_step;
    KEEP_ADDRESS(s.columns);
    KEEP_ADDRESS(s.narrow);
    KEEP_ADDRESS(s.sources);
    KEEP_ADDRESS(s.values);
    KEEP_ADDRESS(s.x);

    /* A row gets a lane for every 8 to 16 of its products, while there are threads to spare. */
    const int spare =
        highest_bit((uint32_t)min_of(THREADS, count / 8 + 1)) - highest_bit((uint32_t)(2 * rows - 1) | 1);
    const int shift = min_of(max_of(spare, 0), highest_bit((uint32_t)WARP)), lanes = 1 << shift,
              lane = me & (lanes - 1);
    const idx first = from.position + base, filled = min_of(count, (int)SLOTS);
    offsets += from.row;
    y += from.row * y_stride;
    int r = me >> shift;
    uint32_t begin = slot_of(offsets + min_of(r, rows), first, filled),
             end = slot_of(offsets + min_of(r + 1, rows), first, filled);

    scalar product[ITEMS];
    if (count > 0) {
        form_products(&s, 0, options, product);
        EACH_ITEM(u)
            products[SPREAD((uint32_t)me) + u * SPREAD(THREADS)] = product[u];
    }
    if (count > ROUND) {
        scalar excess = ZERO;
        NO_UNROLL
        for (int at = ROUND; at < count; at += ROUND) {
            form_products(&s, at, options, product);
            EACH_ITEM(u)
                excess = at + u * THREADS + me < count ? add(excess, product[u]) : excess;
        }
        products[SPREAD((uint32_t)me + ROUND)] = excess;
    }
    if (me == 0)
        long_count = 0;
    block_sync();

    const scalar alpha = FACTOR_VALUE(alpha), beta = FACTOR_VALUE(beta);
    for (int done = 0; done < rows; done += THREADS >> shift) {
        const int next = r + (THREADS >> shift);
        const uint32_t next_begin = next < rows ? slot_of(offsets + next, first, filled) : 0;
        const uint32_t next_end = next < rows ? slot_of(offsets + next + 1, first, filled) : 0;
        const bool is_long = end - begin > (uint32_t)(LONG_SHARE << shift) || r == whole_rows;
        scalar sum = sum_slots(products, begin + lane, is_long ? 0 : end, lanes);
        if (EMULATED_WARPS || shift)
            sum = group_sum(t, sum, lanes);
        if (r < rows && lane == 0 && is_long)
            long_rows[fetch_add(&long_count, 1)] = r;
        else if (r < rows && lane == 0)
            finish(alpha, sum, beta, y + r * y_stride, options);
        r = next, begin = next_begin, end = next_end;
        warp_sync(t);
    }
    block_sync();
    for (int done = 0; done < long_count; done += THREADS / WARP) {
        const bool live = done + warp_id() < long_count;
        r = live ? long_rows[done + warp_id()] : 0;
        end = live ? slot_of(offsets + r + 1, first, filled) : 0;
        const scalar sum =
            warp_sum(t, sum_slots(products, slot_of(offsets + r, first, filled) + lane_id(), end, WARP));
        if (live && lane_id() == 0 && r == whole_rows)
            carries[number] = sum;
        else if (live && lane_id() == 0)
            finish(alpha, sum, beta, y + r * y_stride, options);
        warp_sync(t);
    }
}

/* Adds the earlier pieces of each cut row, in order, to what the tile that ends it wrote. A warp looks at the
 * start of a tile. */
KERNEL(SPMV_THREADS)
void add_carries(team t, GLOBAL const idx *table, int64_t tiles, GLOBAL const scalar *carries,
                 GLOBAL scalar *y, int64_t y_stride, FACTOR(alpha), int options)
{
    const int64_t first = global_id() / WARP + 1;
    GLOBAL const idx *start = table + min_of(first, tiles) * TILE_WORDS, *before = start - TILE_WORDS;
    const idx row = start[TILE_ROW];
    const bool is_first_cut = start[TILE_CUTS_ROW] && !(before[TILE_CUTS_ROW] && before[TILE_ROW] == row);
    scalar sum = ZERO;
    if (is_first_cut)
        for (int64_t n = first + lane_id(); n < tiles && table[n * TILE_WORDS + TILE_ROW] == row; n += WARP)
            sum = add(sum, carries[n - 1]);
    sum = warp_sum(t, sum);
    if (is_first_cut && lane_id() == 0)
        finish(FACTOR_VALUE(alpha), sum, ONE, y + row * y_stride, options);
}
