"""The target templates T, and the scheme that replaces them (section 3.4)."""

from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class TemplateSettings:
    """The dictionary of the target's appearance."""

    count: int = setting(20, 'Target templates.', 1, 200, symbol='n')
    permanent: int = setting(
        10, 'Templates from the first frame that are never replaced. They hold back drift.', 0, 200
    )
    jitter: float = setting(
        0.02, 'Largest shift, in box sizes, of the templates cut from the first frame.', 0.0, 0.5
    )
    interval: int = setting(5, 'Frames between updates.', 1, 1000)


class RecentTemplates:
    """Keeps the first templates for good, and replaces the oldest of the others."""

    def __init__(self, settings: TemplateSettings, first: Array) -> None:
        self.settings = settings
        self.templates = first
        self._replaceable = np.arange(settings.permanent, settings.count)
        self._replaced = 0

    def observe(self, patch: Array) -> None:
        """Ignore the frames between updates."""

    def update(self, patch: Array) -> None:
        """Take in the tracked patch (d,)."""
        if len(self._replaceable):
            self.templates[self._replaceable[self._replaced % len(self._replaceable)]] = patch
            self._replaced += 1
