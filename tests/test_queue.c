/* Queues, memory, events and hooks, on every device. */
#include <pthread.h>
#include <string.h>

#include "support/dense.h"

static plait_queue *another_queue(void)
{
    plait_queue *q;
    assert_ok(plait_queue_create(&q, plait_queue_device(queue)->name));
    return q;
}

DEFINE_TEST(the_device_is_listed_after_the_cpu)
{
    plait_device_info list[64];
    int count, found = 0;
    assert_ok(plait_devices(list, COUNT(list), &count));
    assert_string_equal(list[0].name, "cpu");
    for (int i = 0; i < count && i < COUNT(list); i++) {
        found += strcmp(list[i].name, plait_queue_device(queue)->name) == 0;
        assert_true(list[i].memory > 0 && list[i].units > 0 && list[i].model[0]);
    }
    assert_int_equal(found, 1);
}

DEFINE_TEST(copies_reach_every_kind_of_memory)
{
    enum { BYTES = 100003 };
    unsigned char *host = host_array(BYTES, 1), *back = host_array(BYTES, 1), *pinned, *first, *second;
    for (int i = 0; i < BYTES; i++)
        host[i] = (unsigned char)random_below(256);
    assert_ok(plait_alloc_pinned(queue, &pinned, BYTES));
    assert_ok(plait_alloc(queue, &first, BYTES));
    assert_ok(plait_alloc(queue, &second, BYTES));
    memcpy(pinned, host, BYTES);
    assert_ok(plait_memcpy(queue, first, pinned, BYTES));
    assert_ok(plait_memcpy(queue, second, first, BYTES));
    assert_ok(plait_memset(queue, second + 5, 0xab, 7));
    assert_ok(plait_memcpy(queue, pinned, second, BYTES));
    assert_ok(plait_memcpy(queue, back, second, BYTES));
    memset(host + 5, 0xab, 7);
    assert_memory_equal(back, host, BYTES);
    assert_ok(plait_wait(queue));
    assert_memory_equal(pinned, host, BYTES);
    assert_ok(plait_free(queue, pinned));
    assert_ok(plait_free(queue, first));
    assert_ok(plait_free(queue, second));
}

DEFINE_TEST(ordinary_host_memory_is_read_before_a_copy_returns)
{
    enum { BYTES = 1 << 22 };
    char *host = memset(host_array(BYTES, 1), 1, BYTES);
    const char *on_device = device_copy(host, BYTES, 1);
    memset(host, 2, BYTES);
    assert_null(memchr(host_copy(on_device, BYTES, 1), 2, BYTES));
}

DEFINE_TEST(a_2d_copy_leaves_the_gaps_alone)
{
    const char text[] = "abc..def..ghi";
    char *first = device_copy("----------------", 16, 1), *second = device_copy("++++++++++", 10, 1);
    char back[] = "______________";
    assert_ok(plait_memcpy_2d(queue, first + 1, 4, text, 5, 3, 3));
    assert_memory_equal(host_copy(first, 16, 1), "-abc-def-ghi----", 16);
    assert_ok(plait_memcpy_2d(queue, second, 3, first + 2, 4, 2, 3));
    assert_ok(plait_memcpy_2d(queue, back, 5, second, 3, 3, 3));
    assert_string_equal(back, "bc+__ef+__hi+_");
    assert_refused(plait_memcpy_2d(queue, first, 2, text, 5, 3, 3), PLAIT_BAD_SHAPE, "do not fit");
}

DEFINE_TEST(empty_and_impossible_allocations)
{
    void *memory = &memory;
    assert_ok(plait_alloc(queue, &memory, 0));
    assert_null(memory);
    assert_ok(plait_free(queue, NULL));
    assert_ok(plait_memcpy(queue, NULL, NULL, 0));
    assert_refused(plait_alloc(queue, &memory, SIZE_MAX), PLAIT_NO_MEMORY, "alloc: ");
    assert_refused(plait_alloc(queue, NULL, 8), PLAIT_BAD_ARGUMENT, "pointer is null");
    assert_refused(plait_memcpy(queue, &memory, NULL, 8), PLAIT_BAD_ARGUMENT, "from is null");
    assert_ok(plait_wait(queue));
}

