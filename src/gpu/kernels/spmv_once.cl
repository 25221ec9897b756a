/* y = alpha a x + beta y from CSR in one launch, with no plan. A block finds its tile, forms its products in
 * shared memory and sums them by rows. Of the blocks that share a long row, the last to finish adds up their
 * parts, in a fixed order.
 *
 * Compiled per: type, index. */
#include "merge_path.h"
#include "spmv_common.h"
#include "spmv_once.h"

enum {
    ITEMS = TILE_ITEMS(sizeof(scalar)) + LONGEST_UNCUT / SPMV_THREADS,
    LANE_SHARE = 16, /* A row with more for each of its lanes is left to a whole warp. */
    MOST_LEFT = ITEMS * SPMV_THREADS / LANE_SHARE + 2
};

/* Where a tile starts. */
typedef struct boundary {
    idx row, position;
    int cuts_row;
} boundary;

ALWAYS_INLINE boundary boundary_at(team t, once_shape s, GLOBAL const idx *offsets, int64_t item)
{
    const item_rows m = {offsets, 0, s.base};
    const int64_t row = warp_finds_row(t, m, s.rows + 1, item);
    const idx start = offsets[row] - s.base, end = offsets[min_of(row + 1, s.rows)] - s.base;
    const bool cuts_row = end - start > LONGEST_UNCUT && item - row > start;
    const boundary b = {(idx)row, cuts_row ? (idx)(item - row) : start, cuts_row};
    return b;
}

ALWAYS_INLINE void form_products(once_shape s, GLOBAL const idx *columns, GLOBAL const scalar *values,
                                 GLOBAL const scalar *x, int count, LOCAL scalar *products)
{
    idx column[ITEMS];
    scalar value[ITEMS];
    UNROLL
    for (int u = 0; u < ITEMS; u++) {
        const int k = u * SPMV_THREADS + thread_id();
        column[u] = k < count ? load_readonly(columns + k) : 0;
        value[u] = k < count ? load_scalar(values + k, s.options & ALIGNED) : ZERO;
    }
    UNROLL
    for (int u = 0; u < ITEMS; u++) {
        const bool is_there = u * SPMV_THREADS + thread_id() < count;
        value[u] = mul(value[u], is_there ? load_x(x, s.x_row_stride, column[u] - s.base, s.options) : ZERO);
    }
    UNROLL
    for (int u = 0; u < ITEMS; u++)
        products[u * SPMV_THREADS + thread_id()] = value[u];
}

ALWAYS_INLINE scalar sum_stretch(team t, LOCAL const scalar *products, int begin, int end, int lanes)
{
    scalar sum = ZERO;
    for (int k = begin + (thread_id() & (lanes - 1)); k < end; k += lanes)
        sum = add(sum, products[k]);
    return group_sum(t, sum, lanes);
}

/* A warp hands in its part of a row, if that `is_cut`. Returns whether *sum is now the whole row's. A block
 * has two places in `parts`: for a row that starts earlier, and for one that starts in its tile. */
ALWAYS_INLINE bool join_parts(team t, once_shape s, GLOBAL const idx *offsets, int64_t row, bool is_cut,
                              GLOBAL scalar *parts, GLOBAL uint32_t *tickets, scalar *sum)
{
    const int column = (int)block_id() % s.columns;
    const int first = is_cut ? (int)((offsets[row] - s.base + row) / s.step) * s.columns + column : 0;
    const int count = is_cut ? (int)((offsets[row + 1] - s.base + row) / s.step) - first / s.columns + 1 : 0;
    int is_last = 0;
    if (is_cut && lane_id() == 0) {
        store_fresh_of(parts + 2 * block_id() + (block_id() == first), *sum);
        device_fence();
        is_last = next_ticket(tickets + first, count) == (uint32_t)count - 1;
        device_fence();
    }
    is_last = warp_shuffle(t, is_last, 0);
    warp_sync(t);
    scalar total = ZERO;
    for (int k = lane_id(); is_last && k < count; k += WARP)
        total = add(total, load_fresh(parts + 2 * (first + k * s.columns) + (k == 0)));
    total = warp_sum(t, total);
    *sum = is_cut ? total : *sum;
    return !is_cut || is_last;
}

KERNEL_FITTING(SPMV_THREADS, 5)
void multiply_once(team t, once_shape s, GLOBAL const idx *offsets, GLOBAL const idx *columns,
                   GLOBAL const scalar *values, GLOBAL const scalar *x, GLOBAL scalar *y, FACTOR(alpha),
                   FACTOR(beta), GLOBAL scalar *parts, GLOBAL uint32_t *tickets)
{
    SHARED scalar products[ITEMS * SPMV_THREADS];
    SHARED boundary bounds[2];
    SHARED int left[MOST_LEFT], left_count;
    const int tile = (int)block_id() / s.columns, column = (int)block_id() % s.columns;
    if (EMULATED_WARPS || warp_id() < 2) {
        const boundary own = boundary_at(t, s, offsets, (tile + (warp_id() & 1)) * (int64_t)s.step);
        if (warp_id() < 2 && lane_id() == 0)
            bounds[warp_id()] = own;
    }
    if (thread_id() == 0)
        left_count = 0;
    block_sync();
    const boundary from = bounds[0], to = bounds[1];
    const int count = (int)(to.position - from.position), rows = (int)(to.row - from.row) + to.cuts_row;
    form_products(s, columns + from.position, values + from.position, x + column * s.x_col_stride, count,
                  products);
    y += from.row * s.y_row_stride + column * s.y_col_stride;
    GLOBAL const idx *starts = offsets + from.row;
    const idx origin = from.position + s.base;
    const int lanes = min_of(1 << highest_bit((uint32_t)max_of(SPMV_THREADS / max_of(rows, 1), 1)), WARP);
    block_sync();
    for (int first = 0; first < rows; first += SPMV_THREADS / lanes) {
        const int i = first + (thread_id() >> highest_bit((uint32_t)lanes));
        const idx begin = i < rows ? starts[i] - origin : 0, end = i < rows ? starts[i + 1] - origin : 0;
        const bool is_left = end - begin > min_of(LANE_SHARE * lanes, (int)LONGEST_UNCUT);
        const scalar sum = sum_stretch(t, products, is_left ? 0 : (int)begin, is_left ? 0 : (int)end, lanes);
        if (is_left && !(thread_id() & (lanes - 1)))
            left[fetch_add(&left_count, 1)] = i;
        else if (i < rows && !(thread_id() & (lanes - 1)))
            finish(FACTOR_VALUE(alpha), sum, FACTOR_VALUE(beta), y + i * s.y_row_stride, s.options);
        warp_sync(t);
    }
    block_sync();
    for (int first = 0; first < left_count; first += warp_count()) {
        const bool live = first + warp_id() < left_count;
        const int i = live ? left[first + warp_id()] : 0;
        const bool is_cut = live && ((i == 0 && from.cuts_row) || (i == rows - 1 && to.cuts_row));
        scalar sum = sum_stretch(t, products, (int)max_of(starts[i] - origin, (idx)0),
                                 live ? (int)min_of(starts[i + 1] - origin, (idx)count) : 0, WARP);
        if (join_parts(t, s, offsets, from.row + i, is_cut, parts, tickets, &sum) && live && lane_id() == 0)
            finish(FACTOR_VALUE(alpha), sum, FACTOR_VALUE(beta), y + i * s.y_row_stride, s.options);
        warp_sync(t);
    }
}
