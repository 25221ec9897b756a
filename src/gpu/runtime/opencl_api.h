/* The part of OpenCL that is used, declared here so that the build needs no SDK. Handles are pointers. A test
 * compares this with the Khronos headers. */
#ifndef GPU_RUNTIME_OPENCL_API_H
#define GPU_RUNTIME_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

/* X(name after CL_, value) */
#define OPENCL_CONSTANTS(X)                                  \
    X(MEM_OBJECT_ALLOCATION_FAILURE, -4)                     \
    X(OUT_OF_HOST_MEMORY, -6)                                \
    X(PROFILING_INFO_NOT_AVAILABLE, -7)                      \
    X(DEVICE_TYPE, 0x1000)                                   \
    X(DEVICE_TYPE_GPU, 1 << 2)                               \
    X(DEVICE_TYPE_CPU, 1 << 1)                               \
    X(DEVICE_TYPE_ACCELERATOR, 1 << 3)                       \
    X(DEVICE_MAX_COMPUTE_UNITS, 0x1002)                      \
    X(DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                    \
    X(DEVICE_GLOBAL_MEM_CACHE_SIZE, 0x101E)                  \
    X(DEVICE_GLOBAL_MEM_SIZE, 0x101F)                        \
    X(DEVICE_LOCAL_MEM_SIZE, 0x1023)                         \
    X(DEVICE_NAME, 0x102B)                                   \
    X(DRIVER_VERSION, 0x102D)                                \
    X(DEVICE_VERSION, 0x102F)                                \
    X(DEVICE_EXTENSIONS, 0x1030)                             \
    X(DEVICE_PLATFORM, 0x1031)                               \
    X(DEVICE_SINGLE_FP_CONFIG, 0x101B)                       \
    X(FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7)              \
    X(DEVICE_SVM_CAPABILITIES, 0x1053)                       \
    X(DEVICE_SVM_COARSE_GRAIN_BUFFER, 1 << 0)                \
    X(DEVICE_SVM_FINE_GRAIN_BUFFER, 1 << 1)                  \
    X(DEVICE_ATOMIC_FENCE_CAPABILITIES, 0x1064)              \
    X(DEVICE_ATOMIC_ORDER_ACQ_REL, 1 << 1)                   \
    X(DEVICE_ATOMIC_SCOPE_DEVICE, 1 << 5)                    \
    X(QUEUE_CONTEXT, 0x1090)                                 \
    X(QUEUE_DEVICE, 0x1091)                                  \
    X(QUEUE_PROPERTIES, 0x1093)                              \
    X(QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1 << 0)           \
    X(QUEUE_PROFILING_ENABLE, 1 << 1)                        \
    X(MEM_READ_WRITE, 1 << 0)                                \
    X(MEM_SVM_FINE_GRAIN_BUFFER, 1 << 10)                    \
    X(PROGRAM_BINARY_SIZES, 0x1165)                          \
    X(PROGRAM_BINARIES, 0x1166)                              \
    X(PROGRAM_BUILD_LOG, 0x1183)                             \
    X(KERNEL_EXEC_INFO_SVM_PTRS, 0x11B6)                     \
    X(PROFILING_COMMAND_END, 0x1283)                         \
    X(DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 0x4000)            \
    X(DEVICE_COMPUTE_CAPABILITY_MINOR_NV, 0x4001)            \
    X(MAP_READ, 1 << 0)                                      \
    X(MAP_WRITE, 1 << 1)                                     \
    X(MEM_ALLOC_TYPE_INTEL, 0x419A)                          \
    X(MEM_TYPE_UNKNOWN_INTEL, 0x4196)                        \
    X(KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL, 0x4200)   \
    X(KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, 0x4201) \
    X(KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL, 0x4202)

#define OPENCL_ENUMERATOR(name, value) OCL_##name = (value),
enum { OPENCL_CONSTANTS(OPENCL_ENUMERATOR) };

/* Every command ends with the events that it waits for, and the one that it makes. */
#define EVENTS unsigned wait_count, void *const *wait_list, void **event
#define NO_EVENTS 0, NULL, NULL

typedef int info_function(void *object, unsigned name, size_t size, void *value, size_t *needed);

typedef struct opencl_api {
    int (*platforms)(unsigned capacity, void **platforms, unsigned *count);
    int (*devices)(void *platform, uint64_t type, unsigned capacity, void **devices, unsigned *count);
    info_function *device_info, *queue_info, *program_info, *event_time;
    void *(*extension)(void *platform, const char *name);
    void *(*create_context)(const intptr_t *properties, unsigned count, void *const *devices, void *notify,
                            void *data, int *error);
    int (*retain_context)(void *context);
    int (*release_context)(void *context);
    void *(*create_queue)(void *context, void *device, const uint64_t *properties, int *error);
    int (*retain_queue)(void *queue);
    int (*release_queue)(void *queue);
    int (*flush)(void *queue);
    int (*finish)(void *queue);
    int (*marker)(void *queue, EVENTS);
    int (*barrier)(void *queue, EVENTS);
    int (*wait_for)(unsigned count, void *const *events);
    int (*release_event)(void *event);

    void *(*allocate)(void *context, uint64_t flags, size_t bytes, unsigned alignment);
    void (*release)(void *context, void *memory);
    void *(*map)(void *queue, void *buffer, unsigned blocking, uint64_t flags, size_t offset, size_t bytes,
                 EVENTS, int *error);
    int (*unmap)(void *queue, void *buffer, void *memory, EVENTS);
    int (*release_buffer)(void *buffer);
    int (*copy)(void *queue, unsigned blocking, void *to, const void *from, size_t bytes, EVENTS);
    int (*fill)(void *queue, void *to, const void *pattern, size_t pattern_size, size_t bytes, EVENTS);

    void *(*program_of_text)(void *context, unsigned count, const char **texts, const size_t *sizes,
                             int *error);
    void *(*program_of_binary)(void *context, unsigned count, void *const *devices, const size_t *sizes,
                               const unsigned char **binaries, int *statuses, int *error);
    int (*build)(void *program, unsigned count, void *const *devices, const char *options, void *notify,
                 void *data);
    int (*build_info)(void *program, void *device, unsigned name, size_t size, void *value, size_t *needed);
    int (*release_program)(void *program);
    void *(*create_kernel)(void *program, const char *name, int *error);
    int (*set_value)(void *kernel, unsigned index, size_t size, const void *value);
    int (*set_pointer)(void *kernel, unsigned index, const void *pointer);
    int (*set_kernel)(void *kernel, unsigned name, size_t size, const void *value);
    int (*launch)(void *queue, void *kernel, unsigned dimensions, const size_t *offset, const size_t *threads,
                  const size_t *block, EVENTS);
} opencl_api;

/* X(field, function) */
#define OPENCL_SYMBOLS(X)                                  \
    X(platforms, clGetPlatformIDs)                         \
    X(devices, clGetDeviceIDs)                             \
    X(device_info, clGetDeviceInfo)                        \
    X(queue_info, clGetCommandQueueInfo)                   \
    X(program_info, clGetProgramInfo)                      \
    X(event_time, clGetEventProfilingInfo)                 \
    X(extension, clGetExtensionFunctionAddressForPlatform) \
    X(create_context, clCreateContext)                     \
    X(retain_context, clRetainContext)                     \
    X(release_context, clReleaseContext)                   \
    X(create_queue, clCreateCommandQueueWithProperties)    \
    X(retain_queue, clRetainCommandQueue)                  \
    X(release_queue, clReleaseCommandQueue)                \
    X(flush, clFlush)                                      \
    X(finish, clFinish)                                    \
    X(marker, clEnqueueMarkerWithWaitList)                 \
    X(barrier, clEnqueueBarrierWithWaitList)               \
    X(wait_for, clWaitForEvents)                           \
    X(release_event, clReleaseEvent)                       \
    X(allocate, clSVMAlloc)                                \
    X(release, clSVMFree)                                  \
    X(map, clEnqueueMapBuffer)                             \
    X(unmap, clEnqueueUnmapMemObject)                      \
    X(release_buffer, clReleaseMemObject)                  \
    X(copy, clEnqueueSVMMemcpy)                            \
    X(fill, clEnqueueSVMMemFill)                           \
    X(program_of_text, clCreateProgramWithSource)          \
    X(program_of_binary, clCreateProgramWithBinary)        \
    X(build, clBuildProgram)                               \
    X(build_info, clGetProgramBuildInfo)                   \
    X(release_program, clReleaseProgram)                   \
    X(create_kernel, clCreateKernel)                       \
    X(set_value, clSetKernelArg)                           \
    X(set_pointer, clSetKernelArgSVMPointer)               \
    X(set_kernel, clSetKernelExecInfo)                     \
    X(launch, clEnqueueNDRangeKernel)

/* clCreateBufferNV, of the extension cl_nv_create_buffer, which Khronos's headers lack. */
typedef void *nvidia_buffer_function(void *context, uint64_t flags, uint64_t own_flags, size_t bytes,
                                     void *host, int *error);
enum { NVIDIA_MEM_LOCATION_HOST = 1 << 0 };

/* Intel's unified shared memory, which is what SYCL allocates. */
typedef struct usm_api {
    int (*info)(void *context, const void *address, unsigned name, size_t size, void *value, size_t *needed);
    int (*set_pointer)(void *kernel, unsigned index, const void *pointer);
    int (*copy)(void *queue, unsigned blocking, void *to, const void *from, size_t bytes, EVENTS);
    int (*fill)(void *queue, void *to, const void *pattern, size_t pattern_size, size_t bytes, EVENTS);
} usm_api;

#define USM_SYMBOLS(X)                            \
    X(info, clGetMemAllocInfoINTEL)               \
    X(set_pointer, clSetKernelArgMemPointerINTEL) \
    X(copy, clEnqueueMemcpyINTEL)                 \
    X(fill, clEnqueueMemFillINTEL)

#endif
