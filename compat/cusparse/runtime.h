/* What the files of the migrated programs' runtime share. */
#ifndef CUSPARSE_RUNTIME_H
#define CUSPARSE_RUNTIME_H

#include "helper.h"

typedef plait_rt_Error_t rt_error;

/* These keep a failure as the thread's last error. */
rt_error failure(rt_error error);
rt_error from_plait(plait_status status);
rt_error thread_queue(plait_queue **q);

/* Declares `q`, or returns why there is none. */
#define WITH_QUEUE                            \
    plait_queue *q;                           \
    if (thread_queue(&q) != plait_rt_Success) \
    return plait_rt_PeekAtLastError()

#define RT_SAME_AS(name) __attribute__((alias("plait_rt_" #name)))

#endif
