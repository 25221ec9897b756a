#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77, MAX_ROUTINES = 32, MAX_OPERANDS = 3, MEMORY_BYTES = 1 << 20 };

static plait_queue *queue;
static char *device_memory, *pinned; /* Null on the CPU. Operands lie one after another. */

static struct tally {
    const char *routine;
    long calls, by_vendor;
} tallies[MAX_ROUTINES], *current;

static struct operand {
    char *host;
    size_t offset, bytes;
} operands[MAX_OPERANDS];
static int operand_count;
static size_t used;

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
        if (strcmp(plait_queue_device(queue)->name, "cpu") != 0) {
            check(plait_alloc(queue, &device_memory, MEMORY_BYTES));
            check(plait_alloc_pinned(queue, &pinned, MEMORY_BYTES));
        }
        atexit(print_tallies);
    }
    for (current = tallies; current->routine && current->routine != routine;)
        current++;
    current->routine = routine;
    current->calls++;
    operand_count = 0;
    used = 0;
    return queue;
}

plait_view shim_operand(plait_view host)
{
    if (!device_memory || host.rows == 0 || host.cols == 0)
        return host;
    const int64_t size = (int64_t)plait_type_size(host.type);
    const int64_t reach = ((host.rows - 1) * host.row_stride + (host.cols - 1) * host.col_stride) * size;
    const int64_t before = reach < 0 ? -reach : 0, bytes = llabs(reach) + size;
    if (used + (size_t)bytes > MEMORY_BYTES)
        abort();
    operands[operand_count++] = (struct operand){(char *)host.data - before, used, (size_t)bytes};
    memcpy(pinned + used, (char *)host.data - before, (size_t)bytes);
    check(plait_memcpy(queue, device_memory + used, pinned + used, (size_t)bytes));
    host.data = device_memory + used + before;
    used += (size_t)bytes;
    return host;
}

void shim_end(plait_status status)
{
    check(status);
    current->by_vendor += strncmp(plait_last_call(queue)->method, "vendor", 6) == 0;
    check(plait_memcpy(queue, pinned, device_memory, used));
    check(plait_wait(queue));
    for (int i = 0; i < operand_count; i++)
        memcpy(operands[i].host, pinned + operands[i].offset, operands[i].bytes);
}
