/* Tiles between memory and registers: up to LANES lines, `pitch` apart, of up to LANES scalars. */
#ifndef CPU_KERNELS_TILE_IO_H
#define CPU_KERNELS_TILE_IO_H

#include "cpu/kernels/tiles.h"

/* x[j] gets element j of each line. What lies outside the tile is zero, and its memory is not touched. */
ALWAYS_INLINE void load_transposed(vec x[LANES], const scalar *from, int64_t pitch, int64_t lines,
                                   int64_t length)
{
    UNROLLED
    for (int i = 0; i < LANES; i++)
        x[i] = i < lines ? vec_load_some(from + i * pitch, length) : VEC_ZERO;
    vec_transpose(x);
}

ALWAYS_INLINE void store_lines(scalar *to, int64_t pitch, int64_t lines, int64_t length, const vec x[LANES])
{
    UNROLLED
    for (int i = 0; i < LANES; i++)
        if (i < lines)
            vec_store_some(to + i * pitch, x[i], length);
}

#endif
