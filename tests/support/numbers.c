/* Element types and random numbers. */
#include <float.h>
#include <string.h>

#include "support/harness.h"

const plait_type all_types[4] = {PLAIT_FLOAT, PLAIT_DOUBLE, PLAIT_COMPLEX_FLOAT, PLAIT_COMPLEX_DOUBLE};

bool type_is_complex(plait_type type)
{
    return type == PLAIT_COMPLEX_FLOAT || type == PLAIT_COMPLEX_DOUBLE;
}

plait_type type_real_part(plait_type type)
{
    return type == PLAIT_COMPLEX_FLOAT ? PLAIT_FLOAT : type == PLAIT_COMPLEX_DOUBLE ? PLAIT_DOUBLE : type;
}

double type_epsilon(plait_type type)
{
    return type_real_part(type) == PLAIT_FLOAT ? FLT_EPSILON : DBL_EPSILON;
}

char type_letter(plait_type type)
{
    return "?sdcz"[type <= PLAIT_COMPLEX_DOUBLE ? type : 0];
}

number number_of(double re, double im)
{
    const double parts[2] = {re, im};
    number z;
    memcpy(&z, parts, sizeof z);
    return z;
}

number load_element(const void *array, plait_type type, int64_t i)
{
    const float *singles = array;
    const double *doubles = array;
    switch (type) {
    case PLAIT_FLOAT:
        return singles[i];
    case PLAIT_DOUBLE:
        return doubles[i];
    case PLAIT_COMPLEX_FLOAT:
        return number_of(singles[2 * i], singles[2 * i + 1]);
    case PLAIT_COMPLEX_DOUBLE:
        return number_of(doubles[2 * i], doubles[2 * i + 1]);
    case PLAIT_INT32:
        return ((const int32_t *)array)[i];
    default:
        return (double)((const int64_t *)array)[i];
    }
}

void store_element(void *array, plait_type type, int64_t i, number z)
{
    if (type_is_complex(type)) {
        store_element(array, type_real_part(type), 2 * i, creal(z));
        store_element(array, type_real_part(type), 2 * i + 1, cimag(z));
    } else if (type == PLAIT_FLOAT) {
        ((float *)array)[i] = (float)creal(z);
    } else if (type == PLAIT_DOUBLE) {
        ((double *)array)[i] = creal(z);
    } else if (type == PLAIT_INT32) {
        ((int32_t *)array)[i] = (int32_t)creal(z);
    } else {
        ((int64_t *)array)[i] = (int64_t)creal(z);
    }
}

number rounded_to(plait_type type, number z)
{
    const bool single = type_real_part(type) == PLAIT_FLOAT;
    const double im = type_is_complex(type) ? cimag(z) : 0;
    const volatile float parts[] = {(float)creal(z), (float)im}; /* GCC 12 may drop plain roundings. */
    return single ? number_of(parts[0], parts[1]) : number_of(creal(z), im);
}

static _Thread_local uint64_t random_state;

void seed_random(uint64_t seed)
{
    random_state = seed * 0xd1342543de82ef95U;
}

/* SplitMix64. */
static uint64_t random_bits(void)
{
    uint64_t z = random_state += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return z ^ z >> 31;
}

int64_t random_below(int64_t n)
{
    return n > 0 ? (int64_t)(random_bits() % (uint64_t)n) : 0;
}

number random_number(plait_type type)
{
    const double re = (double)(int64_t)random_bits() * 0x1p-63, im = (double)(int64_t)random_bits() * 0x1p-63;
    return rounded_to(type, number_of(re, im));
}

plait_scalar scalar_at(plait_location location, plait_type type, number z)
{
    z = rounded_to(type, z);
    if (location == PLAIT_BY_VALUE)
        return plait_complex(creal(z), cimag(z));
    void *host = host_array(1, plait_type_size(type));
    store_element(host, type, 0, z);
    return plait_place(location == PLAIT_ON_HOST ? host : device_copy(host, 1, plait_type_size(type)), type,
                       location);
}

number random_factor(plait_type type)
{
    const int64_t kind = random_below(8);
    return kind < 3 ? (double)(kind > 0) : random_number(kind == 3 ? type_real_part(type) : type);
}

plait_scalar scalar_anywhere(plait_type type, number z)
{
    const bool as_real = random_below(2) && cimag(z) == 0;
    return scalar_at((plait_location)random_below(3), as_real ? type_real_part(type) : type, z);
}

plait_scalar result_place(plait_location location, plait_type type)
{
    const size_t size = plait_type_size(type);
    void *host = memset(host_array(1, size), 0xfe, size);
    return plait_place(location == PLAIT_ON_HOST ? host : device_copy(host, 1, size), type, location);
}

number result_in(plait_scalar place)
{
    const bool on_host = place.location == PLAIT_ON_HOST;
    return load_element(on_host ? place.place : host_copy(place.place, 1, plait_type_size(place.type)),
                        place.type, 0);
}
