/* cuSPARSE's interface from CUDA 10 to 13, served by Plait on the program's own CUDA device, streams and
 * pointers. Build with `pkg-config --cflags --libs plait-cusparse`, ahead of CUDA's include folder. Each name
 * links to a symbol of Plait's own, so the real library may share the process. docs/cusparse.md has the rest.
 */
#ifndef PLAIT_CUSPARSE_H
#define PLAIT_CUSPARSE_H
#define CUSPARSE_H_ /* Keeps the real header out. */

#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>
#include <stdio.h>

#include "plait_rules/common.h"

#define CUSPARSE_VER_MAJOR PLAIT_SP_VER_MAJOR
#define CUSPARSE_VER_MINOR PLAIT_SP_VER_MINOR
#define CUSPARSE_VER_PATCH PLAIT_SP_VER_PATCH
#define CUSPARSE_VERSION PLAIT_SP_VERSION
#define CUSPARSEAPI

typedef cudaStream_t plait_rt_Stream_t;
typedef cudaDataType plait_rt_DataType;
typedef libraryPropertyType plait_rt_PropertyType;
typedef cuComplex plait_rt_Complex;
typedef cuDoubleComplex plait_rt_DoubleComplex;

/* clang-format off */
#define PLAIT_ROW_TYPE(old, new, definition) typedef definition new; typedef new old;
#define PLAIT_ROW_ENUM(old, new, ...) typedef enum { __VA_ARGS__ } old; typedef old new;
#define PLAIT_ROW_CONSTANT(old, new, value) old = value,
#define PLAIT_ROW_CALL(old, new, native, result, parameters) PLAIT_EXPORTED result old parameters __asm__(#new);
#define PLAIT_ROW_NAME(old, new)
/* Not a function, so that a call is an error in C too, and never reaches the real library with our handle. */
#define PLAIT_ROW_LACKING(old) extern struct plait_lacks_this_call old;
#include "plait_rules/table.h"
/* clang-format on */

PLAIT_EXPORTED cusparseStatus_t cusparseCreate(cusparseHandle_t *handle) __asm__("plait_sp_CreateOnCuda");

/* The same for names from releases that the table does not know. */
#ifndef __cplusplus
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
#endif

#endif
