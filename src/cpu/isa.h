/* Which instruction set the CPU kernels use. */
#ifndef CPU_ISA_H
#define CPU_ISA_H

#include "core/base.h"

/* The one that PLAIT_ISA names, else the widest that this processor has, as an index into kernel variants. */
plait_status choose_isa(int *isa);

const char *isa_name(int isa);

#endif
