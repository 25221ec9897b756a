"""Plait's edge cases, as Python sees them. `copies` repeats a case down a diagonal, to reach the vector,
threaded and GPU paths."""

import mmap

import numpy as np
import pytest
import scipy.sparse as sp
from numpy import inf, nan
from support import run_python

import plait

A, L = [[1, 2], [0, 3]], [[2, 0], [1, 4]]


class Padded:
    def __init__(self, lib, copies):
        self.lib, self.copies = lib, copies

    def vector(self, *elements):
        return self.lib.array(np.tile(np.array(elements) * 1.0, self.copies))

    def scipy(self, rows):
        return sp.kron(sp.eye_array(self.copies), sp.csr_array(np.array(rows) * 1.0), format="csr")

    def matrix(self, rows):
        return self.lib.sparse(self.scipy(rows))

    def stored(self, offsets, indices, values, columns):
        """From CSR arrays, which stay as they are."""
        copy = np.arange(self.copies)[:, None]
        offsets = np.append(0, copy * len(indices) + offsets[1:])
        shape = len(offsets) - 1, columns * self.copies
        return self.lib.csr(offsets, (copy * columns + indices).ravel(), np.tile(values, self.copies), shape)

    def check(self, got, *elements):
        self.lib.check(got, np.tile(elements, self.copies))

    def check_sparse(self, got, rows):
        got, expected = got.to_scipy(), self.scipy(rows)
        assert got.shape == expected.shape
        for name in ("indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(got, name), getattr(expected, name))


@pytest.fixture(params=[1, 40001])
def p(lib, request):
    return Padded(lib, request.param)


def test_beta_zero_never_reads_the_output(p):
    a = p.matrix(A)
    p.check(plait.matmul(a, p.vector(1, 1), out=p.vector(nan, inf)), 3, 3)
    p.check(plait.matmul(a.T, p.vector(1, 1), out=p.vector(nan, inf)), 1, 5)


@pytest.mark.parametrize("n", [1, 70])
def test_alpha_zero_never_reads_the_inputs(lib, n):
    a, c = lib.array(np.full((n, n), nan)), lib.array(np.full((n, n), 3.0))
    lib.check(plait.gemm(a, a, alpha=0, beta=2, out=c), np.full((n, n), 6))


def test_scal_multiplies_even_by_zero(p):
    p.check(plait.scal(0, p.vector(nan, inf, 1)), nan, nan, 0)


@pytest.mark.parametrize("poison", [inf, nan])
def test_poison_reaches_only_the_rows_that_store_its_column(p, poison):
    a = p.matrix(A)
    p.check(a @ p.vector(poison, 1), poison, 3)
    p.check(a.optimize() @ p.vector(poison, 1), poison, 3)


def test_iamax(p):
    cases = {(1, nan, 7): 1, (inf, 4, nan): 2, (3, -6, 1, 6): 1, (): -1, (5, 3 + 3j): 1}
    cases[1e308 + 1e308j, 1.5e308 + 1.5e308j] = 1
    assert {x: plait.iamax(p.vector(*x)) for x in cases} == cases
    assert plait.iamax(p.vector(1, 99, 2, 99, 7j, 99)[::2]) == 2


def test_nrm2_neither_overflows_nor_underflows(p):
    for scale in (1e25, 1e-30):
        x = p.lib.array(np.tile([3 * scale, 4 * scale], p.copies), np.float32)
        assert plait.nrm2(x) == pytest.approx(5 * scale * p.copies**0.5, rel=1e-4, abs=0)
    assert plait.nrm2(p.vector(inf, 1, -inf)) == inf


def test_dot_conjugates_and_dotu_does_not(p):
    x, y = p.vector(1 + 2j), p.vector(3 + 4j)
    assert (plait.dot(x, y), plait.dotu(x, y)) == ((11 - 2j) * p.copies, (-5 + 10j) * p.copies)


def test_division_is_scaled(p):
    x = plait.solve_triangular(p.matrix([[1e200 + 1e200j]]), p.vector(1e200))
    p.lib.check(x, np.full(p.copies, 0.5 - 0.5j), bound=1)
    tiny = p.matrix([[1e-310]])
    p.check(plait.solve_triangular(tiny, p.vector(1e-310)), 1)
    p.check(plait.solve_triangular(tiny.optimize(solve="lower"), p.vector(1e-310)), 1)


def test_strides_are_signed_and_zero_repeats_an_input(p):
    x, fives = p.vector(1, 2, 3), p.lib.repeated(p.lib.vector(5), 3 * p.copies)
    assert plait.dot(p.lib.backwards(x), fives) == 30 * p.copies
    p.check(plait.copy(p.lib.backwards(x)), 3, 2, 1)
    with pytest.raises(ValueError, match="overlaps itself"):
        plait.axpy(1, x, fives)


@pytest.mark.parametrize("n", [1, 70])
def test_overlap_means_shared_elements(lib, n):
    m = lib.array(np.hstack([2 * np.eye(n), np.ones((n, n)), np.full((n, n), nan)]))
    a, b, c = m[:, :n], m[:, n : 2 * n], m[:, 2 * n :]
    lib.check(plait.gemm(a, b, out=c), np.full((n, n), 2))
    lib.check(plait.trsm(a, b, out=b), np.full((n, n), 0.5))
    plait.swap(b[0], b[0])
    with pytest.raises(ValueError, match="shares elements"):
        plait.gemm(a, b, out=b)
    lib.check(b, np.full((n, n), 0.5))


def test_empty_is_legal(p):
    p.check(plait.matmul(p.matrix([[0, 0], [0, 0]]), p.vector(1, 1), beta=2, out=p.vector(7, 8)), 14, 16)
    for rows, columns in [(0, 3), (3, 0), (0, 0)]:
        a = p.lib.csr([0] * (rows + 1), [], [], (rows, columns))
        p.lib.check(a @ p.lib.array(np.ones(columns)), np.zeros(rows))
        p.lib.check(a.T @ p.lib.array(np.ones((rows, 2))), np.zeros((columns, 2)))
        assert ((a @ a.T).shape, (a + a).nnz, a.to_scipy().shape) == ((rows, rows), 0, (rows, columns))


def test_rows_may_be_unsorted_and_stay_so(p):
    a = p.stored([0, 2, 3], [1, 0, 1], [2.0, 1, 3], 2)
    p.check_sparse(a @ a, [[1, 8], [0, 9]])
    assert list(a.to_scipy().indices[:3]) == [1, 0, 1]


def test_duplicates_add_up(p):
    a = p.stored([0, 2], [0, 0], [2.0, 3], 1)
    p.check(a @ p.vector(1), 5)
    p.check(plait.solve_triangular(a, p.vector(10)), 2)


def test_sparse_results(p):
    p.check_sparse(p.matrix([[1, 1]]) @ p.matrix([[0, 0, 5], [7, 0, 0]]), [[7, 0, 5]])
    a, j = p.matrix(A), p.matrix([[1, 0], [2, 3], [0, 4]])
    np.testing.assert_array_equal((a - a).to_scipy().data, np.zeros(3 * p.copies))
    p.check_sparse(plait.spgemm(a, a, p.matrix([[0, 0], [5, 0]])), [[1, 8], [5, 9]])
    p.check_sparse(j.T @ j, [[5, 6], [6, 25]])


def test_a_product_in_bounded_workspace(lib):
    ones = lib.sparse(np.ones((300, 300)))
    before = plait.configure()
    try:
        plait.configure(workspace_limit=1 << 20)
        square = ones @ ones
    finally:
        plait.configure(**before)
    np.testing.assert_array_equal(square.toarray(), np.full((300, 300), 300))


def test_dense_offsets_have_64_bits():
    memory = mmap.mmap(-1, (8 << 30) + 8, mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0x4000))
    b = np.ndarray((3, 2), np.float32, memory, strides=(4 << 30, 4))
    b[:] = [[1, 2], [3, 4], [5, 6]]
    assert (plait.sparse(np.array([[1, 0, 2]], np.float32)) @ b).tolist() == [[11, 14]]


