/* The language of GPU kernels: C that is also C++ and OpenCL C. ../gpu.h is the host's half.
 *
 * A file NAME.cl in this folder is found by the build, and says in its first comment what varies:
 *
 *     Compiled per: type, index.
 *     Variants: LANES = 1 2 4 8; TILE = 256 1024.
 *
 *     #include "dialect.h"
 *
 *     KERNEL(256) void scale(team t, int64_t n, FACTOR(alpha), GLOBAL scalar *x)
 *     {
 *         const scalar alpha = FACTOR_VALUE(alpha);
 *         FOR_EACH_THREAD(i, n)
 *             x[i] = scaled(alpha, x[i]);
 *     }
 *
 * "type" gives `real`, `scalar` and core/arithmetic.h; "index" gives `idx`. Both lines are optional. Variants
 * are macros, every combination of whose values must compile for every warp width (guard with #if). Further
 * "Variants:" lines, with the same names, add combinations. All kernels of a file are compiled together, so
 * keep files small, and share code through sibling headers. The host reads parameter lists from the text: use
 * no macro or #if in them but GLOBAL, RESTRICT and FACTOR, and no bool.
 *
 * The test program compile_kernels compiles one file with no GPU, and prints its registers and spills.
 *
 * Rules:
 * - Never write 32 for WARP. Write no `double` or unsuffixed real literal; cast to `real`.
 * - Mark pointers GLOBAL or LOCAL (shared memory); unmarked ones point at private variables. Declare
 *   `SHARED T name[N];` only in a kernel's outermost scope, 48 KB at most (32 KB is safe everywhere).
 * - Functions are `static inline` or ALWAYS_INLINE. No compound literals or designated initializers, and cast
 *   from void *. Avoid OpenCL's words as names: local, global, constant, private, kernel, half, and for
 *   functions also dot, length, step, select, shuffle, min, max.
 * - A kernel that uses collectives or dynamic shared memory takes `team t` first, and hands it on. Its blocks
 *   are whole warps. Every lane reaches every collective: use a `live` flag, not an early return.
 * - Under EMULATED_WARPS a warp's collectives are barriers of the block. If warps may reach them a
 *   different number of times, or wait for each other, launch with warpwise_threads(). End the body of a
 *   loop that holds a collective with warp_sync(t) or block_sync().
 *
 * T below is int, uint32_t, int64_t, uint64_t, idx, real or scalar (complex ones by parts, so not atomically
 * as a whole). `lanes` is a power of two up to WARP, and a group is that many aligned neighbours.
 *
 *   Position   int thread_id(), block_size(), lane_id(), warp_id(), warp_count()      within the block
 *              int64_t block_id(), block_count(), global_id(), global_size()
 *   Barriers   block_sync(), warp_sync(t)                                 order shared and global memory
 *   Shuffles   T warp_shuffle(t, v, lane), warp_shuffle_xor(t, v, mask), group_shuffle(t, v, lane, lanes)
 *              T warp_shuffle_up(t, v, by), warp_shuffle_down(t, v, by)   one's own v past the end
 *              T block_broadcast(t, v)                                    thread 0's
 *   Sums       T group_sum(t, v, lanes), warp_sum(t, v), block_sum(t, v)  all threads get the same bits
 *              likewise group_min, warp_min, block_min, group_max, warp_max, block_max
 *   Scans      T group_scan(t, v, lanes), warp_scan(t, v)                 inclusive
 *              T block_scan(t, v, &total)                                 exclusive; not for complex T
 *   Votes      lane_mask ballot(t, p), lanes_below(); bool warp_any(t, p), warp_all(t, p), block_any(t, p)
 *   Products   scalar fused(a, b, c)                                      mul_add in fewer steps
 *   Bits       int count_bits(u), lowest_bit(u), highest_bit(u)           of uint32_t or uint64_t
 *              real_bits bits_of(real); real real_from_bits(b); bool is_nan(real)
 *   Atomics    T fetch_add(p, v), fetch_swap(p, v), compare_swap(p, expected, v)      GLOBAL or LOCAL p;
 *              T fetch_min(p, v), fetch_max(p, v), fetch_or(p, v), fetch_and(p, v)    relaxed; the old value
 *              accumulate(p, scalar)                                                  complex too
 *   Ordering   T load_fresh(p); store_fresh(p, v)                         GLOBAL p; relaxed, device-wide
 *              T load_acquire(p); store_release(p, v); device_fence(), block_fence(), back_off()
 *   Caching    T load_readonly(p), load_streaming(p); store_streaming(p, v)     GLOBAL p; any integer too
 *              load_soon(p)                                               GLOBAL p; a hint
 *   16 bytes   pack {scalar at[PACK]}: load_pack(p), load_pack_streaming(p), store_pack(p, v),
 *              store_pack_streaming(p, v); idx_pack {idx at[IDX_PACK]}: load_idx_pack(p); is_packed(p)
 *   Shared     LOCAL void *dynamic_shared(t)                              aligned to 16, sized at launch
 *   Loops      UNROLL, UNROLL_BY(n), NO_UNROLL, FOR_EACH_THREAD(i, n), FOR_EACH_BLOCK(b, n)
 *   Bounds     KERNEL(most threads), KERNEL_FITTING(most threads, blocks on a multiprocessor)
 *
 * Tickets, the mailbox and batches are at the end of this file. PTX goes under `#if CUDA_ARCH >= 800`,
 * beside a portable twin. NVIDIA's OpenCL takes it too, and CUDA_ARCH is 0 elsewhere. CUDA's own functions go
 * under `#ifdef ON_CUDA`. */
