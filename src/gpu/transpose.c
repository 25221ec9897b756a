/* Transposition on a GPU. */
#include "ops/transpose_in_place.h"

#include "gpu/kernels/transpose_sizes.h"
#include "gpu/level3.h"
#include "gpu/levels.h"
#include "gpu/sort.h"

enum { LINE_BYTES = 128, SECTOR_BYTES = 32 };

static divisor divisor_of(int64_t value)
{
    const int shift = 31 + bits_for(value - 1);
    return (divisor){(int32_t)value, (int32_t)(uint32_t)divide_up(INT64_C(1) << shift, value), shift};
}

static tile_shape shape_of(int64_t count, int64_t length, int64_t rows, int64_t cols)
{
    const int64_t down = divide_up(count, rows);
    return (tile_shape){down,
                        down * divide_up(length, cols),
                        (int32_t)rows,
                        (int32_t)cols,
                        divisor_of(min_of(cols, TRANSPOSE_THREADS)),
                        divisor_of(min_of(rows, TRANSPOSE_THREADS))};
}

/* The most elements, up to `room`, that keep all threads of the warps or of the block at work. */
static int64_t long_side(int64_t room)
{
    const int64_t unit = room >= TRANSPOSE_THREADS ? TRANSPOSE_THREADS : 32;
    return room / unit * unit;
}

/* A tile takes the whole short side of a thin matrix. */
static tile_shape tiles_for(plait_type type, int64_t count, int64_t length)
{
    const int64_t size = max_of(size_of(type), 1), room = TILE_ROOM(size), thin = room / 33;
    if (length <= min_of(thin, count))
        return shape_of(count, length, long_side(room / (length | 1)), length);
    if (count <= thin)
        return shape_of(count, length, count, long_side(room / count - 1));
    return shape_of(count, length, TILE_ROWS(size), TILE_COLS(size));
}

/* Tiles cut lines that are not aligned, and far from the cache each cut costs. Two large blocks on each
 * multiprocessor then do better than many small ones, with rows of tiles taking turns. */
static plait_status transpose_square(plait_queue *q, const transpose_problem *p)
{
    enum { ROOMY_BYTES = 40 << 10, LARGE_BYTES = 80 << 10, LARGE_THREADS = 768, BUNCH_BITS = 4 };
    const gpu_facts *facts = gpu_facts_of(q);
    const int size = (int)size_of(p->type);
    const bool large =
        facts->shared_bytes >= LARGE_BYTES && facts->max_threads >= LARGE_THREADS &&
        takes(q, "large_tiles",
              p->to_pitch * size % SECTOR_BYTES != 0 && p->lines * p->lines * size > 2 * facts->cache_bytes);
    const int usual = (size == 4 ? 64 : 32) / (facts->shared_bytes < ROOMY_BYTES ? 2 : 1);
    const int edge = !large      ? usual
                     : size == 4 ? 96
                     : size == 8 ? 64
                                 : 48,
              bunch_bits = large ? BUNCH_BITS : 0;
    tile_shape s = shape_of(p->lines, p->lines, edge, edge);
    s.count = round_up(s.down, 1 << bunch_bits) * (s.down / 2 + 1);
    gpu_grid grid = BLOCKS_UP_TO(s.count, large ? LARGE_THREADS : TRANSPOSE_THREADS);
    grid.shared_bytes = 2 * edge * (edge | 1) * size;
    return gpu_launch(q,
                      GPU_KERNEL("transpose_square", "transpose_square", p->type, false,
                                 moves_whole(q, p->type, p->to, p->to)),
                      grid, p->lines, BY_VALUE(s), bunch_bits, p->alpha, p->conjugated, p->to, p->to_pitch);
}

plait_status gpu_transpose(plait_queue *q, const transpose_problem *p)
{
    chose(q, "tiles", "");
    if (p->from == p->to)
        return transpose_square(q, p);
    const tile_shape s = tiles_for(p->type, p->lines, p->length);
    return gpu_launch(
        q,
        GPU_KERNEL("transpose", "transpose_tiles", p->type, false, moves_whole(q, p->type, p->from, p->to)),
        BLOCKS_UP_TO(s.count, TRANSPOSE_THREADS), p->lines, p->length, BY_VALUE(s), p->alpha, p->conjugated,
        p->from, p->from_pitch, p->to, p->to_pitch);
}

/* ---- In place ---- */

static bool takes_one_launch(plait_queue *q)
{
    return gpu_facts_of(q)->blocks_can_wait && takes(q, "one_launch", true);
}

