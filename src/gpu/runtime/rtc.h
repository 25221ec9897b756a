/* NVRTC and hipRTC, the run-time compilers of CUDA and HIP. Neither needs a GPU. */
#ifndef GPU_RUNTIME_RTC_H
#define GPU_RUNTIME_RTC_H

#include "gpu/runtime/disk_cache.h"

typedef struct rtc_api {
    int (*version)(int *major, int *minor);
    int (*create)(void **program, const char *text, const char *name, int headers, const char *const *texts,
                  const char *const *names);
    int (*compile)(void *program, int count, const char *const *options);
    int (*log_size)(void *program, size_t *size);
    int (*log)(void *program, char *log);
    int (*code_size)(void *program, size_t *size);
    int (*code)(void *program, char *code);
    int (*destroy)(void **program);
    const char *(*error_text)(int error);
} rtc_api;

/* A compiler, set up for one kind of GPU. */
typedef struct compiler {
    rtc_api api;
    const char *name;
    char options[4][96]; /* The unused ones are empty. */
    int cuda_arch;       /* What NVRTC compiles for, which may be older than the GPU. */
} compiler;

/* The newest NVRTC that knows sm_`arch` and whose output a driver for CUDA `driver_major` can load. */
plait_status open_nvrtc(int driver_major, int arch, compiler *c);

plait_status open_hip(void **library);

/* `hip` is open_hip's library, which held the compiler before ROCm 5.3. `target` is such as "gfx90a".
 */
plait_status open_hiprtc(void *hip, const char *target, compiler *c);

/* `log`, unless null, receives what the compiler said, to be freed. */
plait_status rtc_compile(const compiler *c, const char *name, const char *text, binary *code, char **log);

cache_key rtc_key(const compiler *c, const char *text);

/* A compiler's log from its first error on, for a message. */
const char *first_error(const char *log);

#endif
