/* The order in which a rectangle's panels become groups of slots.
 *
 * A group may reach into the next panel only where that one's group is `rising`. So panels are taken in
 * stretches: one that is not rising and the rising ones after it, from the last back. Once some are read, the
 * groups with their numbers are free. The first panel goes to the buffer, which counts as the group after the
 * last, and each later one to the group of the panel before it. No group is written in the step that frees
 * it, and the last to be freed stays empty. */

enum { NONE = -1 };

ALWAYS_INLINE bool is_rising(run_grid g, int panel)
{
    return (uint32_t)g.rising >> panel & 1;
}

ALWAYS_INLINE int stretch_begin(run_grid g, int panel)
{
    return highest_bit(~(uint32_t)g.rising & ((2u << panel) - 1));
}

ALWAYS_INLINE int stretch_last(run_grid g, int panel)
{
    return panel + lowest_bit(~(uint32_t)g.rising >> (panel + 1));
}

ALWAYS_INLINE int nth_panel(run_grid g, int n)
{
    return stretch_begin(g, n) + stretch_last(g, n) - n;
}

/* The group that holds a panel between the two phases. */
ALWAYS_INLINE int group_of(run_grid g, int panel)
{
    if (is_rising(g, panel + 1))
        return panel + 1;
    const int begin = stretch_begin(g, panel);
    return begin == 0 ? g.panels.value : stretch_begin(g, begin - 1);
}

ALWAYS_INLINE int panel_in(run_grid g, int group)
{
    if (is_rising(g, group))
        return group - 1;
    const int next = group == g.panels.value ? 0 : stretch_last(g, group) + 1;
    return next == g.panels.value ? NONE : stretch_last(g, next);
}

ALWAYS_INLINE GLOBAL scalar *slot_at(run_grid g, GLOBAL scalar *data, GLOBAL scalar *buffer, int slot)
{
    const int line = divided(slot, g.panels), spare = slot - g.lines.value * g.panels.value;
    return spare >= 0 ? buffer + spare * g.run
                      : data + line * g.pitch + (slot - line * g.panels.value) * g.run;
}
