/* What the host learns about a triangle's levels. */
#ifndef LEVELS_SURVEY_H
#define LEVELS_SURVEY_H

enum { SURVEYED_ROWS = 256, SURVEYED_CUTS = 9, LONGEST_SURVEYED = 1 << 22 };

/* Sums are over a sample of SURVEYED_ROWS rows, and no term exceeds LONGEST_SURVEYED. */
typedef struct survey {
    int32_t deepest, longest; /* The last level, and the most entries in a row, up to INT32_MAX. */
    int32_t lengths;
    /* With the rows cut into 1 << c windows: differences in level between two rows of one window. */
    int32_t gaps[SURVEYED_CUTS];
} survey;

#endif
