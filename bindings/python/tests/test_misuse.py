"""Seeded calls of every function with arguments that mostly do not fit. Each must work or raise cleanly."""

import inspect
import os
import random

import numpy as np
import pytest
import scipy.sparse as sp

import plait

CALLS = int(os.environ.get("PLAIT_TEST_CALLS", 1500))
SKIPPED = {"configure", "read", "write"}
FUNCTIONS = [
    f for name in plait.__all__ if name not in SKIPPED and inspect.isroutine(f := getattr(plait, name))
]
METHODS = ["set_values", "optimize", "asformat", "astype", "toarray", "__mul__", "__rsub__", "rmatvec"]
CHOICES = {
    "format": ["csr", "csc", "coo", "bsr", "dia"],
    "solve": [None, "lower", "upper", "both"],
    "dtype": [None, "f4", "c16", "i4"],
    "device": [None, "cpu", "nowhere"],
    "shape": [(2, 2), (3, 2), (0, 0), (-1, 2), (2, 1 << 62), (1 << 63, 2)],
    "check": [True],
}
NUMBERS = [0, 1, 2, -1, 0.5, 1j, np.nan, 1 << 62, 1 << 2000, None]


def dense(rng, memory):
    """A view of `memory` with any strides, so that operands often overlap."""
    dtype = np.dtype(rng.choice(["f8"] * 8 + ["f4", "c16", "i4", "i8", "?", ">f8"]))
    shape = [rng.choice([2, 2, 2, 2, 2, 0, 1, 3]) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 2, 2, 3, 4]))]
    if rng.random() < 0.6:
        return np.resize(np.array([0, 1, 2, 1]), shape).astype(dtype)
    strides = [rng.randint(-9, 9) * rng.choice([8, 8, 8, 8, 3]) for _ in shape]
    return np.ndarray(shape, dtype, memory, 1024, strides)


def sparse(rng):
    shape = rng.choice([(2, 2), (2, 2), (2, 2), (2, 3), (0, 2), (0, 0)])
    m = sp.coo_array(np.resize([1, 0, rng.choice([0, 2, 1j])], shape) * 1.0).asformat(
        rng.choice(["csr", "csc", "coo"])
    )
    a = plait.sparse(m)
    return rng.choice([a, a, a.H, m])


def argument(rng, name, memory, matrices):
    if name in CHOICES:
        return rng.choice(CHOICES[name])
    if name in ("alpha", "beta", "shift", "columns", "calls", "block"):
        return rng.choice(NUMBERS)
    if name in ("lower", "unit_diagonal", "right", "conjugate", "backwards", "copy"):
        return rng.random() < 0.5
    luck = rng.random()
    return dense(rng, memory) if luck < 0.7 else rng.choice(matrices if luck < 0.97 else [None, "a", [], 1])


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize("target", FUNCTIONS + METHODS, ids=lambda f: getattr(f, "__name__", f))
def test_any_arguments(target):
    rng = random.Random(getattr(target, "__name__", target))
    matrices = [sparse(rng) for _ in range(20)]
    functions = [getattr(plait.sparse(m), target) for m in matrices] if isinstance(target, str) else [target]
    parameters = inspect.signature(functions[0]).parameters.values()
    outcomes = set()
    for _ in range(CALLS):
        memory = np.ones(256)
        wanted = [p.name for p in parameters if p.default is p.empty or rng.random() < 0.3]
        arguments = {name: argument(rng, name, memory, matrices) for name in wanted}
        if target is plait.from_arrays:
            arguments["copy"] = True
        try:
            rng.choice(functions)(**arguments)
            outcomes.add("worked")
        except (ValueError, TypeError, OverflowError, MemoryError):
            outcomes.add("refused")
    assert "refused" in outcomes
    assert "worked" in outcomes or target is plait.from_arrays
