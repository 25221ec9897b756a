/* The names behind rtc_api, as X(field, function). */
#ifndef GPU_RUNTIME_RTC_SYMBOLS_H
#define GPU_RUNTIME_RTC_SYMBOLS_H

enum { RTC_OUT_OF_MEMORY = 1 };

typedef struct nvrtc_archs {
    int (*count)(int *count);
    int (*list)(int *archs);
} nvrtc_archs;

/* clang-format off */
#define NVRTC_SYMBOLS(X)                                                                           \
    X(version, nvrtcVersion) X(create, nvrtcCreateProgram) X(compile, nvrtcCompileProgram)         \
    X(log_size, nvrtcGetProgramLogSize) X(log, nvrtcGetProgramLog) X(code_size, nvrtcGetCUBINSize) \
    X(code, nvrtcGetCUBIN) X(destroy, nvrtcDestroyProgram) X(error_text, nvrtcGetErrorString)
#define NVRTC_PTX_SYMBOLS(X) X(code_size, nvrtcGetPTXSize) X(code, nvrtcGetPTX)
#define NVRTC_ARCH_SYMBOLS(X) X(count, nvrtcGetNumSupportedArchs) X(list, nvrtcGetSupportedArchs)

#define HIPRTC_SYMBOLS(X)                                                                            \
    X(version, hiprtcVersion) X(create, hiprtcCreateProgram) X(compile, hiprtcCompileProgram)        \
    X(log_size, hiprtcGetProgramLogSize) X(log, hiprtcGetProgramLog) X(code_size, hiprtcGetCodeSize) \
    X(code, hiprtcGetCode) X(destroy, hiprtcDestroyProgram) X(error_text, hiprtcGetErrorString)
/* clang-format on */

#endif
