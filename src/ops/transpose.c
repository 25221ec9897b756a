/* Transposition in place, for every device.
 *
 * A rectangle is tall on one side of the call, with many short lines, and wide on the other. From tall to
 * wide:
 *
 * 1. Cut the tall matrix into panels of `run` lines. Each in turn is transposed into a buffer, and its runs
 * go to the next free slots of the wide matrix, in an order that overwrites no panel before it is read.
 * 2. Permute the slots along their cycles. Runs are long, so this moves memory at nearly full speed.
 *
 * Lines too few for a last panel wait in a second buffer. From wide to tall, the steps run backwards. Only
 * elements of the two matrices are ever written, whatever their pitches. */
#include "ops/transpose.h"

#include <string.h>

enum {
    SHARE = 20,                  /* Workspace is at most one part in this many, */
    CPU_SMALL_BYTES = 4 << 20,   /* except that a matrix up to this size is simply copied, */
    GPU_SMALL_BYTES = 16 << 20,  /* on a GPU because panels would be shorter than a launch. */
    CPU_PANEL_BYTES = 512 << 10, /* A panel stays in L2, */
    CPU_RUN_BYTES = 1024         /* unless its runs would be too short to stream. */
};

/* A matrix stored as `count` lines of `length` adjacent elements. */
typedef struct lines {
    int64_t count, length, pitch;
} lines;

typedef struct move {
    plait_type type;
    factor alpha;
    uint32_t flags; /* The source's. */
    char *data;
    lines from, to;
    run_grid grid;
} move;

/* The rows of a view on these lines, from line `first` and element `offset` on. */
static plait_view view_of(const move *m, const lines *l, int64_t first, int64_t offset, int64_t rows,
                          int64_t cols)
{
    plait_view v = plait_matrix(m->data + (first * l->pitch + offset) * size_of(m->type), m->type, rows, cols,
                                l->pitch, 1);
    v.flags = l == &m->from ? m->flags : 0;
    return v;
}

static plait_status copy_view(plait_queue *q, const plait_view *x, const plait_view *y)
{
    return assign(q, real_factor(1), x, y);
}

/* A matrix like `like` in workspace, packed in the same direction. */
static plait_status scratch_like(plait_queue *q, const plait_view *like, plait_view *v)
{
    const bool by_rows = like->col_stride == 1;
    *v = plait_matrix(NULL, like->type, like->rows, like->cols, by_rows ? like->cols : 1,
                      by_rows ? 1 : like->rows);
    return scratch(q, &v->data, like->rows * like->cols, size_of(like->type));
}

static plait_status through_copy(plait_queue *q, factor alpha, const plait_view *x, const plait_view *y)
{
    plait_view copy;
    TRY(scratch_like(q, y, &copy));
    TRY(assign(q, alpha, x, &copy));
    return copy_view(q, &copy, y);
}

/* ---- Waves: pieces that are each read whole and then written, and whose sources and targets both lie in
 * order of address. ---- */

typedef plait_status wave_step(plait_queue *q, const move *m, int64_t wave);

/* Whether a wave's target starts after its source, so that the wave before it may overwrite that source. */
typedef bool wave_test(const move *m, int64_t wave);

static plait_status run_waves(plait_queue *q, const move *m, int64_t count, wave_test *moves_up,
                              wave_step *step)
{
    for (int64_t begin = 0, end; begin < count; begin = end) {
        for (end = begin + 1; end < count && moves_up(m, end);)
            end++;
        for (int64_t wave = end - 1; wave >= begin; wave--)
            TRY(step(q, m, wave));
    }
    return PLAIT_OK;
}

/* ---- A new pitch, without transposition ---- */

static bool pitch_grows(const move *m, int64_t wave)
{
    (void)wave;
    return m->to.pitch > m->from.pitch;
}

static plait_status move_line(plait_queue *q, const move *m, int64_t line)
{
    const int64_t size = size_of(m->type);
    (void)q;
    memmove(m->data + line * m->to.pitch * size, m->data + line * m->from.pitch * size, m->to.length * size);
    return PLAIT_OK;
}

static plait_status move_lines(plait_queue *q, const move *m, int64_t wave)
{
    const int64_t first = wave * m->grid.run, count = min_of(m->grid.run, m->to.count - first);
    const plait_view x = view_of(m, &m->from, first, 0, count, m->to.length);
    const plait_view y = view_of(m, &m->to, first, 0, count, m->to.length);
    const plait_view buffer = plait_matrix(m->grid.buffer, m->type, count, y.cols, y.cols, 1);
    TRY(assign(q, m->alpha, &x, &buffer));
    return copy_view(q, &buffer, &y);
}

