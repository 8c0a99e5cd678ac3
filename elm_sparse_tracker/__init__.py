"""Follow objects through a camera stream with an ELM filter and a sparse representation.

Only the names in ``__all__``, here and in ``elm_sparse_tracker.ros``, are public. They are imported
on first use, so that a program without a tracker loads neither OpenCV nor scipy.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from elm_sparse_tracker.core.config import TrackerConfig as TrackerConfig
    from elm_sparse_tracker.core.estimate import Estimate as Estimate
    from elm_sparse_tracker.core.opencv_tracker import OpenCVTracker as OpenCVTracker
    from elm_sparse_tracker.core.tracker import Tracker as Tracker
    from elm_sparse_tracker.detector.detector import Detector as Detector
    from elm_sparse_tracker.tracks.detection import Detection as Detection
    from elm_sparse_tracker.tracks.multi_tracker import MultiTracker as MultiTracker

_MODULES = {
    'Detection': 'tracks.detection',
    'Detector': 'detector.detector',
    'Estimate': 'core.estimate',
    'MultiTracker': 'tracks.multi_tracker',
    'OpenCVTracker': 'core.opencv_tracker',
    'Tracker': 'core.tracker',
    'TrackerConfig': 'core.config',
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(importlib.import_module(f'{__name__}.{_MODULES[name]}'), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
