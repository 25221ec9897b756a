/* Gives lines a new pitch in place, with no workspace. Chunks are claimed in the direction in which none
 * overwrites a later one's source. Each is read, says so, and is written once the chunks in its way are read.
 * Compiled per: type. */
#include "waiting.h"

#include "transpose_tile.h"

/* Chunks with tickets this far apart share a word of the notepad, which counts them as they are read in turn.
 */
enum { RING = 4096 };

typedef struct shift {
    int64_t lines, extent, from_pitch, to_pitch, across;
    tile_shape tile;
} shift;

/* The ticket of a chunk in the order of addresses, and the reverse. */
ALWAYS_INLINE int64_t in_turn(shift s, int64_t n)
{
    return s.to_pitch > s.from_pitch ? s.tile.count - 1 - n : n;
}

/* The ticket of the last chunk whose source starts at or before a place. */
ALWAYS_INLINE int64_t ticket_at(shift s, int64_t place)
{
    const int64_t line = min_of(quotient(place, s.from_pitch), s.lines - 1),
                  element = min_of(place - line * s.from_pitch, s.extent - 1);
    return in_turn(s, quotient(line, s.tile.rows) * s.across + quotient(element, s.tile.cols));
}

/* A chunk is a tile of whole lines, or of a part of one. A line has `across` of them. */
KERNEL_FITTING(TRANSPOSE_THREADS, 5)
void change_pitch(team t, int64_t lines, int64_t extent, tile_shape shape, int64_t across, FACTOR(alpha),
                  int conjugated, GLOBAL scalar *data, int64_t from_pitch, int64_t to_pitch,
                  GLOBAL uint32_t *read, GLOBAL uint32_t *counters, GLOBAL uint32_t *fault, int patience)
{
    SHARED scalar tile[TILE_SIZE];
    const shift s = {lines, extent, from_pitch, to_pitch, across, shape};
    const watch w = start_watch(counters, fault, patience);
    for (int64_t ticket; (ticket = claim_chunk(t, counters, shape.count)) < shape.count;) {
        const int64_t chunk = in_turn(s, ticket), band = quotient(chunk, across);
        const int64_t i = band * shape.rows, j = (chunk - band * across) * shape.cols,
                      target = i * to_pitch + j;
        const patch p =
            rows_of(tile, shape, (int)min_of(lines - i, shape.rows), (int)min_of(extent - j, shape.cols));
        load_patch(p, evenly(data + i * from_pitch + j, from_pitch));
        if (thread_id() == TRANSPOSE_THREADS - 1) {
            await_count(read + ticket % RING, (uint32_t)(ticket / RING), w);
            fence_after_staging();
            store_fresh(read + ticket % RING, (uint32_t)(ticket / RING) + 1);
        }
        warp_sync(t); /* PoCL miscompiles the two branches unless they are parted. */
        if (thread_id() < WARP) {
            const int64_t one = ticket_at(s, target),
                          other = ticket_at(s, target + (p.count - 1) * to_pitch + p.width - 1);
            for (int64_t n = min_of(one, other) + thread_id(); n < min_of(max_of(one, other) + 1, ticket);
                 n += WARP)
                await_count(read + n % RING, (uint32_t)(n / RING) + 1, w);
        }
        block_sync();
        store_patch(p, evenly(data + target, to_pitch), change_of(FACTOR_VALUE(alpha), conjugated));
    }
    if (is_last_block(t, counters + 1))
        for (int n = thread_id(); n < min_of(shape.count, RING); n += TRANSPOSE_THREADS)
            store_fresh(read + n, 0);
}
