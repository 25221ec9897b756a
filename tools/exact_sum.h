/* A sum of doubles with no rounding until its end, kept as one long fixed-point number. */
#ifndef TOOLS_EXACT_SUM_H
#define TOOLS_EXACT_SUM_H

#include <stdint.h>

enum { SUM_DIGITS = 70 }; /* Of 32 bits: every bit of every double, and room for carries. */

typedef struct exact_sum {
    int64_t digits[SUM_DIGITS]; /* From the lowest. */
    int64_t terms;
    double non_finite;
} exact_sum;

void add_exactly(exact_sum *sum, double term);
double rounded_sum(exact_sum sum);

#endif
