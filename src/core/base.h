/* What every file of the library uses: failure, element types and integer helpers. */
#ifndef CORE_BASE_H
#define CORE_BASE_H

#include <inttypes.h>
#include <stdbool.h>

#include "plait/status.h"
#include "plait/view.h"

/* Sets the thread's message. The operation's name is put in front when the call ends. */
__attribute__((format(printf, 1, 2), cold)) void set_message(const char *format, ...);

/* Evaluates to `status`. A macro, so that compilers and analysers see which. */
#define fail(status, ...) (set_message(__VA_ARGS__), (status))

/* Returns from the calling function on failure. Use it only where nothing needs cleaning up. */
#define TRY(call)                         \
    do {                                  \
        const plait_status try_ = (call); \
        if (try_ != PLAIT_OK)             \
            return try_;                  \
    } while (0)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Whether PLAIT_CHECK=1 was set when the library was loaded. */
bool checks_enabled(void);

/* Zeroed host memory for small structures, released with free(). `pointer` is the address of a pointer. */
plait_status host_alloc(void *pointer, size_t bytes);

const char *type_name(plait_type type);

static inline bool is_floating(plait_type type)
{
    return type >= PLAIT_FLOAT && type <= PLAIT_COMPLEX_DOUBLE;
}

static inline bool is_complex(plait_type type)
{
    return type == PLAIT_COMPLEX_FLOAT || type == PLAIT_COMPLEX_DOUBLE;
}

static inline bool is_integer(plait_type type)
{
    return type == PLAIT_INT32 || type == PLAIT_INT64;
}

static inline plait_type real_type_of(plait_type type)
{
    return is_complex(type) ? (plait_type)(type - 2) : type;
}

static inline int64_t size_of(plait_type type)
{
    return (int64_t)plait_type_size(type);
}

static inline int64_t elements_in(int64_t bytes, plait_type type)
{
    return size_of(type) ? bytes / size_of(type) : 0;
}

/* Indices are `wide` when they have 64 bits. */
static inline int64_t index_size(bool wide)
{
    return wide ? 8 : 4;
}

static inline int64_t index_at(const void *array, bool wide, int64_t i)
{
    return wide ? ((const int64_t *)array)[i] : ((const int32_t *)array)[i];
}

static inline int64_t min_of(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_of(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t n, int64_t step)
{
    return (n + step - 1) / step;
}

static inline int64_t round_up(int64_t n, int64_t step)
{
    return divide_up(n, step) * step;
}

typedef struct range {
    int64_t begin, end;
} range;

/* The part-th of `parts` nearly equal pieces of [0, n). */
static inline range share_of(int64_t n, int64_t part, int64_t parts)
{
    const int64_t each = n / parts, extra = n % parts, begin = part * each + min_of(part, extra);
    return (range){begin, begin + each + (part < extra)};
}

/* An input scalar, checked and rounded to the operation's precision. On the CPU it is always a value. */
typedef struct factor {
    double re, im;
    const void *place; /* Non-null if it lies on a GPU: only a kernel can then tell whether it is zero. */
    bool place_is_real;
} factor;

static inline factor real_factor(double value)
{
    return (factor){.re = value};
}

/* Whether the host knows the factor to be this number. */
static inline bool is_known(factor f, double value)
{
    return !f.place && f.re == value && f.im == 0;
}

/* A checked view with unit or any other stride. `data` is element 0. */
typedef struct vector {
    void *data;
    int64_t length, stride;
    bool conjugated;
} vector;

#endif
