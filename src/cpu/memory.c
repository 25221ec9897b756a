#include "cpu/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LINE = 64,
    PAGE = 4096,
    HUGE_PAGE = 2 << 20,
    /* In a virtual machine, fresh huge pages can cost twice as much to touch as small ones, so smaller arrays
     * go without. */
    SMALLEST_HUGE = 64 << 20,
    SMALLEST_KEPT = 64 << 10, /* malloc recycles smaller arrays itself. */
    MAX_KEPT_ARRAYS = 32,
    MAX_KEPT_BYTES = 1 << 30 /* Or a sixteenth of the machine's memory, if that is less. */
};

/* It lies just before the array. */
typedef struct header {
    void *start;
    size_t capacity;
} header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static header *kept[MAX_KEPT_ARRAYS]; /* The oldest first. */
static int kept_count, users;
static size_t kept_bytes, kept_limit;

static void lock_pool(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_pool(void)
{
    pthread_mutex_unlock(&lock);
}

int64_t physical_memory(void)
{
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

__attribute__((constructor)) static void start_pool(void)
{
    kept_limit = (size_t)min_of(MAX_KEPT_BYTES, physical_memory() / 16);
    pthread_atfork(lock_pool, unlock_pool, unlock_pool);
}

static header *remove_kept(int at)
{
    header *h = kept[at];
    for (int i = at + 1; i < kept_count; i++)
        kept[i - 1] = kept[i];
    kept_count--;
    kept_bytes -= h->capacity;
    return h;
}

static void free_all_kept(void)
{
    while (kept_count > 0)
        free(remove_kept(0)->start);
}

/* The smallest kept array that holds `bytes` and wastes no more than as much again. */
static header *take_kept(size_t bytes)
{
    lock_pool();
    int best = -1;
    for (int i = kept_count - 1; i >= 0; i--)
        if (kept[i]->capacity >= bytes && kept[i]->capacity / 2 <= bytes &&
            (best < 0 || kept[i]->capacity < kept[best]->capacity))
            best = i;
    header *h = best < 0 ? NULL : remove_kept(best);
    unlock_pool();
    return h;
}

static header *take_new(size_t bytes)
{
    /* Arrays that all began on a page would fight over the same cache sets when walked in step. */
    static atomic_uint turn;
    const bool huge = bytes >= SMALLEST_HUGE;
    const size_t offset = huge ? LINE + turn++ * 17 % (PAGE / LINE) * LINE : LINE;
    const size_t total = huge ? (size_t)round_up((int64_t)(offset + bytes), HUGE_PAGE) : offset + bytes;
    void *start;
    if (posix_memalign(&start, huge ? HUGE_PAGE : LINE, total) != 0)
        return NULL;
    if (huge)
        madvise(start, total, MADV_HUGEPAGE);
    header *h = (header *)((char *)start + offset) - 1;
    *h = (header){start, total - offset};
    return h;
}

void *pool_take(size_t bytes)
{
    header *h = bytes >= SMALLEST_KEPT ? take_kept(bytes) : NULL;
    if (!h)
        h = take_new(bytes);
    if (!h && bytes >= SMALLEST_KEPT) {
        lock_pool();
        free_all_kept();
        unlock_pool();
        h = take_new(bytes);
    }
    return h ? h + 1 : NULL;
}

void pool_give(void *memory)
{
    header *h = (header *)memory - 1;
    if (h->capacity >= SMALLEST_KEPT && h->capacity <= kept_limit) {
        lock_pool();
        if (users > 0) {
            while (kept_count == MAX_KEPT_ARRAYS || kept_bytes + h->capacity > kept_limit)
                free(remove_kept(0)->start);
            kept[kept_count++] = h;
            kept_bytes += h->capacity;
            h = NULL;
        }
        unlock_pool();
    }
    if (h)
        free(h->start);
}

void *pool_trim(void *memory, size_t bytes)
{
    const header *h = (header *)memory - 1;
    void *smaller = bytes < HUGE_PAGE / 2 && bytes < h->capacity / 4 ? pool_take(bytes) : NULL;
    if (smaller) {
        memcpy(smaller, memory, bytes);
        pool_give(memory);
        return smaller;
    }
    /* A large array keeps its addresses, so that the next request of its size can have it. */
    const int64_t address = (int64_t)(uintptr_t)memory;
    const int64_t first = round_up(address + (int64_t)bytes, HUGE_PAGE);
    const int64_t end = (address + (int64_t)h->capacity) / HUGE_PAGE * HUGE_PAGE;
    if (first < end)
        madvise((char *)memory + (first - address), (size_t)(end - first), MADV_DONTNEED);
    return memory;
}

void pool_count_users(int change)
{
    lock_pool();
    users += change;
    if (users == 0)
        free_all_kept();
    unlock_pool();
}
