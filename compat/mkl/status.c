/* Each thread's queue, and Plait's statuses in MKL's terms. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dropin.h"

static _Thread_local plait_queue *queue;
static _Thread_local plait_status queue_status; /* Why it is null, and calls on it fail. */
static pthread_key_t queue_key;

static void close_queue(void *q)
{
    plait_queue_destroy(q);
    queue = NULL;
}

__attribute__((constructor)) static void make_key(void)
{
    pthread_key_create(&queue_key, close_queue);
}

plait_queue *thread_queue(void)
{
    if (!queue && translate(queue_status = plait_queue_create(&queue, "cpu")) == SPARSE_STATUS_SUCCESS)
        pthread_setspecific(queue_key, queue);
    return queue;
}

void explain(const char *cause)
{
    const char *check = getenv("PLAIT_CHECK");
    if (check && *check && strcmp(check, "0") != 0)
        fprintf(stderr, "plait: mkl: %s\n", cause);
}

sparse_status_t translate_failure(plait_status status)
{
    explain(plait_message());
    switch (queue_status != PLAIT_OK ? queue_status : status) {
    case PLAIT_NO_MEMORY:
    case PLAIT_OVERFLOW: /* What MKL answers when a result outgrows its integers. */
        return SPARSE_STATUS_ALLOC_FAILED;
    case PLAIT_UNSUPPORTED:
        return SPARSE_STATUS_NOT_SUPPORTED;
    case PLAIT_NO_DEVICE:
    case PLAIT_DEVICE_FAULT:
        return SPARSE_STATUS_INTERNAL_ERROR;
    default:
        return SPARSE_STATUS_INVALID_VALUE;
    }
}
