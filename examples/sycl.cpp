// Plait between two kernels of a SYCL program, on the program's own queue and USM pointers.
//
//     icpx -fsycl sycl.cpp -lplait -lOpenCL && ONEAPI_DEVICE_SELECTOR='opencl:*' ./a.out
//
// SYCL must use its OpenCL backend, which that variable selects.
#include <cstdio>
#include <cstdlib>
#include <plait.h>
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>

static void check(plait_status status)
{
    if (status != PLAIT_OK) {
        std::fprintf(stderr, "%s\n", plait_message());
        std::exit(EXIT_FAILURE);
    }
}

int main()
{
    sycl::queue program; // Out of order, as SYCL's queues are by default.
    if (program.get_backend() != sycl::backend::opencl) {
        std::fprintf(stderr, "Set ONEAPI_DEVICE_SELECTOR='opencl:*': Plait joins SYCL through OpenCL.\n");
        return EXIT_FAILURE;
    }
    cl_command_queue native = sycl::get_native<sycl::backend::opencl>(program);
    plait_queue *q;
    check(plait_queue_adopt(&q, "opencl", native));

    // SYCL writes a matrix with i in column i + 1 of row i, and a vector of ones.
    constexpr int n = 100000;
    int *offsets = sycl::malloc_device<int>(n + 1, program), *columns = sycl::malloc_device<int>(n, program);
    float *values = sycl::malloc_device<float>(n, program), *x = sycl::malloc_device<float>(n, program);
    float *y = sycl::malloc_device<float>(n, program);
    int *wrong = sycl::malloc_shared<int>(1, program);
    *wrong = 0;
    program.parallel_for(n, [=](int i) {
        offsets[i] = i;
        if (i == 0)
            offsets[n] = n;
        columns[i] = (i + 1) % n;
        values[i] = static_cast<float>(i);
        x[i] = 1;
    });

    // Plait's work comes after all that is on the queue, and before all that follows, with no events.
    plait_sparse *a;
    check(plait_sparse_create(q, &a, PLAIT_CSR(n, n, n, offsets, columns, values)));
    check(plait_spmv(q, plait_real(2), plait_whole(a), PLAIT_VEC(x, n), plait_real(0), PLAIT_VEC(y, n)));
    check(plait_axpy(q, plait_real(1), PLAIT_VEC(x, n), PLAIT_VEC(y, n)));

    program.parallel_for(n, [=](int i) {
        if (y[i] != static_cast<float>(2 * i + 1))
            sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(*wrong)++;
    });
    program.wait();
    const int errors = *wrong;
    std::printf("%d of %d elements are right on %s\n", n - errors, n, plait_queue_device(q)->model);

    plait_sparse_destroy(a);
    plait_queue_destroy(q);
    clReleaseCommandQueue(native); // get_native retained it.
    for (void *memory : std::initializer_list<void *>{offsets, columns, values, x, y, wrong})
        sycl::free(memory, program);
    return errors != 0;
}
