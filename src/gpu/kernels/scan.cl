/* Running sums in two launches that never wait for another block: each block sums a stretch, and then scans
 * it from the sum of those before. */
#include "dialect.h"
#include "index_arrays.h"

enum { TILE = INDEX_THREADS * SCAN_ITEMS };

KERNEL(INDEX_THREADS)
void sum_stretches(team t, GLOBAL void *counts, int counts_kind, int64_t count, int64_t stretch,
                   GLOBAL int64_t *sums)
{
    const int64_t end = min_of((block_id() + 1) * stretch, count);
    int64_t sum = 0;
    UNROLL_BY(8)
    for (int64_t i = block_id() * stretch + thread_id(); i < end; i += INDEX_THREADS)
        sum += read_index(INDICES(counts), i);
    sum = block_sum(t, sum);
    if (thread_id() == 0)
        sums[block_id()] = sum;
}

/* One word in SCAN_ITEMS + 1 is unused, so that threads which walk their own neighbours meet no bank twice.
 */
static inline int padded(int i)
{
    return i + i / SCAN_ITEMS;
}

KERNEL(INDEX_THREADS)
void scan_stretches(team t, GLOBAL void *counts, int counts_kind, int64_t count, int64_t stretch,
                    GLOBAL const int64_t *sums, GLOBAL void *offsets, int offsets_kind,
                    GLOBAL uint64_t *mailbox)
{
    SHARED int64_t tile[TILE + INDEX_THREADS];
    const int64_t end = min_of((block_id() + 1) * stretch, count);
    int64_t before = 0;
    for (int64_t b = thread_id(); b < block_id(); b += INDEX_THREADS)
        before += sums[b];
    before = block_sum(t, before);
    for (int64_t begin = block_id() * stretch; begin < end; begin += TILE) {
        UNROLL
        for (int u = 0; u < SCAN_ITEMS; u++) {
            const int i = u * INDEX_THREADS + thread_id();
            tile[padded(i)] = begin + i < end ? read_index(INDICES(counts), begin + i) : 0;
        }
        block_sync();
        LOCAL int64_t *own = tile + padded(thread_id() * SCAN_ITEMS);
        int64_t sum = 0, total;
        for (int u = 0; u < SCAN_ITEMS; u++)
            sum += own[u];
        sum = before + block_scan(t, sum, &total);
        before += total;
        for (int u = 0; u < SCAN_ITEMS; u++) {
            const int64_t next = sum + own[u];
            own[u] = sum;
            sum = next;
        }
        block_sync();
        for (int i = thread_id(); i < TILE && begin + i < end; i += INDEX_THREADS)
            write_index(INDICES(offsets), begin + i, tile[padded(i)]);
        block_sync();
    }
    if (block_id() == block_count() - 1 && thread_id() == 0) {
        write_index(INDICES(offsets), count, before);
        if (mailbox)
            post(mailbox, before);
    }
}
