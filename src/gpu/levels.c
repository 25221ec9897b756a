#include "gpu/levels.h"

enum {
    LEVEL_THREADS = 128, /* A block holds its place until its last warp is done. */
};

plait_status gpu_row_levels(plait_queue *q, const csr *a, side s, int32_t **row_levels, void *lengths,
                            int64_t *levels)
{
    int32_t *found; /* After the rows' levels comes the deepest. */
    TRY(scratch(q, &found, a->rows + 1, sizeof *found));
    TRY(set_bytes(q, found, 0xff, (a->rows + 1) * (int64_t)sizeof *found));
    const int threads = warpwise_threads(q, LEVEL_THREADS);
    const int64_t blocks =
        takes_waiting(q) ? min_of(divide_up(a->rows, threads), resident_blocks(q, threads)) : 1;
    TRY(gpu_launch(q, GPU_KERNEL("levels", "find_levels", a->type, a->wide), BLOCKS(blocks, threads), a->rows,
                   (int)s, a->base, a->offsets, a->columns, found, found + a->rows, lengths, gpu_counters(q),
                   gpu_fault_word(q), gpu_patience(q)));
    TRY(fetch_index(q, found, false, a->rows, levels));
    ++*levels;
    *row_levels = found;
    return PLAIT_OK;
}
