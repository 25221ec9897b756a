/* How a dense kernel reads or writes a matrix. The host includes this too. */
#ifndef LEVEL3_LAYOUT_H
#define LEVEL3_LAYOUT_H

typedef struct dense_layout {
    int64_t down, across; /* From one row, and one column, to the next. */
    int32_t side;         /* 1 for a lower triangle, -1 for an upper one, else 0. */
    int32_t conjugated, hermitian, unit;
} dense_layout;

#endif
