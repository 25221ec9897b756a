/* Level 1 on a GPU. */
#include "ops/level1.h"

#include "gpu/gpu.h"
#include "gpu/kernels/level1.h"

enum { PACK_BYTES = 16 };

_Static_assert((int)STEP_AXPBY == MAP_AXPBY && (int)STEP_SCALE == MAP_SCALE &&
                   (int)STEP_DIVIDE == MAP_DIVIDE && (int)STEP_FILL == MAP_FILL &&
                   (int)STEP_COPY == MAP_COPY && (int)STEP_SWAP == MAP_SWAP,
               "kernels number the maps alike");

/* Never zero, unlike size_of an unknown type. */
static int64_t element_bytes(plait_type type)
{
    return is_floating(type) ? size_of(type) : 1;
}

/* The number of elements before both vectors are aligned for packs, or -1 if they never are. */
static int head_of(const vector *x, const vector *y, int64_t size)
{
    const int64_t gap = (int64_t)(-(uintptr_t)x->data % PACK_BYTES);
    if (x->stride != 1 || y->stride != 1 || ((uintptr_t)x->data - (uintptr_t)y->data) % PACK_BYTES ||
        gap % size)
        return -1;
    return (int)min_of(gap / size, x->length);
}

static map_shape tiled(const map_problem *p)
{
    const int64_t tile = LEVEL1_THREADS * MAP_ELEMENTS;
    map_shape s = {p->y.length, p->lines, p->x.stride, p->y.stride, p->x_step, p->y_step, 0, 0, 0};
    while ((1 << s.width_bits) < min_of(s.length, tile))
        s.width_bits++;
    s.tiles_across = divide_up(s.length, 1 << s.width_bits);
    s.tiles = s.tiles_across * divide_up(s.lines, tile >> s.width_bits);
    return s;
}

plait_status gpu_map(plait_queue *q, const map_problem *p)
{
    const int64_t size = element_bytes(p->type);
    const int head = p->lines == 1 ? head_of(&p->x, &p->y, size) : -1;
    const gpu_kernel packed = GPU_KERNEL("map", "map_packed", p->type, false, p->kind == MAP_DIVIDE);
    /* A rehearsal does not know the operands' alignment, so it goes through both. */
    if (head >= 0 || q->rehearsing) {
        chose(q, "packed", "unit strides, aligned alike");
        const int64_t blocks = divide_up(p->y.length, LEVEL1_THREADS * PACK_BYTES / size);
        TRY(gpu_launch(q, packed, BLOCKS_UP_TO(blocks, LEVEL1_THREADS), p->kind, p->alpha, p->beta,
                       p->x.conjugated, p->x.data, p->y.data, p->y.length, head));
        if (!q->rehearsing)
            return PLAIT_OK;
    }
    chose(q, "strided", "");
    const map_shape s = tiled(p);
    return gpu_launch(q, GPU_KERNEL("map", "map_strided", p->type, false, p->kind == MAP_DIVIDE),
                      BLOCKS_UP_TO(s.tiles, LEVEL1_THREADS), p->kind, p->alpha, p->beta, p->x.conjugated,
                      p->x.data, p->y.data, BY_VALUE(s));
}

/* One block serves up to two tiles, which is quicker than joining blocks. Beyond that, the blocks that fit
 * the device at once get equal numbers of tiles. */
static int reduction_blocks(const plait_queue *q, int64_t length, int64_t per_load)
{
    const int64_t tiles = divide_up(length, LEVEL1_THREADS * REDUCE_LOADS * per_load);
    const int64_t most =
        min_of(gpu_facts_of(q)->units * REDUCE_BLOCKS_PER_UNIT, NOTEPAD_WORDS / PARTIAL_WORDS);
    return tiles <= 2 ? 1 : (int)divide_up(tiles, divide_up(tiles, most));
}

static plait_status launch_stage(plait_queue *q, const reduce_problem *p, reduce_shape s, int stage)
{
    s.stage = stage;
    return gpu_launch(q, GPU_KERNEL("reduce", "reduce", p->type, false, p->kind),
                      BLOCKS(stage == SECOND_STAGE ? 1 : s.parts, LEVEL1_THREADS), BY_VALUE(s), p->x.data,
                      p->y.data, gpu_notepad(q), gpu_counters(q), p->result_on_host ? NULL : p->result,
                      p->result_on_host ? gpu_mailbox(q) : NULL);
}

plait_status gpu_reduce(plait_queue *q, const reduce_problem *p)
{
    if (p->result_on_host && is_capturing(q))
        return fail(PLAIT_UNSUPPORTED,
                    "result is on the host, which cannot wait while a graph is being captured");
    const int64_t size = element_bytes(p->type);
    reduce_shape s = {.length = p->x.length,
                      .x_stride = p->x.stride,
                      .y_stride = p->y.stride,
                      .head = head_of(&p->x, &p->y, size),
                      .x_conjugated = p->x.conjugated,
                      .y_conjugated = p->y.conjugated,
                      .wide_result = p->result_type == PLAIT_INT64};
    s.parts = reduction_blocks(q, s.length, s.head < 0 ? 1 : PACK_BYTES / size);
    if (s.parts == 1 || (gpu_facts_of(q)->blocks_can_wait && takes(q, "one_launch", true))) {
        chose(q, "one_launch", "");
        TRY(launch_stage(q, p, s, BOTH_STAGES));
    } else {
        chose(q, "two_launches", "");
        TRY(launch_stage(q, p, s, FIRST_STAGE));
        TRY(launch_stage(q, p, s, SECOND_STAGE));
    }
    return p->result_on_host ? gpu_collect(q, p->result, (size_t)size_of(p->result_type)) : PLAIT_OK;
}
