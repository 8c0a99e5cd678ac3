"""The network as two stages: it proposes a window, and it outlines and backs the choice."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import CENTER, SCALE
from elm_sparse_tracker.core.networks.nanotrack import best_anchor, load_network
from elm_sparse_tracker.core.proposals.search import Plan, Window
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Candidates, Choice, Chooser, Component, Proposal, Verdict

_SAME_OBJECT = 0.2, 0.5
"""Between these overlaps, an anchor's box goes from another object to the chosen one."""
_NOTICEABLE = 0.3
"""A find this many target sizes from the expected place is worth a window of its own."""
_LARGEST_CORRECTION = np.array([0.6, 0.6, 0.0, 0.7, 1.0, 0.0])


@dataclass(frozen=True)
class NetworkSettings:
    """The pretrained network, and how much it is listened to."""

    weights: str = setting('', basic=True)
    """The folder with the network's two files; empty for where `elm-tracker weights` puts them."""
    verify: bool = setting(True)
    """Refuse a file of the published size with another checksum. Unset it for other weights."""
    interval: int = setting(3, 1, 1000, live=True)
    """Frames between runs while the target is held. Lower is slower, and follows shape sooner."""
    doubt_below: float = setting(0.95, 0.0, 1.0, live=True)
    """After a frame with a lower score, the network runs at once."""
    least_score: float = setting(0.65, 0.0, 0.99, live=True)
    """The network's own score counts from here up."""
    bonus: float = setting(0.4, 0.0, 5.0, live=True)
    """What its find adds to the filter's peak there, as a share of the usual peak."""
    support: float = setting(2.0, 0.0, 100.0, live=True)
    """Weight, in the score, for a box that the network finds too."""
    calibration: float = setting(0.7, 0.0, 1.0)
    """Share of the difference between its box and the marked one that is taken off later boxes."""
    position_rate: float = setting(0.28, 0.0, 1.0, live=True)
    """Share of the way to the network's centre that the reported box goes in each run."""
    size_rate: float = setting(0.36, 0.0, 1.0, live=True)
    """The same for its width and height."""
    position_feedback: float = setting(0.13, 0.0, 1.0, live=True)
    """Share of the correction of the centre that the other stages learn in each frame."""
    size_feedback: float = setting(0.06, 0.0, 1.0, live=True)
    """Share of the correction of the size that they take over in each frame."""


class NetworkGuide(Component[NetworkSettings]):
    """Wraps a search and a chooser. The ELM and the sparse fit still judge every box."""

    _correction: Array
    """From the stages' pose to the network's, with the centre in target sizes."""
    _waited: int
    _lost_frames: int

    def __init__(
        self,
        settings: NetworkSettings,
        search: Proposal[Plan],
        chooser: Chooser,
        frame: PreparedFrame,
        pose: Array,
    ) -> None:
        self.settings = settings
        self._search, self._chooser = search, chooser
        self._network = load_network(settings.weights, settings.verify)
        self._template = self._network.template(frame, pose[CENTER], geometry.size(pose))
        self.relocate(frame, pose)
        self._find(frame, Window(pose, focused=True))
        self._bias = settings.calibration * self._match(pose)[1]

    def propose(self, frame: PreparedFrame, pose: Array, steps: int) -> Plan:
        """Add a window on the network's find: at the interval, in doubt, or as a last resort."""
        plan = self._search.propose(frame, pose, steps)
        self._anchors: tuple[Array, Array] | None = None
        self._waited += 1
        expected = plan.windows[0]
        if self._doubt or self._waited >= self.settings.interval:
            # While lost, every other run is in the newest tile of the sweep.
            found = self._find(frame, plan.windows[-(self._lost_frames % 2)])
            apart = any(geometry.distance(expected.pose, it.pose) > _NOTICEABLE for it in found)
            if self._doubt or apart:
                return Plan(plan.windows + found, plan.reserve)
            return Plan(plan.windows, lambda: plan.reserve() + found)
        return Plan(plan.windows, lambda: plan.reserve() + self._find(frame, expected))

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Give the choice the network's outline, and its support."""
        settings, choice = self.settings, self._chooser.choose(frame, candidates)
        correction = self._correction
        if self._anchors is not None:
            self._agreement, outline = self._match(choice.pose)
            rates = _by_axis(settings.position_rate, settings.size_rate)
            correction = correction + self._agreement * rates * (outline - self._bias - correction)
        heeded = correction * choice.evidence.strangeness
        taken = heeded * _by_axis(settings.position_feedback, settings.size_feedback)
        self._next_correction = correction - taken
        pose = geometry.confined(choice.pose + _in_pixels(taken, choice.pose), frame)
        support = settings.support * self._agreement
        evidence = dataclasses.replace(choice.evidence, support=support)
        return dataclasses.replace(
            choice, pose=pose, evidence=evidence, outline=_in_pixels(heeded - taken, pose)
        )

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Keep the correction of a believed choice."""
        self._doubt = verdict.lost or verdict.score < self.settings.doubt_below
        self._lost_frames = self._lost_frames + 1 if verdict.lost else 0
        if verdict.believed:
            self._correction = self._next_correction

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """Take the given box as the outline."""
        self._correction = np.zeros(6)
        self._agreement, self._doubt = 1.0, False
        self._waited = self._lost_frames = 0

    def _find(self, frame: PreparedFrame, window: Window) -> list[Window]:
        """Run the network around a window, and return one on its best box if that is good."""
        offset = _in_pixels(self._correction, window.pose)
        outline = window.pose + offset
        size = geometry.size(outline)
        scores, boxes = self._network.detect(self._template, frame, outline[CENTER], size)
        least = self.settings.least_score
        weights = ((scores - least) / (1 - least)).clip(0)
        self._anchors, self._waited = (weights, boxes), 0
        best = best_anchor(scores, boxes, size)[0]
        if not weights[best]:
            return []
        pose = window.pose.copy()
        pose[CENTER] = (boxes[best, :2] - offset[CENTER]).clip(0, geometry.extent(frame))
        return [Window(pose, True, window.weight, self.settings.bonus * float(weights[best]))]

    def _match(self, pose: Array) -> tuple[float, Array]:
        """Return how surely the network sees the target at a pose, and the way (6,) to its box."""
        assert self._anchors is not None
        weights, boxes = self._anchors
        outline = pose + _in_pixels(self._correction, pose)
        cornered = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])
        shared = overlaps(geometry.to_estimate(outline, 1.0).box, cornered)[0]
        weights = weights * np.interp(shared, _SAME_OBJECT, (0, 1))
        if not weights.any():
            return 0.0, self._correction
        x, y, width, height = np.average(boxes, axis=0, weights=(weights / weights.max()) ** 2)
        way = np.array([x, y, 0, math.log(width * height) / 2, math.log(width / height), 0]) - pose
        way[CENTER] /= math.exp(pose[SCALE])
        return float(weights.max()), way.clip(-_LARGEST_CORRECTION, _LARGEST_CORRECTION)


def _by_axis(position: float, size: float) -> Array:
    return np.array([position, position, 0, size, size, 0])


def _in_pixels(correction: Array, pose: Array) -> Array:
    return correction * _by_axis(math.exp(pose[SCALE]), 1)
