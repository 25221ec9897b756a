"""Dense and sparse linear algebra in four precisions, on CPUs and GPUs."""

from . import _spares  # noqa: F401 (it loads what _core needs, so it comes first)
from ._core import __version__

__all__ = ["__version__"]
