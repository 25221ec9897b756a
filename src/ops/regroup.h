/* Sparse transposition: a stable sort of entries by column, which keeps duplicates and never waits. */
#ifndef OPS_REGROUP_H
#define OPS_REGROUP_H

#include "ops/indices.h"

/* All indices have a's width, and `a` has entries. */
typedef struct regrouping {
    csr a;
    const void *rows; /* On the CPU it may give the row of each entry, from `base`, in place of offsets. */
    /* Bytes in an item that moves with each entry: 0, 4, 8 or 16. Items are a's values, or if those are null
     * the entries' positions. */
    int64_t item_size;
    int base; /* Of the result. */
    void *offsets, *indices, *items;
    bool names_method; /* For the trace; not when it is one step of another operation. */
} regrouping;

plait_status cpu_regroup(plait_queue *q, const regrouping *r);
plait_status gpu_regroup(plait_queue *q, const regrouping *r);

#endif
