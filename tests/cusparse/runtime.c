/* CUDA's runtime, and what of cuBLAS names no precision. */
#include "fixtures.h"

void the_runtime_moves_memory(void **state)
{
    (void)state;
    char *first, *second, *pitched, *pinned[3], back[9] = {0};
    size_t pitch, available, total;
    assert_fine(plait_rt_Malloc(&first, 8) || plait_rt_MallocAsync(&second, 8, NULL) ||
                plait_rt_MallocPitch(&pitched, &pitch, 4, 2));
    assert_fine(plait_rt_MallocHost(&pinned[0], 8) || plait_rt_HostAlloc(&pinned[1], 8, 0) ||
                plait_rt_MallocManaged(&pinned[2], 8, 1));
    assert_fine(plait_rt_Memcpy(first, "abcdefgh", 8, plait_rt_MemcpyHostToDevice) ||
                plait_rt_Memset(first, 'x', 1) || plait_rt_MemsetAsync(first + 7, 'y', 1, NULL));
    assert_fine(plait_rt_Memcpy2D(pitched, pitch, first, 4, 4, 2, plait_rt_MemcpyDeviceToDevice));
    assert_fine(plait_rt_Memcpy2DAsync(second, 4, pitched, pitch, 4, 2, plait_rt_MemcpyDefault, NULL));
    assert_fine(plait_rt_Memcpy(pinned[0], second, 8, plait_rt_MemcpyDeviceToHost));
    assert_memory_equal(pinned[0], "xbcdefgy", 8);
    assert_fine(plait_rt_MemcpyAsync(pinned[1], second, 8, plait_rt_MemcpyDeviceToHost, NULL) ||
                plait_rt_StreamSynchronize(NULL));
    assert_memory_equal(pinned[1], "xbcdefgy", 8);

    assert_fine(plait_blas_SetVector(2, 1, "12", 1, first, 3) ||
                plait_blas_SetMatrix(1, 2, 1, "3.4", 2, first + 4, 2));
    assert_fine(plait_blas_GetMatrix(2, 2, 2, first, 2, back, 2));
    assert_string_equal(back, "1bc23f4y");
    assert_fine(plait_blas_GetVector(2, 1, first, 4, back, 1));
    assert_memory_equal(back, "13", 2);
    assert_fine(plait_rt_HostRegister(back, 8, 0) || plait_rt_Memset2D(first, 4, '-', 3, 2) ||
                plait_rt_Memset2DAsync(first, 5, '+', 1, 2, NULL));
    assert_fine(plait_blas_SetVectorAsync(1, 1, "5", 1, first + 1, 1, NULL) ||
                plait_blas_SetMatrixAsync(1, 1, 1, "6", 1, first + 2, 1, NULL));
    assert_fine(plait_blas_GetVectorAsync(4, 1, first, 1, back, 1, NULL) ||
                plait_blas_GetMatrixAsync(4, 1, 1, first + 4, 4, back + 4, 4, NULL) ||
                plait_rt_StreamSynchronize(NULL) || plait_rt_HostUnregister(back));
    assert_string_equal(back, "+562-+-y");

    assert_true(!plait_rt_MemGetInfo(&available, &total) && total > 0 && pitch >= 4);
    assert_fine(plait_rt_Free(first) || plait_rt_FreeAsync(second, NULL) || plait_rt_Free(pitched) ||
                plait_rt_Free(NULL));
    assert_fine(plait_rt_FreeHost(pinned[0]) || plait_rt_FreeHost(pinned[1]) || plait_rt_Free(pinned[2]));

    assert_is(plait_rt_Malloc(&first, SIZE_MAX), plait_rt_ErrorMemoryAllocation);
    assert_string_equal(plait_rt_GetErrorName(plait_rt_PeekAtLastError()), "cudaErrorMemoryAllocation");
    assert_string_equal(plait_rt_GetErrorString(plait_rt_GetLastError()), "out of memory");
    assert_fine(plait_rt_GetLastError());
}