static plait_status change_pitch(plait_queue *q, move m)
{
    if (q->on_cpu) {
        const plait_view y = view_of(&m, &m.to, 0, 0, m.to.count, m.to.length);
        const plait_view x = plait_view_as(y, m.flags);
        TRY(run_waves(q, &m, m.to.count, pitch_grows, move_line));
        return m.flags || !is_known(m.alpha, 1) ? assign(q, m.alpha, &x, &y) : PLAIT_OK;
    }
    m.grid.run = max_of(1, m.to.count / SHARE);
    TRY(scratch(q, &m.grid.buffer, m.grid.run * m.to.length, size_of(m.type)));
    return run_waves(q, &m, divide_up(m.to.count, m.grid.run), pitch_grows, move_lines);
}

/* ---- Squares ---- */

static plait_status transpose_square(plait_queue *q, const move *m, int64_t side)
{
    const transpose_problem p = {m->type, m->alpha, m->flags,      side,         side,
                                 m->data, m->data,  m->from.pitch, m->from.pitch};
    return q->on_cpu ? cpu_transpose(q, &p) : gpu_transpose(q, &p);
}

/* At one pitch, what lies outside the common square moves to memory that the source does not use. */
static plait_status around_square(plait_queue *q, const move *m)
{
    const int64_t side = min_of(m->from.count, m->from.length),
                  rest = m->from.count + m->from.length - 2 * side;
    const bool tall = m->from.count > side;
    TRY(transpose_square(q, m, side));
    if (rest == 0)
        return PLAIT_OK;
    const plait_view x = plait_trans(tall ? view_of(m, &m->from, side, 0, rest, side)
                                          : view_of(m, &m->from, 0, side, side, rest));
    const plait_view y =
        tall ? view_of(m, &m->to, 0, side, side, rest) : view_of(m, &m->to, side, 0, rest, side);
    return assign(q, m->alpha, &x, &y);
}

static plait_status square_then_pitch(plait_queue *q, move m)
{
    TRY(transpose_square(q, &m, m.from.count));
    m.alpha = real_factor(1);
    m.flags = 0;
    return change_pitch(q, m);
}

/* x is y's own transpose, and has no unit stride. */
static plait_status swap_triangles(plait_queue *q, factor alpha, const plait_view *x, const plait_view *y)
{
    for (int64_t i = 1; i < y->rows; i++) {
        const plait_view row = plait_block(*y, i, 0, 1, i), column = plait_trans(plait_block(*y, 0, i, i, 1));
        TRY(map_views(q, MAP_SWAP, real_factor(1), &column, real_factor(0), &row));
    }
    const plait_view swapped = plait_view_as(*y, x->flags);
    return assign(q, alpha, &swapped, y);
}

/* ---- Rectangles ---- */

static bool starts_tall(const move *m)
{
    return m->from.count > m->from.length;
}

static bool panel_moves_up(const move *m, int64_t panel)
{
    const int64_t slot = slot_start(&m->grid, panel * m->grid.lines), line = panel * m->grid.run;
    return starts_tall(m) ? slot > line * m->from.pitch : line * m->to.pitch > slot;
}

static plait_status move_runs(plait_queue *q, const run_grid *g, int64_t panel, bool to_slots)
{
    return q->on_cpu ? cpu_move_runs(q, g, panel, to_slots) : gpu_move_runs(q, g, panel, to_slots);
}

static plait_status move_panel(plait_queue *q, const move *m, int64_t panel)
{
    const run_grid *g = &m->grid;
    const plait_view tall =
        view_of(m, starts_tall(m) ? &m->from : &m->to, panel * g->run, 0, g->run, g->lines);
    plait_view buffer = plait_matrix(g->buffer, m->type, g->run, g->lines, 1, g->run);
    if (starts_tall(m)) {
        TRY(assign(q, m->alpha, &tall, &buffer));
        return move_runs(q, g, panel, true);
    }
    buffer.flags = m->flags;
    TRY(move_runs(q, g, panel, false));
    return assign(q, m->alpha, &buffer, &tall);
}

static plait_status permute_runs(plait_queue *q, const run_grid *g, int64_t width)
{
    TRY(move_runs(q, g, 0, false));
    return q->on_cpu ? cpu_permute_runs(q, g, width) : gpu_permute_runs(q, g, width);
}

