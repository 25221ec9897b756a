/* The steps of transposition in place that each device supplies.
 *
 * A rectangle is tall on one side of the call, with many short lines, and wide on the other. Each line of the
 * wide matrix is cut into `panels` slots of `run` elements, which are numbered line by line. From tall to
 * wide:
 *
 * 1. Each panel of `run` lines of the tall matrix is transposed into a group of as many slots as the wide one
 *    has lines, in an order that overwrites no panel before it is read.
 * 2. The slots are permuted along their cycles. Runs are long, so this moves memory at nearly full speed.
 *
 * Lines too few for a last panel wait in a buffer of their own. From wide to tall, the steps run backwards.
 * Only elements of the two matrices are ever written, whatever their pitches. */
#ifndef OPS_TRANSPOSE_IN_PLACE_H
#define OPS_TRANSPOSE_IN_PLACE_H

#include "ops/transpose.h"

/* A matrix stored as `count` lines of `length` adjacent elements. */
typedef struct lines {
    int64_t count, length, pitch;
} lines;

typedef struct move {
    plait_type type;
    factor alpha;
    uint32_t flags; /* The source's. */
    char *data;
    lines from, to;
} move;

/* The rows of a view on m's `from` or `to`, from line `first` and element `offset` on. */
plait_view piece_of_lines(const move *m, const lines *l, int64_t first, int64_t offset, int64_t rows,
                          int64_t cols);

/* For lines that differ in pitch alone. They take no workspace. */
plait_status cpu_change_pitch(plait_queue *q, const move *m);
plait_status gpu_change_pitch(plait_queue *q, const move *m);

/* ---- Rectangles ---- */

enum {
    WORKSPACE_SHARE = 20, /* A large rectangle's workspace is at most one part in this many. */
    MARKED_BYTES = 1024,
    SPARE_MARKS = 128
};

typedef struct panel_cut {
    const lines *tall, *wide;
    bool to_wide;
    int64_t run, panels, left; /* `left` lines of the tall matrix follow the panels. */
    void *buffer, *end;        /* For one panel, and for those lines. */
    unsigned char
        *marks; /* One for every MARKED_BYTES of each run, the buffer's included, and the spare ones. */
} panel_cut;

static inline const lines *wide_side(const move *m)
{
    return m->from.count > m->from.length ? &m->to : &m->from;
}

/* The longest run whose workspace keeps to its share, among the multiples of `grain` that make this many
 * panels. Zero if there is none. */
int64_t fitting_run(const move *m, range panels, int64_t grain);

/* Takes the workspace. A run of zero stands for any, which serves a tiny matrix. */
plait_status cut_into_panels(plait_queue *q, const move *m, int64_t run, panel_cut *cut);

static inline int64_t slot_start(const panel_cut *cut, int64_t slot)
{
    return slot / cut->panels * cut->wide->pitch + slot % cut->panels * cut->run;
}

/* Elements from the start of a panel to that of the group of slots with its number. */
static inline int64_t group_lead(const panel_cut *cut, int64_t panel)
{
    return slot_start(cut, panel * cut->wide->count) - panel * cut->run * cut->tall->pitch;
}

plait_status cpu_by_panels(plait_queue *q, const move *m);
plait_status gpu_by_panels(plait_queue *q, const move *m);

#endif
