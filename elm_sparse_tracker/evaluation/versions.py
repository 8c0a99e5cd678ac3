"""Name the software that results depend on."""

import hashlib
import platform
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import scipy

from elm_sparse_tracker.core import kernels
from elm_sparse_tracker.libraries import installed_version

_PACKAGE = Path(__file__).parents[1]
_SOURCE_SUFFIXES = ('.py', '.cpp', '.hpp', '.json')


def library_versions() -> dict[str, str | None]:
    """Return the versions of this package, Python and the libraries."""
    return {
        'elm_sparse_tracker': installed_version('elm_sparse_tracker'),
        'python': platform.python_version(),
        'numpy': np.__version__,
        'scipy': scipy.__version__,
        'opencv': cv2.__version__,
        **{name: installed_version(name) for name in ('av', 'rosbags', 'scikit-learn')},
    }


@cache
def code_version() -> str:
    """Describe the code that decides the boxes. A digest also sees edits between releases."""
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob('*')):
        if path.suffix in _SOURCE_SUFFIXES:
            digest.update(path.read_bytes())
    libraries = f'numpy {np.__version__}, scipy {scipy.__version__}, opencv {cv2.__version__}'
    return f'source {digest.hexdigest()[:12]}, {kernels.KIND} kernels, {libraries}'
