/* What the backends of sparse products and sums do alike with a result. */
#include "ops/spgemm.h"

plait_status set_entries(sparse_result *c, int64_t entries)
{
    c->entries = entries;
    if (!offsets_hold(c, entries))
        return fail(PLAIT_OVERFLOW, "the result has %" PRId64 " entries, too many for 32-bit offsets",
                    entries);
    return PLAIT_OK;
}

plait_status allocate_entries(plait_queue *q, sparse_result *c, plait_type type, int64_t entries)
{
    TRY(device_alloc(q, &c->columns.data, entries, index_size(c->columns.wide)));
    return c->pattern_only ? PLAIT_OK : device_alloc(q, &c->values, entries, size_of(type));
}

plait_status wrong_offsets(void)
{
    return fail(PLAIT_BAD_STRUCTURE,
                "c's offsets and entries are not those that the count of these terms gives");
}

int64_t guess_products(const terms *t)
{
    const double guess = t->a.entries ? (double)t->a.entries * (double)t->b.entries / (double)t->b.rows : 0;
    return (guess < 1e18 ? (int64_t)guess : (int64_t)1e18) + t->d.entries;
}
