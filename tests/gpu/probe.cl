/* Puts each part of the dialect to work, for the test in dialect.c.
 * Compiled per: type, index.
 * Variants: BIAS = 1 7..8. */
#include "dialect.h"

#include "probe.h"

KERNEL(PROBE_THREADS) void probe_values(team t, GLOBAL const scalar *in, GLOBAL scalar *out)
{
    const scalar v = load_readonly(in + thread_id());
    out += thread_id();
    out[SHUFFLED * PROBE_THREADS] = warp_shuffle(t, v, WARP - 1 - lane_id());
    out[SHUFFLED_XOR * PROBE_THREADS] = warp_shuffle_xor(t, v, 5);
    out[SHUFFLED_UP * PROBE_THREADS] = warp_shuffle_up(t, v, 2);
    out[SHUFFLED_DOWN * PROBE_THREADS] = warp_shuffle_down(t, v, 3);
    out[IN_GROUP * PROBE_THREADS] = group_shuffle(t, v, 1, PROBE_GROUP);
    out[BROADCAST * PROBE_THREADS] = block_broadcast(t, v);
    out[GROUP_SUM * PROBE_THREADS] = group_sum(t, v, PROBE_GROUP);
    out[BLOCK_SUM * PROBE_THREADS] = block_sum(t, v);
    store_streaming(out + WARP_SCAN * PROBE_THREADS, warp_scan(t, v));
}

/* Some number in each warp is odd. */
KERNEL(PROBE_THREADS) void probe_integers(team t, GLOBAL const idx *in, GLOBAL idx *out)
{
    const idx v = load_streaming(in + thread_id());
    const lane_mask odd = ballot(t, v & 1);
    idx total;
    out += thread_id();
    out[RANK * PROBE_THREADS] = count_bits(odd & lanes_below());
    out[FIRST_LANE * PROBE_THREADS] = lowest_bit(odd);
    out[LAST_LANE * PROBE_THREADS] = highest_bit(odd);
    out[ANY * PROBE_THREADS] = block_any(t, thread_id() == PROBE_THREADS - 2);
    out[WARP_MIN * PROBE_THREADS] = warp_min(t, v);
    out[BLOCK_MAX * PROBE_THREADS] = block_max(t, v);
    out[BLOCK_SCAN * PROBE_THREADS] = block_scan(t, v, &total);
    out[BLOCK_TOTAL * PROBE_THREADS] = total;
}

KERNEL(PROBE_THREADS) void probe_atomics(GLOBAL idx *cells, GLOBAL scalar *sum)
{
    SHARED idx count[1];
    SHARED scalar part[1];
    if (thread_id() == 0) {
        count[0] = 0;
        part[0] = ZERO;
    }
    block_sync();
    fetch_add(count, 2);
    accumulate(part, make_scalar(1, -1));
    fetch_min(cells + LEAST, -global_id());
    fetch_max(cells + GREATEST, global_id() - 5);
    fetch_or(cells + ORED, 1 << global_id() % 20);
    if (compare_swap(cells + CLAIMED, 0, -1) == 0)
        fetch_add(cells + CLAIMS, 1);
    block_sync();
    if (thread_id() == 0) {
        fetch_add(cells + ADDED, count[0]);
        accumulate(sum, part[0]);
    }
}

/* Each block adds its ticket to what the block before it left, and the last one posts the total. */
KERNEL(PROBE_THREADS)
void probe_tickets(team t, GLOBAL uint32_t *counters, GLOBAL idx *chain, GLOBAL uint64_t *mailbox)
{
    const int64_t ticket = block_ticket(t, counters);
    if (thread_id() == 0) {
        idx before = 1;
        while (ticket > 0 && (before = load_acquire(chain + ticket - 1)) == 0)
            back_off();
        store_release(chain + ticket, before + ticket);
    }
    if (is_last_block(t, counters + 1) && thread_id() == 0)
        post(mailbox, (int64_t)load_fresh(chain + block_count() - 1));
}

KERNEL(PROBE_THREADS) void probe_stall(GLOBAL uint32_t *counters, GLOBAL uint32_t *fault)
{
    fetch_add(counters, 1);
    report_stall(fault);
}

/* Fills all of the dynamic memory, and reads it backwards. */
KERNEL(PROBE_THREADS) void probe_shared(team t, int words, GLOBAL uint64_t *mailbox)
{
    LOCAL int *shared = (LOCAL int *)dynamic_shared(t);
    for (int i = thread_id(); i < words; i += PROBE_THREADS)
        shared[i] = i;
    int64_t sum = block_sum(t, (int64_t)0);
    for (int i = thread_id(); i < words; i += PROBE_THREADS)
        sum += shared[words - 1 - i];
    sum = block_sum(t, sum);
    if (thread_id() == 0)
        post(mailbox, sum);
}

KERNEL(PROBE_THREADS)
void probe_arguments(int narrow, FACTOR(alpha), idx index, probe_pair pair, real fraction,
                     GLOBAL const address *list, int64_t n)
{
    const real sum = (real)(narrow + index + pair.narrow + (pair.wide >> 32) + BIAS) + fraction;
    FOR_EACH_THREAD(i, n)
        *(GLOBAL scalar *)list[i] = mul_real(sum, FACTOR_VALUE(alpha));
}
