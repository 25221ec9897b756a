#include "cpu/threads.h"

#include <omp.h>
#include <pthread.h>

static bool forked;

static void note_fork(void)
{
    forked = true;
}

/* OpenMP's threads do not survive a fork, and GNU's runtime would wait for them forever. */
__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

bool is_forked_child(void)
{
    return forked;
}

int thread_limit(const plait_queue *q)
{
    if (forked || omp_in_parallel())
        return 1;
    return q->threads > 0 ? q->threads : omp_get_max_threads();
}

void run_threads(int parts, part_function *work, void *context)
{
#pragma omp parallel num_threads(parts) if (!forked && parts > 1)
    for (int part = omp_get_thread_num(); part < parts; part += omp_get_num_threads())
        work(context, part, parts);
}
