/* Dense operands. */
#include <string.h>

#include "harness.h"

/* Marks, on the stack, an operand that calls write. */
static void is_written(bench *b, void *operand)
{
    (void)b;
    (void)operand;
}

static dense *new_dense(bench *b, int64_t rows, int64_t cols, layout order, bool random)
{
    const int64_t size = (int64_t)plait_type_size(b->type), side = order == BY_ROW ? cols : rows;
    dense *a = host_memory(b, 1, sizeof *a);
    *a =
        (dense){.order = order, .ld = side > 0 ? side : 1, .count = rows * cols, .bytes = rows * cols * size};
    a->view =
        plait_matrix(NULL, b->type, rows, cols, order == BY_ROW ? a->ld : 1, order == BY_ROW ? 1 : a->ld);
    if (random) {
        const uint64_t seed = random_bits(b->seed, ++harness_of(b)->operands);
        a->host = host_memory(b, a->count, size);
#pragma omp parallel for if (a->count > 10000)
        for (int64_t i = 0; i < a->count; i++)
            store(a->host, b->type, i, random_number(b->type, seed, i));
    }
    return a;
}

dense *input(bench *b, int64_t rows, int64_t cols, layout order)
{
    dense *a = new_dense(b, rows, cols, order, true);
    a->view.data = a->data = on_device(b, a->host, a->bytes);
    return a;
}

static dense *written(bench *b, dense *a)
{
    a->view.data = a->data = device_memory(b, a->bytes, 1);
    defer(b, is_written, a);
    return a;
}

dense *output(bench *b, int64_t rows, int64_t cols, layout order)
{
    return written(b, new_dense(b, rows, cols, order, false));
}

dense *updated(bench *b, int64_t rows, int64_t cols, layout order)
{
    return written(b, new_dense(b, rows, cols, order, true));
}

void upload(bench *b, const dense *a)
{
    if (a->data != a->host)
        ok(b, plait_memcpy(b->q, a->data, a->host, a->bytes));
}

/* All ones are NaN in every type. On the CPU, threads leave each piece in the cache that will use it. */
static void reset(bench *b, const dense *a)
{
    enum { PIECE = 1 << 15 };
    if (!b->on_cpu) {
        ok(b, a->host ? plait_memcpy(b->q, a->data, a->host, a->bytes)
                      : plait_memset(b->q, a->data, 0xff, a->bytes));
        return;
    }
#pragma omp parallel for schedule(static) if (a->bytes > 8 * PIECE)
    for (int64_t at = 0; at < a->bytes; at += PIECE) {
        const size_t bytes = a->bytes - at < PIECE ? a->bytes - at : PIECE;
        if (a->host)
            memcpy((char *)a->data + at, (const char *)a->host + at, bytes);
        else
            memset((char *)a->data + at, 0xff, bytes);
    }
}

void reset_operands(harness *h, bool outputs_too)
{
    for (int i = 0; i < h->stack->count; i++) {
        const dense *a = h->stack->items[i].object;
        if (h->stack->items[i].release != is_written || !(outputs_too || a->host))
            continue;
        if (h->in_child && outputs_too)
            renew_pages(a->data, a->bytes);
        reset(&h->b, a);
    }
}
