/* How solves and factorizations divide rows among warps.
 *
 * Rows are sorted by their key: a stage, which is later than those of all rows that they wait for, then the
 * log of the number of lanes that share the row. A row's place in that order is its slot. A task is the work
 * of one warp: a run of slots with one key, or a part of a row that takes a whole warp. Parts count down to
 * 0. */
#ifndef SCHEDULE_KEYS_H
#define SCHEDULE_KEYS_H

/* LONG_SHIFT is for rows that take a whole warp and a method of their own. */
enum { SHIFT_BITS = 3, LONG_SHIFT = (1 << SHIFT_BITS) - 1, STAGE_BITS = 31 - SHIFT_BITS };

#define WARP_SHIFT (WARP == 16 ? 4 : WARP == 32 ? 5 : 6)

#define key_for(stage, shift) ((uint32_t)(stage) << SHIFT_BITS | (uint32_t)(shift))
#define stage_in(key) ((int)((key) >> SHIFT_BITS))
#define shift_in(key) ((int)((key) & ((1 << SHIFT_BITS) - 1)))

#endif
