"""Dense and sparse linear algebra in four precisions, on CPUs and GPUs."""

from ._core import __version__

__all__ = ["__version__"]
