/* Handles, statuses, and the descriptors and infos of the older calls. */
#include "helper.h"

void explain(const char *cause)
{
    const char *check = getenv("PLAIT_CHECK");
    if (check && *check && strcmp(check, "0") != 0)
        fprintf(stderr, "plait: cusparse: %s\n", cause);
}

sp_status translate(plait_status status)
{
    if (status == PLAIT_OK)
        return SP_OK;
    explain(plait_message());
    switch (status) {
    case PLAIT_NO_MEMORY:
        return PLAIT_SP_STATUS_ALLOC_FAILED;
    case PLAIT_OVERFLOW:
        return PLAIT_SP_STATUS_INSUFFICIENT_RESOURCES;
    case PLAIT_UNSUPPORTED:
    case PLAIT_BAD_TYPE:
        return PLAIT_SP_STATUS_NOT_SUPPORTED;
    case PLAIT_NO_DEVICE:
        return PLAIT_SP_STATUS_NOT_INITIALIZED;
    case PLAIT_DEVICE_FAULT:
        return PLAIT_SP_STATUS_EXECUTION_FAILED;
    default:
        return PLAIT_SP_STATUS_INVALID_VALUE;
    }
}

static const char *const status_texts[][2] = {
    {"CUSPARSE_STATUS_SUCCESS", "success"},
    {"CUSPARSE_STATUS_NOT_INITIALIZED", "initialization error"},
    {"CUSPARSE_STATUS_ALLOC_FAILED", "out of memory"},
    {"CUSPARSE_STATUS_INVALID_VALUE", "invalid value"},
    {"CUSPARSE_STATUS_ARCH_MISMATCH", "architecture mismatch"},
    {"CUSPARSE_STATUS_MAPPING_ERROR", "texture memory mapping error"},
    {"CUSPARSE_STATUS_EXECUTION_FAILED", "kernel launch failure"},
    {"CUSPARSE_STATUS_INTERNAL_ERROR", "internal error"},
    {"CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED", "matrix type not supported"},
    {"CUSPARSE_STATUS_ZERO_PIVOT", "zero pivot"},
    {"CUSPARSE_STATUS_NOT_SUPPORTED", "operation not supported"},
    {"CUSPARSE_STATUS_INSUFFICIENT_RESOURCES", "insufficient resources"},
};

static const char *status_text(sp_status status, int which)
{
    return status <= PLAIT_SP_STATUS_INSUFFICIENT_RESOURCES ? status_texts[status][which]
                                                            : "unrecognized error code";
}

const char *plait_sp_GetErrorName(sp_status status)
{
    return status_text(status, 0);
}

const char *plait_sp_GetErrorString(sp_status status)
{
    return status_text(status, 1);
}

sp_status reserve(plait_queue *q, device_array *b, size_t bytes)
{
    if (bytes <= b->bytes)
        return SP_OK;
    SP_TRY(translate(plait_free(q, b->memory)));
    *b = (device_array){0};
    SP_TRY(translate(plait_alloc(q, &b->memory, bytes)));
    b->bytes = bytes;
    return SP_OK;
}

sp_status give_size(const context *handle, size_t *bytes)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(bytes);
    *bytes = TOKEN_BYTES;
    return SP_OK;
}

sp_status give_int(context *handle, int *place, int value)
{
    REQUIRE(place);
    if (handle->scalars_on_device)
        return translate(plait_memcpy(handle->q, place, &value, sizeof value));
    *place = value;
    return SP_OK;
}

/* ---- Handles ---- */

static sp_status create_context(context **handle, bool on_cuda_streams)
{
    REQUIRE(handle);
    context *made = calloc(1, sizeof *made);
    if (!made)
        return refuse(ALLOC_FAILED, "out of memory for a handle");
    made->on_cuda_streams = on_cuda_streams;
    const plait_status status =
        on_cuda_streams ? plait_queue_adopt(&made->q, "cuda", NULL) : join_default_stream(&made->q);
    if (status == PLAIT_OK)
        *handle = made;
    else
        free(made);
    return translate(status);
}

sp_status plait_sp_Create(context **handle)
{
    return create_context(handle, false);
}

/* What cusparse.h links cusparseCreate to. */
PLAIT_EXPORTED sp_status plait_sp_CreateOnCuda(context **handle);

sp_status plait_sp_CreateOnCuda(context **handle)
{
    return create_context(handle, true);
}

sp_status plait_sp_Destroy(context *handle)
{
    REQUIRE_HANDLE(handle);
    if (handle->on_cuda_streams) /* Programs often destroy their stream first. */
        plait_queue_rebind(handle->q, NULL);
    plait_free(handle->q, handle->spare.memory);
    plait_queue_destroy(handle->q);
    free(handle);
    return SP_OK;
}

sp_status plait_sp_GetVersion(context *handle, int *version)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(version);
    *version = PLAIT_SP_VERSION;
    return SP_OK;
}

sp_status plait_sp_GetProperty(plait_rt_PropertyType property, int *value)
{
    static const int parts[] = {PLAIT_SP_VER_MAJOR, PLAIT_SP_VER_MINOR, PLAIT_SP_VER_PATCH};
    REQUIRE(value && property <= PLAIT_RT_PATCH_LEVEL);
    *value = parts[property];
    return SP_OK;
}

