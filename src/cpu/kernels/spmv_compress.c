/* Shorter forms of packed values, which lose nothing: summaries of constant pieces, and floats.
 *
 * Compiled per: type. */
#include <float.h>
#include <string.h>

#include "cpu/kernels/scalar.h"
#include "cpu/kernels/spmv_packed.h"

enum { PIECE = DIAGONAL_LINES * LINE_BYTES / sizeof(scalar), CHUNK = 512 };

static inline bool is_absent(scalar v)
{
    return real_part(v) == 0 && signbit(real_part(v));
}

static summary summary_of(const scalar *piece)
{
    summary s = {0, ZERO};
    for (int r = 0; r < PIECE; r++) {
        if (is_absent(piece[r]))
            continue;
        if (s.lanes &&
            (real_part(piece[r]) != real_part(s.value) || imag_part(piece[r]) != imag_part(s.value)))
            return (summary){0, ZERO};
        s.value = piece[r];
        s.lanes |= (uint64_t)(IS_COMPLEX ? 3 : 1) << r * REALS_PER_SCALAR;
    }
    return s;
}

static int64_t summarize(const packed *p, const window *w)
{
    const scalar *values = (const scalar *)p->values + w->first_value;
    summary *summaries = p->summaries;
    int64_t count = 0;
    for (int64_t n = w->first_piece; n < w[1].first_piece; n++, values += PIECE) {
        const summary s = summary_of(values);
        count += s.lanes != 0;
        if (summaries)
            summaries[n] = s;
    }
    return count;
}

/* Whether the double with these bits is not a zero or a normal float. A thread may be set to read subnormal
 * floats as zero. */
static inline uint32_t is_unlike_float(uint64_t bits)
{
    const uint32_t high = (uint32_t)(bits >> 32) & INT32_MAX, low = (uint32_t)bits;
    const uint32_t exponent = (high >> (DBL_MANT_DIG - 33)) - (DBL_MAX_EXP - 2 + FLT_MIN_EXP);
    return low << (32 - DBL_MANT_DIG + FLT_MANT_DIG) |
           ((high | low) != 0 && exponent > FLT_MAX_EXP - FLT_MIN_EXP);
}

static bool are_floats(const double *values, int64_t count)
{
    uint32_t unlike = 0;
    for (int64_t first = 0; first < count && !unlike; first += CHUNK)
        for (int64_t k = first, end = min_of(first + CHUNK, count); k < end; k++) {
            uint64_t bits;
            memcpy(&bits, values + k, sizeof bits);
            unlike |= is_unlike_float(bits);
        }
    return !unlike;
}

static void write_as_floats(double *values, int64_t count)
{
    float floats[CHUNK];
    for (int64_t first = 0; first < count; first += CHUNK) {
        const int64_t length = min_of(CHUNK, count - first);
        for (int64_t k = 0; k < length; k++)
            floats[k] = (float)values[first + k];
        memcpy((float *)values + first, floats, length * sizeof *floats);
    }
}

static bool narrow(const packed *p, int64_t number)
{
    const int64_t first = p->windows[p->panels[number].first_window].first_value,
                  count =
                      (p->windows[p->panels[number + 1].first_window].first_value - first) * REALS_PER_SCALAR,
                  far_count = (far_before(p, number + 1) - far_before(p, number)) * REALS_PER_SCALAR;
    double *values = (double *)p->values + first * REALS_PER_SCALAR;
    double *far = far_count ? (double *)p->far_values + far_before(p, number) * REALS_PER_SCALAR : NULL;
    if (!are_floats(far, far_count) || !are_floats(values, count))
        return false;
    write_as_floats(values, count);
    write_as_floats(far, far_count);
    return true;
}

KERNEL_TABLE(spmv_compress_kernels) = {summarize, narrow};
