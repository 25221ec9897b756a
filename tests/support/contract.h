/* The contract's worked examples, for any interface over the library. Each runs at its own size, and repeated
 * down a diagonal until it reaches vectors, threads and tiles. */
#ifndef SUPPORT_CONTRACT_H
#define SUPPORT_CONTRACT_H

#include "support/sparse.h"

/* Matrices are CSR. Dense operands are packed columns, and one column asks for the call on vectors. */
typedef struct call_on {
    sparse a;
    uint32_t triangle; /* As stored, with PLAIT_UNIT. */
    bool transposed;
    bool analysed; /* As thoroughly as the interface can. A solve may be analysed regardless. */
    bool doubled;  /* For a solve: after the analysis, call double_values and do what the interface asks. */
} call_on;

/* A null function is something that the interface cannot express. */
typedef struct interface {
    plait_type type;
    bool wide;
    bool is_dense; /* It spells the matrices out, so their zeros take part. */
    void (*multiply)(call_on a, number alpha, dense b, number beta, dense c);
    void (*solve_in_place)(call_on a, dense x);
    triplets (*product)(call_on a, sparse b);
    triplets (*product_plus)(sparse a, sparse b, sparse d);
    triplets (*difference)(sparse a, sparse b);
    bool scatters; /* It sums a transposed product in any order, as the library that it stands in for does. */
} interface;

void check_contract(const interface *calls);

void double_values(sparse a);
/* A packed column-major copy on the device. */
dense spelled_out(sparse a);

#endif
