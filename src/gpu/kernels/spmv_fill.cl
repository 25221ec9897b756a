/* Writes the columns and values of slices.
 *
 * Compiled per: type, index. */
#include "spmv_look_up.h"
#include "spmv_slices.h"

/* From the view as CSR. Without `low` it writes the values alone. */
KERNEL(SPMV_THREADS)
void fill_slices(team t, int64_t count, int run, GLOBAL slice *slices, GLOBAL const int32_t *cut_of,
                 GLOBAL const cut_row *cuts, GLOBAL const uint16_t *order, GLOBAL const idx *offsets,
                 GLOBAL const idx *RESTRICT columns, GLOBAL const scalar *RESTRICT from, int base,
                 GLOBAL uint16_t *RESTRICT low, GLOBAL uint8_t *RESTRICT high, GLOBAL scalar *RESTRICT values,
                 GLOBAL uint32_t *counts)
{
    const int64_t number = global_id() / WARP;
    const slice s = slice_at(slices, number, count);
    const int row = row_of_lane(s, order), lanes = 1 << s.shift, apart = lanes * run;
    const int64_t slot = first_slot(s, 1),
                  skipped = s.flags & IS_PIECE
                                ? (number - cuts[cut_of[number]].first_slice) * PIECE_STEPS * WARP
                                : 0;
    const int64_t first = row < 0 ? 0 : offsets[row] - base + (skipped + (lane_id() & (lanes - 1))) * run;
    const int64_t end = row < 0 ? 0 : min_of((int64_t)offsets[row + 1] - base, first + s.steps * apart);
    for (int c = 0; c < run; c++) {
        UNROLL_BY(4)
        for (int n = 0; n < s.steps; n++)
            values[first_slot(s, run) + (n * run + c) * WARP] =
                first + n * apart < end ? present(from[first + n * apart + c]) : ABSENT;
    }

    idx least = IDX_MAX, most = 0;
    for (int64_t k = first; low && k < end; k += apart) {
        least = min_of(least, columns[k]);
        most = max_of(most, columns[k]);
    }
    least = warp_min(t, least);
    const idx span = warp_max(t, most) - least;
    if (!low || s.steps == 0)
        return;
    for (int n = 0; n < s.steps; n++) {
        const idx column = first + n * apart < end ? columns[first + n * apart] - least : 0;
        low[slot + n * WARP] = (uint16_t)column;
        if (span >> 16)
            high[slot + n * WARP] = (uint8_t)(column >> 16);
    }
    if (lane_id() == 0) {
        slices[number].origin = (int32_t)(least - base);
        slices[number].flags = s.flags | (span >> 16 ? IS_WIDE : 0);
        if (span >> 16 && load_fresh(counts) < (uint32_t)span)
            fetch_max(counts, (uint32_t)span);
    }
}

/* The values of a view of sorted CSR or BSR. */
KERNEL(SPMV_THREADS)
void look_up_values(int64_t count, int run, GLOBAL const slice *slices, GLOBAL const uint16_t *order,
                    GLOBAL const uint16_t *low, GLOBAL const uint8_t *high, GLOBAL scalar *values, int view,
                    int side, int by_column, GLOBAL const idx *offsets, GLOBAL const idx *columns,
                    GLOBAL const scalar *from, int base)
{
    const slice s = slice_at(slices, global_id() / WARP, count);
    const int i = row_of_lane(s, order);
    values += first_slot(s, run);
    for (int64_t slot = first_slot(s, 1), n = 0; n < s.steps && !is_absent(*values); n++, slot += WARP) {
        const int j = s.origin + low[slot] + (s.flags & IS_WIDE ? high[slot] << 16 : 0);
        for (int c = 0; c < run; c++, values += WARP)
            *values =
                present(side == 1 ? look_up(view, 1, false, offsets, columns, from, base, i, j + c)
                                  : look_up(view, side, by_column, offsets, columns, from, base, i, j + c));
    }
}
