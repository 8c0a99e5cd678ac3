"""Where the dense filter looks: where the target should be, then wider, then everywhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import CENTER, SCALE
from elm_sparse_tracker.core.proposals.camera_motion import View
from elm_sparse_tracker.core.proposals.sweep import Sweep
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Verdict

_NOTICEABLE = 0.5
"""A move, in target sizes, that is worth a window of its own."""
_RELUCTANT_FRAMES = 15
_NEAR_FRAMES = 8
"""Once lost for longer, the expected place leaves every other frame to the sweep."""


@dataclass(frozen=True)
class SearchSettings:
    """The motion model."""

    # fmt: off
    velocity_rate: float = setting(0.3, 0.0, 1.0, live=True,
        doc="Share of the velocity that each frame's move replaces.")
    velocity_gain: float = setting(0.5, 0.0, 1.0, live=True,
        doc='Share of the velocity that predicts the next frame. Dropped frames get all of it.')
    coasting: float = setting(0.9, 0.0, 1.0, live=True,
        doc='Share of the velocity that outlasts a frame without the target.')
    follow_camera: bool = setting(True, live=True,
        doc='When the target is not where it should be, also look where the whole view went.')
    wide_weight: float = setting(0.66, 0.0, 1.0, live=True,
        doc='Weight of a find in the wider window, against one at the expected place.')


@dataclass(frozen=True)
class Window:
    """A region around a pose."""

    pose: Array
    focused: bool
    """Whether the target is expected near the middle, rather than anywhere in it."""
    weight: float = 1.0
    bonus: float = 0.0
    """What a peak in its very middle gains, as a share of the usual peak."""


@dataclass(frozen=True)
class Plan:
    """The expected pose, the windows to examine, and those to add if none is convincing."""

    expected: Array
    windows: list[Window]
    reserve: Callable[[], list[Window]] = list


class WindowSearch(Component[SearchSettings]):
    """Keeps motion in target sizes a frame, so it follows the target's size and the resolution."""

    def __init__(
        self, settings: SearchSettings, sweep: Sweep, frame: PreparedFrame, pose: Array
    ) -> None:
        self.settings = settings
        self._sweep = sweep
        self._view = View(frame, pose)
        self._velocity = np.zeros(2)
        self._drift = np.zeros(2)
        self._lead: Array | None = None
        self._lost_frames = 0

    def propose(self, frame: PreparedFrame, pose: Array, steps: int) -> Plan:
        """Plan a bounded number of windows, whatever the size of the frame."""
        settings = self.settings
        self._origin = pose.copy()
        self._origin[CENTER] += self._drift * math.exp(pose[SCALE])
        self._believed, self._steps = pose, steps
        self._expected = self._origin.copy()
        ahead = self._velocity * (settings.velocity_gain + steps - 1)
        self._move_expectation(frame, ahead * math.exp(pose[SCALE]))
        if self._lost_frames:
            self._follow_camera(frame)
            return Plan(self._expected, self._everywhere(frame))
        window = Window(self._expected, focused=True)
        return Plan(self._expected, [window], lambda: self._wider(frame))

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Update the velocity from a believed result; otherwise coast."""
        settings, side = self.settings, math.exp(self._believed[SCALE])
        if not verdict.believed:
            self._drift = (self._expected - self._believed)[CENTER] / side
            self._velocity *= settings.coasting
        elif self._lost_frames:  # The jump to where it was found again is not a move.
            self._drift, self._velocity = np.zeros(2), np.zeros(2)
            self._sweep.restart()
        else:
            move = (choice.pose - self._origin)[CENTER] / (side * self._steps)
            self._drift = np.zeros(2)
            self._velocity += settings.velocity_rate * (move - self._velocity)
        self._lost_frames = self._lost_frames + 1 if verdict.lost else 0
        self._lead = choice.pose if verdict.score >= self._sweep.settings.lead_score else None
        if settings.follow_camera:
            self._view = View(frame, choice.pose if verdict.believed else self._expected)

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """Search from ``pose`` next, at the same velocity."""
        self._drift, self._lost_frames, self._view = np.zeros(2), 0, View(frame, pose)
        self._sweep.restart()

    def _wider(self, frame: PreparedFrame) -> list[Window]:
        first = self._expected
        self._follow_camera(frame)
        if geometry.distance(first, self._expected) > _NOTICEABLE:
            return [Window(self._expected, focused=True)]
        return [Window(self._expected, focused=False, weight=self.settings.wide_weight)]

    def _follow_camera(self, frame: PreparedFrame) -> None:
        if self.settings.follow_camera:
            self._move_expectation(frame, self._view.shift_in(frame))

    def _move_expectation(self, frame: PreparedFrame, shift: Array) -> None:
        moved = self._expected.copy()
        moved[CENTER] += shift
        self._expected = geometry.within(moved, frame.shape)

    def _everywhere(self, frame: PreparedFrame) -> list[Window]:
        settings = self._sweep.settings
        weight = 1 - settings.reluctance * math.exp(-self._lost_frames / _RELUCTANT_FRAMES)
        windows = [] if self._lead is None else [Window(self._lead, focused=True, weight=weight)]
        turn = self._lost_frames - 1
        if turn < _NEAR_FRAMES or turn % 2 or not settings.windows:
            shapes = self._sweep.shapes(self._believed)
            pose = shapes[turn % len(shapes)]
            pose[CENTER] = self._expected[CENTER]
            windows.insert(0, Window(pose, focused=True))
        if (count := 1 + settings.windows - len(windows)) > 0:
            tiles = self._sweep.next_poses(frame, self._believed, count)
            windows += [Window(it, focused=False, weight=weight * settings.weight) for it in tiles]
        return windows
