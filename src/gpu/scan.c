#include "gpu/scan.h"
#include "gpu/indices.h"

enum {
    TILE = INDEX_THREADS * SCAN_ITEMS,
    LONE_TILES = 2,   /* One block scans these in less time than another launch takes. */
    MAX_BLOCKS = 1024 /* Each block adds up the sums of all before it. */
};

plait_status gpu_scan(plait_queue *q, const void *counts, bool wide_counts, int64_t count,
                      index_array offsets, int64_t *total)
{
    const index_array from = from_zero(counts, wide_counts);
    const int64_t tiles = divide_up(count, TILE), mark = scratch_mark(q);
    const int64_t stretch = TILE * (tiles <= LONE_TILES ? LONE_TILES : divide_up(tiles, MAX_BLOCKS));
    const int64_t blocks = max_of(divide_up(count, stretch), 1);
    int64_t *sums = NULL;
    if (blocks > 1) {
        TRY(scratch(q, &sums, blocks, sizeof *sums));
        TRY(gpu_launch(q, PLAIN_KERNEL("scan", "sum_stretches"), BLOCKS(blocks - 1, INDEX_THREADS),
                       INDICES(from), count, stretch, sums));
    }
    TRY(gpu_launch(q, PLAIN_KERNEL("scan", "scan_stretches"), BLOCKS(blocks, INDEX_THREADS), INDICES(from),
                   count, stretch, sums, INDICES(offsets), total ? gpu_mailbox(q) : NULL));
    scratch_release(q, mark);
    return total ? gpu_collect(q, total, sizeof *total) : PLAIT_OK;
}
