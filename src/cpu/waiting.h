/* For threads that wait on each other's work. They claim it by ticket, in an order in which work waits only
 * for earlier tickets: then a running thread holds whatever is waited for, however few threads run. */
#ifndef CPU_WAITING_H
#define CPU_WAITING_H

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

/* A count that only grows, alone in its cache line. */
typedef struct milestone {
    _Alignas(64) _Atomic int64_t reached;
} milestone;

/* Some 50 us of spinning, after which the other thread has probably lost its core. */
enum { SPINS_BEFORE_YIELDING = 2000 };

static inline int64_t take_ticket(milestone *tickets)
{
    return atomic_fetch_add_explicit(&tickets->reached, 1, memory_order_relaxed);
}

static inline void announce(milestone *m, int64_t reached)
{
    atomic_store_explicit(&m->reached, reached, memory_order_release);
}

/* Returns the count once it is at least `needed`. All that was written before it was announced is visible. */
static inline int64_t await(const milestone *m, int64_t needed)
{
    for (int64_t spins = 0;; spins++) {
        const int64_t reached = atomic_load_explicit(&m->reached, memory_order_acquire);
        if (reached >= needed)
            return reached;
        if (spins >= SPINS_BEFORE_YIELDING)
            sched_yield();
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ volatile("yield");
#endif
    }
}

#endif
