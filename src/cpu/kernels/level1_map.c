/* Element-by-element operations. Compiled per: type, isa. */
#include "cpu/kernels/level1.h"
#include "cpu/kernels/tiles.h"

enum { STREAMING_BYTES = 16 << 20 }; /* A copy this long would not stay in cache. */

/* Kinds of its own, so that each loop knows which operands it reads. */
typedef enum step { FILL, COPY, SWAP, SCALE, ADD, BLEND, DIVIDE_BY_REAL, DIVIDE } step;

typedef struct line {
    scalar *x, *y;
    int64_t length, x_stride, y_stride;
    scalar alpha, beta;
    bool conjugated, streams;
} line;

ALWAYS_INLINE void map_strided(step s, line l)
{
    for (int64_t i = 0; i < l.length; i++) {
        scalar *x = l.x + i * l.x_stride, *y = l.y + i * l.y_stride;
        const scalar from = s == FILL ? l.alpha : conj_if(l.conjugated, *x);
        if (s == SWAP)
            *x = *y;
        *y = s == SCALE                           ? scaled(l.alpha, from)
             : s == ADD                           ? add(scaled(l.alpha, from), *y)
             : s == BLEND                         ? add(scaled(l.alpha, from), scaled(l.beta, *y))
             : s == DIVIDE || s == DIVIDE_BY_REAL ? divide(from, l.alpha)
                                                  : from;
    }
}

ALWAYS_INLINE void map_vec(step s, const line *l, int64_t i, int64_t count)
{
    const vec x = s == FILL ? vec_of(l->alpha) : vec_conj_if(l->conjugated, vec_load_some(l->x + i, count));
    const vec y = s == SWAP || s == ADD || s == BLEND ? vec_load_some(l->y + i, count) : VEC_ZERO;
    if (s == SWAP)
        vec_store_some(l->x + i, y, count);
    const vec result = s == SCALE            ? vec_scaled(l->alpha, x)
                       : s == ADD            ? vec_scaled(l->alpha, x) + y
                       : s == BLEND          ? vec_scaled(l->alpha, x) + vec_scaled(l->beta, y)
                       : s == DIVIDE_BY_REAL ? x / real_part(l->alpha)
                                             : x;
    vec_store_some(l->y + i, result, count);
}

ALWAYS_INLINE void map_line(step s, line l)
{
    if (s == DIVIDE || l.x_stride != 1 || l.y_stride != 1) {
        map_strided(s, l);
        return;
    }
    /* The C library knows whether the processor has a faster way to copy whole cache lines. */
    const bool streams = s == COPY && l.streams && (uintptr_t)l.y % sizeof(scalar) == 0;
    if (s == COPY && !streams && !l.conjugated && l.length >= 256 * LANES) {
        memmove(l.y, l.x, l.length * sizeof(scalar));
        return;
    }
    /* A long line first steps to where its stores stop straddling cache lines. */
    int64_t i = l.length >= 8 * LANES ? (int64_t)(-(uintptr_t)l.y % VEC_BYTES / sizeof(scalar)) : 0;
    if (i > 0)
        map_vec(s, &l, 0, i);
    if (streams) {
        for (; i + LANES <= l.length; i += LANES)
            vec_stream(l.y + i, vec_conj_if(l.conjugated, vec_load(l.x + i)));
        end_streaming();
    }
#pragma GCC unroll 2
    for (; i + LANES <= l.length; i += LANES)
        map_vec(s, &l, i, LANES);
    if (i < l.length)
        map_vec(s, &l, i, l.length - i);
}

ALWAYS_INLINE void map_lines(step s, const map_problem *p, scalar alpha, range lines, range elements)
{
    for (int64_t j = lines.begin; j < lines.end; j++)
        map_line(s, (line){.x = (scalar *)p->x.data + j * p->x_step + elements.begin * p->x.stride,
                           .y = (scalar *)p->y.data + j * p->y_step + elements.begin * p->y.stride,
                           .length = elements.end - elements.begin,
                           .x_stride = p->x.stride,
                           .y_stride = p->y.stride,
                           .alpha = alpha,
                           .beta = scalar_of(p->beta),
                           .conjugated = IS_COMPLEX && p->x.conjugated,
                           .streams = p->y.length >= STREAMING_BYTES / (int64_t)sizeof(scalar) &&
                                      elements.end - elements.begin >= 8 * LANES});
}

static void map(const map_problem *p, range lines, range elements)
{
    const scalar alpha = scalar_of(p->alpha);
    const bool divides = p->kind == MAP_DIVIDE;
    if (p->kind == MAP_AXPBY && is_known(p->beta, 1))
        map_lines(ADD, p, alpha, lines, elements);
    else if (p->kind == MAP_AXPBY && !is_known(p->beta, 0))
        map_lines(BLEND, p, alpha, lines, elements);
    else if (p->kind == MAP_FILL)
        map_lines(FILL, p, alpha, lines, elements);
    else if (p->kind == MAP_COPY)
        map_lines(COPY, p, alpha, lines, elements);
    else if (p->kind == MAP_SWAP)
        map_lines(SWAP, p, alpha, lines, elements);
    else if (divides && imag_part(alpha) == 0)
        map_lines(DIVIDE_BY_REAL, p, alpha, lines, elements);
    else if (divides && !has_safe_reciprocal(alpha))
        map_lines(DIVIDE, p, alpha, lines, elements);
    else
        map_lines(SCALE, p, divides ? divide(ONE, alpha) : alpha, lines, elements);
}

KERNEL_TABLE(map_kernels) = {map};
