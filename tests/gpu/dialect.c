/* The kernel dialect and gpu_launch, through the kernels of probe.cl. */
#include "support/dense.h"

#undef fail /* cmocka has one too. */
#include "gpu/gpu.h"

#include "probe.h"

/* Between them these have every kind of type and both widths. */
static const struct {
    plait_type type;
    bool wide;
} builds[] = {{PLAIT_FLOAT, false}, {PLAIT_COMPLEX_DOUBLE, true}};

#define PROBE(name, b) GPU_KERNEL("probe", name, builds[b].type, builds[b].wide, 7)

/* Launches happen inside a call, which makes the device current. */
static int enter_test(void **state)
{
    return start_test(state) || (queue->device->runtime->enter && queue->device->runtime->enter(queue)) ||
           queue->depth++;
}

static int leave_test(void **state)
{
    queue->depth--;
    if (queue->device->runtime->leave)
        queue->device->runtime->leave(queue);
    return finish_test(state);
}

static number sum_over(const number *values, int first, int last)
{
    number sum = 0;
    for (int i = first; i <= last; i++)
        sum += values[i];
    return sum;
}

DEFINE_TEST(shuffles_and_sums_move_the_right_values)
{
    const int warp = gpu_facts_of(queue)->warp;
    for (int b = 0; b < COUNT(builds); b++) {
        const dense in = dense_filled(builds[b].type, PROBE_THREADS, 1, BY_COLUMNS, 0);
        const dense out = dense_filled(in.type, VALUE_ROWS, PROBE_THREADS, BY_ROWS, NAN);
        const number *v = in.values;
        for (int i = 0; i < PROBE_THREADS; i++)
            in.values[i] =
                rounded_to(in.type, number_of((double)random_below(999), (double)random_below(999)));
        dense_upload(in);
        assert_ok(gpu_launch(queue, PROBE("probe_values", b), BLOCKS(1, PROBE_THREADS), in.view.data,
                             out.view.data));
        for (int i = 0; i < PROBE_THREADS; i++) {
            const int lane = i % warp, first = i - lane, group = i - i % PROBE_GROUP;
            AT(out, SHUFFLED, i) = v[first + warp - 1 - lane];
            AT(out, SHUFFLED_XOR, i) = v[i ^ 5];
            AT(out, SHUFFLED_UP, i) = v[lane >= 2 ? i - 2 : i];
            AT(out, SHUFFLED_DOWN, i) = v[lane + 3 < warp ? i + 3 : i];
            AT(out, IN_GROUP, i) = v[group + 1];
            AT(out, BROADCAST, i) = v[0];
            AT(out, GROUP_SUM, i) = sum_over(v, group, group + PROBE_GROUP - 1);
            AT(out, BLOCK_SUM, i) = sum_over(v, 0, PROBE_THREADS - 1);
            AT(out, WARP_SCAN, i) = sum_over(v, first, i);
        }
        assert_unchanged(out);
    }
}

/* What thread i should get. */
static void expect_integers(const void *in, bool wide, int i, int64_t e[INTEGER_ROWS])
{
    const int warp = gpu_facts_of(queue)->warp;
    e[RANK] = e[BLOCK_SCAN] = e[BLOCK_TOTAL] = 0;
    e[ANY] = 1;
    e[WARP_MIN] = e[FIRST_LANE] = INT64_MAX;
    e[BLOCK_MAX] = INT64_MIN;
    for (int k = 0; k < PROBE_THREADS; k++) {
        const int64_t v = index_at(in, wide, k);
        e[BLOCK_MAX] = max_of(e[BLOCK_MAX], v);
        e[BLOCK_SCAN] += k < i ? v : 0;
        e[BLOCK_TOTAL] += v;
        if (k / warp == i / warp)
            e[WARP_MIN] = min_of(e[WARP_MIN], v);
        if (k / warp == i / warp && v % 2) {
            e[RANK] += k < i;
            e[FIRST_LANE] = min_of(e[FIRST_LANE], k % warp);
            e[LAST_LANE] = k % warp;
        }
    }
}

static void *device_zeros(int64_t count, size_t size)
{
    return device_copy(host_array(count, size), count, size);
}

