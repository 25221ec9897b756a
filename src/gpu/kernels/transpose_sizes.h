/* What the transposition kernels and their host agree on. */
#ifndef TRANSPOSE_SIZES_H
#define TRANSPOSE_SIZES_H

enum { TRANSPOSE_THREADS = 256, RUN_LANES = 32, RUN_THREADS = 64 };

/* A tile has 2^this elements of the given size: 16 KB at most, so that a multiprocessor holds several. */
#define TILE_BITS(size) ((size) == 16 ? 10 : 11)

/* Likewise, two square tiles of this side. */
#define SQUARE_SIDE(size) ((size) == 16 ? 16 : 32)

/* What each thread moves of a run at a time. */
#define RUN_ELEMENTS(size) ((size) == 4 ? 8 : (size) == 8 ? 4 : 2)

#endif
