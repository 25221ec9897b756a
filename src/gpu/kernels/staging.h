/* Copies from global to shared memory that need no registers, so that a thread can have any number in flight.
 * After finish_staging the thread sees its own; a barrier then shows them to the block. */

ALWAYS_INLINE void stage(LOCAL scalar *to, GLOBAL const scalar *from)
{
#if CUDA_ARCH >= 800
    UNROLL
    for (int part = 0; part < REALS_PER_SCALAR; part++)
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
                         (uint32_t)__cvta_generic_to_shared((real *)to + part)),
                     "l"((const real *)from + part), "n"(sizeof(real))
                     : "memory");
#else
    *to = *from;
#endif
}

ALWAYS_INLINE void finish_staging(void)
{
#if CUDA_ARCH >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/* n / d, which is several times cheaper in 32 bits. */
ALWAYS_INLINE int64_t quotient(int64_t n, int64_t d)
{
    return (n | d) <= UINT32_MAX ? (uint32_t)n / (uint32_t)d : n / d;
}
