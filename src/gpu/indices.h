/* How index arrays and items reach kernels. kernels/index_arrays.h is the other half. */
#ifndef GPU_INDICES_H
#define GPU_INDICES_H

#include "gpu/gpu.h"
#include "gpu/kernels/index_kinds.h"
#include "ops/indices.h"

static inline int kind_of_array(index_array a)
{
    return (a.wide ? WIDE_KIND : 0) | (a.base ? ONE_BASED_KIND : 0);
}

/* An index_array as two arguments of gpu_launch. */
#define INDICES(a) (a).data, kind_of_array(a)

/* A kernel of a file that is compiled only once. */
#define PLAIN_KERNEL(file, name) GPU_KERNEL(file, name, PLAIT_NO_TYPE, false)

/* A grid whose threads stride over about INDEX_ITEMS elements each, once there are enough to fill the device.
 */
static inline gpu_grid grid_over(const plait_queue *q, int64_t count)
{
    const int64_t blocks = divide_up(count, INDEX_THREADS);
    return BLOCKS_UP_TO(min_of(blocks, max_of(resident_blocks(q, INDEX_THREADS), blocks / INDEX_ITEMS)),
                        INDEX_THREADS);
}

/* The widest word, of 4 or 8 bytes, that can move these items. */
static inline int word_size_for(int64_t item_size, const void *from, const void *to)
{
    return ((uintptr_t)item_size | (uintptr_t)from | (uintptr_t)to) % 8 == 0 ? 8 : 4;
}

/* Workspace for the marks that narrow the search for the rows of `count` positions. */
static inline plait_status alloc_marks(plait_queue *q, void **marks, int64_t count, bool wide)
{
    return scratch(q, marks, divide_up(count, ROW_MARK_STEP) + 1, index_size(wide));
}

plait_status gpu_mark_rows(plait_queue *q, index_array offsets, int64_t rows, int64_t count, void *marks);

/* gpu_compress_indices, unless *gate is zero when it runs. */
plait_status gpu_compress_if(plait_queue *q, const uint32_t *gate, index_array from, int64_t count,
                             index_array offsets, int64_t rows);

#endif
