/* Working beside a program's own OpenCL code: its context, queues, SVM and USM. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include "support/harness.h"

enum { LENGTH = 1 << 18, BYTES = LENGTH * sizeof(float) };

typedef struct program {
    cl_device_id device;
    cl_context context;
    cl_command_queue stream;
    plait_queue *q;
} program;

static cl_command_queue new_stream(const program *p, cl_queue_properties properties)
{
    cl_command_queue stream = clCreateCommandQueueWithProperties(
        p->context, p->device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, properties, 0}, NULL);
    assert_non_null(stream);
    return stream;
}

static program start_program(cl_queue_properties properties)
{
    program p;
    assert_int_equal(
        clGetCommandQueueInfo(plait_queue_stream(queue), CL_QUEUE_DEVICE, sizeof(void *), &p.device, NULL),
        0);
    p.context = clCreateContext(NULL, 1, &p.device, NULL, NULL, NULL);
    p.stream = new_stream(&p, properties);
    assert_ok(plait_queue_adopt(&p.q, "opencl", p.stream));
    return p;
}

static void end_program(program p)
{
    plait_queue_destroy(p.q);
    clReleaseCommandQueue(p.stream);
    clReleaseContext(p.context);
}

static float sum_of(plait_queue *q, float *x, int64_t n)
{
    float sum = -1;
    assert_ok(plait_asum(q, PLAIT_VEC(x, n), PLAIT_HOST(&sum)));
    return sum;
}

/* It runs first, since fetching a stream lets the program allocate in Plait's context. */
DEFINE_TEST(host_memory_is_refused_while_the_context_is_private)
{
    float host[4] = {0};
    assert_refused(plait_fill(queue, plait_real(1), PLAIT_VEC(host, 4)), PLAIT_BAD_DEVICE, "can reach");
    assert_refused(plait_free(queue, host), PLAIT_BAD_ARGUMENT, "no allocation");

    cl_context context;
    assert_int_equal(
        clGetCommandQueueInfo(plait_queue_stream(queue), CL_QUEUE_CONTEXT, sizeof(void *), &context, NULL),
        0);
    float *x = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
    assert_ok(plait_fill(queue, plait_real(1), PLAIT_VEC(x + 1, 99)));
    assert_true(sum_of(queue, x + 1, 99) == 99);
    clSVMFree(context, x);
}

/* The program's commands name no events, so only Plait's barriers order them with its work. */
DEFINE_TEST(work_stays_ordered_on_an_out_of_order_queue)
{
    const program p = start_program(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    float *x = clSVMAlloc(p.context, CL_MEM_READ_WRITE, BYTES, 0),
          *y = clSVMAlloc(p.context, CL_MEM_READ_WRITE, BYTES, 0);
    assert_ok(plait_memset(p.q, y, 0, BYTES));
    for (int i = 0; i < 40; i++) {
        assert_int_equal(
            clEnqueueSVMMemFill(p.stream, x, &(float){(float)(i % 2)}, sizeof(float), BYTES, 0, NULL, NULL),
            0);
        assert_ok(plait_axpy(p.q, plait_real(1), PLAIT_VEC(x, LENGTH), PLAIT_VEC(y, LENGTH)));
    }
    assert_true(sum_of(p.q, y, LENGTH) == 20 * LENGTH);
    clSVMFree(p.context, x);
    clSVMFree(p.context, y);
    end_program(p);
}

DEFINE_TEST(rebinding_keeps_order_and_context)
{
    const program p = start_program(0);
    cl_command_queue streams[] = {new_stream(&p, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), p.stream};
    float *x;
    assert_ok(plait_alloc(p.q, &x, BYTES));
    assert_ok(plait_fill(p.q, plait_real(1), PLAIT_VEC(x, LENGTH)));
    for (int i = 0; i < 20; i++) {
        assert_ok(plait_queue_rebind(p.q, streams[i % 2]));
        assert_ok(plait_scal(p.q, plait_real(2), PLAIT_VEC(x, LENGTH)));
    }
    assert_true(sum_of(p.q, x, LENGTH) == 0x1p20f * LENGTH);
    assert_refused(plait_queue_rebind(p.q, plait_queue_stream(queue)), PLAIT_BAD_DEVICE,
                   "another device or context");
    assert_refused(plait_queue_rebind(p.q, NULL), PLAIT_BAD_ARGUMENT, "no cl_command_queue");
    assert_ok(plait_free(p.q, x));
    clReleaseCommandQueue(streams[0]);
    end_program(p);
}

DEFINE_TEST(unified_shared_memory_serves)
{
    const program p = start_program(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_platform_id platform;
    clDeviceMemAllocINTEL_fn allocate;
    clMemBlockingFreeINTEL_fn release;
    assert_int_equal(clGetDeviceInfo(p.device, CL_DEVICE_PLATFORM, sizeof(void *), &platform, NULL), 0);
    *(void **)&allocate = clGetExtensionFunctionAddressForPlatform(platform, "clDeviceMemAllocINTEL");
    *(void **)&release = clGetExtensionFunctionAddressForPlatform(platform, "clMemBlockingFreeINTEL");
    if (!allocate || !release) {
        end_program(p);
        skip();
        return;
    }
    float *x = allocate(p.context, p.device, NULL, BYTES, 0, NULL), host[] = {1, 2, 3};
    assert_ok(plait_memset(p.q, x, 0, BYTES));
    assert_ok(plait_memcpy(p.q, x + 5, host, sizeof host));
    assert_ok(plait_scal(p.q, PLAIT_DEVICE(x + 6), PLAIT_VEC(x + 7, 100)));
    assert_true(sum_of(p.q, x, LENGTH) == 9);
    assert_ok(plait_memcpy(p.q, host, x + 6, sizeof host));
    assert_true(host[0] == 2 && host[1] == 6 && host[2] == 0);
    release(p.context, x);
    end_program(p);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {TEST(host_memory_is_refused_while_the_context_is_private),
                                       TEST(work_stays_ordered_on_an_out_of_order_queue),
                                       TEST(rebinding_keeps_order_and_context),
                                       TEST(unified_shared_memory_serves)};
    return RUN_TESTS(tests, argc, argv);
}
