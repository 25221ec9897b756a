"""The libraries of arrays behind one face, seeded operands, and comparison under rounding-error bounds."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
import scipy.sparse as sp

import plait

TYPES = [np.float32, np.float64, np.complex64, np.complex128]


class NumPy:
    device = "cpu"
    kind = np.ndarray

    def array(self, x, dtype=None):
        return np.array(x, dtype)

    def get(self, x):
        return x

    def native(self, m):
        return m

    def backwards(self, x):
        return x[::-1]

    def repeated(self, x, length):
        return np.lib.stride_tricks.as_strided(x, (length,), (0,))

    def vector(self, *elements):
        return self.array(elements, np.result_type(np.float64, *elements))

    def sparse(self, m, **options):
        return plait.sparse(self.native(m if sp.issparse(m) else sp.csr_array(np.array(m) * 1.0)), **options)

    def csr(self, offsets, indices, values, shape):
        indices = [self.array(x, np.int32) for x in (offsets, indices)]
        return plait.from_arrays("csr", *indices, self.array(values), shape)

    def check(self, got, expected, bound=None):
        """That `got` is this library's array, and equal to `expected` or within rounding of `bound`."""
        assert type(got) is self.kind
        if bound is None:
            np.testing.assert_array_equal(self.get(got), expected)
            assert got.shape == np.shape(expected)
        else:
            check_close(self.get(got), expected, bound)


class Torch(NumPy):
    def __init__(self, device):
        self.torch = pytest.importorskip("torch")
        if device != "cpu" and not self.torch.cuda.is_available():
            pytest.skip("PyTorch has no GPU")
        self.device, self.kind = device, self.torch.Tensor

    def array(self, x, dtype=None):
        return self.torch.from_numpy(np.array(x, dtype)).to(self.device)

    def get(self, x):
        assert str(x.device) == self.device
        return x.resolve_conj().cpu().numpy()

    def native(self, m):
        with warnings.catch_warnings(action="ignore"):
            if m.format == "coo":
                indices = self.array([m.row, m.col], np.int64)
                return self.torch.sparse_coo_tensor(indices, self.array(m.data), m.shape)
            arrays = self.array(m.indptr, np.int64), self.array(m.indices, np.int64), self.array(m.data)
            layout = getattr(self.torch, f"sparse_{m.format}")
            return self.torch.sparse_compressed_tensor(*arrays, m.shape, layout=layout, device=self.device)

    def backwards(self, x):
        return x.flip(0)  # Its strides cannot be negative.

    def repeated(self, x, length):
        return x.expand(length)


class CuPy(NumPy):
    device = "cuda:0"

    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.module = pytest.importorskip("cupyx.scipy.sparse")
        if not self.cupy.is_available():
            pytest.skip("CuPy has no GPU")
        self.kind = self.cupy.ndarray

    def array(self, x, dtype=None):
        return self.cupy.asarray(np.array(x, dtype))

    def get(self, x):
        """Through the memory as it lies, which needs no kernel of CuPy's to be compiled."""
        if x.flags.forc or not x.size:
            return x.get()
        memory = x.data.mem
        whole = self.kind(memory.size, np.uint8, self.cupy.cuda.MemoryPointer(memory, 0)).get()
        return np.ndarray(x.shape, x.dtype, whole, x.data.ptr - memory.ptr, x.strides)

    def native(self, m):
        if m.format == "bsr":
            return plait.sparse(m, device=self.device)  # CuPy has no such format.
        return getattr(self.module, f"{m.format}_matrix")(m)

    def repeated(self, x, length):
        return self.cupy.broadcast_to(x, (length,))


LIBRARIES = {
    "numpy": NumPy,
    "torch": lambda: Torch("cpu"),
    "torch-cuda": lambda: Torch("cuda:0"),
    "cupy": CuPy,
}
if chosen := os.environ.get("PLAIT_TEST_LIBRARIES"):
    LIBRARIES = {name: LIBRARIES[name] for name in chosen.split(",")}


def random_dense(shape, dtype=np.float64, seed=1):
    rng = np.random.default_rng([seed, *np.atleast_1d(shape)])
    x = rng.uniform(-1, 1, shape)
    return (x + 1j * rng.uniform(-1, 1, shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


def random_sparse(rows, columns, dtype=np.float64, seed=1, per_row=5):
    rng = np.random.default_rng([seed, rows, columns])
    count = rows * per_row
    places = (rng.integers(side, size=count, dtype=np.int32) for side in (rows, columns))
    return sp.csr_array((random_dense(count, dtype, seed), tuple(places)), (rows, columns))


def dominant(m):
    """With a diagonal that makes both triangles well conditioned."""
    sums = abs(m).sum(axis=0) + abs(m).sum(axis=1)
    return (m + sp.diags_array(1 + 2 * sums, dtype=m.dtype)).tocsr()


def wide(x):
    return (x.toarray() if sp.issparse(x) else np.asarray(x)).astype(np.complex128)


def check_close(got, expected, bound):
    """`bound` is the sum of the magnitudes of each element's terms, times what their number asks for."""
    got = np.asarray(got)
    assert got.shape == np.shape(expected)
    assert np.all(abs(got - expected) <= 16 * np.finfo(got.dtype).eps * bound)


def run_python(script, **environment):
    """Runs a script in an interpreter of its own, which must end well and quietly."""
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
