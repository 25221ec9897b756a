/* Level 1 against MKL and cuBLAS, with results on the host. */
#include "race.h"

enum { AXPY, SCAL, COPY, SWAP, DOT, NRM2, ASUM, IAMAX };

/* Repeated scaling by -1 neither overflows nor underflows, and no library skips it. */
#define ALPHA (-1)

typedef struct vectors {
    int kind;
    const dense *x, *y;
} vectors;

static expected mapped(const void *context, int64_t i, int64_t j)
{
    const vectors *v = context;
    if (v->kind == COPY || v->kind == SWAP)
        return (expected){element(v->x, i, j), 0};
    return (expected){
        v->kind == AXPY ? ALPHA * element(v->x, i, j) + element(v->y, i, j) : ALPHA * element(v->y, i, j), 1};
}

static plait_status plait_map(bench *b, plait_view x, plait_view y)
{
    switch (b->variant) {
    case AXPY:
        return plait_axpy(b->q, plait_real(ALPHA), x, y);
    case SCAL:
        return plait_scal(b->q, plait_real(ALPHA), y);
    case COPY:
        return plait_copy(b->q, x, y);
    default:
        return plait_swap(b->q, x, y);
    }
}

static void mkl_map(bench *b, int64_t n, void *x, void *y)
{
    if (b->variant == AXPY)
        TYPED(b, PEER_AS(void, b, "cblas_?axpy", n, CBLAS_SCALAR(ALPHA), x, 1, y, 1));
    else if (b->variant == SCAL)
        TYPED(b, PEER_AS(void, b, "cblas_?scal", n, CBLAS_SCALAR(ALPHA), y, 1));
    else
        PEER_AS(void, b, b->variant == COPY ? "cblas_?copy" : "cblas_?swap", n, x, 1, y, 1);
}

static void cublas_map(bench *b, int64_t n, void *x, void *y)
{
    if (b->variant == AXPY)
        TYPED(b, PEER(b, "cublas?axpy_v2", b->handle, n, &(scalar){ALPHA}, x, 1, y, 1));
    else if (b->variant == SCAL)
        TYPED(b, PEER(b, "cublas?scal_v2", b->handle, n, &(scalar){ALPHA}, y, 1));
    else
        PEER(b, b->variant == COPY ? "cublas?copy_v2" : "cublas?swap_v2", b->handle, n, x, 1, y, 1);
}

static void race_map(bench *b, int64_t n)
{
    static const int passes[] = {[AXPY] = 3, [SCAL] = 2, [COPY] = 2, [SWAP] = 4};
    next_row(b, "n=%" PRId64, n);
    const dense *y = (b->variant == COPY ? output : updated)(b, n, 1, BY_COLUMN);
    const dense *x = b->variant == SCAL ? y : (b->variant == SWAP ? updated : input)(b, n, 1, BY_COLUMN);
    const vectors forth = {b->variant, x, y}, back = {b->variant, y, x};
    expect_elements(b, y, mapped, &forth, 1);
    if (b->variant == SWAP)
        expect_elements(b, x, mapped, &back, 1);
    /* A CPU writes back while it reads, so only its reads count. */
    set_work(b, (b->on_cpu ? 1 + (x != y) : passes[b->variant]) * (double)y->bytes, 0);

    while (plait_turn(b, ""))
        while (lap(b))
            ok(b, plait_map(b, x->view, y->view));
    while (peer_turn(b, MKL, ""))
        while (lap(b))
            mkl_map(b, n, x->data, y->data);
    while (peer_turn(b, CUBLAS, ""))
        while (lap(b))
            cublas_map(b, n, x->data, y->data);
}

static void map(bench *b)
{
    race_map(b, b->entries);
}

typedef struct reduction {
    expected want;
    plait_type type;
    union {
        number value; /* Or a narrower type. */
        int64_t index;
    } got;
} reduction;

static expected reference_reduction(int kind, const dense *x, const dense *y)
{
    double re = 0, im = 0, largest = -1;
    int64_t index = -1;
    for (int64_t i = 0; i < x->count; i++) {
        const number a = element(x, i, 0), term = kind == ASUM ? magnitude(a) : conj(a) * element(y, i, 0);
        re += creal(term);
        im += cimag(term);
        if (magnitude(a) > largest) {
            largest = magnitude(a);
            index = i;
        }
    }
    /* The errors of a plain sum grow like a random walk: by the sum's size, at each step. */
    const double walk = 1 + sqrt((double)x->count) / 8;
    if (kind == IAMAX)
        return (expected){(double)index, 0};
    return kind == NRM2 ? (expected){sqrt(re), sqrt(re) * walk}
                        : (expected){number_of(re, im), kind == DOT ? 8 * walk * walk : re * walk};
}

static bool reduction_is_right(bench *b, const void *context)
{
    const reduction *r = context;
    return is_close(b, r->type == PLAIT_INT64 ? (double)r->got.index : load(&r->got, r->type, 0), r->want);
}

static plait_status plait_reduce(bench *b, plait_view x, plait_view y, plait_scalar result)
{
    switch (b->variant) {
    case DOT:
        return plait_dot(b->q, x, y, result);
    case NRM2:
        return plait_nrm2(b->q, x, result);
    case ASUM:
        return plait_asum(b->q, x, result);
    default:
        return plait_iamax(b->q, x, result);
    }
}

