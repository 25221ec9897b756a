/* What CUDA and HIP have in common: one address space, native warps, and shared memory in any function. */
#define EMULATED_WARPS 0
#define HAS_ATOMICS64 1
#define GLOBAL
#define LOCAL
#define SHARED __attribute__((shared))
#define RESTRICT __restrict__

/* Macros, since some compilers declare these names and others do not. */
#define int8_t signed char
#define uint8_t unsigned char
#define int16_t short
#define uint16_t unsigned short
#define int32_t int
#define uint32_t unsigned
#define int64_t long long
#define uint64_t unsigned long long

typedef int team;

/* A word for each warp of the block. */
static inline uint64_t *team_slots(team t)
{
    SHARED uint64_t slots[1024 / WARP];
    return slots;
}

static inline void *dynamic_shared(team t)
{
    extern SHARED __attribute__((aligned(16))) unsigned char dynamic_bytes[];
    return dynamic_bytes;
}
