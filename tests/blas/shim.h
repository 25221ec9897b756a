/* Fortran's BLAS on top of Plait, for the reference testers alone. It runs on PLAIT_DEVICE, prefers the
 * methods in SHIM_METHODS, and at exit prints how often each routine was called. */
#ifndef BLAS_SHIM_H
#define BLAS_SHIM_H

#include <plait.h>

/* Counts a call of the routine, which is named by a string literal, and returns the queue. */
plait_queue *shim_begin(const char *routine);

/* The view's twin on the device, with the padding between its elements. */
plait_view shim_operand(plait_view host);

/* Exits if the call failed. Otherwise it brings every operand back, so that a tester sees any damage. */
void shim_end(plait_status status);

#endif
