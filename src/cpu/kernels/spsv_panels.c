/* Substitution for a panel of right sides, in the order of a schedule.
 * Compiled per: type, isa. */
#include "cpu/kernels/spsv_cursor.h"
#include "cpu/kernels/tiles.h"

/* ---- Between views and panels. Rows move as vectors, and columns as squares that are transposed. ---- */

static void load(const cells *to, factor alpha, const plait_view *b, bool conjugate, range rows)
{
    const bool flip = IS_COMPLEX && (conjugate != ((b->flags & PLAIT_CONJUGATED) != 0));
    const scalar scale = conj_if(conjugate, scalar_of(alpha)), *from = b->data;
    const int64_t pitch = to->pitch, down = b->row_stride, across = b->col_stride, width = b->cols;
    scalar *x = to->data;
    int64_t i = rows.begin;
    if (from == x && !flip && is_one(scale))
        return;
    for (; across == 1 && i < rows.end; i++)
        for (int64_t c = 0; c < PANEL_WIDTH; c += LANES) {
            const vec v =
                c < width ? vec_load_first(from + i * down + c, min_of(width - c, LANES)) : VEC_ZERO;
            vec_store(x + i * pitch + c, vec_scaled(scale, vec_conj_if(flip, v)));
        }
    for (; down == 1 && i + LANES <= rows.end; i += LANES)
        for (int64_t c = 0; c < PANEL_WIDTH; c += LANES) {
            vec square[LANES];
            UNROLLED
            for (int k = 0; k < LANES; k++)
                square[k] = c + k < width ? vec_load(from + i + (c + k) * across) : VEC_ZERO;
            vec_transpose(square);
            UNROLLED
            for (int k = 0; k < LANES; k++)
                vec_store(x + (i + k) * pitch + c, vec_scaled(scale, vec_conj_if(flip, square[k])));
        }
    for (; i < rows.end; i++)
        for (int64_t c = 0; c < PANEL_WIDTH; c++)
            x[i * pitch + c] = c < width ? scaled(scale, conj_if(flip, from[i * down + c * across])) : ZERO;
}

static void store(const plait_view *x, const cells *from, bool conjugate, range rows)
{
    const int64_t pitch = from->pitch, down = x->row_stride, across = x->col_stride, width = x->cols;
    const scalar *solved = from->data;
    scalar *to = x->data;
    int64_t i = rows.begin;
    for (; across == 1 && i < rows.end; i++)
        for (int64_t c = 0; c < width; c += LANES)
            vec_store_first(to + i * down + c, vec_conj_if(conjugate, vec_load(solved + i * pitch + c)),
                            min_of(width - c, LANES));
    for (; down == 1 && i + LANES <= rows.end; i += LANES)
        for (int64_t c = 0; c < width; c += LANES) {
            vec square[LANES];
            UNROLLED
            for (int k = 0; k < LANES; k++)
                square[k] = vec_conj_if(conjugate, vec_load(solved + (i + k) * pitch + c));
            vec_transpose(square);
            UNROLLED
            for (int k = 0; k < LANES; k++)
                if (c + k < width)
                    vec_store(to + i + (c + k) * across, square[k]);
        }
    for (; i < rows.end; i++)
        for (int64_t c = 0; c < width; c++)
            to[i * down + c * across] = conj_if(conjugate, solved[i * pitch + c]);
}

/* ---- Substitution ---- */

/* Each entry costs a cache line of x, which in a large triangle may have to come from memory. */
ALWAYS_INLINE void ask_for_cell(const cursor *c, reading how, int64_t k)
{
    if (how == COPIED_AHEAD || (how == LIVE && c->is_large))
        __builtin_prefetch(c->x + c->columns[k + LOOKAHEAD - 1] * c->pitch);
}

ALWAYS_INLINE panel less_span(cursor *c, reading how, panel sum)
{
    const int64_t width = c->span_width;
    ask_for_entries(c, how);
    const scalar *cell = c->x + c->columns[0] * c->pitch;
    for (int k = 0; k < width; k++, cell += c->pitch)
        sum = panel_mul_sub(value_ahead(c, how, k), load_panel(cell), sum);
    pass_entries(c, how, width, 1);
    return sum;
}

ALWAYS_INLINE panel less_single(const cursor *c, reading how, int64_t k, panel sum)
{
    ask_for_cell(c, how, k);
    return panel_mul_sub(value_ahead(c, how, k), load_panel(c->x + c->columns[k] * c->pitch), sum);
}

