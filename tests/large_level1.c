/* Level 1 on more than 2^31 elements. */
#include "support/harness.h"

static const int64_t length = ((int64_t)1 << 31) + 1001;

static float element_of(const float *x, int64_t i)
{
    float value;
    assert_ok(plait_memcpy(queue, &value, x + i, sizeof value));
    return value;
}

/* Zeros, but for 3 at the start and 4 near the end. */
static void check_vector(float *first, int64_t stride)
{
    const plait_view x = PLAIT_STRIDED(first, length, stride);
    const int64_t far = length - 2;
    assert_ok(plait_fill(queue, plait_real(7), x));
    assert_true(element_of(first, far * stride) == 7);
    assert_ok(plait_axpy(queue, plait_real(-1), x, x));
    assert_ok(plait_fill(queue, plait_real(3), PLAIT_VEC(first, 1)));
    assert_ok(plait_fill(queue, plait_real(-4), PLAIT_VEC(first + far * stride, 1)));

    float dot = 0, norm = 0, sum = 0;
    int64_t index = 0;
    assert_ok(plait_dot(queue, x, x, PLAIT_HOST(&dot)));
    assert_ok(plait_nrm2(queue, x, PLAIT_HOST(&norm)));
    assert_ok(plait_asum(queue, x, PLAIT_HOST(&sum)));
    assert_ok(plait_iamax(queue, x, PLAIT_HOST(&index)));
    assert_true(dot == 25 && norm == 5 && sum == 7);
    assert_int_equal(index, far);
}

DEFINE_TEST(lengths_have_64_bits_forwards_and_backwards)
{
    const size_t bytes = (size_t)(length + 1) * sizeof(float);
    float *memory = NULL;
    if (plait_queue_device(queue)->memory < 3 * (int64_t)bytes / 2 ||
        plait_alloc(queue, &memory, bytes) != PLAIT_OK)
        skip();
    check_vector(memory + 1, 1);
    check_vector(memory + length, -1);
    assert_ok(plait_free(queue, memory));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(lengths_have_64_bits_forwards_and_backwards)};
    return RUN_TESTS(tests, argc, argv);
}
