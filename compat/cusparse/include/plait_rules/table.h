/* The table of rules: every CUDA name that Plait stands in for. The headers declare from it, `plait migrate`
 * renames by it, and docs/cusparse-names.md is printed from it. Include it after defining what a row becomes:
 *
 *     PLAIT_ROW_TYPE(old, new, definition)            typedef definition new
 *     PLAIT_ROW_ENUM(old, new, constants...)          where each constant is a
 *     PLAIT_ROW_CONSTANT(old, new, value)
 *     PLAIT_ROW_CALL(old, new, native, result, parameters)   `native` is the call of plait.h to prefer
 *     PLAIT_ROW_NAME(old, new)                        defined by hand in a header
 *     PLAIT_ROW_LACKING(old)                          a call of cuSPARSE that Plait does not serve
 *
 * The rows for CUDA's runtime and cuBLAS come only if PLAIT_ROWS_OF_RUNTIME is defined. */

/* clang-format off */
#define PLAIT_EXPANDED_CALL(old, new, native, result, parameters) PLAIT_ROW_CALL(old, new, native, result, parameters)
#define PLAIT_EXPANDED_LACKING(old) PLAIT_ROW_LACKING(old)

#ifdef PLAIT_ROWS_OF_RUNTIME
#include "runtime.def"
#endif
#include "sparse.def"

/* The typed rows, once for each precision. Letters are pasted on, since programs have macros named S or Z. */
#define PLAIT_SPELLED(family, name) family##S##name
#define PLAIT_TO_INDEX(family, name) family##Is##name
#define PLAIT_TO_REAL(family, name) family##S##name
#define PLAIT_T float
#define PLAIT_R float
#include "typed.def"

#define PLAIT_SPELLED(family, name) family##D##name
#define PLAIT_TO_INDEX(family, name) family##Id##name
#define PLAIT_TO_REAL(family, name) family##D##name
#define PLAIT_T double
#define PLAIT_R double
#include "typed.def"

#define PLAIT_SPELLED(family, name) family##C##name
#define PLAIT_TO_INDEX(family, name) family##Ic##name
#define PLAIT_TO_REAL(family, name) family##Sc##name
#define PLAIT_BY_REAL(family, name) family##Cs##name
#define PLAIT_T plait_rt_Complex
#define PLAIT_R float
#include "typed.def"

#define PLAIT_SPELLED(family, name) family##Z##name
#define PLAIT_TO_INDEX(family, name) family##Iz##name
#define PLAIT_TO_REAL(family, name) family##Dz##name
#define PLAIT_BY_REAL(family, name) family##Zd##name
#define PLAIT_T plait_rt_DoubleComplex
#define PLAIT_R double
#include "typed.def"

#undef PLAIT_ROW_TYPE
#undef PLAIT_ROW_ENUM
#undef PLAIT_ROW_CONSTANT
#undef PLAIT_ROW_CALL
#undef PLAIT_ROW_NAME
#undef PLAIT_ROW_LACKING
#undef PLAIT_ROWS_OF_RUNTIME
/* clang-format on */
