/* What probe.cl and its test agree on. */
#ifndef TESTS_GPU_PROBE_H
#define TESTS_GPU_PROBE_H

enum { PROBE_THREADS = 128, PROBE_GROUP = 4 };

/* The rows of probe_values' output, and of probe_integers'. */
enum {
    SHUFFLED,
    SHUFFLED_XOR,
    SHUFFLED_UP,
    SHUFFLED_DOWN,
    IN_GROUP,
    BROADCAST,
    GROUP_SUM,
    BLOCK_SUM,
    WARP_SCAN,
    VALUE_ROWS
};
enum { RANK, FIRST_LANE, LAST_LANE, ANY, WARP_MIN, BLOCK_MAX, BLOCK_SCAN, BLOCK_TOTAL, INTEGER_ROWS };
/* The cells of probe_atomics'. */
enum { ADDED, LEAST, GREATEST, ORED, CLAIMED, CLAIMS, ATOMIC_CELLS };

typedef struct probe_pair {
    int32_t narrow;
    int64_t wide;
} probe_pair;

#endif
