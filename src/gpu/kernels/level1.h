/* What the level 1 kernels and their host agree on. */
#ifndef GPU_KERNELS_LEVEL1_H
#define GPU_KERNELS_LEVEL1_H

enum {
    LEVEL1_THREADS = 256,
    /* Loads that a thread issues before it uses the first. With fewer, memory is not kept busy. */
    MAP_ELEMENTS = 4,
    REDUCE_LOADS = 4,
    REDUCE_BLOCKS_PER_UNIT = 4,
    PARTIAL_WORDS = 6 /* The most in a block's result: three doubles. */
};

/* map_kind, which kernels cannot include. */
enum { STEP_AXPBY, STEP_SCALE, STEP_DIVIDE, STEP_FILL, STEP_COPY, STEP_SWAP };

/* A tile has 2^width_bits elements from each of as many lines as fill a block. */
typedef struct map_shape {
    int64_t length, lines, x_stride, y_stride, x_step, y_step;
    int64_t width_bits, tiles_across, tiles;
} map_shape;

typedef struct reduce_shape {
    int64_t length, x_stride, y_stride;
    int32_t head;  /* Elements before both vectors are aligned for packs; -1 if they never are. */
    int32_t stage; /* See below. */
    int32_t parts; /* Blocks in the first stage. */
    int32_t x_conjugated, y_conjugated;
    int32_t wide_result;
} reduce_shape;

/* Where blocks cannot see each other's results, the second stage is a launch of its own. */
enum { BOTH_STAGES, FIRST_STAGE, SECOND_STAGE };

#endif
