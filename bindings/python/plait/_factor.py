"""Incomplete factorizations, as preconditioners."""

from typing import TYPE_CHECKING, Any

from . import _core
from ._matrix import Sparse

if TYPE_CHECKING:
    import numpy as np


class Factorization:
    """L U, from plait.ilu0 or plait.ic0. As an operator it is the inverse, which is what `M=` expects.

    It is of the values that the matrix had when it was made.
    """

    __module__ = "plait"
    __slots__ = ("_lower", "_unit_lower", "_upper")

    def __init__(self, lower: Sparse, upper: Sparse, unit_lower: bool) -> None:
        self._lower = lower.optimize(solve="lower")
        self._upper = upper.optimize(solve="upper")
        self._unit_lower = unit_lower

    def __reduce__(self) -> tuple[Any, ...]:
        return Factorization, (self._lower, self._upper, self._unit_lower)

    @property
    def shape(self) -> tuple[int, int]:
        return self._lower.shape

    @property
    def dtype(self) -> "np.dtype[Any]":
        return self._lower.dtype

    @property
    def L(self) -> Sparse:
        """A copy of the lower triangular factor."""
        return _core.triangle_of(self._lower, True, self._unit_lower)

    @property
    def U(self) -> Sparse:
        """A copy of the upper triangular factor."""
        return _core.triangle_of(self._upper, False, False)

    def solve(self, b: Any, *, out: Any = None) -> Any:
        """The x that solves L U x = b, for a vector or a matrix b. out may be b itself."""
        return _core.solve_factors(self._lower, self._upper, b, self._unit_lower, False, out)

    def rmatvec(self, b: Any) -> Any:
        """The x that solves (L U).H x = b."""
        return _core.solve_factors(self._lower, self._upper, b, self._unit_lower, True)

    __matmul__ = matvec = matmat = solve
    rmatmat = rmatvec


def ilu0(a: Any, *, shift: float = 0) -> Factorization:
    """ILU(0) of a + shift diag(a): L U equals it on its pattern. A zero pivot raises LinAlgError."""
    both = _core.factorize(a, False, shift)
    return Factorization(both, both, unit_lower=True)


def ic0(a: Any, *, shift: float = 0) -> Factorization:
    """IC(0), with U = L.H, of the Hermitian matrix whose lower triangle is that of a + shift diag(a).

    A pivot that is not positive raises LinAlgError. A small positive shift often avoids that.
    """
    lower = _core.factorize(a, True, shift)
    return Factorization(lower, lower.H, unit_lower=False)
