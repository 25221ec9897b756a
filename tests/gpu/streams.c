/* Working beside a program's own CUDA or HIP code: its memory, streams, current device and graphs. */
#include <stdlib.h>
#include <string.h>

#include "support/dense.h"
#include "support/graph.h"

enum { LENGTH = 1 << 20, NON_BLOCKING = 1 };

static bool is_cuda(void)
{
    return strncmp(plait_queue_device(queue)->name, "cuda", 4) == 0;
}

static const char *runtime_name(void)
{
    return is_cuda() ? "cuda" : "hip";
}

/* What the CUDA runtime does before a program's first call. */
static void *make_device_current(void)
{
    void *context = NULL;
    if (is_cuda()) {
        CALL_VENDOR("cuDevicePrimaryCtxRetain", "", (void **, int), &context, 0);
        CALL_VENDOR("cuCtxSetCurrent", "", (void *), context);
    }
    return context;
}

static void *new_stream(void)
{
    void *stream;
    CALL_VENDOR("cuStreamCreate", "hipStreamCreateWithFlags", (void **, unsigned), &stream, NON_BLOCKING);
    return stream;
}

static void destroy_stream(void *stream)
{
    CALL_VENDOR("cuStreamDestroy_v2", "hipStreamDestroy", (void *), stream);
}

static double sum_of(plait_queue *q, plait_view x)
{
    double sum = -1;
    assert_ok(plait_asum(q, x, PLAIT_HOST(&sum)));
    return sum;
}

DEFINE_TEST(the_programs_own_memory_and_streams_serve)
{
    make_device_current();
    void *const streams[] = {new_stream(), NULL};
    double *x;
    CALL_VENDOR("cuMemAlloc_v2", "hipMalloc", (double **, size_t), &x, LENGTH * sizeof *x);
    for (int s = 0; s < COUNT(streams); s++) {
        plait_queue *q;
        assert_ok(plait_queue_adopt(&q, runtime_name(), streams[s]));
        assert_ptr_equal(plait_queue_stream(q), streams[s]);
        assert_ptr_equal(plait_queue_device(q), plait_queue_device(queue));
        assert_ok(plait_fill(q, plait_real(2), PLAIT_VEC(x, LENGTH)));
        CALL_VENDOR("cuMemsetD8Async", "hipMemsetD8Async", (void *, unsigned char, size_t, void *), x, 0,
                    LENGTH / 2 * sizeof *x, streams[s]);
        assert_true(sum_of(q, PLAIT_VEC(x, LENGTH)) == LENGTH);
        plait_queue_destroy(q);
    }
    CALL_VENDOR("cuMemFree_v2", "hipFree", (void *), x);
    destroy_stream(streams[0]);
}

DEFINE_TEST(pooled_managed_and_pinned_memory_serve)
{
    make_device_current();
    void *stream = plait_queue_stream(queue);
    double *arrays[3];
    const size_t bytes = 1000 * sizeof(double);
    CALL_VENDOR("cuMemAllocAsync", "hipMallocAsync", (double **, size_t, void *), arrays, bytes, stream);
    CALL_VENDOR("cuMemAllocManaged", "hipMallocManaged", (double **, size_t, unsigned), arrays + 1, bytes, 1);
    assert_ok(plait_alloc_pinned(queue, arrays + 2, bytes));
    for (int i = 0; i < COUNT(arrays); i++) {
        assert_ok(plait_fill(queue, plait_real(3), PLAIT_VEC(arrays[i] + 1, 999)));
        assert_true(sum_of(queue, PLAIT_VEC(arrays[i] + 1, 999)) == 2997);
    }
    CALL_VENDOR("cuMemFreeAsync", "hipFreeAsync", (void *, void *), arrays[0], stream);
    CALL_VENDOR("cuMemFree_v2", "hipFree", (void *), arrays[1]);
    assert_ok(plait_free(queue, arrays[2]));
}

DEFINE_TEST(rebinding_keeps_the_order_of_work)
{
    make_device_current();
    void *const own = plait_queue_stream(queue), *const streams[] = {new_stream(), new_stream(), NULL};
    const dense ones = dense_filled(PLAIT_DOUBLE, LENGTH, 1, BY_COLUMNS, 1);
    const dense y = dense_filled(PLAIT_DOUBLE, LENGTH, 1, BY_COLUMNS, 0);
    for (int i = 0; i < 300; i++) {
        assert_ok(plait_queue_rebind(queue, streams[i % 3]));
        assert_ok(plait_axpy(queue, plait_real(1), ones.view, y.view));
    }
    assert_ok(plait_queue_rebind(queue, own));
    assert_true(sum_of(queue, y.view) == 300.0 * LENGTH);
    destroy_stream(streams[0]);
    destroy_stream(streams[1]);
}

static void *current_context(void)
{
    void *context;
    CALL_VENDOR("cuCtxGetCurrent", "", (void **), &context);
    return context;
}

/* Goes through every entry of the runtime. */
static void use_a_new_queue(void)
{
    plait_queue *q;
    plait_event *start, *stop;
    double *x, seconds;
    assert_ok(plait_queue_create(&q, "cuda"));
    assert_ok(plait_event_create(q, &start));
    assert_ok(plait_event_create(q, &stop));
    assert_ok(plait_alloc(q, &x, 10 * sizeof *x));
    assert_ok(plait_event_record(q, start));
    assert_ok(plait_fill(q, plait_real(1), PLAIT_VEC(x, 10)));
    assert_ok(plait_event_record(q, stop));
    assert_ok(plait_event_seconds(start, stop, &seconds));
    assert_true(sum_of(q, PLAIT_VEC(x, 10)) == 10);
    assert_ok(plait_free(q, x));
    plait_event_destroy(start);
    plait_event_destroy(stop);
    plait_queue_destroy(q);
}

