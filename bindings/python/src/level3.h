/* What the dense triangular operations share with solve_triangular. */
#ifndef PYTHON_LEVEL3_H
#define PYTHON_LEVEL3_H

#include "call.h"

typedef struct triangular {
    plait_scalar alpha;
    uint32_t triangle;
    bool solves, from_right;
} triangular;

/* trmm or trsm of promoted operands. It takes one more. */
PyObject *apply_triangle(call *c, triangular how, const operand *a, const operand *b, operand *out);

#endif
