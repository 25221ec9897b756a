/* Makes allocations fail, and counts those that are live: the C library's for Plait's objects, the runtime's
 * of each kind, and a GPU driver's memory, streams and events. */
#ifndef STRESS_REFUSAL_H
#define STRESS_REFUSAL_H

#include "support/harness.h"

/* Takes in the runtime and driver of the test's queue. */
void watch_allocations(void);

/* Lets `allowed` more succeed, and refuses the next one, or with `lasting` all the rest. */
void refuse_after(int64_t allowed, bool lasting);
void refuse_none(void);

/* How many were refused, and how many made and not freed, since the program began. */
int64_t refusals(void);
int64_t live_allocations(void);

#endif
