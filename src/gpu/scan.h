/* Running sums on the device. */
#ifndef GPU_SCAN_H
#define GPU_SCAN_H

#include "gpu/gpu.h"
#include "ops/indices.h"

/* offsets[i] = its base + counts[0] + ... + counts[i - 1], for i from 0 to `count` inclusive, so the device
 * has the total in the last. Counts are not negative; the two arrays may be one if they have one width. If
 * `total` is not null it waits, and gives the sum in 64 bits even where narrow offsets have wrapped. */
plait_status gpu_scan(plait_queue *q, const void *counts, bool wide_counts, int64_t count,
                      index_array offsets, int64_t *total);

#endif
