/* Who watches calls: the PLAIT_TRACE log, an NVTX profiler, and a queue's hooks. */
#ifndef CORE_TRACE_H
#define CORE_TRACE_H

#include "core/queue.h"

/* Under PLAIT_TRACE=1, writes "plait: " and the text as one line to standard error. */
__attribute__((format(printf, 1, 2))) void trace(const char *format, ...);

/* Whether every queue is watched, hooks or not. */
bool is_process_watched(void);

void announce_begin(plait_queue *q);
void announce_end(plait_queue *q);

#endif
