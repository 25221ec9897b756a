/* Passes over dense views. A `piece` counts elements row after row. */
#ifndef CPU_KERNELS_CONVERT_H
#define CPU_KERNELS_CONVERT_H

#include "ops/convert.h"

/* The type is that of `x` when sifting, and otherwise of `y`. */
typedef struct convert_kernels {
    int64_t (*count_nonzeros)(const plait_view *x, range piece);
    void (*collect_nonzeros)(const sifting *s, range piece, int64_t start);
    void (*spread)(const csr *a, range rows, const plait_view *y);
    void (*cast)(const plait_view *x, const plait_view *y, range piece);
} convert_kernels;

/* The part of a piece that lies in one row. */
typedef struct stretch {
    int64_t row, col, length, left;
} stretch;

static inline stretch first_stretch(const plait_view *v, range piece)
{
    const int64_t col = piece.begin % v->cols, left = piece.end - piece.begin;
    return (stretch){piece.begin / v->cols, col, min_of(v->cols - col, left), left};
}

static inline stretch next_stretch(const plait_view *v, stretch s)
{
    return (stretch){s.row + 1, 0, min_of(v->cols, s.left - s.length), s.left - s.length};
}

/* In elements from the view's first. */
static inline int64_t start_of(const plait_view *v, stretch s)
{
    return s.row * v->row_stride + s.col * v->col_stride;
}

#endif
