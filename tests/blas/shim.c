#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77, MAX_ROUTINES = 32, MAX_OPERANDS = 3, OPERAND_BYTES = 1 << 20 };

static plait_queue *queue;
static char *device_memory; /* Null on the CPU. */

static struct tally {
    const char *routine;
    long calls, by_vendor;
} tallies[MAX_ROUTINES], *current;

static struct {
    char *host;
    size_t bytes;
} operands[MAX_OPERANDS];
static int operand_count;

static void check(plait_status status)
{
    if (status != PLAIT_OK) {
        fprintf(stderr, "%s\n", plait_message());
        exit(status == PLAIT_NO_DEVICE ? EXIT_SKIPPED : EXIT_FAILURE);
    }
}

static void print_tallies(void)
{
    for (const struct tally *t = tallies; t->routine; t++)
        fprintf(stderr, "shim %s %ld %ld\n", t->routine, t->calls, t->by_vendor);
}

plait_queue *shim_begin(const char *routine)
{
    if (!queue) {
        check(plait_queue_create(&queue, getenv("PLAIT_DEVICE") ? "auto" : "cpu"));
        check(plait_prefer_methods(queue, getenv("SHIM_METHODS")));
        if (strcmp(plait_queue_device(queue)->name, "cpu") != 0)
            check(plait_alloc(queue, &device_memory, (size_t)MAX_OPERANDS * OPERAND_BYTES));
        atexit(print_tallies);
    }
    for (current = tallies; current->routine && current->routine != routine;)
        current++;
    current->routine = routine;
    current->calls++;
    operand_count = 0;
    return queue;
}

plait_view shim_operand(plait_view host)
{
    if (!device_memory || host.rows == 0 || host.cols == 0)
        return host;
    const int64_t size = (int64_t)plait_type_size(host.type);
    const int64_t reach = ((host.rows - 1) * host.row_stride + (host.cols - 1) * host.col_stride) * size;
    const int64_t before = reach < 0 ? -reach : 0, bytes = llabs(reach) + size;
    char *twin = device_memory + (size_t)operand_count * OPERAND_BYTES;
    if (bytes > OPERAND_BYTES)
        abort();
    operands[operand_count].host = (char *)host.data - before;
    operands[operand_count].bytes = (size_t)bytes;
    check(plait_memcpy(queue, twin, operands[operand_count++].host, (size_t)bytes));
    host.data = twin + before;
    return host;
}

void shim_end(plait_status status)
{
    check(status);
    current->by_vendor += strncmp(plait_last_call(queue)->method, "vendor", 6) == 0;
    for (int i = 0; i < operand_count; i++)
        check(plait_memcpy(queue, operands[i].host, device_memory + (size_t)i * OPERAND_BYTES,
                           operands[i].bytes));
}