DEFINE_TEST(votes_and_scans_count_right)
{
    for (int b = 0; b < COUNT(builds); b++) {
        const bool wide = builds[b].wide;
        const size_t size = (size_t)index_size(wide);
        const int64_t spread = wide ? (int64_t)1 << 40 : 1000;
        void *in = host_array(PROBE_THREADS, size), *out = device_zeros(INTEGER_ROWS * PROBE_THREADS, size);
        for (int i = 0; i < PROBE_THREADS; i++)
            store_element(in, wide ? PLAIT_INT64 : PLAIT_INT32, i,
                          (double)((random_below(2 * spread) - spread) | (i % 16 == 9)));
        assert_ok(gpu_launch(queue, PROBE("probe_integers", b), BLOCKS(1, PROBE_THREADS),
                             device_copy(in, PROBE_THREADS, size), out));
        const void *got = host_copy(out, INTEGER_ROWS * PROBE_THREADS, size);
        for (int i = 0; i < PROBE_THREADS; i++) {
            int64_t expected[INTEGER_ROWS] = {0};
            expect_integers(in, wide, i, expected);
            for (int row = 0; row < INTEGER_ROWS; row++)
                assert_int_equal(index_at(got, wide, row * PROBE_THREADS + i), expected[row]);
        }
    }
}

DEFINE_TEST(atomics_lose_nothing)
{
    enum { COUNT_OF_BLOCKS = 300, N = COUNT_OF_BLOCKS * PROBE_THREADS };
    const int64_t expected[ATOMIC_CELLS] = {2 * N, 1 - N, N - 6, (1 << 20) - 1, -1, 1};
    for (int b = 0; b < COUNT(builds); b++) {
        const size_t size = (size_t)index_size(builds[b].wide);
        void *cells = device_zeros(ATOMIC_CELLS, size);
        const plait_scalar sum = scalar_at(PLAIT_ON_DEVICE, builds[b].type, 0);
        assert_ok(gpu_launch(queue, PROBE("probe_atomics", b), BLOCKS(COUNT_OF_BLOCKS, PROBE_THREADS), cells,
                             sum.place));
        const void *got = host_copy(cells, ATOMIC_CELLS, size);
        for (int c = 0; c < ATOMIC_CELLS; c++)
            assert_int_equal(index_at(got, builds[b].wide, c), expected[c]);
        assert_true(result_in(sum) == rounded_to(builds[b].type, number_of(N, -N)));
    }
}

static void check_tickets(int64_t blocks)
{
    int64_t total = 0;
    void *chain = device_zeros(blocks, sizeof(int64_t));
    assert_ok(gpu_launch(queue, PROBE("probe_tickets", 1), BLOCKS(blocks, PROBE_THREADS), gpu_counters(queue),
                         chain, gpu_mailbox(queue)));
    assert_ok(gpu_collect(queue, &total, sizeof total));
    assert_int_equal(total, 1 + blocks * (blocks - 1) / 2);
}

DEFINE_TEST(tickets_reset_themselves)
{
    if (!gpu_facts_of(queue)->blocks_can_wait)
        skip();
    for (int64_t blocks = 1; blocks < (is_emulated_gpu() ? 100 : 10000); blocks *= 3)
        check_tickets(blocks);
}

DEFINE_TEST(a_stall_is_reported_once_and_the_queue_recovers)
{
    assert_ok(gpu_launch(queue, PROBE("probe_stall", 1), BLOCKS(1, PROBE_THREADS), gpu_counters(queue),
                         gpu_fault_word(queue)));
    assert_refused(plait_wait(queue), PLAIT_DEVICE_FAULT, "gave up waiting");
    assert_ok(plait_wait(queue));
    check_tickets(1);
}

DEFINE_TEST(all_the_shared_memory_can_be_used)
{
    const int64_t words = gpu_facts_of(queue)->shared_bytes / 4;
    int64_t sum = 0;
    assert_ok(gpu_launch(queue, PROBE("probe_shared", 1), BLOCKS_SHARING(1, PROBE_THREADS, 4 * words), words,
                         gpu_mailbox(queue)));
    assert_ok(gpu_collect(queue, &sum, sizeof sum));
    assert_int_equal(sum, words * (words - 1) / 2);
    assert_refused(gpu_launch(queue, PROBE("probe_shared", 1),
                              BLOCKS_SHARING(1, PROBE_THREADS, 4 * words + 4), words, gpu_mailbox(queue)),
                   PLAIT_UNSUPPORTED, "shared bytes");
}

