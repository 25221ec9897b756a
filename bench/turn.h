/* Rows, turns and laps. A run of a race gives one or more rows; in a row each contestant has a turn; a turn
 * repeats one call, lap after lap. */
#ifndef BENCH_TURN_H
#define BENCH_TURN_H

#include "plait.h"

typedef enum size_class { SMALL, MIDDLE, LARGE, SIZE_CLASSES } size_class;

typedef void peer_function(void);

enum { KNOWN_FUNCTIONS = 64 };

typedef struct bench {
    plait_queue *q;
    bool on_cpu;
    plait_type type;
    bool wide; /* Indices have 64 bits. */
    uint64_t seed;
    size_class size;
    int64_t entries;        /* What the size stands for on this device. */
    int variant;            /* The race's own. */
    const void *zero, *one; /* Of `type`, on the host. */
    void *handle;           /* In a turn of cuSPARSE or cuBLAS: its handle, on q's stream. */
    /* For calls that spoil their own input: the most laps before the row's `updated` operands are restored,
     * off the clock. It is 0, for never, at the start of each row. */
    int64_t restore_after;

    /* The harness's own. */
    int64_t laps_left;
    struct {
        const char *name;
        peer_function *address;
    } known[KNOWN_FUNCTIONS];
} bench;

/* Ends any row and starts one with this label. A race with one row a run need not call it. */
__attribute__((format(printf, 2, 3))) void next_row(bench *b, const char *format, ...);

/* Whether the command line asks for this row, so that costly operands need not be made for another. */
bool row_is_wanted(bench *b);

/* The fewest bytes that a call moves, and its operations, counted as if they were real. They give the floor,
 * so it comes before the row's turns.
 */
void set_work(bench *b, double bytes, double flops);

/* Loop on it. The body runs once for each method that the command line asks for. Each variant, which may be
 * "", gets its own line and its own means. */
bool plait_turn(bench *b, const char *variant);

/* In Plait's turn: compare it with the peers' variant of this name alone, not with the best of all. */
void against(bench *b, const char *peer_variant);

/* In a peer's turn: show its time, but count it only for a turn that is `against` it. */
void aside(bench *b);

/* Loop on it around the making and analysis of handles, which it times. The body may run several times, since
 * the first also compiles kernels; what an earlier pass made is freed. */
bool analysing(bench *b);

bool next_laps(bench *b);

/* Loop on it around the call to time. The first lap's result is checked; then come warm-up and samples. */
static inline bool lap(bench *b)
{
    return --b->laps_left > 0 || next_laps(b);
}

/* Fails the turn, which then has no more laps. Outside a turn it abandons the run. */
__attribute__((format(printf, 2, 3), cold)) void give_up(bench *b, const char *format, ...);

static inline bool ok(bench *b, plait_status status)
{
    if (status != PLAIT_OK)
        give_up(b, "%s", plait_message());
    return status == PLAIT_OK;
}

/* ---- Memory, for the present turn, else row, else run. ---- */

/* Not cleared. */
void *host_memory(bench *b, int64_t count, int64_t size);
void *device_memory(bench *b, int64_t count, int64_t size);

/* The bytes, on the device. The CPU gets `host` itself. */
void *on_device(bench *b, const void *host, int64_t bytes);

/* The bytes as they are now, on the host. The CPU gets `data` itself. */
const void *on_host(bench *b, const void *data, int64_t bytes);

/* Device memory that counts as the contestant's extra. Plait's plans and workspace, and all that MKL
 * allocates, are counted without being asked. */
void *work_buffer(bench *b, size_t bytes);

typedef void cleanup(bench *b, void *object);

/* Calls release(b, object) at the end, latest first. */
void defer(bench *b, cleanup *release, void *object);

#endif
