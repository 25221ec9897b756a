/* A queue's counters, mailbox and fault word. */
#include <string.h>

#include "gpu/driver.h"

/* Reads of the mailbox between two questions to the driver, which is how a failed kernel is noticed. A
 * question takes a microsecond or more, and these some tens. */
enum { READS_PER_POLL = 1 << 16 };

static gpu_queue *state_of(const plait_queue *q)
{
    return q->backend;
}

uint32_t *gpu_counters(plait_queue *q)
{
    return state_of(q)->words->counters;
}

uint64_t *gpu_notepad(plait_queue *q)
{
    return state_of(q)->words->notepad;
}

uint32_t *gpu_fault_word(plait_queue *q)
{
    state_of(q)->may_fault = true;
    return &state_of(q)->signals->fault;
}

static plait_status check_fault(plait_queue *q)
{
    gpu_queue *s = state_of(q);
    const runtime *r = q->device->runtime;
    uint32_t fault = 0;
    if (!s->may_fault)
        return PLAIT_OK;
    if (driver_of(q)->poll) {
        fault = *(volatile uint32_t *)&s->signals->fault;
    } else {
        s->may_fault = false; /* The copy waits, and would come here again. */
        TRY(r->copy(q, &(transfer){&fault, &s->signals->fault, sizeof fault, sizeof fault, sizeof fault, 1}));
    }
    if (!fault)
        return PLAIT_OK;
    TRY(r->set_bytes(q, s->words, 0, sizeof *s->words));
    if (!driver_of(q)->poll)
        TRY(r->set_bytes(q, &s->signals->fault, 0, sizeof fault));
    TRY(driver_of(q)->finish(q));
    if (driver_of(q)->poll)
        s->signals->fault = 0;
    return fail(PLAIT_DEVICE_FAULT,
                "a kernel on %s gave up waiting for other work, so results since the last "
                "wait may be wrong",
                q->device->info.name);
}

plait_status gpu_wait(plait_queue *q)
{
    if (is_capturing(q))
        return fail(PLAIT_UNSUPPORTED, "the host cannot wait while a graph is being captured");
    TRY(driver_of(q)->finish(q));
    return check_fault(q);
}

uint64_t *gpu_mailbox(plait_queue *q)
{
    signals *s = state_of(q)->signals;
    if (driver_of(q)->poll)
        memset(s->mailbox, 0, sizeof s->mailbox);
    return s->mailbox;
}

/* A posted word has a flag above its 32 bits. */
static plait_status await_word(plait_queue *q, const volatile uint64_t *place, uint64_t *word)
{
    for (bool finished = false;;) {
        for (int i = 0; i < READS_PER_POLL; i++)
            if ((*word = *place) >> 32)
                return PLAIT_OK;
        if (finished) {
            TRY(check_fault(q));
            return fail(PLAIT_DEVICE_FAULT, "a kernel on %s ended without its result", q->device->info.name);
        }
        TRY(driver_of(q)->poll(q, &finished));
    }
}

plait_status gpu_collect(plait_queue *q, void *result, size_t bytes)
{
    const size_t count = bytes / sizeof(uint32_t);
    const uint64_t *mailbox = state_of(q)->signals->mailbox;
    uint64_t words[MAILBOX_WORDS];
    if (q->rehearsing) {
        memset(result, 0, bytes);
        return PLAIT_OK;
    }
    if (is_capturing(q))
        return fail(PLAIT_UNSUPPORTED, "a result cannot reach the host while a graph is being captured");
    if (driver_of(q)->poll) {
        for (size_t i = 0; i < count; i++)
            TRY(await_word(q, mailbox + i, words + i));
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        TRY(check_fault(q));
    } else {
        TRY(copy_bytes(q, words, mailbox, (int64_t)(count * sizeof *words)));
    }
    for (size_t i = 0; i < count; i++)
        memcpy((char *)result + i * sizeof(uint32_t), &(uint32_t){(uint32_t)words[i]}, sizeof(uint32_t));
    return PLAIT_OK;
}
