/* Finds cuBLAS or rocBLAS, and calls it. Each queue has its own handle, and so its own workspace there, which
 * is what keeps the vendors' results repeatable. */
#include "gpu/blas.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/trace.h"
#include "gpu/blas_vendors.h"
#include "gpu/gpu.h"
#include "gpu/runtime/loader.h"

typedef struct blas_library {
    const blas_vendor *vendor;
    const char *const *homes;
    int candidate; /* Which of the vendor's files is in use, or next to be tried. */
    bool bound, works;
    blas_services services;
    blas_function routines[BLAS_ROUTINES][4], batched[2][4];
} blas_library;

typedef struct blas_handle {
    const blas_library *library;
    void *native, *stream;
} blas_handle;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static blas_library libraries[] = {[GPU_CUDA] = {.vendor = &cublas_vendor, .homes = cuda_homes},
                                   [GPU_HIP] = {.vendor = &rocblas_vendor, .homes = rocm_homes}};

static plait_status bind_library(blas_library *l)
{
    const blas_vendor *v = l->vendor;
    const symbol common[] = {{v->create, offsetof(blas_services, create)},
                             {v->destroy, offsetof(blas_services, destroy)},
                             {v->set_stream, offsetof(blas_services, set_stream)},
                             {v->set_atomics, offsetof(blas_services, set_atomics)},
                             {0}};
    void *file;
    TRY(open_library((const char *const[]){v->files[l->candidate], NULL}, l->homes, &file));
    TRY(bind_symbols(file, common, &l->services));
    for (blas_routine routine = 0; routine < BLAS_ROUTINES; routine++)
        for (int t = 0; t < 4; t++) {
            const char *base = blas_name(routine, PLAIT_FLOAT + t);
            char name[48];
            if (!base || routine == BLAS_TRMM || routine == BLAS_TRSM)
                continue;
            snprintf(name, sizeof name, "%s%c%s%s", v->prefix, v->letters[t], base, v->suffix);
            TRY(bind_symbols(file, (const symbol[]){{name, 0}, {0}}, &l->routines[routine][t]));
            for (int listed = 0; routine == BLAS_GEMM && listed < 2; listed++) {
                snprintf(name, sizeof name, "%s%c%s%s", v->prefix, v->letters[t], base, v->batched[listed]);
                TRY(bind_symbols(file, (const symbol[]){{name, 0}, {0}}, &l->batched[listed][t]));
            }
        }
    return PLAIT_OK;
}

/* A library may be too new for the driver, so until one has made a handle the older ones are tried too. */
static bool create_handle(blas_library *l, void **handle)
{
    for (; l->candidate < COUNT_OF(l->vendor->files) && l->vendor->files[l->candidate]; l->candidate++) {
        l->bound = l->bound || bind_library(l) == PLAIT_OK;
        const int error = l->bound ? l->services.create(handle) : -1;
        if (error != 0)
            trace("%s cannot serve (%s): install %s for faster large dense products",
                  l->vendor->files[l->candidate], l->bound ? "it makes no handle" : plait_message(),
                  l->vendor->name);
        l->works = l->works || error == 0;
        if (l->works || error == l->vendor->no_memory)
            return error == 0;
        l->bound = false;
    }
    return false;
}

static void close_handle(plait_queue *q)
{
    blas_handle *h = q->blas;
    h->library->services.destroy(h->native);
    free(h);
    q->blas = NULL;
}

bool has_gpu_blas(plait_queue *q)
{
    if (q->blas)
        return true;
    const gpu_api api = gpu_facts_of(q)->api;
    blas_handle *h;
    /* Making a handle allocates, which would end a capture. */
    if (api == GPU_OPENCL || strcmp(blas_setting(), "none") == 0 || is_capturing(q) ||
        host_alloc(&h, sizeof *h) != PLAIT_OK)
        return false;
    blas_library *l = &libraries[api];
    pthread_mutex_lock(&lock);
    const bool created = create_handle(l, &h->native);
    pthread_mutex_unlock(&lock);
    if (!created) {
        free(h);
        return false;
    }
    h->library = l;
    q->blas = h;
    q->close_blas = close_handle;
    if (l->services.set_atomics(h->native, l->vendor->no_atomics) != 0)
        close_handle(q);
    return q->blas != NULL;
}

