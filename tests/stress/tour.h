/* A tour: short routines, the stops, that between them make every call of one interface. no_memory.c visits
 * them while allocations fail, and threads.c from many threads at once. Other tests check the results against
 * the oracle; these two check that such conditions do not change them. */
#ifndef STRESS_TOUR_H
#define STRESS_TOUR_H

#include "support/sparse.h"

enum { COLUMNS = 5, SIDE = 72 };

/* What visitors share and never write. */
typedef struct scene {
    plait_type type;
    sparse a; /* Square, with a dominant diagonal. */
    dense x;  /* By columns, as many rows as `a` and COLUMNS wide. */
    dense g;  /* By columns, SIDE x SIDE, with a dominant diagonal. */
    plait_view pivots;
} scene;

scene make_scene(plait_type type, int64_t rows, pattern_kind pattern, bool jumbled, storing s);
void assert_scene_unchanged(const scene *s);

/* It belongs to one thread at a time, and no function that takes one calls cmocka. */
typedef struct visitor {
    const scene *scene;
    const struct stop *stop;
    plait_queue *q;
    plait_sparse *a;         /* A handle on the scene's matrix. Other threads may have it too. */
    plait_view x, g;         /* The scene's. */
    plait_view y, w;         /* Start as copies of x and g, and hold what a stop gives. */
    double *result;          /* y and then w, on the host. */
    const char *path;        /* Of a file of its own. */
    const char *methods;     /* To prefer, or null. */
    const char *offered[32]; /* The methods that could have served. It ends with null. */
    bool spoiled;            /* An update failed, so the visit starts over with the same queue and handle. */
    int laps;                /* Begun in this visit. */
    char failure[1200];      /* The first. */
} visitor;

typedef struct stop {
    const char *name;
    void (*visit)(visitor *v);
    bool takes_any_storage; /* Or else only sorted CSR with 32-bit indices from 0. */
} stop;

/* clang-format off */
#define STOP(name) {#name, name, true}
#define PLAIN_STOP(name) {#name, name, false}
/* clang-format on */

/* A tour's file defines these. They end with a null name. */
extern const stop stops[];

/* Runs a test for each stop, which is its state. */
int test_each_stop(CMUnitTestFunction test, int argc, char **argv);

visitor make_visitor(const scene *s, const stop *at);

/* With a new queue, and a new handle unless `shared` is one. It fills v->result. */
void visit(visitor *v, plait_sparse *shared);

void note_failure(visitor *v, const char *call, int status);

/* The program defines this: it sees the status of each call, and says whether to make the call again. */
bool must_repeat(visitor *v, const char *call, int status, int no_memory);

#define REPEAT(text, call, no_memory, spoils)                   \
    while (must_repeat(v, text, (int)(call), (int)(no_memory))) \
    v->spoiled |= spoils

/* A call that must give the right result when it is made again, and one that reads what it overwrites. */
#define STEP(call) REPEAT(#call, call, PLAIT_NO_MEMORY, false)
#define UPDATE(call) REPEAT(#call, call, PLAIT_NO_MEMORY, true)

/* Asserts that v met no failure, and that its result is `expected`'s to within rounding. */
void assert_same_visit(const visitor *v, const visitor *expected);

#endif
