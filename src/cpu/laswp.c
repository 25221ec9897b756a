/* Row interchanges on the CPU. Threads own different columns, and apply every pivot to a few at a time. */
#include "ops/laswp.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/threads.h"

enum {
    THREAD_SWAPS = 4096, /* Elements that repay a thread. */
    SCATTERED_COLS = 4,  /* Columns far apart: few enough that they cannot evict each other. */
    ADJACENT_COLS = 1024
};

static int64_t pivot_at(const laswp_problem *p, int64_t i)
{
    return index_at(p->pivots.data, p->wide, i * p->pivots.stride);
}

/* The pivot that names row 0. */
static int64_t origin_of(const laswp_problem *p, int64_t i)
{
    return p->relative ? -i : p->base;
}

static inline void swap_bytes(char *x, char *y, size_t size)
{
    char held[64];
    memcpy(held, x, size);
    memcpy(x, y, size);
    memcpy(y, held, size);
}

/* `size` is a constant at each use. */
static inline __attribute__((always_inline)) void swap_rows(const laswp_problem *p, range cols, int64_t size)
{
    const int64_t down = p->a.row_stride * size, across = p->a.col_stride * size, count = p->pivots.length;
    const int64_t width = cols.end - cols.begin;
    char *first = (char *)p->a.data + cols.begin * across;
    for (int64_t turn = 0; turn < count; turn++) {
        const int64_t i = p->backwards ? count - 1 - turn : turn, other = pivot_at(p, i) - origin_of(p, i);
        if (other == i)
            continue;
        char *x = first + i * down, *y = first + other * down;
        int64_t j = 0;
        for (; across == size && j + 64 / size <= width; j += 64 / size)
            swap_bytes(x + j * size, y + j * size, 64);
        for (; j < width; j++)
            swap_bytes(x + j * across, y + j * across, size);
    }
}

static void swap_share(void *context, int part, int parts)
{
    const laswp_problem p = *(const laswp_problem *)context;
    const range share = share_of(p.a.cols, part, parts);
    const int64_t width = llabs(p.a.col_stride) < llabs(p.a.row_stride) ? ADJACENT_COLS : SCATTERED_COLS;
    for (int64_t j = share.begin; j < share.end; j += width) {
        const range cols = {j, min_of(j + width, share.end)};
        if (size_of(p.a.type) == 4)
            swap_rows(&p, cols, 4);
        else if (size_of(p.a.type) == 8)
            swap_rows(&p, cols, 8);
        else
            swap_rows(&p, cols, 16);
    }
}

plait_status cpu_laswp(plait_queue *q, const laswp_problem *p)
{
    for (int64_t i = 0; i < p->pivots.length; i++) {
        const int64_t pivot = pivot_at(p, i), origin = origin_of(p, i);
        if (pivot < origin || pivot >= origin + p->a.rows)
            return fail(PLAIT_BAD_ARGUMENT,
                        "pivots[%" PRId64 "] is %" PRId64 ", which names none of a's %" PRId64 " rows", i,
                        pivot, p->a.rows);
    }
    const int threads = threads_for(q, p->pivots.length * p->a.cols, THREAD_SWAPS);
    run_parts((int)min_of(threads, p->a.cols), swap_share, (void *)p);
    return PLAIT_OK;
}
