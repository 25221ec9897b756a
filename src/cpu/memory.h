/* Host memory for arrays. Page faults are much of the cost of a large result, so large arrays ask for huge
 * pages, and freed ones are kept for reuse while a CPU queue is open. */
#ifndef CPU_MEMORY_H
#define CPU_MEMORY_H

#include "core/base.h"

/* Aligned to 64 bytes; null if there is no memory. */
void *pool_take(size_t bytes);
void pool_give(void *memory);

/* Returns the memory behind all but the first `bytes` of an array, which may move. It cannot fail. */
void *pool_trim(void *memory, size_t bytes);

/* Adds `change` to the number of open CPU queues. When none is left, the kept arrays are freed. */
void pool_count_users(int change);

int64_t physical_memory(void);

#endif
