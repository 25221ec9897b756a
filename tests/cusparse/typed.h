/* The precision that a file of tests is being compiled for. */
#ifndef TESTS_CUSPARSE_TYPED_H
#define TESTS_CUSPARSE_TYPED_H

#ifndef PRECISION
#define PRECISION 4
#endif

#include "compat/cusparse/variant.h"
#include "fixtures.h"

#define SP(name) TYPED(plait_sp_, name)
#define BLAS(name) TYPED(plait_blas_, name)
#define TYPED_TEST(name) void TYPED(, _##name)(void **state __attribute__((unused)))

#endif
