"""Follow objects through a camera stream with an ELM filter and a sparse representation.

Only the names in ``__all__``, here and in ``elm_sparse_tracker.ros``, are public. They are imported
on first use, so that a program without a tracker loads neither OpenCV nor scipy.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from elm_sparse_tracker.core.config import TrackerConfig
    from elm_sparse_tracker.core.estimate import Estimate
    from elm_sparse_tracker.core.opencv_tracker import OpenCVTracker
    from elm_sparse_tracker.core.tracker import Tracker
    from elm_sparse_tracker.detector.detector import Detector
    from elm_sparse_tracker.tracks.detection import Detection
    from elm_sparse_tracker.tracks.multi_tracker import MultiTracker

__all__ = [
    'Detection',
    'Detector',
    'Estimate',
    'MultiTracker',
    'OpenCVTracker',
    'Tracker',
    'TrackerConfig',
]

_MODULES = {
    'Detection': 'tracks.detection',
    'Detector': 'detector.detector',
    'Estimate': 'core.estimate',
    'MultiTracker': 'tracks.multi_tracker',
    'OpenCVTracker': 'core.opencv_tracker',
    'Tracker': 'core.tracker',
    'TrackerConfig': 'core.config',
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'{__name__}.{_MODULES[name]}'), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
