/* hipRTC, done by NVRTC. The dialect tells compilers apart by their macros, so it takes its CUDA half. */
#include <nvrtc.h>
#include <string.h>

/* Before ROCm 5.3, hipRTC's header was for C++ alone. tests/gpu/declarations checks Plait against it. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int hiprtcVersion(int *major, int *minor)
{
    return nvrtcVersion(major, minor);
}

int hiprtcCreateProgram(nvrtcProgram *program, const char *text, const char *name, int headers,
                        const char **texts, const char **names)
{
    return nvrtcCreateProgram(program, text, name, headers, texts, names);
}

/* Both spell the target and the language alike. */
int hiprtcCompileProgram(nvrtcProgram program, int count, const char **options)
{
    enum { MAX_OPTIONS = 8 };
    const char *translated[MAX_OPTIONS];
    if (count > MAX_OPTIONS)
        return NVRTC_ERROR_INVALID_OPTION;
    for (int i = 0; i < count; i++)
        translated[i] = strcmp(options[i], "-O3") == 0 ? "-default-device" : options[i];
    return nvrtcCompileProgram(program, count, translated);
}

int hiprtcGetProgramLogSize(nvrtcProgram program, size_t *size)
{
    return nvrtcGetProgramLogSize(program, size);
}

int hiprtcGetProgramLog(nvrtcProgram program, char *log)
{
    return nvrtcGetProgramLog(program, log);
}

int hiprtcGetCodeSize(nvrtcProgram program, size_t *size)
{
    return nvrtcGetCUBINSize(program, size);
}

int hiprtcGetCode(nvrtcProgram program, char *code)
{
    return nvrtcGetCUBIN(program, code);
}

int hiprtcDestroyProgram(nvrtcProgram *program)
{
    return nvrtcDestroyProgram(program);
}

const char *hiprtcGetErrorString(int error)
{
    return nvrtcGetErrorString((nvrtcResult)error);
}
