/* On a machine of mock GPUs, one library at a time is made old or broken. A named device then says what to
 * install, and "auto" takes the next. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/files.h"

#ifndef MOCKS
#define MOCKS "mocks"
#endif

typedef struct fault {
    const char *file, *stand_in; /* A mock for that file, or null for one that is no library. */
    const char *setting;
    const char *cause, *advice;
} fault;

static const char *this_program;

/* Prints why the device cannot be opened, and which one "auto" is. */
static int open_queues(const char *device)
{
    plait_queue *q;
    const plait_status status = plait_queue_create(&q, device);
    printf("%s %s\n", plait_status_name(status), status == PLAIT_OK ? "" : plait_message());
    plait_queue_destroy(q);
    if (plait_queue_create(&q, "auto") != PLAIT_OK)
        return EXIT_FAILURE;
    printf("auto is %s\n", plait_queue_device(q)->name);
    static double a[4], c[4];
    if (getenv("MULTIPLY"))
        printf("%s\n", plait_status_name(plait_prefer_methods(q, "vendor") ||
                                         plait_gemm(q, plait_real(1), PLAIT_COLMAJOR(a, 2, 2, 2),
                                                    PLAIT_COLMAJOR(a, 2, 2, 2), plait_real(0),
                                                    PLAIT_COLMAJOR(c, 2, 2, 2))));
    plait_queue_destroy(q);
    return EXIT_SUCCESS;
}

static void install(const char *file, const char *mock)
{
    char path[4200];
    snprintf(path, sizeof path, MOCKS "/%s", mock ? mock : "");
    unlink(temporary_path(file));
    if (mock)
        assert_int_equal(symlink(path, temporary_path(file)), 0);
    else
        temporary_file(file, "cut short");
}

/* The runtimes before `device` in auto's order get no driver. */
static void install_machine(const char *device)
{
    install("libcuda.so.1", strcmp(device, "cuda") == 0 ? "DRIVERS" : "NOTHING");
    install("libamdhip64.so.7", strcmp(device, "opencl") != 0 ? "DRIVERS" : "NOTHING");
    install("libOpenCL.so.1", "DRIVERS");
    install("libnvrtc.so.13", "COMPILERS");
    install("libnvrtc.so.12", "NOTHING");
    install("libhiprtc.so.7", "COMPILERS");
}

static program_run run_child(const char *device, const char *setting)
{
    char path[4200];
    snprintf(path, sizeof path, "LD_LIBRARY_PATH=%s", temporary_path(""));
    return run_program(
        (const char *[]){"PLAIT_DEVICE=", "PLAIT_BLAS=", "PLAIT_TRACE=1", "PLAIT_CACHE_DIR=/dev/null", path,
                         setting ? setting : "MOCK_FAULT=", this_program, "--child", device, NULL});
}

static void check_faults(const char *device, const char *next, const fault *faults, int count)
{
    install_machine(device);
    const program_run sound = run_child(device, NULL);
    assert_exits(sound, 0, "PLAIT_OK");
    assert_says(sound.out, device);
    for (const fault *f = faults; f < faults + count; f++) {
        describe_case("%s", f->cause);
        install_machine(device);
        if (f->file)
            install(f->file, f->stand_in);
        const program_run run = run_child(device, f->setting);
        assert_exits(run, 0, "PLAIT_NO_DEVICE");
        assert_says(run.out, f->cause);
        assert_says(run.out, f->advice);
        assert_says(run.out, next);
        assert_says(run.err, f->cause);
    }
}

