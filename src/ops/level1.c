#include "ops/level1.h"

#include <stdlib.h>

#include "ops/transpose.h"

/* What is left of y = alpha x + beta y where the host knows alpha to be zero. False if that is nothing. */
static bool drop_zero_term(map_problem *p)
{
    if (p->kind != MAP_AXPBY || !is_known(p->alpha, 0))
        return true;
    p->x = p->y;
    p->x_step = p->y_step;
    if (!p->beta.place) {
        p->kind = is_known(p->beta, 0) ? MAP_FILL : MAP_SCALE;
        p->alpha = p->kind == MAP_FILL ? real_factor(0) : p->beta;
    }
    return !is_known(p->beta, 1);
}

/* Whether y = alpha x for an x whose elements are adjacent across y's lines, not along them. */
static bool is_transposition(const map_problem *p)
{
    return (p->kind == MAP_COPY || (p->kind == MAP_AXPBY && is_known(p->beta, 0))) && p->lines > 1 &&
           p->y.stride == 1 && p->x_step == 1 && p->x.stride != 1;
}

static plait_status transpose_lines(plait_queue *q, const map_problem *p)
{
    const transpose_problem t = {.type = p->type,
                                 .alpha = p->kind == MAP_COPY ? real_factor(1) : p->alpha,
                                 .conjugated = p->x.conjugated,
                                 .lines = p->y.length,
                                 .length = p->lines,
                                 .from = p->x.data,
                                 .to = p->y.data,
                                 .from_pitch = p->x.stride,
                                 .to_pitch = p->y_step};
    return q->on_cpu ? cpu_transpose(q, &t) : gpu_transpose(q, &t);
}

plait_status map_views(plait_queue *q, map_kind kind, factor alpha, const plait_view *x, factor beta,
                       const plait_view *y)
{
    if (y->rows == 0 || y->cols == 0)
        return PLAIT_OK;
    const bool down = y->cols == 1 || (y->rows > 1 && llabs(y->row_stride) <= llabs(y->col_stride));
    const int64_t length = down ? y->rows : y->cols;
    map_problem p = {
        .kind = kind,
        .type = y->type,
        .alpha = alpha,
        .beta = beta,
        .x = {x->data, length, down ? x->row_stride : x->col_stride, x->flags & PLAIT_CONJUGATED},
        .y = {y->data, length, down ? y->row_stride : y->col_stride, false},
        .lines = down ? y->cols : y->rows,
        .x_step = down ? x->col_stride : x->row_stride,
        .y_step = down ? y->col_stride : y->row_stride,
    };
    if (!drop_zero_term(&p))
        return PLAIT_OK;
    if (is_transposition(&p))
        return transpose_lines(q, &p);
    if (p.lines > 1 && p.x_step == length * p.x.stride && p.y_step == length * p.y.stride) {
        p.x.length = p.y.length = length * p.lines;
        p.lines = 1;
    }
    return q->on_cpu ? cpu_map(q, &p) : gpu_map(q, &p);
}
