/* The dialect's primitives for AMD GPUs. They use Clang's builtins alone, so they compile under hipRTC and
 * under a Clang with no ROCm. */
#pragma clang force_cuda_host_device begin
#define ON_HIP 1
#define CUDA_ARCH 0
#include "dialect_grid.h"

#define KERNEL(threads) extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, threads)))
#define KERNEL_FITTING(threads, blocks) KERNEL(threads)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define OVERLOADED ALWAYS_INLINE

#define thread_id() ((int)__builtin_amdgcn_workitem_id_x())
#define block_size() ((int)__builtin_amdgcn_workgroup_size_x())
#define block_id() ((int64_t)__builtin_amdgcn_workgroup_id_x())
#define block_count() ((int64_t)(__builtin_amdgcn_grid_size_x() / __builtin_amdgcn_workgroup_size_x()))

#define block_fence() __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup")
#define device_fence() __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent")
#define back_off() __builtin_amdgcn_s_sleep(1)

ALWAYS_INLINE void block_sync(void)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

ALWAYS_INLINE void warp_sync(team t)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

#define shuffle_word(word, lane) ((uint32_t)__builtin_amdgcn_ds_bpermute((lane) << 2, (int)(word)))
#define shuffle_word_xor(word, mask) shuffle_word(word, lane_id() ^ (mask))
#if !__has_builtin(__builtin_amdgcn_ballot_w64)
#define native_ballot(p) ((lane_mask)__builtin_amdgcn_uicmp(p, 0, 33)) /* 33 is "not equal". */
#elif WARP == 64
#define native_ballot(p) __builtin_amdgcn_ballot_w64(p)
#else
#define native_ballot(p) __builtin_amdgcn_ballot_w32(p)
#endif

#define COUNT_BITS_32(u) __builtin_popcount(u)
#define COUNT_BITS_64(u) __builtin_popcountll(u)
#define LEADING_ZEROS_32(u) __builtin_clz(u)
#define LEADING_ZEROS_64(u) __builtin_clzll(u)
#if REAL_BITS == 64
#define REAL_ABS __builtin_fabs
#define REAL_SQRT __builtin_sqrt
#else
#define REAL_ABS __builtin_fabsf
#define REAL_SQRT __builtin_sqrtf
#endif

#define ON_DEVICE __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT
#define ATOMIC_ADD(p, v) __hip_atomic_fetch_add(p, v, ON_DEVICE)
#define ATOMIC_ADD_REAL ATOMIC_ADD
#define ATOMIC_SWAP(p, v) __hip_atomic_exchange(p, v, ON_DEVICE)
#define ATOMIC_MIN(p, v) __hip_atomic_fetch_min(p, v, ON_DEVICE)
#define ATOMIC_MAX(p, v) __hip_atomic_fetch_max(p, v, ON_DEVICE)
#define ATOMIC_OR(p, v) __hip_atomic_fetch_or(p, v, ON_DEVICE)
#define ATOMIC_AND(p, v) __hip_atomic_fetch_and(p, v, ON_DEVICE)
#define LOAD_FRESH(p) __hip_atomic_load(p, ON_DEVICE)
#define STORE_FRESH(p, v) __hip_atomic_store(p, v, ON_DEVICE)

template <typename word> ALWAYS_INLINE word ATOMIC_COMPARE_SWAP(word *p, word expected, word v)
{
    __hip_atomic_compare_exchange_strong(p, &expected, v, __ATOMIC_RELAXED, ON_DEVICE);
    return expected;
}

#define LOAD_READONLY(p) (*(p))
#define LOAD_STREAMING(p) __builtin_nontemporal_load(p)
#define STORE_STREAMING(p, v) __builtin_nontemporal_store(v, p)
typedef unsigned sixteen_bytes __attribute__((ext_vector_type(4), may_alias));