DEFINE_TEST(an_event_orders_two_queues_and_outlives_its_own)
{
    const dense x = dense_filled(PLAIT_FLOAT, 1 << 18, 1, BY_COLUMNS, 1);
    const dense y = dense_filled(PLAIT_FLOAT, x.rows, 1, BY_COLUMNS, 0);
    assert_ok(plait_wait(queue));
    plait_queue *other = another_queue();
    plait_event *start, *stop;
    assert_ok(plait_event_create(other, &start));
    assert_ok(plait_event_create(other, &stop));
    assert_ok(plait_queue_after(queue, stop));
    double seconds = 0;
    assert_refused(plait_event_seconds(start, stop, &seconds), PLAIT_BAD_ARGUMENT, "never recorded");

    assert_ok(plait_event_record(other, start));
    for (int i = 0; i < 20; i++)
        assert_ok(plait_scal(other, plait_real(2), x.view));
    assert_ok(plait_event_record(other, stop));
    assert_ok(plait_queue_after(queue, stop));
    assert_ok(plait_copy(queue, x.view, y.view));
    assert_dense(y, expect_exactly(dense_filled(PLAIT_FLOAT, x.rows, 1, BY_COLUMNS, 1 << 20)));

    plait_queue_destroy(other);
    assert_ok(plait_event_wait(stop));
    assert_ok(plait_event_seconds(start, stop, &seconds));
    assert_true(seconds > 0);
    plait_event_destroy(start);
    plait_event_destroy(stop);
}

DEFINE_TEST(a_stream_can_be_adopted_and_rebound)
{
    const dense x = dense_filled(PLAIT_DOUBLE, 1000, 1, BY_COLUMNS, 1);
    plait_queue *guest, *other = another_queue();
    assert_ok(plait_queue_adopt(&guest, plait_queue_device(queue)->name, plait_queue_stream(queue)));
    assert_ptr_equal(plait_queue_stream(guest), plait_queue_stream(queue));
    assert_ok(plait_scal(guest, plait_real(2), x.view));
    assert_ok(plait_scal(queue, plait_real(3), x.view));
    assert_ok(plait_wait(guest));

    assert_ok(plait_queue_rebind(guest, plait_queue_stream(other)));
    assert_ptr_equal(plait_queue_stream(guest), plait_queue_stream(other));
    assert_ok(plait_scal(guest, plait_real(5), x.view));
    assert_ok(plait_wait(other));
    plait_queue_destroy(guest);
    plait_queue_destroy(other);
    assert_dense(x, expect_exactly(dense_filled(PLAIT_DOUBLE, 1000, 1, BY_COLUMNS, 30)));
}

typedef struct summing {
    plait_queue *q;
    plait_view x;
    plait_scalar result;
    double expected;
    int wrong;
} summing;

static void *sum_often(void *context)
{
    summing *s = context;
    for (int i = 0; i < 100; i++) {
        double sum = 0;
        const bool on_host = s->result.location == PLAIT_ON_HOST;
        s->wrong += plait_asum(s->q, s->x, on_host ? PLAIT_HOST(&sum) : s->result) != PLAIT_OK ||
                    (!on_host && plait_memcpy(s->q, &sum, s->result.place, sizeof sum) != PLAIT_OK) ||
                    sum != s->expected;
    }
    return NULL;
}

