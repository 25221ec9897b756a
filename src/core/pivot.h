/* What an incomplete factorization does with a pivot, for the kernels of every device. It follows
 * core/arithmetic.h. */
#ifndef CORE_PIVOT_H
#define CORE_PIVOT_H

typedef struct pivot_rule {
    real scale; /* Of the diagonal as given. */
    real tolerance;
    scalar replacement; /* Zero for none. */
} pivot_rule;

/* |a| <= limit, with no square that could overflow. */
static inline bool is_within(scalar a, real limit)
{
    const real re = real_abs(real_part(a)), im = real_abs(imag_part(a));
    if (!(re <= limit && im <= limit))
        return false;
    return im == 0 || (re / limit) * (re / limit) + (im / limit) * (im / limit) <= 1;
}

/* The diagonal element of U, or under `cholesky` of L, for this pivot. It sets *broken on a breakdown. */
static inline scalar diagonal_for(const pivot_rule *rule, bool cholesky, scalar pivot, bool *broken)
{
    if (!is_zero(rule->replacement) &&
        (cholesky ? real_part(pivot) <= rule->tolerance : is_within(pivot, rule->tolerance)))
        pivot = rule->replacement;
    *broken = cholesky ? !(real_part(pivot) > 0) : is_zero(pivot);
    return cholesky ? make_scalar(real_sqrt(real_part(pivot)), 0) : pivot;
}

#endif
