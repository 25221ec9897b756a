/* Runs a stage of a sparse product or sum on the CPU's threads, given a function that makes some of its rows.
 */
#ifndef CPU_SPGEMM_SCHEDULE_H
#define CPU_SPGEMM_SCHEDULE_H

#include "ops/spgemm.h"

/* Where consecutive rows of a result go. With no columns they are only counted. */
typedef struct row_sink {
    sparse_result to;
    result_stage stage;
    int64_t used, end; /* The next position, and the first that may not be written. */
} row_sink;

/* Takes `count` positions from the old `used`. False means that they must not be written. */
static inline bool take_entries(row_sink *s, int64_t count)
{
    s->used += count;
    return s->used <= s->end;
}

/* Ends `row` before `position`. It writes the row's offset, or in STAGE_FILL returns whether that is right.
 */
static inline bool end_row(const row_sink *s, int64_t row, int64_t position)
{
    if (s->stage == STAGE_FILL)
        return read_index(s->to.offsets, row + 1) == position;
    if (s->to.offsets.data)
        write_index(s->to.offsets, row + 1, position);
    return true;
}

/* The positions of a row whose offsets are known. */
static inline range result_row(const sparse_result *c, int64_t row)
{
    return (range){read_index(c->offsets, row), read_index(c->offsets, row + 1)};
}

/* The entries in some rows of a matrix that may be absent. */
static inline int64_t entries_in(const csr *a, range rows)
{
    return a->entries ? index_at(a->offsets, a->wide, rows.end) - index_at(a->offsets, a->wide, rows.begin)
                      : 0;
}

/* How many scalar terms make up these rows. STAGE_WHOLE relies on it never being too small. */
typedef int64_t term_counter(const terms *t, range rows);

/* Makes the rows, with the private workspace of thread `part`. False if take_entries or end_row was. */
typedef bool row_maker(const void *context, int part, range rows, row_sink *sink);

typedef struct row_chunk row_chunk;

/* The rows, cut into chunks of similar work. */
typedef struct schedule {
    const terms *terms;
    int64_t work;        /* Scalar terms in all. */
    int64_t bound;       /* The result has no more entries, */
    int64_t chunk_bound; /* and no chunk has more than this. */
    int64_t budget;      /* Bytes of workspace that are left. */
    int threads, count;
    row_chunk *chunks;
    bool prefers_counting; /* Whether counting costs next to nothing. */
} schedule;

/* `guess` is a cheap estimate of the work. Each thread will take `thread_bytes` or more from the budget. */
plait_status make_schedule(plait_queue *q, const terms *t, term_counter *count_terms, int64_t guess,
                           int64_t thread_bytes, schedule *s);

plait_status run_schedule(plait_queue *q, const schedule *s, result_stage stage, row_maker *make,
                          const void *context, sparse_result *c);

#endif