def test_a_solve_ignores_the_other_triangle(p):
    a = p.matrix([[2, 7], [3, 4]])
    p.check(plait.solve_triangular(a, p.vector(9, 31), lower=True, unit_diagonal=True), 9, 4)
    p.check(plait.solve_triangular(a, p.vector(9, 4), lower=False), 1, 1)


def test_a_unit_diagonal_need_not_be_stored(p):
    a = p.matrix([[0, 0], [2, 0]])
    p.check(plait.solve_triangular(a.T, p.vector(5, 1), lower=False, unit_diagonal=True), 3, 1)


def test_a_zero_or_absent_pivot_is_reported_with_its_row(p):
    absent, zero = p.matrix([[2, 0], [1, 0]]), p.stored([0, 1, 3], [0, 0, 1], [2.0, 1, 0], 2)
    for a in (absent, zero, zero.copy().optimize(solve="lower")):
        out = p.vector(7, 8)
        with pytest.raises(np.linalg.LinAlgError, match=r"row 1\b"):
            plait.solve_triangular(a, p.vector(2, 9), out=out)
        p.check(out, 7, 8)
        p.check(plait.solve_triangular(a, p.vector(2, 9), check=False), 1, inf)
    with pytest.raises(plait.LinAlgError, match=r"row 1\b"):
        plait.solve_triangular(p.lib.array([[2.0, 0], [1, 0]]), p.lib.vector(2, 9))


