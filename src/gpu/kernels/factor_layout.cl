/* What comes before a factorization, and its report.
 * Compiled per: index. */
#include "dialect.h"
#include "factor_tasks.h"

enum { CLOSE_ROWS = 64 };

/* A row with no diagonal element gets the complement of the position that one would have. */
KERNEL(256)
void find_diagonals(team t, int rows, int base, GLOBAL const idx *offsets, GLOBAL const idx *columns,
                    GLOBAL idx *diagonals, GLOBAL uint32_t *counters)
{
    uint32_t longest = 0, widest = 0, close = 0;
    int64_t lower = 0;
    FOR_EACH_THREAD(i, rows) {
        const idx begin = offsets[i] - base, end = offsets[i + 1] - base;
        idx low = begin;
        for (idx high = end; low < high;) {
            const idx middle = low + (high - low) / 2;
            if (columns[middle] - base < i)
                low = middle + 1;
            else
                high = middle;
        }
        diagonals[i] = low < end && columns[low] - base == i ? low : ~low;
        longest = max_of(longest, (uint32_t)(low - begin));
        widest = max_of(widest, (uint32_t)(end - begin));
        lower += low - begin;
        close += low > begin && columns[low - 1] - base >= i - CLOSE_ROWS;
    }
    longest = block_max(t, longest);
    widest = block_max(t, widest);
    lower = block_sum(t, lower);
    close = block_sum(t, close);
    if (thread_id() == 0) {
        fetch_max(counters + LONGEST_COUNTER, longest);
        fetch_max(counters + WIDEST_COUNTER, widest);
        fetch_add(counters + MEAN_COUNTER, (uint32_t)(lower * MEAN_SCALE / rows));
        fetch_add(counters + CLOSE_COUNTER, close);
    }
}

KERNEL(256)
void report_rows(GLOBAL uint32_t *counters, GLOBAL uint64_t *mailbox)
{
    for (int c = LONGEST_COUNTER; c <= CLOSE_COUNTER; c++)
        post(mailbox + (c - LONGEST_COUNTER), fetch_swap(counters + c, 0));
}

KERNEL(256)
void make_keys(int rows, int base, int cholesky, int least_shift, int64_t hub_length,
               GLOBAL const idx *offsets, GLOBAL const idx *diagonals, GLOBAL const int *levels,
               GLOBAL uint32_t *keys, GLOBAL int *parts)
{
    FOR_EACH_THREAD(i, rows) {
        const idx diagonal = diagonals[i], lower = strict_end(diagonal) - (offsets[i] - base);
        const int length = (int)(cholesky ? lower + (diagonal >= 0) : offsets[i + 1] - offsets[i]);
        int shift = least_shift;
        while ((1 << shift) < min_of(length, WARP))
            shift++;
        keys[i] = key_for(levels[i], lower > hub_length ? LONG_SHIFT : shift);
        parts[i] = lower > hub_length ? length : max_of(divide_up(length, WARP), 1);
    }
}

/* One of `place` and `mailbox` is null. */
KERNEL(256)
void report_breakdown(int rows, GLOBAL uint32_t *counters, int wide, GLOBAL int *place,
                      GLOBAL uint64_t *mailbox)
{
    const int row = counters[BROKEN_COUNTER] ? rows - (int)counters[BROKEN_COUNTER] : -1;
    counters[BROKEN_COUNTER] = counters[FRONT_COUNTER] = 0;
    if (mailbox)
        post(mailbox, (int64_t)row);
    else if (wide)
        *(GLOBAL int64_t *)place = row;
    else
        *place = row;
}
