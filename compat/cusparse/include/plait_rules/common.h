/* What cusparse.h and plait_migrated.h both define. */
#ifndef PLAIT_RULES_COMMON_H
#define PLAIT_RULES_COMMON_H

#include <stddef.h>
#include <stdint.h>

/* The version of cuSPARSE that Plait answers as: that of CUDA 13.0. */
#define PLAIT_SP_VER_MAJOR 12
#define PLAIT_SP_VER_MINOR 6
#define PLAIT_SP_VER_PATCH 3
#define PLAIT_SP_VERSION (PLAIT_SP_VER_MAJOR * 1000 + PLAIT_SP_VER_MINOR * 100 + PLAIT_SP_VER_PATCH)
#define PLAIT_SP_API

#ifdef __cplusplus
#define PLAIT_EXPORTED extern "C" __attribute__((visibility("default")))
#define PLAIT_OR(value) = value
#else
#define PLAIT_EXPORTED __attribute__((visibility("default")))
#define PLAIT_OR(value)
#endif

#endif
