/* Compiled programs on disk, in PLAIT_CACHE_DIR, else $XDG_CACHE_HOME/plait, else ~/.cache/plait. The cache
 * only saves time, so every failure of it is a miss. Any number of processes may share it. */
#ifndef GPU_RUNTIME_DISK_CACHE_H
#define GPU_RUNTIME_DISK_CACHE_H

#include "core/base.h"

/* Past this size, the programs that were used least recently go. */
enum { CACHE_LIMIT_BYTES = 256 << 20 };

typedef struct binary {
    void *data; /* Released with free(). */
    size_t size;
} binary;

typedef struct cache_key {
    uint64_t words[2];
} cache_key;

/* `compiler` names all else that the binary depends on: the compiler's version, its options and its target.
 */
cache_key cache_key_of(const char *compiler, const char *text);

bool cache_read(cache_key key, binary *b);
void cache_write(cache_key key, binary b);

#endif
