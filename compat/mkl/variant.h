/* The element type and integer width that a file of entry points is being compiled for: LETTER is s, d, c or
 * z, and INT_BITS 32 or 64. */
#ifndef MKL_VARIANT_H
#define MKL_VARIANT_H

#include "dropin.h"

#define PASTE_EXPANDED(a, b, c, d) a##b##c##d
#define PASTE(a, b, c, d) PASTE_EXPANDED(a, b, c, d)

#if INT_BITS == 64
typedef MKL_INT64 Int;
#define INDEX_TYPE PLAIT_INT64
#define TWIN _64
#else
typedef int Int;
#define INDEX_TYPE PLAIT_INT32
#define TWIN
#endif

#ifdef LETTER
typedef float element_s;
typedef double element_d;
typedef MKL_Complex8 element_c;
typedef MKL_Complex16 element_z;
typedef PASTE(element_, LETTER, , ) T;

enum {
    type_s = PLAIT_FLOAT,
    type_d = PLAIT_DOUBLE,
    type_c = PLAIT_COMPLEX_FLOAT,
    type_z = PLAIT_COMPLEX_DOUBLE
};
#define VALUE_TYPE ((plait_type)PASTE(type_, LETTER, , ))
#define SCALAR(pointer) plait_place(pointer, VALUE_TYPE, PLAIT_ON_HOST)
#define ENTRY(name) sparse_status_t PASTE(mkl_sparse_, LETTER, _##name, TWIN)
#else
#define VALUE_TYPE PLAIT_NO_TYPE
#define ENTRY(name) sparse_status_t PASTE(mkl_sparse_, name, TWIN, )
#endif

#define FLAVOUR ((flavour){VALUE_TYPE, INDEX_TYPE})

#endif
