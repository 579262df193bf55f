"""numba's `njit`, loaded without SciPy's BLAS, which no kernel here uses and which adds 0.1 s and 20 MB."""

import sys
from importlib import import_module

from numba import njit

__all__ = ["njit"]

_BLAS = "scipy.linalg.cython_blas"

if _BLAS not in sys.modules:
    sys.modules[_BLAS] = None  # type: ignore[assignment]
    try:
        import_module("numba.np.arraymath")  # looks for it once, on import
    finally:
        del sys.modules[_BLAS]
