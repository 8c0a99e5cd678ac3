"""Tune the process: the threads of BLAS and OpenCV, and glibc's allocator.

Only our programs, which own their process, limit threads or call ``keep_freed_memory``.
"""

import ctypes
import functools
import importlib
import sys
from types import ModuleType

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
_FAST_BLAS_SYMBOLS = (*_OPENBLAS_SETTERS, 'MKL_Get_Max_Threads', 'bli_init', 'flexiblas_avail')
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

_limit = 0


def keep_freed_memory() -> None:
    """Stop glibc from mapping fresh pages for each copy of a frame: that outweighs tracking."""
    mallopt = getattr(ctypes.CDLL(None), 'mallopt', None) if sys.platform == 'linux' else None
    if mallopt is not None:
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def warm_allocator() -> None:
    """Have glibc reuse freed arrays of up to 8 MB, as it does once it has seen one freed.

    Until then it faults their pages in again on each frame, which can double a frame's time.
    """
    bytes(8 << 20)


def limit_threads(count: int) -> bool:
    """Use ``count`` threads in this whole process. Return False if BLAS could not be limited."""
    import cv2

    global _limit
    _limit = count
    cv2.setNumThreads(count)
    return _limit_blas(count)


def thread_limit() -> int:
    """Return the threads that the network may use: the limit, or one if none was set."""
    return _limit or 1


@functools.cache
def scipy_linalg() -> ModuleType:
    """Import scipy.linalg, which few presets need, and hold its own BLAS to the limit."""
    module = importlib.import_module('scipy.linalg')
    if _limit:
        _limit_blas(_limit)
    return module


def blas_warning() -> str:
    """Return a warning if numpy multiplies with the unoptimised reference BLAS, or else ''."""
    library = ctypes.CDLL(str(importlib.import_module(_BLAS_MODULES[0]).__file__))
    if sys.platform != 'linux' or any(hasattr(library, name) for name in _FAST_BLAS_SYMBOLS):
        return ''
    return (
        'numpy uses a slow BLAS, on which the preset paper takes ten times as long; '
        'install OpenBLAS: sudo apt-get install libopenblas-dev'
    )


def _limit_blas(count: int) -> bool:
    """Limit each BLAS that is loaded. threadpoolctl knows more kinds, but has no rosdep key."""
    paths = [str(sys.modules[name].__file__) for name in _BLAS_MODULES if name in sys.modules]
    if sum(_limit_openblas(path, count) for path in paths) == len(paths):
        return True
    try:
        import threadpoolctl
    except ImportError:
        return False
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
