/* The steps of making a form and its values, which each backend provides. Counts are positive. */
#ifndef OPS_FORM_STEPS_H
#define OPS_FORM_STEPS_H

#include "ops/form.h"
#include "ops/indices.h"

#include "core/view_rules.h"

/* Packed 64-bit offsets for rows with separate ends, and their last. It waits. */
plait_status cpu_pack_rows(plait_queue *q, const plait_storage *s, int64_t *packed, int64_t *total);
plait_status gpu_pack_rows(plait_queue *q, const plait_storage *s, int64_t *packed, int64_t *total);

typedef struct entry_list {
    list_shape shape;
    list_arrays arrays;
    bool wide;
    bool in_order; /* Whether the columns of each row ascend already. */
} entry_list;

plait_status cpu_list_entries(plait_queue *q, const entry_list *l);
plait_status gpu_list_entries(plait_queue *q, const entry_list *l);

/* Sorts the slots stably by row and column. There are rows + 2 offsets. It may overwrite the list's rows and
 * columns. */
plait_status cpu_sort_entries(plait_queue *q, const entry_list *l, void *offsets, void *columns, void *order);
plait_status gpu_sort_entries(plait_queue *q, const entry_list *l, void *offsets, void *columns, void *order);

/* Merges the neighbours in a row whose columns are equal. */
typedef struct merging {
    csr from;
    int64_t merged; /* The entries left. */
    void *numbers;  /* Workspace in which counting tells filling what it found. */
    void *offsets, *columns, *runs;
} merging;

/* Sets `merged` and `numbers`. It waits. */
plait_status cpu_count_merged(plait_queue *q, merging *m);
plait_status gpu_count_merged(plait_queue *q, merging *m);
plait_status cpu_merge_entries(plait_queue *q, const merging *m);
plait_status gpu_merge_entries(plait_queue *q, const merging *m);

/* A triangle or the diagonal of sorted rows, where each row keeps one stretch of its entries. */
typedef struct cutting {
    csr from;
    view_rules view;
    void *firsts; /* Where each row's stretch starts. */
    int64_t entries;
    void *offsets, *columns, *sources;
    uint8_t *takes; /* Null without a unit diagonal. */
} cutting;

/* Sets `entries`, and fills `firsts` and `offsets`. It waits. */
plait_status cpu_count_cut(plait_queue *q, cutting *c);
plait_status gpu_count_cut(plait_queue *q, cutting *c);
plait_status cpu_cut_entries(plait_queue *q, const cutting *c);
plait_status gpu_cut_entries(plait_queue *q, const cutting *c);

/* The blocks that hold the entries of sorted rows, and each entry's place among their values. */
typedef struct blocking {
    csr from;
    int64_t side;
    bool by_column;
    int64_t blocks;
    void *notes; /* Workspace in which counting tells placing what it found. */
    void *offsets, *columns;
    index_array places;
} blocking;

/* Sets `blocks` and `notes`, and may fill `offsets`. It waits. */
plait_status cpu_count_blocks(plait_queue *q, blocking *b);
plait_status gpu_count_blocks(plait_queue *q, blocking *b);
plait_status cpu_place_entries(plait_queue *q, const blocking *b);
plait_status gpu_place_entries(plait_queue *q, const blocking *b);

/* A form's recipe, followed. Without runs, `from` may be `to` if there are no sources either. */
typedef struct gathering {
    plait_type type;
    bool wide, conjugated;
    int64_t count;
    const void *runs, *sources;
    const uint8_t *takes;
    const void *from;
    void *to;
} gathering;

plait_status cpu_gather(plait_queue *q, const gathering *g);
plait_status gpu_gather(plait_queue *q, const gathering *g);

/* Lists the entries of the request's view in workspace; `l` has no arrays if there are no slots. `sorted`
 * says that the stored rows are. */
plait_status list_view(plait_queue *q, const form_request *request, bool sorted, entry_list *l);

view_rules rules_of(operand a);

/* Slots that the operand's list has, unless its rows overlap. */
int64_t most_slots(operand a);

#endif