/* The longest run whose buffers and marks, each rounded up to an alignment, keep to their share. */
static int64_t run_length(const plait_queue *q, const lines *wide, int64_t size)
{
    enum { ALIGNMENTS = 1024 };
    const int64_t room = wide->length * size / SHARE - divide_up(ALIGNMENTS, wide->count);
    const int64_t cached = max_of(CPU_PANEL_BYTES / wide->count, CPU_RUN_BYTES);
    int64_t panels = q->on_cpu ? max_of(SHARE, wide->length * size / cached) : SHARE;
    for (; panels < wide->length; panels++) {
        const int64_t run = wide->length / panels;
        if ((run + wide->length % run) * size + wide->length / run * MARK_BYTES <= room)
            return run;
    }
    return divide_up(wide->length, SHARE); /* The matrix is tiny. */
}

static plait_status by_panels(plait_queue *q, move m)
{
    const bool tall_first = starts_tall(&m);
    const lines *tall = tall_first ? &m.from : &m.to, *wide = tall_first ? &m.to : &m.from;
    const int64_t run = run_length(q, wide, size_of(m.type)), left = wide->length % run,
                  cut = wide->length - left;
    const plait_view tall_end = view_of(&m, tall, cut, 0, left, wide->count);
    const plait_view wide_end = plait_trans(view_of(&m, wide, 0, cut, wide->count, left));
    const plait_view *source_end = tall_first ? &tall_end : &wide_end,
                     *target_end = tall_first ? &wide_end : &tall_end;
    plait_view end;
    m.grid = (run_grid){m.type, m.data, NULL, wide->count, wide->pitch, cut / run, run, NULL};
    TRY(scratch(q, &m.grid.buffer, run * wide->count, size_of(m.type)));
    TRY(scratch(q, &m.grid.marks, m.grid.panels * wide->count + 1, MARK_BYTES));
    TRY(scratch_like(q, target_end, &end));

    TRY(assign(q, m.alpha, source_end, &end));
    if (!tall_first)
        TRY(permute_runs(q, &m.grid, m.grid.lines));
    TRY(run_waves(q, &m, m.grid.panels, panel_moves_up, move_panel));
    if (tall_first)
        TRY(permute_runs(q, &m.grid, m.grid.panels));
    return copy_view(q, &end, target_end);
}

/* ---- The choice ---- */

/* False unless the view lies in lines, in rising order. A vector's elements are its lines. */
static bool as_lines(const plait_view *v, lines *l, bool *by_rows)
{
    *by_rows = v->cols == 1 || (v->rows > 1 && v->col_stride == 1);
    *l = *by_rows ? (lines){v->rows, v->cols, v->row_stride} : (lines){v->cols, v->rows, v->col_stride};
    return l->pitch >= l->length && (l->length == 1 || *by_rows || v->row_stride == 1);
}

static plait_status served_by(plait_queue *q, const char *method, const char *why, plait_status status)
{
    chose(q, method, why);
    return status;
}

plait_status assign_in_place(plait_queue *q, factor alpha, const plait_view *x, const plait_view *y)
{
    if ((y->rows == 1 || x->row_stride == y->row_stride) && (y->cols == 1 || x->col_stride == y->col_stride))
        return assign(q, alpha, x, y);
    move m = {.type = y->type, .alpha = alpha, .flags = x->flags, .data = y->data};
    bool from_rows = false, to_rows = false;
    const bool lined = as_lines(x, &m.from, &from_rows) && as_lines(y, &m.to, &to_rows);
    const bool crossed = lined && from_rows != to_rows, square = y->rows == y->cols;
    const bool small = y->rows * y->cols * size_of(m.type) <= (q->on_cpu ? CPU_SMALL_BYTES : GPU_SMALL_BYTES);
    if (crossed && m.from.pitch == m.to.pitch && takes(q, "square", true))
        return served_by(q, "square", "the leading dimension stays", around_square(q, &m));
    if (crossed && square && takes(q, "square", q->on_cpu || !small))
        return served_by(q, "square", "then its lines move", square_then_pitch(q, m));
    if (crossed && !square && takes(q, "panels", !small))
        return served_by(q, "panels", "the rectangle is large", by_panels(q, m));
    if (lined && !crossed && takes(q, "shifted", q->on_cpu || !small))
        return served_by(q, "shifted", "only the leading dimension changes", change_pitch(q, m));
    if (!lined && square && x->row_stride == y->col_stride && x->col_stride == y->row_stride &&
        takes(q, "swapped", true))
        return served_by(q, "swapped", "the square has no unit stride", swap_triangles(q, alpha, x, y));
    return served_by(q, "copied", lined ? "the matrix is small" : "its strides are unusual",
                     through_copy(q, alpha, x, y));
}
