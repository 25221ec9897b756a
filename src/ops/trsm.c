/* Triangular solves and products on top of gemm. With a lower triangle cut in halves,
 *
 *     [a11    ] [x1]   [b1]       x1 = inverse(a11) b1,
 *     [a21 a22] [x2] = [b2]       x2 = inverse(a22) (b2 - a21 x1).
 *
 * No block is ever inverted or padded with zeros, so errors, Inf and NaN spread as in plain substitution. */
#include "ops/trsm.h"

#include "ops/level1.h"

plait_status run_trsm(plait_queue *q, const trsm_problem *p)
{
    if (p->b.rows == 0 || p->b.cols == 0)
        return PLAIT_OK;
    if (is_known(p->alpha, 0))
        return scale_output(q, p->alpha, &p->b);
    return q->on_cpu ? cpu_trsm(q, p) : gpu_trsm(q, p);
}

trsm_problem as_lower(const trsm_problem *p)
{
    trsm_problem lower = *p;
    if (p->a.flags & PLAIT_UPPER) {
        lower.a = plait_trans(upside_down(plait_trans(upside_down(p->a))));
        lower.a.flags ^= PLAIT_DIAGONAL;
        lower.b = upside_down(p->b);
    }
    return lower;
}

static trsm_problem piece_of(const trsm_problem *p, int64_t first, int64_t size)
{
    return (trsm_problem){p->alpha, diagonal_block(&p->a, first, size),
                          plait_block(p->b, first, 0, size, p->b.cols), p->multiply};
}

static plait_status halve(plait_queue *q, const trsm_problem *p, trsm_leaf *leaf, int64_t leaf_size)
{
    const int64_t n = p->a.rows;
    if (n <= leaf_size)
        return leaf(q, p);
    /* The tail's rows depend on the head's. Cuts at multiples of the leaf keep blocks aligned. */
    const int64_t cut = round_up(n / 2, leaf_size);
    const bool lower = p->a.flags & PLAIT_LOWER;
    const range early = lower ? (range){0, cut} : (range){cut, n},
                late = lower ? (range){cut, n} : (range){0, cut};
    const trsm_problem head = piece_of(p, early.begin, early.end - early.begin);
    trsm_problem tail = piece_of(p, late.begin, late.end - late.begin);
    const plait_view corner = plait_block(p->a, late.begin, early.begin, tail.a.rows, head.a.rows);
    const gemm_problem link = {p->multiply ? p->alpha : real_factor(-1),
                               p->multiply ? real_factor(1) : p->alpha,
                               corner,
                               head.b,
                               tail.b,
                               false};
    if (!p->multiply)
        tail.alpha = real_factor(1);
    TRY(halve(q, p->multiply ? &tail : &head, leaf, leaf_size));
    TRY(run_gemm(q, &link));
    return halve(q, p->multiply ? &head : &tail, leaf, leaf_size);
}

plait_status trsm_by_halves(plait_queue *q, const trsm_problem *p, trsm_leaf *leaf, int64_t leaf_size)
{
    if (!p->alpha.place || p->a.rows <= leaf_size)
        return halve(q, p, leaf, leaf_size);
    /* An alpha on the device goes last, where a zero wipes out whatever the triangle held. */
    const trsm_problem unscaled = {real_factor(1), p->a, p->b, p->multiply};
    TRY(halve(q, &unscaled, leaf, leaf_size));
    return scale_output(q, p->alpha, &p->b);
}
