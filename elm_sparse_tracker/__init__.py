"""Follow one object through a camera stream with an ELM filter and a sparse representation.

Only the names in ``__all__``, here and in ``elm_sparse_tracker.ros``, are public.
"""

from elm_sparse_tracker.core.config import TrackerConfig
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.tracker import Tracker

__all__ = ['Estimate', 'Tracker', 'TrackerConfig']