void the_runtime_has_one_device_streams_and_events(void **state)
{
    (void)state;
    int count, device = -1, versions[2];
    plait_rt_DeviceProp properties;
    assert_true(!plait_rt_GetDeviceCount(&count) && count == 1 && !plait_rt_SetDevice(0) &&
                !plait_rt_GetDevice(&device) && device == 0);
    assert_is(plait_rt_SetDevice(1), plait_rt_ErrorInvalidDevice);
    assert_fine(plait_rt_GetDeviceProperties(&properties, 0));
    assert_string_equal(properties.name, plait_queue_device(queue)->model);
    assert_true(!plait_rt_SetDeviceFlags(plait_rt_DeviceScheduleSpin) &&
                !plait_rt_DeviceGetAttribute(&count, plait_rt_DevAttrMultiProcessorCount, 0) &&
                count == plait_queue_device(queue)->units);
    assert_true(!plait_rt_RuntimeGetVersion(&versions[0]) && !plait_rt_DriverGetVersion(&versions[1]) &&
                versions[0] == PLAIT_RT_VERSION && versions[1] == versions[0]);

    plait_rt_Stream_t streams[2];
    plait_rt_Event_t start, stop;
    float milliseconds = -1;
    assert_fine(plait_rt_StreamCreate(&streams[0]) ||
                plait_rt_StreamCreateWithFlags(&streams[1], plait_rt_StreamNonBlocking));
    assert_ptr_not_equal(streams[0], streams[1]);
    assert_fine(plait_rt_EventCreate(&start) || plait_rt_EventCreateWithFlags(&stop, 0));
    assert_fine(plait_rt_EventRecord(start, streams[0]) || plait_rt_StreamWaitEvent(streams[1], start, 0) ||
                plait_rt_EventRecord(stop, streams[1]));
    assert_fine(plait_rt_EventSynchronize(stop) || plait_rt_EventQuery(start) ||
                plait_rt_StreamQuery(streams[0]));
    assert_true(!plait_rt_EventElapsedTime(&milliseconds, start, stop) && milliseconds >= 0);
    assert_fine(plait_rt_EventDestroy(start) || plait_rt_EventDestroy(stop) ||
                plait_rt_StreamDestroy(streams[0]) || plait_rt_StreamDestroy(streams[1]));
    assert_fine(plait_rt_DeviceGetStreamPriorityRange(NULL, &count) ||
                plait_rt_StreamCreateWithPriority(&streams[0], 0, count) ||
                plait_rt_StreamDestroy(streams[0]));
    assert_is(plait_rt_StreamDestroy(NULL), plait_rt_ErrorInvalidValue);
    assert_fine(plait_rt_DeviceSynchronize() || plait_rt_ThreadSynchronize() || plait_rt_DeviceReset());
}

void blas_handles_and_complex_numbers(void **state)
{
    (void)state;
    plait_blas_Handle_t blas;
    plait_blas_PointerMode_t mode;
    plait_rt_Stream_t stream;
    int version;
    assert_fine(plait_blas_Create(&blas) || plait_blas_SetPointerMode(blas, PLAIT_BLAS_POINTER_MODE_DEVICE) ||
                plait_blas_SetStream(blas, plait_rt_StreamLegacy));
    assert_true(!plait_blas_GetPointerMode(blas, &mode) && mode == PLAIT_BLAS_POINTER_MODE_DEVICE);
    assert_true(!plait_blas_GetStream(blas, &stream) && stream == plait_rt_StreamLegacy &&
                !plait_blas_GetVersion(blas, &version) && version == 130000);
    plait_blas_Math_t math;
    assert_true(!plait_blas_SetMathMode(blas, PLAIT_BLAS_PEDANTIC_MATH) &&
                !plait_blas_GetMathMode(blas, &math) && math == PLAIT_BLAS_PEDANTIC_MATH);
    assert_fine(plait_blas_Destroy(blas));
    assert_string_equal(plait_blas_GetStatusName(plait_blas_Destroy(NULL)), "CUBLAS_STATUS_NOT_INITIALIZED");
    assert_string_equal(plait_blas_GetStatusString(PLAIT_BLAS_STATUS_ALLOC_FAILED), "out of memory");

    const plait_rt_Complex a = plait_rt_make_Complex(3, 4), b = plait_rt_make_Complex(0, 2);
    const plait_rt_Complex z = plait_rt_Csubf(plait_rt_Cdivf(plait_rt_Cfmaf(a, b, b), b), plait_rt_Conjf(a));
    assert_true(plait_rt_Crealf(z) == 1 && plait_rt_Cimagf(z) == 8 && plait_rt_Cabsf(a) == 5);
}
