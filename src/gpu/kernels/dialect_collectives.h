/* Collectives for one type, VALUE. dialect_teams.h includes this once for each. Every use of the team's slots
 * ends with a barrier, so the next may write them at once. */

#define SLOT(i) (*(LOCAL VALUE *)(team_slots(t) + (i)))

OVERLOADED VALUE fold(int how, VALUE a, VALUE b)
{
    return how == FOLD_SUM ? a + b : how == FOLD_MIN ? min_of(a, b) : max_of(a, b);
}

#if EMULATED_WARPS

/* The values of the block's threads first..last, folded. Two barriers serve any range, which keeps the
 * programs of CPU devices small. */
OVERLOADED VALUE fold_threads(team t, int how, VALUE v, int first, int last)
{
    SLOT(thread_id()) = v;
    block_sync();
    v = SLOT(first);
    for (int i = first + 1; i <= last; i++)
        v = fold(how, v, SLOT(i));
    block_sync();
    return v;
}

OVERLOADED VALUE warp_shuffle(team t, VALUE v, int lane)
{
    const int source = warp_id() * WARP + (lane & (WARP - 1));
    return fold_threads(t, FOLD_SUM, v, source, source);
}

OVERLOADED VALUE warp_shuffle_xor(team t, VALUE v, int mask)
{
    return warp_shuffle(t, v, lane_id() ^ mask);
}

OVERLOADED VALUE group_fold(team t, int how, VALUE v, int lanes)
{
    return fold_threads(t, how, v, thread_id() & -lanes, thread_id() | (lanes - 1));
}

OVERLOADED VALUE group_scan(team t, VALUE v, int lanes)
{
    return fold_threads(t, FOLD_SUM, v, thread_id() & -lanes, thread_id());
}

#else

/* Lane `which`'s value, or with `by_xor` that of the lane whose number differs by those bits. */
OVERLOADED VALUE exchange(VALUE v, int which, bool by_xor)
{
    union {
        VALUE value;
        uint32_t words[sizeof(VALUE) / 4];
    } u;
    u.value = v;
    UNROLL
    for (int w = 0; w < (int)sizeof(VALUE) / 4; w++)
        u.words[w] = by_xor ? shuffle_word_xor(u.words[w], which) : shuffle_word(u.words[w], which);
    return u.value;
}

OVERLOADED VALUE warp_shuffle(team t, VALUE v, int lane)
{
    return exchange(v, lane, false);
}

OVERLOADED VALUE warp_shuffle_xor(team t, VALUE v, int mask)
{
    return exchange(v, mask, true);
}

OVERLOADED VALUE group_fold(team t, int how, VALUE v, int lanes)
{
    UNROLL
    for (int mask = WARP / 2; mask > 0; mask /= 2)
        if (mask < lanes)
            v = fold(how, v, warp_shuffle_xor(t, v, mask));
    return v;
}

OVERLOADED VALUE group_scan(team t, VALUE v, int lanes)
{
    UNROLL
    for (int by = 1; by < WARP; by *= 2)
        if (by < lanes) {
            const VALUE before = warp_shuffle(t, v, lane_id() - by);
            if ((lane_id() & (lanes - 1)) >= by)
                v += before;
        }
    return v;
}

#endif

OVERLOADED VALUE block_broadcast(team t, VALUE v)
{
    if (thread_id() == 0)
        SLOT(0) = v;
    block_sync();
    v = SLOT(0);
    block_sync();
    return v;
}

OVERLOADED VALUE block_fold(team t, int how, VALUE v)
{
    v = group_fold(t, how, v, WARP);
    if (lane_id() == 0)
        SLOT(warp_id()) = v;
    block_sync();
    v = SLOT(0);
    for (int w = 1; w < warp_count(); w++)
        v = fold(how, v, SLOT(w));
    block_sync();
    return v;
}

OVERLOADED VALUE block_scan(team t, VALUE v, VALUE *total)
{
    const VALUE through = group_scan(t, v, WARP), previous = warp_shuffle(t, through, lane_id() - 1);
    if (lane_id() == WARP - 1)
        SLOT(warp_id()) = through;
    block_sync();
    VALUE before = 0, all = 0;
    for (int w = 0; w < warp_count(); w++) {
        before = w == warp_id() ? all : before;
        all += SLOT(w);
    }
    block_sync();
    *total = all;
    return lane_id() ? before + previous : before;
}

#undef SLOT
#undef VALUE
