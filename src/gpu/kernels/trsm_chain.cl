/* b = alpha inverse(a) b for a lower triangle of any size and very few right sides, in one launch. A block
 * takes one link: SIZE rows of one right side. Its warps sum the tiles to the left as their solutions arrive.
 * The last two tiles wait in shared memory, so the chain of links is held up only by one warp's substitution.
 *
 * Compiled per: type. */
#include "trsm_shape.h"
#define SIZE CHAIN_ROWS(WARP)
#include "reserved.h"
#include "trsm.h"
#include "waiting.h"

/* Emulated blocks are one warp, which their compiler must see. */
#define OWN_WARP (EMULATED_WARPS ? 0 : warp_id())

enum { THREADS = 256 };

/* Puts a link's solution in the warp's `room`, once it is there; or zeros, unless it `waits`. */
ALWAYS_INLINE void await_link(team t, LOCAL scalar *room, GLOBAL const scalar *solution, bool waits, watch *w)
{
    scalar x = waits ? load_fresh(solution + lane_id() % SIZE) : ZERO;
    while (is_awaited(x) && keep_waiting(w))
        x = load_fresh(solution + lane_id() % SIZE);
    warp_sync(t);
    room[lane_id()] = x;
    warp_sync(t);
}

/* In four chains, which overlap. */
ALWAYS_INLINE scalar row_times(const scalar *row, LOCAL const scalar *x)
{
    scalar sums[4] = {ZERO, ZERO, ZERO, ZERO};
    UNROLL
    for (int k = 0; k < SIZE; k++)
        sums[k % 4] = fused(row[k], x[k], sums[k % 4]);
    return add(add(sums[0], sums[1]), add(sums[2], sums[3]));
}

/* The two tiles that end on the diagonal, packed by columns. What lies outside the triangle is one. */
ALWAYS_INLINE void stash_tiles(LOCAL scalar *tiles, GLOBAL const scalar *a, dense_layout l, int64_t first,
                               int64_t n)
{
    UNROLL_BY(8)
    for (int at = thread_id(); at < 2 * SIZE * SIZE; at += block_size()) {
        const int64_t i = first + at % SIZE, j = first - SIZE + at / SIZE;
        tiles[at] = i < n && j >= 0 && j + l.unit <= i ? a[i * l.down + j * l.across] : ONE;
    }
}

/* `solutions` has whole links for each right side, and starts as all ones. It holds conj(x) if a is
 * conjugated. */
KERNEL_FITTING(256, 1)
void solve_chain(team t, int64_t n, int cols, FACTOR(alpha), GLOBAL const scalar *a, dense_layout al,
                 GLOBAL scalar *b, dense_layout bl, GLOBAL scalar *solutions, GLOBAL uint32_t *tickets,
                 GLOBAL uint32_t *fault, int patience)
{
    SHARED __attribute__((aligned(16))) scalar tiles[2 * SIZE * SIZE], rooms[THREADS], partials[THREADS];
    LOCAL scalar *room = rooms + OWN_WARP * WARP;
    const scalar alpha = FACTOR_VALUE(alpha);
    const int64_t links = divide_up(n, SIZE), used = is_zero(alpha) ? 0 : n;
    const int lane = lane_id() % SIZE;
    watch w = start_watch(tickets, fault, patience);
    for (int64_t chunk; (chunk = claim_chunk(t, tickets, links * cols)) < links * cols;) {
        const int64_t first = (uint32_t)chunk / cols * (int64_t)SIZE, col = (uint32_t)chunk % cols,
                      i = first + lane;
        GLOBAL scalar *solution = solutions + col * links * SIZE, *place = b + i * bl.down + col * bl.across;
        scalar v = i < used ? conj_if(al.conjugated, scaled(alpha, *place)) : ZERO, sum = ZERO, row[SIZE];
        stash_tiles(tiles, a, al, first, used);
        block_sync();
        for (int64_t j = OWN_WARP * SIZE; j + SIZE < min_of(first, used); j += warp_count() * SIZE) {
            GLOBAL const scalar *from = a + min_of(i, n - 1) * al.down + j * al.across;
            UNROLL
            for (int k = 0; k < SIZE; k++, from += al.across)
                row[k] = *from;
            await_link(t, room, solution + j, true, &w);
            sum = add(sum, row_times(row, room));
            warp_sync(t);
        }
        partials[thread_id()] = sum;
        block_sync();
        if (OWN_WARP == 0) {
            const scalar inverse = inverse_or_zero(tiles[(SIZE + lane) * SIZE + lane]);
            const bool divides = warp_any(t, is_zero(inverse));
            for (int other = 0; other < warp_count(); other++)
                v = sub(v, partials[other * WARP + lane]);
            UNROLL
            for (int k = 0; k < SIZE; k++)
                row[k] = tiles[k * SIZE + lane];
            await_link(t, room, solution + first - SIZE, first > 0 && used > 0, &w);
            v = sub(v, row_times(row, room));
            v = substitute_lanes(t, v, tiles + SIZE * SIZE + lane, inverse, divides);
            if (lane_id() < SIZE && i < n) {
                store_fresh(solution + i, make_scalar(unreserved(real_part(v)), unreserved(imag_part(v))));
                *place = conj_if(al.conjugated, v);
            }
        }
        block_sync();
    }
}
