"""Plait behind PyTorch's own operators, for compressed sparse tensors on the CPU."""

import threading
from typing import Any

_lock = threading.Lock()
_library: Any = None


def enable(*, validate: bool = True) -> None:
    """Sends PyTorch's sparse products, sums and triangular solves to Plait. It may be called again.

    Each operation validates its operands' indices. With validate=False it trusts them, as PyTorch does: that
    is faster, and an index out of range can crash the process.

    Like any registration with PyTorch, it must not run while another thread is in one of those operators.
    """
    global _library
    from .torch_kernels import connect, register

    with _lock:
        connect(validate)
        if _library is None:
            _library = register()


def disable() -> None:
    """Gives the operators back to PyTorch's own kernels."""
    global _library
    with _lock:
        if _library is not None:
            _library._destroy()
            _library = None
