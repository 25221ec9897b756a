/* What an OpenCL device keeps of freed memory. */
#include "support/harness.h"

#undef fail /* cmocka has one too. */
#include "gpu/runtime/opencl.h"

static bool is_kept(const void *block)
{
    const opencl_device *d = opencl_device_of(queue);
    for (size_t i = 0; i < d->count; i++)
        if (d->allocations[i].start == block)
            return d->allocations[i].is_spare;
    return false;
}

/* The order of freeing is unrelated to that of the addresses. */
DEFINE_TEST(a_full_pool_keeps_the_blocks_freed_last)
{
    enum { FREED = 401, STRIDE = 150 };
    void *blocks[FREED];
    for (int n = 0; n < FREED; n++)
        assert_ok(device_alloc(queue, &blocks[n * STRIDE % FREED], 1000, 1));
    for (int n = 0; n < FREED; n++)
        device_free(queue, blocks[n]);
    assert_ok(plait_wait(queue));
    assert_false(is_kept(blocks[0]));
    assert_true(is_kept(blocks[FREED - 1]));
    for (int n = 1; n < FREED; n++)
        assert_true(is_kept(blocks[n]) || !is_kept(blocks[n - 1]));
}

DEFINE_TEST(another_queue_takes_a_block_only_after_its_queue_has_finished)
{
    enum { BYTES = 77777 };
    plait_queue *other;
    void *freed, *again, *early, *late;
    assert_ok(plait_queue_create(&other, plait_queue_device(queue)->name));
    assert_ok(device_alloc(queue, &freed, BYTES, 1));
    device_free(queue, freed);
    assert_ok(device_alloc(queue, &again, BYTES, 1));
    assert_ptr_equal(again, freed);
    device_free(queue, again);
    assert_ok(device_alloc(other, &early, BYTES, 1));
    assert_ptr_not_equal(early, freed);
    assert_ok(plait_wait(queue));
    assert_ok(device_alloc(other, &late, BYTES, 1));
    assert_ptr_equal(late, freed);
    device_free(other, early);
    device_free(other, late);
    plait_queue_destroy(other);
}

DEFINE_TEST(a_queue_that_never_waits_keeps_a_bounded_pool)
{
    enum { HELD = 300 };
    void *blocks[HELD], *unlike;
    for (int n = 0; n < HELD; n++)
        assert_ok(device_alloc(queue, &blocks[n], 3000, 1));
    for (int n = 0; n < HELD; n++)
        device_free(queue, blocks[n]);
    assert_ok(device_alloc(queue, &unlike, 30000, 1));
    assert_false(is_kept(blocks[0]));
    device_free(queue, unlike);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(a_full_pool_keeps_the_blocks_freed_last),
                                       TEST(another_queue_takes_a_block_only_after_its_queue_has_finished),
                                       TEST(a_queue_that_never_waits_keeps_a_bounded_pool)};
    return RUN_TESTS(tests, argc, argv);
}
