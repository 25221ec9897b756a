/* ILU(0) and IC(0) in one launch. Each entry is published as soon as it is known, and those that need it poll
 * it there.
 *
 * Compilers that emulate warps duplicate all that follows a barrier which may be skipped. So such warps go
 * through both sides of a choice between ways that hold collectives, and loops that hold them run at least
 * once where they can.
 * Compiled per: type, index.
 * Variants: CHOLESKY = 0 1. */
#include "factor_hubs.h"
#include "factor_steps.h"

/* NVIDIA's compiler would read a special register for the address in every step. */
ALWAYS_INLINE LOCAL pool *held_in_register(team t, LOCAL pool *p)
{
#ifdef ON_CUDA
    uint32_t place = (uint32_t)__cvta_generic_to_shared(p);
    asm volatile("" : "+r"(place));
    return (pool *)__cvta_shared_to_generic(same_in_warp(t, place));
#else
    return p;
#endif
}

/* `published` starts as all ones. The upper triangle by columns is needed only for ILU(0) with hubs. A task
 * whose map is empty searches. Launch it warpwise. */
KERNEL_FITTING(FACTOR_THREADS, sizeof(scalar) > 8 || sizeof(idx) > 4 ? 5 : 7)
void factor_rows(team t, factor_shape shape, GLOBAL const int *task_slots, GLOBAL const uint32_t *task_keys,
                 GLOBAL const int *task_parts, GLOBAL const int *slot_rows, GLOBAL const int *task_maps,
                 GLOBAL const uint16_t *maps, GLOBAL const idx *offsets, GLOBAL const idx *columns,
                 GLOBAL const idx *diagonals, GLOBAL const idx *upper_offsets, GLOBAL const idx *upper_rows,
                 GLOBAL const idx *upper_sources, GLOBAL const scalar *from, GLOBAL scalar *values,
                 GLOBAL scalar *published, real scale, FACTOR(tolerance), FACTOR(replacement),
                 GLOBAL uint32_t *counters, GLOBAL uint32_t *fault)
{
    SHARED pool pools[FACTOR_THREADS / WARP];
    LOCAL pool *own_pool = held_in_register(t, pools + warp_id());
    const pivot_rule rule = {scale, tolerance_place ? *tolerance_place : tolerance_re,
                             FACTOR_VALUE(replacement)};
    const matrix m = {offsets, columns, diagonals, shape.rows, shape.base, values, published, counters, rule};
    const schedule order = {task_slots, task_keys, task_parts, slot_rows};
    const transposed upper = {upper_offsets, upper_rows, upper_sources};
    watch w = start_watch(counters + TICKETS_COUNTER, fault, shape.patience);
    const int chunks = divide_up(shape.tasks, warp_count());
    for (int chunk; (chunk = (int)claim_chunk(t, counters + TICKETS_COUNTER, chunks)) < chunks;) {
        const int number = same_in_warp(t, chunk * warp_count() + warp_id());
        if (!EMULATED_WARPS && number >= shape.tasks)
            continue;
        GLOBAL const uint16_t *map =
            maps && task_maps[number] < task_maps[number + 1] ? maps + task_maps[number] : 0;
        entry e;
        const task own = find_task(&m, &order, number, &e);
        if (e.row >= 0 && !e.has_diagonal)
            note_breakdown(&m, e.row);
        int part = own.first_part;
        do {
            find_entry(&m, &own, part, &e);
            e.value = e.exists ? from[e.position] : ZERO;
            e.value = e.is_diagonal ? mul_real(scale, e.value) : e.value;
            if (own.is_hub || EMULATED_WARPS)
                factor_hub_entry(t, &m, &upper, &e, own.is_hub, &w);
            e.exists &= !own.is_hub;
            if (!own.is_hub || EMULATED_WARPS)
                factor_by_steps(t, &m, &e, own.lanes, own.is_hub ? e.lower.begin : own.end - part * WARP, map,
                                own.level - shape.lead, own_pool, &w);
            warp_sync(t);
        } while (--part >= own.last_part);
        if (own.starts_level && lane_id() == 0)
            fetch_max(counters + FRONT_COUNTER, (uint32_t)own.level + 1);
        warp_sync(t);
    }
}
