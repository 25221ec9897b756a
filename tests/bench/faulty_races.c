/* `plait bench` with other races, each of which has a fault that the harness must report. */
#include <signal.h>

#include "bench.h"
#include "race.h"

enum { ONE_ELEMENT_OFF, NOTHING_WRITTEN, REFUSED, UNCHECKED, NO_ROOM, PEER_CRASHES };

static void faulty(bench *b)
{
    const matrix *m = input_matrix(b, GENERAL, 1);
    const dense *x = input(b, m->cols, 1, BY_COLUMN), *y = output(b, m->rows, 1, BY_COLUMN);
    const plait_view last = plait_row(y->view, m->rows - 1);
    if (b->variant != UNCHECKED)
        expect_product(b, m, 0, x, y);
    if (b->variant == NO_ROOM)
        host_memory(b, INT64_MAX / 2, 1);
    while (plait_turn(b, "")) {
        plait_sparse *a = plait_handle(b, m->storage);
        while (lap(b)) {
            if (b->variant != NOTHING_WRITTEN)
                ok(b, plait_spmv(b->q, plait_real(1), plait_whole(a), x->view, plait_real(0),
                                 b->variant == REFUSED ? last : y->view));
            if (b->variant == ONE_ELEMENT_OFF)
                ok(b, plait_scal(b->q, plait_real(1 + 1e-8), last));
        }
    }
    while (b->variant == PEER_CRASHES && peer_turn(b, OPENBLAS, ""))
        raise(SIGKILL);
}

RACES({"fault-off", "", faulty, ON_MATRICES, ONE_ELEMENT_OFF},
      {"fault-unwritten", "", faulty, ON_MATRICES, NOTHING_WRITTEN},
      {"fault-refused", "", faulty, ON_MATRICES, REFUSED},
      {"fault-unchecked", "", faulty, ON_MATRICES, UNCHECKED},
      {"fault-memory", "", faulty, ON_MATRICES, NO_ROOM},
      {"fault-peer", "", faulty, ON_MATRICES, PEER_CRASHES});

int main(int argc, char **argv)
{
    return bench_command(argc - 1, argv + 1);
}
