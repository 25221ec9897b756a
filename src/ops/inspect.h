/* One pass over a sparse matrix's offsets and indices, which validates them and finds whether they are
 * sorted. */
#ifndef OPS_INSPECT_H
#define OPS_INSPECT_H

#include "core/matrix.h"

/* Checks a->stored, and sets a->order. A fault is named by its array, position and value, in the terms of
 * a->given_format. It waits. */
plait_status inspect(plait_queue *q, plait_sparse *a);

/* Whether the stored rows are sorted and free of duplicates. It inspects a trusted matrix on first use. */
plait_status is_sorted(plait_queue *q, plait_sparse *a, bool *sorted);

#endif