ALWAYS_INLINE panel finish_row(cursor *c, reading how, scalar *cell, panel sum)
{
    ask_for_rows(c, how);
    if (!c->unit && how == LIVE) {
        store_quotients(cell, sum, live_pivot(c));
        sum = load_panel(cell);
    } else {
        sum = c->unit ? sum : panel_mul(*c->reciprocal, sum);
        store_panel(cell, sum);
    }
    pass_row(c, how);
    return sum;
}

/* The rows of a bundle take turns, so that each sum has time to arrive. */
ALWAYS_INLINE void solve_bundle(cursor *c, reading how, uint32_t singles, run_kind kind, int64_t height,
                                int64_t step)
{
    const int64_t next = step * c->pitch, shift = kind == NODES ? 0 : c->pitch;
    scalar *first = c->x + *c->row * c->pitch;
    panel sums[MOST_LANES];
    UNROLLED
    for (int lane = 0; lane < MOST_LANES; lane++)
        sums[lane] = (panel){0};
    for (; singles > 0; singles--) {
        const scalar *cell = c->x + c->columns[0] * c->pitch;
        ask_for_entries(c, how);
        UNROLLED
        for (int lane = 0; lane < MOST_LANES; lane++)
            if (lane < 2 || lane < height)
                sums[lane] =
                    panel_mul_sub(value_ahead(c, how, lane), load_panel(cell + lane * shift), sums[lane]);
        pass_entries(c, how, height, 1);
    }
    panel solved = kind == CHAINED_LINES ? load_panel(first - next) : (panel){0};
    UNROLLED
    for (int r = 0; r < MOST_LANES; r++) {
        if (r >= 2 && r >= height)
            break;
        panel sum =
            panel_add(load_panel(first + r * next), sums[kind == NODES || step > 0 ? r : height - 1 - r]);
        for (int n = kind == NODES ? 0 : r - (kind == CHAINED_LINES); n < r; n++) {
            sum = panel_mul_sub(value_ahead(c, how, 0), n == r - 1 ? solved : load_panel(first + n * next),
                                sum);
            pass_entries(c, how, 1, 0);
        }
        solved = finish_row(c, how, first + r * next, sum);
    }
}

ALWAYS_INLINE void solve_bundles(cursor *c, reading how, const int32_t *end, row_run run)
{
    const int64_t step = c->schedule->step;
    const bool is_line = PANEL_VECS <= 2 && run.kind == CHAINED_LINES && run.height == MOST_LANES;
    while (how != LIVE && is_line && step > 0 && c->row < end)
        solve_bundle(c, how, run.singles, CHAINED_LINES, MOST_LANES, 1);
    while (how != LIVE && run.kind == NODES && run.height == 3 && c->row < end)
        solve_bundle(c, how, run.singles, NODES, 3, step);
    while (c->row < end)
        solve_bundle(c, how, run.singles, run.kind, run.height, step);
}

/* Each span, and each four entries of a long row, are summed apart, so that the row's sum is no bottleneck.
 */
ALWAYS_INLINE void solve_run(cursor *c, reading how, const row_run *given)
{
    enum { TURN = 8 };
    const row_run run = *given;
    const int32_t *end = c->row + run.rows;
    if (run.kind >= NODES)
        solve_bundles(c, how, end, run);
    while (c->row < end) {
        scalar *cell = c->x + *c->row * c->pitch;
        panel sum = load_panel(cell);
        ask_for_entries(c, how);
        for (uint32_t n = run.spans; n > 0; n--)
            sum = panel_add(sum, less_span(c, how, (panel){0}));
        uint32_t left = has_widths(run) ? *c->widths++ : run.singles;
        for (; left > TURN; left -= 4) {
            panel part = {0};
            ask_for_entries(c, how);
            UNROLLED
            for (int k = 0; k < 4; k++)
                part = less_single(c, how, k, part);
            pass_entries(c, how, 4, 4);
            sum = panel_add(sum, part);
        }
        UNROLLED
        for (uint32_t k = 0; k < TURN; k++) {
            if (k >= left)
                break;
            sum = less_single(c, how, k, sum);
        }
        pass_entries(c, how, left, left);
        finish_row(c, how, cell, sum);
    }
}

KERNEL_TABLE(spsv_panel_kernels) = {load, store, solve_stage};
