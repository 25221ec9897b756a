/* Transposes a rectangle's panels into groups of slots, or back; ops/transpose_in_place.h has the plan. A
 * step moves one panel, and overwrites only what earlier steps read. Reading waits for nothing, so steps
 * overlap.
 * Compiled per: type.
 * Variants: TO_WIDE = 0 1. */
#include "waiting.h"

#include "transpose_tile.h"

#include "transpose_order.h"

/* Where a tile lies in the tall matrix and in the slots. */
typedef struct tile_ends {
    spacing tall, runs;
    int64_t rest; /* Of the panel's lines, from the tile's first on. */
} tile_ends;

/* From tall to wide, step 0 takes the lines after the last panel. */
ALWAYS_INLINE tile_ends ends_of(run_grid g, int step, int64_t element, int line, GLOBAL scalar *data,
                                GLOBAL scalar *buffer, GLOBAL scalar *end)
{
    const int panels = g.panels.value, n = TO_WIDE ? step - 1 : panels - 1 - step;
    const int panel = n < 0 ? panels : nth_panel(g, n), group = n < 0 ? panels : group_of(g, panel);
    const int slot = group * g.lines.value + line;
    const int64_t run = n < 0 ? g.left : g.run;
    tile_ends e;
    e.tall = evenly(data + (panel * g.run + element) * g.tall_pitch + line, g.tall_pitch);
    e.runs = evenly((n < 0 ? end + line * run : slot_at(g, data, buffer, slot)) + element, run);
    e.runs.gap = group == panels ? 0 : g.pitch - panels * g.run;
    e.runs.bunch = g.panels;
    e.runs.phase = slot - divided(slot, g.panels) * panels;
    e.rest = max_of(run - element, 0);
    return e;
}

/* A step has s.count tiles. read[k] counts those of the launch's step k that have been read, from zero. */
KERNEL_FITTING(TRANSPOSE_THREADS, 6)
void move_panels(team t, run_grid g, tile_shape s, int first_step, int steps, FACTOR(alpha), int conjugated,
                 GLOBAL scalar *data, GLOBAL scalar *buffer, GLOBAL scalar *end, GLOBAL uint32_t *read,
                 GLOBAL uint32_t *tickets, GLOBAL uint32_t *fault, int patience)
{
    SHARED scalar tile[TILE_SIZE];
    const uint32_t tiles = (uint32_t)s.count;
    FOR_EACH_BLOCK(turn, steps * s.count) {
        const uint32_t ticket =
            block_broadcast(t, thread_id() == 0 ? next_ticket(tickets, steps * tiles) : 0u);
        const int k = (int)(ticket / tiles);
        const corner at = corner_of(s, ticket % tiles);
        const int line = (int)(TO_WIDE ? at.j : at.i), lines_left = g.lines.value - line;
        const tile_ends e = ends_of(g, first_step + k, TO_WIDE ? at.i : at.j, line, data, buffer, end);
        const int rows = (int)min_of(TO_WIDE ? e.rest : lines_left, s.rows),
                  cols = (int)min_of(TO_WIDE ? lines_left : e.rest, s.cols);
        load_patch(rows_of(tile, s, rows, cols), TO_WIDE ? e.tall : e.runs);
        if (thread_id() == TRANSPOSE_THREADS - 1) {
            fence_after_staging();
            fetch_add(read + k, 1);
        }
        warp_sync(t); /* PoCL miscompiles the two branches unless they are parted. */
        if (thread_id() < k)
            await_count(read + thread_id(), tiles, start_watch(tickets, fault, patience));
        block_sync();
        store_patch(columns_of(tile, s, rows, cols), TO_WIDE ? e.runs : e.tall,
                    change_of(FACTOR_VALUE(alpha), conjugated));
    }
}
