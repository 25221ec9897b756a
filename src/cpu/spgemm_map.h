/* A map from the products of an analysed result to its values, which saves looking at any column. */
#ifndef CPU_SPGEMM_MAP_H
#define CPU_SPGEMM_MAP_H

#include "cpu/spgemm.h"

/* Rows are summed a piece at a time, in a buffer. */
enum { PIECE_ENTRIES = 1024 };

/* Places in a piece, of 16 bits or if `wide` of 32. */
typedef struct slot_array {
    void *data;
    bool wide;
} slot_array;

static inline slot_array slots_from(slot_array slots, int64_t first)
{
    return (slot_array){(char *)slots.data + first * (slots.wide ? 4 : 2), slots.wide};
}

/* `joins` is null, or has a flag for each entry of a. */
typedef struct spgemm_map_kernels {
    /* Writes at most one slot for each product of the rows. */
    void (*map_piece)(const terms *t, range rows, const sparse_result *c, slot_array slots, bool *joins);
    /* `sums` has room for the rows' entries and one more. */
    void (*follow_piece)(const terms *t, range rows, const sparse_result *c, slot_array slots,
                         const bool *joins, void *sums);
} spgemm_map_kernels;

/* Keeps a map on c's handle, unless it would pass the workspace limit. */
plait_status cpu_map_products(plait_queue *q, const terms *t, const sparse_result *c,
                              term_counter *count_products, bool joins_spans);

/* Recomputes c's values if it has a map for these terms, and says whether it had. */
plait_status cpu_follow_map(plait_queue *q, const terms *t, const sparse_result *c, bool *followed);

#endif