static void mkl_reduce(bench *b, int64_t n, const void *x, const void *y, void *got)
{
    const char *sum = b->variant == NRM2 ? "cblas_{s,d,sc,dz}nrm2" : "cblas_{s,d,sc,dz}asum";
    if (b->variant == IAMAX)
        *(int64_t *)got = PEER_AS(int64_t, b, "cblas_i?amax", n, x, 1);
    else if (b->variant != DOT)
        TYPED(b, *(real *)got = PEER_AS(real, b, sum, n, x, 1));
    else if (is_complex_type(b->type))
        PEER_AS(void, b, "cblas_?dotc_sub", n, x, 1, y, 1, got);
    else
        TYPED(b, *(real *)got = PEER_AS(real, b, "cblas_?dot", n, x, 1, y, 1));
}

static void cublas_reduce(bench *b, int64_t n, const void *x, const void *y, void *got)
{
    const char *sum = b->variant == NRM2 ? "cublas{S,D,Sc,Dz}nrm2_v2" : "cublas{S,D,Sc,Dz}asum_v2";
    int64_t position = 0;
    if (b->variant == DOT)
        PEER(b, "cublas{Sdot,Ddot,Cdotc,Zdotc}_v2", b->handle, n, x, 1, y, 1, got);
    else if (b->variant != IAMAX)
        PEER(b, sum, b->handle, n, x, 1, got);
    else if (PEER(b, "cublasI{s,d,c,z}amax_v2", b->handle, n, x, 1, &position))
        *(int64_t *)got = position - 1;
}

static void reduce(bench *b)
{
    const int64_t n = b->entries;
    const plait_type real_type = is_single_type(b->type) ? PLAIT_FLOAT : PLAIT_DOUBLE;
    next_row(b, "n=%" PRId64, n);
    const dense *x = input(b, n, 1, BY_COLUMN), *y = b->variant == DOT ? input(b, n, 1, BY_COLUMN) : x;
    if (b->variant == IAMAX) { /* Clear of ties that rounding could break either way. */
        store(x->host, b->type, (int64_t)(b->seed % n), -2.5);
        upload(b, x);
    }
    reduction r = {.want = reference_reduction(b->variant, x, y),
                   .type = b->variant == IAMAX ? PLAIT_INT64
                           : b->variant == DOT ? b->type
                                               : real_type};
    expect_that(b, reduction_is_right, &r);
    set_work(b, (x == y ? 1 : 2) * (double)x->bytes, 0);

    while (plait_turn(b, ""))
        for (r.got.index = -1; lap(b);)
            ok(b, plait_reduce(b, x->view, y->view, plait_place(&r.got, r.type, PLAIT_ON_HOST)));
    while (peer_turn(b, MKL, ""))
        for (r.got.index = -1; lap(b);)
            mkl_reduce(b, n, x->data, y->data, &r.got);
    while (peer_turn(b, CUBLAS, ""))
        for (r.got.index = -1; lap(b);)
            cublas_reduce(b, n, x->data, y->data, &r.got);
}

static bool does_nothing(bench *b, const void *context)
{
    (void)b;
    (void)context;
    return true;
}

static void tiny_call(bench *b)
{
    static const char empty_kernel[] =
        ".version 6.0\n.target sm_50\n.address_size 64\n.entry empty() { ret; }";
    if (b->size != SMALL)
        return;
    race_map(b, 8);
    if (b->on_cpu)
        return;
    next_row(b, "against a bare launch");
    const dense *x = input(b, 8, 1, BY_COLUMN), *y = updated(b, 8, 1, BY_COLUMN);
    const vectors v = {AXPY, x, y};
    while (plait_turn(b, "bare")) {
        expect_elements(b, y, mapped, &v, 1);
        while (lap(b))
            ok(b, plait_map(b, x->view, y->view));
    }
    while (peer_turn(b, CUDA_DRIVER, "empty kernel")) {
        void *module = NULL, *kernel = NULL, *stream = plait_queue_stream(b->q);
        expect_that(b, does_nothing, NULL);
        PEER(b, "cuModuleLoadData", &module, &empty_kernel[0]);
        defer_peer(b, "cuModuleUnload", module);
        PEER(b, "cuModuleGetFunction", &kernel, module, "empty");
        while (lap(b))
            PEER(b, "cuLaunchKernel", kernel, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL);
    }
}

RACES({"axpy", "y += alpha x", map, HEADLINE, AXPY}, {"scal", "x *= alpha", map, 0, SCAL},
      {"copy", "y = x", map, 0, COPY}, {"swap", "exchange x and y", map, 0, SWAP},
      {"dot", "x' y, on the host", reduce, HEADLINE, DOT},
      {"nrm2", "the Euclidean norm, on the host", reduce, HEADLINE, NRM2},
      {"asum", "the sum of magnitudes, on the host", reduce, 0, ASUM},
      {"iamax", "the place of the largest element, on the host", reduce, HEADLINE, IAMAX},
      {"tiny-call", "axpy on 8 elements", tiny_call, 0, AXPY});
