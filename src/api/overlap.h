/* Exact tests for shared elements, on checked views that are not empty. */
#ifndef API_OVERLAP_H
#define API_OVERLAP_H

#include "core/base.h"

/* The addresses from a view's lowest byte to just past its highest. */
static inline range span_of(const plait_view *v)
{
    const int64_t size = size_of(v->type), origin = (int64_t)(uintptr_t)v->data;
    const int64_t down = (v->rows - 1) * v->row_stride, across = (v->cols - 1) * v->col_stride;
    return (range){origin + (min_of(down, 0) + min_of(across, 0)) * size,
                   origin + (max_of(down, 0) + max_of(across, 0) + 1) * size};
}

bool interleaved_views_meet(const plait_view *a, const plait_view *b);

static inline bool views_meet(const plait_view *a, const plait_view *b)
{
    const range first = span_of(a), second = span_of(b);
    return first.begin < second.end && second.begin < first.end && interleaved_views_meet(a, b);
}

/* A view stands for `count` of its kind, `stride` elements apart. */
typedef struct spacing {
    int64_t count, stride;
} spacing;

bool series_meet(const plait_view *a, spacing of_a, const plait_view *b, spacing of_b);

bool meets_itself(const plait_view *v);

#endif
