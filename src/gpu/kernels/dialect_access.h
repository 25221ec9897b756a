/* Memory accesses for one type, VALUE, of VALUE_BITS bits. dialect_memory.h includes this once for each. */

#if VALUE_BITS == 64
#define BITS uint64_t
#else
#define BITS uint32_t
#endif

#ifdef VALUE_IS_REAL
#define TO_BITS(v) bits_of(v)
#define FROM_BITS(b) real_from_bits(b)
#else
#define TO_BITS(v) ((BITS)(v))
#define FROM_BITS(b) ((VALUE)(b))
#endif

OVERLOADED VALUE load_fresh(GLOBAL const VALUE *p)
{
    return FROM_BITS(LOAD_FRESH((GLOBAL const BITS *)p));
}

OVERLOADED VALUE load_acquire(GLOBAL const VALUE *p)
{
    const VALUE v = load_fresh(p);
    device_fence();
    return v;
}

OVERLOADED void store_fresh_of(GLOBAL VALUE *p, VALUE v)
{
    STORE_FRESH((GLOBAL BITS *)p, TO_BITS(v));
}

/* Each word travels with a flag in one store, so the host needs no fence to trust it. */
OVERLOADED void post(GLOBAL uint64_t *mailbox, VALUE v)
{
    for (int w = 0; w < VALUE_BITS / 32; w++)
        ((volatile GLOBAL uint64_t *)mailbox)[w] = (uint64_t)1 << 32 | (uint32_t)(TO_BITS(v) >> (32 * w));
}

#if VALUE_BITS == 32 || HAS_ATOMICS64
#define SPACE GLOBAL
#include "dialect_atomics.h"
#ifdef ON_OPENCL
#define SPACE LOCAL
#include "dialect_atomics.h"
#endif
#endif

#undef VALUE
#undef VALUE_BITS
#undef VALUE_IS_REAL
#undef BITS
#undef TO_BITS
#undef FROM_BITS
