/* cuBLAS's handles and copies for migrated programs. A handle is the same struct as cuSPARSE's. */
#include "helper.h"

static const struct {
    blas_status status;
    const char *name, *text;
} meanings[] = {
    [PLAIT_SP_STATUS_SUCCESS] = {PLAIT_BLAS_STATUS_SUCCESS, "CUBLAS_STATUS_SUCCESS", "success"},
    [PLAIT_SP_STATUS_NOT_INITIALIZED] = {PLAIT_BLAS_STATUS_NOT_INITIALIZED, "CUBLAS_STATUS_NOT_INITIALIZED",
                                         "the library was not initialized"},
    [PLAIT_SP_STATUS_ALLOC_FAILED] = {PLAIT_BLAS_STATUS_ALLOC_FAILED, "CUBLAS_STATUS_ALLOC_FAILED",
                                      "out of memory"},
    [PLAIT_SP_STATUS_INVALID_VALUE] = {PLAIT_BLAS_STATUS_INVALID_VALUE, "CUBLAS_STATUS_INVALID_VALUE",
                                       "invalid value"},
    [PLAIT_SP_STATUS_EXECUTION_FAILED] = {PLAIT_BLAS_STATUS_EXECUTION_FAILED,
                                          "CUBLAS_STATUS_EXECUTION_FAILED", "the device failed"},
    [PLAIT_SP_STATUS_NOT_SUPPORTED] = {PLAIT_BLAS_STATUS_NOT_SUPPORTED, "CUBLAS_STATUS_NOT_SUPPORTED",
                                       "operation not supported"},
};

enum { MEANINGS = sizeof meanings / sizeof meanings[0] };

blas_status as_blas(sp_status status)
{
    return (int)status < MEANINGS && meanings[status].name ? meanings[status].status
                                                           : PLAIT_BLAS_STATUS_INTERNAL_ERROR;
}

static const char *status_text(blas_status status, bool name)
{
    for (int i = 0; i < MEANINGS; i++)
        if (meanings[i].name && meanings[i].status == status)
            return name ? meanings[i].name : meanings[i].text;
    return "unrecognized error code";
}

const char *plait_blas_GetStatusName(blas_status status)
{
    return status_text(status, true);
}

const char *plait_blas_GetStatusString(blas_status status)
{
    return status_text(status, false);
}

blas_status plait_blas_Create(context **handle)
{
    return as_blas(plait_sp_Create(handle));
}

blas_status plait_blas_Destroy(context *handle)
{
    return as_blas(plait_sp_Destroy(handle));
}

blas_status plait_blas_GetVersion(context *handle, int *version)
{
    const sp_status status = plait_sp_GetVersion(handle, version);
    if (status == SP_OK)
        *version = 10 * PLAIT_RT_VERSION;
    return as_blas(status);
}

blas_status plait_blas_SetStream(context *handle, plait_rt_Stream_t stream)
{
    return as_blas(plait_sp_SetStream(handle, stream));
}

blas_status plait_blas_GetStream(context *handle, plait_rt_Stream_t *stream)
{
    return as_blas(plait_sp_GetStream(handle, stream));
}

blas_status plait_blas_SetPointerMode(context *handle, plait_blas_PointerMode_t mode)
{
    return as_blas(plait_sp_SetPointerMode(handle, (plait_sp_PointerMode_t)mode));
}

blas_status plait_blas_GetPointerMode(context *handle, plait_blas_PointerMode_t *mode)
{
    plait_sp_PointerMode_t own;
    const sp_status status = plait_sp_GetPointerMode(handle, mode ? &own : NULL);
    if (status == SP_OK && mode)
        *mode = (plait_blas_PointerMode_t)own;
    return as_blas(status);
}

blas_status plait_blas_SetMathMode(context *handle, plait_blas_Math_t mode)
{
    if (!handle)
        return PLAIT_BLAS_STATUS_NOT_INITIALIZED;
    handle->math = mode;
    return PLAIT_BLAS_STATUS_SUCCESS;
}

blas_status plait_blas_GetMathMode(context *handle, plait_blas_Math_t *mode)
{
    if (!handle || !mode)
        return handle ? PLAIT_BLAS_STATUS_INVALID_VALUE : PLAIT_BLAS_STATUS_NOT_INITIALIZED;
    *mode = handle->math;
    return PLAIT_BLAS_STATUS_SUCCESS;
}

#define MATRIX_COPY int rows, int cols, int size, const void *from, int from_ld, void *to, int to_ld
#define VECTOR_COPY int n, int size, const void *from, int from_stride, void *to, int to_stride

blas_status plait_blas_SetMatrixAsync(MATRIX_COPY, plait_rt_Stream_t stream)
{
    if (rows < 0 || cols < 0 || size < 1 || from_ld < 1 || to_ld < 1)
        return PLAIT_BLAS_STATUS_INVALID_VALUE;
    const size_t s = (size_t)size;
    return plait_rt_Memcpy2D(to, (size_t)to_ld * s, from, (size_t)from_ld * s, (size_t)rows * s, (size_t)cols,
                             plait_rt_MemcpyDefault) == plait_rt_Success
               ? PLAIT_BLAS_STATUS_SUCCESS
               : PLAIT_BLAS_STATUS_MAPPING_ERROR;
}

blas_status plait_blas_SetMatrix(MATRIX_COPY)
{
    return plait_blas_SetMatrixAsync(rows, cols, size, from, from_ld, to, to_ld, NULL);
}

blas_status plait_blas_SetVectorAsync(VECTOR_COPY, plait_rt_Stream_t stream)
{
    return plait_blas_SetMatrixAsync(1, n, size, from, from_stride, to, to_stride, stream);
}

blas_status plait_blas_SetVector(VECTOR_COPY)
{
    return plait_blas_SetVectorAsync(n, size, from, from_stride, to, to_stride, NULL);
}

#define BLAS_SAME_AS(name) __attribute__((alias("plait_blas_" #name)))
blas_status plait_blas_GetMatrix(MATRIX_COPY) BLAS_SAME_AS(SetMatrix);
blas_status plait_blas_GetVector(VECTOR_COPY) BLAS_SAME_AS(SetVector);
blas_status plait_blas_GetMatrixAsync(MATRIX_COPY, plait_rt_Stream_t stream) BLAS_SAME_AS(SetMatrixAsync);
blas_status plait_blas_GetVectorAsync(VECTOR_COPY, plait_rt_Stream_t stream) BLAS_SAME_AS(SetVectorAsync);
