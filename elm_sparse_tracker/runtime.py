"""Tune the process: the threads of BLAS and OpenCV, and glibc's allocator.

Only our programs, which own their process, limit threads or call ``keep_freed_memory``.
"""

import ctypes
import functools
import importlib
import os
import sys
from importlib.util import find_spec
from types import ModuleType

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3

_limit = 0


def keep_freed_memory() -> None:
    """Stop glibc from mapping fresh pages for each copy of a frame: that outweighs tracking."""
    mallopt = getattr(ctypes.CDLL(None), 'mallopt', None) if sys.platform == 'linux' else None
    if mallopt is not None:
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


@functools.cache
def warm_allocator() -> None:
    """Have glibc reuse freed arrays of up to 8 MB, as it does once it has seen one freed.

    Until then it faults their pages in again on each frame, which can double a frame's time.
    """
    bytes(8 << 20)


def limit_threads(count: int) -> bool:
    """Use ``count`` threads in this whole process. Return False if BLAS could not be limited.

    threadpoolctl has no rosdep key. Without it, BLAS keeps the threads that it started with, and
    our executables start it with one.
    """
    import cv2

    global _limit
    _limit = count
    cv2.setNumThreads(count)
    if not find_spec('threadpoolctl'):
        return os.environ.get('OPENBLAS_NUM_THREADS') == str(count)
    importlib.import_module('threadpoolctl').threadpool_limits(count)
    return True


def thread_limit() -> int:
    """Return the threads that the network may use: the limit, or one if none was set."""
    return _limit or 1


@functools.cache
def scipy_linalg() -> ModuleType:
    """Import scipy.linalg, which few presets need, and hold its own BLAS to the limit."""
    module = importlib.import_module('scipy.linalg')
    if _limit:
        limit_threads(_limit)
    return module


def blas_warning() -> str:
    """Return a warning if numpy multiplies with the unoptimised reference BLAS, or else ''."""
    importlib.import_module('numpy.linalg')
    if sys.platform != 'linux' or not find_spec('threadpoolctl'):
        return ''
    pools = importlib.import_module('threadpoolctl').threadpool_info()
    if any(pool['user_api'] == 'blas' for pool in pools):
        return ''
    return (
        'numpy uses a slow BLAS, on which the preset paper takes ten times as long; '
        'install OpenBLAS: sudo apt-get install libopenblas-dev'
    )
