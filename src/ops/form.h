/* Forms: the one place where any format, index width and view becomes plain CSR.
 *
 * A form is the structure of an operand as viewed (transposed, cut, mirrored, unit diagonal added), with base
 * 0, sorted rows and no duplicates, and a recipe for its values. It holds no values, so it is never stale. An
 * operation is right for every input by calling plain_csr, and adds paths that read the stored arrays in
 * place where those pay. */
#ifndef OPS_FORM_H
#define OPS_FORM_H

#include "core/matrix.h"
#include "core/takes.h"

/* Entry k is the sum over t from runs[k] to runs[k + 1] of take(takes[t], stored values[sources[t]]), in that
 * order. All indices have the pattern's width. */
typedef struct form {
    plan plan;
    csr pattern;          /* Its values are null. */
    const void *runs;     /* Null if there were no duplicates: then t is k. */
    const void *sources;  /* Null if sources[t] is t. */
    const uint8_t *takes; /* Null if all are TAKE_VALUE. */
    int64_t value_count;  /* The pattern's entries, times the area of a block. */
    /* With blocks, the pattern counts blocks, and the recipe gives `placed` values that go to these places.
     */
    int64_t placed;
    const void *places;
    bool wide_places;
} form;

enum {
    NEED_SORTED = 1 << 0,  /* And free of duplicates. */
    NEED_WIDE = 1 << 1,    /* 64-bit indices even where 32 would do. */
    NEED_PATTERN = 1 << 2, /* Values are not wanted. */
};

/* The flags that change which entries a view has. */
enum { SHAPING = PLAIT_TRANSPOSED | PLAIT_DIAGONAL | PLAIT_UNIT | MIRRORED };

/* Whether the operand's form, and its plain CSR, have 64-bit indices without NEED_WIDE. */
bool needs_wide(operand a);

/* The operand's form, made on first use and kept on the matrix. Conjugation is not part of it. Of `needs`,
 * only NEED_WIDE counts. */
plait_status find_form(plait_queue *q, operand a, unsigned needs, const form **f);

/* The other forms, which conversions need. */
typedef struct form_request {
    operand a;
    int64_t block;
    bool blocks_by_column;
    bool keeps_duplicates; /* Only without blocks. */
    bool wide;             /* As NEED_WIDE. */
} form_request;

/* The form that the matrix keeps for the request: made on first use, or null if it has none yet. */
plait_status keep_form(plait_queue *q, const form_request *request, const form **f);
const form *kept_form(const form_request *request);

/* A form for one use, to be freed with discard_plan. */
plait_status make_form(plait_queue *q, const form_request *request, form **f);

/* Writes the values of the operand, conjugated if it is, in the order of its form. */
plait_status gather_values(plait_queue *q, operand a, const form *f, void *values);

/* The values that the recipe gives: the stored array where that serves, else workspace. */
plait_status unblocked_values(plait_queue *q, operand a, const form *f, const void **values);

/* The operand as a general CSR matrix, with every flag applied: the stored arrays where those serve, else its
 * form with values gathered into workspace. */
plait_status plain_csr(plait_queue *q, operand a, unsigned needs, csr *out);

#endif
