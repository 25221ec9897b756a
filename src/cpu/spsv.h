/* Triangular solves on the CPU: their schedule and their kernels.
 *
 * Every method works in place on `cells`, one for each row. A cell is a scalar, or a panel: a cache line of
 * right sides. It starts as the row of alpha b and ends as that of x. */
#ifndef CPU_SPSV_H
#define CPU_SPSV_H

#include "ops/spsv.h"

enum {
    PANEL_BYTES = 64,
    LARGE_ENTRIES = 1 << 20 /* With this many, a triangle outgrows the caches and is prefetched. */
};

/* A lone row's strict triangle is first some spans, each of `span_width` entries in neighbouring columns,
 * and then single entries. The last of those names the element of x that is solved latest.
 *
 * A bundle is up to a vector of neighbouring rows, one to a lane. Each of its singles is one column and a
 * value for each row. After them come, row by row, the entries by which its rows wait for each other. */
typedef enum run_kind {
    MOST_SHORT = 3, /* Up to here, a kind is the number of singles, and there are no spans. */
    LONG_ROWS,
    CHAINED_ROWS, /* Each row's last single names the row of the slot before. */
    MIXED_ROWS,   /* Each row has only singles, which its width counts, and the run says none. */
    RAGGED_ROWS,  /* The same, but they fit a vector, and so take no branches. */
    NODES,        /* Bundles whose rows have the same columns, and wait for all of their earlier rows. */
    LINES,        /* Bundles whose columns move along with their rows, as on a line of a grid. */
    CHAINED_LINES /* The same, and each row waits for the row next to it too. */
} run_kind;

/* Rows of the schedule, one after another, that have one shape. */
typedef struct row_run {
    uint32_t singles;
    union {
        uint16_t spans;  /* Of a lone row. */
        uint16_t height; /* Of a bundle. */
    };
    uint8_t rows, kind;
} row_run;

static inline bool has_widths(row_run run)
{
    return run.kind == MIXED_ROWS || run.kind == RAGGED_ROWS;
}

enum {
    MAX_WINDOW = 1 << 16,
    MOST_LANES = 4,
    MOST_MIXED = 20, /* The singles of a mixed row. */
    LOOKAHEAD = 64 /* Kernels read up to this far past a row among the columns, sources and values, which end
                      in zeros. */
};

/* The work of a window between two synchronisations: its remaining rows up to time `until`. The other fields
 * are where it starts in the schedule's arrays, and the next stage's are where it ends. */
typedef struct stage {
    int64_t run, slot, entry, column, width, until;
} stage;

/* Neighbouring rows, which one thread solves. */
typedef struct window {
    range rows, stages;
} window;

/* The rows of a triangle in a faster order, with no values. A row's place in that order is its slot. */
typedef struct schedule {
    plan plan;
    int64_t rows, entries, window_count;
    int threads;      /* The most that are worth starting. */
    bool is_large;    /* Too large for the caches. */
    bool has_bundles; /* For most of its rows. */
    int step;         /* From a row of a bundle to the next. */
    int span_width;
    window *windows;
    stage *stages;
    row_run *runs;
    int32_t *slot_rows;
    int32_t *columns; /* Of each single entry, and where each span starts. */
    uint8_t *widths;  /* Of each mixed or ragged row. */

    /* Positions among the stored values: of each entry, and of the terms of each pivot. */
    bool wide_positions;
    bool has_rows_in_runs; /* Those of a bundle's row follow each other by `step`. */
    void *sources, *pivot_sources;
    void *pivot_starts; /* Null if every pivot has exactly one term. */
} schedule;

/* Its context is an operand with fewer than 2^31 rows. */
extern const plan_kind schedule_kind;

/* Instruction sets differ in the spans and bundles that they can take. */
static inline uint64_t schedule_key(const plait_queue *q, operand a)
{
    return solve_key(a) | (uint64_t)q->isa << 16;
}

/* The values in the order of a schedule. */
typedef struct scheduled_values {
    plan plan;
    const schedule *schedule;
    void *values, *reciprocals;
    bool has_safe_reciprocals;
} scheduled_values;

/* Row i's cell starts at scalar i * pitch. Scalar cells have a pitch of 1. */
typedef struct cells {
    void *data;
    int64_t pitch;
    bool are_panels;
} cells;

/* What the kernels need to know of a solve. They read the copy if there is one, else the stored values. */
typedef struct substitution {
    cells cells;
    bool unit;
    side side; /* Of `stored`. */
    csr stored;
    const schedule *schedule;
    const scheduled_values *copy;
} substitution;

/* Kernels that read compressed rows where they lie. */
typedef struct spsv_rows_kernels {
    /* Solves the given rows, once all that they wait for are solved. */
    void (*by_rows)(const substitution *s, range rows);
    /* Solves with the transposed matrix, whose columns the stored rows are. It is no diagonal. */
    void (*by_columns)(const substitution *s);
    int64_t (*first_zero_pivot)(const csr *a);
} spsv_rows_kernels;

/* Kernels for one kind of cell. */
typedef struct spsv_cell_kernels {
    /* cells = alpha b for these rows, then conjugated if asked. Panels are padded with zeros. */
    void (*load)(const cells *to, factor alpha, const plait_view *b, bool conjugate, range rows);
    void (*store)(const plait_view *x, const cells *from, bool conjugate, range rows);
    void (*solve_stage)(const substitution *s, const stage *part);
} spsv_cell_kernels;

typedef spsv_cell_kernels spsv_panel_kernels;

typedef struct spsv_scalar_kernels {
    spsv_cell_kernels cells;
    int lanes; /* A span, a bundle or a ragged row fits a vector of this many, all of which are loaded. */
    /* Copies the values of one window, and returns whether its pivots have safe reciprocals. */
    bool (*copy_values)(const scheduled_values *copy, const void *stored, const window *w);
} spsv_scalar_kernels;

const spsv_scalar_kernels *scalar_kernels_for(const plait_queue *q, plait_type type);

#endif
