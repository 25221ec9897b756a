/* Makes the rows of a dense operand contiguous. Compiled per: type, isa. */
#include "cpu/kernels/spmm.h"

#include "cpu/kernels/tiles.h"

/* Rows that are finished before the next are begun, so that the lines being filled stay in the first cache.
 */
enum { BAND = 128 };

/* Up to LANES contiguous columns of a multiple of LANES rows. */
ALWAYS_INLINE void pack_tiles(const scalar *from, int64_t across, int64_t rows, int64_t cols, scalar *to,
                              int64_t stride)
{
    for (int64_t i = 0; i < rows; i += LANES) {
        vec x[LANES];
        UNROLLED
        for (int r = 0; r < LANES; r++)
            x[r] = r < cols ? vec_load(from + i + r * across) : VEC_ZERO;
        vec_transpose(x);
        UNROLLED
        for (int r = 0; r < LANES; r++)
            vec_store_some(to + (i + r) * stride, x[r], cols);
    }
}

static void pack(const plait_view *b, range rows, void *packed, int64_t stride)
{
    const int64_t down = b->row_stride, across = b->col_stride;
    for (int64_t first = rows.begin; first < rows.end; first += BAND) {
        const int64_t height = min_of(BAND, rows.end - first),
                      whole = down == 1 ? height - height % LANES : 0;
        const scalar *from = (const scalar *)b->data + first * down;
        scalar *to = (scalar *)packed + (first - rows.begin) * stride;
        int64_t j = 0;
        for (; j + LANES <= b->cols; j += LANES)
            pack_tiles(from + j * across, across, whole, LANES, to + j, stride);
        if (j < b->cols)
            pack_tiles(from + j * across, across, whole, b->cols - j, to + j, stride);
        for (int64_t i = whole; i < height; i++)
            for (j = 0; j < b->cols; j++)
                to[i * stride + j] = from[i * down + j * across];
    }
}

KERNEL_TABLE(spmm_pack_kernels) = {pack};
