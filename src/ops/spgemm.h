/* Products and sums of sparse matrices, checked and normalised. */
#ifndef OPS_SPGEMM_H
#define OPS_SPGEMM_H

#include "ops/indices.h"

/* alpha a b + beta d, or for a sum alpha a + beta d. The matrices have one index width, and are sorted,
 * except for a product's a on the CPU, and a sum's on a GPU, which checks them as it counts. One without
 * entries is absent and has no arrays; a product's a and b have entries. A stage that computes values finds
 * them in every matrix that is present, and no factor known to be zero. */
typedef struct terms {
    plait_type type;
    bool wide;
    int64_t rows, cols;
    factor alpha, beta;
    csr a, b, d;
    plait_sparse *a_plans; /* Where facts about the lengths of a's sorted rows may be kept, */
    uint32_t a_key;        /* and under which key. */
    uint64_t structure;    /* The key of plans that depend on the structure of all three. */
} terms;

/* The CSR arrays of a result. */
typedef struct sparse_result {
    index_array offsets, columns;
    void *values;
    int64_t entries;
    bool pattern_only;
    bool needs_sorting;   /* Set if a GPU's sum gave up, since an operand is not in order. */
    plait_sparse *matrix; /* The handle on them, if the caller has one. */
} sparse_result;

typedef enum result_stage {
    STAGE_COUNT,   /* Sets `entries` and, if they are there and can hold it, the offsets. */
    STAGE_FILL,    /* Checks the offsets, and writes columns and values. */
    STAGE_VALUES,  /* Writes the values of any sorted pattern that has entries. */
    STAGE_ANALYSE, /* Prepares a product's STAGE_VALUES. */
    STAGE_WHOLE /* Given room for offsets: counts, allocates and fills. The caller frees, even on failure. */
} result_stage;

plait_status cpu_spgemm(plait_queue *q, result_stage s, const terms *t, sparse_result *c);
plait_status gpu_spgemm(plait_queue *q, result_stage s, const terms *t, sparse_result *c);
plait_status cpu_spadd(plait_queue *q, result_stage s, const terms *t, sparse_result *c);
plait_status gpu_spadd(plait_queue *q, result_stage s, const terms *t, sparse_result *c);

/* c = alpha a b + beta c, within c's triangle if it has one. There is no d, and a and b may be absent. */
plait_status cpu_spgemm_dense(plait_queue *q, const terms *t, const plait_view *c);
plait_status gpu_spgemm_dense(plait_queue *q, const terms *t, const plait_view *c);

static inline bool offsets_hold(const sparse_result *c, int64_t entries)
{
    return c->offsets.wide || entries <= INT32_MAX - c->offsets.base;
}

/* Sets c's entries, and refuses a count that its offsets cannot hold. */
plait_status set_entries(sparse_result *c, int64_t entries);

/* Allocates c's columns and, unless it is a pattern, its values. */
plait_status allocate_entries(plait_queue *q, sparse_result *c, plait_type type, int64_t entries);

/* The failure of STAGE_FILL when the offsets are not those of STAGE_COUNT. */
plait_status wrong_offsets(void);

/* The scalar terms of a product, if all rows of b were equally long. */
int64_t guess_products(const terms *t);

/* The bytes of workspace that a stage may take. */
static inline int64_t workspace_budget(const plait_queue *q)
{
    return max_of(q->workspace_limit, 256 << 10);
}

#endif
