/* Loops over [0, n) whose pieces are independent, shared among threads. */
#ifndef CPU_RANGES_H
#define CPU_RANGES_H

#include "cpu/threads.h"
#include "ops/indices.h"

typedef void range_function(void *context, range piece);

typedef struct range_loop {
    range_function *work;
    void *context;
    int64_t length;
    index_array offsets;
} range_loop;

/* The part-th of `parts` pieces of the rows that have nearly equal numbers of entries. */
static inline range rows_by_entries(index_array offsets, int64_t rows, int part, int parts)
{
    const range all = {0, rows}, entries = share_of(read_index(offsets, rows), part, parts);
    return (range){part == 0 ? 0 : first_at_least(offsets, all, entries.begin),
                   part == parts - 1 ? rows : first_at_least(offsets, all, entries.end)};
}

static inline void run_range(void *context, int part, int parts)
{
    const range_loop *loop = context;
    loop->work(loop->context, loop->offsets.data ? rows_by_entries(loop->offsets, loop->length, part, parts)
                                                 : share_of(loop->length, part, parts));
}

static inline void for_ranges(plait_queue *q, int64_t n, int64_t grain, range_function *work, void *context)
{
    range_loop loop = {work, context, n, {0}};
    run_parts(threads_for(q, n, grain), run_range, &loop);
}

/* The same over rows, with `grain` in entries. */
static inline void for_rows(plait_queue *q, index_array offsets, int64_t rows, int64_t grain,
                            range_function *work, void *context)
{
    range_loop loop = {work, context, rows, offsets};
    run_parts(threads_for(q, read_index(offsets, rows) + rows, grain), run_range, &loop);
}

#endif