static int call_routine(const blas_handle *h, const blas_call *c)
{
    const blas_vendor *v = h->library->vendor;
    const blas_function f = h->library->routines[c->routine][c->type - PLAIT_FLOAT];
    /* The vendors' complex types are aligned to their size. */
    _Alignas(16) const blas_scalar alpha = blas_scalar_of(c->alpha, c->type);
    _Alignas(16) const blas_scalar beta = blas_scalar_of(c->beta, c->type);
    const int ops[] = {[BLAS_PLAIN] = v->plain, [BLAS_TRANSPOSE] = v->transpose, [BLAS_ADJOINT] = v->adjoint};
    const int op = ops[c->a.op], fill = c->lower ? v->lower : v->upper, side = c->right ? v->right : v->left;
    const int m = (int)c->m, n = (int)c->n, k = (int)c->k;
    const int lda = (int)c->a.ld, ldb = (int)c->b.ld, ldc = (int)c->c.ld;
    void *a = c->a.data, *b = c->b.data, *out = c->c.data;
    const blas_batch *many = &c->batch;
    const blas_function batched = h->library->batched[many->listed][c->type - PLAIT_FLOAT];
    if (many->count > 0 && many->listed)
        return batched.listed_gemm(h->native, op, ops[c->b.op], m, n, k, &alpha, a, lda, b, ldb, &beta, out,
                                   ldc, (int)many->count);
    if (many->count > 0)
        return batched.spaced_gemm(h->native, op, ops[c->b.op], m, n, k, &alpha, a, lda, many->a_stride, b,
                                   ldb, many->b_stride, &beta, out, ldc, many->c_stride, (int)many->count);
    switch (c->routine) {
    case BLAS_GEMM:
        return f.gemm(h->native, op, ops[c->b.op], m, n, k, &alpha, a, lda, b, ldb, &beta, out, ldc);
    case BLAS_SYMM:
    case BLAS_HEMM:
        return f.symm(h->native, side, fill, m, n, &alpha, a, lda, b, ldb, &beta, out, ldc);
    case BLAS_SYR2K:
    case BLAS_HER2K:
        return f.symm(h->native, fill, op, n, k, &alpha, a, lda, b, ldb, &beta, out, ldc);
    case BLAS_SYRK:
    case BLAS_HERK:
        return f.syrk(h->native, fill, op, n, k, &alpha, a, lda, &beta, out, ldc);
    default:
        return f.gemv(h->native, op, m, n, &alpha, a, lda, b, ldb, &beta, out, ldc);
    }
}

bool suits_gpu_blas(const blas_call *call)
{
    return !call->alpha.place && !call->beta.place && fits_32_bits(call) &&
           is_vendor_aligned(call->a.data, call->type) && is_vendor_aligned(call->b.data, call->type) &&
           is_vendor_aligned(call->c.data, call->type);
}

plait_status run_gpu_blas(plait_queue *q, const blas_call *call)
{
    blas_handle *h = q->blas;
    const blas_vendor *v = h->library->vendor;
    int error = h->stream == q->stream ? 0 : h->library->services.set_stream(h->native, q->stream);
    if (error == 0) {
        h->stream = q->stream;
        error = q->rehearsing ? 0 : call_routine(h, call);
    }
    if (error != 0)
        return fail(error == v->no_memory ? PLAIT_NO_MEMORY : PLAIT_DEVICE_FAULT,
                    "%s's %s failed with status %d; PLAIT_BLAS=none does without it", v->name,
                    blas_name(call->routine, call->type), error);
    chose(q, call->routine == BLAS_GEMV ? "vendor_gemv" : "vendor", v->name);
    return PLAIT_OK;
}