DEFINE_TEST(the_current_context_is_left_alone)
{
    if (!is_cuda())
        skip();
    CALL_VENDOR("cuCtxSetCurrent", "", (void *), NULL);
    use_a_new_queue();
    assert_null(current_context());

    void *other;
    plait_queue *q;
    CALL_VENDOR("cuCtxCreate_v2", "", (void **, unsigned, int), &other, 0, 0);
    use_a_new_queue();
    assert_ptr_equal(current_context(), other);
    assert_refused(plait_queue_adopt(&q, "cuda", new_stream()), PLAIT_UNSUPPORTED, "primary context");
    assert_ptr_equal(current_context(), other);
    CALL_VENDOR("cuCtxDestroy_v2", "", (void *), other);
}

DEFINE_TEST(ordinary_host_memory_is_refused)
{
    enum { USES_HOST_PAGES = 100 };
    int reaches_host = 0;
    if (is_cuda())
        CALL_VENDOR("cuDeviceGetAttribute", "", (int *, int, int), &reaches_host, USES_HOST_PAGES, 0);
    if (reaches_host)
        skip();
    double host[4] = {1, 2, 3, 4};
    const dense x = dense_random(PLAIT_DOUBLE, 4, 1, BY_COLUMNS);
    assert_refused(plait_copy(queue, PLAIT_VEC(host, 4), x.view), PLAIT_BAD_DEVICE, "can reach");
    assert_refused(plait_scal(queue, PLAIT_DEVICE(host), x.view), PLAIT_BAD_DEVICE, "alpha");
    assert_refused(plait_nrm2(queue, x.view, PLAIT_DEVICE(host)), PLAIT_BAD_DEVICE, "result");
    assert_refused(plait_free(queue, host), PLAIT_BAD_ARGUMENT, "no allocation");
    assert_unchanged(x);
}

/* No other test uses complex float, so the kernels are first built during the capture. */
DEFINE_TEST(first_calls_are_captured_and_replayed)
{
    const dense ones = dense_filled(PLAIT_COMPLEX_FLOAT, LENGTH, 1, BY_COLUMNS, 1);
    const dense y = dense_filled(PLAIT_COMPLEX_FLOAT, LENGTH, 1, BY_COLUMNS, 0);
    const plait_scalar sum = result_place(PLAIT_ON_DEVICE, PLAIT_COMPLEX_FLOAT);
    begin_capture();
    assert_ok(plait_axpy(queue, plait_complex(0, 1), ones.view, y.view));
    assert_ok(plait_dot(queue, ones.view, y.view, sum));
    const graph g = end_capture();
    assert_int_equal(g.nodes, 2);
    for (int run = 1; run <= 5; run++) {
        replay(g);
        assert_true(result_in(sum) == number_of(0, run * LENGTH));
    }
    destroy_graph(g);
}

DEFINE_TEST(what_cannot_be_captured_is_refused_and_the_capture_survives)
{
    const dense x = dense_filled(PLAIT_DOUBLE, 100, 1, BY_COLUMNS, 1);
    double host, *memory;
    begin_capture();
    assert_refused(plait_nrm2(queue, x.view, PLAIT_HOST(&host)), PLAIT_UNSUPPORTED, "captured");
    assert_refused(plait_memcpy(queue, &host, x.view.data, sizeof host), PLAIT_UNSUPPORTED, "captured");
    assert_refused(plait_alloc(queue, &memory, sizeof host), PLAIT_UNSUPPORTED, "captured");
    assert_refused(plait_wait(queue), PLAIT_UNSUPPORTED, "captured");
    assert_ok(plait_scal(queue, plait_real(2), x.view));
    const graph g = end_capture();
    replay(g);
    assert_true(sum_of(queue, x.view) == 200);
    destroy_graph(g);
}

/* As a framework does, which starts the capture on a stream of its own and then calls the library. */
DEFINE_TEST(a_capturing_stream_is_adopted_and_rebound_to)
{
    make_device_current();
    const dense x = dense_filled(PLAIT_DOUBLE, 100, 1, BY_COLUMNS, 1);
    void *const other = new_stream(), *const capturing = plait_queue_stream(queue);
    plait_queue *rebound, *adopted;
    assert_ok(plait_queue_adopt(&rebound, runtime_name(), other));
    begin_capture();
    assert_ok(plait_queue_adopt(&adopted, runtime_name(), capturing));
    assert_ok(plait_scal(adopted, plait_real(2), x.view));
    assert_ok(plait_queue_rebind(rebound, capturing));
    assert_ok(plait_scal(rebound, plait_real(3), x.view));
    assert_ok(plait_queue_rebind(rebound, other));
    const graph g = end_capture();
    replay(g);
    assert_true(sum_of(rebound, x.view) == 600);
    destroy_graph(g);
    plait_queue_destroy(adopted);
    plait_queue_destroy(rebound);
    destroy_stream(other);
}

int main(int argc, char **argv)
{
    const char *device = getenv("PLAIT_DEVICE");
    if (!device || (strncmp(device, "cuda", 4) != 0 && strncmp(device, "hip", 3) != 0))
        return EXIT_SKIPPED;
    const struct CMUnitTest tests[] = {
        TEST(the_current_context_is_left_alone),
        TEST(the_programs_own_memory_and_streams_serve),
        TEST(pooled_managed_and_pinned_memory_serve),
        TEST(rebinding_keeps_the_order_of_work),
        TEST(ordinary_host_memory_is_refused),
        TEST(first_calls_are_captured_and_replayed),
        TEST(what_cannot_be_captured_is_refused_and_the_capture_survives),
        TEST(a_capturing_stream_is_adopted_and_rebound_to),
    };
    return RUN_TESTS(tests, argc, argv);
}