sp_status plait_sp_SetStream(context *handle, plait_rt_Stream_t stream)
{
    REQUIRE_HANDLE(handle);
    if (handle->on_cuda_streams)
        SP_TRY(translate(plait_queue_rebind(handle->q, stream)));
    handle->stream = stream;
    return SP_OK;
}

sp_status plait_sp_GetStream(context *handle, plait_rt_Stream_t *stream)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(stream);
    *stream = handle->stream;
    return SP_OK;
}

sp_status plait_sp_SetPointerMode(context *handle, plait_sp_PointerMode_t mode)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(mode <= PLAIT_SP_POINTER_MODE_DEVICE);
    handle->scalars_on_device = mode == PLAIT_SP_POINTER_MODE_DEVICE;
    return SP_OK;
}

sp_status plait_sp_GetPointerMode(context *handle, plait_sp_PointerMode_t *mode)
{
    REQUIRE_HANDLE(handle);
    REQUIRE(mode);
    *mode = handle->scalars_on_device ? PLAIT_SP_POINTER_MODE_DEVICE : PLAIT_SP_POINTER_MODE_HOST;
    return SP_OK;
}

/* ---- Matrix descriptors. All zero is general, lower, not unit, and base 0. ---- */

sp_status plait_sp_CreateMatDescr(descr **d)
{
    REQUIRE(d);
    *d = calloc(1, sizeof **d);
    return *d ? SP_OK : refuse(ALLOC_FAILED, "out of memory for a descriptor");
}

sp_status plait_sp_DestroyMatDescr(descr *d)
{
    free(d);
    return SP_OK;
}

sp_status plait_sp_SetMatType(descr *d, plait_sp_MatrixType_t value)
{
    REQUIRE(d && value <= PLAIT_SP_MATRIX_TYPE_TRIANGULAR);
    d->type = value;
    return SP_OK;
}

plait_sp_MatrixType_t plait_sp_GetMatType(descr *d)
{
    return d ? d->type : 0;
}

sp_status plait_sp_SetMatFillMode(descr *d, plait_sp_FillMode_t value)
{
    REQUIRE(d && value <= PLAIT_SP_FILL_MODE_UPPER);
    d->fill = value;
    return SP_OK;
}

plait_sp_FillMode_t plait_sp_GetMatFillMode(descr *d)
{
    return d ? d->fill : 0;
}

sp_status plait_sp_SetMatDiagType(descr *d, plait_sp_DiagType_t value)
{
    REQUIRE(d && value <= PLAIT_SP_DIAG_TYPE_UNIT);
    d->diag = value;
    return SP_OK;
}

plait_sp_DiagType_t plait_sp_GetMatDiagType(descr *d)
{
    return d ? d->diag : 0;
}

sp_status plait_sp_SetMatIndexBase(descr *d, plait_sp_IndexBase_t value)
{
    REQUIRE(d && value <= PLAIT_SP_INDEX_BASE_ONE);
    d->base = value;
    return SP_OK;
}

plait_sp_IndexBase_t plait_sp_GetMatIndexBase(descr *d)
{
    return d ? d->base : 0;
}

/* ---- Infos. One struct serves them all, so their calls are aliases of two. ---- */

static sp_status create_info(analysis_info **info)
{
    REQUIRE(info);
    *info = calloc(1, sizeof **info);
    return *info ? SP_OK : refuse(ALLOC_FAILED, "out of memory for an info");
}

static sp_status destroy_info(analysis_info *info)
{
    if (!info)
        return SP_OK;
    plait_sparse_destroy(info->matrix);
    forget_factors(info);
    if (info->q)
        plait_free(info->q, info->array.memory);
    plait_queue_destroy(info->q);
    free(info);
    return SP_OK;
}

void settle_info(const context *handle, analysis_info *info)
{
    info->cuda_device = handle->on_cuda_streams ? plait_queue_device(handle->q)->name : NULL;
}

sp_status open_info_queue(analysis_info *info)
{
    if (info->q)
        return SP_OK;
    return translate(info->cuda_device ? plait_queue_adopt(&info->q, info->cuda_device, NULL)
                                       : join_default_stream(&info->q));
}

sp_status reserve_in_info(const context *handle, analysis_info *info, size_t bytes)
{
    settle_info(handle, info);
    SP_TRY(open_info_queue(info));
    return reserve(handle->q, &info->array, bytes);
}

#define INFO_CALLS(create, destroy)                                                          \
    sp_status plait_sp_##create(analysis_info **info) __attribute__((alias("create_info"))); \
    sp_status plait_sp_##destroy(analysis_info *info) __attribute__((alias("destroy_info")))

INFO_CALLS(CreateSolveAnalysisInfo, DestroySolveAnalysisInfo);
INFO_CALLS(CreateCsrsv2Info, DestroyCsrsv2Info);
INFO_CALLS(CreateCsrsm2Info, DestroyCsrsm2Info);
INFO_CALLS(CreateCsrgemm2Info, DestroyCsrgemm2Info);
INFO_CALLS(CreateCsrilu02Info, DestroyCsrilu02Info);
INFO_CALLS(CreateCsric02Info, DestroyCsric02Info);
INFO_CALLS(SpSV_createDescr, SpSV_destroyDescr);
INFO_CALLS(SpSM_createDescr, SpSM_destroyDescr);
INFO_CALLS(SpGEMM_createDescr, SpGEMM_destroyDescr);
