"""A user's first job, in an environment where pip installed Plait and nothing else."""

import sys
from importlib import metadata, resources
from pathlib import Path

import plait

assert Path(plait.__file__).is_relative_to(sys.prefix)
assert plait.__version__ == metadata.version("plait")
assert resources.files(plait).joinpath("py.typed").is_file()

Path("lower.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 2\n2 1 1\n2 2 4\n")
a = plait.read("lower.mtx")
b = a @ [1.0, 2.0]
assert list(b) == [2, 9]
assert list(plait.solve_triangular(a, b, lower=True)) == [1, 2]
