/* The maps that spare a repeated factorization its searches; see factor_partners.h.
 * Compiled per: type, index.
 * Variants: CHOLESKY = 0 1. */
#include "factor_partners.h"

/* Writes the batch unless `map` is null, and returns whether the lane's partners fit their terms. */
ALWAYS_INLINE bool map_batch(team t, const batch *b, LOCAL const pool *p, GLOBAL uint16_t *map)
{
    bool fits = true;
    if (map && lane_id() == 0) {
        map[0] = (uint16_t)b->count;
        map[1] = (uint16_t)b->cells;
    }
    for (int step = 0, used = 0; step < b->count; step++) {
        const bool has_partner = b->partnered >> step & 1;
        const lane_mask finders = ballot(t, has_partner);
        const int n = used + count_bits(finders & lanes_below());
        const idx place = p->cells[n].position - first_provided(t, b, lane_id(), step);
        fits &= !has_partner || place < MAPPED_PLACES;
        if (map && has_partner)
            map[BATCH_HEAD + n] = term_for(step, lane_id(), (int)place);
        used += count_bits(finders);
        warp_sync(t);
    }
    return fits;
}

/* With no `maps` it sets `task_maps` to their sizes, which are zero for tasks that must search. It is then to
 * get their offsets. Launch it warpwise. */
KERNEL(FACTOR_THREADS)
void map_partners(team t, int tasks, int base, GLOBAL const int *task_slots, GLOBAL const uint32_t *task_keys,
                  GLOBAL const int *task_parts, GLOBAL const int *slot_rows, GLOBAL const idx *offsets,
                  GLOBAL const idx *columns, GLOBAL const idx *diagonals, GLOBAL int *task_maps,
                  GLOBAL uint16_t *maps)
{
    SHARED pool pools[FACTOR_THREADS / WARP];
    LOCAL pool *p = pools + warp_id();
    const matrix m = {offsets, columns, diagonals, 0, base};
    const schedule order = {task_slots, task_keys, task_parts, slot_rows};
    for (int64_t number = global_id() / WARP; number < tasks; number += global_size() / WARP) {
        entry e;
        batch b;
        const task own = find_task(&m, &order, (int)number, &e);
        find_entry(&m, &own, own.last_part, &e);
        const int steps =
            start_steps(t, &e, own.lanes, own.end - own.last_part * (own.is_hub ? 0 : WARP), &b);
        bool fits =
            !own.is_hub && steps <= MOST_MAPPED_STEPS && (!maps || task_maps[number] < task_maps[number + 1]);
        int size = 0;
        for (int left = fits ? steps : 0; left > 0; left -= b.count) {
            start_batch(&m, &e, left, &b);
            search_partners(t, &m, &e, &b, p);
            fits &= map_batch(t, &b, p, maps ? maps + task_maps[number] + size : 0);
            size += BATCH_HEAD + b.cells;
            b.first += b.count;
            warp_sync(t);
        }
        fits = warp_all(t, fits);
        if (!maps && lane_id() == 0)
            task_maps[number] = fits ? size : 0;
        warp_sync(t);
    }
}
