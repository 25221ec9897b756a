/* Lint with: -D__HIP_PLATFORM_AMD__ */
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

/* From ROCm 6 the plain name, which Plait binds, is the older of two. */
#ifdef hipGetDeviceProperties
#include <hip/hip_deprecated.h>
#undef hipDeviceProp_t
#define hipDeviceProp_t hipDeviceProp_tR0000
#endif

#include "gpu/runtime/rtc.h"
#include "gpu/runtime/rtc_symbols.h"
#include "gpu/runtime/stream_api.h"
#include "matches.h"

#define COMMON(field, cuda, hip) SAME_CALL(stream_api, field, hip)
#define OWN(field, function) SAME_CALL(hip_api, field, function)
#define RTC(field, function) SAME_CALL(rtc_api, field, function)

/* clang-format off */
STREAM_SYMBOLS(COMMON)
HIP_SYMBOLS(OWN)
HIPRTC_SYMBOLS(RTC)

SAME_VALUE(STREAM_INVALID_VALUE, hipErrorInvalidValue)
SAME_VALUE(STREAM_OUT_OF_MEMORY, hipErrorOutOfMemory)
SAME_VALUE(STREAM_NO_DEVICE, hipErrorNoDevice)
SAME_VALUE(STREAM_NOT_READY, hipErrorNotReady)
SAME_VALUE(STREAM_NON_BLOCKING, hipStreamNonBlocking)
SAME_VALUE(EVENT_WITHOUT_TIMING, hipEventDisableTiming)
SAME_VALUE(CAPTURE_RELAXED, hipStreamCaptureModeRelaxed)
SAME_VALUE(POOL_PINNED, hipMemAllocationTypePinned)
SAME_VALUE(POOL_ON_DEVICE, hipMemLocationTypeDevice)
SAME_VALUE(POOL_RELEASE_THRESHOLD, hipMemPoolAttrReleaseThreshold)
SAME_VALUE(HOST_PORTABLE_AND_MAPPED, hipHostMallocPortable | hipHostMallocMapped)
SAME_VALUE(POINTER_DEVICE_ADDRESS, HIP_POINTER_ATTRIBUTE_DEVICE_POINTER)
SAME_VALUE(POINTER_HOST_ADDRESS, HIP_POINTER_ATTRIBUTE_HOST_POINTER)
SAME_VALUE(POINTER_RANGE_SIZE, HIP_POINTER_ATTRIBUTE_RANGE_SIZE)
SAME_VALUE(RTC_OUT_OF_MEMORY, HIPRTC_ERROR_OUT_OF_MEMORY)
SAME_VALUE(sizeof(pool_properties), sizeof(hipMemPoolProps))
SAME_PLACE(pool_properties, location, hipMemPoolProps, location.id)

SAME_VALUE(HIP_CACHE_BYTES, hipDeviceAttributeL2CacheSize)
SAME_VALUE(HIP_MAX_THREADS, hipDeviceAttributeMaxThreadsPerBlock)
SAME_VALUE(HIP_THREADS_PER_UNIT, hipDeviceAttributeMaxThreadsPerMultiProcessor)
SAME_VALUE(HIP_UNITS, hipDeviceAttributeMultiprocessorCount)
SAME_VALUE(HIP_SHARED_BYTES, hipDeviceAttributeMaxSharedMemoryPerBlock)
SAME_VALUE(HIP_WARP, hipDeviceAttributeWarpSize)
SAME_VALUE(HIP_HAS_POOLS, hipDeviceAttributeMemoryPoolsSupported)
SAME_VALUE(HIP_COPY_ANYWHERE, hipMemcpyDefault)
SAME_VALUE(HIP_HOST_COHERENT, hipHostMallocCoherent)
SAME_VALUE(sizeof(hip_properties), sizeof(hipDeviceProp_t))
SAME_PLACE(hip_properties, target, hipDeviceProp_t, gcnArchName)
/* clang-format on */