plait_status gpu_change_pitch(plait_queue *q, const move *m)
{
    const int64_t room = TILE_ROOM(max_of(size_of(m->type), 1)), count = m->to.count, length = m->to.length;
    const int64_t across = divide_up(length, room - 1), cols = divide_up(length, across);
    const tile_shape s = shape_of(count, length, across > 1 ? 1 : room / (cols | 1), cols);
    const int64_t blocks = takes_one_launch(q) ? min_of(s.count, resident_blocks(q, TRANSPOSE_THREADS)) : 1;
    return gpu_launch(q, GPU_KERNEL("transpose_pitch", "change_pitch", m->type, false),
                      BLOCKS(blocks, TRANSPOSE_THREADS), count, length, BY_VALUE(s), s.count / s.down,
                      m->alpha, m->flags != 0, m->data, m->from.pitch, m->to.pitch, gpu_notepad(q),
                      gpu_counters(q), gpu_fault_word(q), gpu_patience(q));
}

static run_grid grid_of(const panel_cut *cut)
{
    run_grid g = {
        cut->wide->pitch,       cut->tall->pitch, cut->run, cut->left, 0, divisor_of(cut->wide->count),
        divisor_of(cut->panels)};
    for (int panel = 1; panel < cut->panels; panel++)
        g.rising |= (int64_t)(group_lead(cut, panel) >= 0) << panel;
    return g;
}

/* The spare marks count the tiles of each step. */
static plait_status move_panels(plait_queue *q, const move *m, const panel_cut *cut, run_grid g)
{
    _Static_assert((MOST_PANELS + 1) * sizeof(uint32_t) <= SPARE_MARKS, "each step has a counter");
    const tile_shape s =
        cut->to_wide ? tiles_for(m->type, g.run, g.lines.value) : tiles_for(m->type, g.lines.value, g.run);
    const int steps = g.panels.value + 1, together = takes_one_launch(q) ? steps : 1;
    for (int first = 0; first < steps; first += together)
        TRY(gpu_launch(q, GPU_KERNEL("transpose_panels", "move_panels", m->type, false, cut->to_wide),
                       BLOCKS_UP_TO(together * s.count, TRANSPOSE_THREADS), BY_VALUE(g), BY_VALUE(s), first,
                       together, m->alpha, m->flags != 0, m->data, cut->buffer, cut->end, cut->marks,
                       gpu_counters(q), gpu_fault_word(q), gpu_patience(q)));
    return PLAIT_OK;
}

static int64_t pieces_of(const move *m, const panel_cut *cut)
{
    _Static_assert((int)PIECE_BYTES == MARKED_BYTES, "each piece has a mark");
    return divide_up(cut->run * size_of(m->type), PIECE_BYTES);
}

static plait_status permute_runs(plait_queue *q, const move *m, const panel_cut *cut, run_grid g)
{
    const int64_t pieces = pieces_of(m, cut), items = (cut->panels + 1) * cut->wide->count * pieces;
    const int warp = gpu_facts_of(q)->warp, threads = warpwise_threads(q, TRANSPOSE_THREADS);
    const int64_t blocks = min_of(divide_up(items * warp, threads), resident_blocks(q, threads) * 3 / 4);
    return gpu_launch(q, GPU_KERNEL("transpose_runs", "permute_runs", m->type, false),
                      takes_one_launch(q) ? BLOCKS(max_of(blocks, 1), threads) : BLOCKS(pieces, warp),
                      BY_VALUE(g), cut->to_wide, pieces, m->data, cut->buffer, cut->end,
                      cut->marks + SPARE_MARKS);
}

/* Where the wide lines start on sectors, runs of whole cache lines or sectors are worth a few more panels. */
static int64_t run_for(const move *m)
{
    const range panels = {WORKSPACE_SHARE, MOST_PANELS + 1};
    const int64_t size = max_of(size_of(m->type), 1);
    int64_t run = 0;
    if (wide_side(m)->pitch * size % SECTOR_BYTES == 0)
        for (int bytes = LINE_BYTES; !run && bytes >= SECTOR_BYTES; bytes /= 4)
            run = fitting_run(m, panels, bytes / size);
    return run ? run : fitting_run(m, panels, 1);
}

plait_status gpu_by_panels(plait_queue *q, const move *m)
{
    panel_cut cut;
    TRY(cut_into_panels(q, m, run_for(m), &cut));
    const run_grid g = grid_of(&cut);
    const int64_t bytes = SPARE_MARKS + (cut.panels + 1) * cut.wide->count * pieces_of(m, &cut);
    const plait_view marks = plait_vector(cut.marks, PLAIT_FLOAT, divide_up(bytes, sizeof(float)), 1);
    TRY(scale_output(q, real_factor(0), &marks)); /* A kernel starts sooner than a driver's memset. */
    if (!cut.to_wide)
        TRY(permute_runs(q, m, &cut, g));
    TRY(move_panels(q, m, &cut, g));
    return cut.to_wide ? permute_runs(q, m, &cut, g) : PLAIT_OK;
}
