"""The target templates T, and when they change (section 3.4)."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, PatchExtractor, Status


@dataclass(frozen=True)
class TemplateSettings:
    """The templates of the target's appearance."""

    # fmt: off
    count: int = setting(20, 1, 100, symbol='n', doc='Target templates.')
    permanent: int = setting(11, 0, 100,
        doc='Templates from the first frame that are never replaced. They hold back drift.')
    alike_within: float = setting(0.6, 0.0, 2.0,
        doc='A new template replaces the nearest of the others if it lies within this distance, '
        'and the oldest otherwise. Higher keeps the earlier looks for longer.')
    jitter: float = setting(0.015, 0.0, 0.5,
        doc='Largest shift, in box sizes, of the templates cut from the first frame.')
    interval: int = setting(5, 1, 1000, live=True, doc='Frames between updates.')


class Dictionary(Protocol):
    """Holds the templates (d, n)."""

    templates: Array
    batch: int
    """How many of the newest patches an update uses."""

    def observe(self, patch: Array) -> None:
        """Take note of a tracked patch (d,)."""

    def update(self) -> None:
        """Change the templates by what was observed."""


class RecentTemplates:
    """Keeps the first templates for good, and replaces a like one of the others, or the oldest."""

    batch = 1

    def __init__(self, first: Array, permanent: int, alike_within: float) -> None:
        self.templates, self._alike_within = first, alike_within
        self._oldest_first = np.arange(permanent, first.shape[1])

    def observe(self, patch: Array) -> None:
        """Take note of the newest tracked patch (d,)."""
        self._newest = patch

    def update(self) -> None:
        """Put the newest patch in place of another."""
        distances = np.linalg.norm(self.templates.T[self._oldest_first] - self._newest, axis=1)
        if (distances < self._alike_within).any():
            self.templates[:, self._oldest_first[distances.argmin()]] = self._newest
            return
        self.templates[:, self._oldest_first[:1]] = self._newest[:, None]
        self._oldest_first = np.roll(self._oldest_first, -1)


class TemplateUpdater(Component[TemplateSettings]):
    """Feeds a dictionary the results that the tracker is sure of."""

    def __init__(
        self, settings: TemplateSettings, dictionary: Dictionary, extractor: PatchExtractor
    ) -> None:
        self.settings = settings
        self._dictionary = dictionary
        self._extractor = extractor
        self._schedule = Schedule()

    def learn(self, frame: PreparedFrame, choice: Choice, status: Status) -> None:
        """Update the dictionary at the interval, or as soon after as the tracker is sure."""
        interval = self.settings.interval
        due = self._schedule.due(interval, status.learns)
        if status.learns and self._schedule.frames_left(interval) < self._dictionary.batch:
            self._dictionary.observe(self._patch(frame, choice))
        if due:
            self._dictionary.update()

    def _patch(self, frame: PreparedFrame, choice: Choice) -> Array:
        if choice.patch is not None:
            return choice.patch
        return self._extractor.cut(frame, choice.pose[None])[0]


def first_templates(
    settings: TemplateSettings,
    extractor: PatchExtractor,
    frame: PreparedFrame,
    pose: Array,
    random: np.random.Generator,
) -> Array:
    """Cut templates (d, n): the marked box, and small shifts of it."""
    offsets = random.uniform(-settings.jitter, settings.jitter, (settings.count, 2))
    offsets[0] = 0
    return np.ascontiguousarray(extractor.cut(frame, geometry.shifted(pose, offsets)).T)
