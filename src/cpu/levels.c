#include "ops/levels.h"

#include <string.h>

/* Sets each row's level, and returns how many levels there are. */
static int32_t find_levels(const csr *a, side s, int32_t *level)
{
    int32_t levels = 0;
    for (int64_t step = 0; step < a->rows; step++) {
        const int64_t i = row_at_step(s, a->rows, step);
        const range row = row_range(a, i);
        int32_t own = 0;
        for (int64_t k = row.begin; k < row.end; k++) {
            const int64_t j = column_at(a, k);
            if (is_beside(s, i, j))
                own = max_of(own, level[j] + 1);
        }
        level[i] = own;
        levels = max_of(levels, own + 1);
    }
    return levels;
}

plait_status cpu_levels(plait_queue *q, const csr *a, side s, level_order *order)
{
    int32_t *level, *starts = order->starts;
    TRY(scratch(q, &level, a->rows, sizeof *level));
    order->levels = find_levels(a, s, level);

    /* A counting sort that fills each level from its end, which leaves the starts behind. */
    memset(starts, 0, (size_t)(order->levels + 1) * sizeof *starts);
    for (int64_t i = 0; i < a->rows; i++)
        starts[level[i]]++;
    for (int64_t l = 0; l < order->levels; l++)
        starts[l + 1] += starts[l];
    for (int64_t i = a->rows - 1; i >= 0; i--)
        order->rows[--starts[level[i]]] = i;
    return PLAIT_OK;
}
