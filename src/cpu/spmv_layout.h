/* The plan that holds a packed layout, and how threads share its panels. */
#ifndef CPU_SPMV_LAYOUT_H
#define CPU_SPMV_LAYOUT_H

#include "cpu/kernels/spmv_packed.h"
#include "cpu/spmv.h"

/* Work that repays a thread. A unit is about one gathered entry. */
enum { GRAIN = 3584 };

struct packed_plan {
    plan plan;
    packed layout; /* Without windows if the layout does not suit. */
    plait_type type;
    int64_t most_bytes;
    bool may_narrow; /* Panels may hold floats. */
};

/* Each gives a plan that has its type all of the layout but its entries, if the layout suits the pattern.
 * Rows share lanes only if `may_share`. */
plait_status lay_out(plait_queue *q, packed_plan *k, const csr *pattern, bool may_share);
plait_status lay_out_mirrored(plait_queue *q, packed_plan *k, const view_rows *rows);

static inline int threads_of(const plait_queue *q, const packed *p, int64_t grain)
{
    return (int)min_of(threads_for(q, p->panels[p->panel_count].work_before, grain), p->panel_count);
}

/* The panel at which the part-th of `parts` shares of the work starts. */
static inline int64_t first_panel(const packed *p, int part, int parts)
{
    if (part == 0 || part == parts)
        return part ? p->panel_count : 0;
    const int64_t work = share_of(p->panels[p->panel_count].work_before, part, parts).begin;
    int64_t n = 0;
    for (int64_t count = p->panel_count; count > 1; count -= count / 2)
        n += p->panels[n + count / 2].work_before <= work ? count / 2 : 0;
    return n + (work - p->panels[n].work_before > p->panels[n + 1].work_before - work);
}

static inline range windows_of(const packed *p, int part, int parts)
{
    return (range){p->panels[first_panel(p, part, parts)].first_window,
                   p->panels[first_panel(p, part + 1, parts)].first_window};
}

#endif
