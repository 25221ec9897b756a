/* A queue's workspace: a stack whose bottom block stays between calls. A call that outgrows it gets further
 * blocks, and the bottom one is then replaced by one that would have held everything. */
#include <stdlib.h>
#include <string.h>

#include "core/queue.h"

enum {
    ALIGNMENT = 256, /* A cache line on the CPU, a whole transaction on a GPU. */
    /* The most that is kept unless an analysis reserved it. Calls that need more are long enough to allocate.
     */
    KEPT_BYTES = 256 << 20
};

struct scratch_block {
    scratch_block *next; /* The last one is the bottom. */
    char *memory;
    int64_t start, size; /* The part of the stack that it holds. */
    bool captured;
};

static plait_status new_block(plait_queue *q, int64_t start, int64_t size, scratch_block **block)
{
    if (is_capturing(q))
        return fail(PLAIT_UNSUPPORTED,
                    "the workspace cannot grow while a graph is being captured: analyse, or "
                    "make this call once, on this queue first");
    scratch_block *b;
    TRY(host_alloc(&b, sizeof *b));
    *b = (scratch_block){.start = start, .size = size};
    const plait_status status = device_alloc(q, &b->memory, size, 1);
    if (status == PLAIT_OK)
        *block = b;
    else
        free(b);
    return status;
}

/* Pops the first block of a list. One that a graph may replay on lives as long as the queue. */
static void retire_block(plait_queue *q, scratch_block **list)
{
    scratch_block *b = *list;
    *list = b->next;
    if (b->captured) {
        b->next = q->workspace.captured;
        q->workspace.captured = b;
    } else {
        device_free(q, b->memory);
        free(b);
    }
}

plait_status scratch(plait_queue *q, void *pointer, int64_t count, int64_t size)
{
    workspace *w = &q->workspace;
    int64_t bytes;
    TRY(array_bytes(count, size, &bytes));
    bytes = round_up(max_of(bytes, 1), ALIGNMENT);
    scratch_block *b = w->blocks;
    if (!b || w->used + bytes > b->start + b->size) {
        TRY(new_block(q, w->used, bytes, &b));
        b->next = w->blocks;
        w->blocks = b;
    } else if (!q->on_cpu && !b->captured) {
        b->captured = is_capturing(q);
    }
    void *memory = b->memory + (w->used - b->start);
    memcpy(pointer, &memory, sizeof memory);
    w->used += bytes;
    w->needed = max_of(w->needed, w->used);
    return PLAIT_OK;
}

void scratch_release(plait_queue *q, int64_t mark)
{
    workspace *w = &q->workspace;
    while (w->blocks && w->blocks->next && w->blocks->start >= mark)
        retire_block(q, &w->blocks);
    w->used = mark;
}

plait_status scratch_reserve(plait_queue *q, int64_t bytes)
{
    /* The slack covers the alignment of a few arrays. */
    q->workspace.reserved = max_of(q->workspace.reserved, bytes ? bytes + 8 * ALIGNMENT : 0);
    q->workspace.untidy = true;
    return PLAIT_OK;
}

plait_status rehearse(plait_queue *q, plait_status (*operation)(plait_queue *, const void *),
                      const void *problem)
{
    workspace *w = &q->workspace;
    const int64_t mark = w->used, needed = w->needed;
    w->needed = mark;
    q->rehearsing = true;
    const plait_status status = operation(q, problem);
    q->rehearsing = false;
    const int64_t taken = w->needed - mark;
    w->needed = max_of(w->needed, needed);
    scratch_release(q, mark);
    return status == PLAIT_OK ? scratch_reserve(q, taken) : status;
}

plait_status settle_workspace(plait_queue *q)
{
    workspace *w = &q->workspace;
    const int64_t kept = w->blocks ? w->blocks->size : 0;
    const int64_t wanted = max_of(w->reserved, w->needed <= KEPT_BYTES ? w->needed : 0);
    w->peak = max_of(w->peak, w->needed);
    w->needed = 0;
    w->untidy = false;
    const bool oversized = kept > max_of(w->reserved, KEPT_BYTES) && !w->blocks->captured;
    if (kept >= wanted && !oversized)
        return PLAIT_OK;
    scratch_block *b = NULL;
    const plait_status status = wanted ? new_block(q, 0, wanted, &b) : PLAIT_OK;
    if (status != PLAIT_OK) {
        /* Only a promise makes this a failure, and only of the call that made it. */
        const bool promised = w->reserved > kept;
        w->reserved = min_of(w->reserved, kept);
        return promised ? status : PLAIT_OK;
    }
    if (w->blocks)
        retire_block(q, &w->blocks);
    w->blocks = b;
    return PLAIT_OK;
}

void free_workspace(plait_queue *q)
{
    workspace *w = &q->workspace;
    while (w->blocks)
        retire_block(q, &w->blocks);
    while (w->captured) {
        w->captured->captured = false;
        retire_block(q, &w->captured);
    }
}
