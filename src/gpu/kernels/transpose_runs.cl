/* Permutes the runs of a rectangle, between their panels' groups and their places in the wide matrix;
 * ops/transpose_in_place.h has the plan. A warp picks up a piece of any run, and carries it to its target.
 * There it picks up what it displaces, and so on, until it meets a slot that is empty or that another warp
 * has claimed. So all warps share even the longest cycle, and none waits for another.
 * Compiled per: type. */
#include "dialect.h"

#include "staging.h"
#include "transpose_sizes.h"

#include "transpose_order.h"

enum { PIECE = PIECE_BYTES / sizeof(scalar), EACH = PIECE / WARP };

/* The slot where this one's run belongs, or NONE if it holds none. */
ALWAYS_INLINE int target_of(run_grid g, bool to_wide, int slot)
{
    if (!to_wide) {
        const int line = divided(slot, g.panels);
        return line >= g.lines.value ? NONE
                                     : group_of(g, slot - line * g.panels.value) * g.lines.value + line;
    }
    const int group = divided(slot, g.lines), panel = panel_in(g, group);
    return panel == NONE ? NONE : (slot - group * g.lines.value) * g.panels.value + panel;
}

typedef struct held {
    scalar at[EACH];
} held;

/* A lane's elements are a warp apart, and lie within `rest` of its first. */
ALWAYS_INLINE held take(GLOBAL const scalar *first, int rest)
{
    held h;
    UNROLL
    for (int e = 0; e < EACH; e++)
        h.at[e] = e * WARP < rest ? first[e * WARP] : ZERO;
    return h;
}

ALWAYS_INLINE void put(GLOBAL scalar *first, int rest, held h)
{
    UNROLL
    for (int e = 0; e < EACH; e++)
        if (e * WARP < rest)
            first[e * WARP] = h.at[e];
}

ALWAYS_INLINE uint32_t mark_bit(int64_t item)
{
    return 1u << (item % 4 * 8);
}

/* Sets a bit and gives its old value, before any later access. A whole fence would wait for earlier stores
 * too. */
ALWAYS_INLINE bool acquire_bit(GLOBAL uint32_t *word, uint32_t bit)
{
    uint32_t old;
#if CUDA_ARCH >= 700
    asm volatile("atom.acquire.gpu.global.or.b32 %0, [%1], %2;" : "=r"(old) : "l"(word), "r"(bit) : "memory");
#else
    old = fetch_or(word, bit);
    device_fence();
#endif
    return (old & bit) != 0;
}

/* Whether the warp is the first to claim a piece, if it `wants` to. */
ALWAYS_INLINE bool claim(team t, GLOBAL uint32_t *marks, int64_t item, bool wants)
{
    const bool first = warp_any(t, wants && lane_id() == 0 && !acquire_bit(marks + item / 4, mark_bit(item)));
    warp_sync(t);
    return first;
}

/* A piece is overwritten only once it is claimed. So a warp that starts at it reads it first: what it read is
 * good if its claim then succeeds, and the warp that arrives later may write at once. */
ALWAYS_INLINE void carry(team t, run_grid g, bool to_wide, int slot, int64_t piece, int64_t pieces,
                         GLOBAL scalar *data, GLOBAL scalar *buffer, GLOBAL uint32_t *marks)
{
    const int64_t offset = piece * PIECE + lane_id(), item = slot * pieces + piece;
    int target = target_of(g, to_wide, slot);
    if (warp_any(t, target == NONE || target == slot || (load_fresh(marks + item / 4) & mark_bit(item))))
        return;
    const int rest = (int)min_of(g.run - offset, PIECE);
    held carried = take(slot_at(g, data, buffer, slot) + offset, rest);
    device_fence();
    warp_sync(t);
    for (bool owns = claim(t, marks, item, true); owns;) {
        const int next = target_of(g, to_wide, target);
        GLOBAL scalar *place = slot_at(g, data, buffer, target) + offset;
        const held displaced = take(place, next == NONE ? 0 : rest);
        owns = claim(t, marks, target * pieces + piece, next != NONE);
        put(place, rest, carried);
        carried = displaced;
        target = next;
        warp_sync(t);
    }
}

/* `marks` has a zero byte for each piece of each slot. With as many warps as `pieces`, no two share a piece,
 * so the device need not order them. */
KERNEL(TRANSPOSE_THREADS)
void permute_runs(team t, run_grid g, int to_wide, int64_t pieces, GLOBAL scalar *data, GLOBAL scalar *buffer,
                  GLOBAL scalar *end, GLOBAL uint32_t *marks)
{
    FOR_EACH_THREAD(i, g.lines.value * g.left) {
        const int64_t line = quotient(i, g.left);
        GLOBAL scalar *place = data + line * (g.pitch - g.left) + g.panels.value * g.run + i;
        *(to_wide ? place : end + i) = *(to_wide ? end + i : place);
    }
    const int64_t items = (g.panels.value + 1) * g.lines.value * pieces, warps = block_count() * warp_count();
    for (int64_t item = block_id() * warp_count() + warp_id(); item < items; item += warps) {
        const int slot = (int)quotient(item, pieces);
        carry(t, g, to_wide, slot, item - slot * pieces, pieces, data, buffer, marks);
        warp_sync(t);
    }
}
