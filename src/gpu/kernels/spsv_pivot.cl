/* The first row whose entries on the diagonal sum to zero.
 * Compiled per: type, index. */
#include "dialect.h"

/* Each block finds the first among its rows, or INT64_MAX. */
KERNEL(256)
void find_zero_pivots(team t, int64_t rows, int base, int sorted, GLOBAL const idx *offsets,
                      GLOBAL const idx *columns, GLOBAL const scalar *values, GLOBAL int64_t *firsts)
{
    int64_t first = INT64_MAX;
    FOR_EACH_THREAD(i, rows) {
        idx begin = offsets ? offsets[i] - base : 0, end = offsets ? offsets[i + 1] - base : 0;
        while (sorted && end - begin > 4) {
            const idx middle = begin + (end - begin) / 2;
            if (columns[middle] - base <= i)
                begin = middle;
            else
                end = middle;
        }
        scalar pivot = ZERO;
        for (idx k = begin; k < end; k++)
            if (columns[k] - base == i)
                pivot = add(pivot, values[k]);
        if (is_zero(pivot))
            first = min_of(first, i);
    }
    first = block_min(t, first);
    if (thread_id() == 0)
        firsts[block_id()] = first;
}

/* One block. The answer goes to the mailbox if there is one. */
KERNEL(256)
void report_zero_pivot(team t, int count, GLOBAL const int64_t *firsts, int wide, GLOBAL void *result,
                       GLOBAL uint64_t *mailbox)
{
    int64_t first = INT64_MAX;
    FOR_EACH_THREAD(i, count)
        first = min_of(first, firsts[i]);
    first = block_min(t, first);
    first = first == INT64_MAX ? -1 : first;
    if (thread_id() == 0) {
        if (mailbox)
            post(mailbox, first);
        else if (wide)
            *(GLOBAL int64_t *)result = first;
        else
            *(GLOBAL int32_t *)result = (int32_t)first;
    }
}
