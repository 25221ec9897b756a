/* Atomics, ordered and cached accesses, and 16-byte packs. dialect.h lists them. */

#ifndef LOAD_FRESH
#define LOAD_FRESH(p) (*(const volatile GLOBAL BITS *)(p))
#define STORE_FRESH(p, v) (*(volatile GLOBAL BITS *)(p) = (v))
#endif

#define VALUE int32_t
#define VALUE_BITS 32
#include "dialect_access.h"
#define VALUE uint32_t
#define VALUE_BITS 32
#include "dialect_access.h"
#define VALUE int64_t
#define VALUE_BITS 64
#include "dialect_access.h"
#define VALUE uint64_t
#define VALUE_BITS 64
#include "dialect_access.h"
#ifdef REAL_BITS
#define VALUE real
#define VALUE_BITS REAL_BITS
#define VALUE_IS_REAL
#include "dialect_access.h"
#endif

/* The pointer alone chooses the overload. */
#ifdef ON_OPENCL
#define LIKE(p, v) ((__typeof__(*(p) + 0))(v))
#else
#define LIKE(p, v) (v)
#endif
#define fetch_add(p, v) fetch_add_of(p, LIKE(p, v))
#define fetch_swap(p, v) fetch_swap_of(p, LIKE(p, v))
#define fetch_min(p, v) fetch_min_of(p, LIKE(p, v))
#define fetch_max(p, v) fetch_max_of(p, LIKE(p, v))
#define fetch_or(p, v) fetch_or_of(p, LIKE(p, v))
#define fetch_and(p, v) fetch_and_of(p, LIKE(p, v))
#define compare_swap(p, expected, v) compare_swap_of(p, LIKE(p, expected), LIKE(p, v))

#ifdef ON_OPENCL
#define store_fresh(p, v) store_fresh_of(p, (__typeof__(load_fresh(p)))(v))
#else
#define store_fresh(p, v) store_fresh_of(p, v)
#endif
#define store_release(p, v) (device_fence(), store_fresh(p, v))

#if CUDA_ARCH
#define load_soon(p) asm volatile("prefetch.global.L2 [%0];" : : "l"(p))
#else
#define load_soon(p) ((void)(p))
#endif

#ifdef ON_OPENCL
#if !CUDA_ARCH
#define load_readonly(p) (*(p))
#define load_streaming(p) (*(p))
#endif
#define store_streaming(p, v) ((void)(*(p) = (v)))
#else
template <typename T> ALWAYS_INLINE T load_readonly(const T *p)
{
    return LOAD_READONLY(p);
}

template <typename T> ALWAYS_INLINE T load_streaming(const T *p)
{
    return LOAD_STREAMING(p);
}

template <typename T, typename V> ALWAYS_INLINE void store_streaming(T *p, V v)
{
    STORE_STREAMING(p, (T)v);
}
#endif

#if IS_COMPLEX
#if !defined(ON_OPENCL) || CUDA_ARCH
OVERLOADED scalar load_readonly(GLOBAL const scalar *p)
{
    return make_scalar(load_readonly(&p->re), load_readonly(&p->im));
}

OVERLOADED scalar load_streaming(GLOBAL const scalar *p)
{
    return make_scalar(load_streaming(&p->re), load_streaming(&p->im));
}
#endif

#ifndef ON_OPENCL
OVERLOADED void store_streaming(scalar *p, scalar v)
{
    store_streaming(&p->re, v.re);
    store_streaming(&p->im, v.im);
}
#endif

OVERLOADED scalar load_fresh(GLOBAL const scalar *p)
{
    return make_scalar(load_fresh(&p->re), load_fresh(&p->im));
}

OVERLOADED scalar load_acquire(GLOBAL const scalar *p)
{
    return make_scalar(load_fresh(&p->re), load_acquire(&p->im));
}

OVERLOADED void store_fresh_of(GLOBAL scalar *p, scalar v)
{
    store_fresh_of(&p->re, v.re);
    store_fresh_of(&p->im, v.im);
}

OVERLOADED void post(GLOBAL uint64_t *mailbox, scalar v)
{
    post(mailbox, v.re);
    post(mailbox + REAL_BITS / 32, v.im);
}
#endif

/* ---- Packs. Their addresses must be multiples of 16, which a complex double's need not be. ---- */

#define is_packed(p) (((uint64_t)(p)&15) == 0)

#ifdef REAL_BITS
enum { PACK = 16 / sizeof(scalar) };

typedef union pack {
    scalar at[PACK];
    sixteen_bytes bytes;
} pack;

ALWAYS_INLINE pack load_pack(GLOBAL const scalar *p)
{
    pack v;
    v.bytes = *(GLOBAL const sixteen_bytes *)p;
    return v;
}

ALWAYS_INLINE pack load_pack_streaming(GLOBAL const scalar *p)
{
    pack v;
    v.bytes = LOAD_STREAMING((GLOBAL const sixteen_bytes *)p);
    return v;
}

ALWAYS_INLINE void store_pack(GLOBAL scalar *p, pack v)
{
    *(GLOBAL sixteen_bytes *)p = v.bytes;
}

ALWAYS_INLINE void store_pack_streaming(GLOBAL scalar *p, pack v)
{
    STORE_STREAMING((GLOBAL sixteen_bytes *)p, v.bytes);
}
#endif

#ifdef INDEX_BITS
enum { IDX_PACK = 16 / sizeof(idx) };

typedef union idx_pack {
    idx at[IDX_PACK];
    sixteen_bytes bytes;
} idx_pack;

ALWAYS_INLINE idx_pack load_idx_pack(GLOBAL const idx *p)
{
    idx_pack v;
    v.bytes = *(GLOBAL const sixteen_bytes *)p;
    return v;
}
#endif
