/* Arithmetic that the solves' kernels share, on scalar cells and on panels. */
#ifndef CPU_KERNELS_SPSV_CELLS_H
#define CPU_KERNELS_SPSV_CELLS_H

#include "cpu/kernels/simd.h"
#include "cpu/spsv.h"

enum { PANEL_VECS = PANEL_BYTES / VEC_BYTES, PANEL_WIDTH = PANEL_VECS * LANES };

typedef struct panel {
    vec part[PANEL_VECS];
} panel;

/* sum / pivot. The reciprocal does not wait for the sum, so the next row waits only for a product. */
ALWAYS_INLINE scalar quotient(scalar sum, scalar pivot)
{
    scalar reciprocal;
    return __builtin_expect(find_reciprocal(pivot, &reciprocal), 1) ? mul(sum, reciprocal)
                                                                    : divide(sum, pivot);
}

/* The hardware's own prefetching stops at each mispredicted branch, which halves the speed from memory. */
enum { PREFETCH_ELEMENTS = 256 };

ALWAYS_INLINE void ask_for(const void *stream, int element_bytes)
{
    __builtin_prefetch((const void *)((uintptr_t)stream + PREFETCH_ELEMENTS * element_bytes));
}

static inline panel load_panel(const scalar *from)
{
    panel p;
    for (int v = 0; v < PANEL_VECS; v++)
        p.part[v] = vec_load(from + v * LANES);
    return p;
}

static inline void store_panel(scalar *to, panel p)
{
    for (int v = 0; v < PANEL_VECS; v++)
        vec_store(to + v * LANES, p.part[v]);
}

/* c - a b */
static inline panel panel_mul_sub(scalar a, panel b, panel c)
{
    for (int v = 0; v < PANEL_VECS; v++) {
        c.part[v] -= real_part(a) * b.part[v];
        if (IS_COMPLEX)
            c.part[v] -= imag_part(a) * vec_times_i(b.part[v]);
    }
    return c;
}

static inline panel panel_add(panel a, panel b)
{
    for (int v = 0; v < PANEL_VECS; v++)
        a.part[v] += b.part[v];
    return a;
}

static inline panel panel_mul(scalar a, panel b)
{
    for (int v = 0; v < PANEL_VECS; v++)
        b.part[v] = vec_mul(vec_of(a), b.part[v]);
    return b;
}

__attribute__((cold, noinline)) static void divide_panel(scalar *cell, scalar pivot)
{
    for (int c = 0; c < PANEL_WIDTH; c++)
        cell[c] = divide(cell[c], pivot);
}

/* cell = sum / pivot */
ALWAYS_INLINE void store_quotients(scalar *cell, panel sum, scalar pivot)
{
    scalar reciprocal;
    if (find_reciprocal(pivot, &reciprocal)) {
        store_panel(cell, panel_mul(reciprocal, sum));
    } else {
        store_panel(cell, sum);
        divide_panel(cell, pivot);
    }
}

#endif
