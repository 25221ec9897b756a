/* Transposition on a GPU. */
#include "ops/transpose.h"

#include "gpu/gpu.h"
#include "gpu/kernels/transpose_sizes.h"
#include "gpu/sort.h"

static plait_status transpose_square(plait_queue *q, const transpose_problem *p)
{
    const int64_t tiles = divide_up(p->lines, SQUARE_SIDE(size_of(p->type)));
    return gpu_launch(q, GPU_KERNEL("transpose", "transpose_square", p->type, false),
                      BLOCKS_UP_TO(tiles * (tiles / 2 + 1), TRANSPOSE_THREADS), p->lines, p->alpha,
                      p->conjugated, p->to, p->to_pitch);
}

plait_status gpu_transpose(plait_queue *q, const transpose_problem *p)
{
    chose(q, "tiles", "");
    if (p->from == p->to)
        return transpose_square(q, p);
    /* A tile is nearly square, unless the matrix is thinner than that. */
    const int bits = TILE_BITS(size_of(p->type));
    const int length_bits =
        (int)max_of(min_of(bits_for(p->length - 1), bits / 2), bits - max_of(bits_for(p->lines - 1), 1));
    const int64_t across = divide_up(p->length, 1 << length_bits),
                  down = divide_up(p->lines, 1 << (bits - length_bits));
    return gpu_launch(q,
                      GPU_KERNEL("transpose", length_bits == bits / 2 ? "transpose_tiles" : "transpose_thin",
                                 p->type, false),
                      BLOCKS_UP_TO(across * down, TRANSPOSE_THREADS), p->lines, p->length, length_bits, down,
                      across * down, p->alpha, p->conjugated, p->from, p->from_pitch, p->to, p->to_pitch);
}

/* Pieces of a run, each of which one group of threads moves. */
static int64_t pieces_of(const run_grid *g)
{
    return divide_up(g->run, RUN_LANES * RUN_ELEMENTS(size_of(g->type)));
}

plait_status gpu_move_runs(plait_queue *q, const run_grid *g, int64_t panel, bool to_slots)
{
    return gpu_launch(q, GPU_KERNEL("transpose_runs", "move_runs", g->type, false),
                      THREADS_FOR(g->lines * pieces_of(g) * RUN_LANES, TRANSPOSE_THREADS), g->lines,
                      g->panels, g->pitch, g->run, pieces_of(g), g->data, g->buffer, panel, to_slots);
}

/* Blocks are small, since one long chain holds up all of its block. */
plait_status gpu_permute_runs(plait_queue *q, const run_grid *g, int64_t width)
{
    const int64_t threads =
        max_of(2 * g->lines * pieces_of(g) * RUN_LANES, resident_blocks(q, RUN_THREADS) * RUN_THREADS);
    TRY(set_bytes(q, g->marks, 0, sizeof(uint32_t)));
    TRY(gpu_launch(q, GPU_KERNEL("transpose_runs", "find_leaders", g->type, false),
                   THREADS_FOR(g->lines * g->panels, TRANSPOSE_THREADS), g->lines, g->panels, width,
                   g->marks));
    return gpu_launch(q, GPU_KERNEL("transpose_runs", "permute_runs", g->type, false),
                      THREADS_FOR(threads, RUN_THREADS), g->lines, g->panels, g->pitch, g->run, pieces_of(g),
                      g->data, g->buffer, width, g->marks);
}
