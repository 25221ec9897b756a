/* The memory calls of CUDA's runtime, for migrated programs. */
#include "runtime.h"

enum { PITCH_ALIGNMENT = 256 };

rt_error plait_rt_Malloc(void *pointer, size_t bytes)
{
    WITH_QUEUE;
    return from_plait(plait_alloc(q, pointer, bytes));
}

rt_error plait_rt_MallocAsync(void *pointer, size_t bytes, plait_rt_Stream_t stream)
{
    return plait_rt_Malloc(pointer, bytes);
}

rt_error plait_rt_MallocPitch(void *pointer, size_t *pitch, size_t bytes, size_t lines)
{
    size_t total;
    if (!pitch || bytes > SIZE_MAX - PITCH_ALIGNMENT)
        return failure(plait_rt_ErrorInvalidValue);
    *pitch = (bytes + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    return plait_rt_Malloc(pointer, __builtin_mul_overflow(*pitch, lines, &total) ? SIZE_MAX : total);
}

rt_error plait_rt_MallocHost(void *pointer, size_t bytes)
{
    WITH_QUEUE;
    return from_plait(plait_alloc_pinned(q, pointer, bytes));
}

rt_error plait_rt_HostAlloc(void *pointer, size_t bytes, unsigned flags)
{
    return plait_rt_MallocHost(pointer, bytes);
}

/* Copies work on ordinary memory too. */
rt_error plait_rt_HostUnregister(void *memory)
{
    return memory ? plait_rt_Success : failure(plait_rt_ErrorInvalidValue);
}

rt_error plait_rt_HostRegister(void *memory, size_t bytes, unsigned flags)
{
    return plait_rt_HostUnregister(memory);
}

rt_error plait_rt_Free(void *memory)
{
    WITH_QUEUE;
    return from_plait(plait_free(q, memory));
}

rt_error plait_rt_FreeAsync(void *memory, plait_rt_Stream_t stream)
{
    return plait_rt_Free(memory);
}

rt_error plait_rt_MallocManaged(void *pointer, size_t bytes, unsigned flags) RT_SAME_AS(HostAlloc);
rt_error plait_rt_FreeHost(void *memory) RT_SAME_AS(Free);

rt_error plait_rt_MemGetInfo(size_t *available, size_t *total)
{
    WITH_QUEUE;
    if (!available || !total)
        return failure(plait_rt_ErrorInvalidValue);
    *available = *total = (size_t)plait_queue_device(q)->memory;
    return plait_rt_Success;
}

rt_error plait_rt_Memcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t bytes,
                                size_t lines, plait_rt_MemcpyKind kind, plait_rt_Stream_t stream)
{
    WITH_QUEUE;
    if (kind > plait_rt_MemcpyDefault)
        return failure(plait_rt_ErrorInvalidMemcpyDirection);
    return from_plait(plait_memcpy_2d(q, to, to_pitch, from, from_pitch, bytes, lines));
}

rt_error plait_rt_Memcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t bytes,
                           size_t lines, plait_rt_MemcpyKind kind)
{
    const rt_error error = plait_rt_Memcpy2DAsync(to, to_pitch, from, from_pitch, bytes, lines, kind, NULL);
    return error != plait_rt_Success || kind == plait_rt_MemcpyDeviceToDevice ? error
                                                                              : plait_rt_DeviceSynchronize();
}

rt_error plait_rt_MemcpyAsync(void *to, const void *from, size_t bytes, plait_rt_MemcpyKind kind,
                              plait_rt_Stream_t stream)
{
    return plait_rt_Memcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

rt_error plait_rt_Memcpy(void *to, const void *from, size_t bytes, plait_rt_MemcpyKind kind)
{
    return plait_rt_Memcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

rt_error plait_rt_Memset(void *to, int byte, size_t bytes)
{
    WITH_QUEUE;
    return from_plait(plait_memset(q, to, byte, bytes));
}

rt_error plait_rt_MemsetAsync(void *to, int byte, size_t bytes, plait_rt_Stream_t stream)
{
    return plait_rt_Memset(to, byte, bytes);
}

rt_error plait_rt_Memset2D(void *to, size_t pitch, int byte, size_t bytes, size_t lines)
{
    rt_error error = bytes <= pitch ? plait_rt_Success : failure(plait_rt_ErrorInvalidValue);
    for (size_t line = 0; line < lines && error == plait_rt_Success; line++)
        error = plait_rt_Memset((char *)to + line * pitch, byte, bytes);
    return error;
}

rt_error plait_rt_Memset2DAsync(void *to, size_t pitch, int byte, size_t bytes, size_t lines,
                                plait_rt_Stream_t stream)
{
    return plait_rt_Memset2D(to, pitch, byte, bytes, lines);
}
