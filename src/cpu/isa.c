#include "cpu/isa.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/variants.h"

#ifdef ONLY_ISA
static const char *const names[ISA_COUNT] = {ONLY_ISA};
#define ALL_NAMES ONLY_ISA
#else
static const char *const names[ISA_COUNT] = {"baseline", "avx2", "avx512"};
#define ALL_NAMES "baseline, avx2 and avx512"
#endif

const char *isa_name(int isa)
{
    return names[isa];
}

/* The features are those that cmake/CpuKernels.cmake turns on. */
static bool is_supported(const char *name)
{
#ifdef __x86_64__
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                      __builtin_cpu_supports("popcnt");
    if (strcmp(name, "avx2") == 0)
        return avx2;
    if (strcmp(name, "avx512") == 0)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512cd");
#endif
    return strcmp(name, "baseline") == 0 || strcmp(name, "neon") == 0;
}

plait_status choose_isa(int *isa)
{
    const char *wanted = getenv("PLAIT_ISA");
    if (!wanted || !*wanted) {
        *isa = ISA_COUNT - 1;
        while (*isa > 0 && !is_supported(names[*isa]))
            --*isa;
    } else {
        /* Every 64-bit ARM processor has NEON, so there it is the baseline. */
        const bool is_neon = strcmp(wanted, "baseline") == 0 && strcmp(names[0], "neon") == 0;
        for (*isa = 0; !is_neon && *isa < ISA_COUNT && strcmp(names[*isa], wanted) != 0;)
            ++*isa;
        if (*isa == ISA_COUNT)
            return fail(PLAIT_BAD_ARGUMENT, "PLAIT_ISA is \"%.32s\", but this build has " ALL_NAMES, wanted);
    }
    if (!is_supported(names[*isa]))
        return fail(PLAIT_NO_DEVICE, "this processor lacks %s", names[*isa]);
    return PLAIT_OK;
}
