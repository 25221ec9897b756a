"""Loads OpenMP's runtime and zlib from the wheel's spare copies, on a machine that has none of its own.

The environment's come first. A process then has one OpenMP runtime, and one pool of threads, whether PyTorch
is imported before Plait or after it.
"""

import ctypes
from pathlib import Path

for spare in Path(__file__).with_name("spares").glob("*.so*"):
    try:
        ctypes.CDLL(spare.name)
    except OSError:
        ctypes.CDLL(str(spare))
