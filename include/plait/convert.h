/* Conversions among sparse formats, dense matrices, element types and devices. */
#ifndef PLAIT_CONVERT_H
#define PLAIT_CONVERT_H

#include "sparse.h"

/** Flags of a target, beside PLAIT_BLOCKS_BY_COLUMN. */
enum {
    /** The result has no values. */
    PLAIT_PATTERN_ONLY = 1 << 8,
    /** Conversions only: entries stored twice stay apart, in their stored order. BSR always sums them. */
    PLAIT_KEEP_DUPLICATES = 1 << 9
};

/** The kind of sparse result wanted. A format, type or block left zero is taken from the source. */
typedef struct plait_target {
    plait_format format;
    plait_type value_type;
    plait_type offset_type;
    plait_type index_type;
    int32_t base; /**< 0 or 1, whatever the source's is. */
    uint32_t flags;
    int64_t block;
    int64_t reserved[4];
} plait_target;

#define PLAIT_AS_SOURCE plait_target_of((plait_format)0, 0)
#define PLAIT_AS_CSR plait_target_of(PLAIT_FORMAT_CSR, 0)
#define PLAIT_AS_CSC plait_target_of(PLAIT_FORMAT_CSC, 0)
#define PLAIT_AS_COO plait_target_of(PLAIT_FORMAT_COO, 0)
#define PLAIT_AS_BSR(block) plait_target_of(PLAIT_FORMAT_BSR, block)

static inline plait_target plait_target_of(plait_format format, int64_t block)
{
    plait_target t = {format, PLAIT_NO_TYPE, PLAIT_NO_TYPE, PLAIT_NO_TYPE, 0, 0, block, {0, 0, 0, 0}};
    return t;
}

#endif
