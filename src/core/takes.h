/* What a form does to a stored value. GPU kernels include this too. */
#ifndef CORE_TAKES_H
#define CORE_TAKES_H

enum { TAKE_VALUE, TAKE_CONJUGATE, TAKE_REAL_PART, TAKE_ONE };

#endif
