/* What a race is written with. A race is one file in races/, which the build finds:
 *
 *     static void spmv(bench *b)
 *     {
 *         const matrix *m = input_matrix(b, GENERAL, 1);
 *         const dense *x = input(b, m->cols, 1, BY_COLUMN), *y = output(b, m->rows, 1, BY_COLUMN);
 *         expect_product(b, m, 0, x, y);
 *         set_work(b, m->bytes + x->bytes + y->bytes, 2.0 * m->entries);
 *
 *         while (plait_turn(b, "optimized")) {
 *             plait_sparse *a = NULL;
 *             while (analysing(b)) {
 *                 a = plait_handle(b, m->storage);
 *                 ok(b, plait_optimize(b->q, plait_whole(a), PLAIT_FOR_SPMV, 1000));
 *             }
 *             while (lap(b))
 *                 ok(b, plait_spmv(b->q, plait_real(1), plait_whole(a), x->view, plait_real(0), y->view));
 *         }
 *         while (peer_turn(b, MKL, "plain")) {
 *             void *a = mkl_handle(b, m->storage);
 *             while (lap(b))
 *                 TYPED(b, PEER(b, "mkl_sparse_?_mv", mkl_operation(0), (scalar)1, a, mkl_description(0),
 *                               x->data, (scalar)0, y->data));
 *         }
 *     }
 *
 *     RACES({"spmv", "y = A x", spmv, ON_MATRICES | HEADLINE, 0});
 *
 * Nothing is freed by hand. What is made in a turn, a row or a run goes at its end, and when memory runs out
 * the run is abandoned. */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include <inttypes.h>

#include "check.h"
#include "dense.h"
#include "matrix.h"
#include "peers.h"
#include "turn.h"

enum {
    ON_MATRICES = 1 << 0, /* Run for each file, or each family and size. Other races run once a size. */
    SQUARE_ONLY = 1 << 1, /* Skip files that are not square. */
    CPU_ONLY = 1 << 2,
    GPU_ONLY = 1 << 3,
    HEADLINE = 1 << 4 /* Run when no race is named. All of these together should take about a minute. */
};

typedef struct race {
    const char *name; /* Related races share a prefix, so that "spmv*" picks them. */
    const char *title;
    void (*run)(bench *b);
    unsigned flags;
    int variant; /* For b->variant, so that races can share a function. */
} race;

void add_races(const race *list, int count);

#define RACES(...)                                                \
    static const race races[] = {__VA_ARGS__};                    \
    __attribute__((constructor)) static void register_races(void) \
    {                                                             \
        add_races(races, (int)(sizeof races / sizeof *races));    \
    }                                                             \
    struct takes_the_semicolon

#endif