def test_inf_and_nan_flow_through_a_solve(p):
    p.check(plait.solve_triangular(p.matrix([[2, 0], [1, inf]]), p.vector(2, 9)), 1, 0)
    all_ones = p.lib.array(np.full(2 * p.copies, -1).view(np.float64))
    p.check(plait.solve_triangular(p.matrix(L), all_ones), nan, nan)


def test_new_values_need_no_new_analysis(p):
    a = p.matrix(L).optimize(solve="lower")
    a.set_values(p.vector(4, 2, 8))
    p.check(plait.solve_triangular(a, p.vector(2, 9)), 0.5, 1)


def test_a_solve_works_in_place(p):
    b = p.vector(2, 9)
    assert plait.solve_triangular(p.matrix(L), b, out=b) is b
    p.check(b, 1, 2)


def test_a_solve_works_on_fewer_threads_than_it_asked_for():
    script = """if True:
        import numpy as np, plait
        plait.configure(threads=4)
        n = 200000
        rows = np.arange(n)
        a = plait.from_arrays("coo", np.r_[rows, rows[1::2]], np.r_[rows, rows[::2]],
                              np.r_[np.tile([2, 4], n // 2), np.ones(n // 2)], (n, n))
        b = np.tile([2.0, 9], n // 2)
        plait.solve_triangular(a.optimize(solve="lower"), b, out=b)
        assert (b == np.tile([1, 2], n // 2)).all()"""
    run_python(script, OMP_THREAD_LIMIT="1", KMP_WARNINGS="0")


@pytest.mark.parametrize("length", [3, 30000])
def test_the_same_call_gives_the_same_bits(lib, length):
    row = np.resize(np.array([1e8, 1, -1e8], np.float32), (1, length))
    wide, tall = lib.sparse(sp.csr_array(row)), lib.sparse(sp.csr_array(row.T))
    x, ones = lib.array(np.ones(length, np.float32)), lib.sparse(sp.csr_array(np.ones_like(row.T)))
    runs = [lambda: lib.get(wide @ x), lambda: lib.get(tall.T @ x), lambda: (wide @ ones).toarray()]
    assert [len({run().tobytes() for _ in range(100)}) for run in runs] == [1, 1, 1]


def test_no_alignment_is_assumed_beyond_the_elements(p):
    x, y = (p.lib.array(np.ones(2 * p.copies + 1))[1:] for _ in range(2))
    p.check(plait.matmul(p.matrix(A), x, out=y), 3, 3)


def test_batches_have_no_count_limit(lib):
    a, b = lib.array(np.full((65537, 1, 1), 2.0)), lib.array(np.full((65537, 1, 1), 3.0))
    lib.check(plait.gemm(a, b), np.full((65537, 1, 1), 6))


@pytest.mark.parametrize(("m", "n"), [(2, 3), (301, 517)])
def test_transposition_in_place(lib, m, n):
    plain = np.arange(1.0, m * n + 1).reshape(m, n)
    a = lib.array(plain)
    plait.transpose(a, out=a.reshape(n, m))
    lib.check(a.reshape(-1), plain.T.ravel())
    padded = lib.array(plain)
    plait.transpose(padded[:, :m], out=padded[:, :m])
    lib.check(padded, np.hstack([plain[:, :m].T, plain[:, m:]]))


def test_a_column_major_transposition(lib):
    a, out = lib.array([[1.0, 2, 3], [4, 5, 6]]).T, lib.array(np.zeros((3, 2))).T
    lib.check(plait.transpose(a, out=out), [[1, 2, 3], [4, 5, 6]])


def test_bad_structure_is_refused_by_name(p):
    n = 3 * p.copies
    with pytest.raises(ValueError, match=str(n + 4)):
        p.lib.csr(np.arange(n + 1), np.append(np.arange(n - 1), n + 4), np.ones(n), (n, n))
    with pytest.raises(ValueError, match="offsets"):
        p.stored([0, 2, 1, 3], [0, 1, 2], [1.0, 1, 1], 3)
    a, y = p.matrix(A), p.vector(7, 8)
    with pytest.raises(ValueError, match=f"a has {2 * p.copies} columns but x has {n} elements"):
        plait.matmul(a, p.vector(1, 1, 1), out=y)
    with pytest.raises(TypeError, match="out is float64 but the result is complex128"):
        plait.matmul(a, p.vector(1j, 1), out=y)
    with pytest.raises(ValueError, match="shares elements with x"):
        plait.matmul(a, y, out=y)
    p.check(y, 7, 8)
