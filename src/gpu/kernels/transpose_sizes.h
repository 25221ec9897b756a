/* What the transposition kernels and their host agree on. */
#ifndef TRANSPOSE_SIZES_H
#define TRANSPOSE_SIZES_H

enum { TRANSPOSE_THREADS = 256, SQUARE_SIDE = 32, RUN_LANES = 32 };

/* A tile has 2^this elements of the given size: 16 KB at most, so that a multiprocessor holds several. */
#define TILE_BITS(size) ((size) == 16 ? 10 : 11)

/* What each thread moves of a run at a time. */
#define RUN_ELEMENTS(size) (32 / (int)(size))

#endif
