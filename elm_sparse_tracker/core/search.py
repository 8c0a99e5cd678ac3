"""Where the dense filter looks: where the target should be, then wider, then everywhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import pose as poses_
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.camera_motion import View
from elm_sparse_tracker.core.pose import ANGLE, CENTER, SCALE
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Verdict

_NOTICEABLE = 0.5
"""A move, in target sizes, that is worth a window of its own."""


@dataclass(frozen=True)
class SearchSettings:
    """The motion model, and the search for a lost target."""

    velocity_rate: float = setting(
        0.3, "Share of the velocity that each frame's move replaces.", 0.0, 1.0, live=True
    )
    velocity_gain: float = setting(
        0.5, 'Share of the velocity that predicts the next frame. Dropped frames get all of it.',
        0.0, 1.0, live=True,
    )  # fmt: skip
    coasting: float = setting(
        0.9, 'Share of the velocity that outlasts a frame without the target.', 0.0, 1.0, live=True
    )
    follow_camera: bool = setting(
        True, 'When the target is not where it should be, also look where the whole view went.',
        live=True,
    )  # fmt: skip
    sweep_windows: int = setting(
        2, 'Windows of the whole frame that are searched in each frame while lost. '
        'More find the target sooner and cost more.', 0, 50, live=True,
    )  # fmt: skip
    sweep_scale: float = setting(
        0.2, 'Every other sweep looks for a target this much larger or smaller.', 0.0, 1.0,
        live=True,
    )  # fmt: skip
    revisit_score: float = setting(
        0.45, 'While lost, a find with this score is looked at again in the next frame.', 0.0, 1.0,
        live=True,
    )  # fmt: skip


@dataclass(frozen=True)
class Window:
    """A region around a pose."""

    pose: Array
    focused: bool
    """Whether the target is expected near the middle, rather than anywhere in it."""


@dataclass(frozen=True)
class Plan:
    """The windows to examine, and those to add if they hold nothing convincing."""

    windows: list[Window]
    reserve: Callable[[], list[Window]] = list


class WindowSearch:
    """Keeps motion in target sizes a frame, so it follows the target's size and the resolution."""

    def __init__(self, settings: SearchSettings, reach: Array, frame: Image, pose: Array) -> None:
        """``reach`` (2,) is the widths and heights that one window searches."""
        self.settings = settings
        self._reach = reach
        self._view = View(frame, pose)
        self._velocity = np.zeros(2)
        self._drift = np.zeros(2)
        self._lead: Array | None = None
        self._lost = False
        self._swept = 0

    def propose(self, frame: Image, pose: Array, steps: int) -> Plan:
        """Plan at most three windows, or two more than ``sweep_windows`` while lost."""
        settings = self.settings
        self._origin = pose.copy()
        self._origin[CENTER] += self._drift * math.exp(pose[SCALE])
        self._believed, self._steps = pose, steps
        self._expected = self._origin.copy()
        ahead = self._velocity * (settings.velocity_gain + steps - 1)
        self._move_expectation(frame, ahead * math.exp(pose[SCALE]))
        if not self._lost:
            return Plan([Window(self._expected, focused=True)], lambda: self._wider(frame))
        self._follow_camera(frame)
        windows = [Window(self._expected, focused=True)]
        if self._lead is not None:
            windows.append(Window(self._lead, focused=True))
        return Plan(windows + [self._sweep(frame) for _ in range(settings.sweep_windows)])

    def learn(self, frame: Image, choice: Choice, verdict: Verdict) -> None:
        """Update the velocity from a believed result; otherwise coast."""
        settings, side = self.settings, math.exp(self._believed[SCALE])
        if not verdict.believed:
            self._drift = (self._expected - self._believed)[CENTER] / side
            self._velocity *= settings.coasting
        elif self._lost:  # The jump to where it was found again is not a move.
            self._drift, self._velocity, self._swept = np.zeros(2), np.zeros(2), 0
        else:
            move = (choice.pose - self._origin)[CENTER] / (side * self._steps)
            self._drift = np.zeros(2)
            self._velocity += settings.velocity_rate * (move - self._velocity)
        self._lost = verdict.lost
        self._lead = choice.pose if verdict.score >= settings.revisit_score else None
        if settings.follow_camera:
            self._view = View(frame, choice.pose if verdict.believed else self._expected)

    def _wider(self, frame: Image) -> list[Window]:
        first = self._expected
        self._follow_camera(frame)
        windows = [Window(self._expected, focused=False)]
        if poses_.distance(first, self._expected) > _NOTICEABLE:
            windows.append(Window(self._expected, focused=True))
        return windows

    def _follow_camera(self, frame: Image) -> None:
        if self.settings.follow_camera:
            self._move_expectation(frame, self._view.shift_in(frame))

    def _move_expectation(self, frame: Image, shift: Array) -> None:
        self._expected = self._expected.copy()
        self._expected[CENTER] = (self._expected[CENTER] + shift).clip(0, poses_.extent(frame))

    def _sweep(self, frame: Image) -> Window:
        """Return the next tile of the frame, from the last believed place outward."""
        pose, extent = self._believed.copy(), poses_.extent(frame)
        width, height = poses_.size(pose) * self._reach
        turned = abs(math.sin(pose[ANGLE])) ** 2
        pitch = np.array([width, height]) * (1 - turned) + np.array([height, width]) * turned
        counts = np.ceil(extent / pitch).astype(int)
        sweep, tile = divmod(self._swept, int(counts.prod()))
        if tile == 0 or not np.array_equal(counts, self._tile_counts):
            centers = (np.indices(counts).reshape(2, -1).T + 0.5) * extent / counts
            order = np.argsort(np.linalg.norm(centers - pose[CENTER], axis=1), kind='stable')
            self._tiles, self._tile_counts = centers[order], counts
        self._swept += 1
        pose[CENTER] = self._tiles[tile]
        pose[SCALE] += self.settings.sweep_scale * (0, 1, 0, -1)[sweep % 4]
        return Window(pose, focused=False)
