/* Atomics for one type, VALUE, in one address space, SPACE. dialect_access.h includes this once for each. */

OVERLOADED VALUE fetch_swap_of(SPACE VALUE *p, VALUE v)
{
    return FROM_BITS(ATOMIC_SWAP((SPACE BITS *)p, TO_BITS(v)));
}

OVERLOADED VALUE compare_swap_of(SPACE VALUE *p, VALUE expected, VALUE v)
{
    return FROM_BITS(ATOMIC_COMPARE_SWAP((SPACE BITS *)p, TO_BITS(expected), TO_BITS(v)));
}

#ifdef VALUE_IS_REAL
OVERLOADED real fetch_add_of(SPACE real *p, real v)
{
#ifdef ATOMIC_ADD_REAL
    return ATOMIC_ADD_REAL(p, v);
#else
    BITS seen = *(volatile SPACE BITS *)p, expected;
    do {
        expected = seen;
        seen = ATOMIC_COMPARE_SWAP((SPACE BITS *)p, expected, TO_BITS(FROM_BITS(expected) + v));
    } while (seen != expected);
    return FROM_BITS(seen);
#endif
}

OVERLOADED void accumulate(SPACE scalar *p, scalar v)
{
    fetch_add_of((SPACE real *)p, real_part(v));
    if (IS_COMPLEX)
        fetch_add_of((SPACE real *)p + 1, imag_part(v));
}
#else
OVERLOADED VALUE fetch_add_of(SPACE VALUE *p, VALUE v)
{
    return (VALUE)ATOMIC_ADD((SPACE BITS *)p, (BITS)v);
}

OVERLOADED VALUE fetch_or_of(SPACE VALUE *p, VALUE v)
{
    return (VALUE)ATOMIC_OR((SPACE BITS *)p, (BITS)v);
}

OVERLOADED VALUE fetch_and_of(SPACE VALUE *p, VALUE v)
{
    return (VALUE)ATOMIC_AND((SPACE BITS *)p, (BITS)v);
}

OVERLOADED VALUE fetch_min_of(SPACE VALUE *p, VALUE v)
{
    return ATOMIC_MIN(p, v);
}

OVERLOADED VALUE fetch_max_of(SPACE VALUE *p, VALUE v)
{
    return ATOMIC_MAX(p, v);
}
#endif

#undef SPACE