DEFINE_TEST(queues_are_independent)
{
    summing jobs[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        jobs[i] =
            (summing){another_queue(), dense_filled(PLAIT_DOUBLE, 50000, 1, BY_COLUMNS, i + 1).view,
                      result_place(i ? PLAIT_ON_HOST : PLAIT_ON_DEVICE, PLAIT_DOUBLE), 50000 * (i + 1), 0};
    assert_ok(plait_wait(queue));
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, sum_often, &jobs[i]), 0);
    for (int i = 0; i < 2; i++) {
        pthread_join(threads[i], NULL);
        plait_queue_destroy(jobs[i].q);
    }
    assert_int_equal(jobs[0].wrong + jobs[1].wrong, 0);
}

typedef struct watch {
    int begun, ended;
    plait_call last;
    plait_event *event;
} watch;

static void on_begin(void *context, plait_queue *q, const plait_call *call)
{
    watch *w = context;
    w->begun += call->operation[0] && plait_event_record(q, w->event) == PLAIT_OK;
}

static void on_end(void *context, plait_queue *q, const plait_call *call)
{
    (void)q;
    watch *w = context;
    w->ended++;
    w->last = *call;
}

DEFINE_TEST(hooks_see_each_operation_once)
{
    const dense x = dense_random(PLAIT_COMPLEX_FLOAT, 10, 1, BY_COLUMNS);
    watch w = {0};
    assert_ok(plait_event_create(queue, &w.event));
    assert_ok(plait_queue_hooks(queue, on_begin, on_end, &w));
    assert_ok(plait_scal(queue, plait_real(2), x.view));
    assert_ok(plait_wait(queue));
    assert_true(w.begun == 1 && w.ended == 1 && w.last.type == x.type && w.last.status == PLAIT_OK);
    assert_string_equal(w.last.operation, "scal");
    assert_string_not_equal(w.last.method, "none");
    assert_string_equal(plait_last_call(queue)->method, w.last.method);

    assert_refused(plait_nrm2(queue, x.view, plait_real(0)), PLAIT_BAD_ARGUMENT, "nrm2: result");
    assert_true(w.ended == 2 && w.last.status == PLAIT_BAD_ARGUMENT);
    assert_ok(plait_queue_hooks(queue, NULL, NULL, NULL));
    assert_ok(plait_scal(queue, plait_real(2), x.view));
    assert_true(w.begun == 2 && w.ended == 2);
    plait_event_destroy(w.event);
}

DEFINE_TEST(settings_are_kept_and_checked)
{
    static const plait_setting settings[] = {PLAIT_THREADS, PLAIT_WORKSPACE_LIMIT, PLAIT_REPEATABLE,
                                             PLAIT_WORKSPACE_PEAK};
    static const int64_t values[] = {5, 1 << 20, 0, 0};
    int64_t value;
    assert_ok(plait_queue_get(queue, PLAIT_REPEATABLE, &value));
    assert_int_equal(value, 1);
    for (int i = 0; i < COUNT(settings); i++) {
        assert_ok(plait_queue_set(queue, settings[i], values[i]));
        assert_refused(plait_queue_set(queue, settings[i], -1), PLAIT_BAD_ARGUMENT, "cannot be -1");
        assert_ok(plait_queue_get(queue, settings[i], &value));
        assert_int_equal(value, values[i]);
    }
    assert_refused(plait_queue_get(queue, (plait_setting)99, &value), PLAIT_BAD_ARGUMENT, "no setting 99");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(the_device_is_listed_after_the_cpu),
        TEST(copies_reach_every_kind_of_memory),
        TEST(ordinary_host_memory_is_read_before_a_copy_returns),
        TEST(a_2d_copy_leaves_the_gaps_alone),
        TEST(empty_and_impossible_allocations),
        TEST(an_event_orders_two_queues_and_outlives_its_own),
        TEST(a_stream_can_be_adopted_and_rebound),
        TEST(queues_are_independent),
        TEST(hooks_see_each_operation_once),
        TEST(settings_are_kept_and_checked),
    };
    return RUN_TESTS(tests, argc, argv);
}
