"""Limit the threads of BLAS and OpenCV, for programs that ask; the tracker never does so itself."""

import ctypes
import importlib

import cv2

_BLAS_MODULES = (
    'numpy.linalg._umath_linalg',
    'scipy.linalg._fblas',
)
_OPENBLAS_SETTERS = (
    'openblas_set_num_threads',
    'openblas_set_num_threads64_',
    'scipy_openblas_set_num_threads',
    'scipy_openblas_set_num_threads64_',
)


def limit_threads(count: int) -> bool:
    """Use ``count`` threads in this whole process. Return False if BLAS could not be limited."""
    cv2.setNumThreads(count)
    paths = [str(importlib.import_module(name).__file__) for name in _BLAS_MODULES]
    try:
        import threadpoolctl
    except ImportError:  # It has no rosdep key, so robots often lack it.
        return sum(_limit_openblas(path, count) for path in paths) == len(paths)
    threadpoolctl.threadpool_limits(count)
    return True


def _limit_openblas(path: str, count: int) -> bool:
    """Call the setter of the OpenBLAS that the extension module at ``path`` is linked to."""
    library = ctypes.CDLL(path)
    for name in _OPENBLAS_SETTERS:
        if hasattr(library, name):
            getattr(library, name)(count)
            return True
    return False
