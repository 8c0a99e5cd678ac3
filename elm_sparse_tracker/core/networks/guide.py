"""The network as two stages: it proposes a window, and it outlines and backs the choice."""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import CENTER, SCALE
from elm_sparse_tracker.core.networks.nanotrack import best_anchor, load_network
from elm_sparse_tracker.core.networks.record import Record
from elm_sparse_tracker.core.proposals.search import Plan, Window
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Candidates, Choice, Chooser, Component, Proposal, Verdict

_SAME_OBJECT = 0.2, 0.5
"""Between these overlaps, an anchor's box goes from another object to the chosen one."""
_OTHER_OBJECT = 0.1
_LEASH, _LEASH_RATE = 0.2, 0.7
"""Beyond this many target sizes from the network's box, the stages are pulled in at this rate."""
_LEAD_SCORE = 0.45
_SUREST = 1.0005
"""Scores near 1 still differ in their odds, which this bounds."""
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
    bonus: float = setting(0.7, 0.0, 5.0, live=True)
    """What its find adds to the filter's peak there, as a share of the usual peak."""
    support: float = setting(2.3, 0.0, 100.0, live=True)
    """Weight, in the score, for a box that the network finds too."""
    objection: float = setting(1.5, 0.0, 100.0, live=True)
    """Weight against a box that it does not find, if it usually finds the target."""
    calibration: float = setting(0.65, 0.0, 1.0)
    """Share of the difference between its box and the marked one that is taken off later boxes."""
    position_rate: float = setting(0.4, 0.0, 1.0, live=True)
    """Share of the way to the network's centre that the reported box goes in each run."""
    size_rate: float = setting(0.3, 0.0, 1.0, live=True)
    """The same for its width and height."""
    size_share: float = setting(0.75, 0.0, 1.0, live=True)
    """Most of the correction of width and height that is reported."""
    position_feedback: float = setting(0.08, 0.0, 1.0, live=True)
    """Share of the correction of the centre that the other stages learn in each frame."""
    size_feedback: float = setting(0.03, 0.0, 1.0, live=True)
    """Share of the correction of the size that they take over in each frame."""


class _Match(NamedTuple):
    """What one run of the network says of a pose."""

    agreement: float
    """How surely it sees the target there, from 0 to 1."""
    way: Array
    """From the pose to its box (6,), with the centre in target sizes."""
    other_score: float
    """Its best score on another object."""


