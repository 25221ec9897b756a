/* Finds the variant of a CPU kernel file for an element type, index width and instruction set.
 *
 * kernels/NAME.c names its axes in a line that the build reads, and exports one table of functions:
 *
 *     Compiled per: type, index, isa.
 *     KERNEL_TABLE(spmv_kernels) = {...};
 *
 * Its caller declares the same axes, each as BY_ or ANY_, and then looks the table up:
 *
 *     KERNEL_VARIANTS(spmv_kernels, BY_TYPE, BY_INDEX, BY_ISA);
 *     KERNELS(spmv_kernels, q, type, wide)->multiply(...);
 */
#ifndef CPU_VARIANTS_H
#define CPU_VARIANTS_H

#include "core/queue.h"

/* clang-format off */
#ifdef ONLY_ISA
#define ISA_COUNT 1
#define BY_ISA(each, table, name) each(table, name)
#define ANY_ISA(each, table, name) each(table, name)
#else
#define ISA_COUNT 3
#define BY_ISA(each, table, name) each(table, name##_baseline) each(table, name##_avx2) each(table, name##_avx512)
#define ANY_ISA(each, table, name) each(table, name) each(table, name) each(table, name)
#endif

#define BY_INDEX(isas, each, table, name) isas(each, table, name##_i32) isas(each, table, name##_i64)
#define ANY_INDEX(isas, each, table, name) isas(each, table, name) isas(each, table, name)

#define BY_TYPE(indices, isas, each, table)                                   \
    indices(isas, each, table, table##_s) indices(isas, each, table, table##_d) \
    indices(isas, each, table, table##_c) indices(isas, each, table, table##_z)
#define ANY_TYPE(indices, isas, each, table)                            \
    indices(isas, each, table, table##_) indices(isas, each, table, table##_) \
    indices(isas, each, table, table##_) indices(isas, each, table, table##_)

#define DECLARE_VARIANT(table, name) extern const table name;
#define LIST_VARIANT(table, name) &(name),

#define KERNEL_VARIANTS(table, types, indices, isas) \
    types(indices, isas, DECLARE_VARIANT, table)     \
    static const table *const table##_variants[] = {types(indices, isas, LIST_VARIANT, table)}
/* clang-format on */

/* For an axis that the kernels lack, pass any valid type or width. */
#define KERNELS(table, q, type, wide) \
    (table##_variants[(((type)-PLAIT_FLOAT) * 2 + (wide)) * ISA_COUNT + (q)->isa])

#endif