DEFINE_TEST(arguments_are_converted_and_pointers_are_followed)
{
    const probe_pair pair = {20, (int64_t)100 << 32};
    for (int b = 0; b < COUNT(builds); b++) {
        const plait_type type = builds[b].type;
        const number z = rounded_to(type, 2 + 3 * I);
        const factor factors[] = {
            {.re = creal(z), .im = cimag(z)},
            {.place = scalar_at(PLAIT_ON_DEVICE, type, z).place},
            {.place = scalar_at(PLAIT_ON_DEVICE, type, z).place, .place_is_real = true}};
        for (int f = 0; f < COUNT(factors); f++) {
            const plait_scalar results[] = {result_place(PLAIT_ON_DEVICE, type),
                                            result_place(PLAIT_ON_DEVICE, type)};
            const void *list = device_copy((void *[]){results[0].place, results[1].place}, 2, sizeof(void *));
            assert_ok(gpu_launch(queue, PROBE("probe_arguments", b), THREADS_FOR(2, PROBE_THREADS),
                                 (int64_t)-3, factors[f], true, BY_VALUE(pair), 0.5, list, 2));
            for (int r = 0; r < COUNT(results); r++)
                assert_true(result_in(results[r]) == 125.5 * (f == 2 ? creal(z) : z));
        }
    }
}

DEFINE_TEST(a_rehearsal_runs_nothing)
{
    queue->rehearsing = true;
    assert_ok(
        gpu_launch(queue, PROBE("probe_stall", 1), BLOCKS(1, PROBE_THREADS), NULL, gpu_fault_word(queue)));
    queue->rehearsing = false;
    assert_ok(plait_wait(queue));
}

DEFINE_TEST(launches_that_do_not_fit_their_kernel_are_refused)
{
    const gpu_grid one = BLOCKS(1, PROBE_THREADS);
    assert_refused(gpu_launch(queue, GPU_KERNEL("absent", "k", PLAIT_FLOAT, false), one, 0),
                   PLAIT_UNSUPPORTED, "absent.cl");
    assert_refused(gpu_launch(queue, GPU_KERNEL("probe", "probe_stall", PLAIT_FLOAT, false, 2), one, 0),
                   PLAIT_UNSUPPORTED, "BIAS=2");
    assert_refused(gpu_launch(queue, PROBE("probe", 1), one, 0), PLAIT_UNSUPPORTED, "no kernel named probe");
    assert_refused(gpu_launch(queue, PROBE("probe_shared", 1), one, 0), PLAIT_UNSUPPORTED,
                   "takes 2 arguments, not 1");
    assert_refused(gpu_launch(queue, PROBE("probe_shared", 1), one, 0, 0), PLAIT_UNSUPPORTED, "argument 2");
    assert_refused(gpu_launch(queue, PROBE("probe_shared", 1), one, (int64_t)1 << 31, NULL),
                   PLAIT_UNSUPPORTED, "argument 1");
    assert_refused(
        gpu_launch(queue, PROBE("probe_shared", 1), BLOCKS((int64_t)1 << 32, PROBE_THREADS), 0, NULL),
        PLAIT_UNSUPPORTED, "4294967296 blocks");
}

#define ENTERED(name) cmocka_unit_test_setup_teardown(name, enter_test, leave_test)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ENTERED(shuffles_and_sums_move_the_right_values),
        ENTERED(votes_and_scans_count_right),
        ENTERED(atomics_lose_nothing),
        ENTERED(tickets_reset_themselves),
        ENTERED(a_stall_is_reported_once_and_the_queue_recovers),
        ENTERED(all_the_shared_memory_can_be_used),
        ENTERED(arguments_are_converted_and_pointers_are_followed),
        ENTERED(a_rehearsal_runs_nothing),
        ENTERED(launches_that_do_not_fit_their_kernel_are_refused),
    };
    return RUN_TESTS(tests, argc, argv);
}
