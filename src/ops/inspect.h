/* One pass over a sparse matrix's offsets and indices, which validates them and finds whether they are
 * sorted. */
#ifndef OPS_INSPECT_H
#define OPS_INSPECT_H

#include "ops/indices.h"

/* Checks a->stored, and sets a->order. A fault is named by its array, position and value, in the terms of
 * a->given_format. It waits. */
plait_status inspect(plait_queue *q, plait_sparse *a);

/* Whether the stored rows are sorted and free of duplicates. It inspects a trusted matrix on first use. */
plait_status is_sorted(plait_queue *q, plait_sparse *a, bool *sorted);

/* What a backend finds. Each fault is the first of its kind, or NO_FAULT. */
typedef struct findings {
    int64_t bad_row; /* Its start or end is out of order or of range. The rest then means nothing. */
    int64_t bad_row_index, bad_col_index; /* Positions. */
    int64_t disorder;                     /* Zero if the entries are sorted. */
} findings;

#define NO_FAULT INT64_MAX

/* Without column indices, packed offsets or COO's rows are inspected alone. */
plait_status cpu_inspect(plait_queue *q, const plait_storage *s, findings *found);
plait_status gpu_inspect(plait_queue *q, const plait_storage *s, findings *found);

#endif
