/* Makes the rows of a dense operand contiguous. Compiled per: type, isa. */
#include "cpu/kernels/spmm.h"

#include "cpu/kernels/tile_io.h"

/* Rows that are finished before the next are begun, so that the lines being filled stay in the first cache.
 */
enum { BAND = 128 };

/* Up to LANES contiguous columns of a multiple of LANES rows. */
ALWAYS_INLINE void pack_tiles(const scalar *from, int64_t across, int64_t rows, int64_t cols, scalar *to,
                              int64_t stride)
{
    for (int64_t i = 0; i < rows; i += LANES) {
        vec x[LANES];
        load_transposed(x, from + i, across, cols, LANES);
        store_lines(to + i * stride, stride, LANES, cols, x);
    }
}

/* Two columns, or three or four in rows of four. Compilers turn this into a few shuffles. */
ALWAYS_INLINE void interleave(const scalar *from, int64_t across, int64_t rows, int64_t cols,
                              scalar *restrict to, int stride)
{
    for (int64_t i = 0; i < rows; i++) {
        UNROLLED
        for (int j = 0; j < stride; j++)
            to[i * stride + j] = from[i + min_of(j, cols - 1) * across];
    }
}

static void pack_columns(const scalar *from, int64_t across, int64_t rows, int64_t cols, scalar *to,
                         int64_t stride)
{
    int64_t j = 0;
    if (stride == 2) {
        interleave(from, across, rows, cols, to, 2);
    } else if (stride == 4 && LANES > 4) {
        interleave(from, across, rows, cols, to, 4);
    } else {
        for (; j + LANES <= cols; j += LANES)
            pack_tiles(from + j * across, across, rows, LANES, to + j, stride);
        if (j < cols)
            pack_tiles(from + j * across, across, rows, cols - j, to + j, stride);
    }
}

static void pack(const plait_view *b, range rows, void *packed, int64_t stride)
{
    const int64_t down = b->row_stride, across = b->col_stride, cols = b->cols;
    for (int64_t first = rows.begin; first < rows.end; first += BAND) {
        const int64_t height = min_of(BAND, rows.end - first),
                      whole = down == 1 ? height - height % LANES : 0;
        const scalar *from = (const scalar *)b->data + first * down;
        scalar *to = (scalar *)packed + (first - rows.begin) * stride;
        pack_columns(from, across, whole, cols, to, stride);
        for (int64_t i = whole; i < height; i++) {
            int64_t j = 0;
            for (; across == 1 && j + LANES <= cols; j += LANES)
                vec_store(to + i * stride + j, vec_load(from + i * down + j));
            for (; j < cols; j++)
                to[i * stride + j] = from[i * down + j * across];
        }
    }
}

KERNEL_TABLE(spmm_pack_kernels) = {pack};
