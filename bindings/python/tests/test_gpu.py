"""Streams, graphs and devices, and agreement with CuPy's and PyTorch's own operations."""

import contextlib
import gc

import numpy as np
import pytest
import scipy.sparse as sp
from support import CuPy, Torch, check_close, dominant, random_dense, random_sparse

import plait

N = 3000
M = dominant(random_sparse(N, N))


@pytest.fixture(params=["torch", "cupy"])
def lib(request):
    return Torch("cuda:0") if request.param == "torch" else CuPy()


@contextlib.contextmanager
def side_stream(lib):
    """A new stream, which does not wait for the default one."""
    if isinstance(lib, Torch):
        stream = lib.torch.cuda.Stream()
        lib.torch.cuda.synchronize()
        with lib.torch.cuda.stream(stream):
            yield stream
    else:
        lib.cupy.cuda.runtime.deviceSynchronize()
        with lib.cupy.cuda.Stream(non_blocking=True) as stream:
            yield stream
    stream.synchronize()


def test_calls_are_ordered_with_the_current_stream(lib):
    """The library's own copies bring x its values only after a long delay, and read the result at once."""
    a, values = lib.sparse(M), random_dense(N)
    source, busy = lib.array(values), lib.array(np.zeros(1 << 25))
    for _ in range(3):
        x = lib.array(np.full(N, np.nan))
        with side_stream(lib):
            a @ x
            for _ in range(100):
                busy[: 1 << 24] = busy[1 << 24 :]
            x[:] = source
            lib.check(a @ x, M @ values, abs(M) @ abs(values))
        gc.collect()  # CuPy's stream is then alive only if Plait holds it.


def test_the_first_solve_after_optimize_can_be_captured(lib):
    """A call that waited or allocated would spoil the capture."""
    a = lib.sparse(M).optimize().optimize(solve="lower")
    b, y, x = (lib.array(np.zeros(N)) for _ in range(3))
    norm = plait.nrm2(b, out=lib.array(0.0))

    def step():
        plait.solve_triangular(a, plait.matmul(a, b, out=y), out=x)
        plait.nrm2(b, out=norm)

    if isinstance(lib, Torch):
        graph = lib.torch.cuda.CUDAGraph()
        with lib.torch.cuda.graph(graph):
            step()
        replay = graph.replay
    else:
        with side_stream(lib) as stream:
            stream.begin_capture()
            step()
            replay = stream.end_capture().launch
    for seed in range(3):
        values = random_dense(N, seed=seed)
        b[:] = lib.array(values)
        replay()
        check_close(sp.tril(M) @ lib.get(x), M @ values, 4 * abs(M) @ np.ones(N))
        lib.check(norm, np.linalg.norm(values), N)


def test_operands_must_share_a_device_and_a_stream(lib):
    a, x = lib.sparse(M), lib.array(np.ones(N))
    with pytest.raises(ValueError, match="a is on cuda:0 but b is on cpu"):
        a @ np.ones(N)
    with pytest.raises(ValueError, match="a is on cpu but b is on cuda:0"):
        a.to("cpu") @ x
    other = (CuPy() if isinstance(lib, Torch) else Torch("cuda:0")).array(np.ones(N))
    assert plait.dot(x, other) == N
    with side_stream(lib), pytest.raises(ValueError, match="stream"):
        plait.dot(x, other)


def test_a_lender_that_names_no_stream(lib):
    class Lender:
        def __dlpack__(self, **options):
            return x.__dlpack__(**options)

    x = lib.array(np.ones(N))
    take = lib.torch.from_dlpack if isinstance(lib, Torch) else lib.cupy.from_dlpack
    lib.check(take(lib.sparse(M) @ Lender()), M @ np.ones(N), abs(M) @ np.ones(N))


def test_agreement_with_the_librarys_own_operations(lib, dtype):
    m, b = dominant(random_sparse(N, N, dtype)), random_dense((N, 4), dtype)
    native, x, bound = lib.native(m), lib.array(b), 2 * abs(m) @ abs(b)
    a = plait.sparse(native)
    lib.check(a @ x, lib.get(native @ x), bound)
    lib.check(a @ x[:, 0], lib.get(native @ lib.array(b[:, 0])), bound[:, 0])
    if isinstance(lib, Torch):
        solved, square = (
            lib.torch.triangular_solve(x, lib.native(sp.tril(m, format="csr")), upper=False)[0],
            (a @ a).to_torch(),
        )
    else:
        from cupyx.cusparse import spsm

        solved, square = spsm(lib.native(sp.tril(m, format="csr")), x), (a @ a).to_cupy()
    lib.check(plait.solve_triangular(a, x), lib.get(solved), 4)
    lib.check(square @ x, lib.get((native @ native) @ x), abs(m) @ bound)


def test_cupy_takes_it_as_an_operator():
    lib, b = CuPy(), random_dense(N)
    from cupyx.scipy.sparse.linalg import cg

    a = lib.sparse(M + M.T)
    x, info = cg(a, lib.array(b), M=plait.ic0(a), atol=1e-9)
    assert info == 0 and np.linalg.norm((M + M.T) @ lib.get(x) - b) < 1e-3