DEFINE_TEST(faults_of_cuda)
{
    static const fault faults[] = {
        {"libcuda.so.1", NULL, NULL, "libcuda.so.1: file too short", "install version 525"},
        {"libcuda.so.1", "NOTHING", NULL, "lacks cuInit", "install version 525"},
        {NULL, NULL, "MOCK_VERSION=11080", "for CUDA 11.8", "install version 525"},
        {NULL, NULL, "MOCK_FAULT=cuInit=100", "finds no GPU", "CUDA_VISIBLE_DEVICES"},
        {NULL, NULL, "MOCK_FAULT=cuInit=803", "error 803", "reinstall"},
        {NULL, NULL, "MOCK_FAULT=cuDevicePrimaryCtxRetain=46", "error 46", "nvidia-smi"},
        {NULL, NULL, "MOCK_VERSION=12040", "lacks nvrtcVersion", "install NVRTC 12"},
        {"libnvrtc.so.13", "NOTHING", NULL, "lacks nvrtcVersion", "install NVRTC 13"},
        {NULL, NULL, "MOCK_FAULT=nvrtcGetSupportedArchs=1", "cannot compile for sm_80", "install NVRTC 13"},
        {NULL, NULL, "MOCK_FAULT=nvrtcCompileProgram=7", "NVRTC cannot compile", "libnvrtc-builtins"},
        {NULL, NULL, "MOCK_FAULT=cuModuleLoadData=222", "error 222", "no newer than the driver"}};
    check_faults("cuda", "auto is hip:0", faults, COUNT(faults));
}

DEFINE_TEST(faults_of_hip)
{
    static const fault faults[] = {
        {"libamdhip64.so.7", "NOTHING", NULL, "lacks hipInit", "install ROCm 5.2"},
        {NULL, NULL, "MOCK_FAULT=hipInit=100", "finds no GPU", "amdgpu driver"},
        {"libhiprtc.so.7", "NOTHING", NULL, "lacks hiprtcVersion", "install ROCm's HIP runtime"},
        {NULL, NULL, "MOCK_FAULT=hiprtcCompileProgram=6", "hipRTC cannot compile", "install a ROCm"},
        {NULL, NULL, "MOCK_FAULT=hipModuleLoadData=209", "error 209", "install a ROCm"}};
    check_faults("hip", "auto is opencl:0", faults, COUNT(faults));
}

DEFINE_TEST(faults_of_opencl)
{
    static const fault faults[] = {
        {"libOpenCL.so.1", NULL, NULL, "libOpenCL.so.1: file too short", "install ocl-icd-libopencl1"},
        {"libOpenCL.so.1", "NOTHING", NULL, "lacks clGetPlatformIDs", "install ocl-icd-libopencl1"},
        {NULL, NULL, "MOCK_FAULT=clGetPlatformIDs=-1001", "finds no device:", "OpenCL 3.0 driver"},
        {NULL, NULL, "MOCK_NO_SVM=1", "with shared virtual memory", "OpenCL 3.0 driver"},
        {NULL, NULL, "MOCK_FAULT=clBuildProgram=-3", "cannot compile", "install the newest OpenCL driver"}};
    check_faults("opencl", "auto is cpu", faults, COUNT(faults));
}

DEFINE_TEST(a_broken_version_is_named_before_an_absent_one)
{
    install_machine("hip");
    unlink(temporary_path("libamdhip64.so.7"));
    install("libamdhip64.so.6", NULL);
    install("libamdhip64.so.5", NULL);
    if (access("/opt/rocm", F_OK) == 0) /* Its own libraries would serve. */
        skip();
    assert_exits(run_child("hip", "ROCM_PATH="), 0, "libamdhip64.so.6: file too short");
}

DEFINE_TEST(without_a_vendors_blas_plaits_kernels_serve)
{
    static const char *const files[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
    install_machine("cuda");
    for (int i = 0; i < COUNT(files); i++)
        install(files[i], "NOTHING");
    const program_run run = run_child("cuda", "MULTIPLY=1");
    assert_exits(run, 0, "auto is cuda:0\nPLAIT_OK");
    assert_says(run.err, "lacks cublasCreate_v2): install cuBLAS");
}

int main(int argc, char **argv)
{
    this_program = argv[0];
    if (argc > 2 && strcmp(argv[1], "--child") == 0)
        return open_queues(argv[2]);
    const struct CMUnitTest tests[] = {TEST(faults_of_cuda), TEST(faults_of_hip), TEST(faults_of_opencl),
                                       TEST(a_broken_version_is_named_before_an_absent_one),
                                       TEST(without_a_vendors_blas_plaits_kernels_serve)};
    return RUN_TESTS(tests, argc, argv);
}
