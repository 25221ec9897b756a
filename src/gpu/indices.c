#include "gpu/indices.h"

plait_status gpu_copy_indices(plait_queue *q, index_array from, index_array to, int64_t count)
{
    return gpu_launch(q, PLAIN_KERNEL("indices", "copy_indices"), grid_over(q, count), INDICES(from),
                      INDICES(to), count);
}

plait_status gpu_mark_rows(plait_queue *q, index_array offsets, int64_t rows, int64_t count, void *marks)
{
    return gpu_launch(q, PLAIN_KERNEL("indices", "mark_rows"), grid_over(q, rows), INDICES(offsets), rows,
                      count, marks);
}

/* Marks repay their launch once the device is full. */
plait_status gpu_expand_offsets(plait_queue *q, index_array offsets, int64_t rows, index_array to,
                                int64_t count)
{
    void *marks = NULL;
    if (count > resident_blocks(q, INDEX_THREADS) * INDEX_THREADS) {
        TRY(alloc_marks(q, &marks, count, offsets.wide));
        TRY(gpu_mark_rows(q, offsets, rows, count, marks));
    }
    return gpu_launch(q, PLAIN_KERNEL("indices", "expand_offsets"), grid_over(q, count), INDICES(offsets),
                      rows, marks, INDICES(to), count);
}

plait_status gpu_compress_if(plait_queue *q, const uint32_t *gate, index_array from, int64_t count,
                             index_array offsets, int64_t rows)
{
    return gpu_launch(q, PLAIN_KERNEL("indices", "compress_indices"), grid_over(q, rows + 1), gate,
                      INDICES(from), count, INDICES(offsets), rows);
}

plait_status gpu_compress_indices(plait_queue *q, index_array from, int64_t count, index_array offsets,
                                  int64_t rows)
{
    return gpu_compress_if(q, NULL, from, count, offsets, rows);
}

plait_status gpu_permute(plait_queue *q, const permutation *p)
{
    const int word_size = p->size == 1 ? 1 : word_size_for(p->size, p->from, p->to);
    const int64_t words = p->size / word_size;
    return gpu_launch(q, PLAIN_KERNEL("indices", "permute"), grid_over(q, p->count * words),
                      INDICES(p->order), p->count, words, word_size, p->from, p->to, p->scatters);
}
