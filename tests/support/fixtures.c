/* Memory and matrices that are freed when a test ends, also if it fails. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "support/harness.h"

typedef enum fixture_kind { HOST_ARRAY, DEVICE_ARRAY, MATRIX, MAPPING } fixture_kind;

typedef struct fixture {
    fixture_kind kind;
    void *pointer;
    size_t bytes; /* Of a mapping. */
} fixture;

static fixture *fixtures;
static int fixture_count, fixture_capacity;

static void *keep(fixture_kind kind, void *pointer)
{
    if (fixture_count == fixture_capacity) {
        fixture_capacity = 2 * fixture_capacity + 64;
        fixture *grown = realloc(fixtures, (size_t)fixture_capacity * sizeof *fixtures);
        if (!grown)
            fail_test("out of memory");
        fixtures = grown;
    }
    fixtures[fixture_count++] = (fixture){kind, pointer, 0};
    return pointer;
}

void *host_array(int64_t count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    if (!memory)
        fail_test("out of memory");
    return keep(HOST_ARRAY, memory);
}

void *device_copy(const void *host, int64_t count, size_t size)
{
    if (count == 0)
        return NULL;
    /* Double complex numbers need only the alignment of a double. */
    const size_t offset =
        (size < 8 ? size : 8) * (size_t)(draws_details ? random_below(2) * random_below(16) : 1);
    char *memory;
    assert_ok(plait_alloc(queue, &memory, (size_t)count * size + offset));
    keep(DEVICE_ARRAY, memory);
    assert_ok(plait_memcpy(queue, memory + offset, host, (size_t)count * size));
    return memory + offset;
}

void *vast_array(int64_t count, size_t size)
{
    const size_t bytes = (size_t)count * size;
    void *memory = MAP_FAILED;
    if (is_cpu())
        memory =
            mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    else if (plait_alloc(queue, &memory, bytes) != PLAIT_OK)
        memory = MAP_FAILED;
    if (memory == MAP_FAILED)
        skip();
    keep(is_cpu() ? MAPPING : DEVICE_ARRAY, memory);
    fixtures[fixture_count - 1].bytes = bytes;
    return memory;
}

void *host_copy(const void *device, int64_t count, size_t size)
{
    void *host = host_array(count, size);
    assert_ok(plait_memcpy(queue, host, device, (size_t)count * size));
    return host;
}

plait_sparse *keep_matrix(plait_sparse *a)
{
    return keep(MATRIX, a);
}

int fixture_mark(void)
{
    return fixture_count;
}

void free_fixtures(int mark)
{
    while (fixture_count > mark) {
        const fixture f = fixtures[--fixture_count];
        if (f.kind == HOST_ARRAY)
            free(f.pointer);
        else if (f.kind == DEVICE_ARRAY)
            plait_free(queue, f.pointer);
        else if (f.kind == MAPPING)
            munmap(f.pointer, f.bytes);
        else
            plait_sparse_destroy(f.pointer);
    }
}
