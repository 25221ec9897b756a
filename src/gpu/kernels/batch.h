/* What the kernels for batches share. */
#include "batch_job.h"
#include "staging.h"

ALWAYS_INLINE GLOBAL scalar *member_of(GLOBAL const address *pointer, batch_layout l, int64_t i)
{
    return l.listed ? (GLOBAL scalar *)(pointer[i] + l.stride) : (GLOBAL scalar *)pointer + i * l.stride;
}

/* The entry that a block of the whole launch belongs to. */
ALWAYS_INLINE GLOBAL const batch_entry *entry_for(GLOBAL const address *table, int64_t count, int64_t block)
{
    GLOBAL const batch_entry *e = (GLOBAL const batch_entry *)table;
    while (count > 1) {
        const int64_t lower = count / 2;
        e += e[lower].first_block <= block ? lower : 0;
        count -= lower;
    }
    return e;
}

ALWAYS_INLINE scalar factor_in(GLOBAL const int64_t *words)
{
    return read_factor(real_from_bits((real_bits)words[0]), real_from_bits((real_bits)words[1]),
                       (GLOBAL const real *)words[2]);
}