#ifndef DIALECT_H
#define DIALECT_H

#define PRAGMA(text) _Pragma(#text)
#define UNROLL PRAGMA(unroll)
#define UNROLL_BY(n) PRAGMA(unroll n)
#define NO_UNROLL PRAGMA(unroll 1)

#if defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__)
#include "dialect_opencl.h"
#elif defined(__HIP__)
#include "dialect_hip.h"
#else
#include "dialect_cuda.h"
#endif

/* The host writes this at the start of each kernel's body. */
#ifndef AWAIT_EARLIER_WORK
#define AWAIT_EARLIER_WORK
#endif

#undef INT32_MAX
#undef UINT32_MAX
#undef INT64_MAX
#undef UINT64_MAX
#define INT32_MAX 0x7fffffff
#define UINT32_MAX 0xffffffffu
#define INT64_MAX ((int64_t)0x7fffffffffffffff)
#define UINT64_MAX (~(uint64_t)0)

/* These evaluate their arguments twice, and keep their type. */
#define min_of(a, b) ((a) < (b) ? (a) : (b))
#define max_of(a, b) ((a) > (b) ? (a) : (b))
#define divide_up(n, by) (((n) + (by)-1) / (by))

#define lane_id() ((int)((uint32_t)thread_id() % WARP))
#define warp_id() ((int)((uint32_t)thread_id() / WARP))
#define warp_count() ((int)((uint32_t)block_size() / WARP))
#define global_id() (block_id() * block_size() + thread_id())
#define global_size() (block_count() * block_size())

/* Loops over [0, n) that stride by the size of the grid. */
#define FOR_EACH_THREAD(i, n) for (int64_t i = global_id(); i < (n); i += global_size())
#define FOR_EACH_BLOCK(b, n) for (int64_t b = block_id(); b < (n); b += block_count())

#include "dialect_types.h"

#include "dialect_memory.h"

#include "dialect_teams.h"

/* ---- Tickets. `counter` is one of the host's gpu_counters. ---- */

/* 0, 1, ... in the order of arrival, for one thread. Exactly `total` tickets must be taken in the launch,
 * since the last one resets the counter. Workers that loop until the work runs out take items + workers. */
ALWAYS_INLINE uint32_t next_ticket(GLOBAL uint32_t *counter, uint32_t total)
{
    const uint32_t ticket = fetch_add(counter, 1);
    if (ticket == total - 1)
        store_fresh(counter, 0);
    return ticket;
}

/* The block's place in the order of starting. Each block calls it once, with all its threads. */
ALWAYS_INLINE int64_t block_ticket(team t, GLOBAL uint32_t *counter)
{
    return block_broadcast(t, thread_id() == 0 ? next_ticket(counter, (uint32_t)block_count()) : 0u);
}

/* Whether every other block has made this call. If so, load_fresh sees all that they wrote before it. Each
 * block calls it once, with all its threads. It needs the host's blocks_can_wait. */
ALWAYS_INLINE bool is_last_block(team t, GLOBAL uint32_t *counter)
{
    uint32_t ticket = 0;
    block_sync();
    if (thread_id() == 0) {
        device_fence();
        ticket = next_ticket(counter, (uint32_t)block_count());
        device_fence();
    }
    return block_broadcast(t, ticket) == block_count() - 1;
}

/* ---- Telling the host. post(mailbox + w, v) sends any T as the 4-byte words from w on; dialect_memory.h has
 * it. `mailbox` is the host's gpu_mailbox, a GLOBAL uint64_t *. ---- */

/* Says that the kernel gave up waiting. `fault` is the host's gpu_fault_word. */
ALWAYS_INLINE void report_stall(GLOBAL uint32_t *fault)
{
    *(volatile GLOBAL uint32_t *)fault = 1;
}

/* ---- Batches. A device array of pointers is a parameter `GLOBAL const address *list`, by which name OpenCL
 * is told to expect them. Read one as (GLOBAL scalar *)list[i]. ---- */
typedef uint64_t address;

#endif
