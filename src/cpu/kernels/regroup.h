/* The two halves of a counting sort. */
#ifndef CPU_KERNELS_REGROUP_H
#define CPU_KERNELS_REGROUP_H

#include "core/base.h"

enum { CHUNK_ENTRIES = 1 << 11 }; /* Entries whose rows are spelled out at a time. */

/* Entries as parallel arrays. */
typedef struct entry_arrays {
    void *keys, *labels, *items;
} entry_arrays;

/* A key belongs to group (key - first) >> shift. */
typedef struct groups {
    void *cursors;
    int64_t first;
    int shift;
    bool uncached; /* Whether the groups' arrays are too large for the caches. */
} groups;

typedef struct regroup_kernels {
    /* Adds to each group's cursor the number of its keys. */
    void (*count)(const void *keys, int64_t count, groups g);
    /* Moves each entry to its group's cursor, which advances. Keys move only if there is a shift. */
    void (*scatter)(const entry_arrays *from, int64_t count, groups g, const entry_arrays *to,
                    int64_t item_size);
    /* The same, without a shift, for only the entries whose keys lie in `own`. There are at most
     * CHUNK_ENTRIES. */
    void (*scatter_own)(const entry_arrays *from, int64_t count, range own, groups g, const entry_arrays *to,
                        int64_t item_size);
    /* to[k] = first + k */
    void (*number)(void *to, int64_t count, int64_t first);
    /* Replaces counts with their running sum from `start`, and returns its end. */
    int64_t (*scan)(void *counts, int64_t count, int64_t start);
    /* totals += counts, and returns the sum of the counts. With `hands_out`, counts get the old totals. */
    int64_t (*add)(void *totals, void *counts, int64_t count, bool hands_out);
} regroup_kernels;

#endif
