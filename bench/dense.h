/* Numbers of any element type, and dense operands. */
#ifndef BENCH_DENSE_H
#define BENCH_DENSE_H

#include <complex.h>
#include <math.h>

#include "turn.h"

/* The host computes in this whatever the race's type. */
typedef double complex number;

static inline number number_of(double re, double im)
{
    const union {
        double parts[2];
        number whole;
    } both = {{re, im}};
    return both.whole;
}

static inline bool is_complex_type(plait_type type)
{
    return type == PLAIT_COMPLEX_FLOAT || type == PLAIT_COMPLEX_DOUBLE;
}

static inline bool is_single_type(plait_type type)
{
    return type == PLAIT_FLOAT || type == PLAIT_COMPLEX_FLOAT;
}

static inline number load(const void *array, plait_type type, int64_t i)
{
    const float *s = array;
    const double *d = array;
    if (is_complex_type(type))
        return is_single_type(type) ? number_of(s[2 * i], s[2 * i + 1]) : number_of(d[2 * i], d[2 * i + 1]);
    return is_single_type(type) ? s[i] : d[i];
}

static inline void store(void *array, plait_type type, int64_t i, number value)
{
    if (type == PLAIT_DOUBLE)
        ((double *)array)[i] = creal(value);
    else if (type == PLAIT_FLOAT)
        ((float *)array)[i] = (float)creal(value);
    else if (type == PLAIT_COMPLEX_FLOAT)
        ((float complex *)array)[i] = (float complex)value;
    else
        ((number *)array)[i] = value;
}

/* |re| + |im| */
static inline double magnitude(number a)
{
    return fabs(creal(a)) + fabs(cimag(a));
}

/* 64 random bits for each pair, so that any thread can draw any of them. */
static inline uint64_t random_bits(uint64_t seed, uint64_t i)
{
    uint64_t x = seed + i * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

/* Each part that the type has is uniform between -1 and 1. */
static inline number random_number(plait_type type, uint64_t seed, uint64_t i)
{
    const uint64_t bits = random_bits(seed, i);
    return number_of((double)(int64_t)bits * 0x1p-63, is_complex_type(type) ? (int32_t)bits * 0x1p-31 : 0);
}

typedef enum layout { BY_COLUMN, BY_ROW } layout;

/* A packed matrix of the race's type. */
typedef struct dense {
    plait_view view; /* On the device. */
    void *data;      /* The view's. */
    void *host;      /* What it holds before a call; null for an output. */
    layout order;
    int64_t ld, count, bytes;
} dense;

/* Random, and only read. */
dense *input(bench *b, int64_t rows, int64_t cols, layout order);

/* All NaN before each checked call. */
dense *output(bench *b, int64_t rows, int64_t cols, layout order);

/* Random, and restored before each checked call. */
dense *updated(bench *b, int64_t rows, int64_t cols, layout order);

/* Sends an input to the device again, after the race has changed its `host`. */
void upload(bench *b, const dense *a);

/* Element (i, j) before the call. */
static inline number element(const dense *a, int64_t i, int64_t j)
{
    return load(a->host, a->view.type, i * a->view.row_stride + j * a->view.col_stride);
}

#endif
