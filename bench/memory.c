/* Memory and other things that are released when a turn, row or run ends. */
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

/* Large arrays get huge pages to themselves, which steadies timings and makes a fork cheap. */
enum { HUGE_PAGE = 2 << 20, LARGE_ARRAY = 512 << 10 };

void abandon(bench *b, const char *format, ...)
{
    harness *h = harness_of(b);
    char message[sizeof h->turn.result->note];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (h->turn.result) {
        give_up(b, "%s", message);
    } else {
        fprintf(stderr, "plait bench: %s%s%s%s\n", h->row.race ? h->row.race->name : "",
                h->row.race ? " " : "", h->row.race ? h->row.label : "", h->row.race ? ":" : "");
        fprintf(stderr, "  %s\n", message);
    }
    h->failed = true;
    longjmp(h->abandon, 1);
}

void defer(bench *b, cleanup *release, void *object)
{
    stack *s = harness_of(b)->stack;
    if (s->count == s->capacity) {
        deferred *items = realloc(s->items, (2 * s->capacity + 64) * sizeof *items);
        if (!items) {
            release(b, object);
            abandon(b, "out of memory");
        }
        s->items = items;
        s->capacity = 2 * s->capacity + 64;
    }
    s->items[s->count++] = (deferred){release, object};
}

void release_to(harness *h, stack *s, int mark)
{
    while (s->count > mark) {
        const deferred item = s->items[--s->count];
        item.release(&h->b, item.object);
    }
}

static void free_host(bench *b, void *memory)
{
    (void)b;
    free(memory);
}

/* Fresh pages cost more than most of what is done with them, so large blocks are kept for reuse. */
struct mapping {
    mapping *next;
    void *start;
    size_t bytes;
    bool pinned;
};

static void drop_block(bench *b, mapping *k)
{
    if (k->pinned)
        plait_free(b->q, k->start);
    else
        munmap(k->start, k->bytes);
    free(k);
}

void drop_spare_blocks(harness *h, size_t kept_bytes)
{
    for (mapping **link = &h->spare; *link;) {
        mapping *k = *link;
        if (k->bytes <= kept_bytes) {
            kept_bytes -= k->bytes;
            link = &k->next;
        } else {
            *link = k->next;
            drop_block(&h->b, k);
        }
    }
}

static void keep_block(bench *b, void *object)
{
    harness *h = harness_of(b);
    mapping *k = object;
    k->next = h->spare;
    h->spare = k;
    drop_spare_blocks(h, (size_t)sysconf(_SC_PHYS_PAGES) / 8 * (size_t)sysconf(_SC_PAGESIZE));
}

static mapping *new_block(bench *b, size_t bytes, bool pinned)
{
    mapping *k = calloc(1, sizeof *k);
    if (!k)
        return NULL;
    *k = (mapping){.bytes = bytes + bytes / 16, .pinned = pinned}; /* Inputs of one size differ a little. */
    if (pinned && plait_alloc_pinned(b->q, &k->start, k->bytes) == PLAIT_OK)
        return k;
    k->pinned = false;
    k->start = mmap(NULL, k->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (k->start != MAP_FAILED) {
        madvise(k->start, k->bytes, MADV_HUGEPAGE);
        return k;
    }
    free(k);
    return NULL;
}

static mapping *take_block(bench *b, size_t bytes, bool pinned)
{
    mapping **best = NULL;
    for (mapping **link = &harness_of(b)->spare; *link; link = &(*link)->next) {
        const mapping *k = *link;
        if (k->pinned == pinned && k->bytes >= bytes && (pinned || k->bytes / 2 <= bytes) &&
            (!best || k->bytes < (*best)->bytes))
            best = link;
    }
    if (!best)
        return new_block(b, bytes, pinned);
    mapping *k = *best;
    *best = k->next;
    return k;
}

static uintptr_t next_huge_page(uintptr_t address)
{
    return (address + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

static void *large_array(bench *b, size_t bytes, bool pinned)
{
    /* Arrays that all start a page would fight for the same sets of the cache. */
    static unsigned made;
    const size_t stagger = (made++ % 16) * (4096 + 768);
    mapping *k = take_block(b, next_huge_page(bytes + stagger) + HUGE_PAGE, pinned);
    if (!k)
        abandon(b, "the host has no room for %zu bytes", bytes);
    defer(b, keep_block, k);
    return (char *)next_huge_page((uintptr_t)k->start) + stagger;
}

/* Drops an array's pages. A child that wrote to those it shares with its parent would get small ones. */
void renew_pages(void *memory, int64_t bytes)
{
    const uintptr_t start = (uintptr_t)memory / HUGE_PAGE * HUGE_PAGE;
    if (bytes >= LARGE_ARRAY)
        madvise((void *)start, next_huge_page((uintptr_t)memory + bytes) - start, MADV_DONTNEED);
}

static int64_t byte_count(bench *b, int64_t count, int64_t size)
{
    int64_t bytes;
    if (count < 0 || __builtin_mul_overflow(count, size, &bytes))
        abandon(b, "cannot allocate %" PRId64 " elements of %" PRId64 " bytes", count, size);
    return bytes;
}

void *host_memory(bench *b, int64_t count, int64_t size)
{
    const int64_t bytes = byte_count(b, count, size);
    if (bytes >= LARGE_ARRAY)
        return large_array(b, bytes, false);
    void *memory = aligned_alloc(64, (bytes / 64 + 1) * 64);
    if (!memory)
        abandon(b, "the host has no room for %" PRId64 " bytes", bytes);
    defer(b, free_host, memory);
    return memory;
}

static void free_device(bench *b, void *memory)
{
    plait_free(b->q, memory);
}

void *device_memory(bench *b, int64_t count, int64_t size)
{
    void *memory;
    if (b->on_cpu)
        return host_memory(b, count, size);
    if (plait_alloc(b->q, &memory, byte_count(b, count, size)))
        abandon(b, "%s", plait_message());
    defer(b, free_device, memory);
    return memory;
}

static void *copied(bench *b, void *to, const void *from, int64_t bytes)
{
    if (plait_memcpy(b->q, to, from, bytes) || plait_wait(b->q))
        abandon(b, "%s", plait_message());
    return to;
}

void *on_device(bench *b, const void *host, int64_t bytes)
{
    return b->on_cpu ? (void *)host : copied(b, device_memory(b, bytes, 1), host, bytes);
}

const void *on_host(bench *b, const void *data, int64_t bytes)
{
    if (b->on_cpu)
        return data;
    return copied(b, bytes >= LARGE_ARRAY ? large_array(b, bytes, true) : host_memory(b, bytes, 1), data,
                  bytes);
}

void *work_buffer(bench *b, size_t bytes)
{
    result *r = harness_of(b)->turn.result;
    if (r)
        r->extra_bytes += (int64_t)bytes;
    return device_memory(b, bytes ? (int64_t)bytes : 1, 1);
}
