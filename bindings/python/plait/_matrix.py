"""The class of sparse matrices."""

from collections.abc import Callable
from numbers import Number
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from . import _core
from ._libraries import derives_from

if TYPE_CHECKING:
    import numpy as np

Format = Literal["csr", "csc", "coo", "bsr"]


class Layout(NamedTuple):
    """What a matrix stores, whatever the view of it."""

    format: Format
    value_type: str
    index_type: str
    block: int
    first_length: int
    entries: int
    is_sorted: bool
    is_view: bool


def _numpy() -> Any:
    import numpy

    return numpy


def dtype_name(dtype: Any) -> str:
    """The name of a dtype of NumPy's, CuPy's or PyTorch's."""
    if derives_from(type(dtype), "torch", "dtype"):
        return str(dtype).removeprefix("torch.")
    return str(_numpy().dtype(dtype).name)


class Sparse(_core.Matrix):
    """A sparse matrix on one device, from plait.sparse, plait.from_arrays or plait.read.

    Its pattern never changes. Threads may share it: each call sees all of one set_values or none of it.
    """

    __module__ = "plait"
    __slots__ = ("__weakref__",)
    __array_ufunc__ = None  # NumPy and CuPy then leave `x @ a` to this class.
    ndim = 2

    @property
    def dtype(self) -> "np.dtype[Any]":
        """float32, float64, complex64 or complex128."""
        return cast("np.dtype[Any]", _numpy().dtype(Layout(*self._layout).value_type))

    @property
    def format(self) -> Format:
        """The format of the stored arrays, which views share."""
        return Layout(*self._layout).format

    def __repr__(self) -> str:
        (rows, columns), (format, dtype, *_) = self.shape, self._layout
        return f"<plait.Sparse {rows} x {columns}, {self.nnz} {dtype} in {format} on {self.device}>"

    # Views, which share the matrix's values.

    @property
    def T(self) -> "Sparse":
        """The transpose, as a view."""
        return Sparse(self, transposed=True)

    @property
    def H(self) -> "Sparse":
        """The conjugate transpose, as a view."""
        return Sparse(self, transposed=True, conjugated=True)

    def conj(self) -> "Sparse":
        """The conjugate, as a view."""
        return Sparse(self, conjugated=True)

    # Arithmetic. The operator @ is the extension's.

    def __add__(self, other: Any) -> Any:
        return _core.add(self, other) if _core.is_operand(other) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        if isinstance(other, int) and other == 0:  # Where sum() starts.
            return self.copy()
        return _core.add(other, self) if _core.is_operand(other) else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return _core.add(self, other, beta=-1) if _core.is_operand(other) else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return _core.add(other, self, beta=-1) if _core.is_operand(other) else NotImplemented

    def __neg__(self) -> "Sparse":
        return _core.convert(self, alpha=-1)

    def __mul__(self, alpha: complex) -> "Sparse":
        return _core.convert(self, alpha=alpha) if isinstance(alpha, Number) else NotImplemented

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex) -> "Sparse":
        return _core.convert(self, d=divisor) if isinstance(divisor, Number) else NotImplemented

    # What SciPy's and CuPy's iterative solvers ask of an operator.

    def matvec(self, x: Any) -> Any:
        """self @ x."""
        return _core.matmul(self, x)

    def rmatvec(self, x: Any) -> Any:
        """self.H @ x."""
        return _core.matmul(self.H, x)

    dot = matmat = matvec
    rmatmat = rmatvec

    # Copies

    def to(self, device: object) -> "Sparse":
        """The matrix on "cpu", "cuda[:N]" or "hip[:N]": itself if it is there, else a copy."""
        return self if self.device in (str(device), f"{device}:0") else _core.copy_to(self, str(device))

    def copy(self) -> "Sparse":
        """A copy that shares nothing. That of a view is sorted, and is no view."""
        return _core.convert(self) if Layout(*self._layout).is_view else _core.copy_to(self, self.device)

    def astype(self, dtype: Any) -> "Sparse":
        """A sorted copy in another floating type."""
        return _core.convert(self, dtype=dtype_name(dtype))

    def asformat(self, format: Format, block: int | None = None) -> "Sparse":
        """A sorted copy in another format, with duplicates summed. BSR takes the side of its blocks."""
        return _core.convert(self, format=format, block=block)

    def __copy__(self) -> "Sparse":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Sparse":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        layout, arrays = self.to("cpu")._arrays(_numpy().empty)
        return _unpickle, (layout.format, *arrays, self.shape, self.device)

    def _arrays(self, empty: Callable[[int, str], Any], index_type: str = "") -> tuple[Layout, list[Any]]:
        """Copies of the arrays of the matrix as viewed, made by empty(length, dtype's name)."""
        plain = self.copy() if Layout(*self._layout).is_view else self
        layout = Layout(*plain._layout)
        first = empty(layout.first_length, index_type or layout.index_type)
        second = empty(layout.entries, index_type or layout.index_type)
        values = empty(plain.nnz, layout.value_type)
        _core.to_arrays(plain, first, second, values)
        if layout.format == "bsr":
            values = values.reshape(layout.entries, layout.block, layout.block)
        return layout, [first, second, values]

    def _like_scipy(self, module: Any, suffix: str, empty: Callable[[int, str], Any]) -> Any:
        layout, (first, second, values) = self._arrays(empty)
        arrays = (values, (first, second)) if layout.format == "coo" else (values, second, first)
        return getattr(module, layout.format + suffix)(arrays, shape=self.shape)

    def toarray(self, out: Any = None) -> Any:
        """The dense matrix: a new NumPy array, or `out`, an array of any kind on the matrix's device."""
        if out is not None:
            return _core.to_dense(self, out)
        return _core.to_dense(self.to("cpu"), _numpy().empty(self.shape, self.dtype))

    def to_scipy(self) -> Any:
        """A copy as SciPy's sparse array of the same format."""
        import scipy.sparse

        return self.to("cpu")._like_scipy(scipy.sparse, "_array", _numpy().empty)

    def to_cupy(self) -> Any:
        """A copy as CuPy's sparse matrix of the same format, or CSR for BSR. It moves to a GPU if need be."""
        import cupy
        import cupyx.scipy.sparse

        here = f"{'hip' if cupy.cuda.runtime.is_hip else 'cuda'}:{cupy.cuda.Device().id}"
        moved = self.to(here) if self.device == "cpu" else self
        moved = moved.asformat("csr") if self.format == "bsr" else moved
        with cupy.cuda.Device(int(moved.device.partition(":")[2])):
            return moved._like_scipy(cupyx.scipy.sparse, "_matrix", cupy.empty)

    def to_torch(self, index_dtype: Any = "int64") -> Any:
        """A sorted copy as PyTorch's sparse tensor of the same format, on the same device."""
        import torch

        device = self.device.replace("hip", "cuda")
        ordered = self if Layout(*self._layout).is_sorted else _core.convert(self)
        layout, (first, second, values) = ordered._arrays(
            lambda length, name: torch.empty(length, dtype=getattr(torch, name), device=device),
            dtype_name(index_dtype),
        )
        if layout.format == "coo":
            indices = torch.stack([first, second])
            return torch.sparse_coo_tensor(
                indices, values, self.shape, check_invariants=False, is_coalesced=True
            )
        kind = getattr(torch, f"sparse_{layout.format}")
        return torch.sparse_compressed_tensor(
            first, second, values, self.shape, layout=kind, device=device, check_invariants=False
        )


def _unpickle(
    format: Format, first: Any, second: Any, values: Any, shape: tuple[int, int], device: str
) -> Sparse:
    return _core.from_arrays(format, first, second, values, *shape, True, True).to(device)