class NetworkGuide(Component[NetworkSettings]):
    """Wraps a search and a chooser. The ELM and the sparse fit still judge every box."""

    _correction: Array
    """From the stages' pose to the network's, with the centre in target sizes."""
    _next_correction: Array
    _waited: int
    _doubt: bool
    _in_sweep: bool
    _lead: Array | None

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
        self._run(frame, pose)
        marked = self._match(pose)
        self._bias, self._record = settings.calibration * marked.way, Record(marked.other_score)

    def propose(self, frame: PreparedFrame, pose: Array, steps: int) -> Plan:
        """Add a window on the network's find: in doubt, or if the filter finds nothing good."""
        plan = self._search.propose(frame, pose, steps)
        self._waited += 1
        near = Window(plan.expected, focused=True)
        if not self._doubt:
            return dataclasses.replace(
                plan, reserve=lambda: plan.reserve() + self._find(frame, near)
            )
        # While lost, it stays with a lead, which could not be confirmed without its support.
        # Otherwise every other run is in the newest tile of the sweep.
        if self._lead is not None:
            near = Window(self._lead, focused=True)
        elif self._in_sweep:
            near = plan.windows[-1]
        return dataclasses.replace(plan, windows=plan.windows + self._find(frame, near))

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Give the choice the network's outline, and its support."""
        settings, choice = self.settings, self._chooser.choose(frame, candidates)
        if self._waited >= settings.interval:
            self._run(frame, choice.pose)
        correction, selectivity = self._correction, self._record.selectivity
        if not self._waited:
            self._agreement, way, self._other_score = self._match(choice.pose)
            rates = _by_axis(settings.position_rate, settings.size_rate) * math.sqrt(selectivity)
            correction = correction + self._agreement * rates * (way - self._bias - correction)
        heeded = correction * choice.evidence.strangeness
        beyond = 1 - _LEASH / max(math.hypot(*heeded[CENTER]), _LEASH)
        pull = max(settings.position_feedback, _LEASH_RATE * beyond * self._agreement)
        taken = heeded * selectivity * _by_axis(pull, settings.size_feedback)
        self._next_correction = correction - taken
        pose = geometry.confined(choice.pose + _in_pixels(taken, choice.pose), frame)
        outline = _in_pixels((heeded - taken) * _by_axis(1, settings.size_share), pose)
        support = settings.support * self._agreement * selectivity**0.7
        support -= settings.objection * self._record.shortfall(self._agreement)
        evidence = dataclasses.replace(choice.evidence, support=support)
        outline += choice.outline
        return dataclasses.replace(choice, pose=pose, evidence=evidence, outline=outline)

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Keep the correction of a believed choice, and the network's record on it."""
        self._doubt = verdict.lost or verdict.score < self.settings.doubt_below
        self._in_sweep = verdict.lost and not self._in_sweep
        self._lead = choice.pose if verdict.lost and verdict.score > _LEAD_SCORE else None
        if verdict.believed:
            self._correction = self._next_correction
            if not self._waited:
                self._doubt |= self._record.prefers_another(self._agreement, self._other_score)
                self._record.follow(self._agreement, self._other_score)

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """Take the given box as the outline."""
        self._correction = np.zeros(6)
        self._agreement, self._waited = 1.0, 0
        self._doubt, self._in_sweep, self._lead = False, False, None

    def _run(self, frame: PreparedFrame, pose: Array) -> None:
        """Run the network around a pose's outline."""
        outline = pose + _in_pixels(self._correction, pose)
        self._size, self._waited = geometry.size(outline), 0
        self._scores, self._boxes = self._network.detect(
            self._template, frame, outline[CENTER], self._size
        )
        least = self.settings.least_score
        self._weights = ((self._scores - least) / (1 - least)).clip(0)

    def _find(self, frame: PreparedFrame, window: Window) -> list[Window]:
        """Run the network around a window, and return one on its best box if that is good."""
        self._run(frame, window.pose)
        best = best_anchor(self._scores, self._boxes, self._size)[0]
        if not self._weights[best]:
            return []
        pose = window.pose.copy()
        pose[CENTER] = self._boxes[best, :2] - _in_pixels(self._correction, pose)[CENTER]
        bonus = self.settings.bonus * self._weights.item(best) * self._record.selectivity**1.5
        return [Window(geometry.within(pose, frame.shape), True, window.weight, bonus)]

    def _match(self, pose: Array) -> _Match:
        """Compare the last run's boxes with a pose's outline."""
        boxes, outline = self._boxes, pose + _in_pixels(self._correction, pose)
        cornered = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])
        shared = overlaps(geometry.to_estimate(outline, 1.0).box, cornered)[0]
        other_score = float(self._scores[shared < _OTHER_OBJECT].max(initial=0))
        weights = self._weights * np.interp(shared, _SAME_OBJECT, (0, 1))
        if not weights.any():
            return _Match(0.0, self._correction, other_score)
        shares = (weights / weights.max()) ** 2 / (_SUREST - self._scores)
        x, y, width, height = np.average(boxes, axis=0, weights=shares)
        way = np.array([x, y, 0, math.log(width * height) / 2, math.log(width / height), 0]) - pose
        way[CENTER] /= math.exp(pose[SCALE])
        way = way.clip(-_LARGEST_CORRECTION, _LARGEST_CORRECTION)
        return _Match(float(weights.max()), way, other_score)


def _by_axis(position: float, size: float) -> Array:
    return np.array([position, position, 0, size, size, 0])


def _in_pixels(correction: Array, pose: Array) -> Array:
    return correction * _by_axis(math.exp(pose[SCALE]), 1)
