/* Hands the counts of an analysis to the host, and clears them. */
#include "dialect.h"

KERNEL(1) void post_counts(int count, GLOBAL uint32_t *counts, GLOBAL uint64_t *mailbox)
{
    for (int n = 0; n < count; n++)
        post(mailbox + n, fetch_swap(counts + n, 0));
}
