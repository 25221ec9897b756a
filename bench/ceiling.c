/* The device's measured limits, which give each row's floor. */
#include <string.h>

#include "harness.h"

#if defined(__x86_64__)
#define FOR_EACH_ISA __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define FOR_EACH_ISA
#endif

/* Working sets from 2^10 to 2^29 bytes are measured; the largest is past every cache. */
enum { FEWEST_BITS = 10, MOST_BITS = 29, TRIES = 4 };

static volatile uint64_t sink;

/* Four streams at once keep more lines in flight than one. */
FOR_EACH_ISA static uint64_t read_words(const uint64_t *words, int64_t count)
{
    const int64_t quarter = count / 4;
    uint64_t all = 0;
#pragma omp simd reduction(^ : all)
    for (int64_t i = 0; i < quarter; i++)
        all ^= words[i] ^ words[quarter + i] ^ words[2 * quarter + i] ^ words[3 * quarter + i];
    return all;
}

/* Seconds for the threads to read the bytes once; starting them is not counted. */
static double time_reading(const uint64_t *words, int64_t bytes, int passes)
{
    const int threads = thread_count();
    const int64_t each = bytes / 256 / threads * 32;
    const double start = clock_seconds();
    uint64_t all = 0;
#pragma omp parallel for reduction(^ : all)
    for (int t = 0; t < threads; t++)
        for (int pass = 0; pass < passes; pass++) {
            all ^= read_words(words + t * each, each);
            __asm__ volatile("" ::: "memory");
        }
    sink = all;
    return (clock_seconds() - start) / passes;
}

static double device_seconds(harness *h)
{
    double seconds = 0;
    plait_event_record(h->b.q, h->stop);
    return plait_event_seconds(h->start, h->stop, &seconds) == PLAIT_OK ? seconds : 0;
}

/* A copy of one half to the other reads and writes `bytes` in all. */
static double time_copying(harness *h, char *memory, int64_t bytes, int passes)
{
    plait_event_record(h->b.q, h->start);
    for (int pass = 0; pass < passes; pass++)
        plait_memcpy(h->b.q, memory + bytes / 2, memory, bytes / 2);
    return device_seconds(h) / passes;
}

static double measure_moving(harness *h, int64_t bytes)
{
    bench *b = &h->b;
    void *memory = device_memory(b, bytes, 1);
    const int passes = (int)fmax(1, fmin(b->on_cpu ? 1e4 : 16, (b->on_cpu ? 3e7 : 1e9) / (double)bytes));
    double best = INFINITY;
    plait_memset(b->q, memory, 1, bytes);
    for (int i = 0; i < TRIES; i++)
        best = fmin(best,
                    b->on_cpu ? time_reading(memory, bytes, passes) : time_copying(h, memory, bytes, passes));
    return best;
}

/* Between the measured working sets on either side. A GPU's least time, that of one launch, holds below. */
static double moving_seconds(harness *h, double bytes)
{
    static double measured[MOST_BITS + 1];
    const int low = (int)fmax(FEWEST_BITS, fmin(MOST_BITS - 1, floor(log2(bytes))));
    for (int bits = low; bits <= low + 1; bits++)
        if (measured[bits] == 0)
            measured[bits] = measure_moving(h, INT64_C(1) << bits);
    const double part = bytes / ldexp(1, low) - 1;
    if (part > 1)
        return measured[low + 1] * (part + 1) / 2;
    return part < 0 && h->b.on_cpu ? measured[low] * (part + 1)
                                   : measured[low] + fmax(part, 0) * (measured[low + 1] - measured[low]);
}

/* Independent chains that fill the registers of the widest vectors, or of half as wide ones. */
static inline __attribute__((always_inline)) double multiply_add(int chains, int64_t steps)
{
    double x[96], sum = 0;
    for (int i = 0; i < chains; i++)
        x[i] = (double)(i + steps);
    for (int64_t step = 0; step < steps; step++)
#pragma GCC unroll 96
        for (int i = 0; i < chains; i++)
            x[i] = x[i] * 0.75 + 0.5;
    for (int i = 0; i < chains; i++)
        sum += x[i];
    return sum;
}

FOR_EACH_ISA static double run_chains(int chains, int64_t steps)
{
    return chains == 96   ? multiply_add(96, steps)
           : chains == 48 ? multiply_add(48, steps)
                          : multiply_add(24, steps);
}

static double cpu_flop_rate(bool single)
{
    const int64_t steps = 200000;
    const int threads = thread_count();
    double best = 0;
    for (int i = 0; i < 3 * TRIES; i++) {
        const int chains = 96 >> i % 3;
        const double start = clock_seconds();
        double sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int t = 0; t < threads; t++)
            sum += run_chains(chains, steps);
        sink = (uint64_t)sum;
        best = fmax(best, 2.0 * chains * (double)steps * threads / (clock_seconds() - start));
    }
    return single ? 2 * best : best;
}

/* That of a large product in cuBLAS; unknown without it. */
static double gpu_flop_rate(harness *h)
{
    enum { SIDE = 4096 };
    bench *b = &h->b;
    const double flops = (is_complex_type(b->type) ? 8.0 : 2.0) * SIDE * SIDE * SIDE;
    const int64_t bytes = (int64_t)plait_type_size(b->type) * SIDE * SIDE;
    double best = 0;
    if (!peer_is_usable(h, CUBLAS))
        return INFINITY;
    char *a = device_memory(b, 2, bytes);
    plait_memset(b->q, a, 0x3c, bytes);
    enter_peer(h, CUBLAS, 0);
    for (int i = 0; i < 2; i++) {
        plait_event_record(b->q, h->start);
        if (PEER_AS(int, b, "cublas?gemm_v2", b->handle, 0, 0, SIDE, SIDE, SIDE, b->one, a, SIDE, a, SIDE,
                    b->zero, a + bytes, SIDE) != 0)
            return INFINITY;
        best = fmax(best, flops / device_seconds(h));
    }
    return best;
}

double floor_seconds(harness *h, double bytes, double flops)
{
    static double flop_rates[2];
    const bool single = is_single_type(h->b.type);
    const int mark = h->stack->count;
    double seconds = bytes > 0 ? moving_seconds(h, bytes) : 0;
    /* No device is short of arithmetic at one operation a byte. */
    if (flops > bytes) {
        if (flop_rates[single] == 0)
            flop_rates[single] = h->b.on_cpu ? cpu_flop_rate(single) : gpu_flop_rate(h);
        seconds = fmax(seconds, flops / flop_rates[single]);
    }
    release_to(h, h->stack, mark);
    return seconds;
}
