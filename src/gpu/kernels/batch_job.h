/* A batch_problem as the host and the kernels both see it. */
#ifndef BATCH_JOB_H
#define BATCH_JOB_H

enum { BATCH_THREADS = 128, TILE_COLS = 4 };

/* Its pointer travels apart, and is a list of addresses if it is `listed`. Then `stride` is an offset in
 * bytes.
 */
typedef struct batch_layout {
    int64_t down, across, stride;
    int32_t listed, conjugated;
} batch_layout;

typedef struct batch_job {
    int64_t count, rows, cols, depth;
    int64_t blocks;
    batch_layout a, b, c;
    /* A product: the tiles of a member, down and in all. */
    int64_t tiles_down, tiles;
    /* A solve: a block has `groups` of `lanes` threads. Each takes one of a member's `tiles` of `width`
     * columns. */
    int32_t groups, lanes, width, unit;
} batch_job;

/* A job in a table of several. Each factor is the bits of its real parts, and its place. */
typedef struct batch_entry {
    batch_job job;
    int64_t first_block;
    int64_t a, b, c;
    int64_t alpha[3], beta[3];
} batch_entry;

/* Scalars of shared memory for a triangle that is cut into this many bands of rows. A gap of 16 bytes keeps
 * neighbouring members in different banks. */
#define TRIANGLE_SIZE(bands, band_rows, gap) ((band_rows) * (band_rows) * (bands) * ((bands) + 1) / 2 + (gap))

#endif
