"""Agreement with SciPy on the Matrix Market files in matrices/ of PLAIT_TEST_DATA."""

import os
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from support import check_close, dominant, random_dense

import plait

FILES = sorted(Path(os.environ.get("PLAIT_TEST_DATA", os.devnull), "matrices").glob("*.mtx*"))


def check_sparse(got, expected, bound):
    got = got.to_scipy()
    assert got.has_canonical_format
    assert (abs(got - expected) - 16 * np.finfo(float).eps * bound).max() <= 0


def longest(m):
    """Errors of a long sum grow as the root of its length."""
    return max(np.diff(m.indptr).max(), np.bincount(m.indices).max()) ** 0.5


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_agreement(lib, path):
    m = sp.csr_array(scipy.io.mmread(path, spmatrix=False)) * 1.0
    from_file = plait.read(path, device=lib.device)
    assert (from_file.shape, from_file.nnz, from_file.dtype) == (m.shape, m.nnz, m.dtype)
    assert (from_file.to_scipy() != m).nnz == 0

    a, size = lib.sparse(m), abs(m) * longest(m)
    x, y = random_dense((m.shape[1], 3), m.dtype), random_dense(m.shape[0], m.dtype)
    for _ in ("as it is", "optimized"):
        lib.check(a @ lib.array(x[:, 0]), m @ x[:, 0], size @ abs(x[:, 0]))
        lib.check(a @ lib.array(x), m @ x, size @ abs(x))
        lib.check(a.H @ lib.array(y), m.conj().T @ y, size.T @ abs(y))
        a.optimize().H.optimize()
    check_sparse(a + 2 * from_file, 3 * m, size)

    # A few rows keep SciPy's product short.
    top = m[: max(1, m.shape[0] * 10000 // m.nnz)]
    check_sparse(lib.sparse(top) @ a.H, top @ m.conj().T, abs(top) @ size.T)

    side = min(m.shape)
    square = dominant(m[:side, :side])
    for lower, t in [(True, sp.tril(square)), (False, sp.triu(square))]:
        solution = lib.get(plait.solve_triangular(lib.sparse(square), lib.array(y[:side]), lower=lower))
        check_close(t @ solution, y[:side], longest(m) * (abs(t) @ abs(solution)))
