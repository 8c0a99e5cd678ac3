"""The life of a target: asked for, started on the right frame, followed, and given up."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from elm_sparse_tracker import Estimate, Tracker, TrackerConfig
from elm_sparse_tracker.io.boxes import doubt_about
from elm_sparse_tracker.parameters.tracker_node import NodeSettings
from elm_sparse_tracker.ros.common.images import to_frame
from elm_sparse_tracker.ros.common.messages import Request
from elm_sparse_tracker.ros.tracker.history import History, Shot

STAMP_TOLERANCE = 0.1
"""Seconds by which a request may precede the oldest frame kept: its own may have been dropped."""


@dataclass
class Target:
    """What is being followed, and the latest word on it."""

    id: str
    class_id: str
    estimate: Estimate
    shot: Shot
    lost_seconds: float = 0.0


class Pursuit:
    """Holds the tracker, the recent frames and the request that waits for its frame."""

    def __init__(self, inform: Callable[[str], None], warn: Callable[[str], None]) -> None:
        self._inform, self._warn = inform, warn
        self._tracker = Tracker()
        self._ids = itertools.count(1)
        self._waiting_since: float | None = None
        self.settings = NodeSettings()
        self.history = History()
        self.target: Target | None = None
        self.waiting: Request | None = None

    @property
    def state(self) -> str:
        """`idle`, `tracking` or `lost`."""
        if self.target is None:
            return 'idle'
        return 'lost' if self.target.estimate.lost else 'tracking'

    def describe(self) -> str:
        """Say what is going on, and so why nothing comes out when nothing does."""
        if self.target is not None:
            return f'{self.state} target {self.target.id}'
        if self.waiting is not None:
            return 'waiting for the frame that the requested target was picked in'
        return 'no target: publish initial_roi or initial_detection, or click on the image'

    def configure(self, settings: NodeSettings, config: TrackerConfig) -> None:
        """Take new values."""
        self.settings = settings
        self._tracker.reconfigure(config)

    def drop(self) -> None:
        """Forget the target and any request for one."""
        self.target = self.waiting = None

    def request(self, request: Request) -> bool:
        """Start on a new target, or wait for its frame. Return whether it has started."""
        self.waiting, self._waiting_since = request, None
        return self._start_if_due()

    def step(self, shots: Sequence[Shot]) -> np.ndarray:
        """Follow the target into the last of `shots` and return its frame; the rest are only kept.

        Raises ValueError, and changes nothing, if that one cannot be decoded.
        """
        frame = self.decode(shots[-1])
        if self.waiting is not None and not self.waiting.stamp_ns:  # It waits for the first image.
            self.waiting = replace(self.waiting, stamp_ns=shots[0].stamp_ns)
        for shot in shots:
            self.history.add(shot, self.settings.history_duration, self.settings.history_megabytes)
        if not self._start_if_due():
            self._follow(shots[-1], frame)
        return frame

    def decode(self, shot: Shot) -> np.ndarray:
        """Return a shot's frame, or raise ValueError."""
        return to_frame(shot.message, self.settings.max_pixels)

    def _start_if_due(self) -> bool:
        request, newest = self.waiting, self.history.newest
        if request is None or newest is None:
            return False
        try:
            shots = self._shots_for(request, newest)
            if shots:
                self.waiting = None
                self._start(request, shots[0])
        except ValueError as error:
            self.waiting = None
            self._warn(f'refused a target: {error}')
            return False
        self._catch_up(shots[1:])
        return bool(shots)

    def _shots_for(self, request: Request, newest: Shot) -> list[Shot]:
        """Return the request's frame and those after it, or none while it is still to come."""
        if not request.stamp_ns or not newest.stamp_ns:
            return [newest]
        ahead = (request.stamp_ns - newest.stamp_ns) / 1e9
        if ahead > 0:
            self._waiting_since = self._waiting_since or time.monotonic()
            if newest.arrival - self._waiting_since > self.settings.history_duration:
                raise ValueError(
                    f'its stamp is {ahead:.1f} s ahead of the images; is it their clock?'
                )
            return []
        early = (self.history.first_stamp_ns - request.stamp_ns) / 1e9
        if early > STAMP_TOLERANCE:
            raise ValueError(
                f'its stamp is {early:.1f} s older than the oldest frame kept; raise '
                'history_duration and history_megabytes, or send no stamp for the newest frame'
            )
        return self.history.since(request.stamp_ns)

    def _start(self, request: Request, shot: Shot) -> None:
        estimate = self._tracker.init(self.decode(shot), request.box, shot.seconds)
        self.target = Target(request.id or str(next(self._ids)), request.class_id, estimate, shot)
        box = ', '.join(f'{value:.0f}' for value in estimate.box)
        self._inform(f'following target {self.target.id} from the box {box}')
        if doubt := doubt_about(request.box):
            self._warn(doubt)

    def _catch_up(self, shots: list[Shot]) -> None:
        """Track through `shots`, in strides long enough to reach the last within the time."""
        deadline = time.monotonic() + self.settings.catch_up_time
        cost = 0.0
        while shots:
            began = time.monotonic()
            needed, left = len(shots) * cost, deadline - began
            stride = max(1, math.ceil(needed / left)) if left > 0 else len(shots)
            shot, shots = shots[:stride][-1], shots[stride:]
            try:
                frame = self.decode(shot)
            except ValueError:
                continue
            self._follow(shot, frame)
            cost = time.monotonic() - began

    def _follow(self, shot: Shot, frame: np.ndarray) -> None:
        target = self.target
        if target is None:
            return
        lost = target.estimate.lost
        target.lost_seconds = target.lost_seconds + shot.seconds_since(target.shot) if lost else 0.0
        if 0 < self.settings.lost_timeout < target.lost_seconds:
            self._inform(f'gave target {target.id} up, lost for {target.lost_seconds:.1f} s')
            self.target = None
            return
        target.estimate, target.shot = self._tracker.update(frame, shot.seconds), shot
